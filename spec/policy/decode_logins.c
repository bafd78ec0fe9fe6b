/* Logins, and the commands that give credentials. */
#include "base/path.h"
#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/net/token_url.h"
#include "spec/policy/decode.h"
#include "spec/secrets/names.h"

enum {
	LOGIN_NAME_MAX = 64
};

int check_login_name(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	if (name_is_valid(*text, true) && strlen(*text) <= LOGIN_NAME_MAX && !strchr(*text, '.'))
		return 0;
	err_msg(err, EINVAL, "'%.100s' is not a login's name", *text);
	return err_remedy(err, "write a plain name such as my-agent");
}

int check_token_url(struct arena *arena, const char **text, struct err *err)
{
	struct token_url url;

	TRY(token_url_parse(*text, &url, err));
	url.host.port = url.host.port == 443 ? 0 : url.host.port;
	*text = arena_printf(arena, "https://%s%s", endpoint_format(&url.host).text, url.path);
	return 0;
}

int decode_templates(const struct decoder *decoder, const struct field *field, const struct doc *node,
		     void *slot)
{
	(void)field;
	if (node->type != DOC_MAP && node->type != DOC_NULL)
		return decode_refuse(decoder, node, "expected paths, each with its JSON in quotes");
	doc_each(member, node) {
		const char *path = text_after(member->key, "~/") ? member->key + 1 : "/", *text;
		struct doc *template;

		if (streq(path, "/") || !streq(path, path_absolute(decoder->arena, "/", path)))
			return decode_refuse(decoder, member, "'%s' is not a plain path that starts with ~/",
					     member->key);
		TRY(decode_text(decoder, NULL, member, &text));
		if (json_parse(decoder->arena, member->key, (struct bytes){ text, strlen(text) }, &template,
			       decoder->err) < 0)
			return decode_locate(decoder, member);
		if (template->type != DOC_MAP)
			return decode_refuse(decoder, member, "%s: expected a JSON object", member->key);
		vec_push(decoder->arena, (struct pairlist *)slot, { member->key, text });
	}
	return 0;
}

static void add_new(struct arena *arena, struct strlist *list, const struct strlist *more)
{
	vec_each(text, more)
		if (!strlist_has(list, *text))
			vec_push(arena, list, *text);
}

/* A login named twice has what both entries give. */
static struct login *merge_login(struct arena *arena, struct logins *logins, const struct login *new,
				 const struct doc *item)
{
	struct login *login = NULL;

	vec_each(old, logins)
		login = streq(old->name, new->name) ? old : login;
	login = login ?: vec_add(arena, logins);
	login->name = new->name;
	login->origin = new->origin;
	login->open = doc_get(item, "exclusive") ? new->open : login->open;
	login->callback_port = new->callback_port ?: login->callback_port;
	add_new(arena, &login->token_urls, &new->token_urls);
	add_new(arena, &login->key_urls, &new->key_urls);
	add_new(arena, &login->hosts, &new->hosts);
	add_new(arena, &login->account, &new->account);
	vec_each(file, &new->files)
		vec_push(arena, &login->files, *file);
	return login;
}

static bool has_url(const struct login *login, const struct strlist *urls)
{
	vec_each(url, urls)
		if (strlist_has(&login->token_urls, *url) || strlist_has(&login->key_urls, *url))
			return true;
	return false;
}

static int check_login(const struct decoder *decoder, const struct doc *item, const struct logins *logins,
		       const struct login *login)
{
	if (!login->token_urls.len || !login->hosts.len)
		return decode_refuse(decoder, item, "the login %s needs 'token_urls' and 'hosts'",
				     login->name);
	if (login->callback_port && (login->callback_port < 1024 || login->callback_port > UINT16_MAX))
		return decode_refuse(decoder, item, "'callback_port' is a port from 1024 to 65535");
	if (logins->len > LOGINS_MAX)
		return decode_refuse(decoder, item, "more than the limit of %d", LOGINS_MAX);
	vec_each(other, logins) {
		if (other == login ||
		    !(has_url(other, &login->token_urls) || has_url(other, &login->key_urls)))
			continue;
		decode_refuse(decoder, item, "the login %s (%s) has the same endpoint", other->name,
			      other->origin);
		return err_remedy(decoder->err, "give both the same name");
	}
	return 0;
}

int decode_logins(const struct decoder *decoder, const struct field *field, const struct doc *node,
		  void *slot)
{
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		struct login login = { .origin = decode_origin(decoder, *item) };

		TRY(decode_map(decoder, field->fields, *item, &login));
		if (!login.name)
			return decode_refuse(decoder, *item, "the login has no 'name'");
		TRY(check_login(decoder, *item, slot, merge_login(decoder->arena, slot, &login, *item)));
	}
	return 0;
}

int decode_words(const struct decoder *decoder, const struct field *field, const struct doc *node, void *slot)
{
	const char *line;

	if (node->type == DOC_LIST)
		return decode_texts(decoder, field, node, slot);
	TRY(decode_text(decoder, NULL, node, &line));
	if (strpbrk(line, "|&;<>()$`\\\"'*?\t\n")) {
		decode_refuse(decoder, node, "a line is split at spaces, and no shell reads it");
		return err_remedy(decoder->err, "write a list, such as [sh, -c, \"a | b\"]");
	}
	*(struct strlist *)slot = strlist_split(decoder->arena, line, ' ');
	return 0;
}
