/* With one id, every file is the user's, and the kernel refuses to give it to anyone else. */
#pragma once

#include "spec/oci/config.h"

/* Makes the chown calls succeed and do nothing, so that dpkg, rpm and tar go on. */
void one_id_fold_owners(struct arena *arena, struct oci_seccomp *seccomp);
