#include "spec/login/grant.h"

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/login/derive.h"
#include "spec/secrets/stand_in.h"

#define BASE64URL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

enum {
	SIGNATURE_MIN = 16,
	FACTS_MAX = 96,
	FACT_MAX = 1024, /* bytes of path and value */
};

const char *const token_names[] = { "access_token", "refresh_token", "id_token", "api_key" };

RECORD(grant_shape, struct grant, RECORD_FIELD(struct grant, seed, "seed", .required = true),
       RECORD_FIELD(struct grant, project, "project", .required = true),
       RECORD_FIELD(struct grant, shared, "shared"), RECORD_FIELD(struct grant, made, "made"),
       RECORD_FIELD(struct grant, waits, "waits"),
       RECORD_FIELD(struct grant, tokens[TOKEN_ACCESS], "access_token"),
       RECORD_FIELD(struct grant, tokens[TOKEN_REFRESH], "refresh_token"),
       RECORD_FIELD(struct grant, tokens[TOKEN_ID], "id_token"),
       RECORD_FIELD(struct grant, tokens[TOKEN_KEY], "api_key"), RECORD_FIELD(struct grant, facts, "facts"));
RECORD_LIST(list_shape, grant_shape);
RECORD(grants_shape, struct grants, RECORD_FIELD(struct grants, name, "name"),
       RECORD_FIELD(struct grants, hosts, "hosts"), RECORD_NESTED(struct grants, list, "grants", list_shape));

int grants_parse(struct arena *arena, const char *name, struct bytes text, struct grants *grants,
		 struct err *err)
{
	struct doc *root;

	TRY(json_parse(arena, name, text, &root, err));
	TRY(record_read(arena, name, &grants_shape, root, grants, err));
	vec_each(grant, &grants->list)
		array_each(token, grant->tokens)
			if (!grant->seed || !grant->project || (*token && !token_is_valid(*token)))
				return err_msg(err, EINVAL, "%s is damaged", name);
	return 0;
}

struct bytes grants_format(struct arena *arena, const struct grants *grants)
{
	return json_format(arena, record_write(arena, NULL, NULL, &grants_shape, grants), false);
}

struct grant *grants_shared(const struct grants *grants)
{
	vec_each(grant, &grants->list)
		if (grant->shared)
			return grant;
	return NULL;
}

struct grant *grants_find(struct arena *arena, const struct grants *grants, const char *project,
			  enum token_kind kind, const char *text)
{
	vec_each(grant, &grants->list)
		if (text && grant->tokens[kind] && grant_serves(grant, project) &&
		    text_ends_with(text, grant_tag(arena, grant, kind)))
			return grant;
	return NULL;
}

void grants_remove(struct grants *grants, const struct grant *grant)
{
	size_t at = (size_t)(grant - grants->list.items);

	memmove(grants->list.items + at, grant + 1, (--grants->list.len - at) * sizeof(*grant));
	grants->list.items[grants->list.len] = (struct grant){ 0 };
}

bool grant_serves(const struct grant *grant, const char *project)
{
	return grant->shared || streq(grant->project, project);
}

const char *grant_tag(struct arena *arena, const struct grant *grant, enum token_kind kind)
{
	/* The last digit leaves no stray bits in a JWT's signature. */
	return arena_printf(arena, TAG_MARK "%sA",
			    derive_hex(arena, grant->seed, token_names[kind], TAG_DIGITS));
}

/* TEXT holds only such digits. */
static struct bytes from_base64url(struct arena *arena, const char *text, size_t len)
{
	static const char digits[] = BASE64URL;
	char *plain = arena_alloc(arena, len + 1);

	for (size_t bit = 0; bit < len * 6 / 8 * 8; bit++)
		if ((strchr(digits, text[bit / 6]) - digits) & (32 >> bit % 6))
			plain[bit / 8] = (char)(plain[bit / 8] | 128 >> bit % 8);
	return (struct bytes){ plain, len * 6 / 8 };
}

/* The claims of a signed JWT, and then *SIGNATURE is set; or NULL. */
static const struct doc *jwt_claims(struct arena *arena, const char *token, const char **signature)
{
	const char *payload = strchr(token, '.'), *end = payload ? strchr(++payload, '.') : NULL;
	struct doc *claims;
	struct err unused;

	if (!end || !text_after(token, "eyJ") || strchr(end + 1, '.') || strlen(end + 1) < SIGNATURE_MIN ||
	    token[strspn(token, BASE64URL ".")] ||
	    json_parse(arena, "", from_base64url(arena, payload, (size_t)(end - payload)), &claims, &unused) <
		    0 ||
	    claims->type != DOC_MAP)
		return NULL;
	*signature = end + 1;
	return claims;
}

const char *grant_stand_in(struct arena *arena, const struct grant *grant, enum token_kind kind)
{
	const char *token = grant->tokens[kind], *secret = token, *tag = grant_tag(arena, grant, kind);

	jwt_claims(arena, token, &secret);
	size_t len = stand_in_len(secret), room = len > strlen(tag) ? len - strlen(tag) : 0;
	const char *key = derive_hex(arena, grant->seed, token, 2 * TAG_DIGITS);
	const char *filler = stand_in_make(arena, secret, derive_bytes(arena, key, "", len));

	return arena_printf(arena, "%.*s%.*s%s", (int)(secret - token), token,
			    (int)(room > STAND_IN_RANDOM_MIN ? room : STAND_IN_RANDOM_MIN), filler, tag);
}

static void learn(struct arena *arena, struct grant *grant, const char *above, const struct doc *map)
{
	doc_each(member, map) {
		if (!member->key || strlen(above) + strlen(member->key) > FACT_MAX)
			continue;
		const char *path = arena_printf(arena, "%s%s%s", above, *above ? "." : "", member->key);

		if (member->type == DOC_MAP)
			learn(arena, grant, path, member);
		else if (member->text && member->type != DOC_NULL && grant->facts.len < FACTS_MAX &&
			 strlen(path) + strlen(member->text) <= FACT_MAX && !strstr(member->text, TAG_MARK) &&
			 !pairlist_get(&grant->facts, path))
			vec_push(arena, &grant->facts, { path, member->text });
	}
}

void grant_learn(struct arena *arena, struct grant *grant, const struct doc *node)
{
	static const enum token_kind readable[] = { TOKEN_ID, TOKEN_ACCESS };
	const char *signature;

	learn(arena, grant, "", node);
	array_each(kind, readable)
		if (grant->tokens[*kind])
			learn(arena, grant, token_names[*kind],
			      jwt_claims(arena, grant->tokens[*kind], &signature));
}

const char *grant_fact(const struct grant *grant, const char *name)
{
	vec_each(fact, &grant->facts) {
		size_t above = strlen(fact->key) - strlen(name);

		if (text_ends_with(fact->key, name) && (above == 0 || fact->key[above - 1] == '.'))
			return fact->value;
	}
	return NULL;
}

const char *grant_account(const struct grant *grant)
{
	return grant_fact(grant, "email") ?: grant_fact(grant, "email_address");
}

bool token_is_valid(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at <= ' ' || *at > '~')
			return false;
	return *text && strlen(text) <= CREDENTIAL_VALUE_MAX;
}
