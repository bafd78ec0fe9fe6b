#include "spec/convert/mcp.h"

#include "base/text.h"
#include "spec/secrets/names.h"

struct wrapper {
	struct arena *arena;
	const struct mcp_rewrite *rewrite;
	const struct doc *server;
	struct strlist args;
	struct doc env;
	struct err *err;
};

static int refuse(const struct wrapper *wrapper, const struct doc *at, const char *why)
{
	return err_msg(wrapper->err, EINVAL, "%s:%u: server '%s': %s", wrapper->rewrite->name, at->line,
		       wrapper->server->key, why);
}

static void copy_member(struct arena *arena, struct doc *parent, const struct doc *member)
{
	struct doc *copy = doc_add(arena, parent, NULL, DOC_NULL);

	*copy = *member;
	copy->next = NULL;
}

/*
 * Any user can read arguments, and under its own name a variable such as LD_PRELOAD or HOME would act on
 * hedgerow itself, which is not confined.
 */
static int wrap_env(struct wrapper *wrapper, const struct doc *env)
{
	if (env && env->type != DOC_MAP && env->type != DOC_NULL)
		return refuse(wrapper, env, "'env' is not an object");
	doc_each(variable, env) {
		if (!name_is_valid(variable->key, true) || !variable->text || variable->type == DOC_NULL)
			return refuse(wrapper, variable, "expected a variable's name with one value");
		vec_push(wrapper->arena, &wrapper->args, "-e");
		vec_push(wrapper->arena, &wrapper->args, variable->key);
		doc_add_string(wrapper->arena, &wrapper->env,
			       arena_printf(wrapper->arena, NAME_CARRIER "%s", variable->key),
			       variable->text);
	}
	return 0;
}

static int wrap_command(struct wrapper *wrapper)
{
	const char *command = doc_get_string(wrapper->server, "command");
	const struct doc *args = doc_get(wrapper->server, "args");

	if (!command || !*command)
		return refuse(wrapper, wrapper->server, "expected a 'command' string, or a 'url'");
	if (args && args->type != DOC_LIST && args->type != DOC_NULL)
		return refuse(wrapper, args, "'args' is not a list");
	strlist_add_all(wrapper->arena, &wrapper->args, (const char *[]){ "--", command, NULL });
	doc_each(arg, args) {
		if (!arg->text || arg->type == DOC_NULL)
			return refuse(wrapper, arg, "an argument is not a string");
		vec_push(wrapper->arena, &wrapper->args, arg->text);
	}
	return 0;
}

static int wrap_local(struct wrapper *wrapper, struct doc *out)
{
	struct arena *arena = wrapper->arena;

	strlist_add_all(arena, &wrapper->args, (const char *[]){ "run", "-i", NULL });
	strlist_extend(arena, &wrapper->args, wrapper->rewrite->flags);
	strlist_add_all(arena, &wrapper->args, (const char *[]){ "--preset", "mcp-server", NULL });
	TRY(wrap_env(wrapper, doc_get(wrapper->server, "env")));
	TRY(wrap_command(wrapper));
	doc_add_string(arena, out, "command", wrapper->rewrite->program);
	doc_add_strings(arena, out, "args", &wrapper->args);
	if (wrapper->env.first)
		copy_member(arena, out, &wrapper->env);
	doc_each(member, wrapper->server) {
		if (streq(member->key, "envFile") || streq(member->key, "cwd"))
			return refuse(wrapper, member,
				      "'envFile' and 'cwd' would act on hedgerow itself; remove them");
		if (!streq(member->key, "command") && !streq(member->key, "args") &&
		    !streq(member->key, "env"))
			copy_member(arena, out, member);
	}
	return 0;
}

static int keep_server(struct wrapper *wrapper, struct doc *servers)
{
	const struct doc *server = wrapper->server, *helper = doc_get(server, "headersHelper");

	if (helper)
		return refuse(wrapper, helper,
			      "'headersHelper' is a command that would run unconfined; use 'headers'");
	if (!doc_get_string(server, "url") || doc_get(server, "command"))
		return wrap_local(wrapper, doc_add(wrapper->arena, servers, server->key, DOC_MAP));
	copy_member(wrapper->arena, servers, server);
	return 0;
}

int mcp_rewrite(struct arena *arena, struct mcp_rewrite *rewrite, struct err *err)
{
	const struct doc *servers = doc_get(rewrite->config, "mcpServers");

	if (!servers || servers->type != DOC_MAP)
		return err_msg(err, EINVAL, "%s:%u: expected an object under 'mcpServers'", rewrite->name,
			       (servers ? servers : rewrite->config)->line);
	rewrite->result = doc_add(arena, NULL, NULL, DOC_MAP);
	struct doc *kept = doc_add(arena, rewrite->result, "mcpServers", DOC_MAP);

	doc_each(server, servers) {
		struct wrapper wrapper = { arena, rewrite, server, .env = { DOC_MAP, .key = "env" },
					   .err = err };

		if (!strlist_has(rewrite->kept, server->key))
			vec_push(arena, &rewrite->notes,
				 arena_printf(arena, "left out the server '%s', which is not in mcp_servers",
					      server->key));
		else if (doc_get(kept, server->key))
			return refuse(&wrapper, server, "the name is repeated");
		else
			TRY(keep_server(&wrapper, kept));
	}
	vec_each(name, rewrite->kept)
		if (!doc_get(servers, *name))
			vec_push(arena, &rewrite->notes,
				 arena_printf(arena, "mcp_servers names '%s', which %s does not have", *name,
					      rewrite->name));
	return 0;
}
