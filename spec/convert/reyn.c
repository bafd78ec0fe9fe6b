/* reyn.yaml: `sandbox.mode` gives the defaults, and a key written under `sandbox.policy` beats them. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/convert/converter.h"

static int convert_switches(struct converter *converter, const struct doc *policy, bool strict)
{
	bool network = !strict, subprocess = !strict;

	TRY(convert_bool(converter, convert_get(policy, "network"), &network));
	TRY(convert_bool(converter, convert_get(policy, "subprocess"), &subprocess));
	converter->policy->no_subprocess = !subprocess;
	return network ? convert_open_network(converter, convert_get(policy, "network")) : 0;
}

/* A write grant here lifts a read denial above it, so the grants below one must go. */
static int convert_files(struct converter *converter, const struct doc *policy)
{
	const struct doc *written = convert_get(policy, "allow_write_paths");
	struct doc_items grants, unwritable, unreadable, kept = { 0 };

	TRY(convert_path_list(converter, policy, "allow_write_paths", &grants));
	TRY(convert_path_list(converter, policy, "deny_write_paths", &unwritable));
	TRY(convert_path_list(converter, policy, "deny_read_paths", &unreadable));
	TRY(convert_paths(converter, "filesystem.deny_read", &unreadable, NULL));
	if (convert_covering(converter, &unreadable, "."))
		convert_note(converter, NULL,
			     "deny_read_paths covers the workspace, which stays visible here");
	vec_each(grant, &grants) {
		if (convert_covering(converter, &unreadable, (*grant)->text))
			convert_note(converter, *grant, "%s is left out, since deny_read_paths beats it",
				     (*grant)->text);
		else
			vec_push(converter->arena, &kept, *grant);
	}
	return convert_writes(converter, &kept, &unwritable, !written);
}

/* Names match exactly there, so one with a star matches nothing. PATH always survives. */
static int convert_names(struct converter *converter, const char *key, const struct doc *list)
{
	struct doc_items names;

	TRY(convert_texts(converter, list, &names));
	vec_each(name, &names) {
		if (strchr((*name)->text, '*'))
			convert_note(converter, *name, "%s matches no variable in reyn, and is left out",
				     (*name)->text);
		else if (!streq((*name)->text, "PATH"))
			TRY(convert_put(converter, key, *name));
	}
	return 0;
}

static int convert_env(struct converter *converter, const struct doc *policy, bool strict)
{
	const struct doc *allowed = doc_get(policy, "allow_env_names");

	converter->policy->env.inherit = INHERIT_ALL;
	if (allowed ? allowed->type != DOC_NULL : strict)
		TRY(convert_put_text(converter, "env.allow", allowed, "PATH"));
	TRY(convert_names(converter, "env.allow", convert_get(policy, "allow_env_names")));
	return convert_names(converter, "env.deny", convert_get(policy, "deny_env_names"));
}

/* 0 would mean no limit here. */
static int put_limit(struct converter *converter, const char *key, const struct doc *node, const char *preset)
{
	if (node && node->text && strtod(node->text, NULL) <= 0)
		return convert_refuse(converter, node, "expected a number above 0", "");
	return node ? convert_put(converter, key, node) : convert_put_text(converter, key, NULL, preset);
}

static int convert_limits(struct converter *converter, const struct doc *policy)
{
	uint64_t *timeout = &converter->policy->limits.timeout_ms;

	TRY(put_limit(converter, "limits.timeout", convert_get(policy, "max_timeout_seconds"), "600"));
	uint64_t cap = *timeout;

	TRY(put_limit(converter, "limits.timeout", convert_get(policy, "timeout_seconds"), "120"));
	if (*timeout > cap)
		*timeout = cap;
	return put_limit(converter, "output.max_bytes", convert_get(policy, "max_output_bytes"), "10485760");
}

int convert_reyn(struct converter *converter, const struct doc *root)
{
	static const char *const modes[] = { "compat", "strict", NULL };
	const struct doc *sandbox, *policy;
	unsigned strict = 0;

	TRY(convert_section(converter, root, "sandbox", &sandbox));
	TRY(convert_section(converter, sandbox, "policy", &policy));
	TRY(convert_choice(converter, doc_get(sandbox, "mode"), modes, &strict));
	if (!sandbox)
		convert_note(converter, NULL, "there is no 'sandbox' key, so these are reyn's defaults");
	convert_note_unknown(converter, sandbox, "mode policy");
	convert_note_unknown(
		converter, policy,
		"network subprocess allow_write_paths deny_write_paths deny_read_paths allow_env_names "
		"deny_env_names timeout_seconds max_timeout_seconds max_output_bytes");
	TRY(convert_switches(converter, policy, strict));
	TRY(convert_files(converter, policy));
	TRY(convert_readable_host(converter));
	TRY(convert_env(converter, policy, strict));
	return convert_limits(converter, policy);
}
