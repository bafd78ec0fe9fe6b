#include <sys/stat.h>

#include "base/text.h"
#include "spec/compile/compile.h"
#include "spec/net/endpoint.h"
#include "spec/net/rule_set.h"
#include "spec/net/synthetic_range.h"
#include "spec/policy/ceiling.h"
#include "spec/request/network_facts.h"
#include "spec/secrets/names.h"

#define LOOPBACK_HOSTS "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"

static void show(struct compiler *compiler, const char *path, const char *text)
{
	vec_push(compiler->arena, &compiler->plan->shown, { path, S_IFREG | 0644, { text, strlen(text) } });
}

/* ADDED is podman's NAME[;NAME...]:ADDRESS. */
static int pin_host(struct compiler *compiler, const char *added)
{
	struct arena *arena = compiler->arena;
	char *rest = arena_strdup(arena, added);
	struct strlist names = strlist_split(arena, strsep(&rest, ":="), ';');
	struct endpoint target = { 0 };
	struct hostname name;
	bool valid = names.len && rest && endpoint_parse_host(rest, strlen(rest), &target) && !target.named;

	vec_each(typed, &names) {
		valid = valid && hostname_parse(*typed, strlen(*typed), &name);
		if (valid)
			vec_push(arena, &compiler->plan->network.pinned,
				 { arena_strdup(arena, name.text),
				   arena_strdup(arena, address_format(&target.address).text) });
	}
	if (valid)
		return 0;
	err_msg(compiler->err, EINVAL, "--add-host %s is not NAME:ADDRESS", added);
	return err_remedy(compiler->err, "write it as db.test:10.0.0.5; to reach the host's own ports, use "
					 "--allow localhost:PORT");
}

/* Programs look their own host up, java and sudo among them, and that must not count as a refusal. */
static const char *own_names(const struct compiler *compiler)
{
	const struct facts *facts = compiler->facts;
	const char *candidates[] = {
		compiler->config->hostname ?: facts->network->hostname,
		facts->container_id && facts->image
			? arena_printf(compiler->arena, "%.12s", facts->container_id)
			: NULL,
	};
	struct strlist names = { 0 };

	array_each(name, candidates)
		if (*name && **name && !strpbrk(*name, " \t\r\n#") && !streq(*name, "localhost") &&
		    !strlist_has(&names, *name))
			vec_push(compiler->arena, &names, *name);
	if (!names.len)
		return "";
	return arena_printf(compiler->arena, "127.0.1.1\t%s\n", strlist_join(compiler->arena, &names, " "));
}

static void show_hosts(struct compiler *compiler, const char *base)
{
	struct arena *arena = compiler->arena;
	struct strlist lines = { 0 };

	vec_each(pin, &compiler->plan->network.pinned)
		vec_push(arena, &lines, arena_printf(arena, "%s\t%s\n", pin->value, pin->key));
	vec_push(arena, &lines, base);
	vec_push(arena, &lines, text_ends_with(base, "\n") ? "" : "\n");
	vec_push(arena, &lines, own_names(compiler));
	show(compiler, "/etc/hosts", strlist_join(arena, &lines, ""));
}

/* Modules such as mdns4_minimal and resolve ask daemons that are out of reach, and may end the search. */
static void show_nsswitch(struct compiler *compiler, const char *text)
{
	struct arena *arena = compiler->arena;
	struct strlist lines = strlist_split(arena, text, '\n');
	bool changed = false;

	vec_each(line, &lines) {
		const char *rest = text_after(*line, "hosts");

		if (!rest || !strspn(rest, ": \t") || streq(rest + strspn(rest, ": \t"), "files dns"))
			continue;
		*line = "hosts: files dns";
		changed = true;
	}
	if (changed)
		show(compiler, "/etc/nsswitch.conf",
		     arena_printf(arena, "%s\n", strlist_join(arena, &lines, "\n")));
}

static int share_host_network(struct compiler *compiler)
{
	const struct network_facts *facts = compiler->facts->network;
	struct net_config *network = &compiler->plan->network;

	if (network->allow.len || network->deny.len || network->publish.len || network->upstream_proxy ||
	    network->learn) {
		err_msg(compiler->err, EINVAL,
			"network rules and ports cannot be enforced with --network=host");
		return err_remedy(compiler->err, "drop that flag; --allow '*' opens every public host");
	}
	if (facts->resolv_conf)
		show(compiler, "/etc/resolv.conf", facts->resolv_conf);
	show_hosts(compiler, facts->hosts ? facts->hosts : LOOPBACK_HOSTS);
	return 0;
}

/* A policy that lists the whole environment gets just that. */
static void name_page(struct compiler *compiler)
{
	const struct env_policy *policy = &compiler->request->policy.env;
	struct strlist *env = &compiler->config->process.env;

	if (compiler->request->podman.no_network || policy->has_allow || policy->inherit == INHERIT_NONE ||
	    policy->inherit == INHERIT_MINIMAL)
		return;
	vec_each(pattern, &policy->deny)
		if (name_matches(*pattern, GATEWAY_PAGE_VARIABLE))
			return;
	vec_each(entry, env)
		if (text_after(*entry, GATEWAY_PAGE_VARIABLE "="))
			return;
	vec_push(compiler->arena, env, GATEWAY_PAGE_VARIABLE "=http://" GATEWAY_NAME "/");
}

int compile_network(struct compiler *compiler)
{
	const struct request *request = compiler->request;
	const struct network_policy *policy = &request->policy.network;
	struct net_config *network = &compiler->plan->network;

	*network = (struct net_config){
		.allow = policy->allow,
		.deny = policy->deny,
		.ceiling = ceiling_of_network(request->policy.ceiling),
		.upstream_proxy = policy->upstream_proxy,
		.stand_in_range = policy->stand_in_range,
		.learn = request->learn,
		.ask = policy->ask && !request->podman.no_network,
	};
	vec_each(entry, &policy->publish)
		vec_push(compiler->arena, &network->publish, entry->text);
	vec_each(added, &request->podman.add_hosts)
		TRY(pin_host(compiler, *added));
	vec_each(pin, &network->pinned)
		TRY(rule_set_check_ceiling(network, "--add-host's address", pin->value, 0, compiler->err));
	if (request->podman.host_network)
		return share_host_network(compiler);
	if (request->podman.no_network && (network->allow.len || network->publish.len || network->learn)) {
		err_msg(compiler->err, EINVAL,
			"--network=none cannot go with allowed hosts or published ports");
		return err_remedy(compiler->err,
				  "drop that flag; the network is closed but for what you allow");
	}
	vec_push(compiler->arena, &compiler->config->os.namespaces, { .type = "network" });
	name_page(compiler);
	show(compiler, "/etc/resolv.conf", GATEWAY_RESOLV_CONF);
	show_hosts(compiler, LOOPBACK_HOSTS);
	if (compiler->facts->network->nsswitch)
		show_nsswitch(compiler, compiler->facts->network->nsswitch);
	return net_config_to_annotations(compiler->arena, network, &compiler->config->annotations,
					 compiler->err);
}
