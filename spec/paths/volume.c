#include "spec/paths/volume.h"

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"

enum {
	BIND = 1 << VOLUME_BIND,
	TMPFS = 1 << VOLUME_TMPFS,
	NO_FIELD = 0
};

#define SETS(member, to) offsetof(struct volume, member), to

static const struct option_switch {
	const char *name;
	unsigned kinds;
	size_t field;
	bool value;
} switches[] = {
	{ "ro", BIND | TMPFS, SETS(read_only, true) },
	{ "readonly", BIND | TMPFS, SETS(read_only, true) },
	{ "rw", BIND | TMPFS, SETS(read_only, false) },
	{ "noexec", BIND | TMPFS, SETS(no_exec, true) },
	{ "exec", BIND | TMPFS, SETS(no_exec, false) },
	{ "suid", BIND | TMPFS, SETS(suid, true) },
	{ "nosuid", BIND | TMPFS, SETS(suid, false) },
	{ "dev", BIND | TMPFS, SETS(dev, true) },
	{ "nodev", BIND | TMPFS, SETS(dev, false) },
	{ "bind", BIND, SETS(shallow, true) },
	{ "bind-nonrecursive", BIND, SETS(shallow, true) },
	{ "rbind", BIND, SETS(shallow, false) },
	{ "notmpcopyup", TMPFS, SETS(no_copy, true) },
	{ "tmpcopyup", TMPFS, SETS(no_copy, false) },
	{ "nocopy", BIND, SETS(no_copy, true) },
	{ "volume-nocopy", BIND, SETS(no_copy, true) },
	{ "copy", BIND, SETS(no_copy, false) },
	/* These hold already: mounts are private, a container has no SELinux label, and nothing is cached. */
	{ "private", BIND | TMPFS, NO_FIELD },
	{ "rprivate", BIND | TMPFS, NO_FIELD },
	{ "z", BIND, NO_FIELD },
	{ "Z", BIND, NO_FIELD },
	{ "relabel", BIND, NO_FIELD },
	{ "consistency", BIND, NO_FIELD },
	{ "cached", BIND, NO_FIELD },
	{ "delegated", BIND, NO_FIELD },
};

struct parser {
	struct arena *arena;
	struct volume volume;
	const char *set_by[sizeof(struct volume)]; /* by a switch's field: the option that set it */
	struct err *err;
};

static int set_switch(struct parser *parser, const struct option_switch *option, const char *value)
{
	bool on = !value || strcasecmp(value, "true") == 0 || streq(value, "1");

	if (option->field == NO_FIELD)
		return 0;
	if (!on && strcasecmp(value, "false") != 0 && !streq(value, "0"))
		return err_msg(parser->err, EINVAL, "'%s' is true or false, not '%s'", option->name, value);
	bool *field = (bool *)((char *)&parser->volume + option->field);
	const char **earlier = &parser->set_by[option->field];

	if (*earlier && *field != (on == option->value))
		return err_msg(parser->err, EINVAL, "'%s' contradicts '%s'", option->name, *earlier);
	*field = on == option->value;
	*earlier = option->name;
	return 0;
}

static bool tmpfs_value_valid(const char *key, const char *value)
{
	uint64_t number;

	if (streq(key, "mode"))
		return *value && strlen(value) <= 5 && !value[strspn(value, "01234567")];
	if (streq(key, "size"))
		return text_ends_with(value, "%") && value[strspn(value, "0123456789") + 1] == '\0';
	return parse_uint(value, UINT32_MAX, &number);
}

static int set_tmpfs_value(struct parser *parser, const char *key, const char *value)
{
	uint64_t bytes;

	if (streq(key, "size") && parse_size(value, &bytes))
		value = arena_printf(parser->arena, "%" PRIu64, bytes);
	else if (!tmpfs_value_valid(key, value))
		return err_msg(parser->err, EINVAL, "'%s' is not a valid %s", value, key);
	vec_push(parser->arena, &parser->volume.data, arena_printf(parser->arena, "%s=%s", key, value));
	return 0;
}

/* VALUE is NULL if there was no "=". */
static int set_option(struct parser *parser, const char *key, const char *value)
{
	static const char *const tmpfs_keys[] = { "size", "mode", "uid", "gid", "nr_inodes" };
	const char *tmpfs_key = text_after(key, "tmpfs-") ?: key;

	if (value && streq(key, "bind-propagation") && text_ends_with(value, "private"))
		return set_option(parser, value, NULL);
	array_each(option, switches)
		if (streq(key, option->name) && option->kinds & 1u << parser->volume.kind)
			return set_switch(parser, option, value);
	array_each(known, tmpfs_keys)
		if (value && parser->volume.kind == VOLUME_TMPFS && streq(tmpfs_key, *known))
			return set_tmpfs_value(parser, tmpfs_key, value);
	return err_msg(parser->err, EINVAL, "the option '%s%s%s' is not supported", key, value ? "=" : "",
		       value ?: "");
}

static struct pairlist split_options(struct arena *arena, const char *text)
{
	struct strlist words = strlist_split(arena, text ?: "", ',');
	struct pairlist options = { 0 };

	vec_each(word, &words) {
		char *value = arena_strdup(arena, *word);
		const char *key = strsep(&value, "=");

		vec_push(arena, &options, { key, value });
	}
	return options;
}

static int set_options(struct parser *parser, const char *text)
{
	struct pairlist options = split_options(parser->arena, text);

	vec_each(option, &options)
		TRY(set_option(parser, option->key, option->value));
	return 0;
}

int volume_check_name(const char *name, struct err *err)
{
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");

	if (len && len <= NAME_MAX && !name[len] && !strchr("_.-", *name))
		return 0;
	err_msg(err, EINVAL, "'%s' is no name for a volume", name);
	return err_remedy(err, "use at most %d letters, digits and _.- or start a host path with ./",
			  NAME_MAX);
}

/* What was read as the source is its name. */
static int make_managed(struct parser *parser)
{
	parser->volume.managed = true;
	parser->volume.name = parser->volume.source;
	parser->volume.source = NULL;
	return parser->volume.name ? volume_check_name(parser->volume.name, parser->err) : 0;
}

static int read_bind(struct parser *parser, char *text)
{
	const char *source = parser->volume.source = strchr(text, ':') ? strsep(&text, ":") : NULL;

	parser->volume.target = strsep(&text, ":");
	if (!source || !strchr("./", *source))
		TRY(make_managed(parser));
	return set_options(parser, text);
}

static int read_tmpfs(struct parser *parser, char *text)
{
	parser->volume.kind = VOLUME_TMPFS;
	parser->volume.target = strsep(&text, ":");
	return set_options(parser, text);
}

static int read_mount(struct parser *parser, char *text)
{
	struct pairlist options = split_options(parser->arena, text);
	const char *type = pairlist_get(&options, "type") ?: "";

	if (!streq(type, "bind") && !streq(type, "tmpfs") && !streq(type, "volume"))
		return err_msg(parser->err, EINVAL, "it needs type=bind, type=volume or type=tmpfs");
	parser->volume.kind = streq(type, "tmpfs") ? VOLUME_TMPFS : VOLUME_BIND;
	vec_each(option, &options) {
		const char *key = option->key;

		if (streq(key, "target") || streq(key, "dst") || streq(key, "dest") ||
		    streq(key, "destination"))
			parser->volume.target = option->value;
		else if (parser->volume.kind == VOLUME_BIND && (streq(key, "source") || streq(key, "src")))
			parser->volume.source = option->value ?: "";
		else if (!streq(key, "type"))
			TRY(set_option(parser, key, option->value));
	}
	if (streq(type, "volume"))
		return make_managed(parser);
	if (parser->volume.kind == VOLUME_BIND && !parser->volume.source)
		parser->volume.source = parser->volume.target;
	return 0;
}

static int read_device(struct parser *parser, char *text)
{
	parser->volume.kind = VOLUME_DEVICE;
	parser->volume.dev = true;
	parser->volume.source = parser->volume.target = strsep(&text, ":");
	if (text && *text == '/')
		parser->volume.target = strsep(&text, ":");
	if (!text || (strchr(text, 'r') && strchr(text, 'w') && !text[strspn(text, "rwm")]))
		return 0;
	err_msg(parser->err, EINVAL, "the permissions '%s' cannot be enforced", text);
	return err_remedy(parser->err, "leave them out; the device's own mode then decides");
}

const struct volume *volume_around(const struct volumes *volumes, const char *target)
{
	const struct volume *outer = NULL;

	vec_each(volume, volumes)
		if (volume->source && volume->target[1] && !streq(volume->target, target) &&
		    path_within(target, volume->target) &&
		    (!outer || path_within(volume->target, outer->target)))
			outer = volume;
	return outer;
}

const struct volume *volume_at(const struct volumes *volumes, const char *target)
{
	vec_each(volume, volumes)
		if (streq(volume->target, target))
			return volume;
	return NULL;
}

static int check_paths(struct parser *parser, const struct volumes *volumes)
{
	struct volume *volume = &parser->volume;

	if (!volume->target || *volume->target != '/')
		return err_msg(parser->err, EINVAL, "the path inside must be absolute");
	if (volume->source && !*volume->source)
		return err_msg(parser->err, EINVAL, "the host path is empty");
	volume->target = path_absolute(parser->arena, "/", volume->target);
	if (streq(volume->target, "/") || path_within(volume->target, "/proc"))
		return err_msg(parser->err, EINVAL, "nothing can be mounted on %s", volume->target);
	if (volume_at(volumes, volume->target))
		return err_msg(parser->err, EINVAL, "%s is the target of two mounts", volume->target);
	return 0;
}

static int parse(struct parser parser, const char *flag, int (*read)(struct parser *, char *),
		 const char *text, struct volumes *volumes)
{
	parser.volume.origin = arena_printf(parser.arena, "%s %s", flag, text);
	if (read(&parser, arena_strdup(parser.arena, text)) < 0 || check_paths(&parser, volumes) < 0)
		return err_prefix(parser.err, "%s", parser.volume.origin);
	vec_push(parser.arena, volumes, parser.volume);
	return 0;
}

int volume_parse_bind(struct arena *arena, const char *text, struct volumes *volumes, struct err *err)
{
	return parse((struct parser){ .arena = arena, .err = err }, "-v", read_bind, text, volumes);
}

int volume_parse_mount(struct arena *arena, const char *text, struct volumes *volumes, struct err *err)
{
	return parse((struct parser){ .arena = arena, .err = err }, "--mount", read_mount, text, volumes);
}

int volume_parse_tmpfs(struct arena *arena, const char *text, struct volumes *volumes, struct err *err)
{
	return parse((struct parser){ .arena = arena, .err = err }, "--tmpfs", read_tmpfs, text, volumes);
}

int volume_parse_device(struct arena *arena, const char *text, struct volumes *volumes, struct err *err)
{
	return parse((struct parser){ .arena = arena, .err = err }, "--device", read_device, text, volumes);
}
