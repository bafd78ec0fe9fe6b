/* Runs the unpack helper on an archive that the user named. */
#pragma once

#include "rootfs-tools/store/helper.h"

/* For load and import. If the job's source is an http or https URL, curl first fetches the whole of it. */
int tar_file_read(struct helper_job *job, struct err *err);
/* For save and export. */
int tar_file_write(struct arena *arena, struct helper_job *job, struct err *err);
