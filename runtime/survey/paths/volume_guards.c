#include "runtime/survey/paths/volume_guards.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/user.h"
#include "runtime/hostfs/unread.h"
#include "runtime/survey/paths/own_paths.h"
#include "spec/env/env.h"

struct resolved resolve_from_cwd(const struct surveyor *surveyor, const char *path)
{
	struct resolver resolver = { .arena = surveyor->arena };

	return resolve_path(&resolver, path_from(surveyor->arena, surveyor->facts->cwd, path));
}

static void guard(const struct surveyor *surveyor, struct guarded_list *list, struct own_path own)
{
	static const enum protection protections[] = {
		[OWN_FOLDER] = PROTECT_HIDE_FOLDER,  [OWN_OPTIONAL_FOLDER] = PROTECT_HIDE_FOLDER,
		[OWN_AUDIT_LOG] = PROTECT_HIDE_FILE, [OWN_SECRET] = PROTECT_HIDE_FILE,
		[OWN_POLICY] = PROTECT_READ_ONLY,    [OWN_INPUT] = PROTECT_READ_ONLY,
	};
	struct resolved found = resolve_from_cwd(surveyor, own.path);
	/* Its owner can open a closed folder again from inside, so the whole of that is hidden. */
	enum protection how = found.blocked ? PROTECT_HIDE_FOLDER : protections[own.kind];

	if (!found.loops)
		vec_push(surveyor->arena, list, { own.what, own.kind == OWN_AUDIT_LOG, how, found });
}

struct guarded_list volume_guards_list(const struct surveyor *surveyor)
{
	const struct request *request = surveyor->request;
	const struct facts *facts = surveyor->facts;
	const char *account_home = own_account_home(&(struct resolver){ .arena = surveyor->arena }, facts);
	struct own_paths paths = own_paths_list(surveyor->arena, request, facts, account_home);
	struct guarded_list list = { 0 };

	vec_each(own, &paths)
		guard(surveyor, &list, *own);
	vec_each(path, &facts->credential_files)
		guard(surveyor, &list, (struct own_path){ OWN_INPUT, *path, "a credential" });
	vec_each(credential, &request->policy.credentials) {
		if (!credential->file || !credential->hosts.len)
			continue;
		const char *path = policy_path(surveyor->arena, &request->policy, facts->home, facts->cwd,
					       credential->file);

		guard(surveyor, &list,
		      (struct own_path){ OWN_SECRET, path, "a credential that stays outside" });
	}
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

static const char *nearest_present(const struct surveyor *surveyor, const char *path)
{
	while (resolve_from_cwd(surveyor, path).kind == KIND_ABSENT)
		path = path_parent(surveyor->arena, path);
	return path;
}

/* A mount needs something to stand on. Returns whether the path now exists. */
static int create_absent(const struct surveyor *surveyor, const struct guarded *guarded, bool writable)
{
	const char *path = guarded->found.path;

	if (surveyor->dry || (guarded->how != PROTECT_HIDE_FOLDER && !guarded->audit_log))
		return false;
	if (guarded->how == PROTECT_HIDE_FOLDER) {
		int r = dir_create(AT_FDCWD, path, surveyor->facts->real_root ? 0711 : 0700, surveyor->err);

		if (r == -EACCES && writable)
			unread_if_closed(nearest_present(surveyor, path), S_IWUSR);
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
		if (guarded->audit_log && !volume->read_only && path_within(link->key, volume->source))
			return err_msg(surveyor->err, EPERM, "--audit-log leads through %s, a link in %s",
				       link->key, volume->origin);
		protect_route(surveyor->arena, surveyed, (struct protected_path){ link->key, PROTECT_LINK });
	}
	if (!path_within(path, volume->source))
		return 0;
	int exists = guarded->found.kind != KIND_ABSENT
			     ? true
			     : create_absent(surveyor, guarded, !volume->read_only);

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
