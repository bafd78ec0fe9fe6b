#include "runtime/launch/plan.h"

#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "netns/audit/file.h"
#include "runtime/trust/inputs.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"

static bool starts_with(const struct strlist *command, const struct strlist *prefix)
{
	size_t same = 0;

	while (same < prefix->len && same < command->len && streq(prefix->items[same], command->items[same]))
		same++;
	return same && same == prefix->len;
}

/* The entry of trusted_commands that the command starts with, word for word; or NULL. */
static const struct strlist *trusted_prefix(const struct request *request)
{
	/* An image's command is not the host's program of that name. */
	if (request->policy.security == SECURITY_SANDBOX && !request_has_image(request))
		vec_each(prefix, &request->policy.trusted_commands)
			if (starts_with(&request->command, prefix))
				return prefix;
	return NULL;
}

bool mode_is_foreign(const struct request *request)
{
	return request->policy.security != SECURITY_SANDBOX || trusted_prefix(request);
}

static int refuse_sandbox_flags(const struct request *request, struct err *err)
{
	const struct podman_options *options = &request->podman;
	const struct {
		bool given;
		const char *name;
	} flags[] = {
		{ options->no_network, "--network" },
		{ options->rootfs, "--rootfs" },
		{ options->hostname, "--hostname" },
		{ options->add_hosts.len, "--add-host" },
		{ options->annotations.len, "--annotation" },
		{ options->volumes.len, "--volume, --mount, --tmpfs or --device" },
		{ options->user || options->keep_id, "--user or --userns" },
		{ options->read_only, "--read-only" },
		{ options->has_entrypoint, "--entrypoint" },
		{ options->cap_add.len || options->cap_drop.len, "--cap-add or --cap-drop" },
		{ options->ulimits.len || options->umask.set || options->oom_score_adj.set,
		  "--ulimit, --umask or --oom-score-adj" },
		{ options->health.test.len, "--health-cmd" },
		{ options->apparmor_profile || options->mask.len || options->unmask.len, "--security-opt" },
		{ request->learn, "learn" },
	};

	array_each(flag, flags) {
		if (flag->given) {
			err_msg(err, EINVAL,
				"%s cannot be enforced, because this command would not run in hedgerow's "
				"sandbox",
				flag->name);
			return err_remedy(err,
					  "drop it, or change the policy's 'security' or 'trusted_commands'");
		}
	}
	return 0;
}

/* The record has the policy's words and not the command's, which may hold a secret. */
static int log_trusted(struct arena *arena, const char *path, const char *prefix, struct err *err)
{
	auto_fd int log = audit_file_open(path, err);
	struct doc *record = doc_add(arena, NULL, NULL, DOC_MAP);
	time_t now = time(NULL);
	char stamp[32];

	TRY(log);
	strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime(&now));
	doc_add_string(arena, record, "time", stamp);
	doc_add_string(arena, record, "event", "trusted");
	doc_add_string(arena, record, "command", prefix);
	doc_add_string(arena, record, "verdict", "allow");
	doc_add_string(arena, record, "reason", "trusted_commands");
	struct bytes line = json_format(arena, record, false);
	int r = fd_write_all(log, line.data, line.len);

	return r < 0 ? err_set(err, -r, "write to %s", path) : 0;
}

/* It has the user's full rights, so a stranger's variables stay away from it. */
static int trust(struct arena *arena, struct request *request, const struct strlist *prefix, struct err *err)
{
	const char *words = strlist_join(arena, prefix, " ");

	if (request->audit_log)
		TRY(log_trusted(arena, request->audit_log, words, err));
	say("'%s' is in trusted_commands, so it runs unconfined%s%s", words,
	    request->policy.filesystem.changes != CHANGES_LIVE ? ", on the real files with no snapshot" : "",
	    request->untrusted_env_files.len ? ", and without the untrusted variables" : "");
	request->policy.security = SECURITY_SYSTEM;
	request->policy.credentials.len = request->policy.logins.len = 0;
	request->untrusted_env_files.len = 0;
	return 0;
}

static int read_custom(struct arena *arena, const char *path, struct bundle *bundle, struct err *err)
{
	const struct oci_hooks *hooks = &bundle->config.hooks;
	struct stat about;

	if (stat(path, &about) == 0 && S_ISDIR(about.st_mode))
		path = path_join(arena, path, "config.json");
	bundle->dir = path_parent(arena, path);
	if (access(path, F_OK) == 0)
		TRY(input_check(path, err));
	TRY(oci_config_read(arena, path, &bundle->config, err));
	if (!(hooks->prestart.len || hooks->create_runtime.len || hooks->create_container.len ||
	      hooks->start_container.len || hooks->poststart.len || hooks->poststop.len))
		return 0;
	err_msg(err, EINVAL, "%s has hooks, which the custom mode does not run", path);
	return err_remedy(err, "start that bundle with 'hedgerow-oci run'");
}

int plan_foreign(struct planner *planner)
{
	struct arena *arena = planner->arena;
	const struct request *request = planner->request;
	struct surveyor surveyor = plan_surveyor(planner);
	struct err *err = planner->err;
	const struct strlist *prefix = trusted_prefix(request);
	enum security_mode mode = request->policy.security;
	struct request own = *request;
	struct bundle custom = { 0 };

	TRY(refuse_sandbox_flags(request, err));
	if (prefix)
		TRY(trust(arena, &own, prefix, err));
	else if (mode == SECURITY_CUSTOM)
		TRY(read_custom(arena, request->policy.config, &custom, err));
	else
		say("security is %s, so the command runs unconfined",
		    mode == SECURITY_YOLO ? "yolo" : "system");
	planner->facts.image_env = custom.config.process.env;
	surveyor.request = &own;
	TRY(survey_foreign(&surveyor));
	TRY(plan_prepare(planner));
	return compile_foreign(arena, &own, &planner->facts, custom.dir ? &custom : NULL, &planner->plan,
			       err);
}
