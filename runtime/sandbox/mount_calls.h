/* The mount system calls. glibc wraps the new ones only from 2.36, whose header clashes with the kernel's. */
#pragma once

#include <fcntl.h>
#include <linux/mount.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each returns -1 and sets errno on failure. */

static inline int sys_mount(const char *source, const char *target, const char *type, unsigned long flags,
			    const char *data)
{
	return (int)syscall(SYS_mount, source, target, type, flags, data);
}

static inline int sys_open_tree(int dir, const char *path, unsigned flags)
{
	return (int)syscall(SYS_open_tree, dir, path, flags | OPEN_TREE_CLOEXEC);
}

static inline int mount_change(int mount, struct mount_attr change, bool recursive)
{
	return (int)syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0),
			    &change, sizeof(change));
}

static inline int mount_restrict(int mount, uint64_t attributes, bool recursive)
{
	return mount_change(mount, (struct mount_attr){ .attr_set = attributes }, recursive);
}

/* A detached copy of what PLACE names, with its submounts. */
static inline int mount_clone(int place)
{
	return sys_open_tree(place, "", OPEN_TREE_CLONE | AT_EMPTY_PATH | AT_RECURSIVE);
}

static inline int mount_attach(int tree, int target)
{
	return (int)syscall(SYS_move_mount, tree, "", target, "",
			    MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}
