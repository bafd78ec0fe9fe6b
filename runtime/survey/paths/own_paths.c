#include "runtime/survey/paths/own_paths.h"

#include <pwd.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/hostfs/unread.h"
#include "spec/env/env.h"

struct listing {
	struct arena *arena;
	const struct facts *facts;
	struct own_paths paths;
};

static void add(struct listing *listing, enum own_kind kind, const char *path, const char *what)
{
	path = path_from(listing->arena, listing->facts->cwd, path);
	vec_push(listing->arena, &listing->paths, { kind, path, what });
}

static void add_each(struct listing *listing, enum own_kind kind, const struct strlist *paths,
		     const char *what)
{
	vec_each(path, paths)
		add(listing, kind, *path, what);
}

static void add_folder(struct listing *listing, const char *path, bool used)
{
	add(listing, used ? OWN_FOLDER : OWN_OPTIONAL_FOLDER, path, "hedgerow's own state");
}

/* Where a launcher with other variables keeps the same things. */
static void add_other_folders(struct listing *listing, const char *account_home)
{
	struct arena *arena = listing->arena;
	const char *homes[] = { listing->facts->home, account_home };

	add_folder(listing, arena_printf(arena, "/tmp/hedgerow-%u", listing->facts->uid), false);
	add_folder(listing, arena_printf(arena, "/run/user/%u/hedgerow", listing->facts->uid), false);
	array_each(home, homes) {
		if (!*home)
			continue;
		add_folder(listing, path_join(arena, *home, ".local/share/hedgerow"), false);
		add_folder(listing, path_join(arena, *home, ".local/state/hedgerow"), false);
	}
}

struct own_paths own_paths_list(struct arena *arena, const struct request *request, const struct facts *facts,
				const char *account_home)
{
	struct listing listing = { arena, facts };
	bool holds_password = strchr(request->policy.network.upstream_proxy ?: "", '@');

	add_folder(&listing, user_dir_path(arena, USER_DIR_RUNTIME), true);
	add_folder(&listing, user_dir_path(arena, USER_DIR_DATA), true);
	add_folder(&listing, env_state_root(arena, facts), request->policy.nested);
	if (!facts->real_root)
		add_other_folders(&listing, account_home);
	add_each(&listing, holds_password ? OWN_SECRET : OWN_POLICY, &request->policy.sources,
		 "a policy file");
	add_each(&listing, OWN_SECRET, &facts->env->hidden_files,
		 "an env file with a value that stays outside");
	add_each(&listing, OWN_INPUT, &request->skills, "a skill");
	add_each(&listing, OWN_INPUT, &request->podman.env_files, "an env file");
	if (request->audit_log)
		add(&listing, OWN_AUDIT_LOG, request->audit_log, "the audit log");
	return listing.paths;
}

/* Setting $HOME must not lay the real one's keys open. A look-up through NSS would take a millisecond. */
const char *own_account_home(struct resolver *resolver, const struct facts *facts)
{
	auto_file FILE *accounts = fopen("/etc/passwd", "re");

	for (const struct passwd *account; accounts && (account = fgetpwent(accounts));) {
		if (account->pw_uid != facts->uid || !account->pw_dir || account->pw_dir[0] != '/')
			continue;
		if (streq(account->pw_dir, facts->home))
			return NULL;
		struct resolved home = resolve_path(resolver, account->pw_dir);

		/* The denials then fall on the closed folder, which its owner could open from inside. */
		if (home.blocked)
			return path_absolute(resolver->arena, "/", account->pw_dir);
		bool other = home.kind == KIND_FOLDER && !streq(home.path, "/") &&
			     !streq(home.path, resolve_path(resolver, facts->home).path);

		return other ? home.path : NULL;
	}
	if (!accounts || ferror(accounts))
		unread_note(accounts ? EIO : errno, "/etc/passwd");
	return NULL;
}
