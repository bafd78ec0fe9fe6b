#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "rootfs-tools/store/store.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/format/template.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "spec/doc/json.h"
#include "spec/image/reference.h"

#define DEFAULT_FORMAT "table {{.Repository}}\t{{.Tag}}\t{{.ID}}\t{{.Created}}\t{{.Size}}"
#define NONE "<none>"

struct options {
	bool quiet, no_trunc, no_heading, all;
	const char *format;
};

#define FIELD(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "format", 0, "FORMAT", flag_string, FIELD(format), "json, or a template such as {{.Repository}}" },
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "print each image's id alone" },
	{ "noheading", 'n', NULL, flag_bool, FIELD(no_heading), "print no headings" },
	{ "no-trunc", 0, NULL, flag_bool, FIELD(no_trunc), "print whole ids" },
	/* It adds the steps of builds, and there never are any. */
	{ "all", 'a', NULL, flag_bool, FIELD(all) },
	{ 0 },
};

static time_t created_at(const struct stored_image *image)
{
	struct tm parts = { 0 };
	const char *rest = strptime(image->created ?: "", "%FT%T", &parts);

	if (!rest)
		return 0;
	strptime(rest + strspn(rest, ".0123456789"), "%z", &parts);
	long offset = parts.tm_gmtoff;

	return timegm(&parts) - offset;
}

static int newest_first(const void *a, const void *b)
{
	time_t first = created_at(a), second = created_at(b);

	return (first < second) - (first > second);
}

static const char *size_text(struct arena *arena, uint64_t bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 999.5 && unit + 1 < ARRAY_LEN(units); unit++)
		size /= 1000;
	return arena_printf(arena, "%.3g %s", size, units[unit]);
}

static void add_cells(struct arena *arena, struct doc *rows, const char *const *cells)
{
	static const char *const keys[] = { "Repository", "Tag", "ID", "Created", "Size" };
	struct doc *row = doc_add(arena, rows, NULL, DOC_MAP);

	array_each(key, keys)
		doc_add_string(arena, row, *key, cells[key - keys]);
}

static void add_row(const struct invocation *call, struct doc *rows, const struct stored_image *image,
		    const char *name)
{
	const struct options *options = call->options;
	struct arena *arena = call->arena;
	time_t age = time(NULL) - created_at(image);
	struct reference parts;
	bool named = name && reference_parse(arena, name, &parts, call->err) == 0;

	add_cells(arena, rows,
		  (const char *[]){
			  named ? arena_printf(arena, "%s/%s", parts.registry, parts.path) : NONE,
			  named && parts.tag ? parts.tag : NONE,
			  arena_printf(arena, options->no_trunc ? "sha256:%s" : "%.12s", image->id),
			  arena_printf(arena, "%s ago", table_duration(arena, age > 0 ? (uint64_t)age : 0)),
			  size_text(arena, image->size) });
}

static int print_table(const struct invocation *call, const struct image_index *index)
{
	const struct options *options = call->options;
	const char *format = options->format ?: options->quiet ? "{{.ID}}" : DEFAULT_FORMAT;
	const char *template = text_after(format, "table ") ?: format;
	struct doc *rows = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct strlist lines = { 0 };

	if (template != format && !options->no_heading)
		add_cells(call->arena, rows,
			  (const char *[]){ "REPOSITORY", "TAG", "IMAGE ID", "CREATED", "SIZE" });
	vec_each(image, &index->images) {
		add_row(call, rows, image, image->names.len ? image->names.items[0] : NULL);
		for (size_t i = 1; i < image->names.len && !options->quiet; i++)
			add_row(call, rows, image, image->names.items[i]);
	}
	doc_each(row, rows)
		TRY(template_render(call->arena, template, row, vec_add(call->arena, &lines), call->err));
	if (template != format)
		table_print(call->arena, &lines);
	else if (lines.len)
		puts(strlist_join(call->arena, &lines, "\n"));
	return 0;
}

static int print_json(struct store *store)
{
	struct arena *arena = store->arena;
	struct doc *list = doc_add(arena, NULL, NULL, DOC_LIST);
	struct pins pins = { 0 };

	TRY(store_list_pins(store, &pins));
	vec_each(image, &store->index.images) {
		struct doc *map = doc_add(arena, list, NULL, DOC_MAP);
		int64_t users = 0;

		vec_each(pin, &pins)
			users += streq(pin->image, image->id);
		doc_add_string(arena, map, "Id", image->id);
		doc_add_strings(arena, map, "Names", &image->names);
		doc_add_int(arena, map, "Size", (int64_t)image->size);
		doc_add_int(arena, map, "Created", created_at(image));
		doc_add_int(arena, map, "Containers", users);
	}
	fputs(json_format(arena, list, true).data, stdout);
	return 0;
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	auto_store struct store store = STORE_INIT;
	struct image_match match;

	TRY(store_open(call->arena, &store, call->err));
	/* A slow reader of the list must not hold rmi up. */
	store_close(&store);
	if (call->arguments.words.len) {
		TRY(image_index_find(call->arena, &store.index, call->arguments.words.items[0], &match,
				     call->err));
		store.index.images.items = match.image;
		store.index.images.len = 1;
	}
	if (store.index.images.len)
		qsort(store.index.images.items, store.index.images.len, sizeof(struct stored_image),
		      newest_first);
	return view_wants_json(options->format) ? print_json(&store) : print_table(call, &store.index);
}

COMMAND(images, .name = "images", .usage = "[FLAGS] [IMAGE]", .summary = "List images", .flags = { flags },
	.options_size = sizeof(struct options), .max_words = 1, .run = run);
