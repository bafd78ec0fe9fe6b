#include "spec/convert/learn.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml_edit.h"
#include "spec/doc/yaml_node.h"
#include "spec/net/rule_set.h"

static void note(struct lesson *lesson, struct text_set *set, const char *text)
{
	if (set->texts.len <= LEARNED_MAX)
		text_set_add(lesson->arena, set, text);
}

static bool has_text(const struct doc *record, const char *key, const char *text)
{
	const struct doc *member = doc_get(record, key);

	return member && member->text && streq(member->text, text);
}

static void note_connection(struct lesson *lesson, const struct doc *record, const struct endpoint *endpoint)
{
	struct endpoint_text target = endpoint_format(endpoint);
	bool failed = doc_get(record, "error") && has_text(record, "bytes_sent", "0") &&
		      has_text(record, "bytes_received", "0");

	if (has_text(record, "event", "close") && !doc_get(record, "inbound"))
		note(lesson, failed ? &lesson->failed : &lesson->served, target.text);
	if (!has_text(record, "event", "connect"))
		return;
	note(lesson, has_text(record, "verdict", "allow") ? &lesson->dialled : &lesson->refused, target.text);
	if (endpoint->named)
		note(lesson, &lesson->tried, endpoint->name.text);
}

int lesson_read(struct lesson *lesson, struct bytes line, struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	struct endpoint endpoint = { 0 };
	struct doc *record;

	TRY(json_parse(&scratch, "the audit log", line, &record, err));
	const char *host = doc_get_string(record, "host");
	const struct doc *port = doc_get(record, "port");

	/* The command chose the name, so it counts only as a plain host, never as a pattern. */
	if (!host || !endpoint_parse_host(host, strlen(host), &endpoint))
		return 0;
	if (has_text(record, "event", "dns") && has_text(record, "verdict", "allow") && endpoint.named &&
	    !doc_get(record, "error"))
		note(lesson, &lesson->looked_up, endpoint.name.text);
	if (port && port->text && port_parse(port->text, strlen(port->text), &endpoint.port))
		note_connection(lesson, record, &endpoint);
	return 0;
}

/* The host's loopback is never open to learn from, so what reached it had a rule. */
static bool needs_rule(const struct rule_set *rules, const char *text)
{
	struct endpoint endpoint;

	if (!endpoint_parse(text, strlen(text), &endpoint) ||
	    (endpoint.named && streq(endpoint.name.text, "localhost")))
		return false;
	struct question question = question_about(&endpoint);
	struct decision decision = rule_set_decide(rules, &question);

	return !decision.allow && decision.reason == REASON_NO_RULE;
}

static void select_rules(struct lesson *lesson, const struct rule_set *known)
{
	vec_each(text, &lesson->dialled.texts) {
		bool reached = text_set_has(&lesson->served, *text) || !text_set_has(&lesson->failed, *text);

		if (needs_rule(known, *text))
			vec_push(lesson->arena, reached ? &lesson->rules : &lesson->unreached, *text);
	}
	vec_each(name, &lesson->looked_up.texts) {
		if (text_set_has(&lesson->tried, *name) || !needs_rule(known, *name))
			continue;
		vec_push(lesson->arena, &lesson->guessed, *name);
		vec_push(lesson->arena, &lesson->rules, arena_printf(lesson->arena, "%s:443", *name));
	}
	strlist_sort(&lesson->rules);
}

int lesson_finish(struct lesson *lesson, const struct policy *policy, struct err *err)
{
	struct text_set *const sets[] = { &lesson->dialled, &lesson->refused,	&lesson->served,
					  &lesson->failed,  &lesson->looked_up, &lesson->tried };
	struct rule_set *known = rule_set_new(lesson->arena, false);

	TRY(rule_set_add_all(known, RULES_ALLOW, &policy->network.allow, err));
	TRY(rule_set_add_all(known, RULES_DENY, &policy->network.deny, err));
	select_rules(lesson, known);
	array_each(set, sets)
		text_set_close(*set);
	if (lesson->dialled.texts.len <= LEARNED_MAX && lesson->looked_up.texts.len <= LEARNED_MAX)
		return 0;
	err_msg(err, E2BIG, "the run reached more hosts than the limit of %d", LEARNED_MAX);
	return err_remedy(err, "learn from a shorter run");
}

/* A word such as "token" counts only in the name of data, since source files have it too. */
bool learn_name_is_private(const char *name)
{
	static const char *const patterns[] = {
		".env?(rc|[._-]*)",
		"*.@(env|key|pem|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|ovpn|tfstate|tfvars)",
		"id_@(rsa|dsa|ecdsa|ed25519)*",
		".*history",
		".@(aws|azure|docker|gnupg|kube|ssh|netrc|npmrc|pgpass|pypirc|htpasswd)",
		".@(bashrc|bash_profile|profile|zshrc|zshenv|zprofile)",
		"?(*[._-])@(secret|credential|password|passwd|token|key|apikey|auth|cookie|kubeconfig)?(s)"
		"?(?([_-]*).@(json|yaml|yml|toml|ini|txt|csv|xml|conf|cfg|properties|db|sqlite))",
	};

	array_each(pattern, patterns)
		if (fnmatch(*pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static const struct doc *lookup(struct arena *arena, const struct doc *node, const char *key)
{
	struct strlist names = strlist_split(arena, key, '.');

	vec_each(name, &names)
		node = doc_get(node, *name);
	return node;
}

static bool holds(const struct doc *list, const char *text)
{
	doc_each(item, list)
		if (item->text && streq(item->text, text))
			return true;
	return list && list->text && streq(list->text, text);
}

/* A list is short for "allow". false may be there to close what the file extends. */
static int respell_network(struct arena *arena, const char *name, struct bytes *text, const struct doc *root,
			   const char **key, struct err *err)
{
	const struct doc *network = doc_get(root, "network");

	if (!text_after(*key, "network.") || !network || network->type == DOC_MAP ||
	    network->type == DOC_NULL)
		return 0;
	if (network->type == DOC_LIST && !streq(*key, "network.allow"))
		return yaml_edit_nest(arena, name, text, "network", "allow", err);
	if (network->type == DOC_LIST)
		*key = "network";
	else if (network->type != DOC_BOOL || doc_is_true(network) || doc_get(root, "extends"))
		return err_msg(err, EINVAL, "%s:%u: cannot add %s to this short form of 'network'", name,
			       network->line, *key);
	return 0;
}

int learn_add_items(struct arena *arena, const char *name, struct bytes *text, const char *key,
		    const struct strlist *items, struct err *err)
{
	struct doc list = { DOC_LIST }, *root;

	if (items->len == 0)
		return 0;
	TRY(yaml_parse(arena, name, *text, &root, err));
	TRY(respell_network(arena, name, text, root, &key, err));
	const struct doc *known = lookup(arena, root, key);

	vec_each(item, items)
		if (!holds(known, *item))
			doc_add_string(arena, &list, NULL, *item);
	return list.first ? yaml_edit_add(arena, name, text, key, &list, err) : 0;
}

int learn_set(struct arena *arena, const char *name, struct bytes *text, const char *key, const char *value,
	      struct err *err)
{
	struct doc *root;

	TRY(yaml_parse(arena, name, *text, &root, err));
	const struct doc *known = lookup(arena, root, key);

	if (known && !holds(known, value))
		return err_msg(err, EEXIST, "%s:%u: %s has another value there", name, known->line, key);
	return known ? 0
		     : yaml_edit_add(arena, name, text, key,
				     &(struct doc){ yaml_plain_type(value), .text = value }, err);
}
