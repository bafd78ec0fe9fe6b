/* The archive for load or import, which may be at a URL. */
#pragma once

#include "rootfs-tools/store/helper.h"

/* As helper_run. If the job's source is an http or https URL, curl first fetches the whole of it. */
int download_and_run(struct helper_job *job, struct err *err);
