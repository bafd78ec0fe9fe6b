#include "runtime/cli/run_checks.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/container/inherit.h"

#define ZONES "/usr/share/zoneinfo/"

/* These hold for one start, or are stored in another form, as the merged policy is. */
static bool is_read_again(struct arena *arena, const struct flag *flag)
{
	static const char once[] =
		" policy preset env label annotation cidfile detach rm rmi replace attach sig-proxy pull "
		"kernel-memory preserve-fds authfile cert-dir tls-verify from volumes-from ";

	return flag->set != flag_policy_key && !strstr(once, arena_printf(arena, " %s ", flag->name));
}

static bool names_user(const struct request *request, const char *name)
{
	const char *group = text_after(request->podman.user ?: "", name);

	return group && (!*group || *group == ':');
}

static bool may_keep_id(const struct request *request)
{
	const struct podman_options *options = &request->podman;

	if (options->user && !options->has_userns && request_has_image(request) && geteuid())
		vec_each(volume, &options->volumes)
			if (volume->kind == VOLUME_BIND && volume->source && !volume->read_only)
				return true;
	return false;
}

void podman_flags_follow_docker(struct arena *arena, struct request *request)
{
	if (!called_docker || !may_keep_id(request) ||
	    !(names_user(request, "root") || names_user(request, "0")))
		return;
	request->podman.keep_id = true;
	vec_push(arena, &request->flags, { "userns", "keep-id" });
}

static int check_together(const struct request *request, struct err *err)
{
	const struct podman_options *options = &request->podman;
	bool watched = !request_has_image(request) && !options->detach;
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{ options->replace && !options->name, "--replace needs --name" },
		{ options->attached && options->detach, "--attach cannot go with --detach" },
		{ options->attached && options->tty && (options->attached & 6) != 6,
		  "with --tty, --attach must name both stdout and stderr" },
		{ options->no_sig_proxy && !options->detach && options->interactive && isatty(STDIN_FILENO),
		  "--sig-proxy=false cannot read from a terminal" },
		{ options->remove && options->restart > RESTART_ON_FAILURE,
		  "--rm cannot go with a --restart that never ends" },
		{ watched && (options->restart || options->health.test.len || options->no_sig_proxy ||
			      options->pidfile || options->supervisor_pidfile),
		  "--restart, --health-cmd, --sig-proxy=false and the pid files need an image or --detach" },
		{ options->preserve_fds && options->restart, "--preserve-fds cannot go with --restart" },
		{ options->host_users.len && !request_has_image(request), "--hostuser needs an image" },
		{ options->remove_image && !request->policy.image, "--rmi needs a stored image" },
		{ options->stop_timeout.value < 0, "--stop-timeout cannot be negative" },
	};

	array_each(rule, rules)
		if (rule->broken)
			return err_msg(err, EINVAL, "%s", rule->rule);
	return 0;
}

static int show_zone(struct arena *arena, struct request *request, struct err *err)
{
	const char *zone = request->podman.zone;
	auto_free char *path = realpath(
		streq(zone, "local") ? "/etc/localtime" : arena_printf(arena, ZONES "%s", zone), NULL);
	struct stat about;

	if (!request_has_image(request)) {
		err_msg(err, EINVAL, "--tz needs an image");
		return err_remedy(err, "use -e TZ=%s", zone);
	}
	if (!path || strstr(zone, "..") || stat(path, &about) < 0 || !S_ISREG(about.st_mode))
		return err_msg(err, ENOENT, "--tz %s: " ZONES " has no such zone", zone);
	return volume_parse_bind(arena, arena_printf(arena, "%s:/etc/localtime:ro", path),
				 &request->podman.volumes, err);
}

int podman_flags_finish(struct arena *arena, const struct arguments *arguments, struct request *request,
			struct err *err)
{
	struct podman_options *options = &request->podman;

	vec_each(use, &arguments->uses)
		if (is_read_again(arena, use->flag))
			vec_push(arena, &request->flags, { use->flag->name, use->value });
	TRY(volumes_inherit(arena, request, err));
	/* Docker has no user namespace, so its clients give their own ids to write to their folders. */
	options->may_keep_id = may_keep_id(request);
	options->keep_id |= options->may_keep_id && names_user(request, arena_printf(arena, "%u", geteuid()));
	options->remove |= options->remove_image;
	options->interactive |= options->attached & 1;
	TRY(check_together(request, err));
	if (request_has_image(request) && options->tty && options->interactive && !options->detach &&
	    !request->quiet && !isatty(STDIN_FILENO))
		say("The input device is not a TTY, so -t may echo or change the input; leave -t out");
	return options->zone ? show_zone(arena, request, err) : 0;
}
