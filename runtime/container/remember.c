#include "runtime/container/remember.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/redact/redact.h"
#include "spec/doc/json.h"
#include "spec/env/env.h"
#include "spec/policy/fields.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"

struct writer {
	struct arena *arena;
	const struct request *request;
	const struct facts *facts;
	struct memory *memory;
	struct pairlist launcher;
	struct redactor *redactor;
	bool redacted;
};

static void add(struct writer *writer, enum recipe_kind kind, const char *text)
{
	vec_push(writer->arena, &writer->memory->recipe, { kind, arena_strdup(writer->arena, text) });
}

static void note_redaction(void *context, const char *bytes, size_t len)
{
	((struct writer *)context)->redacted |= memmem(bytes, len, REDACTED, strlen(REDACTED)) != NULL;
}

static bool shows_secret(struct writer *writer, const char *text)
{
	writer->redacted = false;
	redactor_feed(writer->redactor, text, strlen(text));
	redactor_end(writer->redactor);
	return (writer->redacted && !strstr(text, REDACTED)) || value_looks_secret(text);
}

static bool is_secret(const struct writer *writer, const struct pair *variable)
{
	const struct policy *policy = &writer->request->policy;

	static const char *const switches[] = { "", "0", "1", "true", "false", "yes", "no", "on", "off" };

	array_each(word, switches)
		if (strcasecmp(variable->value, *word) == 0)
			return false;
	return (name_looks_secret(variable->key) || value_looks_secret(variable->value) ||
		policy_credential(policy, variable->key) || name_in(&policy->env.deny, variable->key));
}

static void hold(struct writer *writer, const struct pair *variable)
{
	if (variable->value && is_secret(writer, variable))
		vec_push(writer->arena, &writer->memory->secrets,
			 { arena_strdup(writer->arena, variable->key),
			   arena_strdup(writer->arena, variable->value) });
}

static const struct pair *secret_at(const struct pairlist *secrets, const char *text)
{
	vec_each(secret, secrets)
		if (*secret->value == *text && text_after(text, secret->value) &&
		    strlen(secret->value) >= SECRET_LEN_MIN &&
		    pairlist_get(secrets, secret->key) == secret->value)
			return secret;
	return NULL;
}

/* TEXT with the names of variables in place of their secret values, or NULL if it holds any other secret. */
static const char *concealed(struct writer *writer, const char *text)
{
	struct strlist parts = { 0 }, plain = { 0 };
	const char *from = text;

	for (const char *at = text; *at;) {
		const struct pair *secret = secret_at(&writer->memory->secrets, at);

		if (!secret && *at != *RECIPE_MARK) {
			at++;
			continue;
		}
		vec_push(writer->arena, &plain, arena_copy(writer->arena, from, (size_t)(at - from)));
		vec_push(writer->arena, &parts,
			 arena_printf(writer->arena, "%s" RECIPE_MARK "%s" RECIPE_MARK,
				      plain.items[plain.len - 1], secret ? secret->key : ""));
		from = at += secret ? strlen(secret->value) : 1;
	}
	vec_push(writer->arena, &plain, from);
	vec_push(writer->arena, &parts, from);
	return shows_secret(writer, strlist_join(writer->arena, &plain, "${X}"))
		       ? NULL
		       : strlist_join(writer->arena, &parts, "");
}

static void add_concealed(struct writer *writer, enum recipe_kind kind, const char *text, const char *what)
{
	const char *safe = concealed(writer, text);

	add(writer, safe ? kind : RECIPE_LOST, safe ?: what);
}

static void add_variable(struct writer *writer, const struct pair *variable)
{
	const char *value = is_secret(writer, variable) ? NULL : concealed(writer, variable->value);

	add(writer, value ? RECIPE_PLAIN : RECIPE_PASSED,
	    value ? arena_printf(writer->arena, "%s=%s", variable->key, value) : variable->key);
	if (!value && !is_secret(writer, variable))
		vec_push(writer->arena, &writer->memory->secrets,
			 { variable->key, arena_strdup(writer->arena, variable->value) });
}

static bool passes(const char *pattern, const char *name)
{
	return name_matches(pattern, name) && !(strchr(pattern, '*') && name_is_proxy(name));
}

/* A user names a variable, and not its value, to keep that out of sight, so it counts as a secret. */
static void add_matching(struct writer *writer, const char *pattern, enum recipe_kind kind)
{
	vec_each(variable, &writer->launcher) {
		if (!passes(pattern, variable->key))
			continue;
		if (!name_is_minimal(variable->key))
			add(writer, kind, variable->key);
		else if (kind == RECIPE_PASSED)
			add_variable(writer, variable);
	}
}

static bool is_overridden(const struct writer *writer, const struct pair *variable)
{
	const struct pairlist *given = &writer->facts->env->given;

	for (const struct pair *later = variable + 1; later < given->items + given->len; later++)
		if (later->value ? streq(later->key, variable->key)
				 : passes(later->key, variable->key) &&
					   pairlist_get(&writer->launcher, variable->key))
			return true;
	return false;
}

static void add_filed(struct writer *writer, const struct pair *variable)
{
	if (is_overridden(writer, variable))
		return;
	add(writer, RECIPE_FILED, variable->key);
	vec_push(
		writer->arena, &writer->memory->filed,
		{ arena_strdup(writer->arena, variable->key), arena_strdup(writer->arena, variable->value) });
}

static void add_variables(struct writer *writer)
{
	const struct pairlist *given = &writer->facts->env->given;
	const struct request *request = writer->request;
	size_t filed = given->len - request->podman.env.len;

	for (size_t i = 0; i < given->len; i++)
		if (!given->items[i].value)
			add_matching(writer, given->items[i].key, RECIPE_PASSED);
		else if (i < filed)
			add_filed(writer, &given->items[i]);
		else if (!strchr(request->podman.env.items[i - filed], '='))
			add(writer, RECIPE_PASSED, given->items[i].key);
		else
			add_variable(writer, &given->items[i]);
	vec_each(pattern, &request->policy.env.pass)
		add_matching(writer, *pattern, RECIPE_NEEDED);
	vec_each(credential, &request->policy.credentials)
		if (credential->env)
			add_matching(writer, credential->env, RECIPE_NEEDED);
}

const char *remember_path(struct arena *arena, const char *cwd, const char *path)
{
	return resolve_path(&(struct resolver){ arena }, path_from(arena, cwd, path)).path;
}

static void add_path(struct writer *writer, const char *path)
{
	if (!path || path_is_kernels(path_absolute(writer->arena, writer->facts->cwd, path)))
		return;
	add(writer, RECIPE_PATH, path);
	add(writer, RECIPE_PLACE, remember_path(writer->arena, writer->facts->cwd, path));
}

static void add_policy_path(struct writer *writer, const char *text)
{
	const struct facts *facts = writer->facts;

	if (text)
		add_path(writer,
			 policy_path(writer->arena, &writer->request->policy, facts->home, facts->cwd, text));
}

static void add_paths(struct writer *writer)
{
	const struct request *request = writer->request;
	const struct filesystem_policy *files = &request->policy.filesystem;
	const struct entries *grants[] = { &files->allow_write, &files->allow_read, &files->allow_sockets };
	const char *singles[] = { request->podman.rootfs, request->audit_log, request->podman.pidfile,
				  request->podman.supervisor_pidfile };

	array_each(path, singles)
		add_path(writer, *path);
	vec_each(volume, &request->podman.volumes)
		add_path(writer, volume->source);
	vec_each(path, &request->podman.env_files)
		add_path(writer, *path);
	vec_each(path, &request->untrusted_env_files)
		add_path(writer, *path);
	vec_each(path, &request->skills)
		add_path(writer, *path);
	add_path(writer, request->policy.config);
	add_policy_path(writer, files->workspace ? "." : NULL);
	array_each(list, grants)
		vec_each(entry, *list)
			add_policy_path(writer, entry->text);
	vec_each(credential, &request->policy.credentials)
		add_policy_path(writer, credential->file);
}

static void add_policy(struct writer *writer)
{
	const struct policy *own = writer->request->own_policy ?: &writer->request->policy;
	struct policy policy = *own;
	const char *login_end = strrchr(policy.network.upstream_proxy ?: "", '@');

	policy.env.set = (struct pairlist){ 0 };
	vec_each(variable, &own->env.set)
		if (is_secret(writer, variable) || shows_secret(writer, variable->value))
			add(writer, RECIPE_SET, variable->key);
		else
			vec_push(writer->arena, &policy.env.set, *variable);
	if (login_end) {
		add(writer, RECIPE_PROXY, login_end);
		policy.network.upstream_proxy = NULL;
	}
	vec_each(path, &policy.sources) {
		add(writer, RECIPE_SOURCE, *path);
		if (login_end || policy.env.set.len < own->env.set.len)
			add_path(writer, *path);
	}
	add(writer, RECIPE_POLICY,
	    json_format(writer->arena, policy_encode(writer->arena, &policy, ENCODE_TO_KEEP), false).data);
}

static void add_command_line(struct writer *writer)
{
	vec_each(flag, &writer->request->flags) {
		const char *text = arena_printf(writer->arena, "--%s=%s", flag->key, flag->value);

		if (streq(flag->key, "entrypoint") || streq(flag->key, "health-cmd"))
			add_concealed(writer, RECIPE_FLAG, text,
				      arena_printf(writer->arena, "--%s", flag->key));
		else
			add(writer, RECIPE_FLAG,
			    arena_replace(writer->arena, text, RECIPE_MARK, RECIPE_MARK RECIPE_MARK));
	}
	vec_each(word, &writer->request->command)
		add_concealed(writer, RECIPE_WORD, *word, "the command");
}

void remember(struct arena *arena, const struct request *request, const struct facts *facts,
	      const struct plan *plan, struct memory *memory)
{
	struct writer writer = { arena, request, facts, memory };
	auto_arena struct arena scratch = { 0 };

	writer.redactor = redactor_new(&scratch, &plan->secrets, note_redaction, &writer);
	for (const char *const *entry = facts->environ; *entry; entry++)
		if (strchr(*entry, '='))
			vec_push(
				&scratch, &writer.launcher,
				{ arena_copy(arena, *entry, strcspn(*entry, "=")), strchr(*entry, '=') + 1 });
	vec_each(variable, &writer.launcher)
		hold(&writer, variable);
	vec_each(variable, &facts->env->given)
		hold(&writer, variable);
	add(&writer, RECIPE_CWD, facts->cwd);
	add_command_line(&writer);
	add_policy(&writer);
	add_variables(&writer);
	add_paths(&writer);
}
