#include "runtime/trust/nodes.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/hostfs/resolve.h"

enum {
	SAVE_NS = 250000000,	  /* an editor writes, and then sets the mode or renames */
	ROUNDING_NS = 2000000000, /* of a file system that keeps no parts of a second */
};

/* The last change may be a chmod or a rename, and a command can set the time of writing. Birth it cannot set.
 */
void node_date(struct node *node)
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

int nodes_add(struct arena *arena, struct nodes *nodes, struct node node, struct err *err)
{
	if (path_is_kernels(node.path))
		return 0;
	int r = inode_look(node.path, &node.inode);

	if (r < 0)
		return err_set(err, -r, "look at %s", node.path);
	node_date(&node);
	node.undated = is_undated(&node);
	vec_push(arena, nodes, node);
	return 0;
}

int nodes_find(struct arena *arena, const char *path, struct bytes text, struct nodes *nodes, struct err *err)
{
	auto_free char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);

	if (path[0] != '/' && !cwd)
		return err_set(err, errno, "find the current folder");
	struct resolved way = resolve_path(&(struct resolver){ arena }, path_from(arena, cwd, path));
	bool by_descriptor = false;

	vec_each(link, &way.links) {
		by_descriptor |= path_is_kernels(link->key);
		TRY(nodes_add(arena, nodes, (struct node){ link->key, { link->value, strlen(link->value) } },
			      err));
	}
	if (!way.loops && !way.blocked && way.kind != KIND_ABSENT)
		return nodes_add(arena, nodes, (struct node){ way.path, text }, err);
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
int node_judge(struct arena *arena, const struct node *node, struct verdict *verdict, struct err *err)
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
		if (verdict->fault && !verdict->root)
			verdict->root = path;
		if (streq(path, "/"))
			return 0;
	}
}
