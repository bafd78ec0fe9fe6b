#include "spec/net/rule_set.h"

#include "base/text.h"
#include "spec/net/internal.h"
#include "spec/net/request_rule.h"

enum {
	SSH_PORT = 22
};

/* What the patterns that cover a host say about one port. */
struct finding {
	struct decision decision;
	const struct pattern *pattern; /* the one that allowed it */
	bool by_requests;	       /* ... through its rules with methods or paths */
};

static struct decision refusal(enum reason reason, const struct net_rule *rule)
{
	return (struct decision){ .reason = reason, .rule = rule };
}

static const struct net_rule *whole_rule(const struct rule_set *set, const struct patterns *patterns,
					 enum rule_list list, uint16_t port)
{
	for (size_t at = 0; at < patterns->len; at++) {
		const struct net_rule *rule = rule_table_port(set, patterns->items[at], port)->whole[list];

		if (rule || (rule = patterns->items[at]->every_port.whole[list]))
			return rule;
	}
	return NULL;
}

static bool has_request_denial(const struct rule_set *set, const struct patterns *patterns, uint16_t port)
{
	for (size_t at = 0; at < patterns->len; at++)
		if (patterns->items[at]->every_port.requests[RULES_DENY] ||
		    rule_table_port(set, patterns->items[at], port)->requests[RULES_DENY])
			return true;
	return false;
}

static const struct net_rule *push_limit(const struct patterns *patterns)
{
	for (size_t at = 0; at < patterns->len; at++)
		if (patterns->items[at]->pushes)
			return patterns->items[at]->pushes->rule;
	return NULL;
}

/* Beside methods and paths, a plain rule counts only for a port that it names and they do not cover. */
static struct finding find_allow(const struct rule_set *set, const struct pattern *pattern, uint16_t port)
{
	const struct port_rules *named = rule_table_port(set, pattern, port), *every = &pattern->every_port;
	const struct rule_link *requests = named->requests[RULES_ALLOW];
	const struct net_rule *rule = named->whole[RULES_ALLOW];

	if (!requests)
		requests = every->requests[RULES_ALLOW];
	if (!rule && !pattern->restriction)
		rule = every->whole[RULES_ALLOW];
	if (requests)
		rule = requests->rule;
	if (rule)
		return (struct finding){ { .allow = true, .reason = REASON_ALLOW_RULE, .rule = rule },
					 pattern,
					 requests != NULL };
	return (struct finding){ refusal(pattern->restriction ? REASON_AROUND_RULE : REASON_NO_RULE,
					 pattern->restriction) };
}

static struct finding find(const struct rule_set *set, const struct patterns *patterns, uint16_t port)
{
	const struct net_rule *denial = whole_rule(set, patterns, RULES_DENY, port),
			      *limit = push_limit(patterns);
	struct finding found = { 0 };

	if (denial)
		return (struct finding){ refusal(REASON_DENY_RULE, denial) };
	if (limit && port == SSH_PORT)
		return (struct finding){ refusal(REASON_AROUND_RULE, limit) };
	for (size_t at = 0; at < patterns->len && found.decision.reason == REASON_NO_RULE; at++)
		found = find_allow(set, patterns->items[at], port);
	if (found.decision.reason == REASON_NO_RULE && rule_table_learning(set))
		found.decision = (struct decision){ .allow = true, .reason = REASON_LEARNING };
	if (found.decision.allow) {
		found.decision.restricted =
			found.by_requests || limit || has_request_denial(set, patterns, port);
		found.decision.intercept =
			found.decision.restricted || whole_rule(set, patterns, RULES_SECRET, port);
	}
	return found;
}

/* Port 0 finds the rules for every port. Failing those, one open port is enough. */
static struct decision decide_lookup(const struct rule_set *set, const struct patterns *patterns)
{
	struct decision general = find(set, patterns, 0).decision;

	if (general.allow || general.reason == REASON_DENY_RULE)
		return general;
	for (size_t at = 0; at < patterns->len; at++) {
		for (const struct rule_link *link = patterns->items[at]->allows; link; link = link->next) {
			general = find(set, patterns, link->port).decision;
			if (general.allow)
				return general;
		}
	}
	return general;
}

static bool is_open_class(const struct question *question, bool exact)
{
	enum address_class class = address_classify(question->address);

	return !question->own && (class == ADDRESS_PUBLIC || (class == ADDRESS_PRIVATE && exact));
}

static struct decision check_address(const struct rule_set *set, const struct question *question,
				     const struct finding *by_name)
{
	struct patterns ranges;

	rule_table_for_address(set, question->address, &ranges);

	struct decision by_address = find(set, &ranges, question->port).decision;

	if (by_address.reason == REASON_DENY_RULE || by_address.reason == REASON_AROUND_RULE)
		return by_address;
	if (by_address.restricted)
		return refusal(REASON_AROUND_RULE, by_address.rule);
	if (by_address.reason == REASON_ALLOW_RULE ||
	    is_open_class(question, by_name->pattern && by_name->pattern->exact))
		return by_name->decision;
	return refusal(REASON_CLOSED_ADDRESS, NULL);
}

/* The name localhost is only a spelling of the loopback address. */
static struct question without_localhost(const struct question *question)
{
	static const struct address loopback = { { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
	struct question plain = *question;

	if (plain.name && streq(plain.name->text, "localhost")) {
		plain.name = NULL;
		plain.address = plain.address ? plain.address : &loopback;
	}
	return plain;
}

static void patterns_for(const struct rule_set *set, const struct question *question, struct patterns *found)
{
	found->len = 0;
	if (question->name)
		rule_table_for_name(set, question->name, found);
	else if (question->address)
		rule_table_for_address(set, question->address, found);
	found->items[found->len++] = rule_table_any(set);
}

static struct decision decide(const struct rule_set *set, const struct question *question)
{
	struct question asked = without_localhost(question);
	struct patterns patterns;

	if (!asked.name && !asked.address)
		return refusal(REASON_NO_RULE, NULL);
	patterns_for(set, &asked, &patterns);
	if (!asked.address && !asked.port)
		return decide_lookup(set, &patterns);

	struct finding found = find(set, &patterns, asked.port);

	if (!found.decision.allow || !asked.address)
		return found.decision;
	if (asked.name)
		return check_address(set, &asked, &found);
	if ((found.pattern && found.pattern != rule_table_any(set)) || is_open_class(&asked, false))
		return found.decision;
	return refusal(REASON_CLOSED_ADDRESS, NULL);
}

struct decision rule_set_decide(const struct rule_set *set, const struct question *question)
{
	const struct net_rule *name;
	const struct rule_set *ceiling = rule_table_ceiling(set, &name);
	struct decision own = decide(set, question);

	if (!ceiling || own.reason == REASON_DENY_RULE || decide(ceiling, question).allow)
		return own;
	return (struct decision){ .restricted = own.restricted || own.reason == REASON_AROUND_RULE,
				  .reason = REASON_CEILING,
				  .rule = name };
}

int rule_set_check_ceiling(const struct net_config *config, const char *what, const char *host, uint16_t port,
			   struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct endpoint endpoint = { 0 };

	if (!config->ceiling.file)
		return 0;
	struct rule_set *set = rule_set_new(&arena, false);

	TRY(rule_set_add_all(set, RULES_ALLOW, &config->ceiling.allow, err));
	TRY(rule_set_add_all(set, RULES_DENY, &config->deny, err));
	bool parsed = endpoint_parse_host(host, strlen(host), &endpoint);
	struct question question = question_about(&endpoint);

	question.port = port;
	if (parsed && decide(set, &question).allow)
		return 0;
	err_msg(err, EPERM, "%s %s is beyond the ceiling %s", what, host, config->ceiling.file);
	return err_remedy(err, "go without it, since only the machine's operator can change that");
}

static const struct net_rule *match_request(const struct rule_set *set, const struct pattern *pattern,
					    enum rule_list list, uint16_t port, const char *method,
					    const char *path)
{
	const struct rule_link *lists[] = { rule_table_port(set, pattern, port)->requests[list],
					    pattern->every_port.requests[list] };

	array_each(first, lists)
		for (const struct rule_link *link = *first; link; link = link->next)
			if (request_rule_matches(link->rule, list == RULES_DENY, method, path))
				return link->rule;
	return NULL;
}

struct decision rule_set_decide_request(const struct rule_set *set, const struct question *question,
					const char *method, const char *path)
{
	struct question asked = without_localhost(question);
	const struct net_rule *rule;
	struct patterns patterns;

	patterns_for(set, &asked, &patterns);
	for (size_t at = 0; at < patterns.len; at++)
		if ((rule = match_request(set, patterns.items[at], RULES_DENY, asked.port, method, path)))
			return refusal(REASON_DENY_RULE, rule);

	struct finding found = find(set, &patterns, asked.port);

	/* A host without a rule here was opened by a live rule, which has no methods or paths. */
	if (found.decision.reason == REASON_NO_RULE)
		return (struct decision){ .allow = true, .reason = REASON_ALLOW_RULE };
	if (!found.by_requests)
		return found.decision;
	rule = match_request(set, found.pattern, RULES_ALLOW, asked.port, method, path);
	if (!rule)
		return refusal(REASON_REQUEST, found.decision.rule);
	found.decision.rule = rule;
	return found.decision;
}

bool rule_set_limits_push(struct arena *arena, const struct rule_set *set, const struct question *question,
			  const char *method, const char *path, struct strlist *branches)
{
	struct question asked = without_localhost(question);
	struct patterns patterns;

	patterns_for(set, &asked, &patterns);
	for (size_t at = 0; at < patterns.len; at++)
		for (const struct rule_link *link = patterns.items[at]->pushes; link; link = link->next)
			if ((!link->port || link->port == asked.port) &&
			    request_rule_matches(link->rule, false, method, path))
				strlist_extend(arena, branches, &link->rule->push);
	return push_limit(&patterns);
}

struct question question_about(const struct endpoint *endpoint)
{
	return (struct question){ .name = endpoint->named ? &endpoint->name : NULL,
				  .address = endpoint->named ? NULL : &endpoint->address,
				  .port = endpoint->port };
}
