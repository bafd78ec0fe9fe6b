/* An unfinished rebase or cherry-pick can name programs, which the host's `git rebase --continue` would run.
 */
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"

enum {
	PLAN_MAX = 16 << 20
};

/* git ends a command's word at white space, and takes "x" for "exec". */
static bool is_exec(const char *line)
{
	line += strspn(line, " \t\r");
	const char *rest = text_after(line, "exec") ?: text_after(line, "x");

	return rest && strchr(" \t\r", *rest);
}

/* The strategy NAME is the program git-merge-NAME, so only a slash leads away from git's own. */
static bool has_slash(const char *line)
{
	return strchr(line, '/');
}

static void screen_plan(struct guard *guard, const char *path, bool (*runs)(const char *line))
{
	auto_arena struct arena arena = { 0 };
	struct version rest = { "", S_IFREG | 0644 };
	struct strlist lines = { 0 }, kept = { 0 };
	struct stat about;
	struct bytes text;
	struct err ignored;

	if (!look_at(path, &about) || !is_in_run(guard, about.st_ctim))
		return;
	bool plain = S_ISREG(about.st_mode) &&
		     file_read(&arena, AT_FDCWD, path, PLAN_MAX, &text, &ignored) == 0 &&
		     strlen(text.data) == text.len;

	if (plain)
		lines = strlist_split(&arena, text.data, '\n');
	vec_each(line, &lines)
		if (!runs(*line))
			vec_push(&arena, &kept, *line);
	if (plain && kept.len == lines.len)
		return;
	rest.content.data = kept.len ? arena_printf(&arena, "%s\n", strlist_join(&arena, &kept, "\n")) : "";
	rest.content.len = strlen(rest.content.data);
	hold_take(guard, path, HELD_FILE, &rest, "names programs that git runs when you go on");
}

void rebase_screen(struct guard *guard, const char *folder)
{
	auto_arena struct arena arena = { 0 };

	screen_plan(guard, path_join(&arena, folder, "git-rebase-todo"), is_exec);
	screen_plan(guard, path_join(&arena, folder, "strategy"), has_slash);
	screen_plan(guard, path_join(&arena, folder, "opts"), has_slash);
}
