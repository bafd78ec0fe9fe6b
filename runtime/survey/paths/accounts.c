/* The user's account. LDAP and sssd answer over sockets that the sandbox lacks, so it gets lines in /etc. */
#include <grp.h>
#include <pwd.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/paths.h"

enum {
	ACCOUNTS_MAX = 64 << 20,
	GROUPS_MAX = 1024
};

static const char *read_table(struct files_survey *survey, const char *path)
{
	struct bytes text = { "" };
	int r = file_read(survey->arena, AT_FDCWD, path, ACCOUNTS_MAX, &text, &(struct err){ 0 });

	if (r < 0)
		unread_note(-r, path);
	return text.data;
}

/* What follows the id, which is the third field, in its line of TABLE; or NULL. */
static const char *after_id(const char *table, uint32_t id)
{
	for (const char *line = table; *line; line += *line == '\n') {
		const char *field = line;
		char *end;

		line = strchrnul(line, '\n');
		for (int skipped = 0; field && skipped < 2; skipped++)
			field = memchr(field + 1, ':', (size_t)(line - field));
		if (field && strtoul(field + 1, &end, 10) == id && end > field + 1 && *end == ':')
			return end + 1;
	}
	return NULL;
}

static void add_lines(struct files_survey *survey, const char *path, const char *table,
		      const struct strlist *lines)
{
	const char *text = arena_printf(survey->arena, "%s%s%s\n", table,
					!*table || text_ends_with(table, "\n") ? "" : "\n",
					strlist_join(survey->arena, lines, "\n"));

	if (lines->len)
		vec_push(survey->arena, &survey->files->copies, { path, { text, strlen(text) } });
}

static const char *field(struct arena *arena, const char *text)
{
	return arena_copy(arena, text ?: "", strcspn(text ?: "", ":\n"));
}

static void list_groups(struct files_survey *survey, const char *table, const char *user)
{
	struct arena *arena = survey->arena;
	gid_t ids[GROUPS_MAX] = { survey->facts->gid };
	int others = getgroups(GROUPS_MAX - 1, ids + 1);
	struct strlist lines = { 0 };

	for (int i = 0; i == 0 || i <= others; i++) {
		const struct group *group =
			after_id(table, ids[i]) || (i && ids[i] == ids[0]) ? NULL : getgrgid(ids[i]);

		if (group)
			vec_push(arena, &lines,
				 arena_printf(arena, "%s:x:%u:%s", field(arena, group->gr_name), ids[i],
					      i ? user : ""));
	}
	add_lines(survey, "/etc/group", table, &lines);
}

/* A look-up through NSS takes a millisecond, so only an account that /etc lacks gets one. */
static const char *list_account(struct files_survey *survey)
{
	struct arena *arena = survey->arena;
	const char *users = read_table(survey, "/etc/passwd"), *rest = after_id(users, survey->facts->uid);
	const char *groups = survey->facts->image ? NULL : read_table(survey, "/etc/group");
	const struct passwd *account = rest ? NULL : getpwuid(survey->facts->uid);
	const char *name = field(arena, account ? account->pw_name : NULL);
	const char *home = account ? field(arena, account->pw_dir) : NULL;
	struct strlist line = { 0 };

	for (int skipped = 0; rest && skipped < 2; skipped++)
		rest += strcspn(rest, ":\n"), rest += *rest == ':';
	if (account && groups) {
		vec_push(arena, &line,
			 arena_printf(arena, "%s:x:%u:%u:%s:%s:%s", name, account->pw_uid, account->pw_gid,
				      field(arena, account->pw_gecos), home,
				      field(arena, account->pw_shell)));
		add_lines(survey, "/etc/passwd", users, &line);
	}
	if (groups && (account || !after_id(groups, survey->facts->gid)))
		list_groups(survey, groups, name);
	return rest ? field(arena, rest) : home;
}

/* libc asks nscd for host names too, and would get addresses that no rule allows. */
int files_survey_name_cache(struct files_survey *survey)
{
	static const char origin[] = "built in: nscd would give the command addresses that host rules refuse";
	struct resolved found = files_resolve(survey, "/var/run/nscd/socket");

	if (found.kind != KIND_SOCKET || survey->request->podman.host_network ||
	    !view_lookup(&survey->files->view, found.path)->sockets)
		return 0;
	vec_push(survey->arena, &survey->rules,
		 { found.path, KIND_SOCKET, EFFECT_HIDE, RANK_LOCKED, origin });
	vec_push(survey->arena, &survey->files->warnings,
		 "nscd's socket stays hidden, as it would break the host rules; your account has its names "
		 "without it");
	return 0;
}

/* Setting $HOME must not lay the real one's keys open. */
const char *files_survey_account(struct files_survey *survey)
{
	const char *path = list_account(survey);

	if (!path || path[0] != '/' || streq(path, survey->facts->home))
		return NULL;
	struct resolved home = files_resolve(survey, path);

	/* The denials then fall on the closed folder, which its owner could open from inside. */
	if (home.blocked)
		return path_absolute(survey->arena, "/", path);
	return home.kind == KIND_FOLDER && !streq(home.path, "/") && !streq(home.path, survey->home)
		       ? home.path
		       : NULL;
}
