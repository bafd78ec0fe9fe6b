/*
 * Learns what a host issues. The command must not be able to slip a stranger's key in, so this reads only the
 * places that a host itself fills, never a page; takes nothing that the request held; and binds each value to
 * its use.
 */
#include "base/text.h"
#include "netns/intercept/exclusive/internal.h"
#include "spec/doc/json.h"

enum {
	ECHO_MIN = 8, /* a shorter value is in any request by chance */
	ANSWER_MAX = 1 << 20,
};

static const char *all_sent(struct trial *trial)
{
	struct exclusive_trial *state = trial->exclusive;
	struct arena *arena = &trial->arena;
	struct strlist parts = { 0 };

	if (state->sent)
		return state->sent;
	vec_push(arena, &parts, unescaped(arena, state->url.path));
	vec_push(arena, &parts, state->signed_url ? "" : unescaped(arena, state->url.query));
	vec_push(arena, &parts, unescaped(arena, state->body));
	vec_each(field, &trial->request.fields)
		vec_push(arena, &parts, field->secret ? "" : unescaped(arena, field->value));
	return state->sent = strlist_join(arena, &parts, "\n");
}

/*
 * The last word counts, since the host may have put a scheme or quotes around it. A body that was not kept
 * may have held anything, and so may JSON's escapes.
 */
static bool is_echo(struct trial *trial, struct bytes value)
{
	char *rest = unescaped(&trial->arena, value);
	const char *last = "";

	if (trial->exclusive->opaque || strstr(all_sent(trial), "\\u00") || strstr(all_sent(trial), "\\/"))
		return true;
	for (const char *word; (word = strsep(&rest, " \""));)
		last = *word ? word : last;
	return strlen(last) >= ECHO_MIN && strstr(all_sent(trial), last);
}

static bool parse_url(struct trial *trial, struct bytes text, struct web_address *url)
{
	struct request target = { 0 };
	bool secure = http_starts(text, "https://");

	text = http_cut(&text, '#');
	*url = trial->exclusive->url;
	if (secure || http_starts(text, "http://")) {
		const char *host = bytes_copy(&trial->arena, http_skip(text, secure ? 8 : 7)).data;
		size_t len = strcspn(host, "/?");

		url->host = (struct endpoint){ 0 };
		if (!endpoint_parse(host, len, &url->host))
			return false;
		url->host.port = url->host.port ?: secure ? 443 : 80;
		text = bytes_of(host + len);
	} else if (!http_starts(text, "/")) {
		return false;
	}
	request_set_target(&target, text);
	url->path = target.path;
	url->query = target.query;
	return true;
}

static void learn_url(struct trial *trial, const struct web_address *url, struct bytes method)
{
	struct bytes query = url->query;
	const char *name, *value;
	enum parameter_kind kind;
	bool is_signed = false;

	while ((kind = query_next_login(&trial->arena, &query, &name, &value))) {
		if (kind == PARAMETER_KEY || is_echo(trial, bytes_of(value)))
			return;
		is_signed = true;
	}
	if (is_signed)
		issued_add(use_of_url(&trial->arena, url, method), NULL);
}

static void learn_redirect(struct trial *trial, const struct response *response)
{
	struct bytes location = fields_get(&response->fields, "Location");
	struct web_address url;

	if (!location.data || !parse_url(trial, location, &url))
		return;
	learn_url(trial, &url, bytes_of("GET"));
	if ((response->status == 307 || response->status == 308) && trial->exclusive->logged_in)
		learn_url(trial, &url, trial->request.method);
}

/* The host's name, or with a dot in front the domain above it that ATTRIBUTES name. */
static const char *cookie_domain(struct trial *trial, struct bytes attributes)
{
	const char *dotted =
		arena_printf(&trial->arena, ".%s", endpoint_format_host(&trial->destination.target).text);

	while (attributes.len > 0) {
		struct bytes value = http_cut(&attributes, ';'), name = http_trim(http_cut(&value, '='));

		value = http_trim(value);
		for (const char *domain = dotted; domain && http_is(name, "Domain");
		     domain = strchr(domain + 1, '.'))
			if (http_is(value, domain) || http_is(value, domain + 1))
				return domain;
	}
	return dotted + 1;
}

/* A body may have held a stranger's password, for which the cookie is the session. */
static bool may_answer_a_login(struct trial *trial)
{
	const struct exclusive_trial *state = trial->exclusive;

	return trial->request.has_body && (!state->logged_in || state->opaque ||
					   body_may_hold_login(unescaped(&trial->arena, state->body)));
}

/* Returns whether the client may send it back. */
static bool learn_cookie(struct trial *trial, struct bytes line)
{
	struct bytes value = http_cut(&line, ';'), name = http_trim(http_cut(&value, '='));
	struct arena *arena = &trial->arena;

	value = http_trim(value);
	const char *pair =
		arena_printf(arena, "%s=%s", bytes_copy(arena, name).data, bytes_copy(arena, value).data);
	struct digest use =
		use_of_cookie(arena, cookie_domain(trial, line), trial->destination.secure, bytes_of(pair));

	if (!cookie_is_balancers(arena, name) && value.len > 0 && !issued_has(use, NULL) &&
	    (may_answer_a_login(trial) || is_echo(trial, value)))
		return false;
	issued_add(use, NULL);
	return true;
}

/* One that would get the client's next request refused is kept from it. */
static void learn_cookies(struct trial *trial, struct fields *fields)
{
	size_t kept = 0;

	vec_each(field, fields)
		if (!http_is(field->name, "Set-Cookie") || learn_cookie(trial, field->value) ||
		    !trial->exclusive->enforced)
			fields->items[kept++] = *field;
	fields->len = kept;
}

static void learn_realm(struct trial *trial, const struct response *response)
{
	struct arena *arena = &trial->arena;
	const char *challenge = bytes_copy(arena, fields_get(&response->fields, "WWW-Authenticate")).data;
	const char *realm = strstr(challenge, "realm=\"");
	struct digest registry = use_of_registry(arena, &trial->destination.target);
	struct web_address url;

	if (realm && http_starts(bytes_of(challenge), "Bearer ") &&
	    http_starts(trial->exclusive->url.path, "/v2/") &&
	    parse_url(trial, (struct bytes){ realm + 7, strcspn(realm + 7, "\"") }, &url))
		issued_add(use_of_realm(arena, &url), &registry);
}

/* An escape in the batch's JSON could hide what it holds. */
static enum answer_kind kind_of(struct trial *trial, const struct response *response)
{
	struct exclusive_trial *state = trial->exclusive;
	const struct request *request = &trial->request;
	struct bytes type = fields_get(&response->fields, "Content-Type");

	if (http_starts(type, "application/vnd.git-lfs+json") && http_is(request->method, "POST") &&
	    !state->opaque && state->body.len && !strchr(state->body.data, '\\') &&
	    text_ends_with(bytes_copy(&trial->arena, state->url.path).data, "/objects/batch"))
		return ANSWER_BATCH;
	if (!request->has_body && issued_has(use_of_realm(&trial->arena, &state->url), &state->registry))
		return ANSWER_TOKEN;
	return state->logged_in && http_is(http_trim(http_cut(&type, ';')), "application/json")
		       ? ANSWER_LINKS
		       : ANSWER_PLAIN;
}

void exclusive_answer_head(struct trial *trial, struct response *response)
{
	if (!trial->exclusive)
		return;
	learn_cookies(trial, &response->fields);
	if (!trial->destination.secure)
		return;
	if (response->status / 100 == 3)
		learn_redirect(trial, response);
	else if (response->status == 401)
		learn_realm(trial, response);
	else if (response->status == 200)
		trial->exclusive->kind = kind_of(trial, response);
}

static void learn_action(struct trial *trial, const struct doc *action)
{
	const char *href = doc_get_string(action, "href");
	struct web_address url;

	if (!href || !action->key || !parse_url(trial, bytes_of(href), &url))
		return;
	learn_url(trial, &url,
		  bytes_of(streq(action->key, "upload")	  ? "PUT"
			   : streq(action->key, "verify") ? "POST"
							  : "GET"));
	doc_each(header, doc_get(action, "header"))
		if (header->key && header->text && !is_echo(trial, bytes_of(header->text)))
			issued_add(use_of_header(
					   &trial->arena, &url,
					   &(struct field){ bytes_of(header->key), bytes_of(header->text) }),
				   NULL);
}

static void learn_answer(struct trial *trial, const struct doc *root)
{
	static const char *const names[] = { "token", "access_token" };

	if (trial->exclusive->kind == ANSWER_BATCH) {
		doc_each(object, doc_get(root, "objects"))
			doc_each(action, doc_get(object, "actions"))
				learn_action(trial, action);
		return;
	}
	array_each(name, names) {
		const char *token = doc_get_string(root, *name);

		if (token && !is_echo(trial, bytes_of(token)))
			issued_add(use_of_bearer(&trial->arena, trial->exclusive->registry, bytes_of(token)),
				   NULL);
	}
}

/*
 * A stranger may have written such a link, or the command may have stored it earlier. So it opens only a GET
 * with nothing in its query but the signature, which leaves no place for an upload.
 */
static void learn_link(struct trial *trial, const char *link)
{
	if (!strchr(link, '?') || strpbrk(link, "&;"))
		return;
	all_sent(trial);

	struct trial brief = *trial; /* an answer can hold any number of links */
	struct web_address url;

	brief.arena = (struct arena){ 0 };
	if (parse_url(&brief, bytes_of(link), &url))
		learn_url(&brief, &url, bytes_of("GET"));
	arena_free(&brief.arena);
}

/* A client may act as soon as the JSON is whole, which can be before the message's end. */
static void gather_answer(struct trial *trial, struct bytes piece)
{
	struct exclusive_trial *state = trial->exclusive;
	auto_arena struct arena scratch = { 0 };
	struct doc *root;

	if (state->answer.len + piece.len > ANSWER_MAX)
		return;
	for (size_t at = 0; at < piece.len; at++)
		vec_push(&trial->arena, &state->answer, piece.data[at]);
	while (piece.len > 0 && isspace((unsigned char)piece.data[piece.len - 1]))
		piece.len--;
	if (piece.len == 0 || piece.data[piece.len - 1] != '}' ||
	    json_parse(&scratch, "", (struct bytes){ state->answer.items, state->answer.len }, &root,
		       &(struct err){ 0 }) < 0)
		return;
	learn_answer(trial, root);
	state->kind = ANSWER_PLAIN;
}

void exclusive_answer_body(struct trial *trial, struct bytes piece)
{
	enum answer_kind kind = trial->exclusive ? trial->exclusive->kind : ANSWER_PLAIN;

	if (kind == ANSWER_LINKS)
		for (const char *link; (link = links_next(&trial->exclusive->links, &piece));)
			learn_link(trial, link);
	else if (kind != ANSWER_PLAIN)
		gather_answer(trial, piece);
}
