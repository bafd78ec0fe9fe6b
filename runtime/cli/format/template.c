#include "runtime/cli/format/template.h"

#include <ctype.h>

#include "base/text.h"
#include "runtime/cli/format/expression.h"

enum {
	BLOCKS_DEEP_MAX = 8
};

/* Plain text, and the action after it. The last piece has none. */
struct piece {
	const char *text, *action;
};

struct pieces VEC_OF(struct piece);

struct walk {
	const struct piece *next;
	struct strlist out;
	int depth;
};

static const char *action_end(const char *at)
{
	while (at && *at && !text_after(at, "}}"))
		at = *at == '"' ? expression_after_string(at) : at + 1;
	return at && *at ? at : NULL;
}

/* "{{- " and " -}}" take the white space beside them away. */
static int split(struct arena *arena, const char *format, struct pieces *pieces, struct err *err)
{
	for (const char *open; (open = strstr(format, "{{"));) {
		const char *start = text_after(open, "{{- ") ?: open + 2, *close = action_end(start);

		if (!close)
			return err_msg(err, EINVAL, "--format: a {{ is never closed");
		char *action = arena_copy(arena, start, (size_t)(close - start));
		const char *end = open;
		bool trims = text_ends_with(action, " -");

		action[strlen(action) - trims] = '\0';
		while (start > open + 2 && end > format && isspace((unsigned char)end[-1]))
			end--;
		vec_push(arena, pieces,
			 { expression_unescape(arena, format, end, false), text_trim(action) });
		format = close + 2 + (trims ? strspn(close + 2, " \t\n") : 0);
	}
	vec_push(arena, pieces, { expression_unescape(arena, format, format + strlen(format), false) });
	return 0;
}

static int walk_body(struct walk *walk, const struct scope *scope, bool live, const char **closer);

/* HEAD is "VALUE", "$item := VALUE" or "$key, $item := VALUE". */
static int walk_range(struct walk *walk, const struct scope *scope, const char *head, bool *held)
{
	const char *sign = *head == '$' ? strstr(head, ":=") : NULL, *closer;
	struct arena *arena = scope->arena;
	struct strlist names =
		strlist_split(arena, arena_copy(arena, head, sign ? (size_t)(sign - head) : 0), ',');
	const struct piece *body = walk->next;
	const struct doc *value;
	int64_t place = 0;

	TRY(expression_evaluate(scope, sign ? sign + 2 : head, &value));
	doc_each(item, value) {
		struct variable key = { names.len > 1 ? names.items[0] : "",
					item->key ? doc_add_string(arena, NULL, NULL, item->key)
						  : doc_add_int(arena, NULL, NULL, place++),
					scope->variables };
		struct variable each = { names.len ? names.items[names.len - 1] : "", item, &key };

		TRY(walk_body(walk, &(struct scope){ arena, item, &each, scope->err }, true, &closer));
		walk->next = body;
	}
	*held = value->first;
	return 0;
}

/* What is not LIVE is read to find its end, and not evaluated. */
static int walk_block(struct walk *walk, const struct scope *scope, const char *action, bool live)
{
	const char *head = strchr(action, ' ') + 1, *closer;
	bool range = text_after(action, "range "), held = false;
	struct scope inner = *scope;
	const struct doc *value;

	if (live && range) {
		TRY(walk_range(walk, scope, head, &held));
	} else if (live) {
		TRY(expression_evaluate(scope, head, &value));
		held = expression_holds(value);
		inner.dot = text_after(action, "with ") ? value : scope->dot;
	}
	TRY(walk_body(walk, &inner, held && !range, &closer));
	if (closer && streq(closer, "else"))
		TRY(walk_body(walk, scope, live && !held, &closer));
	return closer && streq(closer, "end")
		       ? 0
		       : err_msg(scope->err, EINVAL, "--format: an {{end}} is missing");
}

static int walk_action(struct walk *walk, const struct scope *scope, const char *action, bool live)
{
	const struct doc *value;

	if (text_after(action, "if ") || text_after(action, "with ") || text_after(action, "range ")) {
		if (++walk->depth > BLOCKS_DEEP_MAX)
			return err_msg(scope->err, EINVAL, "--format: blocks nest more than %d deep",
				       BLOCKS_DEEP_MAX);
		TRY(walk_block(walk, scope, action, live));
		walk->depth--;
	} else if (live || text_after(action, "else ")) {
		TRY(expression_evaluate(scope, action, &value));
		vec_push(scope->arena, &walk->out, expression_text(scope->arena, value));
	}
	return 0;
}

/* Goes on to an {{else}} or an {{end}}, which is the CLOSER, or to the end of the template. */
static int walk_body(struct walk *walk, const struct scope *scope, bool live, const char **closer)
{
	for (;;) {
		if (live)
			vec_push(scope->arena, &walk->out, walk->next->text);
		*closer = walk->next->action;
		if (!*closer)
			return 0;
		walk->next++;
		if (streq(*closer, "else") || streq(*closer, "end"))
			return 0;
		TRY(walk_action(walk, scope, *closer, live));
	}
}

int template_render(struct arena *arena, const char *format, const struct doc *root, const char **text,
		    struct err *err)
{
	struct scope scope = { arena, root, &(struct variable){ "$", root }, err };
	struct pieces pieces = { 0 };
	const char *closer;

	TRY(split(arena, format, &pieces, err));
	struct walk walk = { pieces.items };

	TRY(walk_body(&walk, &scope, true, &closer));
	if (closer)
		return err_msg(err, EINVAL, "--format: an {{%s}} is in no block", closer);
	*text = strlist_join(arena, &walk.out, "");
	return 0;
}
