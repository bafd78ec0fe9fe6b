#include "base/text.h"
#include "spec/secrets/shapes.h"
#include "spec/secrets/value.h"
#include "tests/unit/unit.h"

#define BODY "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
#define HASH "38ec966f0d1c4b5a69788796a5b4c3d2e1f00918"
#define JWT "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"
/* In two parts, so that scanners for committed keys pass over this file. */
#define PEM                     \
	"-----BEGIN EC PRIVATE" \
	" KEY-----\n" BODY "\n"

static struct arena arena;

static void secrets_are_found_and_named(void **state)
{
	static const struct {
		const char *value, *what, *secret;
	} cases[] = {
		{ "postgres://u:pw@h/d", "password in a URL", "pw" },
		{ "redis://:p@ss@h:6379", "password in a URL", "p@ss" },
		{ "mysql://u:ab/c#d?e@h/d", "password in a URL", "ab/c#d?e" },
		{ "amqp://u:$ecret@h", "password in a URL", "$ecret" },
		{ "mongodb://u:1234@a:1,b:2/d", "password in a URL", "1234" },
		{ "--db https://a.test,https://u:pw@b.test", "password in a URL", "pw" },
		{ "u:pw@tcp(h)/d", "password", "pw" },
		{ "u:pw@h.test:3306", "password", "pw" },
		{ "jdbc:oracle:thin:u/pw@//h/d", "password", "pw" },
		{ "https://" HASH "@git.test/a", "token in a URL", HASH },
		{ "https://" HASH ":x-oauth-basic@git.test/a", "token in a URL", HASH },
		{ "https://1a2B3c-"
		  "d4E5f6G7h8I9j:@h.test",
		  "token in a URL", "1a2B3c-d4E5f6G7h8I9j" },
		{ "jdbc:postgresql://h/d?user=u&password=pw&ssl=true", "setting", "pw" },
		{ "Server=h;Uid=u;Pwd=pw;", "setting", "pw" },
		{ "host=h password = 'a b'", "setting", "a b" },
		{ "AccountName=a;AccountKey=/ab+c==;Suffix=x", "setting", "/ab+c==" },
		{ "https://h.test/a?sv=1&sig=ab%2Bc", "setting", "ab%2Bc" },
		{ "-Dauthorization=no -Dhttps.proxyPassword=pw", "setting", "pw" },
		{ "{\"db\": {\"user\": \"u\", \"password\": \"pw\"}}", "setting", "pw" },
		{ "X-Api-Key: abc", "setting", "abc" },
		{ "AUTHORIZATION: basic dTpw", "Authorization", "dTpw" },
		{ "Bearer " BODY, "bearer", BODY },
		{ JWT, "JWT", JWT },
		{ "id=" JWT, "JWT", JWT },
		{ PEM, "private key", PEM },
		{ "/bin/tool --as ghp_" BODY, "GitHub", "ghp_" BODY },
		{ "https://h.test/glpat-" BODY "/x", "GitLab", "glpat-" BODY },
		{ "sk-ant-api03-" BODY, "API key", "sk-ant-api03-" BODY },
	};

	(void)state;
	array_each(each, cases) {
		struct secret_parts parts = value_secret_parts(&arena, each->value);

		if (parts.len != 1)
			fail_msg("%s has %zu secrets", each->value, parts.len);
		assert_contains(value_looks_secret(each->value), each->what);
		assert_string_equal(
			arena_copy(&arena, parts.items->from, (size_t)(parts.items->to - parts.items->from)),
			each->secret);
	}
}

static void each_token_that_is_redacted_looks_secret(void **state)
{
	(void)state;
	for (const struct shape *shape = shape_table; shape->prefix; shape++) {
		char *text = arena_printf(&arena, "%sA1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q7R8", shape->prefix);

		if (strchr(text, '?'))
			*strchr(text, '?') = 'b';
		if (!shape->keyword && !text_after(text, "-----") && !text_after(text, "eyJ"))
			assert_string_equal(value_looks_secret(text) ?: text, shape->name);
	}
}

static void ordinary_values_do_not_look_secret(void **state)
{
	static const char *const values[] = {
		"",
		"/home/u/sk-" BODY "/bin:/opt/token:/opt/node@18:/nix/store/" HASH "-glpat/bin",
		"bin:/opt/node@18:2",
		"rs=0:di=01;34:*.key=01;31:*passwd=38;5;1:*.token=0:*.password=00;90:",
		HASH,
		"sha256:" HASH,
		"docker://alpine:3@sha256:" HASH,
		"alpine:3@sha256:" HASH,
		"ssh://git@host.test:22/a.git",
		"git+ssh://git@host.test:a/b.git@v1",
		"git@host.test:1a/b.git",
		"https://first.last-name2@host.test/a",
		"https://MyBigOrganization@host.test/a",
		"http://host.test:8080/@scope/a?mail=a@b.test",
		"http://[::1]:80/a@b",
		"https://a.test:8443,direct|https://b.test/@v",
		"mysql://root:@localhost/d?authSource=admin&sslkey=/a&password=",
		"https://u:${TOKEN}@h.test/?token=$TOKEN",
		"https://h.test/repository/pypi-internal-releases-py311-cache/simple",
		"sk-1234-fix-oauth2-login-page",
		"token: add bearer authentication",
		"unix:path=/run/user/1000/bus,guid=" HASH,
		"local/h:@/tmp/.ICE-unix/1,unix/h:/tmp/.ICE-unix/1",
		"w0t0p0:6F9619FF-8B86-D011-B42D-00C04FC964FF",
		"serviceAccount:a@b.test",
		"\\u@\\h:\\w\\$ ",
		"env PWD=/home/u ssh -o PasswordAuthentication=no",
		"-Djavax.net.ssl.trustStorePassword=changeit -Dauthorization=false -Duse.token=true",
		"() { local token=\"$1\"; [ $token == x ]; }",
		"{\"token\": null, \"secret\": {\"name\": \"a\"}}",
		"-----BEGIN CERTIFICATE-----\n" BODY "\n-----END CERTIFICATE-----\n",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" BODY " u@h",
		"eyJhbGciOiJub25lIn0",
	};

	(void)state;
	array_each(value, values) {
		if (value_looks_secret(*value))
			fail_msg("%s is taken for %s", *value, value_looks_secret(*value));
		assert_ptr_equal(value_without_logins(&arena, *value), *value);
	}
}

static void logins_and_secrets_are_taken_out(void **state)
{
	static const struct pair logins[] = {
		{ "https://u:p@a.test,https://" HASH "@b.test|direct",
		  "https://a.test,https://b.test|direct" },
		{ "a=https://" HASH ":p@a.test/s b=ssh://git@b.test",
		  "a=https://a.test/s b=ssh://git@b.test" },
		{ "url = \"sparse+https://me@a.test:p%40@b.test/\"\r\nmail=a@b\r\n",
		  "url = \"sparse+https://b.test/\"\r\nmail=a@b\r\n" },
		{ "<url>https://u:p@a.test</url><mail>a@b</mail>",
		  "<url>https://a.test</url><mail>a@b</mail>" },
		{ "https://ghp_0123456789@a.test", "https://a.test" },
	};

	(void)state;
	array_each(each, logins) {
		assert_string_equal(value_without_logins(&arena, each->key), each->value);
		assert_string_equal(value_without_secrets(&arena, each->key), each->value);
	}
	assert_string_equal(value_without_logins(&arena, "https://u:p@h/?token=a&b"), "https://h/?token=a&b");
	assert_string_equal(value_without_secrets(&arena, "https://u:p@h/?token=a&b"), "https://h/?token=&b");
	assert_string_equal(value_without_secrets(&arena, "'a'='Authorization: Basic dTpw'"), "'a'=''");
}

/* A search that went back over these would not end within the test's time limit. */
static void long_near_misses_are_read_once(void **state)
{
	static const char *const units[] = { "sk-", "://",  "://u:", "token=${", " ", "=",
					     "a=",  "eyJ-", "/",     "1",	 "$A" };
	static const char *const starts[] = { "", "://u:", "://u:1" };
	enum {
		SIZE = 1 << 21
	};
	char *text = arena_alloc(&arena, SIZE + 16);

	(void)state;
	array_each(start, starts)
		array_each(unit, units) {
			for (char *out = stpcpy(text, *start); out < text + SIZE;)
				out = stpcpy(out, *unit);
			assert_null(value_looks_secret(text));
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secrets_are_found_and_named),
		cmocka_unit_test(each_token_that_is_redacted_looks_secret),
		cmocka_unit_test(ordinary_values_do_not_look_secret),
		cmocka_unit_test(logins_and_secrets_are_taken_out),
		cmocka_unit_test(long_near_misses_are_read_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
