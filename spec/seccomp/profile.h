/* hedgerow's own seccomp profile: an allowlist for the machine's own ABI, and i386 on x86-64. Other calls
 * give ENOSYS. */
#pragma once

#include "spec/oci/config.h"

enum profile_variant {
	PROFILE_NESTED = 1,	   /* may create namespaces and mount in them */
	PROFILE_NO_SUBPROCESS = 2, /* threads, but no new process */
	PROFILE_NO_SETUID = 4,	   /* may not mark a file setuid or setgid */
	PROFILE_ONE_ID = 8,	   /* chown succeeds and does nothing, as root's tools need with one id */
	PROFILE_VARIANTS = 16,
};

struct oci_seccomp seccomp_profile(struct arena *arena, unsigned variant);
/* A change to the ids of ALIAS, unless it is NULL, succeeds and does nothing. So does setgroups then. */
struct oci_seccomp seccomp_profile_with_alias(struct arena *arena, unsigned variant,
					      const struct oci_user *alias);
