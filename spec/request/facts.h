/* What the compiler needs to know of the host. runtime/survey gathers it, so that compiling does no I/O. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

/* A folder or a file that the host lacks, and that is made before the start. */
struct needed_path {
	const char *path;   /* link-free */
	mode_t mode;	    /* with S_IFDIR or S_IFREG */
	const char *remedy; /* or NULL */
	const char *text;   /* a file's; or NULL */
};

struct facts {
	uint32_t uid, gid;
	bool real_root;		    /* see user_is_real_root */
	const char *cwd, *home;	    /* home is as $HOME spells it */
	const char *const *environ; /* the launcher's; not copied, so that process_forget_origin reaches it */
	const char *bundle_dir;	    /* where the bundle will be: absolute, or BUNDLE_STAGE */
	const char *container_dir;  /* a container's own folder on disk, for its writable layer; or NULL */
	const char *container_id;   /* or NULL */
	bool again;		    /* that container was made earlier, and may have run */
	int64_t start;		    /* which of its starts this is, from 1; or 0 */

	/* For the values of variables and credentials. The guard keeps the other arena, and no child this
	 * one. */
	struct arena *secret_arena;

	/* Each part belongs to one survey step and the compile step of the same name. */
	struct env_facts *env;
	struct network_facts *network;
	struct intercept_facts *intercept; /* NULL unless TLS is terminated for some host */
	struct ssh_agent_facts *ssh_agent; /* NULL without ssh_agent */
	struct files_facts *files;
	struct image_facts *image; /* NULL on the host's files */

	/* Filled by survey_env, for the steps after it. All are absolute paths. */
	struct strlist credential_files; /* the policy's and the skills', to be visible and read-only */
	struct strlist state_dirs;	 /* presets' state folders, to be writable */

	/* The other facts take these as present. */
	VEC(struct needed_path) needed;
	/* Filled by survey_image: the image's Env, which everything else overrides. */
	struct strlist image_env;
};
