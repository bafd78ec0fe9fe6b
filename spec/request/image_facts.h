/* What is known of the image, for compile_image. */
#pragma once

#include "base/path.h"
#include "base/text.h"
#include "spec/image/account.h"
#include "spec/image/config.h"
#include "spec/image/ids.h"
#include "spec/request/facts.h"

struct image_facts {
	const char *id, *name; /* of a stored image; NULL for --rootfs */
	const char *digest;    /* hex, of its manifest; or NULL */
	struct image_config config;
	struct strlist layers; /* absolute folders, the top one first */
	bool direct;	       /* the one layer is itself the root, with no overlay */
	const char *scratch;   /* holds "upper" and "work"; NULL: the bundle does */

	struct id_space ids;
	struct account account; /* with its home */
	const char *hostname, *workdir;
	const char *passwd,
		*group; /* the image's, with a line for an unlisted user; NULL if none is needed */
	bool has_apt;
};

/* Where else than at PATH an image's programs look for a host file: under their own home. Or NULL. */
static inline const char *image_home_path(struct arena *arena, const struct facts *facts, const char *path)
{
	const char *rest = text_after(path, facts->home);
	const char *home = facts->image->account.home;

	if (!rest || *rest != '/')
		return NULL;
	const char *moved = path_absolute(arena, path_absolute(arena, "/", home), rest + 1);

	return streq(moved, path) ? NULL : moved;
}
