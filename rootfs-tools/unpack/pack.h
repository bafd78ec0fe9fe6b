/* Writes files as a tar file. It follows no link, however they change meanwhile. */
#pragma once

#include "rootfs-tools/unpack/internal.h"

enum pack_choice {
	PACK_IT,
	PACK_NOTHING,
	PACK_IF_NEEDED, /* a folder, only if something in it is packed */
	PACK_CONTENT,	/* only what a folder holds */
};

struct packer {
	struct tar_writer *out;
	bool overlay;	       /* whiteouts and opaque folders become a layer's markers */
	bool cross_mounts;     /* but never into the kernel's own file systems */
	bool unmapped_is_root; /* for an owner whom our user namespace lacks */
	/* Each may be NULL. The first returns a pack_choice or a negative errno, and may change the owner. */
	int (*choose)(void *context, const char *path, struct stat *about);
	int (*emit)(void *context, const struct new_entry *entry); /* in place of writing to `out` */
	void *context;
	struct err *err;
};

/* Packs NAME in the folder DIR as PATH. With an empty PATH, it packs only what that folder holds. */
int pack_tree(const struct packer *packer, int dir, const char *name, const char *path);
/* Likewise, as a whole tar file on OUT. */
int pack_file(struct packer packer, int out, int dir, const char *name, const char *path);

/* Whether ABOUT is overlayfs's mark for a deleted path. */
static inline bool is_whiteout(const struct stat *about)
{
	return S_ISCHR(about->st_mode) && about->st_rdev == 0;
}

/* Gives ABOUT the owner that was noted on FD when its layer was stored with one id, if any was. */
void owner_recall(int fd, struct stat *about);

/* Packs the stored layer whose folder is FD. */
struct producer producer_of_layer(int fd, const struct id_space *space);
