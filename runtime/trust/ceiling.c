#include "runtime/trust/ceiling.h"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/hostfs/resolve.h"
#include "spec/doc/yaml.h"

/* In a user namespace the machine's root has another number, which /proc shows. */
static bool is_roots_alone(const char *path, const struct stat *about)
{
	struct statvfs mount;
	struct stat proc;

	if ((about->st_uid == 0 || (stat("/proc", &proc) == 0 && about->st_uid == proc.st_uid)) &&
	    !(about->st_mode & 022))
		return true;
	/* A sandbox's / and /etc are its user's, and read-only. */
	return S_ISDIR(about->st_mode) && statvfs(path, &mount) == 0 && mount.f_flag & ST_RDONLY;
}

static int check_upwards(struct arena *arena, const char *path, struct err *err)
{
	struct stat about;

	for (;; path = path_parent(arena, path)) {
		if (lstat(path, &about) < 0)
			return err_set(err, errno, "look at %s", path);
		if (!is_roots_alone(path, &about)) {
			err_msg(err, EPERM, "others than root can change %s, and so the ceiling", path);
			return err_remedy(err, "the operator must run: chown root %s; chmod go-w %s", path,
					  path);
		}
		if (streq(path, "/"))
			return 0;
	}
}

static int check_way(struct arena *arena, const char *path, struct err *err)
{
	struct resolved way = resolve_path(&(struct resolver){ arena }, path);

	vec_each(link, &way.links)
		TRY(check_upwards(arena, path_parent(arena, link->key), err));
	return check_upwards(arena, way.path, err);
}

static int read_roots(const struct policy_reader *reader, struct arena *arena, const char *path,
		      const char *real, struct bytes *text, struct err *err)
{
	(void)reader;
	if (!real)
		return err_msg(err, EINVAL, "%s is not a regular file", path);
	TRY(check_way(arena, path, err));
	return file_read(arena, AT_FDCWD, real, YAML_SIZE_MAX, text, err);
}

/* The user chooses $HOME, so "~" stands for the account's home too. */
static void add_account_home(struct arena *arena, struct entries *entries)
{
	for (size_t at = 0, len = entries->len; at < len; at++) {
		struct entry entry = entries->items[at];
		const struct passwd *account = entry.text[0] == '~' ? getpwuid(geteuid()) : NULL;

		if (account && !streq(account->pw_dir, user_home(arena)))
			vec_push(arena, entries,
				 { arena_printf(arena, "%s%s", account->pw_dir, entry.text + 1),
				   entry.origin });
	}
}

static int load(struct arena *arena, const struct policy **result, struct err *err)
{
	const char *folder = path_parent(arena, CEILING_FILE);
	struct stat about;

	if (lstat(folder, &about) < 0)
		return errno == ENOENT ? 0 : err_set(err, errno, "look at %s", folder);
	/* Whoever can write to the folder can remove the file. */
	if (lstat(CEILING_FILE, &about) < 0 && errno == ENOENT)
		return check_way(arena, folder, err);
	struct policy *ceiling = arena_new(arena, struct policy);

	TRY(policy_load_with(arena, ceiling, CEILING_FILE,
			     &(struct policy_reader){ read_roots, .label = CEILING_LABEL }, err));
	TRY(ceiling_check(ceiling, err));
	add_account_home(arena, &ceiling->filesystem.deny_read);
	add_account_home(arena, &ceiling->filesystem.deny_write);
	*result = ceiling;
	return 0;
}

int ceiling_read(struct arena *arena, const struct policy **ceiling, struct err *err)
{
	*ceiling = NULL;
	int r = load(arena, ceiling, err);

	return r < 0 && !err->remedy[0]
		       ? err_remedy(err, "nothing runs until the operator mends " CEILING_FILE)
		       : r;
}
