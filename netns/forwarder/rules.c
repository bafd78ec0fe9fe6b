#include <stdio.h>

#include "base/text.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

enum {
	LIVE_RULES_MAX = 4096
};

/* The set points into its arena, and cannot forget a rule, so a change builds the next generation. */
struct generation {
	struct arena arena;
	struct rule_set *set;
	struct net_rules live[RULE_LISTS];
};

static const struct net_config *config;
static struct generation generations[2], *current = generations;

static int build(struct generation *generation, struct err *err)
{
	const struct net_rules *fixed[RULE_LISTS] = {
		[RULES_ALLOW] = &config->allow,
		[RULES_DENY] = &config->deny,
		[RULES_SECRET] = &config->secret_hosts,
	};

	generation->set = rule_set_new(&generation->arena, config->learn);
	TRY(rule_set_bound(generation->set, &config->ceiling, err));
	for (enum rule_list list = 0; list < RULE_LISTS; list++) {
		TRY(rule_set_add_all(generation->set, list, fixed[list], err));
		TRY(rule_set_add_all(generation->set, list, &generation->live[list], err));
	}
	return 0;
}

int rules_init(const struct net_config *settings, struct err *err)
{
	config = settings;
	return build(current, err);
}

struct decision rules_decide(const struct question *question)
{
	return rule_set_decide(current->set, question);
}

bool rules_admit(const struct question *question)
{
	struct decision decision = rules_decide(question);

	if (!decision.allow)
		report_decision(AUDIT_CONNECT, &decision, question);
	return decision.allow;
}

bool rules_is_localhost(const struct endpoint *endpoint)
{
	return endpoint->named && streq(endpoint->name.text, "localhost");
}

static void add_live(struct generation *next, enum rule_list list, const char *text)
{
	vec_push(&next->arena, &next->live[list],
		 { arena_strdup(&next->arena, text),
		   list == RULES_ALLOW ? "hedgerow allow" : "hedgerow deny" });
}

/* Only a rule for one host can be asked about. */
static int check_effect(const struct generation *next, const struct host_rule *rule, struct err *err)
{
	struct question question = { .port = rule->port };

	if (rule->kind == HOST_EXACT || rule->kind == HOST_LOCALHOST)
		question.name = &rule->name;
	else if (rule->kind == HOST_RANGE && rule->prefix == ADDRESS_BITS && rule->port)
		question.address = &rule->address;
	else
		return 0;
	struct decision decision = rule_set_decide(next->set, &question);

	if (decision.allow)
		return 0;
	err_msg(err, EPERM, "%s stays refused: %s", host_rule_format(rule).text,
		decision_describe(&decision, &question).reason);
	if (decision.reason == REASON_CEILING)
		return err_remedy(err, "only the machine's operator can change that");
	return err_remedy(err,
			  "deny always wins; only a live deny rule can be taken back, by its own spelling");
}

static void warn_of_overlap(const struct net_rules *denials, const struct host_rule *rule, char *warning,
			    size_t size)
{
	struct host_rule other;
	struct err err;

	vec_each(denial, denials)
		if (host_rule_parse_ascii(denial->text, &other, &err) == 0 &&
		    host_rule_overlaps(&other, rule))
			snprintf(warning, size, "the deny rule %s still wins where it applies", denial->text);
}

static int prepare(struct generation *next, enum rule_list list, const struct host_rule *rule,
		   struct err *err)
{
	struct host_rule_text spelled = host_rule_format(rule);

	for (enum rule_list each = 0; each < RULE_LISTS; each++)
		vec_each(old, &current->live[each])
			if (!streq(old->text, spelled.text))
				add_live(next, each, old->text);
	add_live(next, list, spelled.text);
	if (next->live[RULES_ALLOW].len + next->live[RULES_DENY].len > LIVE_RULES_MAX)
		return err_msg(err, E2BIG, "a sandbox takes at most %d live rules", LIVE_RULES_MAX);
	TRY(build(next, err));
	return list == RULES_ALLOW ? check_effect(next, rule, err) : 0;
}

int rules_change(enum rule_list list, const char *text, char *warning, size_t size, struct err *err)
{
	struct generation *next = &generations[current == generations], *unused = next;
	struct host_rule rule;

	TRY(host_rule_parse_ascii(text, &rule, err));
	int r = prepare(next, list, &rule, err);

	if (r == 0) {
		unused = current;
		current = next;
	}
	arena_free(&unused->arena);
	*unused = (struct generation){ 0 };
	if (r == 0 && list == RULES_ALLOW) {
		warn_of_overlap(&config->deny, &rule, warning, size);
		warn_of_overlap(&current->live[RULES_DENY], &rule, warning, size);
	}
	return r;
}
