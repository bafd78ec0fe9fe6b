#include "runtime/cli/hedgerow/image_view.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/state/state.h"
#include "spec/doc/json.h"
#include "spec/image/reference.h"

/* Engines write these keys in any case. */
static const struct doc *member(const struct doc *map, const char *key)
{
	doc_each(child, map)
		if (child->key && strcasecmp(child->key, key) == 0 && child->type != DOC_NULL)
			return child;
	return NULL;
}

static int view_of(struct store *store, const struct pins *pins, const struct stored_image *stored,
		   struct image_view *view)
{
	struct bytes text;
	struct doc *root;

	TRY(store_read_config_text(store, stored, &text));
	TRY(json_parse(store->arena, "the image's config", text, &root, store->err));
	*view = (struct image_view){ stored, root, member(member(root, "config"), "Labels"),
				     image_time(stored->created) };
	vec_each(pin, pins)
		view->containers += streq(pin->image, stored->id);
	return 0;
}

static int newest_first(const void *a, const void *b)
{
	return time_order(((const struct image_view *)b)->created, ((const struct image_view *)a)->created);
}

int image_views_list(struct store *store, const struct pairlist *filters, struct image_views *views)
{
	struct image_view view = { &(struct stored_image){ "" } };
	struct pins pins = { 0 };

	/* So that a wrong filter is an error in an empty store too. */
	TRY(image_filters_pass(store, filters, &view));
	TRY(store_list_pins(store, &pins));
	vec_each(stored, &store->index.images) {
		TRY(view_of(store, &pins, stored, &view));
		if (image_filters_pass(store, filters, &view) > 0)
			vec_push(store->arena, views, view);
	}
	if (views->len)
		qsort(views->items, views->len, sizeof(view), newest_first);
	return 0;
}

struct strlist image_view_history(struct arena *arena, const struct image_view *view)
{
	struct strlist names = strlist_copy(arena, &view->stored->names);

	for (size_t at = view->stored->former.len; at--;)
		vec_push(arena, &names, view->stored->former.items[at]);
	return names;
}

/* VALUE may be NULL, which gives an empty one of TYPE. */
static void add_copy(struct arena *arena, struct doc *map, const char *key, const struct doc *value,
		     enum doc_type type)
{
	struct doc *copy = doc_add(arena, map, key, type);

	*copy = value ? *value : (struct doc){ type, .text = "" };
	copy->key = key;
	copy->next = NULL;
}

static void add_common(struct arena *arena, struct doc *map, const struct image_view *view)
{
	const struct stored_image *stored = view->stored;
	struct strlist tags = { 0 }, digests = { 0 };
	struct reference name;
	struct err unused;

	vec_each(text, &stored->names) {
		if (reference_parse(arena, *text, &name, &unused) < 0)
			continue;
		const char *pinned = arena_printf(arena, "%s/%s@sha256:%s", name.registry, name.path, name.digest ?: stored->digest ?: "");

		if (name.tag)
			vec_push(arena, &tags, *text);
		if ((name.digest || stored->digest) && !strlist_has(&digests, pinned))
			vec_push(arena, &digests, pinned);
	}
	doc_add_string(arena, map, "Id", stored->id);
	doc_add_string(arena, map, "Digest",
		       stored->digest ? arena_printf(arena, "sha256:%s", stored->digest) : "");
	doc_add_strings(arena, map, "RepoTags", &tags);
	doc_add_strings(arena, map, "RepoDigests", &digests);
	doc_add_int(arena, map, "Size", (int64_t)stored->size);
	doc_add_int(arena, map, "VirtualSize", (int64_t)stored->size);
	add_copy(arena, map, "Labels", view->labels, DOC_MAP);
}

void image_view_add_summary(struct arena *arena, struct doc *list, const struct image_view *view)
{
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP);
	struct strlist history = image_view_history(arena, view);

	add_common(arena, map, view);
	doc_add_strings(arena, map, "Names", &view->stored->names);
	doc_add_strings(arena, map, "History", &history);
	doc_add_bool(arena, map, "Dangling", !view->stored->names.len);
	doc_add_int(arena, map, "Containers", view->containers);
	doc_add_int(arena, map, "Created", view->created.tv_sec);
	doc_add_string(arena, map, "CreatedAt",
		       state_time_text(arena, view->created.tv_sec > 0
						      ? (uint64_t)view->created.tv_sec * 1000000000
						      : 0));
}

struct field {
	const char *name, *key; /* in the output, and in the config if that differs */
	enum doc_type type;
};

static const struct field top_fields[] = {
	{ "Created", NULL, DOC_STRING },
	{ "Author", NULL, DOC_STRING },
	{ "Comment", NULL, DOC_STRING },
	{ "Architecture", NULL, DOC_STRING },
	{ "Os", NULL, DOC_STRING },
	{ "Variant", NULL, DOC_STRING },
	{ "Version", "docker_version", DOC_STRING },
	{ "History", NULL, DOC_LIST },
	{ 0 },
};

static const struct field config_fields[] = {
	{ "User", NULL, DOC_STRING },
	{ "Env", NULL, DOC_LIST },
	{ "Entrypoint" },
	{ "Cmd" },
	{ "WorkingDir", NULL, DOC_STRING },
	{ "Labels", NULL, DOC_MAP },
	{ "ExposedPorts" },
	{ "Volumes" },
	{ "StopSignal", NULL, DOC_STRING },
	{ "Healthcheck" },
	{ "OnBuild" },
	{ "Shell" },
	{ 0 },
};

static void add_fields(struct arena *arena, struct doc *map, const struct doc *from,
		       const struct field *fields)
{
	for (; fields->name; fields++)
		add_copy(arena, map, fields->name, member(from, fields->key ?: fields->name), fields->type);
}

int describe_image(const struct invocation *call, const char *word, struct doc *list)
{
	struct arena *arena = call->arena;
	auto_store struct store store = STORE_INIT;
	struct image_match match;
	struct image_view view;

	TRY(store_open(arena, &store, call->err));
	if (reference_parse(arena, word, &(struct reference){ 0 }, call->err) < 0)
		return err_msg(call->err, ENOENT, "%s: image not known", word);
	TRY(image_index_find(arena, &store.index, word, &match, call->err));
	TRY(view_of(&store, &(struct pins){ 0 }, match.image, &view));
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP);
	struct strlist history = image_view_history(arena, &view);

	add_common(arena, map, &view);
	add_fields(arena, map, view.config, top_fields);
	add_fields(arena, doc_add(arena, map, "Config", DOC_MAP), member(view.config, "config"),
		   config_fields);
	add_fields(arena, map, member(view.config, "config"),
		   (const struct field[]){ config_fields[0], { 0 } });
	add_fields(arena, doc_add(arena, map, "RootFS", DOC_MAP), member(view.config, "rootfs"),
		   (const struct field[]){
			   { "Type", NULL, DOC_STRING }, { "Layers", "diff_ids", DOC_LIST }, { 0 } });
	doc_add_strings(arena, map, "NamesHistory", &history);
	return 0;
}
