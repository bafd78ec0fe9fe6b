/* The paths that a command line names, and which of them it means to write. */
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/notes.h"

static bool matches(const char *pattern, const char *word)
{
	return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

/* By the habits of common tools. WORDS is one command. */
static bool is_written(const struct strlist *words, size_t i)
{
	const char *program = basename(words->items[0]), *before = i ? words->items[i - 1] : "";

	return matches("@(>|of|-o|--out|--output|--outfile|--out?(put)?(-)@(dir|file)|--target-dir*|DESTDIR)",
		       before) ||
	       matches("-o[/.]*", words->items[i]) ||
	       (i && matches("@(tee|touch|mkdir|rm|rmdir|mv|truncate)", program)) ||
	       (i > 1 && i + 1 == words->len && matches("@(cp|install|ln|rsync)", program));
}

/* The path that WORD would be, or NULL. A word of running TEXT needs a slash, and may end a sentence. */
static const char *path_in(struct files_survey *survey, const char *word, bool text)
{
	const char *in_home = text_after(word, "$HOME/") ?: text_after(word, "${HOME}/");

	if (in_home)
		word = arena_printf(survey->arena, "~/%s", in_home);
	if (matches("-[a-zA-Z]@(/|../)*", word))
		word += 2;
	if (!*word || text_after(word, "//") || (text && !strchr(word, '/')))
		return NULL;
	if (text && matches("*[!./][.?!]", word))
		word = arena_copy(survey->arena, word, strlen(word) - 1);
	return files_expand(survey->arena, survey->facts, survey->facts->cwd, word);
}

struct reader {
	struct files_survey *survey;
	size_t left;
	bool moved; /* a script has changed its folder, so its relative paths mean something else */
};

static void note_word(struct reader *reader, const struct strlist *words, size_t i, bool text)
{
	struct files_survey *survey = reader->survey;
	const char *word = words->items[i];
	const char *path = reader->left && strlen(word) < PATH_MAX ? path_in(survey, word, text) : NULL;

	if (!path || (reader->moved && !strchr("/~$", word[0])))
		return;
	struct resolved found = files_resolve(survey, path);

	/* Those that the command has are no reason to stop looking. */
	if (found.links.len || !access_shows_host(files_access(survey, found.path)))
		reader->left--;
	if (is_written(words, i))
		files_note_write(survey, path,
				 strstr(word, "../") || (!text && path_within(found.path, survey->home)));
	else if (!text || !files_too_wide(survey, found.path))
		files_note_unseen(survey, path);
}

/* A path may follow an option's "=", or stand in a script or a prompt. */
static void note_text(struct reader *reader, const char *text)
{
	struct arena *arena = reader->survey->arena;

	for (char *rest = arena_replace(arena, text, ">", " > "); rest;) {
		struct strlist words = { 0 };

		for (char *command = strsep(&rest, ";|&()\n"); command;) {
			const char *word = strsep(&command, " \t\r\"'`=:,<");

			if (*word)
				vec_push(arena, &words, word);
		}
		for (size_t i = 0; i < words.len; i++)
			note_word(reader, &words, i, true);
		reader->moved |= strlist_has(&words, "cd") || strlist_has(&words, "pushd");
	}
	reader->moved = false;
}

void files_note_arguments(struct files_survey *survey)
{
	const struct strlist *command = &survey->request->command;
	struct reader reader = { survey, WORDS_MAX };

	for (size_t i = 1; i < command->len; i++) {
		const char *argument = command->items[i];

		note_word(&reader, command, i, false);
		if (strpbrk(argument, ";|&()\n \t\r\"'`=:,<>") &&
		    access(files_expand(survey->arena, survey->facts, survey->facts->cwd, argument), F_OK) <
			    0)
			note_text(&reader, argument);
	}
}
