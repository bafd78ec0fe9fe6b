#include "rootfs-tools/store/fetch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "spec/image/reference.h"
#include "spec/image/registries.h"

#define SYSTEM_FILE "/etc/containers/registries.conf"

static int read_settings(struct arena *arena, const char *path, struct registries *registries,
			 struct err *err)
{
	struct bytes text;
	int r = file_read(arena, AT_FDCWD, path, REGISTRIES_MAX, &text, err);

	return r == -ENOENT ? 0 : r < 0 ? r : registries_parse(arena, path, text, registries, err);
}

static int read_drop_ins(struct arena *arena, const char *file, struct registries *registries,
			 struct err *err)
{
	const char *folder = arena_printf(arena, "%s.d", file);
	struct strlist names = { 0 };

	TRY(dir_list(arena, folder, &names, err));
	strlist_sort(&names);
	vec_each(name, &names)
		if (text_ends_with(*name, ".conf"))
			TRY(read_settings(arena, path_join(arena, folder, *name), registries, err));
	return 0;
}

/* The user's own file takes the place of the system's, and of the system's drop-ins. */
static int read_registries(struct arena *arena, struct registries *registries, struct err *err)
{
	const char *own = path_join(arena, user_home(arena), ".config/containers/registries.conf");
	const char *chosen = getenv("CONTAINERS_REGISTRIES_CONF");
	bool system = (chosen && *chosen) || (access(own, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR));

	if (chosen && *chosen && access(chosen, F_OK) < 0)
		return err_set(err, errno, "read %s, which CONTAINERS_REGISTRIES_CONF names", chosen);
	TRY(read_settings(arena, chosen && *chosen ? chosen : system ? SYSTEM_FILE : own, registries, err));
	if (system)
		TRY(read_drop_ins(arena, SYSTEM_FILE, registries, err));
	return read_drop_ins(arena, own, registries, err);
}

int fetch_whole_name(struct arena *arena, const char *typed, const char **whole, struct err *err)
{
	struct registries registries = { 0 };
	struct reference name;

	TRY(reference_parse(arena, typed, &name, err));
	if (called_docker)
		vec_push(arena, &registries.search, "docker.io");
	else if (!name.registry)
		TRY(read_registries(arena, &registries, err));
	return registries_resolve(arena, &registries, typed, whole, err);
}

static int refuse_absent(const char *typed, const char *whole, struct err *err)
{
	err_msg(err, ENOENT, "%s: image not known", typed);
	if (text_after(whole, "localhost/"))
		return err_remedy(err, "add it with 'hedgerow load', 'import' or 'build'");
	return err_remedy(err, "run 'hedgerow pull %s'", whole);
}

static int pull(struct store *store, const char *whole, struct helper_job job, struct image_match *match)
{
	job.verb = "pull";
	job.source = whole;
	int r = helper_run(&job, true, store->err);

	if (r < 0 && !job.if_newer)
		return r;
	if (r < 0)
		say("using the stored %s: %s", whole, store->err->cause);
	TRY(store_refresh(store));
	return image_index_find(store->arena, &store->index, whole, match, store->err);
}

int fetch_image(struct store *store, const char *typed, struct fetch_rules rules, struct image_match *match)
{
	int r = image_index_find(store->arena, &store->index, typed, match, store->err);
	const char *whole = r == 0 ? match->name : NULL;

	if (r == -ENOENT) {
		r = fetch_whole_name(store->arena, typed, &whole, store->err);
		if (r < 0)
			return r == -ENOENT ? err_prefix(store->err, "%s: image not known", typed) : r;
		r = image_index_find(store->arena, &store->index, whole, match, store->err);
	}
	if (r == -ENOENT && (!rules.if_missing || text_after(whole, "localhost/")))
		return refuse_absent(typed, whole, store->err);
	if (r != -ENOENT &&
	    (r < 0 || !rules.if_present || !whole || (rules.job.if_newer && text_after(whole, "localhost/"))))
		return r;
	rules.job.if_newer &= r == 0;
	return pull(store, whole, rules.job, match);
}
