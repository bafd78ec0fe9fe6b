#include "spec/policy/fields.h"

#include "base/text.h"
#include "spec/policy/decode.h"

#define FIELD(type, member, kind, ...)                                    \
	{                                                                 \
#member, kind, offsetof(struct type, member), __VA_ARGS__ \
	}
#define FIELD_AS(name, type, member, kind, ...)                        \
	{                                                              \
		name, kind, offsetof(struct type, member), __VA_ARGS__ \
	}

static const char *const modes[] = { "sandbox", "system", "yolo", "custom", NULL };
static const char *const homes[] = { "project", "read-only", "scratch", "empty", NULL };
static const char *const changes[] = { "live", "checkpoint", "review", NULL };
static const char *const inherits[] = { "", "filtered", "all", "minimal", "none", NULL };

#define RULE_FIELDS                                                                              \
	FIELD_AS("host", net_rule, text, FIELD_TEXT, "The host rule", .check = check_host_rule), \
		FIELD(net_rule, methods, FIELD_TEXTS, "The HTTP methods that the rule is for",   \
		      FIELD_NOT_EMPTY, check_method),                                            \
		FIELD(net_rule, paths, FIELD_TEXTS, "The request paths that the rule is for",    \
		      FIELD_NOT_EMPTY, check_request_path)

static const struct field allow_fields[] = {
	RULE_FIELDS,
	FIELD(net_rule, push, FIELD_TEXTS, "The only branches that git may push to", FIELD_NOT_EMPTY,
	      check_push),
	{ 0 },
};

static const struct field deny_fields[] = { RULE_FIELDS, { 0 } };

const struct field network_fields[] = {
	FIELD(network_policy, allow, FIELD_RULES, "Hosts that may be reached", .check = check_host_rule,
	      .fields = allow_fields),
	FIELD(network_policy, deny, FIELD_RULES, "Hosts refused, even if allowed", .check = check_host_rule,
	      .fields = deny_fields),
	FIELD(network_policy, ask, FIELD_BOOL, "A host with no rule waits up to 60 s for your answer"),
	FIELD(network_policy, publish, FIELD_ENTRIES, "Ports inside that the host can reach",
	      .check = check_publish),
	FIELD(network_policy, upstream_proxy, FIELD_TEXT,
	      "The HTTP, HTTPS or SOCKS5 proxy through which allowed hosts are dialled", FIELD_LOGIN,
	      check_upstream_proxy),
	FIELD(network_policy, stand_in_range, FIELD_TEXT,
	      "The IPv4 range from which allowed names get addresses", .check = check_stand_in_range),
	{ 0 },
};

static const struct field filesystem_fields[] = {
	FIELD(filesystem_policy, workspace, FIELD_TEXT,
	      "The writable folder that other paths are relative to", .check = check_path),
	FIELD(filesystem_policy, home, FIELD_CHOICE, "How the home folder appears", .choices = homes),
	FIELD(filesystem_policy, changes, FIELD_CHOICE, "How the command's writes reach the workspace",
	      .choices = changes),
	FIELD(filesystem_policy, allow_write, FIELD_ENTRIES, "Paths that may be written",
	      .check = check_path),
	FIELD(filesystem_policy, deny_write, FIELD_ENTRIES, "Paths kept read-only", .check = check_path),
	FIELD(filesystem_policy, allow_read, FIELD_ENTRIES, "Paths that may be read", .check = check_path),
	FIELD(filesystem_policy, deny_read, FIELD_ENTRIES, "Paths hidden", .check = check_path),
	FIELD(filesystem_policy, allow_sockets, FIELD_ENTRIES, "The host's Unix sockets that may be reached",
	      .check = check_path),
	{ 0 },
};

const struct field env_fields[] = {
	FIELD(env_policy, inherit, FIELD_CHOICE, "Which of the launcher's variables pass",
	      .choices = inherits),
	FIELD(env_policy, allow, FIELD_TEXTS, "If present, only these are inherited", FIELD_REPLACES,
	      check_name_pattern, .present = offsetof(struct env_policy, has_allow)),
	FIELD(env_policy, deny, FIELD_TEXTS, "Variables that never enter, whatever else says so",
	      .check = check_name_pattern),
	FIELD(env_policy, pass, FIELD_TEXTS, "Variables that pass although they would be dropped",
	      .check = check_name_pattern),
	FIELD(env_policy, require, FIELD_TEXTS, "As pass, and the run stops if one is unset",
	      .check = check_name),
	FIELD(env_policy, set, FIELD_VARIABLES, "Variables with fixed values"),
	FIELD(env_policy, state, FIELD_VARIABLES, "Variables that point to a named, lasting, writable folder",
	      FIELD_CONFINES, check_state_name),
	FIELD(env_policy, untrusted_deny, FIELD_TEXTS, "Replaces the names dropped from --untrusted-env-file",
	      FIELD_REPLACES | FIELD_NOT_NULL, check_name_pattern,
	      .present = offsetof(struct env_policy, has_untrusted_deny)),
	{ 0 },
};

static const struct field credential_fields[] = {
	FIELD(credential, env, FIELD_TEXT, "The variable that holds the secret", .check = check_name),
	FIELD(credential, file, FIELD_TEXT, "The file that holds the secret", .check = check_path),
	FIELD(credential, hosts, FIELD_TEXTS,
	      "The only hosts that get the real value; a stand-in goes inside", FIELD_NOT_EMPTY,
	      check_host_rule),
	FIELD(credential, git_user, FIELD_TEXT, "git logs in to the hosts over https, under this name",
	      .check = check_git_user),
	FIELD(credential, optional, FIELD_BOOL, "Run without it if it is absent"),
	FIELD_AS("exclusive", credential, open, FIELD_BOOL_NOT, "Refuse every other login at the hosts"),
	FIELD(credential, command, FIELD_WORDS, "The command on the host that prints the secret",
	      FIELD_NOT_EMPTY),
	FIELD_AS("lifetime", credential, lifetime_ms, FIELD_DURATION,
		 "Run the command again after this time; 0 is never"),
	{ 0 },
};

static const struct field login_fields[] = {
	FIELD(login, name, FIELD_TEXT, "What 'hedgerow logins' calls it", .check = check_login_name),
	FIELD(login, token_urls, FIELD_TEXTS, "The OAuth token endpoints", FIELD_NOT_EMPTY, check_token_url),
	FIELD(login, key_urls, FIELD_TEXTS, "Endpoints that make an API key for an access token",
	      .check = check_token_url),
	FIELD(login, hosts, FIELD_TEXTS, "The only hosts that get the access token or the key",
	      FIELD_NOT_EMPTY, check_host_rule),
	FIELD(login, account, FIELD_TEXTS,
	      "The members of a token answer, or the claims, that name the account"),
	FIELD(login, files, FIELD_TEMPLATES,
	      "The files in which the program keeps its login, each with its JSON"),
	FIELD(login, callback_port, FIELD_COUNT, "The port on which the program waits for the browser"),
	FIELD_AS("exclusive", login, open, FIELD_BOOL_NOT, "Refuse every other login at the hosts"),
	{ 0 },
};

static const struct field settings_fields[] = {
	FIELD(settings_item, folder, FIELD_TEXT, "The home, or a folder in it", .check = check_home_folder),
	FIELD(settings_item, moved_by, FIELD_TEXT, "The variable that names another folder in its place",
	      .check = check_name),
	FIELD(settings_item, copy, FIELD_TEXTS, "Files and folders there to copy, without their secrets",
	      .check = check_name_below),
	FIELD(settings_item, show, FIELD_TEXTS, "Large folders there to show read-only, as they are",
	      .check = check_name_below),
	FIELD(settings_item, keys, FIELD_TEXTS, "If present, the only keys that are copied", FIELD_NOT_EMPTY),
	FIELD(settings_item, fixed, FIELD_TEXTS, "Keys that have the host's value at each start"),
	FIELD(settings_item, harmless, FIELD_TEXTS,
	      "If present, regular expressions for the only changes that last", FIELD_NOT_EMPTY),
	FIELD(settings_item, rank, FIELD_TEXT,
	      "The number that ranks a rule, which is 0 in one added inside"),
	FIELD(settings_item, held, FIELD_TEXT, "A file in the workspace whose held changes add to the copy",
	      .check = check_name_below),
	FIELD(settings_item, was, FIELD_TEXTS, "Paths in state folders that a new project starts with",
	      .check = check_state_path),
	{ 0 },
};

static const struct field output_fields[] = {
	FIELD(output_policy, redact, FIELD_BOOL, "Replace secrets in stdout and stderr"),
	FIELD(output_policy, max_bytes, FIELD_SIZE, "Discard each stream past this size; 0 is no limit"),
	{ 0 },
};

static const struct field limits_fields[] = {
	FIELD_AS("timeout", limits_policy, timeout_ms, FIELD_DURATION,
		 "End the run after this time, with status 124; 0 is no limit"),
	FIELD(limits_policy, memory, FIELD_SIZE, "Memory for all processes; 0 is no limit", FIELD_CONFINES),
	FIELD(limits_policy, cpus, FIELD_FRACTION, "Processors' worth of time; 0 is no limit",
	      FIELD_CONFINES),
	FIELD(limits_policy, pids, FIELD_COUNT, "Processes and threads; 0 is no limit", FIELD_CONFINES),
	{ 0 },
};

const struct field policy_fields[] = {
	{ "version", FIELD_VERSION, 0, "The version of the policy format" },
	{ "extends", FIELD_EXTENDS, 0, "Presets or files to start from" },
	FIELD(policy, security, FIELD_CHOICE, "How the command is confined", .choices = modes),
	FIELD(policy, config, FIELD_FILE, "The OCI config.json of custom mode", .check = check_path),
	FIELD(policy, image, FIELD_TEXT, "The image to run in, in place of the host's files", FIELD_CONFINES),
	FIELD(policy, nested, FIELD_BOOL, "Whether the command may start sandboxes of its own",
	      FIELD_CONFINES),
	FIELD_AS("subprocess", policy, no_subprocess, FIELD_BOOL_NOT,
		 "Whether the command may start processes", FIELD_CONFINES),
	FIELD(policy, ssh_agent, FIELD_BOOL,
	      "Whether your ssh agent serves logins to allowed hosts, and git signatures", FIELD_CONFINES),
	FIELD(policy, network, FIELD_SECTION, "What can be reached", FIELD_CONFINES,
	      .fields = network_fields),
	FIELD(policy, filesystem, FIELD_SECTION, "What can be read and written", FIELD_CONFINES,
	      .fields = filesystem_fields),
	FIELD(policy, env, FIELD_SECTION, "Which variables enter", .fields = env_fields),
	FIELD(policy, credentials, FIELD_CREDENTIALS, "Secrets that the command needs", FIELD_CONFINES,
	      .fields = credential_fields),
	FIELD(policy, logins, FIELD_LOGINS, "Logins that are made inside and kept outside", FIELD_CONFINES,
	      .fields = login_fields),
	FIELD(policy, settings, FIELD_SETTINGS, "Your own files for a tool, which apply inside",
	      FIELD_CONFINES, .fields = settings_fields),
	FIELD(policy, output, FIELD_SECTION, "What happens to stdout and stderr", .fields = output_fields),
	FIELD(policy, limits, FIELD_SECTION, "Time and resources", .fields = limits_fields),
	FIELD(policy, trusted_commands, FIELD_COMMANDS,
	      "Launched commands that run unconfined, by their first words", FIELD_CONFINES),
	FIELD(policy, mcp_servers, FIELD_TEXTS, "The servers that mcp-config keeps", FIELD_CONFINES),
	{ "skip_permissions", FIELD_REFUSED, 0, "to run with no confinement, write 'security: yolo'" },
	{ 0 },
};

const struct field *field_find(const struct field *fields, const char *name)
{
	for (; fields && fields->name; fields++)
		if (streq(fields->name, name))
			return fields;
	return NULL;
}

const struct field *field_of_key(const char *key, size_t *offset)
{
	auto_arena struct arena arena = { 0 };
	struct strlist names = strlist_split(&arena, key, '.');
	const struct field *field = NULL;
	size_t section = 0;

	vec_each(name, &names) {
		if (field && field->kind != FIELD_SECTION)
			return NULL;
		section += field ? field->offset : 0;
		field = field_find(field ? field->fields : policy_fields, *name);
		if (!field)
			return NULL;
	}
	if (offset)
		*offset = section;
	return field;
}

const char *policy_mode_name(enum security_mode mode)
{
	return modes[mode];
}
