#include "runtime/changes/snapshot/judge.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/seals.h"
#include "spec/paths/builtin.h"
#include "spec/paths/pattern.h"

static const struct {
	const char *pattern;
	enum role role;
} git_names[] = {
	{ "objects/info/*alternates", ROLE_OTHER },
	{ "objects", ROLE_OBJECT },
	{ "refs", ROLE_REF },
	{ "packed-refs", ROLE_REF },
	{ "index", ROLE_INDEX },
	{ "config", ROLE_SETTINGS },
	{ "config.worktree", ROLE_SETTINGS },
	{ "*HEAD", ROLE_STATE },
	{ "*MSG", ROLE_STATE },
	{ "AUTO_MERGE", ROLE_STATE },
	{ "BISECT_*", ROLE_STATE },
	{ "MERGE_*", ROLE_STATE },
	{ "description", ROLE_STATE },
	{ "gc.*", ROLE_STATE },
	{ "hooks/*.sample", ROLE_STATE },
	{ "info/exclude", ROLE_STATE },
	{ "info/refs", ROLE_STATE },
	{ "info/sparse-checkout", ROLE_STATE },
	{ "lfs", ROLE_STATE },
	{ "logs", ROLE_STATE },
	{ "reftable", ROLE_STATE },
	{ "rr-cache", ROLE_STATE },
	{ "shallow", ROLE_STATE },
	{ "sharedindex.*", ROLE_STATE },
};

/* The user starts these, and seldom reads them first. */
static const char *const build_files[] = {
	".circleci",
	".envrc",
	".gitattributes",
	".github/actions",
	".github/workflows",
	".gitlab-ci.yml",
	".gitmodules",
	".husky",
	".npmrc",
	".cargo/config.toml",
	"build.gradle",
	"build.gradle.kts",
	"build.rs",
	"CMakeLists.txt",
	"configure",
	"conftest.py",
	"Containerfile",
	"Dockerfile",
	"Gemfile",
	"GNUmakefile",
	"gradlew",
	PROJECT_POLICY,
	"Jenkinsfile",
	"justfile",
	"Makefile",
	"meson.build",
	"mvnw",
	"noxfile.py",
	"package.json",
	"pom.xml",
	"pyproject.toml",
	"Rakefile",
	"setup.py",
	"Taskfile.yml",
	"tox.ini",
	NULL,
};

/*
 * Where one of NAMES ends among PATH's parts from FROM on, or NULL. With WAY, it is enough that PATH ends on
 * the way to one. Some file systems ignore letter case.
 */
static const char *find_name(const char *from, const char *const *names, bool way)
{
	for (const char *at = from; (at = strchr(at, '/')); at++) {
		for (const char *const *name = names; *name; name++) {
			size_t len = strlen(*name), have = strnlen(at + 1, len);

			if (strncasecmp(at + 1, *name, have) == 0 &&
			    (have == len ? !at[len + 1] || at[len + 1] == '/' : way && (*name)[have] == '/'))
				return at + 1 + have;
		}
	}
	return NULL;
}

static const char *below_root(const struct run *run, const char *path)
{
	const char *const *root = run_root_of(run, path);

	return root && (*root)[1] ? path + strlen(*root) : path;
}

/* The length of the protected path at or above PATH, or 0. */
static size_t protected_len(const struct run *run, const char *path, bool way)
{
	const char *rest = below_root(run, path), *checkouts = strstr(rest, "/" AGENT_CHECKOUTS "/");

	/* An agent's checkouts are no shelter inside a folder that is protected for its own sake. */
	auto_arena struct arena arena = { 0 };
	size_t around =
		checkouts && checkouts > rest
			? protected_len(run, arena_copy(&arena, path, (size_t)(checkouts - path)), false)
			: 0;

	if (around)
		return around;
	rest = checkouts ? checkouts + strlen("/" AGENT_CHECKOUTS) : rest;
	const char *end =
		find_name(rest, project_startup_files, way) ?: find_name(rest, hook_manager_files, way);

	vec_each(known, &run->notes.protected)
		if (!end && path_within(path, *known) &&
		    (!checkouts || strlen(*known) > (size_t)(rest - path)))
			return strlen(*known);
	vec_each(known, &run->notes.protected)
		if (!end && way && path_within(*known, path))
			return strlen(path);
	return end ? (size_t)(end - path) : 0;
}

bool judge_holds_protected(const struct run *run, const char *path)
{
	return protected_len(run, path, true);
}

/* The length of the outermost git folder at or above PATH, or 0. One outside the workspace may have any name.
 */
static size_t git_len(const struct run *run, const char *path)
{
	const char *end = find_name(below_root(run, path), (const char *[]){ ".git", NULL }, false);

	vec_each(dir, &run->notes.git_dirs)
		if (path_within(path, *dir))
			return strlen(*dir);
	return end ? (size_t)(end - path) : 0;
}

bool judge_in_git(const struct run *run, const char *path)
{
	return git_len(run, path);
}

static bool has(struct arena *arena, const struct tree *tree, const char *folder, const char *name)
{
	return tree_find(tree, path_join(arena, folder, name));
}

static bool ever_has(struct arena *arena, const struct run *run, const char *folder, const char *name)
{
	return has(arena, &run->base, folder, name) || has(arena, &run->result, folder, name);
}

static bool looks_like_git(struct arena *arena, const struct run *run, const char *folder)
{
	return ever_has(arena, run, folder, "HEAD") &&
	       (ever_has(arena, run, folder, "commondir") ||
		(ever_has(arena, run, folder, "objects") && ever_has(arena, run, folder, "refs")));
}

/* The innermost folder above PATH, and longer than SHORTEST, that git would take for a repository; or NULL.
 */
static const char *repository_above(struct arena *arena, const struct run *run, const char *path,
				    size_t shortest)
{
	auto_arena struct arena draft = { 0 };

	for (char *folder = arena_strdup(&draft, path); strlen(folder) > shortest;
	     *strrchr(folder, '/') = '\0')
		if (looks_like_git(&draft, run, folder))
			return arena_strdup(arena, folder);
	return NULL;
}

static enum role role_of(const char *name)
{
	array_each(known, git_names)
		if (fnmatch(known->pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return known->role;
	return ROLE_OTHER;
}

static bool is_link(const struct node *node)
{
	return node && S_ISLNK(node->is.mode);
}

/* A hook may be a link to a sample, or call one. `git init` only ever adds those that are missing. */
static bool edits_sample(const char *name, const struct change *change)
{
	return text_after(name, "hooks/") && change->from;
}

static void judge_git(struct arena *arena, const struct run *run, const struct change *change, size_t len,
		      struct verdict *verdict)
{
	const char *path = change->path, *outer = arena_copy(arena, path, len);
	const char *dir = repository_above(arena, run, path, len) ?: outer;
	bool folder =
		node_is_folder(change->to ?: change->from) && (!change->from || node_is_folder(change->from));

	verdict->repository = dir;
	verdict->name = path + strlen(dir) + !streq(path, dir);
	verdict->role = is_link(change->to) || edits_sample(verdict->name, change) ? ROLE_OTHER
										   : role_of(verdict->name);
	/* A repository that the command made or removed is one thing. */
	if (run_root_of(run, dir) &&
	    (!has(arena, &run->base, dir, "HEAD") || !has(arena, &run->result, dir, "HEAD")))
		verdict->protected = dir;
	else if (verdict->role == ROLE_OTHER && !folder)
		verdict->protected = arena_copy(arena, path, (size_t)(strchrnul(verdict->name, '/') - path));
}

const char *judge_pattern_text(struct arena *arena, const struct pattern_part *pattern)
{
	const char *text = "";

	for (; pattern->type != PART_END; pattern++)
		text = arena_printf(arena, "%s%d%s/", text, pattern->type, pattern->text ?: "");
	return text;
}

/* A pattern on a folder holds for all below it. A link on the way to a match could lead to one. */
static bool matches(const char *text, const struct change *change)
{
	auto_arena struct arena arena = { 0 };
	VEC(struct pattern_part) parts = { 0 };
	struct pattern_state state = { 0 };
	char *rest = arena_strdup(&arena, text), *path = arena_strdup(&arena, change->path + 1);

	for (const char *part; (part = strsep(&rest, "/"));)
		vec_push(&arena, &parts, { *part ? *part - '0' : PART_END, part + !!*part });
	pattern_begin(&arena, &state, parts.items);
	for (const char *name; (name = strsep(&path, "/"));) {
		struct pattern_state next = { 0 };

		pattern_step(&arena, &state, name, path || is_link(change->to) || node_is_folder(change->to),
			     &next);
		state = next;
		vec_each(part, &state)
			if ((*part)->type == PART_END)
				return true;
	}
	vec_each(part, &state)
		if (is_link(change->to) && *part > parts.items && (*part)[-1].type != PART_ANY_DEPTH &&
		    (*part)->type != PART_ANY_DEPTH)
			return true;
	return false;
}

static size_t longest_around(const struct strlist *folders, const char *path)
{
	size_t len = 0;

	vec_each(folder, folders)
		if (strlen(*folder) > len && path_within(path, *folder))
			len = strlen(*folder);
	return len;
}

static bool is_denied(const struct run *run, const struct change *change)
{
	size_t denied = longest_around(&run->notes.denied, change->path);

	if (denied && denied >= longest_around(&run->notes.granted, change->path))
		return true;
	vec_each(path, &run->notes.denied)
		if (is_link(change->to) && path_within(*path, change->path))
			return true;
	vec_each(pattern, &run->notes.patterns)
		if (!strlist_has(&run->notes.granted, change->path) && matches(*pattern, change))
			return true;
	return false;
}

struct verdict judge(struct arena *arena, const struct run *run, const struct change *change)
{
	struct verdict verdict = { .denied = is_denied(run, change) };
	const char *path = change->path, *rest = below_root(run, path);
	size_t len = git_len(run, path);

	if (len) {
		judge_git(arena, run, change, len, &verdict);
	} else {
		len = protected_len(run, path, change->to && !node_is_folder(change->to));
		verdict.protected =
			len ? arena_copy(arena, path, len)
			    : repository_above(arena, run, path, (size_t)(rest - path) - (rest > path));
	}
	verdict.runs = verdict.protected || (!verdict.role && find_name(rest, build_files, false));
	return verdict;
}
