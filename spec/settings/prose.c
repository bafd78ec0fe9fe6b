/* Instructions, skills and scripts: they stay as they are, less their secrets, and their imports come along.
 */
#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/secrets/value.h"
#include "spec/settings/carry.h"
#include "spec/settings/scrub.h"

enum {
	LITERAL_MIN = 6
};

/* As in token=$token, token = read(file) and --token=<yours>. */
static bool is_code(const char *value, bool quoted)
{
	return !*value || strchr("$`<{", *value) || (!quoted && strpbrk(value, "(["));
}

static bool is_example(const char *value, bool literal)
{
	static const char *const marks[] = { "your", "example", "xxx", "...", "password" };

	array_each(mark, marks)
		if (strcasestr(value, *mark))
			return true;
	return strlen(value) < LITERAL_MIN || !(literal || strpbrk(value, "0123456789"));
}

/* Returns the secret's end, less what closes a rule around it; or NULL if it is none. */
static const char *secret_end(struct arena *arena, const char *text, const struct secret_part *part,
			      bool prose)
{
	const char *from = part->from, *to = part->to;
	bool by_name = strstr(part->what, "password");

	while (by_name && to > from && strchr(":*),`", to[-1]))
		to--;
	const char *value = arena_copy(arena, from, (size_t)(to - from));
	bool quoted = from > text && strchr("\"':", from[-1]);
	bool exported = from - text > 1 && from[-1] == '=' && isupper((unsigned char)from[-2]);

	return by_name && (is_code(value, quoted) || (prose && is_example(value, quoted || exported))) ? NULL
												       : to;
}

const char *scrub_text(struct arena *arena, const char *text, const char *filler, bool prose)
{
	struct secret_parts parts = value_secret_parts(arena, text);
	struct strlist kept = { 0 };
	const char *rest = text;

	vec_each(part, &parts) {
		const char *to = secret_end(arena, text, part, prose);
		bool login = *part->cut_to && part->cut_to[-1] == '@' && !*filler;
		const char *from = login ? part->cut_from : part->from;

		if (!to || from < rest)
			continue;
		vec_push(arena, &kept, arena_copy(arena, rest, (size_t)(from - rest)));
		rest = login ? part->cut_to : to;
	}
	if (!kept.len)
		return text;
	vec_push(arena, &kept, rest);
	return strlist_join(arena, &kept, filler);
}

void scrub_tell(struct filter *filter, const char *what, const char *name)
{
	vec_push(filter->arena, &filter->host->notices,
		 arena_printf(
			 filter->arena,
			 "%s: %s goes without its secret; to supply it, refer there to a variable such as "
			 "${%s}, and add -e %s or a stand-in",
			 filter->source->from, what, name, name));
}

/* Where the absolute PATH is, if the copy spelled it as the host's file does; or NULL if that is not known.
 */
static const char *expand(struct filter *filter, const char *path, bool *kept)
{
	const struct carry *carry = filter->source->carry;
	const char *variable = carry ? carry->moved_by : NULL, *rest;

	*kept = true;
	if ((rest = text_after(path, "~/") ?: text_after(path, "$HOME/") ?: text_after(path, "${HOME}/")))
		return path_join(filter->arena, filter->host->home, rest);
	if (*path == '/')
		return path;
	*kept = false;
	rest = variable ? text_after(path, arena_printf(filter->arena, "$%s/", variable))
				  ?: text_after(path, arena_printf(filter->arena, "${%s}/", variable))
			: NULL;
	return rest ? path_join(filter->arena, carry->from, rest) : NULL;
}

const char *scrub_follow(struct filter *filter, const char *path, enum settings_format format, bool relative)
{
	struct arena *arena = filter->arena;
	struct settings_host *host = filter->host;
	const char *beside[] = { filter->real, filter->source->from }, *inside = NULL;
	bool kept;
	const char *whole = expand(filter, path, &kept);

	if (whole)
		inside = host->follow(host, whole, format);
	for (size_t i = 0; relative && !whole && !inside && *path && i < ARRAY_LEN(beside); i++)
		inside =
			host->follow(host, path_absolute(arena, path_parent(arena, beside[i]), path), format);
	const char *unchanged = !whole ? path_absolute(arena, path_parent(arena, filter->source->to), path)
				: kept ? whole
				       : "";

	return inside && !streq(inside, unchanged) ? inside : path;
}

/* An import is a word that starts with @, outside a block of code. */
static void write_with_imports(struct filter *filter, const char *line)
{
	for (const char *rest = line; *rest;) {
		size_t len = strcspn(rest + 1, "@") + 1;

		if (*rest == '@' && (rest == line || strchr(BLANKS, rest[-1]))) {
			for (len = strcspn(rest, BLANKS); len > 1 && strchr(".,;:)", rest[len - 1]);)
				len--;
			const char *path = arena_copy(filter->arena, rest + 1, len - 1);

			fprintf(filter->out, "@%s", scrub_follow(filter, path, SETTINGS_MARKDOWN, true));
		} else {
			fwrite(rest, 1, len, filter->out);
		}
		rest += len;
	}
}

void filter_prose(struct filter *filter)
{
	bool markdown = filter->source->format == SETTINGS_MARKDOWN, fenced = false, told = false;

	if (memchr(filter->whole.data, '\0', filter->whole.len)) {
		filter_program(filter);
		return;
	}
	for (char *rest = filter->rest; rest;) {
		const char *line = strsep(&rest, "\n"), *clean = scrub_text(filter->arena, line, "", true);

		filter->line++;
		if (clean != line && !told)
			scrub_tell(filter, arena_printf(filter->arena, "line %u", filter->line), "NAME");
		told |= clean != line;
		fenced ^= text_after(line + strspn(line, BLANKS), "```") != NULL;
		if (markdown && !fenced)
			write_with_imports(filter, clean);
		else
			fputs(clean, filter->out);
		fputs(rest ? "\n" : "", filter->out);
	}
}
