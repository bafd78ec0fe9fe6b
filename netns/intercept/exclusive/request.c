/* Finds each login in a request, and refuses the request unless all are ours or were issued. */
#include "base/text.h"
#include "netns/intercept/exclusive/internal.h"
#include "netns/wire/base64.h"
#include "netns/wire/opening.h"
#include "spec/login/grant.h"
#include "spec/secrets/stand_in.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD LETTERS "0123456789-_."
#define SUBPROTOCOL_KEY "openai-insecure-api-key."

enum {
	HTTP_PORT = 80,
	HTTPS_PORT = 443,
	KEY_LEN_MIN = STAND_IN_RANDOM_MIN, /* a shorter word is taken for a name */
	BODY_KEPT = 32 << 10,
	STREAM_KEPT = 8 << 10, /* of a body with no length, which may stay open for long */
};

/* A rule for a host's https covers its plain HTTP too. */
static bool covers(const struct host_rules *hosts, const struct destination *destination)
{
	struct endpoint secure = destination->judged;

	secure.port = secure.port == HTTP_PORT ? HTTPS_PORT : secure.port;
	vec_each(host, hosts)
		if (host_rule_covers(host, &destination->judged) || host_rule_covers(host, &secure))
			return true;
	return false;
}

bool exclusive_applies(const struct destination *destination)
{
	const struct setup *setup = destination->setup;
	bool has_login = false;

	vec_each(secret, &setup->secrets.list)
		has_login |= covers(&secret->hosts, destination);
	vec_each(login, &setup->logins)
		has_login |= covers(&login->hosts, destination);
	return has_login && !covers(&setup->open_hosts, destination);
}

/* A login holds nothing until someone has logged in. Its tokens are read only for TLS, so elsewhere it
 * counts. */
static bool holds_credential(const struct destination *destination)
{
	vec_each(secret, &destination->secrets->list)
		if (covers(&secret->hosts, destination))
			return true;
	vec_each(login, &destination->setup->logins)
		if (covers(&login->hosts, destination) && !destination_receives(destination, &login->hosts))
			return true;
	return false;
}

/* Servers also take HTTP/0.9, HTTP/2 with no upgrade, and a TLS hello in the form of SSL 2. */
enum parse exclusive_is_other_protocol(const struct destination *destination, struct bytes start)
{
	uint16_t port = destination->target.port;
	struct opening opening;
	enum parse result = opening_parse(start.data, start.len, &opening);
	bool high = start.len > 0 && start.data[0] & 0x80;

	if (opening.kind != OPENING_OTHER)
		return PARSE_BAD;
	if (result != PARSE_DONE || (high && start.len < 3))
		return result == PARSE_BAD ? result : PARSE_MORE;
	if (port == HTTP_PORT || port == HTTPS_PORT)
		return http_starts(start, "SSH-") ? PARSE_DONE : PARSE_BAD;
	if (http_starts(start, "GET /") || http_starts(start, "PRI ") || (high && start.data[2] == 1))
		return PARSE_BAD;
	return PARSE_DONE;
}

/* Whether TEXT is one of this host's stand-ins, and no more. In a header, nothing goes on of a word with a
 * tag. */
static bool is_ours(struct trial *trial, const char *text)
{
	vec_each(secret, &trial->destination.secrets->list)
		if (covers(&secret->hosts, &trial->destination) &&
		    (secret->is_tag ? text_ends_with(text, secret->stand_in) && !text[strspn(text, WORD)]
				    : streq(text, secret->stand_in)))
			return trial->exclusive->logged_in = true;
	return false;
}

/* A stranger can make a stand-in his own name or password, unless the real value takes its place. */
static bool is_replaced(struct trial *trial, const char *text)
{
	auto_buffer struct buffer real = { 0 };

	return destination_substitute(&trial->destination, bytes_of(text), &real) && is_ours(trial, text);
}

static bool holds_ours(const struct trial *trial, const char *text)
{
	vec_each(secret, &trial->destination.secrets->list)
		if (strstr(text, secret->stand_in) && covers(&secret->hosts, &trial->destination))
			return true;
	return false;
}

/* Some hosts take a key from either half of a Basic login, so the half that is not ours must be no key. */
static bool is_name(const struct trial *trial, const char *text)
{
	const char *after_word = text + strspn(text, WORD "+");

	return strlen(text) < KEY_LEN_MIN || !text[strspn(text, LOWER "-_.")] ||
	       (*after_word == '@' && strchr(after_word, '.') &&
		!after_word[1 + strspn(after_word + 1, WORD)]) ||
	       strlist_has(&trial->destination.setup->git_users, text);
}

static bool basic_is_ours(struct trial *trial, struct bytes digits)
{
	char *password = arena_alloc(&trial->arena, digits.len + 1);
	struct writer writer = writer_of(password, digits.len);

	if (!put_from_base64(&writer, digits.data, digits.len) || strlen(password) != writer.len)
		return false;
	if (streq(password, ":") || is_replaced(trial, password))
		return true;
	const char *user = strsep(&password, ":");

	if (!password)
		return false;
	return is_replaced(trial, password) ? is_name(trial, user) || is_replaced(trial, user)
					    : is_replaced(trial, user) && is_name(trial, password);
}

/* It goes on as it is, and opens nothing. */
static bool is_for_elsewhere(const struct trial *trial, const char *text)
{
	vec_each(secret, &trial->destination.setup->secrets.list)
		if (streq(text, secret->stand_in))
			return true;
	return false;
}

/* Passes over a short word and the MARK after it. */
static const char *after_label(const char *text, char mark)
{
	size_t len = strspn(text, LETTERS "-_");

	return len > 0 && len < KEY_LEN_MIN && text[len] == mark
		       ? text + len + 1 + strspn(text + len + 1, " ")
		       : text;
}

/* [SCHEME ][NAME=]STAND-IN, which may be in quotes. */
static bool value_is_ours(struct trial *trial, struct bytes value, bool password)
{
	if (value.len == 0 || http_is(value, "Bearer") || http_is(value, "Basic") || http_is(value, "Token"))
		return true;
	if (http_starts(value, "Basic ") && basic_is_ours(trial, http_trim(http_skip(value, 6))))
		return true;
	const char *text = after_label(after_label(bytes_copy(&trial->arena, value).data, ' '), '=');
	size_t len = strlen(text);

	if (len > 2 && text[0] == '"' && text[len - 1] == '"')
		text = arena_copy(&trial->arena, text + 1, len - 2);
	return password ? is_replaced(trial, text) : is_ours(trial, text) || is_for_elsewhere(trial, text);
}

static bool header_was_issued(struct trial *trial, const struct field *field)
{
	struct arena *arena = &trial->arena;
	struct exclusive_trial *state = trial->exclusive;
	bool issued = issued_has(use_of_header(arena, &state->url, field), NULL) ||
		      (http_is(field->name, "Authorization") && http_starts(field->value, "Bearer ") &&
		       http_starts(state->url.path, "/v2/") &&
		       issued_has(use_of_bearer(arena, use_of_registry(arena, &state->url.host),
						http_skip(field->value, 7)),
				  NULL));

	state->logged_in |= issued;
	return issued;
}

/* A cookie for a whole domain is kept under that, with a dot in front. */
static bool cookie_was_issued(struct trial *trial, struct bytes pair)
{
	struct arena *arena = &trial->arena;
	const char *dotted =
		arena_printf(arena, ".%s", endpoint_format_host(&trial->destination.target).text);

	for (const char *domain = dotted + 1; domain;
	     domain = domain == dotted + 1 ? dotted : strchr(domain + 1, '.'))
		if (issued_has(use_of_cookie(arena, domain, true, pair), NULL) ||
		    (!trial->destination.secure &&
		     issued_has(use_of_cookie(arena, domain, false, pair), NULL)))
			return true;
	return false;
}

static bool cookies_pass(struct trial *trial, struct bytes list)
{
	while (list.len > 0) {
		struct bytes pair = http_trim(http_cut(&list, ';')), value = pair;
		struct bytes name = http_cut(&value, '=');

		if (pair.len > 0 && !cookie_was_issued(trial, pair) &&
		    !(http_token_len(name) == name.len &&
		      is_ours(trial, bytes_copy(&trial->arena, value).data)))
			return false;
	}
	return true;
}

/* A browser can give a WebSocket no header, so some hosts take the key as a subprotocol. */
static bool subprotocols_pass(struct trial *trial, struct bytes list)
{
	while (list.len > 0) {
		const char *item = bytes_copy(&trial->arena, http_trim(http_cut(&list, ','))).data;

		if ((strcasestr(item, "key.") || strcasestr(item, "bearer") || strcasestr(item, "token")) &&
		    strlen(item) >= KEY_LEN_MIN && !is_ours(trial, text_after(item, SUBPROTOCOL_KEY) ?: item))
			return false;
	}
	return true;
}

/* For a login that has ended, the server's own 401 makes a client log in anew. Only the tag goes there. */
static bool cut_to_tag(struct trial *trial, struct field *field)
{
	size_t len = strlen(TAG_MARK) + TAG_DIGITS + 1;
	const char *text = bytes_copy(&trial->arena, field->value).data;
	const char *tag = text + (field->value.len > len ? field->value.len - len : 0);

	if (!text_after(tag, TAG_MARK) || strspn(tag + strlen(TAG_MARK), "0123456789abcdef") != TAG_DIGITS)
		return false;
	field->value = bytes_of(arena_printf(&trial->arena, "%s%s",
					     http_starts(field->value, "Bearer ") ? "Bearer " : "", tag));
	return true;
}

/* A header with a stand-in in it is one for logins, whatever its name. */
static bool field_passes(struct trial *trial, struct field *field)
{
	if (http_is(field->name, "Cookie"))
		return cookies_pass(trial, field->value);
	if (http_is(field->name, "Sec-WebSocket-Protocol"))
		return subprotocols_pass(trial, field->value);
	if (!header_holds_login(&trial->arena, field->name) &&
	    !holds_ours(trial, bytes_copy(&trial->arena, field->value).data))
		return true;
	return value_is_ours(trial, field->value, names_password(&trial->arena, field->name)) ||
	       cut_to_tag(trial, field) || header_was_issued(trial, field);
}

/* A name is the client's text, and could itself be the secret. */
static void refuse(struct trial *trial, const char *place, struct bytes name)
{
	verdict_refuse(&trial->verdict, 403,
		       "its %s %.*s holds a login that is not this run's; to let other logins through, give "
		       "this host's credential or login 'exclusive: false'",
		       place, name.len < 24 ? (int)name.len : 8, name.data);
}

/* Some servers read a body whatever the method, and so would take an upload at a download's URL. */
static bool url_was_issued(struct trial *trial)
{
	const struct request *request = &trial->request;

	return !(request->has_body &&
		 (http_is(request->method, "GET") || http_is(request->method, "HEAD"))) &&
	       issued_has(use_of_url(&trial->arena, &trial->exclusive->url, request->method), NULL);
}

static void check_query(struct trial *trial)
{
	struct exclusive_trial *state = trial->exclusive;
	struct bytes query = state->url.query;
	const char *name, *value;

	while (!state->signed_url && !trial->verdict.refusal &&
	       query_next_login(&trial->arena, &query, &name, &value)) {
		if (!names_password(&trial->arena, bytes_of(name)) && is_ours(trial, value))
			continue;
		state->signed_url = url_was_issued(trial);
		if (!state->signed_url)
			refuse(trial, "query parameter", bytes_of(name));
	}
}

void exclusive_judge_head(struct trial *trial)
{
	const struct request *request = &trial->request;

	if (!exclusive_applies(&trial->destination))
		return;
	struct exclusive_trial *state = trial->exclusive = arena_new(&trial->arena, struct exclusive_trial);

	state->enforced = holds_credential(&trial->destination);
	state->url = (struct web_address){ trial->destination.target, request->path, request->query };
	state->room = !request->has_body ? 0 : request->has_length ? request->length : STREAM_KEPT;
	state->opaque = state->room > BODY_KEPT;
	vec_each(field, &request->fields) {
		state->opaque |= field_reads_as(field, "Content-Encoding");
		if (state->enforced && !trial->verdict.refusal && !field_passes(trial, field))
			refuse(trial, "header", field->name);
	}
	if (state->enforced)
		check_query(trial);
}

void exclusive_note_body(struct trial *trial, struct bytes piece)
{
	struct exclusive_trial *state = trial->exclusive;

	if (!state || state->opaque || piece.len == 0)
		return;
	state->opaque = piece.len > state->room - state->body.len || memchr(piece.data, 0, piece.len);
	if (state->opaque)
		return;
	state->body.data = state->body.data ?: arena_alloc(&trial->arena, state->room + 1);
	memcpy((char *)state->body.data + state->body.len, piece.data, piece.len);
	state->body.len += piece.len;
}
