/* A decision in words, for the user and the audit log. */
#include <stdio.h>

#include "spec/net/request_rule.h"
#include "spec/net/rule_set.h"

static void describe_rule(struct decision_text *out, const char *lead, const struct net_rule *rule)
{
	auto_arena struct arena arena = { 0 };
	const char *shown = rule ? request_rule_format(&arena, rule) : "a live rule";

	if (rule && rule->origin)
		snprintf(out->reason, sizeof(out->reason), "%s %s (%s)", lead, shown, rule->origin);
	else
		snprintf(out->reason, sizeof(out->reason), "%s %s", lead, shown);
}

static void suggest_address(struct decision_text *out, const struct question *question)
{
	struct endpoint endpoint = { .address = address_judged(question->address), .port = question->port };

	snprintf(out->add, sizeof(out->add), "%s", endpoint_format(&endpoint).text);
}

static void describe_missing(struct decision_text *out, const struct question *question)
{
	snprintf(out->reason, sizeof(out->reason), "no rule");
	if (question->name && question->port)
		snprintf(out->add, sizeof(out->add), "%s:%u", question->name->text, question->port);
	else if (question->name)
		snprintf(out->add, sizeof(out->add), "%s", question->name->text);
	else if (question->address)
		suggest_address(out, question);
}

static void describe_closed(struct decision_text *out, const struct question *question)
{
	struct question closed = *question;
	struct address loopback = address_from_v4("\x7f\0\0\1");

	if (!closed.address)
		closed.address = &loopback;

	enum address_class class = address_classify(closed.address);
	struct address_text shown = address_format(closed.address);

	if (closed.own && class >= ADDRESS_PRIVATE)
		snprintf(out->reason, sizeof(out->reason), "%s is this machine's own address", shown.text);
	else
		snprintf(out->reason, sizeof(out->reason), "%s is a %s address", shown.text,
			 address_class_name(class));
	suggest_address(out, &closed);
}

struct decision_text decision_describe(const struct decision *decision, const struct question *question)
{
	struct decision_text out = { "", "" };

	switch (decision->reason) {
	case REASON_NO_RULE:
		describe_missing(&out, question);
		break;
	case REASON_CLOSED_ADDRESS:
		describe_closed(&out, question);
		break;
	case REASON_DENY_RULE:
		describe_rule(&out, "denied by", decision->rule);
		break;
	case REASON_AROUND_RULE:
		if (decision->rule)
			describe_rule(&out, "open only through", decision->rule);
		else
			snprintf(out.reason, sizeof(out.reason), "its address has method or path rules");
		break;
	case REASON_REQUEST:
		describe_rule(&out, "outside the rule", decision->rule);
		break;
	case REASON_CEILING:
		snprintf(out.reason, sizeof(out.reason), "beyond the ceiling %s", decision->rule->text);
		break;
	case REASON_ALLOW_RULE:
		describe_rule(&out, "allowed by", decision->rule);
		break;
	case REASON_LEARNING:
		snprintf(out.reason, sizeof(out.reason), "learning");
		break;
	}
	return out;
}
