#include "spec/login/call.h"

#include <ctype.h>

#include "base/text.h"

#define TOKEN_EXCHANGE "urn:ietf:params:oauth:grant-type:token-exchange"
#define WITHHELD "withheld by hedgerow"

enum {
	OWN_GRANTS_MAX = 4, /* for each project */
	OPAQUE_RUN_MIN = 16,
};

static struct doc *member_of(const struct doc *map, const char *key)
{
	struct doc *member = (struct doc *)doc_get(map, key);

	return member && member->type == DOC_STRING && *member->text ? member : NULL;
}

/* A server may fold other letters onto these. */
static bool has_plain_keys(const struct doc *map)
{
	doc_each(member, map)
		if (member->key[strspn(member->key, "abcdefghijklmnopqrstuvwxyz0123456789_")])
			return false;
	return true;
}

static void find_bearer(struct token_call *call)
{
	vec_each(grant, &call->grants.list)
		if (call->bearer && grant->tokens[TOKEN_ACCESS] && grant_serves(grant, call->project) &&
		    streq(grant->tokens[TOKEN_ACCESS], call->bearer))
			call->grant = grant;
}

const char *token_call_request(struct token_call *call, struct body *body)
{
	call->mints_key = call->key_url;
	if (call->key_url) {
		find_bearer(call);
		return NULL;
	}
	struct doc *map = body_parse(call->arena, *body);

	if (!map || !has_plain_keys(map))
		return "its body is not a JSON object or a form with distinct, lower-case keys";
	const char *type = doc_get_string(map, "grant_type") ?: "";
	struct doc *proof = NULL;

	call->for_machine = streq(type, "client_credentials") || text_ends_with(type, "-bearer");
	call->mints_key = streq(type, TOKEN_EXCHANGE);
	if (call->mints_key || streq(type, "refresh_token"))
		proof = member_of(map, call->mints_key ? "subject_token" : "refresh_token");
	enum token_kind kind = call->mints_key ? TOKEN_ID : TOKEN_REFRESH;

	if (proof &&
	    (call->grant = grants_find(call->arena, &call->grants, call->project, kind, proof->text)))
		proof->text = call->grant->tokens[kind];
	*body = body_format(call->arena, map, *body);
	return NULL;
}

static bool names_secret(const char *key)
{
	static const char *const harmless[] = { "_type", "_id", "_uuid", "_in", "_at" };
	static const char *const words[] = { "token", "secret", "key", "password", "credential", "cookie" };

	array_each(end, harmless)
		if (text_ends_with(key, *end))
			return false;
	array_each(word, words)
		if (strcasestr(key, *word))
			return true;
	return false;
}

/* Whether TEXT has a long run of letters and digits that is no word. A UUID's runs are shorter. */
static bool looks_opaque(const char *text)
{
	size_t run = 0, odd = 0;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		run = isalnum(*at) ? run + 1 : 0;
		odd = run ? odd + !islower(*at) : 0;
		if (run >= OPAQUE_RUN_MIN && odd > 3)
			return true;
	}
	return false;
}

/* Blanks whatever could be a secret, for there may be tokens of kinds that we do not know. */
static void withhold(struct doc *node, bool secret)
{
	const char *key = node->key ?: "";

	secret = secret || names_secret(key);
	if (looks_opaque(key))
		node->key = WITHHELD;
	if (node->type == DOC_STRING && *node->text &&
	    (secret || (looks_opaque(node->text) && !streq(key, "email") && !streq(key, "email_address"))))
		node->text = WITHHELD;
	for (struct doc *child = node->first; child; child = child->next)
		withhold(child, secret);
}

static bool has_scopes_of(struct arena *arena, const struct grant *new, const struct grant *old)
{
	struct strlist have = strlist_split(arena, grant_fact(new, "scope") ?: "", ' ');
	struct strlist need = strlist_split(arena, grant_fact(old, "scope") ?: "", ' ');

	vec_each(scope, &need)
		if (!strlist_has(&have, *scope))
			return false;
	return new->tokens[TOKEN_REFRESH] || !old->tokens[TOKEN_REFRESH];
}

static bool same_account(const struct token_call *call, const struct grant *new, const struct grant *old)
{
	vec_each(name, &call->login->account) {
		const char *ours = grant_fact(old, *name), *theirs = grant_fact(new, *name);

		if (!ours || !theirs || !streq(ours, theirs))
			return false;
	}
	return call->login->account.len;
}

/* Beside a key or login of the user's, another account's would be a way to send data to its owner. */
static bool may_be_strangers(const struct token_call *call, const struct grant *new)
{
	bool holds_one = !call->may_share;

	if (call->grant)
		return call->grant->waits;
	vec_each(grant, &call->grants.list) {
		if (grant->waits || !grant_serves(grant, call->project))
			continue;
		if (same_account(call, new, grant))
			return false;
		holds_one = true;
	}
	return holds_one && !call->login->open;
}

/* A key or a machine's token can be made again, so it gives way before a person's login. */
static int worth(const struct grant *grant)
{
	return grant->waits ? 0 : grant->tokens[TOKEN_REFRESH] ? 2 : 1;
}
static struct grant *add_grant(struct token_call *call, const struct grant *new)
{
	const struct grant *oldest = NULL;
	size_t own = 0;

	vec_each(grant, &call->grants.list)
		if (!grant->shared && streq(grant->project, call->project) &&
		    (own++ == 0 || worth(grant) < worth(oldest)))
			oldest = grant;
	if (own >= OWN_GRANTS_MAX)
		grants_remove(&call->grants, oldest);
	if (new->waits)
		call->notice = arena_printf(
			call->arena,
			"a new %s login (%.80s) is not used, since the run already has another; if "
			"you made it, run 'hedgerow logins --accept %s'",
			call->login->name, grant_account(new) ?: "no name", call->login->name);
	vec_push(call->arena, &call->grants.list, *new);
	return &call->grants.list.items[call->grants.list.len - 1];
}

/* In the place of the shared grant, a login takes its seed, so that every project's stand-ins still work. */
static struct grant *keep_login(struct token_call *call, struct grant *new)
{
	struct grant *shared = grants_shared(&call->grants);
	const char *name = call->login->name;

	if (call->for_machine || new->waits)
		return add_grant(call, new);
	if (shared ? !same_account(call, new, shared) || !has_scopes_of(call->arena, new, shared)
		   : !call->may_share) {
		call->notice = arena_printf(
			call->arena,
			"this %s login serves only this project (%s); 'hedgerow logins --share %s' shares it",
			name, shared ? "another one is shared" : "the run has a key for its hosts", name);
		return add_grant(call, new);
	}
	call->notice =
		arena_printf(call->arena, "the %s login is kept outside, and serves every project", name);
	new->shared = call->grants.generation + 1;
	if (!shared)
		return add_grant(call, new);
	new->seed = shared->seed;
	return memcpy(shared, new, sizeof(*new));
}

/* Only the project that made a login adds its key, and only once. */
static struct grant *keep_key(struct token_call *call, const struct grant *new)
{
	struct grant *grant = call->grant;

	if (!grant || grant->tokens[TOKEN_KEY] || !streq(grant->project, call->project))
		return add_grant(call, new);
	grant->tokens[TOKEN_KEY] = new->tokens[TOKEN_KEY];
	return grant;
}

static struct grant *keep(struct token_call *call, struct grant *new, const struct doc *answer)
{
	call->changed = true;
	if (!call->mints_key)
		grant_learn(call->arena, new, answer);
	new->waits = may_be_strangers(call, new);
	if (call->mints_key)
		return keep_key(call, new);
	for (enum token_kind kind = 0; call->grant && kind < TOKEN_KINDS; kind++)
		call->grant->tokens[kind] = new->tokens[kind] ?: call->grant->tokens[kind];
	if (call->grant)
		grant_learn(call->arena, call->grant, answer);
	return call->grant ?: keep_login(call, new);
}

/* Fills FOUND with the members that hold tokens, and NEW with the tokens. */
static void find_tokens(const struct token_call *call, const struct doc *map, struct doc **found,
			struct grant *new)
{
	static const char *const keys[] = { "raw_key", "api_key", "key", "access_token" };

	for (enum token_kind kind = 0; !call->mints_key && kind < TOKEN_KEY; kind++)
		found[kind] = member_of(map, token_names[kind]);
	array_each(key, keys)
		if (call->mints_key && !found[TOKEN_KEY])
			found[TOKEN_KEY] = member_of(map, *key);
	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		if (found[kind] && token_is_valid(found[kind]->text))
			new->tokens[kind] = found[kind]->text;
}

const char *token_call_answer(struct token_call *call, unsigned status, struct body *body)
{
	struct doc *map = body_parse(call->arena, *body), *found[TOKEN_KINDS] = { 0 };
	struct grant new = { .seed = call->seed, .project = call->project, .made = call->now };

	if (!map)
		return "it is not a JSON object or a form with distinct keys";
	if (status / 100 == 2)
		find_tokens(call, map, found, &new);
	withhold(map, false);
	bool whole = new.tokens[TOKEN_ACCESS] || new.tokens[TOKEN_KEY];
	/* The old refresh token is spent, whatever else is wrong with the answer. */
	const struct grant *grant =
		whole || (call->grant && new.tokens[TOKEN_REFRESH]) ? keep(call, &new, map) : NULL;

	if (!whole && status < 400 && (status / 100 != 2 || !doc_get(map, "error")))
		return "it holds neither a token nor an error";
	for (enum token_kind kind = 0; grant && kind < TOKEN_KINDS; kind++)
		if (new.tokens[kind])
			found[kind]->text = grant_stand_in(call->arena, grant, kind);
	*body = body_format(call->arena, map, *body);
	return NULL;
}
