#include <limits.h>

#include "base/cleanup.h"
#include "runtime/cli/command.h"
#include "runtime/cli/policies.h"
#include "runtime/trust/inputs.h"
#include "spec/convert/mcp.h"
#include "spec/doc/json.h"
#include "spec/policy/policy.h"

enum {
	CONFIG_SIZE_MAX = 1 << 20
};

struct options {
	struct policy policy;
	struct strlist run_flags;
};

/* The agent starts the server later, in any folder, so the policy needs a lasting, absolute name. */
static int flag_policy(const struct flag_use *use)
{
	struct options *options = use->target;
	size_t first = options->policy.sources.len;

	TRY(policies_load_named(use->arena, &options->policy, use->value, use->err));
	auto_free char *real = realpath(use->value, NULL);

	if (!real || options->policy.sources.len == first)
		return err_msg(use->err, EINVAL, "the policy %s must be a regular file", use->value);
	vec_push(use->arena, &options->run_flags, "--policy");
	vec_push(use->arena, &options->run_flags, arena_strdup(use->arena, real));
	return 0;
}

static const struct flag flags[] = {
	{ "policy", 0, "FILE", flag_policy, 0, "the policy that names the servers and confines them" },
	{ 0 },
};

static int check_policy(const struct options *options, struct err *err)
{
	const struct policy *policy = &options->policy;

	if (options->run_flags.len == 0) {
		err_msg(err, EINVAL, "mcp-config needs a policy");
		return err_remedy(err, "add --policy FILE, with the servers to keep under 'mcp_servers'");
	}
	if (policy->network.publish.len)
		say("each server would publish the policy's ports again; give the servers a policy without "
		    "network.publish");
	if (policy->trusted_commands.len)
		say("a server whose command is in trusted_commands runs unconfined");
	return policy_check(policy, err);
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	auto_free char *self = realpath("/proc/self/exe", NULL);
	struct mcp_rewrite rewrite = { .name = call->arguments.words.items[0],
				       .kept = &options->policy.mcp_servers,
				       .program = self,
				       .flags = &options->run_flags };
	struct bytes text;
	struct doc *config;

	if (!self)
		return err_set(call->err, errno, "find hedgerow's own path");
	TRY(check_policy(options, call->err));
	TRY(input_read(call->arena, rewrite.name, CONFIG_SIZE_MAX, &text, call->err));
	TRY(json_parse(call->arena, rewrite.name, text, &config, call->err));
	rewrite.config = config;
	TRY(mcp_rewrite(call->arena, &rewrite, call->err));
	vec_each(note, &rewrite.notes)
		say("%s", *note);
	fputs(json_format(call->arena, rewrite.result, true).data, stdout);
	return 0;
}

COMMAND(mcp_config, .name = "mcp-config", .usage = "--policy POLICY FILE",
	.summary = "Print an .mcp.json with only the policy's servers, each in a sandbox", .flags = { flags },
	.options_size = sizeof(struct options), .min_words = 1, .max_words = 1, .run = run);
