#include "netns/audit/summary.h"

#include <search.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"

static int compare_names(const void *left, const void *right)
{
	return strcasecmp(*(const char *const *)left, *(const char *const *)right);
}

static int compare_hosts(const void *left, const void *right)
{
	return compare_names(*(const void *const *)left, *(const void *const *)right);
}

static struct audit_host *host_named(struct audit_summary *summary, const char *name)
{
	struct audit_host **found = tfind(&name, &summary->tree, compare_names);

	if (found || summary->hosts.len >= AUDIT_HOSTS_MAX)
		return found ? *found : NULL;
	struct audit_host *host = arena_new(summary->arena, struct audit_host);

	host->name = arena_strdup(summary->arena, name);
	vec_push(summary->arena, &summary->hosts, host);
	return tsearch(host, &summary->tree, compare_names) ? host : NULL;
}

/* 0 if it is absent, and more than MAX if it is no whole number up to that. */
static uint64_t number(const struct doc *record, const char *key, uint64_t max)
{
	const struct doc *member = doc_get(record, key);
	uint64_t value = 0;

	return !member || (member->type == DOC_NUMBER && parse_uint(member->text, max, &value)) ? value
												: max + 1;
}

static bool is_record(const struct doc *record)
{
	static const char *const totals[] = { "bytes_sent", "bytes_received", "count" };

	array_each(key, totals)
		if (number(record, *key, INT64_MAX) > INT64_MAX)
			return false;
	return doc_get_string(record, "event") && number(record, "port", UINT16_MAX) <= UINT16_MAX;
}

static void add_port(struct audit_host *host, uint16_t port)
{
	for (size_t at = 0; at < host->port_count; at++)
		if (host->ports[at] == port)
			return;
	if (host->port_count < AUDIT_PORTS_SHOWN)
		host->ports[host->port_count++] = port;
	else
		host->more_ports = true;
}

static void add_record(struct arena *arena, struct audit_host *host, const char *event,
		       const struct doc *record)
{
	const char *verdict = doc_get_string(record, "verdict"), *reason = doc_get_string(record, "reason");
	uint16_t port = (uint16_t)number(record, "port", UINT16_MAX);

	if (port)
		add_port(host, port);
	if (verdict && streq(verdict, "deny")) {
		host->refusals++;
		if (!host->first_refusal && reason)
			host->first_refusal = arena_strdup(arena, reason);
	} else if (streq(event, "connect") || doc_is_true(doc_get(record, "inbound"))) {
		host->connections++;
	}
	host->sent += number(record, "bytes_sent", INT64_MAX);
	host->received += number(record, "bytes_received", INT64_MAX);
}

int audit_summary_add(struct audit_summary *summary, struct bytes line)
{
	auto_arena struct arena scratch = { 0 };
	const char *content = text_after(line.data, "\xef\xbb\xbf");
	struct doc *record;
	struct err err;

	content = content ? content : line.data;
	if (content + strspn(content, " \t\r\n") == line.data + line.len)
		return 0;
	if (json_parse(&scratch, "", line, &record, &err) < 0 || !is_record(record))
		return -EBADMSG;
	const char *event = doc_get_string(record, "event"), *name = doc_get_string(record, "host");

	summary->records++;
	summary->trusted += streq(event, "trusted");
	if (streq(event, "dropped"))
		summary->dropped += number(record, "count", INT64_MAX);
	if (!name)
		return 0;
	if (doc_is_true(doc_get(record, "inbound")))
		name = arena_printf(&scratch, "(from %s)", name);
	struct audit_host *host = host_named(summary, *name ? name : "(over a limit)");

	if (!host)
		return -E2BIG;
	add_record(summary->arena, host, event, record);
	return 0;
}

static void keep(void *host)
{
	(void)host;
}

void audit_summary_finish(struct audit_summary *summary)
{
	tdestroy(summary->tree, keep);
	summary->tree = NULL;
	if (summary->hosts.len)
		qsort(summary->hosts.items, summary->hosts.len, sizeof(void *), compare_hosts);
}
