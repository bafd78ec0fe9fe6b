#include "runtime/hostfs/walk.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/hostfs/unread.h"

enum {
	DEPTH_MAX = 256
};

struct walk {
	struct arena arena;
	walk_found *found;
	void *context;
	char path[PATH_MAX];
	struct pattern_state states[DEPTH_MAX + 1]; /* of the folder being read at each depth */
};

static int walk_folder(struct walk *walk, int parent, const char *name, size_t len, unsigned depth);

static int report_unread(struct walk *walk, int code, size_t len, unsigned depth)
{
	struct walk_match match = { .path = len ? walk->path : "/", .kind = KIND_FOLDER, .unread = true };

	walk->path[len] = '\0';
	unread_note(code, match.path);
	vec_each(part, &walk->states[depth]) {
		if ((*part)->type == PART_END || (*part)->owner == match.owner)
			continue;
		match.owner = (*part)->owner;
		TRY(walk->found(walk->context, &match));
	}
	return 0;
}

static int report_detours(struct walk *walk, const char *name, size_t len, unsigned depth)
{
	struct walk_match match = { .path = walk->path, .kind = KIND_LINK, .detour = true };

	vec_each(each, &walk->states[depth]) {
		const struct pattern_part *part = *each;

		if (part->type != PART_NAME || part[1].type == PART_END || !streq(part->text, name))
			continue;
		if (snprintf(walk->path + len, sizeof(walk->path) - len, "/%s", name) >=
		    (int)(sizeof(walk->path) - len))
			return report_unread(walk, ENAMETOOLONG, len, depth);
		match.owner = part->owner;
		TRY(walk->found(walk->context, &match));
	}
	return 0;
}

static int visit(struct walk *walk, int folder, const char *name, mode_t mode, size_t len, unsigned depth)
{
	struct pattern_state *next = &walk->states[depth + 1];
	bool deeper = false;

	if (S_ISLNK(mode))
		TRY(report_detours(walk, name, len, depth));
	pattern_step(&walk->arena, &walk->states[depth], name, S_ISDIR(mode), next);
	if (!next->len)
		return 0;
	if (len + strlen(name) + 2 > sizeof(walk->path))
		return report_unread(walk, ENAMETOOLONG, len, depth);
	walk->path[len] = '/';
	len = (size_t)(stpcpy(walk->path + len + 1, name) - walk->path);
	if (streq(walk->path, "/proc") || streq(walk->path, "/sys"))
		return 0;
	vec_each(part, next) {
		if ((*part)->type != PART_END)
			deeper = true;
		else
			TRY(walk->found(walk->context, &(struct walk_match){ (*part)->owner, walk->path,
									     kind_of_mode(mode) }));
	}
	return deeper ? walk_folder(walk, folder, name, len, depth + 1) : 0;
}

static int visit_unknown(struct walk *walk, int folder, const char *name, size_t len, unsigned depth)
{
	struct stat about;

	if (fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) == 0)
		return visit(walk, folder, name, about.st_mode, len, depth);
	return errno == ENOENT ? 0 : report_unread(walk, errno, len, depth);
}

/* The one name that can match in this folder, which then need not be read; or NULL. */
static const char *only_name(const struct pattern_state *state)
{
	const char *name = NULL;

	vec_each(part, state) {
		if ((*part)->type == PART_END)
			continue;
		if ((*part)->type != PART_NAME || (name && !streq(name, (*part)->text)))
			return NULL;
		name = (*part)->text;
	}
	return name;
}

static int unless_gone(struct walk *walk, int code, size_t len, unsigned depth)
{
	return code == ENOENT || code == ENOTDIR || code == ELOOP ? 0 : report_unread(walk, code, len, depth);
}

static int walk_folder(struct walk *walk, int parent, const char *name, size_t len, unsigned depth)
{
	const char *only = only_name(&walk->states[depth]);
	int r;

	if (only || depth == DEPTH_MAX) {
		auto_fd int fd = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0)
			return unless_gone(walk, errno, len, depth);
		return depth == DEPTH_MAX ? report_unread(walk, ENAMETOOLONG, len, depth)
					  : visit_unknown(walk, fd, only, len, depth);
	}
	dir_each(entry, parent, name, O_NOFOLLOW, r)
		TRY(entry.type == DT_UNKNOWN
			    ? visit_unknown(walk, entry.folder, entry.name, len, depth)
			    : visit(walk, entry.folder, entry.name, DTTOIF(entry.type), len, depth));
	return r < 0 ? unless_gone(walk, -r, len, depth) : 0;
}

int walk_patterns(const struct pattern_state *root, walk_found *found, void *context)
{
	if (!root->len)
		return 0;
	struct walk walk = { .found = found, .context = context, .states = { *root } };
	int r = walk_folder(&walk, AT_FDCWD, "/", 0, 0);

	arena_free(&walk.arena);
	return r;
}
