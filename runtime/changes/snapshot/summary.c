#include "runtime/changes/snapshot/summary.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/snapshot/git_settings.h"

enum {
	NAMES_SHOWN = 6
};

int summary_list(struct arena *arena, struct packs *store, const struct run *run, struct judged_list *list,
		 struct err *err)
{
	struct changes changes = { 0 };

	TRY(packs_compare(store, arena, &run->base, &run->result, &changes, err));
	list->items = arena_alloc(arena, (changes.len + 1) * sizeof(*list->items));
	list->cap = changes.len + 1;
	vec_each(change, &changes) {
		/* A review's copy lacks what we could not read. */
		if (run_is(run, "review") && change->from && change->from->is.flags & NODE_UNREAD)
			continue;
		struct verdict verdict = judge(arena, run, change);

		verdict.runs |= verdict.role == ROLE_SETTINGS && git_settings_run(store, change);
		list->items[list->len++] = (struct judged){ *change, verdict };
	}
	return 0;
}

const char *summary_name(const char *from, const char *path)
{
	return streq(path, from) ? "." : from[1] && path_within(path, from) ? path + strlen(from) + 1 : path;
}

const char *summary_few(struct arena *arena, const struct strlist *names)
{
	struct strlist first = { names->items, names->len < NAMES_SHOWN ? names->len : NAMES_SHOWN };
	const char *text = strlist_join(arena, &first, ", ");

	return first.len == names->len ? text
				       : arena_printf(arena, "%s and %zu more", text, names->len - first.len);
}

/* `git status` rewrites the index with new times. To stage anything else, git also makes an object. */
bool summary_matters(const struct judged_list *list)
{
	vec_each(item, list) {
		const struct change *change = &item->change;

		if (item->verdict.role != ROLE_INDEX || !change->from || !change->to ||
		    change->from->is.size != change->to->is.size)
			return true;
	}
	return false;
}

struct strlist summary_touched(struct arena *arena, const struct run *run)
{
	struct strlist paths = { 0 };

	vec_each(node, &run->base) {
		const struct node *now =
			node->is.flags & NODE_IGNORED ? tree_find(&run->result, node->path) : NULL;

		if (node_is_folder(now) && now->is.changed_ns != node->is.changed_ns)
			vec_push(arena, &paths, node->path);
	}
	return paths;
}

struct tally {
	size_t added, changed, removed;
	bool git;
	struct strlist runs, denied, lost, unkept;
};

static void add_name(struct arena *arena, struct strlist *names, const char *name)
{
	if (!names->len || !streq(names->items[names->len - 1], name))
		vec_push(arena, names, name);
}

static void count(struct arena *arena, const struct run *run, const struct judged *item, struct tally *tally)
{
	const struct node *from = item->change.from, *to = item->change.to;
	const char *workspace = run->record.workspace, *name = summary_name(workspace, item->change.path);

	if (item->verdict.denied) {
		add_name(arena, &tally->denied, name);
		return;
	}
	if (from && from->is.flags & NODE_SHUT && !node_is_folder(to))
		add_name(arena, &tally->lost, name);
	if (to && to->is.flags & NODE_SHUT)
		add_name(arena, &tally->unkept, name);
	if (item->verdict.runs && to && !node_is_folder(to))
		add_name(arena, &tally->runs,
			 item->verdict.role && item->verdict.protected
				 ? summary_name(workspace, item->verdict.protected)
				 : name);
	tally->git |= item->verdict.role != ROLE_FILE;
	from = node_is_folder(from) ? NULL : from;
	to = node_is_folder(to) ? NULL : to;
	if (!item->verdict.role && (from || to))
		++*(!from ? &tally->added : !to ? &tally->removed : &tally->changed);
}

void summary_say(struct arena *arena, const struct run *run, const struct judged_list *list,
		 const struct strlist *ignored)
{
	struct tally tally = { 0 };
	bool review = run_is(run, "review");

	vec_each(path, ignored)
		add_name(arena, &tally.unkept, summary_name(run->record.workspace, *path));
	vec_each(item, list)
		count(arena, run, item, &tally);
	say("%s %s: files: %zu added, %zu changed, %zu removed%s", review ? "review" : "run", run->record.id,
	    tally.added, tally.changed, tally.removed, tally.git ? "; git's state changed" : "");
	if (tally.runs.len)
		say("tools on the host run these: %s", summary_few(arena, &tally.runs));
	if (tally.denied.len)
		say("denied by the policy, or discarded, so apply leaves these out: %s",
		    summary_few(arena, &tally.denied));
	if (tally.lost.len && !review)
		say("ignored or unreadable, so undo cannot bring these back: %s",
		    summary_few(arena, &tally.lost));
	if (tally.unkept.len)
		say("ignored or unreadable, so diff, apply and undo pass over these: %s",
		    summary_few(arena, &tally.unkept));
	if (review)
		say("nothing has reached the host; next: hedgerow diff, then hedgerow apply or hedgerow "
		    "discard");
	else if (run->notes.beside.len)
		say("it overlapped %s, whose changes are counted too; next: hedgerow diff %s, or hedgerow "
		    "undo %s -- PATH...",
		    summary_few(arena, &run->notes.beside), run->record.id, run->record.id);
	else
		say("next: hedgerow diff, or hedgerow undo");
}
