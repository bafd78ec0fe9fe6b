#include "runtime/cli/format/expression.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/table.h"
#include "spec/doc/json.h"

#define NAME_ENDS " \t\n.|()\""

enum {
	PARTS_MAX = 12 /* parentheses and pipes in one action; each json can double the text */
};

struct values VEC_OF(const struct doc *);

struct reader {
	const struct scope *scope;
	const char *whole, *at;
	int depth;
};

static const struct doc nothing = { DOC_NULL };
/* The key of a string that a function has made safe to show. */
static const char printable[] = "";

const char *expression_text(struct arena *arena, const struct doc *value)
{
	bool map = value->type == DOC_MAP;
	struct strlist items = { 0 };

	if (!map && value->type != DOC_LIST)
		return value->type == DOC_NULL	 ? ""
		       : value->key == printable ? value->text
						 : table_cell(arena, value->text);
	doc_each(child, value)
		vec_push(arena, &items,
			 arena_printf(arena, "%s%s%s", map ? table_cell(arena, child->key) : "",
				      map ? ":" : "", expression_text(arena, child)));
	return arena_printf(arena, "%s[%s]", map ? "map" : "", strlist_join(arena, &items, " "));
}

bool expression_holds(const struct doc *value)
{
	if (value->type == DOC_STRING)
		return *value->text;
	return value->type == DOC_NUMBER ? !streq(value->text, "0") : value->first || doc_is_true(value);
}

const char *expression_after_string(const char *text)
{
	for (text++; *text && *text != '"'; text++)
		text += *text == '\\' && text[1];
	return *text ? text + 1 : NULL;
}

const char *expression_unescape(struct arena *arena, const char *text, const char *end, bool quoted)
{
	char *result = arena_alloc(arena, (size_t)(end - text) + 1), *out = result;

	for (; text < end; text++) {
		bool escape = text + 1 < end && *text == '\\' && strchr(quoted ? "tn\"\\" : "tn", text[1]);

		text += escape;
		*out++ = (char)(escape && *text == 't' ? '\t' : escape && *text == 'n' ? '\n' : *text);
	}
	return result;
}

static const struct doc *made(struct arena *arena, const char *text)
{
	return doc_add_string(arena, NULL, printable, text);
}

typedef const struct doc *function(struct arena *arena, const struct doc *const *args);

static const struct doc *call_json(struct arena *arena, const struct doc *const *args)
{
	return made(arena, text_trim((char *)json_format(arena, args[0], false).data));
}

static const struct doc *call_index(struct arena *arena, const struct doc *const *args)
{
	const struct doc *node = args[0];
	uint64_t place;

	(void)arena;
	for (args++; node && *args; args++) {
		const char *key = (*args)->text ?: "";

		if (node->type != DOC_LIST || !parse_uint(key, UINT32_MAX, &place))
			node = doc_get(node, key);
		else
			for (node = node->first; node && place; place--)
				node = node->next;
	}
	return node ?: &nothing;
}

static const struct doc *call_join(struct arena *arena, const struct doc *const *args)
{
	struct strlist texts = { 0 };

	doc_each(item, args[0])
		vec_push(arena, &texts, expression_text(arena, item));
	return made(arena, strlist_join(arena, &texts, expression_text(arena, args[1])));
}

static const struct doc *call_len(struct arena *arena, const struct doc *const *args)
{
	int64_t len = args[0]->text ? (int64_t)strlen(args[0]->text) : 0;

	doc_each(item, args[0])
		len++;
	return doc_add_int(arena, NULL, NULL, len);
}

static const struct doc *call_println(struct arena *arena, const struct doc *const *args)
{
	struct strlist texts = { 0 };

	for (; *args; args++)
		vec_push(arena, &texts, expression_text(arena, *args));
	return made(arena, arena_printf(arena, "%s\n", strlist_join(arena, &texts, " ")));
}

static const struct doc *call_upper(struct arena *arena, const struct doc *const *args)
{
	return made(arena, text_upper(arena_strdup(arena, expression_text(arena, args[0]))));
}

static const struct doc *call_lower(struct arena *arena, const struct doc *const *args)
{
	return made(arena, text_lower(arena_strdup(arena, expression_text(arena, args[0]))));
}

static const struct doc *call_eq(struct arena *arena, const struct doc *const *args)
{
	return doc_add_bool(arena, NULL, NULL,
			    streq(expression_text(arena, args[0]), expression_text(arena, args[1])));
}

static const struct doc *call_not(struct arena *arena, const struct doc *const *args)
{
	return doc_add_bool(arena, NULL, NULL, !expression_holds(args[0]));
}

static const struct builtin {
	const char *name;
	function *call;
	size_t least, most;
} builtins[] = {
	{ "json", call_json, 1, 1 },   { "index", call_index, 2, 9 },	  { "join", call_join, 2, 2 },
	{ "len", call_len, 1, 1 },     { "println", call_println, 0, 9 }, { "upper", call_upper, 1, 1 },
	{ "lower", call_lower, 1, 1 }, { "eq", call_eq, 2, 2 },		  { "not", call_not, 1, 1 },
};

static int unsupported(const struct reader *in)
{
	struct strlist names = { 0 };

	array_each(builtin, builtins)
		vec_push(in->scope->arena, &names, builtin->name);
	err_msg(in->scope->err, EINVAL, "--format: {{%s}} is not supported", in->whole);
	return err_remedy(in->scope->err, "use {{.Field}}, if, with, range, %s or --format json",
			  strlist_join(in->scope->arena, &names, ", "));
}

static char peek(struct reader *in)
{
	in->at += strspn(in->at, " \t\n");
	return *in->at;
}

static const char *read_name(struct reader *in)
{
	size_t len = strcspn(in->at, NAME_ENDS);

	in->at += len;
	return arena_copy(in->scope->arena, in->at - len, len);
}

/* podman's templates say .ID where its JSON says Id. Labels are a map, in which any key may be asked for. */
static int enter(const struct doc **node, const char *key, struct err *err)
{
	struct nearest nearest = { .typed = key };
	const struct doc *exact = doc_get(*node, key), *parent = (*node)->type == DOC_MAP ? *node : NULL;

	if (exact || (parent && parent->key && streq(parent->key, "Labels"))) {
		*node = exact ?: &nothing;
		return 0;
	}
	doc_each(child, parent) {
		if (strcasecmp(child->key, key) == 0) {
			*node = child;
			return 0;
		}
		nearest_offer(&nearest, child->key);
	}
	err_msg(err, EINVAL, "--format: there is no field %s", key);
	return nearest.best ? err_remedy(err, "did you mean %s?", nearest.best) : -EINVAL;
}

static int read_pipeline(struct reader *in, const struct doc **value);

/* What an operand's fields start from; NULL if there is no such thing. */
static int read_base(struct reader *in, const struct doc **value)
{
	const char *start = in->at, *end = *start == '"' ? expression_after_string(start) : NULL;
	struct arena *arena = in->scope->arena;

	*value = *start == '.' ? in->scope->dot : NULL;
	if (end) {
		*value = made(arena, expression_unescape(arena, start + 1, end - 1, true));
		in->at = end;
	} else if (*start == '(' && in->depth++ < PARTS_MAX) {
		in->at++;
		TRY(read_pipeline(in, value));
		return *in->at++ == ')' ? 0 : unsupported(in);
	} else if (isdigit((unsigned char)*start)) {
		*value = made(arena, read_name(in));
	} else if (*start == '$') {
		const char *name = read_name(in);

		for (const struct variable *known = in->scope->variables; known && !*value;
		     known = known->outer)
			*value = streq(known->name, name) ? known->value : NULL;
	}
	return 0;
}

static int read_operand(struct reader *in, const struct doc **value)
{
	TRY(read_base(in, value));
	if (!*value)
		return unsupported(in);
	while (*in->at == '.') {
		in->at++;
		const char *key = read_name(in);

		if (*key)
			TRY(enter(value, key, in->scope->err));
	}
	return 0;
}

/* *VALUE comes in as what the pipe gives, or NULL. `.Label KEY` is docker's way to `index .Labels KEY`. */
static int read_command(struct reader *in, const struct doc **value)
{
	struct arena *arena = in->scope->arena;
	const char *name = isalpha((unsigned char)peek(in)) ? read_name(in) : NULL;
	struct values args = { 0 };

	if (!name && text_after(in->at, ".Label ")) {
		in->at = arena_printf(arena, ".Labels%s", text_after(in->at, ".Label"));
		name = "index";
	}
	while (!strchr("|)", peek(in)))
		TRY(read_operand(in, vec_add(arena, &args)));
	if (*value)
		vec_push(arena, &args, *value);
	*value = !name && args.len == 1 ? args.items[0] : NULL;
	array_each(builtin, builtins)
		if (name && streq(builtin->name, name) && args.len >= builtin->least &&
		    args.len <= builtin->most)
			*value = builtin->call(arena, args.items ?: (const struct doc *[]){ NULL });
	return *value ? 0 : unsupported(in);
}

static int read_pipeline(struct reader *in, const struct doc **value)
{
	*value = NULL;
	for (;; in->at++) {
		TRY(read_command(in, value));
		if (*in->at != '|')
			return 0;
		if (in->depth++ >= PARTS_MAX)
			return unsupported(in);
	}
}

int expression_evaluate(const struct scope *scope, const char *text, const struct doc **value)
{
	struct reader in = { scope, text, text };

	TRY(read_pipeline(&in, value));
	return *in.at ? unsupported(&in) : 0;
}
