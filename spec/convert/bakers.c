/* bakers.build: the `with` object of one harness entry. What fails to load there fails here. */
#include "base/text.h"
#include "spec/convert/converter.h"

#define SANDBOX_KEYS "allow_write deny_read network trusted_commands mcp_servers"

static int convert_mode(struct converter *converter, const struct doc *with)
{
	const struct doc *older = convert_get(with, "security"), *newer = convert_get(with, "permissions");

	TRY(convert_put(converter, "skip_permissions", doc_get(with, "skip_permissions")));
	TRY(convert_put(converter, "security", older));
	enum security_mode first = converter->policy->security;

	TRY(convert_put(converter, "security", newer));
	if (older && newer && first != converter->policy->security)
		return convert_refuse(converter, newer, "it disagrees with 'security'",
				      "keep one of the two");
	return 0;
}

static int convert_config(struct converter *converter, const struct doc *config)
{
	if (!config)
		return 0;
	if (converter->policy->security != SECURITY_CUSTOM)
		return convert_refuse(converter, config, "only custom mode takes it",
				      "remove it, or use custom mode");
	if (!config->text)
		return convert_refuse(
			converter, config, "an agent's own settings have no equivalent",
			"name an OCI config.json, or use system mode and give them to the agent");
	convert_note(converter, config,
		     "config must be an OCI config.json here, not the agent's own settings");
	return convert_put(converter, "config", config);
}

static int check_sandbox_keys(struct converter *converter, const struct doc *with, const struct doc *sandbox)
{
	const struct doc *unknown = convert_unknown(converter, sandbox ? sandbox->first : NULL, SANDBOX_KEYS);
	struct strlist keys = strlist_split(converter->arena, SANDBOX_KEYS, ' ');
	struct nearest nearest = { .typed = unknown ? unknown->key : "" };

	vec_each(key, &keys) {
		nearest_offer(&nearest, *key);
		if (doc_get(with, *key))
			return convert_refuse(converter, doc_get(with, *key),
					      "a sandbox key outside the sandbox block",
					      "move it under 'sandbox'");
	}
	if (sandbox && converter->policy->security != SECURITY_SANDBOX)
		return convert_refuse(converter, sandbox, "only sandbox mode takes it",
				      "remove it, or use sandbox mode");
	if (unknown)
		return convert_refuse(converter, unknown, "unknown sandbox key",
				      arena_printf(converter->arena, "did you mean '%s'?", nearest.best));
	return 0;
}

static int convert_sandbox(struct converter *converter, const struct doc *sandbox)
{
	const struct doc *unreadable = convert_get(sandbox, "deny_read"),
			 *network = convert_get(sandbox, "network");

	TRY(convert_put_paths(converter, "filesystem.allow_write", sandbox, "allow_write"));
	TRY(convert_put_paths(converter, "filesystem.deny_read", sandbox, "deny_read"));
	if (!unreadable) {
		TRY(convert_put_text(converter, "filesystem.deny_read", NULL, "~/.ssh"));
		TRY(convert_put_text(converter, "filesystem.deny_read", NULL, "~/.bakers"));
	}
	TRY(convert_readable_host(converter));
	if (network && network->type == DOC_BOOL)
		return convert_refuse(converter, network, "expected a list of hosts", "write [] or ['*']");
	TRY(network ? convert_hosts(converter, "network.allow", network)
		    : convert_open_network(converter, NULL));
	TRY(convert_commands(converter, convert_get(sandbox, "trusted_commands")));
	return convert_servers(converter, convert_get(sandbox, "mcp_servers"));
}

int convert_bakers(struct converter *converter, const struct doc *root)
{
	const struct doc *with, *sandbox;

	TRY(convert_section(converter, root, "with", &with));
	with = with ? with : root;
	TRY(convert_mode(converter, with));
	TRY(convert_config(converter, convert_get(with, "config")));
	TRY(convert_section(converter, with, "sandbox", &sandbox));
	TRY(check_sandbox_keys(converter, with, sandbox));
	convert_note_unknown(converter, with, "security permissions config sandbox env_deny");
	/* env_deny is for the ticket's variables alone; the host's pass whole. */
	if (converter->policy->security != SECURITY_CUSTOM)
		converter->policy->env.inherit = INHERIT_ALL;
	TRY(convert_put(converter, "env.untrusted_deny", convert_get(with, "env_deny")));
	return converter->policy->security == SECURITY_SANDBOX ? convert_sandbox(converter, sandbox) : 0;
}
