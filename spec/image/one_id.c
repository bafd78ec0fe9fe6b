#include "spec/image/one_id.h"

void one_id_fold_owners(struct arena *arena, struct oci_seccomp *seccomp)
{
	struct strlist calls =
		strlist_split(arena, "chown chown32 fchown fchown32 fchownat lchown lchown32", ' ');
	struct oci_seccomp folded = *seccomp;

	folded.syscalls = (__typeof__(folded.syscalls)){ 0 };
	vec_each(rule, &seccomp->syscalls) {
		struct oci_syscall rest = *rule;

		rest.names = (struct strlist){ 0 };
		vec_each(name, &rule->names)
			if (!strlist_has(&calls, *name))
				vec_push(arena, &rest.names, *name);
		if (rest.names.len)
			vec_push(arena, &folded.syscalls, rest);
	}
	vec_push(arena, &folded.syscalls, { calls, "SCMP_ACT_ERRNO", .errno_ret = { true, 0 } });
	*seccomp = folded;
}
