/* sandbox-runtime's settings, and the `sandbox` object of Claude Code's settings.json, which extends them. */
#include "base/text.h"
#include "spec/convert/converter.h"
#include "spec/net/host_rule.h"

#define SRT_KEYS "network filesystem credentials"

static int convert_proxy(struct converter *converter, const struct doc *network)
{
	const struct doc *proxy;

	TRY(convert_section(converter, network, "parentProxy", &proxy));
	const struct doc *http = convert_get(proxy, "http"), *https = convert_get(proxy, "https");

	if (http && https && http->text && https->text && !streq(http->text, https->text))
		convert_note(converter, http,
			     "there is one upstream proxy here, so the https one serves http too");
	if (convert_get(proxy, "noProxy"))
		convert_note(converter, doc_get(proxy, "noProxy"),
			     "noProxy has no key here; put it in the launcher's NO_PROXY");
	convert_note_unknown(converter, proxy, "http https noProxy");
	return convert_put(converter, "network.upstream_proxy", https ? https : http);
}

static int convert_network(struct converter *converter, const struct doc *settings)
{
	const struct doc *network;
	bool all_sockets = false;

	TRY(convert_section(converter, settings, "network", &network));
	convert_note_unknown(converter, network,
			     "allowedDomains deniedDomains deniedResolvedAddresses allowUnixSockets "
			     "allowAllUnixSockets parentProxy");
	TRY(convert_hosts(converter, "network.allow", convert_get(network, "allowedDomains")));
	TRY(convert_hosts(converter, "network.deny", convert_get(network, "deniedDomains")));
	TRY(convert_hosts(converter, "network.deny", convert_get(network, "deniedResolvedAddresses")));
	TRY(convert_put_paths(converter, "filesystem.allow_sockets", network, "allowUnixSockets"));
	TRY(convert_bool(converter, convert_get(network, "allowAllUnixSockets"), &all_sockets));
	if (all_sockets)
		convert_note(converter, doc_get(network, "allowAllUnixSockets"),
			     "allowAllUnixSockets has no equivalent; name each socket in "
			     "filesystem.allow_sockets");
	return convert_proxy(converter, network);
}

static void add_paths(struct converter *converter, struct doc_items *paths, const struct doc_items *more)
{
	vec_each(path, more)
		vec_push(converter->arena, paths, *path);
}

/* PERMITTED is what Claude Code's `permissions` add, and NULL for sandbox-runtime. */
static int convert_filesystem(struct converter *converter, const struct doc *settings,
			      const struct path_lists *permitted)
{
	bool workspace = permitted != NULL;
	struct doc_items writable, unwritable, readable, unreadable;
	const struct doc *filesystem;
	bool git_config = false;

	TRY(convert_section(converter, settings, "filesystem", &filesystem));
	convert_note_unknown(converter, filesystem, "allowWrite denyWrite allowRead denyRead allowGitConfig");
	TRY(convert_path_list(converter, filesystem, "allowWrite", &writable));
	TRY(convert_path_list(converter, filesystem, "denyWrite", &unwritable));
	TRY(convert_path_list(converter, filesystem, "allowRead", &readable));
	TRY(convert_path_list(converter, filesystem, "denyRead", &unreadable));
	if (permitted) {
		add_paths(converter, &writable, &permitted->writable);
		add_paths(converter, &unwritable, &permitted->unwritable);
		add_paths(converter, &unreadable, &permitted->unreadable);
	}
	TRY(convert_bool(converter, convert_get(filesystem, "allowGitConfig"), &git_config));
	if (git_config && (workspace || convert_covering(converter, &writable, ".git/config")))
		vec_push(converter->arena, &writable,
			 doc_add_string(converter->arena, NULL, NULL, ".git/config"));
	TRY(convert_writes(converter, &writable, &unwritable, workspace));
	TRY(convert_paths(converter, "filesystem.allow_read", &readable, NULL));
	if (convert_covering(converter, &unreadable, ".") && !convert_covering(converter, &readable, "."))
		convert_note(converter, filesystem,
			     "denyRead covers the workspace, which stays visible here");
	return convert_paths(converter, "filesystem.deny_read", &unreadable, &readable);
}

/* The two lists of credentials differ only in these names. */
struct secret_kind {
	const char *list, *name, *key, *denial;
};

/* A run stops on a credential whose hosts are all closed. What is no rule at all is for the decoder to word.
 */
static bool is_open(const struct network_policy *network, const char *text)
{
	struct host_rule host, rule;
	struct err unused;
	bool open = false;

	if (host_rule_parse_ascii(text, &host, &unused) < 0)
		return true;
	vec_each(allowed, &network->allow)
		open |= host_rule_parse_ascii(allowed->text, &rule, &unused) == 0 &&
			host_rule_overlaps(&rule, &host);
	vec_each(denied, &network->deny)
		if (host.kind == HOST_EXACT && host_rule_parse_ascii(denied->text, &rule, &unused) == 0 &&
		    (!rule.port || rule.port == host.port) && host_rule_overlaps(&rule, &host))
			return false;
	return open;
}

/* Without injectHosts, the real value goes to every allowed host; with no host at all, it is only denied. */
static int convert_masked(struct converter *converter, const struct secret_kind *kind,
			  const struct doc *entry)
{
	const struct doc *name = convert_get(entry, kind->name), *named = convert_get(entry, "injectHosts");
	struct doc credential = { DOC_MAP, entry->line };
	struct doc *hosts = doc_add(converter->arena, &credential, "hosts", DOC_LIST);
	struct doc_items items;

	TRY(convert_texts(converter, named, &items));
	vec_each(item, &items) {
		if (is_open(&converter->policy->network, (*item)->text))
			doc_add_string(converter->arena, hosts, NULL, (*item)->text)->line = (*item)->line;
		else
			convert_note(converter, *item,
				     "%s is left out of injectHosts, since it is not allowed", (*item)->text);
	}
	if (!named)
		vec_each(rule, &converter->policy->network.allow)
			if (is_open(&converter->policy->network, rule->text))
				doc_add_string(converter->arena, hosts, NULL, rule->text);
	if (!hosts->first)
		return convert_put(converter, kind->denial, name);
	doc_add_string(converter->arena, &credential, kind->key, name->text)->line = name->line;
	doc_add_bool(converter->arena, &credential, "optional", true);
	return convert_put(converter, "credentials", &credential);
}

static int convert_secret(struct converter *converter, const struct secret_kind *kind,
			  const struct doc *entry)
{
	static const char *const modes[] = { "deny", "mask", NULL };
	const struct doc *mode = doc_get(entry, "mode");
	unsigned masked = 0;

	if (!doc_get_string(entry, kind->name) || !mode)
		return convert_refuse(converter, entry,
				      arena_printf(converter->arena, "%s: expected '%s' and 'mode'",
						   kind->list, kind->name),
				      "");
	convert_note_unknown(converter, entry,
			     arena_printf(converter->arena, "%s mode injectHosts", kind->name));
	TRY(convert_choice(converter, mode, modes, &masked));
	if (masked)
		return convert_masked(converter, kind, entry);
	return convert_put(converter, kind->denial, doc_get(entry, kind->name));
}

static int convert_credentials(struct converter *converter, const struct doc *settings)
{
	static const struct secret_kind kinds[] = {
		{ "files", "path", "file", "filesystem.deny_read" },
		{ "envVars", "name", "env", "env.deny" },
	};
	const struct doc *credentials;

	TRY(convert_section(converter, settings, "credentials", &credentials));
	convert_note_unknown(converter, credentials, "files envVars");
	array_each(kind, kinds) {
		struct doc_items entries;

		TRY(convert_items(converter, convert_get(credentials, kind->list), &entries));
		vec_each(entry, &entries)
			TRY(convert_secret(converter, kind, *entry));
	}
	return 0;
}

static int convert_settings(struct converter *converter, const struct doc *settings,
			    const struct path_lists *permitted)
{
	converter->policy->env.inherit = INHERIT_ALL;
	TRY(convert_network(converter, settings));
	TRY(convert_filesystem(converter, settings, permitted));
	TRY(convert_credentials(converter, settings));
	return convert_readable_host(converter);
}

int convert_srt(struct converter *converter, const struct doc *root)
{
	convert_note_unknown(converter, root, SRT_KEYS " $schema");
	return convert_settings(converter, root, NULL);
}

/* Takes settings.json, or its `sandbox` object alone. Claude Code makes the working directory writable. */
int convert_claude(struct converter *converter, const struct doc *root)
{
	const struct doc *sandbox, *permissions;
	struct path_lists permitted = { 0 };
	bool enabled = true;

	TRY(convert_section(converter, root, "sandbox", &sandbox));
	sandbox = sandbox ? sandbox : root;
	TRY(convert_bool(converter, convert_get(sandbox, "enabled"), &enabled));
	if (!enabled)
		convert_note(converter, doc_get(sandbox, "enabled"), "the sandbox is off there, and on here");
	TRY(convert_section(converter, root, "permissions", &permissions));
	TRY(convert_permissions(converter, permissions, &permitted));
	convert_note_unknown(converter, sandbox,
			     SRT_KEYS " permissions enabled excludedCommands allowNestedUserNamespaces");
	TRY(convert_put(converter, "nested", convert_get(sandbox, "allowNestedUserNamespaces")));
	TRY(convert_commands(converter, convert_get(sandbox, "excludedCommands")));
	return convert_settings(converter, sandbox, &permitted);
}
