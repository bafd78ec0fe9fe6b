/* What is particular to an item of a policy's `settings`: its sources, and what its files may bring along. */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/helper.h"

enum {
	PACKAGE_DEPTH_MAX = 3
};

static void add_sources(struct arena *arena, const struct carry *carry, const struct strlist *names,
			enum settings_format format, struct settings_sources *sources)
{
	vec_each(name, names) {
		const char *wild = strpbrk(*name, "*?["),
			   *slash = wild ? memrchr(*name, '/', (size_t)(wild - *name)) : NULL;
		const char *plain =
			!wild ? *name : arena_copy(arena, *name, slash ? (size_t)(slash - *name) : 0);

		vec_push(arena, sources,
			 { format == SETTINGS_SHOWN_FOLDER ? format : settings_format_of(*name),
			   path_absolute(arena, carry->from, plain), path_absolute(arena, carry->to, plain),
			   !wild   ? NULL
			   : slash ? slash + 1
				   : *name,
			   .carry = carry });
	}
}

struct settings_sources carried_sources(struct arena *arena, const struct carry *carry)
{
	struct settings_sources sources = { 0 };

	add_sources(arena, carry, &carry->show, SETTINGS_SHOWN_FOLDER, &sources);
	add_sources(arena, carry, &carry->copy, SETTINGS_PLAIN, &sources);
	return sources;
}

static bool is_named(const char *path, const char *pattern)
{
	return fnmatch(pattern, basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The nearest folder above the program at PATH that holds what it needs to run; or NULL. */
static const char *package_of(struct host *host, const char *path, const char *home)
{
	static const char *const marks[] = { "package.json", "node_modules", "pyproject.toml", "pyvenv.cfg",
					     "__init__.py" };

	for (int depth = 0;
	     depth < PACKAGE_DEPTH_MAX && !path_within(home, path = path_parent(host->arena, path)); depth++)
		array_each(mark, marks)
			if (host_stamp(host, path_join(host->arena, path, *mark), &(struct stat){ 0 }) == 0)
				return path;
	return NULL;
}

static bool is_script(const struct finding *found)
{
	auto_fd int fd = open_no_links(AT_FDCWD, found->real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	char start[2] = "";

	return is_named(found->real, "*.@(sh|bash|zsh|fish|py|js|mjs|cjs|ts|rb|pl|jq|awk)") ||
	       (fd >= 0 && read(fd, start, 2) == 2 && memcmp(start, "#!", 2) == 0);
}

/* Anything else that a setting names could be a key or a database. */
const char *carried_grant(struct host *host, const struct settings_source *named, const struct finding *found,
			  const char *home)
{
	bool own = path_within(named->from, named->carry->from) && !streq(named->carry->from, home);

	if (found->error || !S_ISREG(found->about.st_mode))
		return named->from;
	if (named->format == SETTINGS_MARKDOWN)
		return is_named(named->from, "*.@(md|mdc|markdown|rst|txt)") ? NULL : named->from;
	if (!is_script(found))
		return named->from;
	const char *package = package_of(host, found->real, home);

	return package && !(own && streq(package, named->carry->from)) ? package : NULL;
}

/* A held change is the command's own work, so it needs no filter, and one that is no tree is passed over. */
struct bytes carried_with_held(struct host *host, const struct settings_source *source, struct bytes text)
{
	vec_each(folder, &source->carry->held) {
		struct merging merging = { host->arena, source->format, source->carry };
		struct bytes sides[2] = { { "", 0 }, { "", 0 } };

		for (int i = 0; i < 2; i++) {
			const char *path = path_join(host->arena, *folder, i ? "new" : "base");
			struct finding found = { .real = path };

			if (host_stamp(host, path, &found.about) == 0 &&
			    host_read(host, path, &found, &sides[i], &(struct err){ 0 }) < 0)
				sides[i] = (struct bytes){ "", 0 };
		}
		text = settings_merge(&merging, sides[0], text, sides[1]);
	}
	return text;
}
