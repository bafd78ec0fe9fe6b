/* Who runs the image's command, where, and with which variables. */
#include <pwd.h>
#include <unistd.h>

#include "base/units.h"
#include "runtime/survey/image/image.h"
#include "runtime/survey/survey.h"
#include "spec/image/reference.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *with_line(struct arena *arena, const char *text, const char *line)
{
	return arena_printf(arena, "%s%s%s\n", text, text_ends_with(text, "\n") ? "" : "\n", line);
}

/* As podman does, so that programs which look their own user up find one. */
static void list_account(const struct surveyor *surveyor, struct image_facts *image, const char *passwd,
			 const char *group)
{
	struct arena *arena = surveyor->arena;
	const struct oci_user *user = &image->account.user;
	bool kept = surveyor->request->podman.keep_id && user->uid == surveyor->facts->uid;
	const struct passwd *own = kept && !image->account.home ? getpwuid(user->uid) : NULL;
	const char *name = own ? own->pw_name : arena_printf(arena, "%u", user->uid);
	const char *home = strpbrk(image->workdir, ":\n") ? "/" : image->workdir;

	if (*group && user->uid && !image->account.group_listed)
		image->group = with_line(arena, group,
					 own ? arena_printf(arena, "%s:x:%u:", name, user->gid)
					     : arena_printf(arena, "%u:x:%u:", user->gid, user->gid));
	if (image->account.home)
		return;
	image->account.home = user->uid ? home : "/";
	if (*passwd && user->uid)
		image->passwd = with_line(arena, passwd,
					  arena_printf(arena, "%s:*:%u:%u:container user:%s:/bin/sh", name,
						       user->uid, user->gid, home));
}

static int list_host_users(const struct surveyor *surveyor, struct image_facts *image, const char **passwd)
{
	struct arena *arena = surveyor->arena;
	uint64_t uid;

	vec_each(name, &surveyor->request->podman.host_users) {
		const struct passwd *host =
			parse_uint(*name, INT32_MAX, &uid) ? getpwuid((uid_t)uid) : getpwnam(*name);

		if (!host) {
			err_msg(surveyor->err, ENOENT, "--hostuser: the host has no user '%s'", *name);
			surveyor->err->status = EXIT_CANNOT_EXECUTE;
			return -ENOENT;
		}
		image->passwd = *passwd = with_line(arena, *passwd,
						    arena_printf(arena, "%s:*:%u:%u::/:/bin/sh",
								 host->pw_name, host->pw_uid, host->pw_gid));
	}
	return 0;
}

static int survey_account(const struct surveyor *surveyor, const struct image_files *files,
			  struct image_facts *image)
{
	const struct podman_options *options = &surveyor->request->podman;
	struct arena *arena = surveyor->arena;
	const char *passwd, *group, *user = image->config.user ?: "";

	if (options->user && *options->user)
		user = options->user;
	else if (options->keep_id)
		user = arena_printf(arena, "%u:%u", surveyor->facts->uid, surveyor->facts->gid);
	TRY(image_files_read(arena, files, "/etc/passwd", &passwd, surveyor->err));
	TRY(image_files_read(arena, files, "/etc/group", &group, surveyor->err));
	TRY(list_host_users(surveyor, image, &passwd));
	TRY(account_resolve(arena, user, passwd, group, &image->account, surveyor->err));
	list_account(surveyor, image, passwd, group);
	return 0;
}

static void default_variable(const struct surveyor *surveyor, const char *start, const char *value)
{
	vec_each(variable, &surveyor->facts->image_env)
		if (text_after(*variable, start))
			return;
	vec_push(surveyor->arena, &surveyor->facts->image_env,
		 arena_printf(surveyor->arena, "%s%s", start, value));
}

static void gather_variables(const struct surveyor *surveyor, const struct image_facts *image)
{
	strlist_extend(surveyor->arena, &surveyor->facts->image_env, &image->config.env);
	default_variable(surveyor, "PATH=", DEFAULT_PATH);
	default_variable(surveyor, "HOME=", image->account.home);
	default_variable(surveyor, "HOSTNAME=", image->hostname);
	default_variable(surveyor, "container=", "hedgerow");
	if (surveyor->request->podman.tty)
		default_variable(surveyor, "TERM=", "xterm");
}

int survey_image(struct surveyor *surveyor)
{
	const struct podman_options *options = &surveyor->request->podman;
	struct arena *arena = surveyor->arena;
	struct image_facts *image = surveyor->facts->image;
	auto_image_files struct image_files files = { .dir = -1 };
	struct layer_file apt = { 0 };

	image->hostname = options->hostname
				  ?: arena_printf(arena, "%.*s", SHORT_ID_LEN,
						  surveyor->facts->container_id ?: "hedgerow");
	image->workdir = path_absolute(arena, path_absolute(arena, "/", image->config.workdir ?: "/"),
				       options->workdir ?: ".");
	TRY(image_files_open(arena, image, &files, surveyor->err));
	TRY(survey_account(surveyor, &files, image));
	if (id_space_size(&image->ids) == 1)
		TRY(image_files_find(arena, &files, "/etc/apt/apt.conf.d", &apt, surveyor->err));
	image->has_apt = apt.layer && S_ISDIR(apt.about.st_mode);
	gather_variables(surveyor, image);
	return 0;
}
