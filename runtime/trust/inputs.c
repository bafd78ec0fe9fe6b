#include "runtime/trust/inputs.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/trust/seals.h"
#include "runtime/trust/spans.h"

enum {
	SAVE_NS = 250000000,	  /* an editor writes, and then sets the mode or renames */
	ROUNDING_NS = 2000000000, /* of a file system that keeps no parts of a second */
	SEALED_SIZE_MAX = 16 << 20
};

/* A file, or a link on the way to one. */
struct node {
	const char *path;     /* link-free */
	struct bytes content; /* `data` is NULL until it is read */
	struct inode inode;
	int64_t since, until; /* it got its content and its name between these */
	bool absent;
	bool undated; /* its content can change, and its times stay */
};

struct nodes VEC_OF(struct node);

static struct arena arena_of_inputs;
static struct strlist real_paths, opened_later;

/* What was judged, and passed. */
struct clean {
	const char *path, *seal;
	bool exposed;
};

static VEC(struct clean) clean;

/* The last change may be a chmod or a rename, and a command can set the time of writing. Birth it cannot set.
 */
static void date(struct node *node)
{
	const struct inode_times *at = &node->inode.at;
	bool saved = at->written <= at->changed && at->changed - at->written < SAVE_NS;

	node->since = saved ? at->written : at->born < at->changed ? at->born : at->changed;
	node->until = at->changed + (at->changed % 1000000000 ? 0 : ROUNDING_NS);
}

/* On a tmpfs, a write through a mapping that was first read sets no time. */
static bool is_undated(const struct node *node)
{
	struct statfs system;

	return S_ISREG(node->inode.mode) && (statfs(node->path, &system) < 0 ||
					     system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

static int add_node(struct arena *arena, struct nodes *nodes, struct node node, struct err *err)
{
	if (path_is_kernels(node.path))
		return 0;
	int r = inode_look(node.path, &node.inode);

	if (r < 0)
		return err_set(err, -r, "look at %s", node.path);
	date(&node);
	node.undated = is_undated(&node);
	vec_push(arena, nodes, node);
	return 0;
}

/* The links on the way to PATH, and then the file, unless it is a pipe's or has no name. */
static int find_nodes(struct arena *arena, const char *path, struct bytes text, struct nodes *nodes,
		      struct err *err)
{
	auto_free char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && !cwd)
		return err_set(err, errno, "find the current folder");
	struct resolved way = resolve_path(&(struct resolver){ arena }, path_from(arena, cwd, path));
	bool by_descriptor = false;

	vec_each(link, &way.links) {
		by_descriptor |= path_is_kernels(link->key);
		TRY(add_node(arena, nodes, (struct node){ link->key, { link->value, strlen(link->value) } },
			     err));
	}
	if (!way.loops && !way.blocked && way.kind != KIND_ABSENT)
		return add_node(arena, nodes, (struct node){ way.path, text }, err);
	return by_descriptor ? 0 : err_set(err, way.blocked ? EACCES : ENOENT, "find %s", path);
}

static bool is_spared(const struct node *node, const struct span *span)
{
	struct spared ours = spared_of(node->path, &node->inode);

	array_each(spared, span->spared)
		if (spared->path == ours.path && (node->absent || spared->inode == ours.inode))
			return true;
	return false;
}

/* What the folders from a node upwards say. */
struct verdict {
	bool exposed; /* some command could write there */
	const char *fault;
	int64_t moved; /* a folder so far may have got its name as late as this */
};

static void judge_spans(const struct node *node, const struct spans *spans, struct verdict *verdict)
{
	vec_each(span, spans) {
		bool changed = span->start <= node->until, moved = span->start <= verdict->moved;

		verdict->exposed = true;
		if (span->end <= node->since || !(changed || moved || node->undated) || is_spared(node, span))
			continue;
		if (changed)
			verdict->fault = "was changed while a sandboxed command could write to it";
		else if (!verdict->fault)
			verdict->fault =
				moved ? "is in a folder that a sandboxed command may have put in place"
				      : "is on a tmpfs, where a sandboxed command could have changed it "
					"unseen";
	}
}

/* Commands write to the homes, copies and layers in there. */
static bool is_data_folder(struct arena *arena, const struct inode *inode)
{
	struct inode data;

	return inode_look(user_dir_path(arena, USER_DIR_DATA), &data) == 0 && data.number == inode->number &&
	       data.at.born == inode->at.born;
}

/* A rename changes the time of a folder, and of the one that holds it. Later changes hide when. */
static int judge(struct arena *arena, const struct node *node, struct verdict *verdict, struct err *err)
{
	int64_t below = 0;

	for (const char *path = node->absent ? path_parent(arena, node->path) : node->path;;
	     path = path_parent(arena, path)) {
		struct spans spans = { 0 };
		struct inode inode;
		int r = inode_look(path, &inode);

		if (r < 0)
			return err_set(err, -r, "look at %s", path);
		int64_t both = below < inode.at.changed ? below : inode.at.changed;

		verdict->moved = both > verdict->moved ? both : verdict->moved;
		below = S_ISDIR(inode.mode) ? inode.at.changed : 0;
		TRY(spans_read(arena, &inode, &spans, err));
		judge_spans(node, &spans, verdict);
		if (text_ends_with(path, "/hedgerow") && is_data_folder(arena, &inode))
			*verdict =
				(struct verdict){ true, "is in a folder that sandboxed commands write to" };
		if (streq(path, "/"))
			return 0;
	}
}

static int seal_node(struct arena *arena, struct node *node, const char **seal, struct err *err)
{
	const struct inode *inode = &node->inode;

	if (!node->content.data && S_ISREG(inode->mode))
		TRY(file_read(arena, AT_FDCWD, node->path, SEALED_SIZE_MAX, &node->content, err));
	*seal = seal_make(arena,
			  arena_printf(arena, "%" PRIu64 " %" PRId64 " %" PRId64, inode->number,
				       inode->at.born, inode->at.changed),
			  node->content.data && !S_ISFIFO(inode->mode) ? node->content
								       : (struct bytes){ "", 0 });
	return 0;
}

const char *input_trust_command(struct arena *arena, const char *path)
{
	const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+@";

	if (path[0] == '-')
		path = path_join(arena, ".", path);
	if (path[strspn(path, plain)])
		path = arena_printf(arena, "'%s'", arena_replace(arena, path, "'", "'\\''"));
	return arena_printf(arena, "hedgerow trust %s", path);
}

static int check_node(struct arena *arena, const char *path, struct node *node, struct err *err)
{
	struct verdict verdict = { 0 };
	struct strlist seals;
	const char *seal;

	TRY(judge(arena, node, &verdict, err));
	if (!verdict.exposed && !node->undated)
		return 0;
	TRY(seal_node(arena, node, &seal, err));
	TRY(seals_read(arena, SEAL_INODE, node->path, &seals, NULL, err));
	if (strlist_has(&seals, seal))
		return 0;
	if (!verdict.fault) {
		vec_push(&arena_of_inputs, &clean,
			 { arena_strdup(&arena_of_inputs, node->path), arena_strdup(&arena_of_inputs, seal),
			   verdict.exposed });
		return 0;
	}
	err_msg(err, EPERM, "%s%s %s, and it decides what this run gets",
		S_ISLNK(node->inode.mode) ? "the link " : "", node->path, verdict.fault);
	return err_remedy(err, "read it, and accept it with: %s", input_trust_command(arena, path));
}

static void remember(struct strlist *list, const char *path)
{
	if (!strlist_has(list, path))
		vec_push(&arena_of_inputs, list, arena_strdup(&arena_of_inputs, path));
}

static int check(const char *path, struct bytes text, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct nodes nodes = { 0 };

	TRY(find_nodes(&arena, path, text, &nodes, err));
	vec_each(node, &nodes) {
		TRY(check_node(&arena, path, node, err));
		if (S_ISREG(node->inode.mode))
			remember(&real_paths, node->path);
	}
	return 0;
}

int input_read(struct arena *arena, const char *path, size_t limit, struct bytes *text, struct err *err)
{
	struct stat about;

	/* A pipe that a command left would keep us waiting. */
	if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
		return check(path, (struct bytes){ 0 }, err)
			       ?: file_read(arena, AT_FDCWD, path, limit, text, err);
	TRY(file_read(arena, AT_FDCWD, path, limit, text, err));
	return check(path, *text, err);
}

int input_check(const char *path, struct err *err)
{
	TRY(check(path, (struct bytes){ 0 }, err));
	remember(&opened_later, path);
	return 0;
}

int input_maybe_removed(const char *path, int64_t since, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct node node = { path, .absent = true };
	struct verdict verdict = { 0 };
	int r = inode_look(path_parent(&arena, path), &node.inode);

	if (r < 0)
		return err_set(err, -r, "look at the folder of %s", path);
	date(&node);
	node.since = since;
	TRY(judge(&arena, &node, &verdict, err));
	return verdict.fault != NULL;
}

int input_accept(const char *path, struct bytes text, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct nodes nodes = { 0 };
	const char *seal;

	TRY(find_nodes(&arena, path, (struct bytes){ 0 }, &nodes, err));
	/* The file first, so that no link is accepted which leads to another than the user saw. */
	for (size_t left = nodes.len; left; left--) {
		struct node *node = &nodes.items[left - 1];

		TRY(seal_node(&arena, node, &seal, err));
		if (S_ISREG(node->inode.mode) &&
		    (node->content.len != text.len || memcmp(node->content.data, text.data, text.len) != 0))
			return err_msg(err, ESTALE, "%s changed while it was read", path);
		TRY(seals_write(SEAL_INODE, node->path, &(struct strlist){ &seal, 1 }, err));
	}
	return 0;
}

int inputs_settle(struct arena *arena, const struct strlist *roots, struct strlist *paths, struct err *err)
{
	vec_each(path, &opened_later)
		TRY(check(*path, (struct bytes){ 0 }, err));
	/* What is clean now stays so until it is touched, whatever later runs could do to it. */
	vec_each(passed, &clean) {
		vec_each(root, roots)
			passed->exposed |= path_within(passed->path, *root);
		if (passed->exposed)
			seals_write(SEAL_INODE, passed->path, &(struct strlist){ &passed->seal, 1 },
				    &(struct err){ 0 });
	}
	*paths = strlist_copy(arena, &real_paths);
	opened_later.len = clean.len = real_paths.len = 0;
	return 0;
}

int input_resolve(struct arena *arena, const char *path, const char **real, struct err *err)
{
	struct resolved way = resolve_path(&(struct resolver){ arena }, path);
	struct nodes links = { 0 };

	vec_each(link, &way.links)
		TRY(add_node(arena, &links, (struct node){ link->key }, err));
	vec_each(link, &links) {
		struct verdict verdict = { 0 };

		TRY(judge(arena, link, &verdict, err));
		if (!verdict.fault)
			continue;
		err_msg(err, EPERM, "the link %s %s", link->path, verdict.fault);
		return err_remedy(err, "if you mean %s, name that", way.path);
	}
	*real = way.path;
	return way.blocked || way.loops ? err_set(err, way.blocked ? EACCES : ELOOP, "find %s", path) : 0;
}
