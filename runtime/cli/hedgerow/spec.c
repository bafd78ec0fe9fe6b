#include "base/cleanup.h"
#include "base/inroot.h"
#include "runtime/cli/request_flags.h"
#include "runtime/launch/plan.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"
#include "spec/policy/ceiling.h"

struct options {
	struct request_options common;
	const char *bundle;
};

static const struct flag flags[] = {
	{ "bundle", 0, "DIR", flag_path, offsetof(struct options, bundle), "write a whole bundle into DIR" },
	{ 0 },
};

/* These are the launcher's work, and no config can carry them. */
static void name_what_is_left_out(const struct request *request, const struct plan *plan)
{
	const struct policy *policy = &request->policy;
	const struct {
		bool asked;
		const char *what;
	} features[] = {
		{ policy->output.redact, "output.redact" },
		{ policy->output.max_bytes, "output.max_bytes" },
		{ policy->limits.timeout_ms, "limits.timeout" },
		{ policy->ssh_agent, "ssh_agent" },
		{ request->audit_log, "--audit-log" },
		{ plan->guard, "the guard on protected paths that do not exist yet" },
		{ request_changes(request) == CHANGES_CHECKPOINT, "the checkpoint" },
	};

	array_each(feature, features)
		if (feature->asked)
			say("the bundle leaves out %s, which only 'hedgerow run' provides", feature->what);
}

static bool needs_launcher(const struct policy *ceiling)
{
	return ceiling && (ceiling->limits.timeout_ms || ceiling->output.max_bytes || ceiling->output.redact);
}

/* runc refuses a user namespace with no id 0, so a bundle calls its one id 0. It gains no capability. */
static void name_only_id_zero(struct id_map *map, uint32_t *id)
{
	if (map->len == 1 && map->items[0].count == 1 && map->items[0].inside == *id)
		map->items[0].inside = *id = 0;
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	const struct request *request = &options->common.request;
	struct planner planner = { call->arena, request, options->bundle ? PLAN_TO_WRITE : PLAN_TO_SHOW,
				   call->err };
	struct oci_config *config = &planner.plan.bundle.config;

	TRY(request_from_call(call));
	if (mode_is_foreign(request)) {
		err_msg(call->err, EINVAL,
			"this command would not run in hedgerow's sandbox, so there is no config to show");
		return err_remedy(call->err, "see the policy's 'security' and 'trusted_commands'");
	}
	if (options->bundle && needs_launcher(request->policy.ceiling))
		return ceiling_refuse(call->err,
				      "--bundle, as no bundle carries its limits on time and output");
	auto_fd int folder = options->bundle ? folder_ensure_no_links(options->bundle, 0755) : -1;

	if (options->bundle && folder < 0)
		return err_set(call->err, -folder, "create the folder %s", options->bundle);
	planner.facts.bundle_dir = options->bundle;
	TRY(plan_make(&planner));
	vec_each(warning, &planner.plan.warnings)
		say("%s", *warning);
	if (options->bundle) {
		name_what_is_left_out(request, &planner.plan);
		name_only_id_zero(&config->os.uid_mappings, &config->process.user.uid);
		name_only_id_zero(&config->os.gid_mappings, &config->process.user.gid);
		return bundle_write(&planner.plan.bundle, folder, call->err);
	}
	fputs(json_format(call->arena, oci_config_to_doc(call->arena, config), true).data, stdout);
	return 0;
}

COMMAND(spec, .name = "spec",
	.usage = "[FLAGS] [--bundle DIR] -- COMMAND [ARG...] | IMAGE [COMMAND [ARG...]]",
	.summary = "Print the OCI config that run would start, or write it as a bundle",
	.flags = { flags, request_flags, podman_flags }, .options_size = sizeof(struct options),
	.stop_at_word = true, .max_words = ANY_WORDS, .run = run);
