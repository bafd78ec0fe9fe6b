/*
 * Questions to the user, whose answer is a live rule. A resolver gives up within seconds, so the name gets
 * its address, and it is the connection that waits.
 */
#include <stdio.h>

#include "base/text.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

enum {
	OPEN_MAX = 16,
	QUESTIONS_MAX = 100,
};

/* It is asked once in a run, and is open while its timer runs. */
struct asked {
	struct timer timer;
	struct endpoint_text rule;
	struct event event;
};

static struct asked all[QUESTIONS_MAX];
static size_t count, open_count;
static bool enabled, told_of_limit;

void ask_init(bool on)
{
	enabled = on;
}

/* As in a refusal, a name is asked about as a whole unless some of its ports are open. */
static struct endpoint_text rule_for(const struct question *question)
{
	struct question whole = { .name = question->name };
	const struct question *chosen = question->name && !rules_decide(&whole).allow ? &whole : question;
	struct endpoint_text rule;

	snprintf(rule.text, sizeof(rule.text), "%s",
		 decision_describe(&(struct decision){ .reason = REASON_NO_RULE }, chosen).add);
	return rule;
}

static struct asked *find(const char *rule)
{
	for (size_t at = 0; at < count; at++)
		if (streq(all[at].rule.text, rule))
			return &all[at];
	return NULL;
}

static bool has_room(void)
{
	if (count < QUESTIONS_MAX && open_count < OPEN_MAX)
		return true;
	if (!told_of_limit)
		report_notice(
			"more hosts are refused without a question; the limit is %d at once and %d in a run",
			OPEN_MAX, QUESTIONS_MAX);
	told_of_limit = true;
	return false;
}

bool ask_applies(const struct question *question)
{
	if (!enabled)
		return false;
	struct decision decision = rules_decide(question);

	if (decision.allow || decision.reason != REASON_NO_RULE)
		return false;
	const struct asked *asked = find(rule_for(question).text);

	return asked ? timer_running(&asked->timer) : has_room();
}

static void on_unanswered(struct timer *timer)
{
	struct asked *asked = container_of(timer, struct asked, timer);

	open_count--;
	asked->event.kind = EVENT_REFUSED;
	asked->event.reason = "no answer in 60 s";
	report_event(&asked->event);
	connections_review();
}

void ask_begin(const struct question *question)
{
	struct endpoint_text rule = rule_for(question);

	if (find(rule.text) || !has_room())
		return;
	struct asked *asked = &all[count++];

	asked->rule = rule;
	asked->event = (struct event){ EVENT_WAITING, asked->rule.text, "no rule", asked->rule.text };
	timer_start(&asked->timer, DELAY_ANSWER, on_unanswered);
	open_count++;
	report_event(&asked->event);
}

/* Returns whether the rules now answer EVENT, and did not before. */
static bool settle(struct event *event)
{
	struct endpoint host;

	if (!endpoint_parse(event->rule, strlen(event->rule), &host))
		return false;
	struct question question = question_about(&host);
	struct decision decision = rules_decide(&question);
	const char *kind = decision.allow			 ? EVENT_ALLOWED
			   : decision.reason == REASON_DENY_RULE ? EVENT_DENIED
								 : event->kind;

	if (streq(kind, event->kind))
		return false;
	event->kind = kind;
	report_event(&(struct event){ kind, event->target, "", event->rule });
	return true;
}

void ask_review(void)
{
	struct refusals refusals = report_refusals();

	vec_each(refusal, &refusals)
		settle(refusal);
	for (size_t at = 0; at < count; at++) {
		if (settle(&all[at].event) && timer_running(&all[at].timer)) {
			timer_stop(&all[at].timer);
			open_count--;
		}
	}
}

const struct event *ask_event(size_t index)
{
	return index < count ? &all[index].event : NULL;
}
