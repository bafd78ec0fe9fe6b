/* What one host rule covers. */
#include "base/text.h"
#include "spec/net/host_rule.h"

static bool is_below(const struct hostname *name, const struct hostname *parent)
{
	return name->len > parent->len && name->text[name->len - parent->len - 1] == '.' &&
	       text_ends_with(name->text, parent->text);
}

static bool covers_name(const struct host_rule *rule, const struct hostname *name)
{
	switch (rule->kind) {
	case HOST_EXACT:
	case HOST_LOCALHOST:
		return hostname_equal(name, &rule->name);
	case HOST_BELOW:
		return is_below(name, &rule->name);
	case HOST_TREE:
		return hostname_equal(name, &rule->name) || is_below(name, &rule->name);
	default:
		return rule->kind == HOST_ANY;
	}
}

static bool covers_address(const struct host_rule *rule, const struct address *address)
{
	struct address judged = address_judged(address);

	if (rule->kind == HOST_LOCALHOST) {
		struct address_text shown = address_format(&judged);

		return streq(shown.text, "127.0.0.1") || streq(shown.text, "::1");
	}
	if (rule->kind == HOST_RANGE)
		return address_is_v4(&judged) == address_is_v4(&rule->address) &&
		       address_within(&judged, &rule->address, rule->prefix);
	return rule->kind == HOST_ANY;
}

static bool ports_meet(uint16_t a, uint16_t b)
{
	return !a || !b || a == b;
}

bool host_rule_covers(const struct host_rule *rule, const struct endpoint *endpoint)
{
	if (!ports_meet(rule->port, endpoint->port))
		return false;
	return endpoint->named ? covers_name(rule, &endpoint->name)
			       : covers_address(rule, &endpoint->address);
}

/* Two patterns are nested or apart, so it is enough to try the top of each in the other. */
static bool covers_top_of(const struct host_rule *outer, const struct host_rule *inner)
{
	if (inner->kind == HOST_RANGE)
		return covers_address(outer, &inner->address);
	if (inner->kind != HOST_BELOW)
		return inner->kind == HOST_ANY || covers_name(outer, &inner->name);
	return (outer->kind == HOST_BELOW || outer->kind == HOST_TREE) &&
	       (hostname_equal(&inner->name, &outer->name) || is_below(&inner->name, &outer->name));
}

bool host_rule_overlaps(const struct host_rule *a, const struct host_rule *b)
{
	return ports_meet(a->port, b->port) && (covers_top_of(a, b) || covers_top_of(b, a));
}
