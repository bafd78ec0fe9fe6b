/*
 * chown in a namespace with one id. The kernel answers EINVAL for any other, which fakeroot and rsync take
 * for a fault. The ids are known only at the start, and libseccomp cannot say "neither this nor that".
 */
#pragma once

#include <linux/filter.h>

#include "spec/oci/config.h"

/* As a filter sees them: for the machine's own ABI, and then for i386. */
struct chown_calls {
	uint32_t abi, chown, fchown, lchown, fchownat;
};

/* Puts instructions before PROGRAM, the code of hedgerow's own profile in OS. They let no call through. */
void filter_answer_chown(struct arena *arena, const struct oci_linux *os, const struct chown_calls calls[2],
			 struct sock_fprog *program);
