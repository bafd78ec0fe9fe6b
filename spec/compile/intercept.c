/* Puts the stand-ins and the run's CA into the sandbox. */
#include <sys/stat.h>

#include "base/text.h"
#include "spec/compile/variables.h"
#include "spec/request/intercept_facts.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"

#define TRUST_DIR "/run/hedgerow-ca"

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
		vec_push(compiler->arena, &compiler->plan->network.secret_hosts,
			 { *host, credential->origin });
}

/* A JVM takes the last of repeated options. */
static void point_java(struct compiler *compiler, const char *store)
{
	const char **old = find_variable(compiler, "JAVA_TOOL_OPTIONS");

	set_variable(compiler, "JAVA_TOOL_OPTIONS",
		     arena_printf(compiler->arena, "%s%s-Djavax.net.ssl.trustStore=%s",
				  old ? strchr(*old, '=') + 1 : "", old ? " " : "", store));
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
		vec_push(compiler->arena, &compiler->plan->network.secret_hosts, { *host, "a login" });
	if (facts->bundle.data)
		place_trust(compiler, facts);
	return 0;
}
