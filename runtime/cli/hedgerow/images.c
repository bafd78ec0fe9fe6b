#include <stdlib.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/image_view.h"
#include "spec/image/reference.h"

#define NONE "<none>"

struct options {
	bool quiet, no_trunc, no_heading, digests;
	const char *format, *sort;
	struct pairlist filters;
};

#define FIELD(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "format", 0, "FORMAT", flag_string, FIELD(format), "json, or a template such as {{.Repository}}" },
	{ "filter", 'f', "KEY=VALUE", flag_pairs, FIELD(filters),
	  "list only those that match, such as dangling=true" },
	{ "sort", 0, "FIELD", flag_choice, FIELD(sort), "created (default), id, repository, size or tag",
	  "created|id|repository|size|tag" },
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "print each image's id alone" },
	{ "noheading", 'n', NULL, flag_bool, FIELD(no_heading), "print no headings" },
	{ "no-trunc", 0, NULL, flag_bool, FIELD(no_trunc), "print whole ids" },
	{ "digests", 0, NULL, flag_bool, FIELD(digests), "add the digests of the manifests" },
	/* It adds the steps of builds, which are never in the store. */
	{ "all", 'a', NULL, flag_holds },
	{ 0 },
};

struct row {
	const struct image_view *view;
	const char *repository, *tag, *key;
};

struct rows VEC_OF(struct row);

/* These take the place of the summary's members. */
static void add_cells(const struct invocation *call, struct doc *list, const struct row *row)
{
	const struct options *options = call->options;
	const struct image_view *view = row->view;
	struct arena *arena = call->arena;
	struct strlist history = image_view_history(arena, view);
	time_t age = time(NULL) - view->created.tv_sec;
	const char *since = arena_printf(arena, "%s ago", table_duration(arena, age > 0 ? (uint64_t)age : 0));
	const struct pair cells[] = {
		{ "Repository", row->repository },
		{ "Tag", row->tag },
		{ "ID", arena_printf(arena, options->no_trunc ? "sha256:%s" : "%.12s", view->stored->id) },
		{ "Created", since },
		{ "CreatedSince", since },
		{ "Size", table_size(arena, view->stored->size) },
		{ "History", strlist_join(arena, &history, ", ") },
	};
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP), summary = { 0 };

	array_each(cell, cells)
		doc_add_string(arena, map, cell->key, cell->value);
	image_view_add_summary(arena, &summary, view);
	for (struct doc *member = summary.first->first, *next; member; member = next) {
		next = ptr_take(member->next);
		if (!doc_get(map, member->key) && !streq(member->key, "Id"))
			map->last = map->last->next = member;
	}
}

static bool is_wanted(const struct invocation *call, const char *name)
{
	bool asked = false;

	vec_each(filter, &((const struct options *)call->options)->filters) {
		if (streq(filter->key, "reference") &&
		    image_name_fits(call->arena, name, filter->value ?: ""))
			return true;
		asked |= streq(filter->key, "reference");
	}
	return !asked;
}

static void add_rows(const struct invocation *call, const struct image_view *view, struct rows *rows)
{
	size_t before = rows->len;
	struct row row = { view, NONE, NONE };
	struct reference name;

	vec_each(text, &view->stored->names) {
		if (!is_wanted(call, *text) || reference_parse(call->arena, *text, &name, call->err) < 0)
			continue;
		row.repository = arena_printf(call->arena, "%s/%s", name.registry, name.path);
		if (name.tag && !(((const struct options *)call->options)->quiet && rows->len > before))
			vec_push(call->arena, rows, { view, row.repository, name.tag });
	}
	if (rows->len == before)
		vec_push(call->arena, rows, row);
}

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->key, ((const struct row *)b)->key);
}

static void sort_rows(const struct invocation *call, const char *field, struct rows *rows)
{
	vec_each(row, rows)
		row->key = arena_printf(call->arena, "%s %020zu",
					streq(field, "id")	     ? row->view->stored->id
					: streq(field, "repository") ? row->repository
					: streq(field, "tag")	     ? row->tag
								     : "",
					streq(field, "size") ? (size_t)row->view->stored->size
							     : (size_t)(row - rows->items));
	if (rows->len)
		qsort(rows->items, rows->len, sizeof(struct row), by_key);
}

static int print_rows(const struct invocation *call, const struct rows *rows)
{
	static const struct pair headings[] = { { "ID", "IMAGE ID" }, { "CreatedSince", "CREATED" }, { 0 } };
	const struct options *options = call->options;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	const char *format =
		options->format
			?: options->quiet
			   ? "{{.ID}}"
			   : arena_printf(call->arena,
					  "table {{.Repository}} {{.Tag}} %s{{.ID}} {{.Created}} {{.Size}}",
					  options->digests ? "{{.Digest}} " : "");
	struct strlist listed = { 0 };

	vec_each(row, rows) {
		if (!output_is_json(format)) {
			add_cells(call, list, row);
		} else if (!strlist_has(&listed, row->view->stored->id)) {
			vec_push(call->arena, &listed, row->view->stored->id);
			image_view_add_summary(call->arena, list, row->view);
		}
	}
	return output_rows(
		call->arena,
		text_after(format, "table ") ? arena_replace(call->arena, format, "}} {{", "}}\t{{") : format,
		options->no_heading ? NULL : headings, list, call->err);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	const char *word = call->arguments.words.len ? call->arguments.words.items[0] : NULL;
	auto_store struct store store = STORE_INIT;
	struct image_views views = { 0 };
	struct image_match match = { 0 };
	struct rows rows = { 0 };

	TRY(store_open(call->arena, &store, call->err));
	/* A word that has no tag stands for every tag. One that fits nothing lists nothing, as clients
	 * expect. */
	if (word && image_index_find(call->arena, &store.index, word, &match, call->err) == 0 && !match.name)
		vec_push(call->arena, &options->filters, { "id", match.image->id });
	else if (word)
		vec_push(call->arena, &options->filters,
			 { "reference", match.name && strchr(basename(word), ':') ? match.name : word });
	TRY(image_views_list(&store, &options->filters, &views));
	/* A slow reader of the list must not hold rmi up. */
	store_close(&store);
	vec_each(view, &views)
		add_rows(call, view, &rows);
	sort_rows(call, options->sort ?: "created", &rows);
	return print_rows(call, &rows);
}

COMMAND(images, .name = "images", .also = "image ls, image list", .usage = "[FLAGS] [IMAGE]",
	.summary = "List images", .flags = { flags }, .options_size = sizeof(struct options), .max_words = 1,
	.run = run);
