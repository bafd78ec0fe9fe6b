#include "spec/request/flag_values.h"

#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"

int podman_parse_entrypoint(struct arena *arena, const char *text, struct podman_options *options,
			    struct err *err)
{
	(void)err;
	options->has_entrypoint = true;
	options->entrypoint = (struct strlist){ 0 };
	if (*text && !json_strings(arena, text, &options->entrypoint))
		vec_push(arena, &options->entrypoint, text);
	return 0;
}

int podman_parse_network(struct arena *arena, const char *text, struct podman_options *options,
			 struct err *err)
{
	(void)arena;
	options->host_network = streq(text, "host");
	options->no_network = streq(text, "none");
	if (options->host_network || options->no_network)
		return 0;
	err_msg(err, EINVAL, "only none and host are supported");
	return err_remedy(err, "open hosts with --allow HOST, or every public one with --allow '*'");
}

int podman_parse_pull(struct arena *arena, const char *text, struct podman_options *options, struct err *err)
{
	static const char *const names[] = { "missing", "always", "never", "newer" };

	(void)arena;
	array_each(name, names) {
		if (strcasecmp(text, *name) == 0) {
			options->pull = (enum pull_policy)(name - names);
			return 0;
		}
	}
	return err_msg(err, EINVAL, "it is missing, always, never or newer");
}

int podman_parse_rootfs(struct arena *arena, const char *text, struct podman_options *options,
			struct err *err)
{
	if (!*text || *text == '-')
		return err_msg(err, EINVAL, "the folder must come right after the flag");
	options->rootfs_overlay = text_ends_with(text, ":O");
	options->rootfs = arena_copy(arena, text, strlen(text) - (options->rootfs_overlay ? 2 : 0));
	return 0;
}

int podman_parse_userns(struct arena *arena, const char *text, struct podman_options *options,
			struct err *err)
{
	(void)arena;
	options->keep_id = streq(text, "keep-id");
	if (options->keep_id || !*text)
		return 0;
	return err_msg(err, EINVAL, "only keep-id, without options, is supported");
}

static int add_paths(struct arena *arena, const char *text, struct strlist *paths, struct err *err)
{
	struct strlist more = strlist_split(arena, text, ':');

	vec_each(path, &more)
		if (**path != '/')
			return err_msg(err, EINVAL, "'%s' is not an absolute path", *path);
	strlist_extend(arena, paths, &more);
	return 0;
}

int podman_parse_security(struct arena *arena, const char *text, struct podman_options *options,
			  struct err *err)
{
	char *rest = arena_strdup(arena, text);
	const char *key = strsep(&rest, "=:"), *value = rest ?: "true";

	if (streq(key, "no-new-privileges") && (streq(value, "true") || streq(value, "false")))
		options->new_privileges = streq(value, "false");
	else if (streq(key, "seccomp") && streq(value, "unconfined"))
		options->no_seccomp = true;
	else if (streq(key, "apparmor") && rest)
		options->apparmor_profile = streq(value, "unconfined") ? NULL : value;
	else if (streq(key, "mask"))
		return add_paths(arena, value, &options->mask, err);
	else if (streq(key, "unmask"))
		return add_paths(arena, strcasecmp(value, "ALL") == 0 ? "/*" : value, &options->unmask, err);
	else if (!streq(key, "label") || !streq(value, "disable"))
		return err_msg(err, EINVAL,
			       "the options are no-new-privileges, seccomp=unconfined, apparmor=PROFILE, "
			       "label=disable, mask=PATHS and unmask=PATHS");
	return 0;
}

static bool parse_limit(const char *text, uint64_t *limit)
{
	*limit = UINT64_MAX;
	return streq(text, "-1") || streq(text, "unlimited") || parse_uint(text, INT64_MAX, limit);
}

int podman_parse_ulimit(struct arena *arena, const char *text, struct podman_options *options,
			struct err *err)
{
	struct strlist names =
		strlist_split(arena,
			      "as core cpu data fsize locks memlock msgqueue nice nofile nproc rss "
			      "rtprio rttime sigpending stack",
			      ' ');
	char *hard = arena_strdup(arena, text);
	const char *name = strsep(&hard, "="), *soft = strsep(&hard, ":");
	struct oci_rlimit limit = { .type = text_upper(arena_printf(arena, "RLIMIT_%s", name)) };

	if (streq(text, "host"))
		return 0;
	if (!strlist_has(&names, name))
		return err_msg(err, EINVAL, "the limits are %s", strlist_join(arena, &names, ", "));
	if (!soft || !parse_limit(soft, &limit.soft) || !parse_limit(hard ?: soft, &limit.hard))
		return err_msg(err, EINVAL, "it takes NAME=SOFT[:HARD], with -1 for no limit");
	if (limit.soft > limit.hard)
		return err_msg(err, EINVAL, "the soft limit is above the hard one");
	vec_push(arena, &options->ulimits, limit);
	return 0;
}
