#include "runtime/container/summary.h"

#include <signal.h>

#include <string.h>

#include "runtime/redact/redact.h"
#include "spec/paths/facts.h"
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
	state->annotations = redacted_pairs(arena, &plan->secrets, &request->podman.annotations);
	vec_each(variable, &process->env)
		vec_push(arena, &state->env_names, arena_copy(arena, *variable, strcspn(*variable, "=")));
	state->workspace = facts->files ? facts->files->workspace : facts->cwd;
	state->workdir = process->cwd;
	state->hostname = config->hostname;
	state->user = arena_printf(arena, "%u:%u", process->user.uid, process->user.gid);
	state->stop_signal = plan->stop_signal ? plan->stop_signal : SIGTERM;
	state->publish = plan->network.publish;
	state->allow = rule_texts(arena, &plan->network.allow);
	state->deny = rule_texts(arena, &plan->network.deny);
}
