#include "netns/forwarder/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static struct arena arena;
static struct strlist told, limits_told;
static struct refusals refusals;
static bool overflowed;
static int launcher = -1;

void report_init(int channel)
{
	launcher = channel;
}

/* A stopped launcher must not stop the traffic, and under an engine there is none. */
static void post(uint32_t type, char *body, size_t len)
{
	struct iovec parts[] = { { &type, sizeof(type) }, { body, len } };

	sendmsg(launcher, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void report_notice(const char *format, ...)
{
	char line[MSG_BODY_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	post(MSG_NOTICE, line, strlen(line));
}

void report_event(const struct event *event)
{
	char body[MSG_BODY_MAX];

	post(MSG_EVENT, body, event_pack(event, body));
}

struct refusals report_refusals(void)
{
	return refusals;
}

static bool is_novel(struct strlist *list, const char *key)
{
	if (strlist_has(list, key))
		return false;
	if (list->len < NOTICES_MAX) {
		vec_push(&arena, list, arena_strdup(&arena, key));
		return true;
	}
	if (!overflowed)
		report_notice("more than %d targets were refused; the rest are not shown (see --audit-log)",
			      NOTICES_MAX);
	overflowed = true;
	return false;
}

const char *report_errno(int code)
{
	return code == EMFILE ? "the network is out of descriptors; raise the hard limit, 'ulimit -Hn'"
			      : strerror(code);
}

struct refusal_line refusal_line(const char *target, const char *reason, const char *add)
{
	struct refusal_line line;

	snprintf(line.text, sizeof(line.text), "refused %s (%s%s%s)", target, reason,
		 *add ? "; add --allow " : "", add);
	return line;
}

static void refuse(struct audit_decision record, const char *target, const char *add)
{
	record.novel = is_novel(&told, target);
	if (record.novel) {
		vec_push(&arena, &refusals,
			 { EVENT_REFUSED, arena_strdup(&arena, target), arena_strdup(&arena, record.reason),
			   arena_strdup(&arena, add) });
		report_notice("%s", refusal_line(target, record.reason, add).text);
		report_event(&refusals.items[refusals.len - 1]);
	}
	audit_decision(&record);
}

static struct endpoint target_of(const struct question *question)
{
	if (question->name)
		return (struct endpoint){ .named = true, .name = *question->name, .port = question->port };
	return (struct endpoint){ .address = *question->address, .port = question->port };
}

void report_refusal(const char *event, const struct question *question, const char *reason, const char *add)
{
	struct endpoint target = target_of(question);

	refuse((struct audit_decision){ event, endpoint_format_host(&target).text, reason,
					.port = target.port },
	       endpoint_format(&target).text, add);
}

void report_decision(const char *event, const struct decision *decision, const struct question *question)
{
	if (decision->allow && !audit_enabled())
		return;
	struct decision_text words = decision_describe(decision, question);
	struct endpoint target = target_of(question);

	if (decision->allow)
		audit_decision(&(struct audit_decision){ event, endpoint_format_host(&target).text,
							 words.reason, .port = target.port, .allow = true });
	else
		report_refusal(event, question, words.reason, words.add);
}

void report_bad_name(const char *bytes, size_t len)
{
	char shown[1100];

	text_escape(shown, sizeof(shown), len ? bytes : ".", len ? len : 1);
	refuse((struct audit_decision){ AUDIT_DNS, shown, "not a host name" }, shown, "");
}

void report_request(const struct intercept_record *record)
{
	struct endpoint_text host = endpoint_format_host(&record->target);
	struct audit_decision entry = { AUDIT_REQUEST, host.text,	    record->reason, record->method,
					record->path,  record->target.port, record->allow };
	char target[1320];

	snprintf(target, sizeof(target), "%s %s%s", record->method, host.text, record->path);
	if (record->allow)
		audit_decision(&entry);
	else
		refuse(entry, target, "");
}

void report_limit(const char *format, ...)
{
	char reason[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	bool novel = is_novel(&limits_told, reason);

	if (novel)
		report_notice("%s", refusal_line("a connection", reason, "").text);
	audit_decision(&(struct audit_decision){ AUDIT_CONNECT, "", reason, .novel = novel });
}

void report_failure(const struct endpoint *target, const char *why)
{
	char line[sizeof(struct endpoint_text) + 16];

	snprintf(line, sizeof(line), "cannot reach %s", endpoint_format(target).text);
	if (is_novel(&told, line))
		report_notice("%s (%s)", line, why);
}

void report_unserved(uint16_t published_port, const char *why)
{
	char line[64];

	snprintf(line, sizeof(line), "cannot reach the published port %u inside", published_port);
	if (is_novel(&told, line))
		report_notice("%s (%s)", line, why);
}
