#include "runtime/trust/inputs.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/trust/nodes.h"
#include "runtime/trust/seals.h"

enum {
	SEALED_SIZE_MAX = 16 << 20
};

static struct arena arena_of_inputs;
static struct strlist real_paths, opened_later;

/* What was judged, and passed. */
struct clean {
	const char *path, *seal;
	bool exposed;
};

static VEC(struct clean) clean;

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

	TRY(node_judge(arena, node, &verdict, err));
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

	TRY(nodes_find(&arena, path, text, &nodes, err));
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
	bool plain = stat(path, &about) < 0 || S_ISREG(about.st_mode);
	auto_fd int place = plain ? -1 : open(path, O_PATH | O_CLOEXEC);

	/* A pipe that a command left would keep us waiting, as would one that it puts there now. */
	TRY(plain ? 0 : check(path, (struct bytes){ 0 }, err));
	auto_fd int fd = open(plain ? path : fd_path(place).text,
			      O_RDONLY | O_CLOEXEC | O_NOCTTY | (plain ? O_NONBLOCK : 0));

	if (fd < 0)
		return err_set(err, errno, "read %s", path);
	TRY(file_read_fd(arena, fd, path, limit, text, err));
	return plain ? check(path, *text, err) : 0;
}

int input_check(const char *path, struct err *err)
{
	TRY(check(path, (struct bytes){ 0 }, err));
	remember(&opened_later, path);
	return 0;
}

static int check_reach(struct arena *arena, struct node *node, const char *target, struct err *err)
{
	struct verdict verdict = { 0 };
	struct strlist seals;
	const char *seal;

	TRY(node_judge(arena, node, &verdict, err));
	if (!verdict.fault || path_within(target, verdict.root))
		return 0;
	TRY(seals_read(arena, SEAL_INODE, node->path, &seals, NULL, err));
	if (seals.len && seal_node(arena, node, &seal, err) == 0 && strlist_has(&seals, seal))
		return 0;
	err_msg(err, EPERM, "a sandboxed command may have made %s lead to %s", node->path, target);
	return err_remedy(err, "if you mean that, accept it with: %s",
			  input_trust_command(arena, node->path));
}

int input_check_reach(const char *path, const char *target, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct nodes nodes = { 0 };

	TRY(nodes_find(&arena, path, (struct bytes){ 0 }, &nodes, err));
	vec_each(node, &nodes)
		if (!streq(node->path, target))
			TRY(check_reach(&arena, node, target, err));
	return 0;
}

bool input_may_hold_written(const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct resolved way = resolve_path(&(struct resolver){ &arena }, path);
	struct nodes nodes = { 0 };
	struct verdict verdict = { 0 };
	struct err err;
	int r;

	for (path = way.path;
	     (r = nodes_add(&arena, &nodes, (struct node){ path }, &err)) == -ENOENT || r == -ENOTDIR;)
		path = path_parent(&arena, path);
	/* A folder's times say nothing of its files. What is absent, only a live run can make. */
	if (nodes.len && S_ISDIR(nodes.items->inode.mode)) {
		nodes.items->since = path == way.path ? nodes.items->inode.at.born : INT64_MAX - 1;
		nodes.items->until = INT64_MAX;
	}
	vec_each(link, &way.links)
		r = r ?: nodes_add(&arena, &nodes, (struct node){ link->key }, &err);
	vec_each(node, &nodes)
		r = r ?: node_judge(&arena, node, &verdict, &err);
	return r < 0 || verdict.fault;
}

int input_maybe_removed(const char *path, int64_t since, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct node node = { path, .absent = true };
	struct verdict verdict = { 0 };
	int r = inode_look(path_parent(&arena, path), &node.inode);

	if (r < 0)
		return err_set(err, -r, "look at the folder of %s", path);
	node_date(&node);
	node.since = since;
	TRY(node_judge(&arena, &node, &verdict, err));
	return verdict.fault != NULL;
}

int input_accept(const char *path, struct bytes text, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct nodes nodes = { 0 };
	const char *seal;

	TRY(nodes_find(&arena, path, (struct bytes){ 0 }, &nodes, err));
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
		TRY(nodes_add(arena, &links, (struct node){ link->key }, err));
	vec_each(link, &links) {
		struct verdict verdict = { 0 };

		TRY(node_judge(arena, link, &verdict, err));
		if (!verdict.fault)
			continue;
		err_msg(err, EPERM, "the link %s %s", link->path, verdict.fault);
		return err_remedy(err, "if you mean %s, name that", way.path);
	}
	*real = way.path;
	return way.blocked || way.loops ? err_set(err, way.blocked ? EACCES : ELOOP, "find %s", path) : 0;
}
