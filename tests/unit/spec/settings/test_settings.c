/* links: settings_dep */
#include "tests/fuzz/spec/settings/mock_host.h"
#include "tests/unit/unit.h"

#define TOKEN  \
	"ghp_" \
	"0123456789abcdefghijABCDEFGHIJ012345"
#define CERTIFICATE "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
#define PRIVATE_KEY                                                                                     \
	"-----BEGIN "                                                                                   \
	"PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n-----END " \
	"PRIVATE KEY-----\n"

struct example {
	enum settings_format format;
	const char *text, *result;
};

static const char *filtered(struct mock_host *mock, enum settings_format format, const char *text)
{
	return mock_filter(mock, format, "f", (struct bytes){ text, strlen(text) }).data;
}

static void check(const struct example *example, const char *text)
{
	auto_arena struct arena arena = { 0 };
	struct mock_host mock = mock_host(&arena);

	assert_string_equal(filtered(&mock, example->format, text) ?: mock.err.cause, example->result);
}

/* clang-format off */
static const struct example examples[] = {
	{ SETTINGS_GIT, "# hush\n[user]\nname = Ann ; hush\n[credential \"https://a.test\"]\nhelper = x\n"
			"[http]\nextraHeader = A: hush\nproxy = p.test\n[github]\ntoken = hush\n[sendemail]\nsmtpPass = hush\n",
	  "[user]\n\tname = Ann\n" },
	{ SETTINGS_GIT, "[url \"https://u:hush@a.test/\"]\ninsteadOf = a:\n[url \"ssh://git@auth.test/\"]\ninsteadOf = b:\n",
	  "[url \"https://a.test/\"]\n\tinsteadof = a:\n[url \"ssh://git@auth.test/\"]\n\tinsteadof = b:\n" },
	{ SETTINGS_GIT, "[alias]\nkeys = log\nx = !echo " TOKEN "\n[interactive]\nsingleKey\n",
	  "[alias]\n\tkeys = log\n[interactive]\n\tsinglekey = true\n" },
	{ SETTINGS_GIT, "[includeIf \"gitdir:./w/\"]\npath = more\n[core]\nexcludesFile = /srv/i\nhooksPath = .hooks\n",
	  "[includeif \"gitdir:/real/w/\"]\n\tpath = more\n[core]\n\texcludesfile = /h/far/srv/i\n"
	  "\thookspath = .hooks\n" },
	{ SETTINGS_SSH, "Include a/* /srv/b # hush\nHost = work\n HostName=w.test\n ControlPath ~/s\n IdentityFile ~/k\n"
			" SetEnv A=\"b #c\" MY_TOKEN=hush\n ProxyCommand nc -x p.test %h %p\n ProxyJump j\n",
	  "\tInclude a/* \"/h/far/srv/b\"\nHost work\n\tHostName w.test\n\tIdentityFile ~/k\n\tSetEnv A=\"b #c\"\n\tProxyJump j\n" },
	{ SETTINGS_GIT, "[core]\nsshCommand = sshpass -p hush ssh\npager = less\n", "[core]\n\tpager = less\n" },
	{ SETTINGS_CARGO, "env.GIT_SSH_COMMAND = 'sshpass -p hush ssh'\nenv.A = 'b'\n", "env.A = 'b'\n" },
	{ SETTINGS_SSH, "ProxyCommand sshpass -p hush ssh -W %h:%p j\nProxyCommand nc -v -X 5 -x p.test %h %p\n"
			"ProxyCommand ssh j nc db-xl 22\n", "\tProxyCommand ssh j nc db-xl 22\n" },
	{ SETTINGS_SSH, "Host a\nMatch exec \"x " TOKEN "\"\n User b\n", "Host a\nMatch !all\n\tUser b\n" },
	{ SETTINGS_NPM, "; hush\nregistry = https://u:hush@a.test/ # hush\n//a.test/:_authToken=hush\n_password=\"hush\"\nkey=hush\n"
			"ignore-scripts\nalways-auth=true\n@auth0:registry='https://b.test'\nomit[]=dev\nhttps-proxy=http://p.test\n",
	  "registry=https://a.test/\nignore-scripts=true\nalways-auth=true\n@auth0:registry='https://b.test'\nomit[]=dev\n" },
	{ SETTINGS_NPM, "//a/:_authToken=${IN}\n//b/:_authToken=${OUT}\n//c/:_authToken=${NONE}\n//d/:_auth=${IN:-hush}\n"
			"//e/:_auth=hush${IN}\n@a:registry=https://u:${IN}@a.test\n@b:registry=https://u:${OUT}@b.test\n",
	  "//a/:_authToken=${IN}\n@a:registry=https://u:${IN}@a.test\n@b:registry=https://b.test\n" },
	{ SETTINGS_NPM, "key=" PRIVATE_KEY "a=1\n", "a=1\n" },
	{ SETTINGS_NPM, "cache=/data/c\ncache=~/c\nstore-dir=/w/s\ncafile=/srv/ca\n",
	  "cache=~/c\nstore-dir=/w/s\ncafile=/h/far/srv/ca\n" },
	{ SETTINGS_YARN, "# hush\nregistry \"https://u:hush@a.test\" # hush\n\"//a/:_authToken\" hush\nlastUpdateCheck 1\n"
			 "env:\n  A b\n  A_KEY \"hush\"\nx: 1\n",
	  "registry \"https://a.test\"\nenv:\n  A b\nx: 1\n" },
	{ SETTINGS_YAML, "npmAlwaysAuth: true # hush\nnpmAuthToken: ${OUT}\nhttpProxy: http://p.test\nenableScripts: false\n"
			 "npmScopes:\n  auth0: {npmRegistryServer: 'https://u:hush@a.test', npmAuthIdent: hush}\n",
	  "enableScripts: false\nnpmScopes:\n  auth0:\n    npmRegistryServer: https://a.test\n" },
	{ SETTINGS_YAML, "npmAlwaysAuth: true\nnpmAuthToken: ${IN}\n", "npmAlwaysAuth: true\nnpmAuthToken: ${IN}\n" },
	{ SETTINGS_YAML, "# hush\n", "" },
	{ SETTINGS_PIP, "[global] ; hush\nINDEX_URL: https://hush@a.test/\nextra-index-url =\n https://hush:@b.test\n # hush\n\n"
			" https://c.test\nproxy =\n http://p.test\nclient-cert = ~/k\ntimeout = 5 # hush\n",
	  "[global]\nINDEX_URL = https://a.test/\nextra-index-url = \n\thttps://b.test\n\thttps://c.test\ntimeout = 5\n" },
	{ SETTINGS_UV, "a = 2024-01-01 10:00:00Z # hush\npublish-token = 'hush'\n[[index]]\nurl = \"https://u:hush@a.test\"\n"
		       "[pip]\nextra-index-url = [ # hush\n 'https://hush@b.test',\n]\n",
	  "a = 2024-01-01 10:00:00Z\n[[index]]\nurl = \"https://a.test\"\n[pip]\nextra-index-url = ['https://b.test']\n" },
	{ SETTINGS_CARGO, "registries.auth = { index = \"sparse+https://a.test\", \"token\" = \"\"\"hush\"\"\"\" }\n"
			  "[registry]\nglobal-credential-providers = ['x', 'hush']\ncredential-provider = 'cargo:token'\n"
			  "[env]\nHTTPS_PROXY = 'p.test'\nA = \"#\\\"\"\n[env.A_KEY]\nvalue = 'hush'\nforce = true\n",
	  "registries.auth = {index = \"sparse+https://a.test\"}\n[registry]\ncredential-provider = 'cargo:token'\n"
	  "[env]\nA = \"#\\\"\"\n[env.A_KEY]\nvalue = \"\"\nforce = true\n" },
	{ SETTINGS_MAVEN, "<settings a='&lt;'><!-- hush --><servers><server><id>m</id><username>hush</username>"
			  "<password><![CDATA[hush]]></password><passphrase>${env.IN}</passphrase><configuration><httpHeaders>"
			  "<property><name>A</name><value>hush</value></property></httpHeaders></configuration></server></servers>\n"
			  "<proxies><proxy><host>p.test</host></proxy></proxies></settings>",
	  "<settings a=\"&lt;\">\n  <servers>\n    <server>\n      <id>m</id>\n      <passphrase>${env.IN}</passphrase>\n"
	  "      <configuration>\n        <httpHeaders>\n        </httpHeaders>\n      </configuration>\n    </server>\n"
	  "  </servers>\n</settings>\n" },
	{ SETTINGS_MAVEN, "<p><url>https://u:hush@a.test/?a&amp;b</url><dbPass>hush</dbPass><sonar.login>hush</sonar.login>"
			  "<my.mirror.password>hush</my.mirror.password></p>\n",
	  "<p>\n  <url>https://a.test/?a&amp;b</url>\n</p>\n" },
	{ SETTINGS_GRADLE, "/* hush\n */def pw = 'hush' // hush\nr = ~/it's/\nurl \"https://u:hush@a.test/${f(\"x\")}\"\n"
			   "credentials(A) {\n name = 'Job'\n value = \"hush\"\n}\nid 'kept'\n",
	  "\n def pw = '' \nr = ~/it's/\nurl \"https://a.test/${f(\"x\")}\"\n"
	  "credentials(A) {\n name = 'Job'\n value = \"\"\n}\nid 'kept'\n" },
	{ SETTINGS_GRADLE, "token =\n getenv('A_TOKEN')\n ?: '''hush'''\nf(password: 'hush', url: 'kept')\n"
			   "setProperty('http.proxyHost', 'p.test')\nx = '" TOKEN "'\n",
	  "token =\n getenv('A_TOKEN')\n ?: ''''''\nf(password: '', url: 'kept')\nsetProperty('http.proxyHost', '')\nx = ''\n" },
	{ SETTINGS_PUBLIC_KEYS, "# hush\nhush\n@cert-authority *.test ssh-ed25519 AAAAC3+/= hush\n",
	  "@cert-authority *.test ssh-ed25519 AAAAC3+/=\n" },
	{ SETTINGS_PATTERNS, "# hush\n.env\n*.key\nsecrets/\n", ".env\n*.key\nsecrets/\n" },
	{ SETTINGS_TEXT, "# Why?\n" TOKEN "\n", "# Why?\n" },
	{ SETTINGS_CERTIFICATES, "hush\n" CERTIFICATE PRIVATE_KEY CERTIFICATE, CERTIFICATE CERTIFICATE },
	{ SETTINGS_PROGRAM, "# note\ntoken=$token\n", "# note\ntoken=$token\n" },
	{ SETTINGS_GO, "GOPROXY=https://u:hush@a.test,https://hush@b.test|direct\n# hush\nGOAUTH=echo hush\nGOPRIVATE=*.test\n",
	  "GOPROXY=https://a.test,https://b.test|direct\nGOPRIVATE=*.test\n" },
	{ SETTINGS_PROPERTIES, "! hush\nrepoUrl https\\://u\\:hush@a.test\nnexusPass : hu\\\n  sh\nsystemProp.http.proxyHost=p.test\n"
			       "org.gradle.jvmargs=-Xmx1g -Da.password=hush \\\n -Dhttp.proxyPort=1 -Db=c\nd=\\u00fc\\\\\nwebhookUrl=hush\n",
	  "repoUrl=https://a.test\nnexusPass=\norg.gradle.jvmargs=-Xmx1g -Db=c\nd=\\u00fc\\\\\nwebhookUrl=\n" },
};

static const struct example refusals[] = {
	{ SETTINGS_GIT, "[hush\n", "f: it is not in git's format" },
	{ SETTINGS_GIT, "[url \"https://a.test/" TOKEN "\"]\ninsteadOf = a:\n", "insteadOf holds a secret" },
	{ SETTINGS_GIT, "[url \"https://a.test/" TOKEN "\"]\npushInsteadOf = a:\n", "insteadOf holds a secret" },
	{ SETTINGS_SSH, "Host a\nUser \"hush\n", "f:2: a quote is not closed" },
	{ SETTINGS_SSH, PRIVATE_KEY, "f:1: the line starts with no keyword" },
	{ SETTINGS_NPM, "\nregistry=https://a.test/?token=hush\n", "f:2: an address holds" },
	{ SETTINGS_NPM, "registry=https://${OUT}/\n", "f:1: registry needs $OUT" },
	{ SETTINGS_YARN, "a \"hush\n", "f:1: a quote is not closed" },
	{ SETTINGS_YARN, "a b hush\n", "f:1: the line is not a key and a value" },
	{ SETTINGS_YAML, "a: [hush\n", "f:" },
	{ SETTINGS_YAML, "hush\n", "not a map" },
	{ SETTINGS_PIP, "a = hush\n", "f:1: a setting comes before" },
	{ SETTINGS_PIP, "[global]\nhush\n", "f:2: the line is not a key and a value" },
	{ SETTINGS_CARGO, "\n\na = hush\n", "f:3: a string has no quotes" },
	{ SETTINGS_CARGO, "a = 'b' hush\n", "f:1: the line goes on" },
	{ SETTINGS_CARGO, "a = ['b' 'hush']\n", "a comma" },
	{ SETTINGS_UV, "a = \"hush\nb = 1\"\n", "f:1: a string is not closed" },
	{ SETTINGS_UV, "a = [[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]\n", "nest too deeply" },
	{ SETTINGS_GO, "A=1\r# hush\r", "CR without LF" },
	{ SETTINGS_MAVEN, "<a>\n<b>hush</a>", "f:2: mismatched tag" },
	{ SETTINGS_MAVEN, "<!DOCTYPE a [<!ENTITY b 'hush'>]><a>&b;</a>", "DOCTYPE" },
	{ SETTINGS_GRADLE, "\na = 'hush\n", "f:2: a string is not closed" },
	{ SETTINGS_GRADLE, "/* hush", "a comment is not closed" },
	{ SETTINGS_PUBLIC_KEYS, PRIVATE_KEY, "private key" },
	{ SETTINGS_PATTERNS, PRIVATE_KEY, "private key" },
	{ SETTINGS_CERTIFICATES, PRIVATE_KEY, "no certificate" },
	{ SETTINGS_PROGRAM, "PASSWORD=hush\n", "it holds a password" },
};
/* clang-format on */

static void each_format_keeps_its_settings_and_loses_its_secrets(void **state)
{
	(void)state;
	array_each(example, examples)
		check(example, example->text);
}

static void a_refusal_names_the_place_and_quotes_nothing(void **state)
{
	(void)state;
	array_each(example, refusals) {
		auto_arena struct arena arena = { 0 };
		struct mock_host mock = mock_host(&arena);

		assert_null(filtered(&mock, example->format, example->text));
		assert_contains(mock.err.cause, example->result);
		assert_null(strstr(mock.err.cause, "hush") ?: strstr(mock.err.cause, TOKEN));
	}
}

static const char *as_windows_saves(struct arena *arena, const char *text)
{
	char *saved = arena_alloc(arena, 2 * strlen(text) + 4), *out = stpcpy(saved, "\xef\xbb\xbf");

	for (; *text; *out++ = *text++)
		if (*text == '\n')
			*out++ = '\r';
	return saved;
}

static void a_bom_and_crlf_count_as_they_do_for_the_tool(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct mock_host mock = mock_host(&arena);

	(void)state;
	array_each(example, examples)
		if (example->format < SETTINGS_GRADLE && example->format != SETTINGS_GO)
			check(example, as_windows_saves(&arena, example->text));
	assert_string_equal(filtered(&mock, SETTINGS_GO, as_windows_saves(&arena, "A=1\nB=2\n")), "B=2\r\n");
	assert_string_equal(filtered(&mock, SETTINGS_PROPERTIES, as_windows_saves(&arena, "a=1\nb=2\n")),
			    "b=2\n");
	assert_null(mock_filter(&mock, SETTINGS_NPM, "f",
				(struct bytes){ "\xff\xfe"
						"a\0=\0",
						6 })
			    .data);
	assert_contains(mock.err.cause, "UTF-16");
}

static void commits_are_unsigned_and_say_so_unless_an_agent_signs(void **state)
{
	static const char text[] = "[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = ~/k\n";
	auto_arena struct arena arena = { 0 };
	struct mock_host alone = mock_host(&arena), with_agent = mock_host(&arena);

	(void)state;
	assert_contains(filtered(&alone, SETTINGS_GIT, text), "gpgsign = false");
	assert_contains(alone.host.warnings.items[0], "unsigned; add --ssh-agent");
	assert_int_equal(alone.followed.len, 0);
	with_agent.agent = true;
	assert_contains(filtered(&with_agent, SETTINGS_GIT, text),
			"/run/hedgerow-signing/ssh/commit.gpgsign-true");
	assert_int_equal(with_agent.host.warnings.len, 0);
	assert_string_equal(strlist_join(&arena, &with_agent.followed, " "), "/h/k");
}

static void relative_paths_start_where_the_tool_starts_them(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct mock_host mock = mock_host(&arena);

	(void)state;
	filtered(&mock, SETTINGS_GIT, "[include]\npath = a\n[commit]\ntemplate = not\n");
	filtered(&mock, SETTINGS_SSH, "Include b\nUserKnownHostsFile %d/c ~/e\nIdentityFile ~/not\n");
	filtered(&mock, SETTINGS_CARGO, "include = ['g', {path = 'i'}]\nhttp.cainfo = 'j'\n");
	assert_string_equal(strlist_join(&arena, &mock.followed, " "),
			    "/h/d/a /h/.ssh/b /h/c /h/e /h/d/g /h/d/i /h/j");
}

static void a_setting_that_needs_a_withheld_variable_goes_with_a_line(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct mock_host mock = mock_host(&arena);

	(void)state;
	assert_string_equal(filtered(&mock, SETTINGS_NPM, "a=${OUT}\nb=${IN}\n"), "b=${IN}\n");
	assert_contains(mock.host.warnings.items[0], "add -e OUT");
}

/* Lines of an example in any order, and cut anywhere, so that most are broken. */
static const char *shuffled(struct arena *arena, struct rng *rng, const char *text)
{
	struct strlist lines = strlist_split(arena, text, '\n'), picked = { 0 };

	for (size_t i = 0; i < 6; i++)
		vec_push(arena, &picked, lines.items[rng_below(rng, lines.len)]);
	char *joined = strlist_join(arena, &picked, "\n");

	joined[strlen(joined) - rng_below(rng, 2) * rng_below(rng, strlen(joined))] = '\0';
	return joined;
}

static void no_token_survives_wherever_it_stands(void **state)
{
	struct rng rng = rng_seeded(13);
	size_t accepted = 0;

	(void)state;
	for (int i = 0; i < 20000; i++) {
		auto_arena struct arena arena = { 0 };
		struct mock_host mock = mock_host(&arena);
		const struct example *example = &rng_pick(&rng, examples);
		const char *text = rng_below(&rng, 2) ? example->text : shuffled(&arena, &rng, example->text);
		int at = (int)rng_below(&rng, strlen(text) + 1);

		text = arena_printf(&arena, "%.*s " TOKEN " %s", at, text, text + at);
		const char *result = filtered(&mock, example->format, text);

		accepted += !!result;
		if (strcasestr(result ?: mock.err.cause, TOKEN) ||
		    strcasestr(strlist_join(&arena, &mock.host.warnings, ""), TOKEN))
			fail_msg("format %d: %s", example->format, text);
	}
	assert_true(accepted > 5000);
}

static const char *place_of(struct arena *arena, enum settings_format format, const char *variable,
			    bool enters)
{
	struct strlist entering = { 0 }, places = { 0 };

	if (enters)
		strlist_add_all(arena, &entering, settings_variables);
	struct settings_sources sources =
		settings_sources(arena, "/h", (const char *[]){ variable, NULL }, &entering);

	vec_each(source, &sources)
		if (source->format == format)
			vec_push(arena, &places,
				 arena_printf(arena, "%s>%s%s", source->from, source->to,
					      source->unless ? "?" : ""));
	return strlist_join(arena, &places, " ");
}

static void variables_move_the_source_and_within_the_home_the_copy(void **state)
{
	auto_arena struct arena arena = { 0 };

	(void)state;
	assert_string_equal(place_of(&arena, SETTINGS_UV, "XDG_CONFIG_HOME=", true),
			    "/h/.config/uv/uv.toml>/h/.config/uv/uv.toml");
	assert_string_equal(place_of(&arena, SETTINGS_UV, "XDG_CONFIG_HOME=/h/c/", true),
			    "/h/c/uv/uv.toml>/h/c/uv/uv.toml");
	assert_string_equal(place_of(&arena, SETTINGS_UV, "XDG_CONFIG_HOME=/h/c", false),
			    "/h/c/uv/uv.toml>/h/.config/uv/uv.toml");
	assert_string_equal(place_of(&arena, SETTINGS_GIT, "GIT_CONFIG_GLOBAL=/h/../g", true),
			    "/h/../g>/h/.gitconfig");
	assert_string_equal(place_of(&arena, SETTINGS_GIT, "GIT_CONFIG_GLOBAL=/dev/null", true), "");
	assert_string_equal(place_of(&arena, SETTINGS_GO, "GOENV=off", true), "");
	assert_contains(place_of(&arena, SETTINGS_NPM, "NPM_CONFIG_USERCONFIG=~/n", true), "/h/n>/h/n ");
	assert_contains(place_of(&arena, SETTINGS_PIP, "PIP_CONFIG_FILE=/p", true),
			"pip.conf? /p>/h/.config/pip/pip.conf ");
	assert_true(settings_variable_leaves_home("CARGO_HOME", "/h/../c", "/h"));
	assert_false(settings_variable_leaves_home("CARGO_HOME", "/h/c", "/h"));
	assert_false(settings_variable_leaves_home("PIP_CONFIG_FILE", "/dev/null", "/h"));
	assert_false(settings_variable_leaves_home("OTHER", "/c", "/h"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_format_keeps_its_settings_and_loses_its_secrets),
		cmocka_unit_test(a_refusal_names_the_place_and_quotes_nothing),
		cmocka_unit_test(a_bom_and_crlf_count_as_they_do_for_the_tool),
		cmocka_unit_test(commits_are_unsigned_and_say_so_unless_an_agent_signs),
		cmocka_unit_test(relative_paths_start_where_the_tool_starts_them),
		cmocka_unit_test(a_setting_that_needs_a_withheld_variable_goes_with_a_line),
		cmocka_unit_test(no_token_survives_wherever_it_stands),
		cmocka_unit_test(variables_move_the_source_and_within_the_home_the_copy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
