#include "spec/image/changes.h"

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"
#include "spec/image/config.h"
#include "spec/image/dockerfile.h"

typedef int comparison(const char *a, const char *b);

/* Takes out the members under KEY, and returns the last. */
static struct doc *take(struct doc *map, const char *key, comparison *compare)
{
	struct doc *found = NULL;

	map->last = NULL;
	for (struct doc **at = &map->first; *at;) {
		if ((*at)->key && compare((*at)->key, key) == 0) {
			found = *at;
			*at = found->next;
		} else {
			map->last = *at;
			at = &map->last->next;
		}
	}
	return found;
}

/* Go's reader takes the key of a field in any case. */
static struct doc *replace(struct arena *arena, struct doc *map, const char *key, enum doc_type type)
{
	take(map, key, strcasecmp);
	return doc_add(arena, map, key, type);
}

/* The list or the map under KEY, which is made if need be. */
static struct doc *within(struct arena *arena, struct doc *map, const char *key, enum doc_type type)
{
	const struct doc *old = take(map, key, strcasecmp);
	struct doc *new = doc_add(arena, map, key, type);

	if (old && old->type == type) {
		new->first = old->first;
		new->last = old->last;
	}
	return new;
}

static void set_text(struct arena *arena, struct doc *map, const char *key, const char *text)
{
	if (text)
		replace(arena, map, key, DOC_STRING)->text = text;
}

struct change {
	struct arena *arena;
	struct doc *map;
	const char *key, *value;
};

static void put_variable(const struct change *change, struct pair variable)
{
	struct doc *list = within(change->arena, change->map, change->key, DOC_LIST), *item = list->first;
	const char *start = arena_printf(change->arena, "%s=", variable.key);

	while (item && !text_after(item->text ?: "", start))
		item = item->next;
	(item ?: doc_add(change->arena, list, NULL, DOC_STRING))->text =
		arena_printf(change->arena, "%s%s", start, variable.value);
}

static void put_label(const struct change *change, struct pair label)
{
	struct doc *map = within(change->arena, change->map, change->key, DOC_MAP);

	take(map, label.key, strcmp);
	doc_add_string(change->arena, map, label.key, label.value);
}

static struct pair pair_of(struct arena *arena, const char *text, const char *separators)
{
	char *value = arena_strdup(arena, text);
	const char *name = strsep(&value, separators);

	return (struct pair){ name, value ?: "" };
}

/* NAME=VALUE words with quotes, as in a Dockerfile; or else one name, and the rest as it is. */
static bool set_pairs(const struct change *change)
{
	struct strlist words = dockerfile_words(change->arena, change->value);
	void (*put)(const struct change *, struct pair) =
		streq(change->key, "Env") ? put_variable : put_label;

	vec_each(word, &words)
		if (**word == '=' || !strchr(*word, '=')) {
			put(change, pair_of(change->arena, change->value, "= \t"));
			return true;
		}
	vec_each(word, &words)
		put(change, pair_of(change->arena, *word, "="));
	return true;
}

/* A JSON list, or else a line for the shell. */
static bool set_command(const struct change *change)
{
	struct strlist words = { 0 };

	if (!json_strings(change->arena, change->value, &words))
		strlist_add_all(change->arena, &words,
				(const char *[]){ "/bin/sh", "-c", change->value, NULL });
	take(change->map, change->key, strcasecmp);
	doc_add_strings(change->arena, change->map, change->key, &words);
	return true;
}

static bool set_members(const struct change *change)
{
	struct doc *map = within(change->arena, change->map, change->key, DOC_MAP);
	bool ports = streq(change->key, "ExposedPorts");
	struct strlist words = { 0 };
	uint64_t port;

	if (!json_strings(change->arena, change->value, &words))
		words = dockerfile_words(change->arena, change->value);
	vec_each(word, &words) {
		const char *member =
			ports && !strchr(*word, '/') ? arena_printf(change->arena, "%s/tcp", *word) : *word;

		if (ports && !parse_uint(pair_of(change->arena, member, "/").key, UINT16_MAX, &port))
			return false;
		take(map, member, strcmp);
		doc_add(change->arena, map, member, DOC_MAP);
	}
	return true;
}

static bool set_plain(const struct change *change)
{
	int signal;

	set_text(change->arena, change->map, change->key, change->value);
	return !streq(change->key, "StopSignal") || parse_signal(change->value, &signal);
}

static bool set_folder(const struct change *change)
{
	const struct doc *old = take(change->map, change->key, strcasecmp);
	const char *base =
		path_absolute(change->arena, "/", old && old->type == DOC_STRING ? old->text : "/");

	set_text(change->arena, change->map, change->key, path_absolute(change->arena, base, change->value));
	return true;
}

static bool add_item(const struct change *change)
{
	return doc_add_string(change->arena, within(change->arena, change->map, change->key, DOC_LIST), NULL,
			      change->value);
}

static const struct instruction {
	const char *name, *key;
	bool (*apply)(const struct change *change);
} instructions[] = {
	{ "CMD", "Cmd", set_command },
	{ "ENTRYPOINT", "Entrypoint", set_command },
	{ "ENV", "Env", set_pairs },
	{ "EXPOSE", "ExposedPorts", set_members },
	{ "LABEL", "Labels", set_pairs },
	{ "ONBUILD", "OnBuild", add_item },
	{ "STOPSIGNAL", "StopSignal", set_plain },
	{ "USER", "User", set_plain },
	{ "VOLUME", "Volumes", set_members },
	{ "WORKDIR", "WorkingDir", set_folder },
};

int image_config_change(struct arena *arena, struct doc *config, const char *change, struct err *err)
{
	char *rest = text_trim(arena_strdup(arena, change));
	const char *name = strsep(&rest, "= \t"), *value = rest ? text_trim(rest) : "";
	struct strlist known = { 0 };

	if (!*value || *value == '=')
		return err_msg(err, EINVAL, "--change %s needs a value", name);
	array_each(instruction, instructions) {
		vec_push(arena, &known, instruction->name);
		if (strcasecmp(name, instruction->name) != 0)
			continue;
		if (instruction->apply(&(struct change){ arena, within(arena, config, "config", DOC_MAP),
							 instruction->key, value }))
			return 0;
		return err_msg(err, EINVAL, "--change %s cannot be '%s'", instruction->name, value);
	}
	return err_msg(err, EINVAL, "--change takes one of %s, not %s", strlist_join(arena, &known, ", "),
		       name);
}

void image_config_merge(struct arena *arena, struct doc *config, const struct doc *settings)
{
	struct doc *map = within(arena, config, "config", DOC_MAP);

	doc_each(setting, settings) {
		const struct change change = { arena, map, setting->key };

		if (streq(setting->key, "Env") || streq(setting->key, "Labels")) {
			doc_each(item, setting)
				(streq(setting->key, "Env") ? put_variable : put_label)(
					&change, (struct pair){ item->key, item->text });
			continue;
		}
		struct doc *copy = replace(arena, map, setting->key, setting->type);

		*copy = *setting;
		copy->next = NULL;
	}
}

struct doc *image_config_new(struct arena *arena, const char *os, const char *architecture,
			     const char *variant)
{
	struct doc *config = doc_add(arena, NULL, NULL, DOC_MAP);

	set_text(arena, config, "architecture", architecture ?: image_architecture());
	set_text(arena, config, "os", os ?: "linux");
	set_text(arena, config, "variant", variant);
	doc_add(arena, config, "config", DOC_MAP);
	set_text(arena, doc_add(arena, config, "rootfs", DOC_MAP), "type", "layers");
	return config;
}

static size_t count_items(const struct doc *list, const char *unless)
{
	size_t count = 0;

	doc_each(item, list)
		count += !doc_is_true(doc_get(item, unless));
	return count;
}

/* Engines refuse a history that has more layers than the image, and pair the two lists up. */
static struct doc *fitting_history(struct arena *arena, struct doc *config, const struct doc *ids)
{
	struct doc *history = within(arena, config, "history", DOC_LIST);

	if (count_items(history, "empty_layer") == count_items(ids, ""))
		return history;
	history = replace(arena, config, "history", DOC_LIST);
	doc_each(id, ids)
		set_text(arena, doc_add(arena, history, NULL, DOC_MAP), "created", "1970-01-01T00:00:00Z");
	return history;
}

void image_config_add_layer(struct arena *arena, struct doc *config, const struct new_layer *layer)
{
	struct doc *ids = within(arena, within(arena, config, "rootfs", DOC_MAP), "diff_ids", DOC_LIST);
	struct doc *step = doc_add(arena, fitting_history(arena, config, ids), NULL, DOC_MAP);

	doc_add_string(arena, ids, NULL, arena_printf(arena, "sha256:%s", layer->diff_id));
	for (struct doc *map = config; map; map = map == config ? step : NULL) {
		take(map, "comment", strcasecmp);
		set_text(arena, map, "created", layer->created);
		set_text(arena, map, "author", layer->author);
		set_text(arena, map, "comment", layer->comment);
	}
}

void image_config_set_layers(struct arena *arena, struct doc *config, const struct blob_refs *layers)
{
	struct doc *ids = replace(arena, within(arena, config, "rootfs", DOC_MAP), "diff_ids", DOC_LIST);

	vec_each(layer, layers)
		doc_add_string(arena, ids, NULL, arena_printf(arena, "sha256:%s", layer->digest));
	fitting_history(arena, config, ids);
}
