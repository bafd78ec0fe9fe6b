#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml.h"
#include "spec/policy/fields.h"
#include "spec/presets/presets.h"
#include "tests/unit/unit.h"

static struct arena arena;
static struct err err;

static int load(struct policy *policy, const char *text)
{
	TRY(policy_load_text(&arena, policy, "p", (struct bytes){ text, strlen(text) }, &err));
	return policy_check(policy, &err);
}

static const char *encoded(const struct policy *policy, enum encoding encoding)
{
	struct bytes text;

	assert_int_equal(yaml_format(&arena, policy_encode(&arena, policy, encoding), &text, &err), 0);
	return text.data;
}

static struct policy loaded(const char *text)
{
	struct policy policy = { 0 };

	if (load(&policy, text) < 0)
		fail_msg("%s: %s", text, err.cause);
	return policy;
}

static const char *canonical(const char *text)
{
	struct policy policy = loaded(text);

	return encoded(&policy, ENCODE_TO_KEEP);
}

static const char *const every_key[] = {
	"image: localhost/conductor:1\n",
	"nested: true\n",
	"subprocess: false\n",
	"network:\n  allow: [A.test., '*.b.test:443', {host: c.test, methods: [get], paths: ['/r/*']}]\n"
	"  deny: [d.test]\n  publish: ['8080:3000', 80]\n  upstream_proxy: http://u:hunter2@proxy.test:3128\n"
	"  stand_in_range: 100.64.0.0/16\n",
	"filesystem: {workspace: w, home: scratch, allow_write: [a], deny_write: [b], allow_read: [c],\n"
	"  deny_read: ['**/.env'], allow_sockets: [/run/s]}\n",
	"env: {inherit: all, allow: [], deny: [D], pass: ['P*'], require: [R], set: {CI: 1, MY_KEY: "
	"hunter2},\n"
	"  state: {S: agent}, untrusted_deny: []}\n",
	"credentials: [{file: ~/t}, {env: T, hosts: [c.test], optional: yes}]\n",
	"output: {redact: true, max_bytes: 10m}\n",
	"limits: {timeout: 1h30m, memory: 4g, cpus: 0.5, pids: 512}\n",
	"trusted_commands: [[git, push]]\n",
	"mcp_servers: [docs]\n",
};

static const char *whole_policy(void)
{
	const char *text = "";

	array_each(part, every_key)
		text = arena_printf(&arena, "%s%s", text, *part);
	return text;
}

static void reads_every_key(void **state)
{
	struct policy policy = loaded(whole_policy());

	(void)state;
	assert_true(policy.nested && policy.no_subprocess && policy.output.redact);
	assert_string_equal(policy.network.allow.items[0].text, "a.test");
	assert_string_equal(policy.network.allow.items[0].origin, "p:5");
	assert_string_equal(policy.network.allow.items[2].methods.items[0], "GET");
	assert_string_equal(policy.network.publish.items[1].text, "80");
	assert_int_equal(policy.filesystem.home, HOME_SCRATCH);
	assert_string_equal(policy.filesystem.deny_read.items[0].text, "**/.env");
	assert_true(policy.env.inherit == INHERIT_ALL && policy.env.has_allow &&
		    policy.env.has_untrusted_deny);
	assert_string_equal(pairlist_get(&policy.env.set, "CI"), "1");
	assert_true(policy_credential(&policy, "T")->optional);
	assert_int_equal(policy.output.max_bytes, 10 << 20);
	assert_int_equal(policy.limits.timeout_ms, 5400000);
	assert_int_equal(policy.limits.memory, 4ULL << 30);
	assert_float_equal(policy.limits.cpus, 0.5, 0);
	assert_string_equal(policy.trusted_commands.items[0].items[1], "push");
	assert_string_equal(policy_path(&arena, &policy, "/h", "/c", "x"), "/c/w/x");
	assert_string_equal(policy_path(&arena, &policy, "/h", "/c", "~/x"), "/h/x");
	assert_non_null(strstr(encoded(&policy, ENCODE_TO_KEEP), "hunter2"));
	assert_null(strstr(encoded(&policy, ENCODE_TO_SHOW), "hunter2"));
}

static void any_choice_and_order_of_keys_reads_back(void **state)
{
	struct rng rng = rng_seeded(1);

	(void)state;
	for (int round = 0; round < 300; round++) {
		const char *ordered = "version: 1\n", *shuffled = ordered;

		array_each(part, every_key) {
			bool first = rng_below(&rng, 2);

			if (rng_below(&rng, 2))
				continue;
			ordered = arena_printf(&arena, "%s%s", ordered, *part);
			shuffled = arena_printf(&arena, "%s%s", first ? *part : shuffled,
						first ? shuffled : *part);
		}
		assert_string_equal(canonical(ordered), canonical(canonical(shuffled)));
	}
}

static void spellings_of_one_policy_agree(void **state)
{
	static const struct pair cases[] = {
		{ "network: true", "network: {allow: ['*']}" },
		{ "network: [a.test]", "network: {allow: a.test}" },
		{ "network: false", "{}" },
		{ "network:\n  allow:\n  # - a.test\n", "{}" },
		{ "\xef\xbb\xbfsecurity: ' YOLO '\r\n\r\n", "security: yolo" },
		{ "nested: On", "nested: true" },
		{ "limits: {timeout: 90, pids: -1, memory: 0}", "limits: {timeout: 1m30s}" },
		{ "env: {allow: }", "env: {allow: []}" },
		{ "network: false\nextends: gitlab\nenv: none", "env: {inherit: none}" },
		{ "filesystem: {home: scratch}\nextends: [strict]",
		  "extends: strict\nfilesystem: {home: scratch}" },
		{ "credentials: [{env: T, hosts: [a.test], optional: true}, {env: T}]",
		  "credentials: [{env: T, hosts: [a.test]}]" },
	};

	(void)state;
	array_each(each, cases)
		assert_string_equal(canonical(each->key), canonical(each->value));
}

static void errors_give_line_key_and_remedy(void **state)
{
	static const struct pair cases[] = {
		{ "", "p:1: the policy is empty" },
		{ "- a", "p:1: expected keys with values" },
		{ "network:\n  alow: [a]", "p:2: network.alow: unknown key; did you mean 'allow'?" },
		{ "Network: true", "did you mean 'network'?" },
		{ "deny_read: [a]", "'filesystem.deny_read' with other indentation" },
		{ "new: 1\nversion: 2", "p:2: version: this is version 2" },
		{ "network:\n  allow:\n    - ok.test\n    - a*b.test", "p:4: network.allow: " },
		{ "network: [{methods: [GET]}]", "the rule has no 'host'" },
		{ "network: [{host: a.test, methods: []}]", "p:1: network.methods: the list is empty" },
		{ "network: {publish: [x]}", "p:1: network.publish: " },
		{ "network: a.test", "expected true or false" },
		{ "filesystem: {deny_read: [~]}", "a bare ~ means null" },
		{ "filesystem: {deny_read: ~}", "a bare ~ means null" },
		{ "filesystem: {deny_read: [$HOME/.ssh]}", "is not expanded" },
		{ "filesystem: {deny_read: ['**/*.{pem,key}']}", "one rule for each" },
		{ "filesystem: {deny_read: [\u201csecrets\u201d]}", "curly quote" },
		{ "filesystem: {deny_read: [secrets\u00a0]}", "invisible space" },
		{ "filesystem:\n  deny_read: a, b", "one item or several" },
		{ "filesystem:\n  deny_write:\n    -a\n    -b", "one item or several" },
		{ "filesystem: {home: rw}", "use one of project, read-only, scratch, empty" },
		{ "env: all", "expected minimal, none" },
		{ "env: {untrusted_deny: }", "write [] for an empty list" },
		{ "env: {pass: [A=hunter2]}", "'A=...' is not a variable's name" },
		{ "env: {set: {A=hunter2}}", "expected NAME: value" },
		{ "env: {require: ['A*']}", "one exact name" },
		{ "env: {state: {A: ../x}}", "not a state folder's name" },
		{ "env: {require: [AB], deny: ['A*']}", "AB is required, but env.deny (p:1) drops it" },
		{ "credentials: [{env: A, file: b}]", "either 'env' or 'file'" },
		{ "credentials: [{env: A, hosts: []}]", "the list is empty" },
		{ "credentials: [{env: A, hosts: [a.test]}]\nenv: {set: {A: hunter2}}",
		  "A is to stay outside" },
		{ "limits: {timeout: soon}", "limits.timeout: 'soon' is not a duration" },
		{ "limits: {memory: 0.5}", "is not a size" },
		{ "limits: {cpus: nan}", "is not a number" },
		{ "trusted_commands: [git, push]", "write it like [[git, push]]" },
		{ "trusted_commands: [[]]", "the list is empty" },
		{ "extends: [claud]", "there is no preset 'claud' (extended at p:1); use one of claude" },
		{ "security: none", "unknown value 'none'" },
		{ "skip_permissions: true", "security: yolo" },
		{ "config: /c.json", "p:1: config: only custom mode takes it" },
		{ "security: custom", "p:1: security: custom mode needs 'config'" },
		{ "security: yolo\nextends: claude", "filesystem: yolo mode (p:1) would not enforce it" },
	};

	(void)state;
	array_each(each, cases) {
		assert_true(load(&(struct policy){ 0 }, each->key) < 0);
		assert_contains(arena_printf(&arena, "%s; %s", err.cause, err.remedy), each->value);
		assert_null(strstr(err.cause, "hunter2"));
	}
}

static void other_modes_refuse_what_they_cannot_enforce(void **state)
{
	static const char *const modes[] = { "system", "yolo", "custom\nconfig: /c.json" };

	(void)state;
	array_each(mode, modes) {
		struct policy policy = loaded(arena_printf(
			&arena,
			"security: %s\nenv: {deny: [A]}\noutput: {redact: true}\nlimits: {timeout: 5}",
			*mode));

		loaded(encoded(&policy, ENCODE_TO_SHOW));
		assert_int_equal(policy_apply(&arena, &policy, "network.deny", "a.test", "--deny", &err), 0);
		assert_true(policy_check(&policy, &err) < 0);
		assert_contains(err.cause, "--deny: network.deny: ");
		array_each(part, every_key) {
			int r = load(&(struct policy){ 0 },
				     arena_printf(&arena, "security: %s\n%s", *mode, *part));

			assert_int_equal(r, text_after(*part, "output") ? 0 : -EINVAL);
		}
	}
}

static void flags_add_and_override(void **state)
{
	struct policy policy = loaded("network: [a.test]\nlimits: {pids: 5}");

	(void)state;
	assert_int_equal(policy_apply(&arena, &policy, "network.allow", "B.test:80", "--allow", &err), 0);
	assert_int_equal(policy_apply(&arena, &policy, "limits.pids", "9", "--pids-limit", &err), 0);
	assert_int_equal(policy_apply(&arena, &policy, "filesystem.deny_read", "~", "--deny-read", &err), 0);
	assert_string_equal(
		encoded(&policy, ENCODE_TO_KEEP),
		canonical(
			"network: [a.test, 'b.test:80']\nlimits: {pids: 9}\nfilesystem: {deny_read: ['~']}"));
	assert_true(policy_apply(&arena, &policy, "network.allow", "a.test:0", "--allow", &err) < 0);
	assert_non_null(text_after(err.cause, "--allow: "));
}

static void presets_load_and_keep_to_their_own_agent(void **state)
{
	const char *claude = canonical("extends: claude"), *codex = canonical("extends: codex");

	(void)state;
	for (const struct preset *preset = presets; preset->name; preset++)
		assert_string_equal(canonical(preset->text),
				    canonical(arena_printf(&arena, "extends: %s", preset->name)));
	assert_contains(claude, "ANTHROPIC_API_KEY");
	assert_contains(codex, "OPENAI_API_KEY");
	assert_true(!strcasestr(claude, "openai") && !strcasestr(claude, "codex"));
	assert_true(!strcasestr(codex, "anthropic") && !strcasestr(codex, "claude"));
}

static const char *read_doc(const char *name)
{
	struct bytes text;

	assert_int_equal(file_read(&arena, AT_FDCWD, arena_printf(&arena, "%s/docs/%s", SOURCE_ROOT, name),
				   1 << 20, &text, &err),
			 0);
	return text.data;
}

static void the_schema_file_is_current(void **state)
{
	(void)state;
	if (!streq(read_doc("policy.schema.json"), json_format(&arena, policy_schema(&arena), true).data))
		fail_msg("run: hedgerow schema > docs/policy.schema.json");
}

static void list_keys(const struct field *fields, const char *above, struct strlist *keys)
{
	for (const struct field *field = fields; field->name; field++) {
		const char *key = arena_printf(&arena, "%s%s", above, field->name);

		if (field->kind != FIELD_REFUSED && field->kind != FIELD_SECTION)
			vec_push(&arena, keys, key);
		if (field->fields && !streq(key, "network.deny"))
			list_keys(
				field->fields,
				arena_printf(&arena, "%s%s.", key, field->kind == FIELD_SECTION ? "" : "[]"),
				keys);
	}
}

static void the_reference_lists_exactly_the_keys(void **state)
{
	const char *start = strstr(read_doc("policy.md"), "\n## Keys\n"), *end = strchr(start, 0);
	struct strlist keys = { 0 }, rows = { 0 };

	(void)state;
	list_keys(policy_fields, "", &keys);
	for (const char *row = start; (row = strstr(row + 1, "\n| `")) && row < end;)
		vec_push(&arena, &rows, arena_copy(&arena, row + 4, strcspn(row + 4, "`")));
	assert_string_equal(strlist_join(&arena, &rows, " "), strlist_join(&arena, &keys, " "));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_key),
		cmocka_unit_test(any_choice_and_order_of_keys_reads_back),
		cmocka_unit_test(spellings_of_one_policy_agree),
		cmocka_unit_test(errors_give_line_key_and_remedy),
		cmocka_unit_test(other_modes_refuse_what_they_cannot_enforce),
		cmocka_unit_test(flags_add_and_override),
		cmocka_unit_test(presets_load_and_keep_to_their_own_agent),
		cmocka_unit_test(the_schema_file_is_current),
		cmocka_unit_test(the_reference_lists_exactly_the_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
