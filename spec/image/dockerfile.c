#include "spec/image/dockerfile.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

#define BOM "\xef\xbb\xbf"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
	STAGES_MAX = 1000,
	ARGUMENTS_MAX = 1000,
	VALUE_MAX = 4096
};

struct stage {
	const char *name;
	struct pairlist sources;
	bool needed;
};

struct reader {
	struct arena *arena;
	const struct dockerfile_query *query;
	struct pairlist globals, locals; /* the arguments before the first stage, and the current stage's */
	VEC(struct stage) stages;
	struct err *err;
};

struct strlist dockerfile_words(struct arena *arena, const char *text)
{
	char *out = arena_alloc(arena, strlen(text) + 1), quote = 0;
	struct strlist words = { 0 };

	while (*(text += strspn(text, " \t"))) {
		vec_push(arena, &words, out);
		for (; *text && (quote || !isblank((unsigned char)*text)); text++) {
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote = quote ? 0 : *text;
			else if (*text == '\\' && text[1] &&
				 (!quote || (quote == '"' && strchr("\"\\", text[1]))))
				*out++ = *++text;
			else
				*out++ = *text;
		}
		out += *text != '\0';
	}
	return words;
}

/* Takes $NAME, ${NAME}, ${NAME:-WORD} or ${NAME:+WORD} from *TEXT. NULL for any other form. */
static const char *take_variable(struct arena *arena, const struct pairlist *scope, const char **text)
{
	bool braces = (*text)[1] == '{';
	const char *name = *text + 1 + braces, *end = name + strspn(name, NAME_CHARACTERS),
		   *close = strchr(end, '}');
	const char *value = pairlist_get(scope, arena_copy(arena, name, (size_t)(end - name))) ?: "";

	*text = braces && close ? close + 1 : end;
	if (!braces || close == end)
		return value;
	if (!close || *end != ':' || !strchr("-+", end[1]) || memchr(end, '$', (size_t)(close - end)))
		return NULL;
	return (end[1] == '-') == !*value ? arena_copy(arena, end + 2, (size_t)(close - end - 2)) : value;
}

/* What cannot be worked out keeps a "$", which no image's name has. */
static const char *expand(struct arena *arena, const struct pairlist *scope, const char *text)
{
	auto_arena struct arena scratch = { 0 };
	char out[VALUE_MAX];
	size_t len = 0;

	while (*text) {
		const char *start = text,
			   *value = *text == '$' ? take_variable(&scratch, scope, &text) : text++;
		size_t more = !value ? sizeof(out) : value == start ? 1 : strlen(value);

		if (len + more >= sizeof(out))
			return "$";
		len = (size_t)((char *)mempcpy(out + len, value, more) - out);
	}
	return arena_copy(arena, out, len);
}

static int read_argument(struct reader *reader, const char *word)
{
	struct pairlist *scope = reader->stages.len ? &reader->locals : &reader->globals;
	char *preset = arena_strdup(reader->arena, word);
	const char *name = strsep(&preset, "=");
	const char *value = pairlist_get(&reader->query->arguments, name)
				    ?: preset ? expand(reader->arena, scope, preset)
					      : pairlist_get(&reader->globals, name);

	if (scope->len == ARGUMENTS_MAX)
		return err_msg(reader->err, E2BIG, "a stage has more than %d arguments", ARGUMENTS_MAX);
	if (value)
		vec_push(reader->arena, scope, { name, value });
	return 0;
}

static void add_source(struct reader *reader, const struct pairlist *scope, const char *written)
{
	if (reader->stages.len && written)
		vec_push(reader->arena, &reader->stages.items[reader->stages.len - 1].sources,
			 { written, expand(reader->arena, scope, written) });
}

static int read_from(struct reader *reader, const char *const *words)
{
	while (*words && text_after(*words, "--"))
		words++;
	if (reader->stages.len == STAGES_MAX)
		return err_msg(reader->err, E2BIG, "it has more than %d stages", STAGES_MAX);
	vec_push(reader->arena, &reader->stages, { words[0] && words[1] && words[2] ? words[2] : "" });
	reader->locals = (struct pairlist){ 0 };
	add_source(reader, &reader->globals, *words);
	return 0;
}

static int read_instruction(struct reader *reader, const char *line)
{
	struct strlist words = dockerfile_words(reader->arena, line);

	if (!words.len)
		return 0;
	if (strcasecmp(words.items[0], "FROM") == 0)
		return read_from(reader, words.items + 1);
	for (const char **word = words.items + 1; *word && strcasecmp(words.items[0], "ARG") == 0; word++)
		TRY(read_argument(reader, *word));
	for (const char **word = words.items + 1; *word && text_after(*word, "--"); word++) {
		struct strlist options =
			strlist_split(reader->arena, text_after(*word, "--mount=") ?: *word + 2, ',');

		vec_each(option, &options)
			add_source(reader, &reader->locals, text_after(*option, "from="));
	}
	return 0;
}

/* Takes the next instruction from *REST, as one line. */
static const char *take_instruction(struct arena *arena, const char **rest, char escape)
{
	struct strlist parts = { 0 };

	for (bool goes_on = true; goes_on && **rest;) {
		size_t len = strcspn(*rest, "\n");
		char *line = text_trim(arena_copy(arena, *rest, len));

		*rest += len + ((*rest)[len] == '\n');
		if (!*line || *line == '#')
			continue;
		goes_on = line[strlen(line) - 1] == escape;
		vec_push(arena, &parts, arena_copy(arena, line, strlen(line) - goes_on));
	}
	return strlist_join(arena, &parts, " ");
}

/* The directives are the comments at the very top. */
static char escape_of(struct arena *arena, const char *text)
{
	for (; *text == '#'; text = strchrnul(text, '\n') + !!strchr(text, '\n')) {
		const char *line = text_trim(arena_copy(arena, text, strcspn(text, "\n")));

		if (strcasestr(line, "escape") && text_ends_with(line, "`"))
			return '`';
	}
	return '\\';
}

static int read_lines(struct reader *reader, const char *text)
{
	const char *rest = text_after(text, BOM) ?: text;
	char escape = escape_of(reader->arena, rest);

	while (*rest)
		TRY(read_instruction(reader, take_instruction(reader->arena, &rest, escape)));
	return 0;
}

const char *dockerfile_add_to_stages(struct arena *arena, const char *text, const char *line)
{
	const char *rest = text_after(text, BOM) ?: text;
	char escape = escape_of(arena, rest);
	struct strlist parts = { 0 };

	for (const char *start = rest; *rest; start = rest) {
		struct strlist words = dockerfile_words(arena, take_instruction(arena, &rest, escape));

		vec_push(arena, &parts, arena_copy(arena, start, (size_t)(rest - start)));
		if (words.len && strcasecmp(words.items[0], "FROM") == 0)
			vec_push(arena, &parts, arena_printf(arena, "\n%s\n", line));
	}
	return strlist_join(arena, &parts, "");
}

/* The stage before BEFORE that WORD names or numbers, or NULL. */
static struct stage *find_stage(const struct reader *reader, const char *word, size_t before)
{
	uint64_t number;

	if (parse_uint(word, STAGES_MAX, &number) && number < before)
		return &reader->stages.items[number];
	while (before--)
		if (strcasecmp(reader->stages.items[before].name, word) == 0)
			return &reader->stages.items[before];
	return NULL;
}

static int list_sources(const struct reader *reader, size_t at, struct pairlist *images)
{
	vec_each(source, &reader->stages.items[at].sources) {
		struct stage *earlier = find_stage(reader, source->value, at);
		const char *known = pairlist_get(images, source->key);

		if (!*source->value || strchr(source->value, '$') ||
		    (known && !streq(known, source->value))) {
			err_msg(reader->err, EINVAL, "cannot tell which image '%s' is", source->key);
			return err_remedy(reader->err, "set its arguments with --build-arg");
		}
		if (images->len == STAGES_MAX)
			return err_msg(reader->err, E2BIG, "it names more than %d images", STAGES_MAX);
		if (earlier)
			earlier->needed = true;
		else if (!known && !streq(source->value, "scratch"))
			vec_push(reader->arena, images, *source);
	}
	return 0;
}

int dockerfile_images(struct arena *arena, struct bytes text, const struct dockerfile_query *query,
		      struct pairlist *images, struct err *err)
{
	struct reader reader = { arena, query, .err = err };

	TRY(read_lines(&reader, text.data));
	if (!reader.stages.len)
		return err_msg(err, EINVAL, "it has no FROM line");
	struct stage *target = query->target ? find_stage(&reader, query->target, reader.stages.len)
					     : &reader.stages.items[reader.stages.len - 1];

	if (!target)
		return err_msg(err, EINVAL, "it has no stage '%s'", query->target);
	target->needed = true;
	for (size_t at = reader.stages.len; at--;)
		if (reader.stages.items[at].needed)
			TRY(list_sources(&reader, at, images));
	return 0;
}
