#include "netns/forwarder/audit.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "netns/forwarder/report.h"
#include "spec/doc/json.h"

static int log_fd = -1;
static uint64_t dropped, refusals;
static uint64_t paid_until; /* each refusal costs a share of a second, and the burst is the credit */
static bool torn, warned;

void audit_init(int fd)
{
	log_fd = fd;
	/* gmtime reads the zone file at its first call, and later there are no files. */
	if (fd >= 0)
		tzset();
}

bool audit_enabled(void)
{
	return log_fd >= 0;
}

static struct doc *begin(struct arena *arena, const char *event)
{
	struct doc *record = doc_add(arena, NULL, NULL, DOC_MAP);
	struct timespec now;
	struct tm parts;
	char seconds[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(seconds, sizeof(seconds), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
	doc_add_string(arena, record, "time",
		       arena_printf(arena, "%s.%03ldZ", seconds, now.tv_nsec / 1000000));
	doc_add_string(arena, record, "event", event);
	return record;
}

/* One write for each record, so that sandboxes which share a log do not mix their lines. */
static bool emit(struct arena *arena, const struct doc *record)
{
	struct bytes line = json_format(arena, record, false);

	if (torn)
		torn = write(log_fd, "\n", 1) != 1;
	ssize_t wrote = torn ? -1 : write(log_fd, line.data, line.len);

	if (wrote == (ssize_t)line.len)
		return true;
	if (!warned)
		report_notice("the audit log is losing records: %s",
			      report_errno(wrote < 0 ? errno : ENOSPC));
	warned = true;
	torn |= wrote > 0;
	return false;
}

static void emit_dropped(struct arena *arena)
{
	if (!dropped)
		return;
	struct doc *record = begin(arena, "dropped");

	doc_add_int(arena, record, "count", (int64_t)dropped);
	if (emit(arena, record))
		dropped = 0;
}

static bool ration(void)
{
	const uint64_t cost = 1000 / REFUSALS_PER_SECOND, now = now_ms();

	paid_until = paid_until > now ? paid_until : now;
	if (refusals >= REFUSALS_MAX || paid_until - now >= REFUSALS_BURST * cost)
		return false;
	paid_until += cost;
	refusals++;
	return true;
}

void audit_decision(const struct audit_decision *decision)
{
	auto_arena struct arena arena = { 0 };

	if (log_fd < 0)
		return;
	if (!decision->allow && !decision->novel && !ration()) {
		dropped++;
		return;
	}
	if (!decision->allow)
		emit_dropped(&arena);
	struct doc *record = begin(&arena, decision->event);

	array_each(field, decision->more)
		if (field->value)
			doc_add_string(&arena, record, field->key, field->value);
	if (decision->host)
		doc_add_string(&arena, record, "host", decision->host);
	if (decision->port)
		doc_add_int(&arena, record, "port", decision->port);
	if (decision->method) {
		doc_add_string(&arena, record, "method", decision->method);
		doc_add_string(&arena, record, "path", decision->path);
	}
	doc_add_string(&arena, record, "verdict", decision->allow ? "allow" : "deny");
	doc_add_string(&arena, record, "reason", decision->reason);
	dropped += !emit(&arena, record);
}

void audit_close(const struct endpoint *target, const struct audit_totals *totals)
{
	auto_arena struct arena arena = { 0 };

	if (log_fd < 0)
		return;
	struct doc *record = begin(&arena, "close");

	doc_add_string(&arena, record, "host", arena_strdup(&arena, endpoint_format_host(target).text));
	doc_add_int(&arena, record, "port", target->port);
	if (totals->inbound)
		doc_add_bool(&arena, record, "inbound", true);
	doc_add_int(&arena, record, "bytes_sent", (int64_t)totals->sent);
	doc_add_int(&arena, record, "bytes_received", (int64_t)totals->received);
	doc_add_int(&arena, record, "duration_ms", (int64_t)totals->duration_ms);
	if (totals->error)
		doc_add_string(&arena, record, "error", totals->error);
	dropped += !emit(&arena, record);
}

void audit_finish(void)
{
	auto_arena struct arena arena = { 0 };

	emit_dropped(&arena);
}
