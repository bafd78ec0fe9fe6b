/* What survey_image and survey_volumes learn, for compile_image and compile_podman. */
#pragma once

#include "base/path.h"
#include "base/text.h"
#include "spec/image/account.h"
#include "spec/image/config.h"
#include "spec/image/ids.h"
#include "spec/paths/volume.h"
#include "spec/request/facts.h"

struct image_facts {
	const char *id, *name; /* of a stored image; NULL for --rootfs */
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

enum protection {
	PROTECT_PLACE, /* cannot be renamed or replaced: a step on the way to something protected */
	PROTECT_LINK,  /* as PROTECT_PLACE, for a link */
	PROTECT_READ_ONLY,
	PROTECT_HIDE_FILE,
	PROTECT_HIDE_FOLDER,
};

struct protected_path {
	const char *path; /* on the host; no link leads to it */
	enum protection how;
};

struct surveyed_volume {
	struct volume volume;
	VEC(struct protected_path) protections; /* below its source; parents come first */
};

/* With an image, credential files and presets' state folders are volumes too. */
struct volume_facts {
	VEC(struct surveyed_volume) volumes; /* the outer ones first */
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
