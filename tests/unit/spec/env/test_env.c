#include <fnmatch.h>

#include "base/text.h"
#include "spec/env/env.h"
#include "spec/env/env_file.h"
#include "spec/env/skill.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"
#include "tests/unit/unit.h"

static struct arena arena;
static struct err err;

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

static void secret_names_are_told_from_everyday_ones(void **state)
{
	struct strlist secret = strlist_split(
		&arena,
		"OPENAI_API_KEY apikey GH_TOKEN NPM_TOKENS client_secret "
		"PGPASSWORD DB_PASSWD BASIC_AUTH AUTHORIZATION "
		"OAUTH_ID AWS_CREDENTIALS MY_CREDS BEARER SENTRY_DSN "
		"SLACK_WEBHOOK_URL GIT_AUTHOR_TOKEN KEYCLOAK_SECRET "
		"MYSQL_PWD DB_PASS GITHUB_PAT GPG_PASSPHRASE MAX_KEY_TOKENS "
		"GIT_CONFIG_KEY_X npm_config__authToken SSHPASS BW_SESSION OP_SESSION_acme DB_PASS_PROD "
		"DBPWD RELEASE_COOKIE DIRENV_DIFF BUNDLE_GEMS__ACME__TEST CARGO_REGISTRIES_ACME_TOKEN",
		' ');
	struct strlist everyday =
		strlist_split(&arena,
			      "PATH PWD OLDPWD GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL npm_config_init_author_name "
			      "KEYBOARD_LAYOUT KEYTIMEOUT "
			      "TOKENIZERS_PARALLELISM TIKTOKEN_CACHE_DIR MAX_THINKING_TOKENS "
			      "CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_TOKENS "
			      "GIT_CONFIG_KEY_0 PYTHON_KEYRING_BACKEND VALKEY_HOST MONKEY GIT_ASKPASS COMPAT "
			      "XDG_SESSION_ID XDG_SESSION_COOKIE DESKTOP_SESSION TERM_SESSION_ID "
			      "CACHE_BYPASS SSH_ASKPASS_REQUIRE CARGO_REGISTRIES_KEYSTONE_INDEX "
			      "npm_config_@authors-oauth:registry BUNDLE_MIRROR__ALL BUNDLE_BUILD__PG",
			      ' ');

	(void)state;
	vec_each(name, &secret)
		if (!name_looks_secret(*name))
			fail_msg("%s would pass", *name);
	vec_each(name, &everyday)
		if (name_looks_secret(*name))
			fail_msg("%s would be dropped", *name);
}

static void patterns_match_as_fnmatch_does(void **state)
{
	struct rng rng = rng_seeded(1);
	char pattern[8], name[8];

	(void)state;
	for (int round = 0; round < 20000; round++) {
		rng_text(&rng, pattern, rng_below(&rng, sizeof(pattern)), "Aa_**");
		rng_text(&rng, name, rng_below(&rng, sizeof(name)), "Aa_");
		assert_int_equal(name_matches(pattern, name), fnmatch(pattern, name, 0) == 0);
	}
	assert_false(name_matches("A?", "AB"));
}

/* "NAME=VALUE|..." or the error. */
static const char *variables_of(const char *text, bool untrusted)
{
	struct pairlist variables = { 0 };
	struct strlist shown = { 0 };

	if ((untrusted ? env_file_parse_untrusted : env_file_parse)(&arena, "f", bytes_of(text), &variables,
								    &err) < 0)
		return err.cause;
	vec_each(each, &variables)
		vec_push(&arena, &shown,
			 each->value ? arena_printf(&arena, "%s=%s", each->key, each->value) : each->key);
	return strlist_join(&arena, &shown, "|");
}

static void env_files_read_as_people_save_them(void **state)
{
	static const char *const spellings[] = {
		"A=x y\nB=#2\n",
		"\xef\xbb\xbf"
		"A=x y\r\n\r\nB=#2\r\n",
		"A=x y\rB=#2",
		"# note\n  export A = \"x y\"  # why\nexport\tB='#2'",
		"A= x y  # why\nB=#2 ",
	};

	(void)state;
	array_each(text, spellings) {
		assert_string_equal(variables_of(*text, false), "A=x y|B=#2");
		assert_string_equal(variables_of(*text, true), "A=x y|B=#2");
	}
	assert_string_equal(variables_of("A=\"1\r\n2\\n\\\"\\q\"\nB='\\n$A'\nC=", true),
			    "A=1\n2\n\"\\q|B=\\n$A|C=");
	assert_string_equal(variables_of("HOME\nLC_*\na.b=1", false), "HOME|LC_*|a.b=1");
	assert_string_equal(variables_of("\xef\xbb\xbf {\"A\": \"x\", \"B\": 2, \"C\": true}", true),
			    "A=x|B=2|C=true");
}

static void bad_env_files_give_the_line_and_no_value(void **state)
{
	static const struct pair cases[] = {
		{ "A=1\nHOME\n", "f:2: expected NAME=VALUE; an untrusted file cannot" },
		{ "A='1\n2'\nB=\"hunter2\n", "f:3: the quote that opens here is never closed" },
		{ "A='x'hunter2", "f:1: text follows the closing quote" },
		{ "\n\nhunter2 x=1", "f:3: expected NAME=VALUE" },
		{ "BASH_FUNC_ls%%=() { hunter2; }", "f:1: expected NAME=VALUE" },
		{ "{\n\"A\": {\"hunter2\": 1}}", "f:2: a value must be" },
		{ "{\"A=hunter2\": \"x\"}", "f:1: expected NAME=VALUE" },
		{ "{\"A\": \"hunter2\\u0000\"}", "NUL" },
		{ "[\"hunter2\"]", "expected a JSON object" },
	};
	char *large = memset(arena_alloc(&arena, ENV_ENTRY_MAX), 'x', ENV_ENTRY_MAX - 1);

	(void)state;
	array_each(each, cases) {
		assert_contains(variables_of(each->key, true), each->value);
		assert_null(strstr(err.cause, "hunter2"));
	}
	large[1] = '=';
	assert_string_equal(variables_of(large, true), large);
	assert_contains(variables_of(arena_printf(&arena, "%sx", large), true), "limit of 128 KiB");
}

static void any_quoted_value_reads_back(void **state)
{
	struct rng rng = rng_seeded(2);
	char value[12];

	(void)state;
	for (int round = 0; round < 3000; round++) {
		const char *spelled = "";

		for (const char *at = rng_text(&rng, value, rng_below(&rng, sizeof(value)), "an \n#='\"\\$");
		     *at; at++)
			spelled =
				arena_printf(&arena, "%s%s%c", spelled, strchr("\"\\", *at) ? "\\" : "", *at);
		assert_string_equal(variables_of(arena_printf(&arena, "A=\"%s\"\nB=1", spelled), true),
				    arena_printf(&arena, "A=%s|B=1", value));
	}
}

static const char *needs_of(const char *text)
{
	struct skills skills = { 0 };
	struct strlist shown = { 0 };

	if (skill_parse(&arena, "s", bytes_of(text), &skills, &err) < 0)
		return err.cause;
	vec_each(need, &skills.variables)
		vec_push(&arena, &shown,
			 arena_printf(&arena, "$%s%s", need->name, need->optional ? "?" : ""));
	vec_each(need, &skills.files)
		vec_push(&arena, &shown, need->name);
	return strlist_join(&arena, &shown, " ");
}

static void skills_declare_in_every_form(void **state)
{
	static const struct pair cases[] = {
		{ "---\nrequired_environment_variables: [A, {name: B, optional: true}, {env_var: C}]\n"
		  "required_credential_files: [a.json, {path: d/b}, {name: c}]\n---\nbody: [",
		  "$A $B? $C a.json d/b c" },
		{ "\xef\xbb\xbf\r\n--- \r\nrequired_environment_variables:\r\n  name: 'A'\r\n  prompt: "
		  "x\r\n---",
		  "$A" },
		{ "# Title\n---\nrequired_environment_variables: [A]\n---\n", "" },
		{ "---\n---\n", "" },
		{ "---\nname: x\n", "s:1: the front matter has no closing ---" },
		{ "---\n\nrequired_environment_variables: ['*']\n---\n",
		  "s:3: required_environment_variables: expected a variable's exact name" },
	};
	static const char *const escapes[] = { "/etc/passwd", "../x", "a/../../x", "~/.ssh/id_rsa", ".." };

	(void)state;
	array_each(each, cases)
		assert_string_equal(needs_of(each->key), each->value);
	array_each(path, escapes)
		assert_contains(needs_of(arena_printf(&arena, "---\nrequired_credential_files: ['%s']\n---\n",
						      *path)),
				"s:2: required_credential_files: expected a relative path");
}

static void credential_files_give_their_secrets(void **state)
{
	static const struct pair cases[] = {
		{ "plain-word\r\n", "plain-word" },
		{ "{\"type\": \"service_account\",\n\"auth\": {\"token\": \"two words\"}}", "two words" },
		{ "[default]\nregion = eu-west-1\naws_secret_access_key = ab/cd+ef=\n", "ab/cd+ef=" },
		{ "machine example.test\nlogin someone password hunter:2\n", "hunter:2" },
		{ "hosts:\n  oauth_token: gho_abc\n  user: someone\n", "gho_abc" },
		{ "{\n\"k\": \"-----BEGIN\\nMIIEvQIBADANBgkqhkiG9w0B\\n-----END\"}",
		  "MIIEvQIBADANBgkqhkiG9w0B" },
		{ "a\n", "" },
	};

	(void)state;
	array_each(each, cases) {
		struct strlist secrets = { 0 };

		secrets_from_file(&arena, bytes_of(each->key), &secrets);
		assert_string_equal(secrets.len ? secrets.items[0] : "", each->value);
		assert_true(secrets.len <= 1);
	}
}

static const char *in_image(const char *policy)
{
	static const char *const launcher[] = { "PATH=/host", "CI=host", "A_KEY=host", "MODE=host", NULL };
	struct facts facts = {
		.home = "/h", .cwd = "/h/w", .environ = launcher, .env = arena_new(&arena, struct env_facts)
	};
	struct request request = { .policy.image = "i" };
	struct strlist shown = { 0 };

	facts.image_env = strlist_split(&arena, "PATH=/image MODE=image", ' ');
	assert_int_equal(policy_load_text(&arena, &request.policy, "p", bytes_of(policy), &err), 0);
	struct env_variables variables = env_decide(&arena, &request, &facts);

	vec_each(each, &variables)
		if (each->enters)
			vec_push(&arena, &shown, arena_printf(&arena, "%s=%s", each->name, each->value));
	return strlist_join(&arena, &shown, " ");
}

static void an_image_gets_only_the_host_variables_that_are_named(void **state)
{
	(void)state;
	assert_string_equal(in_image("{}"), "MODE=image PATH=/image");
	assert_string_equal(in_image("env: {allow: [CI, A_KEY], pass: [MODE]}"),
			    "CI=host MODE=host PATH=/image");
	assert_string_equal(in_image("env: {deny: [MODE], set: {PATH: /own}}"), "PATH=/own");
}

static bool names_socket(const char *grant, const char *name, const char *value)
{
	static const char *const launcher[] = { "XDG_RUNTIME_DIR=/run/u", NULL };
	struct facts facts = { .home = "/h", .cwd = "/h/w", .environ = launcher };
	struct policy policy = { 0 };
	const char *text = arena_printf(&arena, "filesystem: {allow_sockets: ['%s']}", grant);

	assert_int_equal(policy_load_text(&arena, &policy, "p", bytes_of(text), &err), 0);
	return env_names_granted_socket(&policy, &facts, name, value);
}

static void a_socket_is_named_in_its_variables_own_way(void **state)
{
	(void)state;
	assert_true(names_socket("/tmp/.X11-unix/X1", "DISPLAY", ":1.0"));
	assert_false(names_socket("/tmp/.X11-unix/X1", "DISPLAY", ":10"));
	assert_true(names_socket("/run/u/wayland-0", "WAYLAND_DISPLAY", "wayland-0"));
	assert_true(names_socket("/run/u/bus", "DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/u/bus,guid=1"));
	assert_true(names_socket("~/agent", "A_KEY", "/h/agent/socket"));
	assert_false(names_socket("/run/u/bus", "A_KEY", "/run/u/bus,secret"));
	assert_false(names_socket("/run/u/bus", "OLDPWD", "/run"));
	assert_false(names_socket("/", "A_KEY", "/secret"));
	assert_true(names_socket("/", "SSH_AUTH_SOCK", "/run/u/agent"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secret_names_are_told_from_everyday_ones),
		cmocka_unit_test(patterns_match_as_fnmatch_does),
		cmocka_unit_test(env_files_read_as_people_save_them),
		cmocka_unit_test(bad_env_files_give_the_line_and_no_value),
		cmocka_unit_test(any_quoted_value_reads_back),
		cmocka_unit_test(an_image_gets_only_the_host_variables_that_are_named),
		cmocka_unit_test(a_socket_is_named_in_its_variables_own_way),
		cmocka_unit_test(skills_declare_in_every_form),
		cmocka_unit_test(credential_files_give_their_secrets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
