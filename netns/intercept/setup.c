#include <string.h>

#include "netns/intercept/internal.h"

struct reading {
	struct arena *arena;
	struct setup *setup;
	struct net_rules allow, deny;
	struct net_rule *rule; /* the latest */
	struct secret *secret;
	struct err *err;
};

static int malformed(struct err *err)
{
	return err_msg(err, EPROTO,
		       "the interceptor cannot read its set-up; is it from another version of hedgerow?");
}

static int add_host(struct reading *reading, struct host_rules *hosts, const char *text)
{
	return host_rule_parse_ascii(text, vec_add(reading->arena, hosts), reading->err);
}

static int read_rule_item(struct reading *reading, int kind, const char *text)
{
	struct net_rule *rule = reading->rule;

	if (!rule)
		return malformed(reading->err);
	if (kind == SETUP_ORIGIN) {
		rule->origin = text;
		return 0;
	}
	if (!rule->methods.len && !rule->paths.len)
		TRY(add_host(reading, &reading->setup->hosts, rule->text));
	vec_push(reading->arena, kind == SETUP_METHOD ? &rule->methods : &rule->paths, text);
	return 0;
}

static int read_secret_item(struct reading *reading, int kind, const char *text)
{
	if (!reading->secret)
		return malformed(reading->err);
	if (kind == SETUP_VALUE) {
		reading->secret->value = text;
		return 0;
	}
	TRY(add_host(reading, &reading->secret->hosts, text));
	return add_host(reading, &reading->setup->hosts, text);
}

static int read_item(struct reading *reading, int kind, const char *text)
{
	switch (kind) {
	case SETUP_ALLOW:
	case SETUP_DENY:
		reading->rule =
			vec_add(reading->arena, kind == SETUP_ALLOW ? &reading->allow : &reading->deny);
		reading->rule->text = text;
		return 0;
	case SETUP_ORIGIN:
	case SETUP_METHOD:
	case SETUP_PATH:
		return read_rule_item(reading, kind, text);
	case SETUP_STAND_IN:
		reading->secret = vec_add(reading->arena, &reading->setup->secrets);
		reading->secret->stand_in = text;
		return 0;
	case SETUP_VALUE:
	case SETUP_HOST:
		return read_secret_item(reading, kind, text);
	case SETUP_TRUST_UPSTREAM:
	case SETUP_TRUST_CLIENT:
	case SETUP_TRUST_EXTRA:
		vec_push(reading->arena, &reading->setup->trust, { (enum setup_item)kind, text });
		return 0;
	case SETUP_TRUST_FILE:
		if (!reading->setup->trust.len)
			return malformed(reading->err);
		reading->setup->trust.items[reading->setup->trust.len - 1].file = text;
		return 0;
	default:
		return malformed(reading->err);
	}
}

int setup_parse(struct arena *arena, struct bytes text, struct setup *setup, struct err *err)
{
	struct reading reading = { .arena = arena, .setup = setup, .err = err };

	*setup = (struct setup){ .rules = rule_set_new(arena, false) };
	for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
		TRY(read_item(&reading, text.data[at], text.data + at + 1));
	vec_each(secret, &setup->secrets) {
		if (!secret->value || !*secret->value || strlen(secret->stand_in) < strlen(secret->value))
			return malformed(err);
		needles_add(arena, &setup->needles, secret->value, secret->stand_in);
	}
	TRY(rule_set_add_all(setup->rules, RULES_ALLOW, &reading.allow, err));
	return rule_set_add_all(setup->rules, RULES_DENY, &reading.deny, err);
}
