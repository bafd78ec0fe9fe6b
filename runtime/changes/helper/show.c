#include "runtime/changes/helper/show.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/libgit.h"
#include "spec/doc/json.h"
#include "spec/git/hash.h"

struct show {
	struct job *job;
	FILE *out;
	const char *format, *top;
	struct doc *files, *refs;
	bool held;
};

/* One file. A patch knows no folders. */
struct shown {
	const char *name, *flag;
	const struct node *from, *to;
	struct bytes before, after;
	struct hunks hunks;
	bool unread, internal;
};

/* As git writes a name. */
static const char *quoted(struct arena *arena, const char *prefix, const char *name)
{
	char *text = arena_alloc(arena, 4 * strlen(name) + 8), *end = stpcpy(stpcpy(text, "\""), prefix);
	bool plain = true;

	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		bool odd = *at < ' ' || *at > '~' || *at == '"' || *at == '\\';

		end += sprintf(end, odd ? "\\%03o" : "%c", *at);
		plain &= !odd;
	}
	*end = plain ? '\0' : '"';
	return text + plain;
}

static unsigned git_mode(const struct node *node)
{
	return !node ? 0 : S_ISLNK(node->is.mode) ? 0120000 : node->is.mode & S_IXUSR ? 0100755 : 0100644;
}

static const char *id_text(struct arena *arena, const struct node *node, struct bytes content)
{
	return git_id_text(arena, node ? git_blob_id(GIT_SHA1_LEN, content) : (struct git_id){ 0 },
			   GIT_SHA1_LEN);
}

static void print_header(FILE *out, struct arena *arena, const struct shown *file)
{
	const char *a = quoted(arena, "a/", file->name), *b = quoted(arena, "b/", file->name);
	const char *tab = strchr(file->name, ' ') ? "\t" : "";
	unsigned old = git_mode(file->from), new = git_mode(file->to);

	fprintf(out, "diff --git %s %s\n", a, b);
	if (!old || !new)
		fprintf(out, "%s file mode %o\n", old ? "deleted" : "new", old | new);
	else if (old != new)
		fprintf(out, "old mode %o\nnew mode %o\n", old, new);
	if (old && new && !file->hunks.text.len)
		return;
	fprintf(out, "index %s..%s", id_text(arena, file->from, file->before),
		id_text(arena, file->to, file->after));
	fprintf(out, old == new ? " %o\n" : "\n", old);
	if (file->hunks.text.len && !file->hunks.binary)
		fprintf(out, "--- %s%s\n+++ %s%s\n", old ? a : "/dev/null", old ? tab : "",
			new ? b : "/dev/null", new ? tab : "");
}

/* git apply passes over lines that start with "#", and refuses paths in .git. */
static void print_patch(FILE *out, struct arena *arena, const struct shown *file)
{
	const char *name = quoted(arena, "", file->name);
	struct bytes text = file->hunks.text;

	if (file->flag)
		fprintf(out, "# %s: %s\n", name, file->flag);
	if (file->unread) {
		fprintf(out, "# %s: changed, but too large to show, or unreadable\n", name);
	} else if (file->internal) {
		for (size_t i = 0; i < text.len; i++)
			fprintf(out, "%s%c", !i || text.data[i - 1] == '\n' ? "#   " : "", text.data[i]);
	} else if (text.len || git_mode(file->from) != git_mode(file->to)) {
		print_header(out, arena, file);
		fwrite(text.data, 1, text.len, out);
	} else {
		fprintf(out, "# %s: mode %o became %o\n", name, file->from->is.mode & 07777,
			file->to->is.mode & 07777);
	}
}

static const char *safe_text(struct arena *arena, const char *text)
{
	for (size_t at = 0, len = strlen(text), step; at < len; at += step)
		if (!(step = text_utf8_len(text + at, len - at)))
			return quoted(arena, "", text);
	return arena_strdup(arena, text);
}

static void add_json(struct show *self, const struct shown *file, const struct judged *item)
{
	struct arena *arena = self->job->arena;
	struct doc *entry = doc_add(arena, self->files, NULL, DOC_MAP);

	doc_add_string(arena, entry, "path", safe_text(arena, file->name));
	doc_add_string(arena, entry, "status", !file->from ? "added" : file->to ? "changed" : "removed");
	doc_add_int(arena, entry, "added_lines", (int64_t)file->hunks.added);
	doc_add_int(arena, entry, "removed_lines", (int64_t)file->hunks.removed);
	doc_add_bool(arena, entry, "binary", file->hunks.binary || file->unread);
	doc_add_bool(arena, entry, "host_runs", file->flag);
	doc_add_bool(arena, entry, "protected", item->verdict.protected || file->internal);
	doc_add_bool(arena, entry, "held", self->held);
}

static int show_file(struct show *self, struct shown file, const struct judged *item)
{
	auto_arena struct arena arena = { 0 };
	struct packs *store = self->job->store;

	file.unread = packs_read(store, &arena, file.from, &file.before) < 0 ||
		      packs_read(store, &arena, file.to, &file.after) < 0;
	if (!file.unread)
		TRY(libgit_diff(&arena, file.before, file.after, file.internal ? 0 : 3, &file.hunks,
				self->job->err));
	if (streq(self->format, "patch"))
		print_patch(self->out, &arena, &file);
	else if (streq(self->format, "json"))
		add_json(self, &file, item);
	else
		fprintf(self->out, "%c %-40s %s%s%s\n",
			!file.from ? 'A'
			: file.to  ? 'M'
				   : 'D',
			quoted(&arena, "", file.name),
			file.hunks.binary || file.unread
				? "binary"
				: arena_printf(&arena, "+%zu -%zu", file.hunks.added, file.hunks.removed),
			file.flag ? "  # " : "", file.flag ?: "");
	return 0;
}

static const char *name_in(const struct show *self, const char *path)
{
	const char *name = summary_name(self->top, path);

	return name + (*name == '/');
}

static int show_item(struct show *self, const struct judged *item)
{
	const struct verdict *verdict = &item->verdict;
	const struct change *change = &item->change;
	struct shown file = { name_in(self, change->path), .internal = verdict->role,
			      .from = node_is_folder(change->from) ? NULL : change->from,
			      .to = node_is_folder(change->to) ? NULL : change->to };
	bool pointer = verdict->role && !*verdict->name;

	if (verdict->denied || (!file.from && !file.to) || !job_wants(self->job, change->path) ||
	    (verdict->role && !self->held &&
	     (!file.to || (verdict->role != ROLE_OTHER && !pointer &&
			   (verdict->role != ROLE_SETTINGS || !verdict->runs)))))
		return 0;
	file.flag = self->held				  ? "held; host tools run it unasked"
		    : verdict->protected || verdict->role ? "protected; host tools run it unasked"
		    : verdict->runs			  ? "host tools run it"
							  : NULL;
	if (!file.from || !file.to || S_ISLNK(file.from->is.mode) == S_ISLNK(file.to->is.mode) ||
	    !streq(self->format, "patch"))
		return show_file(self, file, item);
	/* To git, a file that becomes a link is removed and then added. */
	TRY(show_file(self, (struct shown){ file.name, file.flag, file.from, .internal = file.internal },
		      item));
	return show_file(self, (struct shown){ file.name, .to = file.to, .internal = file.internal }, item);
}

static void show_ref(struct show *self, const char *dir, const char *name, const char *from, const char *to)
{
	struct arena *arena = self->job->arena;

	if (!streq(self->format, "json")) {
		fprintf(self->out, "# %s: %s: %s -> %s\n", quoted(arena, "", summary_name(self->top, dir)),
			quoted(arena, "", name), *from ? quoted(arena, "", from) : "none",
			*to ? quoted(arena, "", to) : "none");
		return;
	}
	struct doc *entry = doc_add(arena, self->refs, NULL, DOC_MAP);

	doc_add_string(arena, entry, "repository", safe_text(arena, summary_name(self->top, dir)));
	doc_add_string(arena, entry, "name", safe_text(arena, name));
	doc_add_string(arena, entry, "from", safe_text(arena, from));
	doc_add_string(arena, entry, "to", safe_text(arena, to));
}

static int show_refs(struct show *self, const char *dir)
{
	struct job *job = self->job;
	const char *head = path_join(job->arena, dir, "HEAD"), *from, *to;
	struct refs refs = { 0 };

	TRY(refs_read_one(job, &job->run->base, head, &from));
	TRY(refs_read_one(job, &job->run->result, head, &to));
	if (!streq(from, to))
		show_ref(self, dir, "HEAD", from, to);
	TRY(refs_read(job, &job->run->base, dir, &refs.from));
	TRY(refs_read(job, &job->run->result, dir, &refs.to));
	struct strlist names = refs_moved(job->arena, &refs.from, &refs.to);

	vec_each(name, &names)
		show_ref(self, dir, *name, refs_get(&refs.from, *name), refs_get(&refs.to, *name));
	return 0;
}

/* git apply takes names from the top of the checkout, wherever in it it runs. */
static const char *find_top(const struct job *job)
{
	const char *const *root = run_root_of(job->run, job->cwd), *workspace = job->run->record.workspace;
	const char *start = root ? *root : path_within(job->cwd, workspace) ? workspace : job->cwd;

	for (const char *folder = start; !streq(folder, "/"); folder = path_parent(job->arena, folder))
		if (access(path_join(job->arena, folder, ".git"), F_OK) == 0)
			return folder;
	return start;
}

static int show_all(struct show *self, const struct judged_list *list)
{
	struct job *job = self->job;
	struct strlist dirs = { 0 };

	vec_each(item, list)
		if (item->verdict.role && job_wants(job, item->change.path) &&
		    !strlist_has(&dirs, item->verdict.repository))
			vec_push(job->arena, &dirs, item->verdict.repository);
	vec_each(dir, &dirs)
		TRY(show_refs(self, *dir));
	vec_each(item, list)
		TRY(show_item(self, item));
	self->held = true;
	vec_each(held, &job->run->held) {
		struct judged_list items = { 0 };
		struct run run;

		TRY(held_as_run(job, held, &run, &items));
		vec_each(item, &items)
			TRY(show_item(self, item));
	}
	return 0;
}

int show_changes(struct job *job, const struct judged_list *list, const char *format, FILE *out)
{
	struct arena *arena = job->arena;
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);
	struct show self = { job, out, format, find_top(job) };
	const struct run *run = job->run;

	doc_add_int(arena, root, "version", 1);
	doc_add_string(arena, root, "run", run->record.id);
	doc_add_string(arena, root, "mode", run->notes.mode.len ? run->notes.mode.items[0] : "live");
	doc_add_string(arena, root, "top", safe_text(arena, self.top));
	self.files = doc_add(arena, root, "files", DOC_LIST);
	self.refs = doc_add(arena, root, "refs", DOC_LIST);
	TRY(show_all(&self, list));
	if (streq(format, "json"))
		fputs(json_format(arena, root, true).data, out);
	return fflush(out) != 0 || ferror(out) ? err_set(job->err, errno, "write the changes") : 0;
}
