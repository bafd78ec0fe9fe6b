#include "runtime/cli/request_flags.h"

#include "base/text.h"
#include "runtime/cli/policies.h"
#include "runtime/cli/run_checks.h"
#include "runtime/container/bound.h"

#define AT(member) offsetof(struct request, member)

int flag_source(const struct flag_use *use)
{
	struct request_options *options = use->target;

	vec_push(use->arena, &options->sources, *use);
	return 0;
}

int flag_policy_key(const struct flag_use *use)
{
	struct request_options *options = use->target;

	vec_push(use->arena, &options->overrides, *use);
	return 0;
}

const struct flag request_flags[] = {
	{ "policy", 0, "FILE", flag_source, 0, "read a policy; several add up" },
	{ "preset", 0, "NAME", flag_source, 0, "add a built-in policy, such as claude or github" },
	{ "allow", 0, "RULE", flag_policy_key, 0, "let the command reach a host", "network.allow" },
	{ "deny", 0, "RULE", flag_policy_key, 0, "refuse a host, even if it is allowed", "network.deny" },
	{ "ask", 0, NULL, flag_policy_key, 0, "let a host with no rule wait for your answer", "network.ask" },
	{ "allow-write", 0, "PATH", flag_policy_key, 0, "make a path writable", "filesystem.allow_write" },
	{ "deny-write", 0, "PATH", flag_policy_key, 0, "make a path read-only", "filesystem.deny_write" },
	{ "allow-read", 0, "PATH", flag_policy_key, 0, "show a path, read-only", "filesystem.allow_read" },
	{ "deny-read", 0, "PATH", flag_policy_key, 0, "hide a path", "filesystem.deny_read" },
	{ "allow-socket", 0, "PATH", flag_policy_key, 0, "let the command reach a Unix socket, or a folder's",
	  "filesystem.allow_sockets" },
	{ "ssh-agent", 0, NULL, flag_policy_key, 0, "use your ssh agent for allowed hosts and git signatures",
	  "ssh_agent" },
	{ "home", 0, "MODE", flag_policy_key, 0, "the home folder: project, read-only, scratch or empty",
	  "filesystem.home" },
	{ "changes", 0, "MODE", flag_policy_key, 0,
	  "how writes reach the workspace: live, checkpoint or review", "filesystem.changes" },
	{ "from", 0, "RUN", flag_string, AT(from), "go on with an open review" },
	{ "untrusted-env-file", 0, "FILE", flag_strings, AT(untrusted_env_files),
	  "pass a stranger's variables through the deny list" },
	{ "skill", 0, "FILE", flag_strings, AT(skills),
	  "open the variables and files that a SKILL.md declares" },
	{ "redact", 0, NULL, flag_policy_key, 0, "replace secrets in the output", "output.redact" },
	{ "nested", 0, NULL, flag_policy_key, 0, "let the command start sandboxes of its own", "nested" },
	{ "audit-log", 0, "FILE", flag_checked_path, AT(audit_log),
	  "append every network decision, as JSON Lines" },
	{ "quiet", 'q', NULL, flag_bool, AT(quiet), "print no refusals" },
	{ 0 },
};

static int load_standing(struct arena *arena, struct request_options *options, struct err *err)
{
	struct policy *policy = &options->request.policy;
	bool named = policy->loaded.len;

	vec_each(use, &options->sources)
		named |= !streq(use->flag->name, "preset");
	if (named) {
		policies_protect_default(arena, policy);
		return 0;
	}
	TRY(policies_load_standing(arena, policy, &options->standing, err));
	/* The flag is about this run, and those files are about every run. */
	if (options->request.podman.no_network)
		policy->network.allow.len = policy->network.publish.len = 0;
	return 0;
}

static int load(struct arena *arena, struct request_options *options, struct err *err)
{
	struct policy *policy = &options->request.policy;

	TRY(load_standing(arena, options, err));
	vec_each(use, &options->sources)
		TRY((streq(use->flag->name, "preset") ? policy_load_preset
						      : policies_load_named)(arena, policy, use->value, err));
	vec_each(use, &options->overrides)
		TRY(policy_apply(arena, policy, use->flag->data, use->value,
				 arena_printf(arena, "--%s", use->flag->name), err));
	return 0;
}

int request_finish(struct arena *arena, struct request_options *options, struct err *err)
{
	TRY(load(arena, options, err));
	return request_bound(arena, &options->request, err);
}

int request_from_call(const struct invocation *call)
{
	struct request_options *options = call->options;
	struct request *request = &options->request;
	const struct strlist *words = &call->arguments.words;
	size_t first = 0;

	TRY(load(call->arena, options, call->err));
	if (words->len && !call->arguments.after_dashes && !request->podman.rootfs)
		request->policy.image = words->items[first++];
	for (; first < words->len; first++)
		vec_push(call->arena, &request->command, words->items[first]);
	TRY(request_bound(call->arena, request, call->err));
	podman_flags_follow_docker(call->arena, request);
	TRY(podman_flags_finish(call->arena, &call->arguments, request, call->err));
	if (request->command.len || request_has_image(request) || request->policy.security == SECURITY_CUSTOM)
		return 0;
	err_msg(call->err, EINVAL, "no command given");
	return err_remedy(call->err, "end the line with '-- COMMAND [ARG...]', or with an image's name");
}
