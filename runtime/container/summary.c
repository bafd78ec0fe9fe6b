#include "runtime/container/summary.h"

#include <signal.h>

#include <string.h>
#include <sys/param.h>

#include "runtime/container/health.h"
#include "runtime/container/remember.h"
#include "runtime/redact/redact.h"
#include "spec/doc/doc.h"
#include "spec/paths/facts.h"
#include "spec/request/flag_values.h"
#include "spec/request/image_facts.h"

static struct pairlist redacted_pairs(struct arena *arena, const struct strlist *secrets,
				      const struct pairlist *pairs)
{
	struct strlist values = { 0 };
	struct pairlist results = { 0 };

	vec_each(pair, pairs)
		vec_push(arena, &values, pair->value);
	values = redact_texts(arena, secrets, &values);
	for (size_t i = 0; i < values.len; i++)
		if (pairlist_get(pairs, pairs->items[i].key) == pairs->items[i].value)
			vec_push(arena, &results, { pairs->items[i].key, values.items[i] });
	return results;
}

static struct strlist rule_texts(struct arena *arena, const struct net_rules *rules)
{
	struct strlist texts = { 0 };

	vec_each(rule, rules)
		vec_push(arena, &texts, rule->text);
	return texts;
}

void container_summarise(struct arena *arena, const struct request *request, const struct facts *facts,
			 const struct plan *plan, struct state *state)
{
	const struct oci_config *config = &plan->bundle.config;
	const struct oci_process *process = &config->process;

	if (facts->image && facts->image->id) {
		state->image_id = facts->image->id;
		state->image = facts->image->name ? facts->image->name : state->image;
	}
	state->command = redact_texts(arena, &plan->secrets, &process->args);
	state->labels = redacted_pairs(arena, &plan->secrets, &request->podman.labels);
	doc_each(label, facts->image ? facts->image->config.labels : NULL)
		if (label->key && label->type == DOC_STRING &&
		    !pairlist_get(&request->podman.labels, label->key))
			vec_push(arena, &state->labels, { label->key, label->text });
	state->annotations = redacted_pairs(arena, &plan->secrets, &request->podman.annotations);
	vec_each(variable, &process->env)
		vec_push(arena, &state->env_names, arena_copy(arena, *variable, strcspn(*variable, "=")));
	state->workspace = facts->files ? facts->files->workspace : facts->cwd;
	state->mount_points = (struct strlist){ 0 };
	vec_each(mount, &config->mounts)
		if (facts->image && !path_is_kernels(mount->destination))
			vec_push(arena, &state->mount_points, arena_strdup(arena, mount->destination));
	state->workdir = process->cwd;
	state->hostname = config->hostname;
	state->user = arena_printf(arena, "%u:%u", process->user.uid, process->user.gid);
	state->stop_signal = plan->stop_signal ? plan->stop_signal : SIGTERM;
	state->publish = plan->network.publish;
	state->network_mode = request->podman.host_network ? "host"
			      : request->podman.no_network ? "none"
							   : "bridge";
	state->stop_timeout = request->podman.stop_timeout;
	state->allow = rule_texts(arena, &plan->network.allow);
	state->deny = rule_texts(arena, &plan->network.deny);
}

static void add_mounts(struct arena *arena, struct doc *list, const struct request *request,
		       const struct facts *facts)
{
	vec_each(volume, &request->podman.volumes) {
		if (volume->kind != VOLUME_BIND)
			continue;
		struct doc *map = doc_add(arena, list, NULL, DOC_MAP);
		struct strlist options = strlist_split(
			arena,
			arena_printf(arena, "%s,%s,%s,%s", volume->no_exec ? "noexec" : "",
				     volume->suid ? "suid" : "nosuid", volume->dev ? "dev" : "nodev",
				     volume->shallow ? "bind" : "rbind"),
			',');

		doc_add_string(arena, map, "Type", volume->managed ? "volume" : "bind");
		doc_add_string(arena, map, "Name", volume->name ?: "");
		doc_add_string(arena, map, "Source", remember_path(arena, facts->cwd, volume->source));
		doc_add_string(arena, map, "Destination", volume->target);
		doc_add_bool(arena, map, "RW", !volume->read_only);
		doc_add_strings(arena, map, "Options", &options);
	}
}

static void add_host_config(struct arena *arena, struct doc *map, const struct request *request)
{
	const struct podman_options *options = &request->podman;
	const struct limits_policy *limits = &request->policy.limits;

	doc_add_bool(arena, map, "ReadonlyRootfs", options->read_only);
	doc_add_bool(arena, map, "Init", options->init);
	doc_add_string(arena, map, "UsernsMode", options->keep_id ? "private" : "");
	doc_add_strings(arena, map, "CapAdd", &options->cap_add);
	doc_add_strings(arena, map, "CapDrop", &options->cap_drop);
	doc_add_strings(arena, map, "ExtraHosts", &options->add_hosts);
	doc_add_int(arena, map, "Memory", (int64_t)limits->memory);
	doc_add_int(arena, map, "NanoCpus", (int64_t)(limits->cpus * 1e9));
	doc_add_int(arena, map, "PidsLimit", (int64_t)limits->pids);
}

static struct strlist shown_variables(struct arena *arena, const struct facts *facts, const struct plan *plan,
				      const struct recipe *recipe)
{
	struct strlist plain = { 0 }, shown = { 0 };

	strlist_extend(arena, &plain, &facts->image_env);
	vec_each(item, recipe)
		if (item->kind == RECIPE_PLAIN)
			vec_push(arena, &plain, item->text);
	strlist_sort(&plain);
	vec_each(variable, &plan->bundle.config.process.env)
		vec_push(arena, &shown,
			 strlist_has_sorted(&plain, *variable)
				 ? *variable
				 : arena_copy(arena, *variable, strcspn(*variable, "=")));
	return shown;
}

static void add_process(struct arena *arena, struct doc *map, const struct request *request,
			const struct image_config *image, const struct strlist *command)
{
	const struct podman_options *options = &request->podman;
	size_t first =
		MIN(options->has_entrypoint ? options->entrypoint.len : image->entrypoint.len, command->len);

	doc_add_strings(arena, map, "Entrypoint", &(struct strlist){ command->items, first });
	doc_add_strings(arena, map, "Cmd", &(struct strlist){ command->items + first, command->len - first });
	if (options->user || !options->keep_id)
		doc_add_string(arena, map, "User", options->user ?: image->user ?: "");
}

static void add_health(struct arena *arena, struct doc *map, const struct health_check *check,
		       const struct plan *plan)
{
	struct strlist test = redact_texts(arena, &plan->secrets, &check->test);

	doc_add_strings(arena, map, "Test", &test);
	doc_add_int(arena, map, "Interval", check->manual ? 0 : (int64_t)(check->interval_ms * 1000000));
	doc_add_int(arena, map, "Timeout", (int64_t)(check->timeout_ms * 1000000));
	doc_add_int(arena, map, "StartPeriod", (int64_t)(check->start_period_ms * 1000000));
	doc_add_int(arena, map, "Retries", (int64_t)check->retries);
}

void container_detail(struct arena *arena, const struct request *request, const struct facts *facts,
		      const struct plan *plan, const struct recipe *recipe, struct state *state)
{
	const struct podman_options *options = &request->podman;
	struct doc *details = doc_add(arena, NULL, NULL, DOC_MAP),
		   *config = doc_add(arena, details, "Config", DOC_MAP),
		   *top = doc_add(arena, details, "Top", DOC_MAP);
	struct strlist variables = shown_variables(arena, facts, plan, recipe);
	struct health_check check = health_choose(arena, request, facts);

	state->details = details;
	state->keep_id = options->keep_id;
	state->checked = check.test.len;
	state->restart = restart_policy_name(options->restart);
	state->restart_limit = options->restart_limit;
	state->log_driver = options->log_driver;
	state->log_size = options->log_size;
	doc_add_strings(arena, config, "Env", &variables);
	if (facts->image)
		add_process(arena, config, request, &facts->image->config, &state->command);
	if (state->checked)
		add_health(arena, doc_add(arena, config, "Healthcheck", DOC_MAP), &check, plan);
	add_host_config(arena, doc_add(arena, details, "HostConfig", DOC_MAP), request);
	add_mounts(arena, doc_add(arena, top, "Mounts", DOC_LIST), request, facts);
	if (facts->image && facts->image->digest)
		doc_add_string(arena, top, "ImageDigest",
			       arena_printf(arena, "sha256:%s", facts->image->digest));
}
