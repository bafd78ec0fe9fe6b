/* One file that both the user, on the host, and a command, inside, change. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/git/hash.h"
#include "spec/settings/harmless.h"
#include "spec/settings/tree.h"

enum {
	SPELLED_MAX = 128,
	HARMLESS_BYTES_MAX = 512 << 10, /* a tool may also drop a file for its size */
};

/* A map's members by key, or a list's items by their text; sorted. */
struct slot {
	const char *name;
	const struct doc *node;
	size_t rank;
};

struct slots VEC_OF(struct slot);

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct slot *)a)->name, ((const struct slot *)b)->name);
}

/* Of two members with one key, the later counts. */
static int by_name_then_latest(const void *a, const void *b)
{
	return by_name(a, b) ?: ((const struct slot *)a)->rank < ((const struct slot *)b)->rank ? 1 : -1;
}

static const char *spell(struct arena *arena, const struct doc *node);

static struct slots index_of(struct arena *arena, const struct doc *parent)
{
	struct slots slots = { 0 };
	size_t kept = 0;

	doc_each(child, parent)
		vec_push(arena, &slots, { child->key ?: spell(arena, child), child, slots.len });
	if (slots.len)
		qsort(slots.items, slots.len, sizeof(*slots.items), by_name_then_latest);
	vec_each(slot, &slots)
		if (!kept || by_name(slot, &slots.items[kept - 1]))
			slots.items[kept++] = *slot;
	slots.len = kept;
	return slots;
}

static const struct doc *find(const struct slots *slots, const char *name)
{
	const struct slot *slot =
		slots->len ? bsearch(&(struct slot){ name }, slots->items, slots->len, sizeof(*slot), by_name)
			   : NULL;

	return slot ? slot->node : NULL;
}

/* The same for equal trees, whatever the order of their keys. It is short, since each level above copies it.
 */
static const char *spell(struct arena *arena, const struct doc *node)
{
	struct slots members = index_of(arena, node->type == DOC_MAP ? node : NULL);
	struct strlist parts = { 0 };

	vec_each(slot, &members)
		vec_push(arena, &parts,
			 arena_printf(arena, "%zu:%s%s", strlen(slot->name), slot->name,
				      spell(arena, slot->node)));
	doc_each(item, node->type == DOC_LIST ? node : NULL)
		vec_push(arena, &parts, spell(arena, item));
	const char *text = node->text ?: strlist_join(arena, &parts, "");
	size_t len = strlen(text);

	if (len > SPELLED_MAX)
		text = git_id_text(arena, git_blob_id(GIT_SHA256_LEN, (struct bytes){ text, len }),
				   GIT_SHA256_LEN);
	return arena_printf(arena, "%d:%zu:%s", node->type, len, text);
}

static bool same(const struct doc *a, const struct doc *b)
{
	auto_arena struct arena arena = { 0 };

	return a && b ? streq(spell(&arena, a), spell(&arena, b)) : a == b;
}

struct versions {
	const struct doc *base, *host, *inside; /* each may be NULL */
};

struct position {
	const char *path; /* from harmless_path */
	struct strlist fixed;
};

static const struct doc *merge(struct merging *merging, struct versions of, const struct position *at);

static void merge_member(struct merging *merging, struct doc *result, const char *key, struct versions of,
			 const struct position *at)
{
	const struct carry *carry = merging->carry;
	struct position below = { harmless_path(merging->arena, carry->lasting, at->path, key),
				  tree_step(merging->arena, &at->fixed, key, &carry->projects) };
	const struct doc *merged = merge(merging, of, &below);

	if (merged)
		tree_append(merging->arena, result, merged, false);
}

static const struct doc *ranked_last(struct arena *arena, const struct doc *rule, const char *rank)
{
	struct doc *copy = tree_append(arena, NULL, rule, true);

	doc_each(member, rule) {
		struct doc *kept = tree_append(arena, copy, member, false);

		if (member->type == DOC_NUMBER && streq(member->key, rank))
			kept->text = "0";
	}
	return copy;
}

static void add_item(struct merging *merging, struct doc *list, const struct doc *item,
		     const struct position *at)
{
	if (merging->carry->rank && item->type == DOC_MAP)
		item = ranked_last(merging->arena, item, merging->carry->rank);
	if (harmless_value(merging->carry->lasting, at->path, "+=", item))
		tree_append(merging->arena, list, item, false);
	else
		merging->lost = true;
}

static const struct doc *merge_children(struct merging *merging, struct versions of,
					const struct position *at)
{
	struct arena *arena = merging->arena;
	struct doc *result = tree_append(arena, NULL, of.inside, true);
	struct slots base = index_of(arena, of.base && of.base->type == result->type ? of.base : NULL);
	struct slots host = index_of(arena, of.host), inside = index_of(arena, of.inside);

	doc_each(child, of.host)
		if (!child->key)
			tree_append(arena, result, child, false);
		else if (find(&host, child->key) == child)
			merge_member(merging, result, child->key,
				     (struct versions){ find(&base, child->key), child,
							find(&inside, child->key) },
				     at);
	doc_each(child, of.inside) {
		const char *name = child->key ?: spell(arena, child);

		if (child->key && !find(&host, name) && find(&inside, name) == child)
			merge_member(merging, result, name,
				     (struct versions){ find(&base, name), NULL, child }, at);
		else if (!child->key && !find(&host, name) && !find(&base, name))
			add_item(merging, result, child, at);
	}
	return result->first || of.host || !(of.inside->first || merging->carry->lasting) ? result : NULL;
}

/* The words of a command line belong together, unlike the rules of a list. */
static bool has_parts(const struct doc *node)
{
	const char *key = node->key ?: "";

	return node->type == DOC_MAP || (node->type == DOC_LIST && !streq(key, "args") &&
					 !streq(key, "command") && !streq(key, "notify"));
}

static const struct doc *merge(struct merging *merging, struct versions of, const struct position *at)
{
	if (!of.inside || same(of.inside, of.base))
		return of.host;
	const regex_t *lasting = merging->carry->lasting;
	bool is_fixed = strlist_has(&at->fixed, "");
	bool by_parts = has_parts(of.inside) && (!of.host || of.host->type == of.inside->type);
	/* Some maps are valid only as a whole. */
	bool whole = by_parts ? lasting != NULL : !(of.host && has_parts(of.host));

	if (!is_fixed && whole && same(of.host, of.base) && harmless_value(lasting, at->path, "=", of.inside))
		return of.inside;
	if (!is_fixed && by_parts)
		return merge_children(merging, of, at);
	merging->lost |= !same(of.inside, of.host);
	return of.host;
}

static struct bytes merge_trees(struct merging *merging, struct bytes base, struct bytes host,
				struct bytes inside)
{
	struct arena *arena = merging->arena;
	struct doc *old, *theirs, *own;
	struct err err;

	if (tree_parse(arena, merging->format, "", base, &old, &err) < 0 ||
	    tree_parse(arena, merging->format, "", host, &theirs, &err) < 0 ||
	    tree_parse(arena, merging->format, "", inside, &own, &err) < 0) {
		merging->lost = true;
		return host;
	}
	const struct doc *merged = merge(merging, (struct versions){ old, theirs, own },
					 &(struct position){ "", merging->carry->fixed });
	struct bytes result = tree_format(arena, merging->format, merged);

	/* Compared as text: the order of rules may count, and the tool may not accept comments. */
	return streq(result.data, inside.data) ? inside : result;
}

static const char *harmless_lines(struct merging *merging, const char *text)
{
	struct strlist kept = { 0 };

	for (char *rest = arena_strdup(merging->arena, text); rest;) {
		const char *line = strsep(&rest, "\n");

		if (*line && harmless_line(merging->carry->lasting, line))
			vec_push(merging->arena, &kept, arena_printf(merging->arena, "%s\n", line));
		else
			merging->lost |= *line != '\0';
	}
	return strlist_join(merging->arena, &kept, "");
}

/* Tools append to such files. Any other edit could have taken a rule of the host's away. */
static struct bytes merge_texts(struct merging *merging, struct bytes base, struct bytes host,
				struct bytes inside)
{
	const char *after_base = text_after(inside.data, base.data),
		   *after_host = text_after(inside.data, host.data);
	const char *added = after_host && after_host > (after_base ?: inside.data) ? after_host : after_base ?: after_host;

	if (!added || strlen(inside.data) != inside.len) {
		merging->lost = inside.len > 0;
		return host;
	}
	if (merging->carry->lasting)
		added = harmless_lines(merging, added);
	const char *gap =
		*added && host.len && host.data[host.len - 1] != '\n' && added != after_host ? "\n" : "";
	const char *result = arena_printf(merging->arena, "%s%s%s", host.data, gap, added);

	return streq(result, inside.data) ? inside : (struct bytes){ result, strlen(result) };
}

struct bytes settings_merge(struct merging *merging, struct bytes base, struct bytes host,
			    struct bytes inside)
{
	bool bounded = merging->carry->lasting;

	if (!bounded || inside.len <= base.len + HARMLESS_BYTES_MAX) {
		struct bytes result = (format_is_tree(merging->format) ? merge_trees : merge_texts)(
			merging, base, host, inside);

		if (!bounded || result.len <= HARMLESS_BYTES_MAX || result.len <= host.len)
			return result;
	}
	merging->lost = !streq(inside.data, host.data);
	return host;
}
