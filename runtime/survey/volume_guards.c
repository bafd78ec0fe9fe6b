#include "runtime/survey/volume_guards.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dirs.h"
#include "base/inroot.h"
#include "spec/env/env.h"

#define AUDIT_LOG "the audit log"

struct resolved resolve_from_cwd(const struct surveyor *surveyor, const char *path)
{
	struct resolver resolver = { .arena = surveyor->arena };

	return resolve_path(&resolver,
			    *path == '/' ? path : path_join(surveyor->arena, surveyor->facts->cwd, path));
}

static void guard(const struct surveyor *surveyor, struct guarded_list *list, const char *path,
		  enum protection how, const char *what)
{
	struct resolved found = resolve_from_cwd(surveyor, path);

	/* Its owner can open a closed folder again from inside, so the whole of that is hidden. */
	if (!found.loops)
		vec_push(surveyor->arena, list, { what, found.blocked ? PROTECT_HIDE_FOLDER : how, found });
}

static void guard_each(const struct surveyor *surveyor, struct guarded_list *list,
		       const struct strlist *paths, enum protection how, const char *what)
{
	vec_each(path, paths)
		guard(surveyor, list, *path, how, what);
}

static void guard_state(const struct surveyor *surveyor, struct guarded_list *list)
{
	struct arena *arena = surveyor->arena;
	const struct facts *facts = surveyor->facts;
	const char *folders[] = {
		user_dir_path(arena, USER_DIR_DATA),
		user_dir_path(arena, USER_DIR_RUNTIME),
		env_state_root(arena, facts),
		/* Where a launcher with other XDG variables keeps the same things. */
		arena_printf(arena, "/tmp/hedgerow-%u", facts->uid),
		arena_printf(arena, "/run/user/%u/hedgerow", facts->uid),
		path_join(arena, facts->home, ".local/share/hedgerow"),
	};

	for (size_t i = 0; i < (facts->real_root ? 3 : ARRAY_LEN(folders)); i++)
		guard(surveyor, list, folders[i], PROTECT_HIDE_FOLDER, "hedgerow's own state");
}

struct guarded_list volume_guards_list(const struct surveyor *surveyor)
{
	const struct request *request = surveyor->request;
	const struct facts *facts = surveyor->facts;
	bool holds_password = strchr(request->policy.network.upstream_proxy ?: "", '@');
	struct guarded_list list = { 0 };

	guard_state(surveyor, &list);
	if (request->audit_log)
		guard(surveyor, &list, request->audit_log, PROTECT_HIDE_FILE, AUDIT_LOG);
	guard_each(surveyor, &list, &request->policy.sources,
		   holds_password ? PROTECT_HIDE_FILE : PROTECT_READ_ONLY, "a policy");
	guard_each(surveyor, &list, &request->skills, PROTECT_READ_ONLY, "a skill");
	guard_each(surveyor, &list, &request->podman.env_files, PROTECT_READ_ONLY, "an env file");
	guard_each(surveyor, &list, &facts->env->hidden_files, PROTECT_HIDE_FILE,
		   "an env file with a value that stays outside");
	guard_each(surveyor, &list, &facts->credential_files, PROTECT_READ_ONLY, "a credential");
	vec_each(credential, &request->policy.credentials)
		if (credential->file && credential->hosts.len)
			guard(surveyor, &list,
			      policy_path(surveyor->arena, &request->policy, facts->home, facts->cwd,
					  credential->file),
			      PROTECT_HIDE_FILE, "a credential that stays outside");
	return list;
}

static void protect(struct arena *arena, struct surveyed_volume *volume, struct protected_path wanted)
{
	if (!path_within(wanted.path, volume->volume.source) ||
	    (wanted.how <= PROTECT_READ_ONLY && volume->volume.read_only) ||
	    (wanted.how < PROTECT_READ_ONLY && streq(wanted.path, volume->volume.source)))
		return;
	vec_each(known, &volume->protections) {
		if (streq(known->path, wanted.path)) {
			known->how = known->how > wanted.how ? known->how : wanted.how;
			return;
		}
	}
	vec_push(arena, &volume->protections, wanted);
}

static void protect_route(struct arena *arena, struct surveyed_volume *volume, struct protected_path end)
{
	protect(arena, volume, end);
	for (const char *above = path_parent(arena, end.path); above[1]; above = path_parent(arena, above))
		protect(arena, volume, (struct protected_path){ above, PROTECT_PLACE });
}

/* A mount needs something to stand on. Returns whether the path now exists. */
static int create_absent(const struct surveyor *surveyor, const struct guarded *guarded)
{
	const char *path = guarded->found.path;

	if (surveyor->dry || (guarded->how != PROTECT_HIDE_FOLDER && !streq(guarded->what, AUDIT_LOG)))
		return false;
	if (guarded->how == PROTECT_HIDE_FOLDER) {
		int r = dir_create(AT_FDCWD, path, surveyor->facts->real_root ? 0711 : 0700, surveyor->err);

		return r == -EACCES || r == -EROFS ? false : r ?: true;
	}
	auto_fd int fd = open_no_links(AT_FDCWD, path, O_WRONLY | O_CREAT | O_NONBLOCK, 0600);

	return fd < 0 ? err_set(surveyor->err, -fd, "create %s", path) : true;
}

static int apply(const struct surveyor *surveyor, const struct guarded *guarded,
		 struct surveyed_volume *surveyed)
{
	const struct volume *volume = &surveyed->volume;
	const char *path = guarded->found.path;

	if (guarded->how > PROTECT_READ_ONLY && path_within(volume->source, path)) {
		err_msg(surveyor->err, EPERM, "%s would expose %s, %s", volume->origin, guarded->what, path);
		return err_remedy(surveyor->err, "mount another path");
	}
	vec_each(link, &guarded->found.links) {
		if (streq(guarded->what, AUDIT_LOG) && !volume->read_only &&
		    path_within(link->key, volume->source))
			return err_msg(surveyor->err, EPERM, "--audit-log leads through %s, a link in %s",
				       link->key, volume->origin);
		protect_route(surveyor->arena, surveyed, (struct protected_path){ link->key, PROTECT_LINK });
	}
	if (!path_within(path, volume->source))
		return 0;
	int exists = guarded->found.kind != KIND_ABSENT ? true : create_absent(surveyor, guarded);

	if (exists > 0)
		protect_route(surveyor->arena, surveyed, (struct protected_path){ path, guarded->how });
	return exists;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct protected_path *)a)->path, ((const struct protected_path *)b)->path);
}

int volume_guards_apply(const struct surveyor *surveyor, const struct guarded_list *list,
			struct surveyed_volume *volume)
{
	vec_each(guarded, list)
		TRY(apply(surveyor, guarded, volume));
	if (volume->protections.len)
		qsort(volume->protections.items, volume->protections.len, sizeof(struct protected_path),
		      by_path);
	return 0;
}
