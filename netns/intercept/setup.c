#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "netns/intercept/internal.h"

struct reading {
	struct arena *arena;
	struct setup *setup;
	struct net_rules allow, deny;
	struct net_rule *rule; /* the latest */
	struct secret *secret;
	struct kept_login *login;
	size_t renewals;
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
	if (!net_rule_is_narrow(rule))
		TRY(add_host(reading, &reading->setup->hosts, rule->text));
	vec_push(reading->arena,
		 kind == SETUP_METHOD ? &rule->methods
		 : kind == SETUP_PATH ? &rule->paths
				      : &rule->push,
		 text);
	return 0;
}

static int read_lifetime(struct reading *reading, const char *text)
{
	struct renewal *renewal = reading->secret->renewal = arena_new(reading->arena, struct renewal);

	*renewal = (struct renewal){ .number = reading->renewals++, .turn = PTHREAD_MUTEX_INITIALIZER };
	if (!parse_uint(text, INT64_MAX, &renewal->lifetime_ms))
		return malformed(reading->err);
	renewal->due = renewal_clock() + renewal->lifetime_ms;
	return 0;
}

static int read_secret_item(struct reading *reading, int kind, const char *text)
{
	if (!reading->secret)
		return malformed(reading->err);
	if (kind == SETUP_LIFETIME)
		return read_lifetime(reading, text);
	if (kind == SETUP_VALUE) {
		reading->secret->value = text;
		return 0;
	}
	TRY(add_host(reading, &reading->secret->hosts, text));
	return add_host(reading, &reading->setup->hosts, text);
}

static int read_route(struct reading *reading, bool key_url, const char *text)
{
	struct setup *setup = reading->setup;
	struct login_route route = { .key_url = key_url, .login = setup->logins.len - 1 };

	TRY(token_url_parse(text, &route.url, reading->err));
	vec_push(reading->arena, &setup->routes, route);
	TRY(add_host(reading, &reading->login->endpoints, endpoint_format(&route.url.host).text));
	return add_host(reading, &setup->hosts, endpoint_format(&route.url.host).text);
}

static int read_login_item(struct reading *reading, int kind, const char *text)
{
	struct kept_login *login = reading->login;

	switch (login ? kind : 0) {
	case SETUP_STORE:
		login->store = (int)strtol(text, NULL, 10);
		return 0;
	case SETUP_TOKEN_URL:
	case SETUP_KEY_URL:
		return read_route(reading, kind == SETUP_KEY_URL, text);
	case SETUP_LOGIN_HOST:
		vec_push(reading->arena, &login->policy.hosts, text);
		TRY(add_host(reading, &login->hosts, text));
		return add_host(reading, &reading->setup->hosts, text);
	case SETUP_ACCOUNT:
		vec_push(reading->arena, &login->policy.account, text);
		return 0;
	case SETUP_ANY_ACCOUNT:
		login->policy.open = true;
		return 0;
	case SETUP_MAY_SHARE:
		login->may_share = true;
		return 0;
	default:
		return malformed(reading->err);
	}
}

static void start_login(struct reading *reading, const char *name)
{
	reading->login = vec_add(reading->arena, &reading->setup->logins);
	*reading->login = (struct kept_login){ .policy.name = name,
					       .store = -1,
					       .turn = arena_new(reading->arena, pthread_mutex_t) };
	pthread_mutex_init(reading->login->turn, NULL);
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
	case SETUP_PUSH:
		return read_rule_item(reading, kind, text);
	case SETUP_OPEN_HOST:
		return add_host(reading, &reading->setup->open_hosts, text);
	case SETUP_GIT_USER:
		vec_push(reading->arena, &reading->setup->git_users, text);
		return 0;
	case SETUP_STAND_IN:
		reading->secret = vec_add(reading->arena, &reading->setup->secrets.list);
		reading->secret->stand_in = text;
		return 0;
	case SETUP_VALUE:
	case SETUP_HOST:
	case SETUP_LIFETIME:
		return read_secret_item(reading, kind, text);
	case SETUP_PROJECT:
		reading->setup->project = text;
		return 0;
	case SETUP_LOGIN:
		start_login(reading, text);
		return 0;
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
		return read_login_item(reading, kind, text);
	}
}

int setup_parse(struct arena *arena, struct bytes text, struct setup *setup, struct err *err)
{
	struct reading reading = { .arena = arena, .setup = setup, .err = err };

	*setup = (struct setup){ .rules = rule_set_new(arena, false), .project = "" };
	for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
		TRY(read_item(&reading, text.data[at], text.data + at + 1));
	vec_each(secret, &setup->secrets.list) {
		if (!secret->value || !*secret->value || strlen(secret->stand_in) < strlen(secret->value))
			return malformed(err);
		needles_add(arena, &setup->secrets.needles, secret->value, secret->stand_in);
	}
	TRY(rule_set_add_all(setup->rules, RULES_ALLOW, &reading.allow, err));
	return rule_set_add_all(setup->rules, RULES_DENY, &reading.deny, err);
}
