/* A tree of settings for a tool that we do not know: its secrets go, and the programs that it names come. */
#include "spec/settings/scrub.h"

#include <ctype.h>

#include "base/text.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"
#include "spec/settings/tree.h"

#define NAME_BYTES LETTERS_AND_DIGITS "_"
#define WORD_ENDS " \t\r\n\"'`;|&()<>=?"
#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){ __VA_ARGS__, NULL })

enum {
	OPAQUE_MIN = 20,
	TRAIL_MAX = 200
};

/* Where a value stands. A list's items go by the list's key. */
struct spot {
	struct filter *filter;
	const char *trail, *key, *above;
	const char *before; /* the word before it, in a command line */
	bool item;
};

static bool is_one_of(const char *name, const char *const *patterns)
{
	auto_arena struct arena arena = { 0 };
	const char *lower = text_lower(arena_strdup(&arena, name));

	while (*patterns && !name_matches(*patterns, lower))
		patterns++;
	return *patterns;
}

/* Not one that says how to log in, or where the secret is. */
static bool names_secret(const char *name)
{
	return name_is_valid(name, true) && key_looks_secret(name) &&
	       (IS_ONE_OF(name, "*webhook*") ||
		!IS_ONE_OF(name, "*type", "*method", "*mode", "*store", "*_var", "*_vars", "*envvars",
			   "env_key", "*url", "*uri", "*path", "*file", "*dir", "*tokens", "*limit", "*_ms"));
}

static bool is_choice(const char *value)
{
	return IS_ONE_OF(value, "", "0", "1", "true", "false", "on", "off", "auto", "none", "allow", "ask",
			 "deny");
}

static bool is_opaque(const char *value)
{
	size_t len = strspn(value, LETTERS_AND_DIGITS);

	return len >= OPAQUE_MIN && !value[len + strspn(value + len, "=")] && strpbrk(value, "0123456789");
}

/* For ${NAME}, $NAME or {env:NAME} at TEXT, returns the name, and sets *END. */
static const char *reference_at(struct arena *arena, const char *text, const char **end)
{
	const char *braced = text_after(text, "${") ?: text_after(text, "{env:");
	const char *name = braced ?: text_after(text, "$");
	size_t len = name ? strspn(name, NAME_BYTES) : 0;

	if (!len)
		return NULL;
	*end = name + len;
	if (braced)
		*end = text_after(*end, "}") ?: text_after(*end, ":-}") ?: *end;
	return arena_copy(arena, name, len);
}

/* A default value could be a secret. */
static bool is_reference(struct arena *arena, const char *value)
{
	const char *end, *space = strchr(value, ' ');

	if (space && IS_ONE_OF(value, "bearer *", "basic *", "token *"))
		value = space + 1;
	return reference_at(arena, value, &end) && !*end;
}

static void check_variable(const struct spot *spot, const char *name)
{
	struct filter *filter = spot->filter;
	const struct carry *carry = filter->source->carry;

	if (!(carry && streq(carry->moved_by ?: "", name)) &&
	    filter->host->variable(filter->host, name) == SETTINGS_WITHHELD)
		vec_push(filter->arena, &filter->host->notices,
			 arena_printf(filter->arena,
				      "%s: %s needs $%s, which does not enter; add -e %s or a stand-in",
				      filter->source->from, spot->trail, name, name));
}

static bool holds_variable_name(const struct spot *spot)
{
	return IS_ONE_OF(spot->key, "*env_var", "*env_vars", "*envvars", "env_key") ||
	       IS_ONE_OF(spot->above, "env_*");
}

static void check_variables(const struct spot *spot, const char *text)
{
	const char *name, *end;

	if (holds_variable_name(spot) && name_is_valid(text, false))
		check_variable(spot, text);
	for (; (text = strpbrk(text, "${")); text++)
		if ((name = reference_at(spot->filter->arena, text, &end)))
			check_variable(spot, name);
}

/* BEFORE is the last word, and GAP what lies between them: "--api-key WORD", "STRIPE_KEY=WORD". */
static bool follows_secret_name(const char *before, const char *gap, const char *word)
{
	bool joined = *gap == '=' || (*before == '-' && *word != '-' && !gap[strspn(gap, " \"'")]);

	return joined && names_secret(before + strspn(before, "-")) && !strchr("$/~{*", *word) &&
	       !is_choice(word);
}

/* Takes a command line or an address word by word. Sets *CUT if a secret went. */
static const char *scrub_words(const struct spot *spot, const char *text, bool command, bool *cut)
{
	struct arena *arena = spot->filter->arena;
	const char *before = spot->before ?: "";
	struct strlist out = { 0 };

	while (*text) {
		const char *gap = arena_copy(arena, text, strspn(text, WORD_ENDS));
		const char *word =
			arena_copy(arena, text + strlen(gap), strcspn(text + strlen(gap), WORD_ENDS));
		bool secret = follows_secret_name(before, gap, word);

		text += strlen(gap) + strlen(word);
		before = word;
		*cut |= secret;
		if (secret)
			word = text_ends_with(gap, " ") ? "''" : "";
		else if (command && !strchr(gap, '>'))
			word = scrub_follow(spot->filter, word, SETTINGS_PLAIN, false);
		strlist_add_all(arena, &out, (const char *[]){ gap, word, NULL });
	}
	return strlist_join(arena, &out, "");
}

/* Such as "~/notes/style.md" or "{file:./prompt.md}". */
static const char *follow_instructions(struct filter *filter, const char *text)
{
	const char *inner = text_ends_with(text, "}") ? text_after(text, "{file:") : NULL;
	const char *path = inner ? arena_copy(filter->arena, inner, strlen(inner) - 1) : text;

	if (settings_format_of(path) != SETTINGS_MARKDOWN || strchr(path, '\n'))
		return text;
	path = scrub_follow(filter, path, SETTINGS_MARKDOWN, inner || text_after(path, "./"));
	return inner ? arena_printf(filter->arena, "{file:%s}", path) : path;
}

static bool is_whole_secret(const struct spot *spot, const char *text)
{
	bool passed_on = IS_ONE_OF(spot->above, "env", "environment", "*headers", "set");

	if (is_choice(text) || is_reference(spot->filter->arena, text) || holds_variable_name(spot))
		return false;
	return (names_secret(spot->key) && (passed_on || !streq(spot->key, "key"))) ||
	       (passed_on && is_opaque(text));
}

/* Returns NULL if the setting is left out. */
static const char *scrub_string(const struct spot *spot, const char *text)
{
	struct filter *filter = spot->filter;
	bool command = IS_ONE_OF(spot->key, "command", "args", "notify", "cwd", "*location");
	/* A rule that forbids must go on matching. */
	bool forbids = spot->item && IS_ONE_OF(spot->key, "*deny*", "ask", "*exclude*", "disallow*");
	const char *clean =
		is_whole_secret(spot, text) ? "" : scrub_text(filter->arena, text, forbids ? "*" : "", false);
	bool cut = !streq(clean, text);

	if (command && spot->item && strchr(clean, ' ') && *clean == '/')
		clean = scrub_follow(filter, clean, SETTINGS_PLAIN, false);
	if (command || IS_ONE_OF(spot->key, "*url"))
		clean = scrub_words(spot, clean, command, &cut);
	else if (!forbids)
		clean = follow_instructions(filter, clean);
	if (cut && !forbids)
		scrub_tell(filter, spot->trail,
			   IS_ONE_OF(spot->above, "env*") && !spot->item ? spot->key : "NAME");
	if (!spot->item || command || holds_variable_name(spot))
		check_variables(spot, clean);
	return cut && !*clean && !spot->item ? NULL : clean;
}

static struct spot spot_of(const struct spot *parent, const struct doc *child, const char *before)
{
	if (!child->key)
		return (struct spot){
			parent->filter, parent->trail, parent->key, parent->above, before, true
		};
	return (struct spot){ parent->filter,
			      arena_printf(parent->filter->arena, "%.*s%s%.*s", TRAIL_MAX, parent->trail,
					   *parent->trail ? "." : "", TRAIL_MAX, child->key),
			      child->key, parent->key };
}

static void scrub_children(const struct spot *spot, const struct doc *node, struct doc *clean)
{
	struct arena *arena = spot->filter->arena;
	const char *before = NULL;

	doc_each(child, node) {
		struct spot inner = spot_of(spot, child, before);
		bool string = child->type == DOC_STRING;

		if (string && child->key && name_is_proxy(child->key))
			continue;
		const char *text = string ? scrub_string(&inner, child->text) : child->text;

		before = string && !child->key && !strchr(child->text, '=') ? child->text : NULL;
		if (string && !text)
			continue;
		struct doc *copy = tree_append(arena, clean, child, true);

		copy->key = child->key ? scrub_text(arena, child->key, "*", false) : NULL;
		copy->text = text;
		inner.trail = copy->key == child->key ? inner.trail : spot->trail;
		scrub_children(&inner, child, copy);
	}
}

void filter_tree(struct filter *filter)
{
	enum settings_format format = filter->source->format;
	struct doc *whole, *clean = doc_add(filter->arena, NULL, NULL, DOC_MAP);

	if (tree_parse(filter->arena, format, filter->source->from, filter->whole, &whole, filter->err) < 0)
		return;
	scrub_children(&(struct spot){ filter, "", "", "" },
		       tree_select(filter->arena, whole, filter->source->carry), clean);
	fputs(tree_format(filter->arena, format, clean).data, filter->out);
}
