#include "runtime/container/inherit.h"

#include "base/text.h"
#include "runtime/container/remember.h"
#include "runtime/container/store.h"
#include "spec/doc/doc.h"

static int find_source(struct arena *arena, const struct doc *mount, const char **source, struct err *err)
{
	const char *name = doc_get_string(mount, "Name") ?: "", *path = doc_get_string(mount, "Source") ?: "";
	const char *now = *name ? path : remember_path(arena, "/", path);

	*source = *name ? name : path;
	if (streq(now, path))
		return 0;
	err_msg(err, ESTALE, "%s now leads to %s", path, now);
	return err_remedy(err, "a sandbox may have done that; if it was you, name it with -v");
}

static int inherit(struct arena *arena, const struct doc *mount, const char *mode, struct request *request,
		   struct err *err)
{
	const char *target = doc_get_string(mount, "Destination") ?: "", *source;
	const struct doc *writable = doc_get(mount, "RW");
	struct strlist options = { 0 };

	if (volume_at(&request->podman.volumes, target) ||
	    (request->podman.zone && streq(target, "/etc/localtime")))
		return 0;
	TRY(find_source(arena, mount, &source, err));
	if (strchr(source, ':') || strchr(target, ':')) {
		err_msg(err, EINVAL, "the volume on %s has a colon in a path", target);
		return err_remedy(err, "name it with --mount");
	}
	vec_push(arena, &options, mode ?: writable && streq(writable->text ?: "", "true") ? "rw" : "ro");
	doc_each(option, doc_get(mount, "Options"))
		vec_push(arena, &options, option->text ?: "");
	const char *text =
		arena_printf(arena, "%s:%s:%s", source, target, strlist_join(arena, &options, ","));

	vec_push(arena, &request->flags, { "volume", text });
	return volume_parse_bind(arena, text, &request->podman.volumes, err);
}

static int inherit_all(struct arena *arena, const char *typed, struct request *request, struct err *err)
{
	char *mode = arena_strdup(arena, typed);
	const char *word = strsep(&mode, ":");
	auto_state struct state state = STATE_INIT;

	if (mode && !streq(mode, "ro") && !streq(mode, "rw"))
		return err_msg(err, EINVAL, "only ro or rw may follow the container");
	TRY(container_open(arena, word, &state, err));
	if (!state.details) {
		err_msg(err, ENOTSUP, "the volumes of that container were not stored");
		return err_remedy(err, "name them with -v");
	}
	doc_each(mount, doc_get(doc_get(state.details, "Top"), "Mounts"))
		TRY(inherit(arena, mount, mode, request, err));
	return 0;
}

int volumes_inherit(struct arena *arena, struct request *request, struct err *err)
{
	const struct strlist *given = &request->podman.volumes_from;

	/* Of two on one target, the later has it. */
	for (size_t at = given->len; at--;)
		if (inherit_all(arena, given->items[at], request, err) < 0)
			return err_prefix(err, "--volumes-from %s", given->items[at]);
	return 0;
}
