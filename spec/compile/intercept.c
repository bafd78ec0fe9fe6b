/* Puts the stand-ins and the run's CA into the sandbox. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/compile/variables.h"
#include "spec/net/rule_set.h"
#include "spec/request/intercept_facts.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"

const char *const trust_variables[] = {
	"SSL_CERT_FILE",
	"CURL_CA_BUNDLE",
	"REQUESTS_CA_BUNDLE",
	"PIP_CERT",
	"GIT_SSL_CAINFO",
	"AWS_CA_BUNDLE",
	"CARGO_HTTP_CAINFO",
	"DENO_CERT",
	"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
	TRUST_EXTRA_VARIABLE,
	NULL,
};

const char **find_variable(const struct compiler *compiler, const char *name)
{
	vec_each(entry, &compiler->config->process.env) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			return entry;
	}
	return NULL;
}

void set_variable(struct compiler *compiler, const char *name, const char *value)
{
	const char **entry = find_variable(compiler, name);

	if (name_in(&compiler->request->policy.env.deny, name))
		return;
	if (!entry)
		entry = vec_add(compiler->arena, &compiler->config->process.env);
	*entry = arena_printf(compiler->arena, "%s=%s", name, value);
}

static void show(struct compiler *compiler, const char *path, mode_t mode, struct bytes content)
{
	vec_push(compiler->arena, &compiler->plan->shown, { path, S_IFREG | mode, content });
}

static void replace_in_entry(struct arena *arena, const char **entry, const struct stand_in *stand_in)
{
	const char *equals = strchrnul(*entry, '=');

	if (strstr(equals, stand_in->value))
		*entry = arena_printf(arena, "%.*s%s", (int)(equals - *entry), *entry,
				      arena_replace(arena, equals, stand_in->value, stand_in->text));
}

/* Other variables may hold the same value, as GH_TOKEN often does GITHUB_TOKEN's. */
static void hide_value(struct compiler *compiler, const struct stand_in *stand_in)
{
	if (!stand_in->value || strlen(stand_in->value) < SECRET_LEN_MIN)
		return;
	vec_each(entry, &compiler->config->process.env)
		replace_in_entry(compiler->facts->secret_arena, entry, stand_in);
	vec_push(compiler->arena, &compiler->plan->secrets, stand_in->value);
}

/* A server that takes https often takes plain HTTP too, and a stranger's login could go there. */
static void intercept_host(struct compiler *compiler, const char *host, const char *origin)
{
	struct net_rules *hosts = &compiler->plan->network.secret_hosts;

	vec_push(compiler->arena, hosts, { host, origin });
	if (text_ends_with(host, ":443"))
		vec_push(compiler->arena, hosts,
			 { arena_printf(compiler->arena, "%.*s80", (int)strlen(host) - 3, host), origin });
}

static void place_stand_in(struct compiler *compiler, const struct stand_in *stand_in)
{
	const struct credential *credential = stand_in->credential;
	const char *content =
		arena_printf(compiler->arena, "%s%s", stand_in->text, stand_in->newline ? "\n" : "");

	if (credential->env)
		set_variable(compiler, credential->env, stand_in->text);
	else if (stand_in->path)
		show(compiler, stand_in->path, 0400, (struct bytes){ content, strlen(content) });
	vec_each(host, &credential->hosts)
		intercept_host(compiler, *host, credential->origin);
}

/* A JVM takes the last of repeated options. */
static void point_java(struct compiler *compiler, const char *store)
{
	const char **old = find_variable(compiler, "JAVA_TOOL_OPTIONS");

	set_variable(compiler, "JAVA_TOOL_OPTIONS",
		     arena_printf(compiler->arena, "%s%s-Djavax.net.ssl.trustStore=%s",
				  old ? strchr(*old, '=') + 1 : "", old ? " " : "", store));
}

/* The home's own database stays in use, and never holds the CA. The run's stands beside it. */
static void point_nss(struct compiler *compiler, const struct intercept_facts *facts)
{
	show(compiler, TRUST_DIR "/cert9.db", 0444, facts->nss);
	if (!facts->nss_folder || strpbrk(facts->nss_folder, "'\\\n"))
		return;
	if (facts->nss_folder_is_new)
		bundle_mount(compiler->arena, &compiler->plan->bundle, "tmpfs", "tmpfs", facts->nss_folder,
			     "nosuid,nodev,size=16m,mode=777");
	const char *list = arena_printf(compiler->arena,
					"library=\nname=NSS Internal PKCS #11 Module\n"
					"parameters=configdir='sql:%s'\n"
					"NSS=Flags=internal,critical trustOrder=75 cipherOrder=100 "
					"slotParams=(1={slotFlags=[ECC,RSA,DSA,DH,RC2,RC4,DES,RANDOM,SHA1,"
					"MD5,MD2,SSL,TLS,AES,Camellia,SEED,"
					"SHA256,SHA512] askpw=any timeout=30})\n\n"
					"library=libsoftokn3.so\nname=hedgerow\n"
					"parameters=configdir='sql:" TRUST_DIR
					"' tokenDescription='hedgerow' flags=readOnly,noKeyDB\n\n",
					facts->nss_folder);

	show(compiler, path_join(compiler->arena, facts->nss_folder, NSS_LIST), 0444,
	     (struct bytes){ list, strlen(list) });
}

/*
 * The system's stores are replaced for programs that run with an empty environment, and the variables serve
 * those that bring roots of their own. They name the system's path if there is one, which a nested sandbox
 * sees too.
 */
static void place_trust(struct compiler *compiler, const struct intercept_facts *facts)
{
	const char *bundle =
		facts->system_bundles.len ? facts->system_bundles.items[0] : TRUST_DIR "/bundle.pem";
	const char *java = facts->system_java.len ? facts->system_java.items[0] : TRUST_DIR "/cacerts";

	vec_each(path, &facts->system_bundles)
		show(compiler, *path, 0444, facts->bundle);
	vec_each(path, &facts->system_java)
		show(compiler, *path, 0444, facts->java);
	if (!facts->system_bundles.len)
		show(compiler, bundle, 0444, facts->bundle);
	if (!facts->system_java.len)
		show(compiler, java, 0444, facts->java);
	show(compiler, TRUST_DIR "/extra.pem", 0444, facts->extra);
	for (const char *const *name = trust_variables; *name; name++)
		set_variable(compiler, *name,
			     streq(*name, TRUST_EXTRA_VARIABLE) ? TRUST_DIR "/extra.pem" : bundle);
	/* With a cafile, npm and pnpm leave out node's additions too. */
	if (facts->of_settings.len)
		set_variable(compiler, "npm_config_cafile", bundle);
	point_java(compiler, java);
	point_nss(compiler, facts);
}

/* The big forges also serve ssh under these names, which a rule for their own does not cover. */
static void warn_of_ssh(struct compiler *compiler, const struct rule_set *rules, const struct net_rule *limit)
{
	static const char *const labels[] = { "ssh", "altssh" };
	struct host_rule host;
	struct hostname name;

	if (!limit->push.len || host_rule_parse_ascii(limit->text, &host, compiler->err) < 0 ||
	    host.kind != HOST_EXACT)
		return;
	array_each(label, labels) {
		const char *text = arena_printf(compiler->arena, "%s.%s", *label, host.name.text);
		struct decision decision = hostname_parse(text, strlen(text), &name)
						   ? rule_set_decide(rules, &(struct question){ &name })
						   : (struct decision){ 0 };

		if (decision.allow && !decision.restricted)
			vec_push(compiler->arena, &compiler->plan->warnings,
				 arena_printf(compiler->arena,
					      "push (%s) does not limit ssh to %s; add --deny %s",
					      limit->origin, text, text));
	}
}

static int check_push_limits(struct compiler *compiler)
{
	const struct policy *policy = &compiler->request->policy;
	auto_arena struct arena scratch = { 0 };

	if (!policy->ssh_agent)
		return 0;
	struct rule_set *rules = rule_set_new(&scratch, false);

	TRY(rule_set_add_all(rules, RULES_ALLOW, &policy->network.allow, compiler->err));
	TRY(rule_set_add_all(rules, RULES_DENY, &policy->network.deny, compiler->err));
	vec_each(rule, &policy->network.allow)
		warn_of_ssh(compiler, rules, rule);
	return 0;
}

int compile_intercept(struct compiler *compiler)
{
	const struct intercept_facts *facts = compiler->facts->intercept;

	if (!facts)
		return 0;
	vec_each(stand_in, &facts->stand_ins)
		hide_value(compiler, stand_in);
	vec_each(stand_in, &facts->stand_ins)
		place_stand_in(compiler, stand_in);
	vec_each(host, &facts->login_hosts)
		intercept_host(compiler, *host, "a login");
	if (facts->bundle.data)
		place_trust(compiler, facts);
	return check_push_limits(compiler);
}
