#include "spec/request/flag_values.h"

#include <stdlib.h>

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
	options->has_userns = *text;
	if (options->keep_id || !*text || streq(text, "host") || streq(text, "private"))
		return 0;
	return err_msg(err, EINVAL, "only host, private and keep-id, without options, are supported");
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

int podman_parse_attach(struct arena *arena, const char *text, struct podman_options *options,
			struct err *err)
{
	static const char *const names[] = { "stdin", "stdout", "stderr" };
	struct strlist typed = strlist_split(arena, text, ',');
	size_t known = 0;

	vec_each(word, &typed)
		array_each(name, names)
			if (strcasecmp(*word, *name) == 0) {
				options->attached |= 1u << (name - names);
				known++;
			}
	return known && known == typed.len ? 0 : err_msg(err, EINVAL, "it is stdin, stdout or stderr");
}

int podman_parse_health(struct arena *arena, const char *text, struct podman_options *options,
			struct err *err)
{
	struct strlist words = { 0 }, *test = &options->health.test;
	bool listed = json_strings(arena, text, &words);

	*test = (struct strlist){ 0 };
	if (strcasecmp(text, "none") == 0)
		vec_push(arena, test, "NONE");
	else if (text_after(text, "CMD "))
		*test = strlist_split(arena, text, ' ');
	else if (!listed && *text)
		strlist_add_all(
			arena, test,
			(const char *[]){ "CMD-SHELL", text_after(text, "CMD-SHELL ") ?: text, NULL });
	else if (!words.len)
		return err_msg(err, EINVAL, "it names no command");
	else if (!streq(words.items[0], "CMD") && !streq(words.items[0], "CMD-SHELL") &&
		 !streq(words.items[0], "NONE"))
		vec_push(arena, test, "CMD");
	if (listed)
		strlist_extend(arena, test, &words);
	return 0;
}

int podman_parse_interval(struct arena *arena, const char *text, struct podman_options *options,
			  struct err *err)
{
	struct health_check *health = &options->health;

	(void)arena;
	if (!streq(text, "disable") && !parse_duration(text, &health->interval_ms))
		return err_msg(err, EINVAL, "it is a duration such as 30s, or disable");
	health->manual = streq(text, "disable") || !health->interval_ms;
	return 0;
}

const char *restart_policy_name(enum restart_policy policy)
{
	return (const char *[]){ "no", "on-failure", "always", "unless-stopped" }[policy];
}

int podman_parse_restart(struct arena *arena, const char *text, struct podman_options *options,
			 struct err *err)
{
	char *count =
		arena_strdup(arena, !*text || streq(text, "never") || streq(text, "none") ? "no" : text);
	const char *name = strsep(&count, ":");
	uint64_t limit = 0;

	for (options->restart = RESTART_NO; options->restart <= RESTART_UNLESS_STOPPED; options->restart++)
		if (strcasecmp(name, restart_policy_name(options->restart)) == 0 &&
		    (!count ||
		     (options->restart == RESTART_ON_FAILURE && parse_uint(count, INT32_MAX, &limit)))) {
			options->restart_limit = (int)limit;
			return 0;
		}
	return err_msg(err, EINVAL,
		       "invalid restart policy; it is no, on-failure[:COUNT], always or unless-stopped");
}

int podman_parse_shm(struct arena *arena, const char *text, struct podman_options *options, struct err *err)
{
	uint64_t bytes;

	if (!parse_size(text, &bytes))
		return err_msg(err, EINVAL, "it is a size such as 64m");
	return volume_parse_tmpfs(arena, arena_printf(arena, "/dev/shm:mode=1777,size=%s", text),
				  &options->volumes, err);
}

int podman_parse_umask(struct arena *arena, const char *text, struct podman_options *options, struct err *err)
{
	size_t len = strspn(text, "01234567");

	(void)arena;
	if (!len || len > 4 || text[len])
		return err_msg(err, EINVAL, "it is an octal number such as 0022");
	options->umask = (struct opt_int){ true, strtol(text, NULL, 8) & 0777 };
	return 0;
}

/* The host's ports that a rule opens are on the sandbox's own loopback. */
int podman_parse_hosts(struct arena *arena, const char *text, struct podman_options *options, struct err *err)
{
	struct strlist items = strlist_split(arena, text, ',');

	(void)err;
	vec_each(item, &items) {
		int len = (int)strcspn(*item, ":=");
		bool gateway = (*item)[len] && streq(*item + len + 1, "host-gateway");

		vec_push(arena, &options->add_hosts,
			 gateway ? arena_printf(arena, "%.*s:127.0.0.1", len, *item) : *item);
	}
	return 0;
}

int podman_parse_log_option(struct arena *arena, const char *text, struct podman_options *options,
			    struct err *err)
{
	(void)arena;
	if (parse_size(text_after(text, "max-size=") ?: "", &options->log_size) &&
	    options->log_size >= 1 << 20)
		return 0;
	return err_msg(err, EINVAL, "only max-size is supported, from 1m up");
}
