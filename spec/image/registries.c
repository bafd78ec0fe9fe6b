#include "spec/image/registries.h"

#include "base/text.h"
#include "spec/image/reference.h"

/* Debian has no C library for TOML. This takes it apart only as far as keys, strings and brackets. */
struct scanner {
	struct arena *arena;
	const char *at;
};

static void skip_space(struct scanner *scanner, bool lines)
{
	for (;;) {
		scanner->at += strspn(scanner->at, lines ? " \t\r\n" : " \t\r");
		if (*scanner->at != '#')
			return;
		scanner->at += strcspn(scanner->at, "\n");
	}
}

/* A string without its quotes, or a bare word up to one of STOPS. Escapes stay, and so fit no image's name.
 */
static const char *take_word(struct scanner *scanner, const char *stops)
{
	const char *start = scanner->at, *end = start;
	size_t quotes = *start != '"' && *start != '\''		   ? 0
			: start[1] == *start && start[2] == *start ? 3
								   : 1;

	if (!quotes)
		end += strcspn(start, stops);
	else
		for (end += quotes; strncmp(end, start, quotes) != 0;
		     end += 1 + (*start == '"' && *end == '\\' && end[1]))
			if (!*end || (*end == '\n' && quotes == 1))
				return NULL;
	scanner->at = end + quotes;
	return end == start ? NULL
			    : arena_copy(scanner->arena, start + quotes, (size_t)(end - start) - quotes);
}

/* Appends the parts of a dotted key to PATH. */
static bool take_key(struct scanner *scanner, struct strlist *path)
{
	do {
		skip_space(scanner, false);
		const char *part = take_word(scanner, " \t\r\n.=[]#");

		if (!part)
			return false;
		vec_push(scanner->arena, path, part);
		skip_space(scanner, false);
	} while (*scanner->at == '.' && scanner->at++);
	return true;
}

/* Every word of a value, however it is nested. */
static bool take_value(struct scanner *scanner, struct strlist *words)
{
	size_t depth = 0;

	do {
		skip_space(scanner, depth > 0);
		char next = *scanner->at;

		if (next && strchr(depth ? "[]{},=" : "[{", next)) {
			depth = depth + (next == '[' || next == '{') - (next == ']' || next == '}');
			scanner->at++;
		} else if (!(*vec_add(scanner->arena, words) = take_word(scanner, " \t\r\n,=]}#"))) {
			return false;
		}
	} while (depth);
	return true;
}

static bool take_header(struct scanner *scanner, struct strlist *table)
{
	size_t brackets = strspn(scanner->at, "[");

	scanner->at += brackets;
	*table = (struct strlist){ 0 };
	if (!take_key(scanner, table) || strspn(scanner->at, "]") != brackets || table->len > 8)
		return false;
	scanner->at += brackets;
	return true;
}

static bool take_setting(struct scanner *scanner, const struct strlist *table, struct registries *registries)
{
	struct strlist path = { 0 }, words = { 0 };

	strlist_extend(scanner->arena, &path, table);
	if (!take_key(scanner, &path) || *scanner->at != '=')
		return false;
	scanner->at++;
	if (!take_value(scanner, &words))
		return false;
	if (path.len == 2 && streq(path.items[0], "aliases") && words.len == 1)
		vec_push(scanner->arena, &registries->aliases, { path.items[1], words.items[0] });
	else if (path.len == 1 && streq(path.items[0], "aliases"))
		for (size_t at = 0; at + 1 < words.len; at += 2)
			vec_push(scanner->arena, &registries->aliases,
				 { words.items[at], words.items[at + 1] });
	else if (path.len == 1 ? streq(path.items[0], "unqualified-search-registries")
			       : path.len == 3 && streq(path.items[0], "registries") &&
					 streq(path.items[1], "search") && streq(path.items[2], "registries"))
		registries->search = words;
	return true;
}

int registries_parse(struct arena *arena, const char *name, struct bytes text, struct registries *registries,
		     struct err *err)
{
	struct scanner scanner = { arena, text_after(text.data, "\xef\xbb\xbf") ?: text.data };
	struct strlist table = { 0 };
	unsigned line = 1;

	for (;;) {
		skip_space(&scanner, true);
		if (scanner.at == text.data + text.len)
			return 0;
		if (!(*scanner.at == '[' ? take_header(&scanner, &table)
					 : take_setting(&scanner, &table, registries)))
			break;
		skip_space(&scanner, false);
		if (*scanner.at && *scanner.at != '\n')
			break;
	}
	for (const char *at = text.data; at < scanner.at; at++)
		line += *at == '\n';
	return err_msg(err, EINVAL, "%s:%u: this is not TOML", name, line);
}

static int refuse_guess(struct arena *arena, const struct registries *registries, const char *typed,
			const struct reference *name, struct err *err)
{
	struct strlist choices = { 0 };

	vec_each(registry, &registries->search)
		vec_push(arena, &choices, reference_format(arena, name, *registry));
	err_msg(err, ENOENT, "the short name '%s' has no alias in registries.conf, which lists %s to search",
		typed, choices.len ? "more than one registry" : "no registry");
	return err_remedy(err, "give a whole name, such as %s",
			  choices.len ? strlist_join(arena, &choices, " or ")
				      : reference_format(arena, name, "docker.io"));
}

int registries_resolve(struct arena *arena, const struct registries *registries, const char *typed,
		       const char **whole, struct err *err)
{
	struct reference name, place;

	TRY(reference_parse(arena, typed, &name, err));
	const char *alias = pairlist_get(&registries->aliases, name.path);

	if (!name.registry) {
		if (!(alias && *alias) && registries->search.len != 1)
			return refuse_guess(arena, registries, typed, &name, err);
		const char *text = alias && *alias ? alias
						   : arena_printf(arena, "%s/%s", registries->search.items[0],
								  name.path);

		if (reference_parse(arena, text, &place, err) < 0 || !place.registry)
			return err_msg(err, EINVAL,
				       "registries.conf makes '%s' of '%s', which is not a whole name", text,
				       typed);
		name.registry = place.registry;
		name.path = place.path;
	}
	*whole = reference_format(arena, &name, name.registry);
	return 0;
}
