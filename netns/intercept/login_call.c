#include "netns/intercept/login_call.h"

#include <stdatomic.h>
#include <sys/random.h>
#include <time.h>

#include "base/text.h"
#include "netns/logins/store.h"
#include "netns/wire/http_text.h"
#include "spec/git/hash.h"
#include "spec/net/request_rule.h"

static atomic_bool finishing;

static const char *match_route(const struct login_route *route, struct bytes path, bool *matches)
{
	const char *pattern = route->url.path;
	struct net_rule rule = { .paths = { &pattern, 1 } };
	char normal[REQUEST_PATH_MAX];

	*matches = path.len == strlen(pattern) && memcmp(path.data, pattern, path.len) == 0;
	if (*matches)
		return NULL;
	if (request_path_normalise(path.data, path.len, normal))
		return "an ambiguous path, at a host with a token endpoint";
	if (request_rule_matches(&rule, true, "", normal))
		return "another spelling of a token endpoint's path";
	return NULL;
}

const char *login_route_find(const struct destination *destination, struct bytes method, struct bytes path,
			     bool has_query, const struct login_route **route)
{
	*route = NULL;
	vec_each(known, &destination->setup->routes) {
		bool matches = false;
		const char *fault = destination_is(destination, &known->url.host)
					    ? match_route(known, path, &matches)
					    : NULL;

		if (fault)
			return fault;
		if (matches)
			*route = known;
	}
	if (*route && (has_query || !http_is(method, "POST")))
		return "a token endpoint takes only POST, without a query";
	return NULL;
}

bool login_call_request_field(struct login_call *call, struct bytes name, struct bytes value)
{
	if (http_is(name, "Content-Type"))
		call->type = arena_copy(&call->arena, value.data, value.len);
	if (http_is(name, "Authorization") || http_is(name, "Cookie") || http_is(name, "X-Api-Key"))
		call->token.bearer = call->credentials++ == 0 && http_starts(value, "Bearer ")
					     ? arena_copy(&call->arena, value.data + 7, value.len - 7)
					     : NULL;
	return !http_starts(name, "Content-") && !http_is(name, "Transfer-Encoding") &&
	       !http_is(name, "Expect") && !http_is(name, "Upgrade") && !http_is(name, "Range");
}

/* A cookie or a redirection could hold a token. */
bool login_call_answer_field(struct login_call *call, struct bytes name, struct bytes value)
{
	if (http_is(name, "Content-Type"))
		call->type = arena_copy(&call->arena, value.data, value.len);
	return http_is(name, "Retry-After") && value.len < 32;
}

static int begin(struct login_call *call, const struct setup *setup, struct err *err)
{
	const struct kept_login *login = &setup->logins.items[call->route->login];
	struct token_call *token = &call->token;
	struct git_id seed;

	if (getrandom(seed.bytes, sizeof(seed.bytes), 0) != sizeof(seed.bytes))
		return err_set(err, errno, "get random bytes");
	*token = (struct token_call){ &call->arena,
				      &login->policy,
				      setup->project,
				      login->may_share,
				      call->route->key_url,
				      token->bearer,
				      git_id_text(&call->arena, seed, sizeof(seed.bytes)),
				      time(NULL) };
	pthread_mutex_lock(login->turn);
	call->locked = login;
	TRY(login_store_lock(login->store, login->policy.name, err));
	if (finishing)
		return err_msg(err, EPIPE, "the run is over");
	TRY(login_store_read(&call->arena, login->store, login->policy.name, &token->grants, err));
	token->grants.name = login->policy.name;
	token->grants.hosts = login->policy.hosts;
	return 0;
}

int login_call_send(struct login_call *call, const struct setup *setup, struct bytes text, struct body *body,
		    struct err *err)
{
	*body = (struct body){ call->type ?: "", text };
	call->type = NULL;
	TRY(begin(call, setup, err));
	const char *fault = token_call_request(&call->token, body);

	if (fault)
		return err_msg(err, EINVAL, "the request to the token endpoint is withheld: %s", fault);
	/* A refresh token is spent only once it is known that the next one can be stored. */
	if (call->token.grant)
		TRY(login_store_write(call->locked->store, &call->token.grants, err));
	call->sent = true;
	return 0;
}

int login_call_answer(struct login_call *call, unsigned status, struct bytes text, struct body *body,
		      struct err *err)
{
	*body = (struct body){ call->type ?: "", text };
	const char *fault = token_call_answer(&call->token, status, body);

	if (call->token.changed)
		TRY(login_store_write(call->locked->store, &call->token.grants, err));
	return fault ? err_msg(err, EPROTO, "the token endpoint's answer (status %u) is withheld: %s", status,
			       fault)
		     : 0;
}

void login_call_end(struct login_call *call)
{
	if (call->locked) {
		login_store_unlock(call->locked->store);
		pthread_mutex_unlock(call->locked->turn);
	}
	arena_free(&call->arena);
	*call = (struct login_call){ 0 };
}

void login_calls_finish(const struct setup *setup)
{
	finishing = true;
	vec_each(login, &setup->logins) {
		pthread_mutex_lock(login->turn);
		pthread_mutex_unlock(login->turn);
	}
}
