#include "netns/forwarder/ssh.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

enum {
	DIALLED_MAX = 256
};

static struct watch agent;
static struct endpoint dialled[DIALLED_MAX]; /* a ring */
static size_t dialled_count;
static bool hint_is_due;

static bool was_dialled(const struct endpoint *host)
{
	for (size_t at = 0; at < dialled_count && at < DIALLED_MAX; at++)
		if (dialled[at].port == host->port && endpoint_same_host(&dialled[at], host))
			return true;
	return false;
}

void ssh_note(const struct endpoint *target, const char *opening, size_t len)
{
	if (len < 4 || memcmp(opening, "SSH-", 4) != 0)
		return;
	if (hint_is_due)
		report_notice("ssh to %s has none of your keys; to log in with them, add --ssh-agent",
			      endpoint_format(target).text);
	hint_is_due = false;
	if (agent.ready && !was_dialled(target))
		dialled[dialled_count++ % DIALLED_MAX] = *target;
}

static bool names_its_host(const struct net_rule *rule)
{
	return rule && !strchr(rule->text, '*');
}

/* A wildcard leaves a name closed if its address is private, and only a connection shows that it is not. */
static struct ssh_verdict judge(const struct endpoint *host)
{
	struct question question = question_about(host);
	struct decision decision = rules_decide(&question);

	if (decision.restricted)
		decision = (struct decision){ .reason = REASON_AROUND_RULE, .rule = decision.rule };
	struct ssh_verdict verdict = { decision.allow, decision_describe(&decision, &question) };

	if (verdict.allow && !names_its_host(decision.rule) && !was_dialled(host)) {
		verdict = (struct ssh_verdict){ .words.reason =
							"behind a jump host, a wildcard is not enough" };
		snprintf(verdict.words.add, sizeof(verdict.words.add), "%s", endpoint_format(host).text);
	}
	return verdict;
}

static void on_question(struct watch *watch, uint32_t events)
{
	auto_msg struct msg question = { 0 };
	struct endpoint *host = (struct endpoint *)question.body;
	const uint32_t *index = (const uint32_t *)question.body;

	(void)events;
	if (msg_receive(watch->fd, &question) < 0) {
		loop_close(watch);
	} else if (question.type == SSH_ASK_VERDICT) {
		host->name.text[HOSTNAME_MAX] = '\0';
		struct ssh_verdict verdict = judge(host);

		msg_send(watch->fd, question.type, &verdict, sizeof(verdict));
	} else {
		bool exists = *index < dialled_count && *index < DIALLED_MAX;

		msg_send(watch->fd, question.type, &dialled[exists ? *index : 0],
			 exists ? sizeof(*dialled) : 0);
	}
}

int ssh_start(int channel, bool keyless)
{
	hint_is_due = keyless;
	return channel < 0 ? 0 : loop_add(&agent, channel, EPOLLIN, on_question);
}
