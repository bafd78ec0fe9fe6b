/*
 * /etc. Root's files belong to nobody in the sandbox, and ssh refuses an included file that is neither root's
 * nor the user's, so the sandbox gets copies of those.
 */
#include <glob.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"

enum {
	SSH_CONFIG_MAX = 1 << 20,
	SSH_INCLUDES_MAX = 256
};

/* Reads only what the command could read itself. */
static bool read_public(struct files_survey *survey, const char *path, struct bytes *content)
{
	struct resolved found = files_resolve(survey, path);
	struct stat about;
	struct err unused;

	if (found.kind != KIND_FILE || files_access(survey, found.path) != ACCESS_READ)
		return false;
	auto_fd int fd = open(found.path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && about.st_mode & S_IROTH &&
	       file_read_fd(survey->arena, fd, path, SSH_CONFIG_MAX, content, &unused) == 0;
}

static void copy_file(struct files_survey *survey, const char *path)
{
	struct resolved folder = files_resolve(survey, path_parent(survey->arena, path));
	struct copied_file copy = { .path = path_join(survey->arena, folder.path, strrchr(path, '/')) };

	vec_each(known, &survey->files->copies)
		if (streq(known->path, copy.path))
			return;
	if (survey->files->copies.len < SSH_INCLUDES_MAX && files_access(survey, copy.path) == ACCESS_READ &&
	    read_public(survey, path, &copy.content))
		vec_push(survey->arena, &survey->files->copies, copy);
}

static void copy_matches(struct files_survey *survey, const char *pattern)
{
	glob_t matches;

	if (glob(path_absolute(survey->arena, "/etc/ssh", pattern), GLOB_NOSORT, NULL, &matches) == 0)
		for (size_t i = 0; i < matches.gl_pathc; i++)
			copy_file(survey, matches.gl_pathv[i]);
	globfree(&matches);
}

static void copy_includes(struct files_survey *survey, const char *config)
{
	static const char separators[] = " \t\r=\"";

	for (char *rest = arena_strdup(survey->arena, config); rest;) {
		char *words, *word = strtok_r(strsep(&rest, "\n"), separators, &words);

		if (!word || strcasecmp(word, "include") != 0)
			continue;
		while ((word = strtok_r(NULL, separators, &words)) && word[0] != '#')
			copy_matches(survey, word);
	}
}

int files_survey_etc(struct files_survey *survey)
{
	struct files_facts *files = survey->files;
	struct bytes config;

	files->etc_overlay = files_resolve(survey, "/etc").links.len == 0 &&
			     !files_overlay_obstacle(survey, "/etc", false);
	if (read_public(survey, "/etc/ssh/ssh_config", &config))
		copy_includes(survey, config.data);
	/* The list grows as its files include others. */
	for (size_t i = 0; i < files->copies.len; i++)
		copy_includes(survey, files->copies.items[i].content.data);
	return 0;
}
