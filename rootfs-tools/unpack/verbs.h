/* The helper's jobs. Each ends by committing, and then prints its result. */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "rootfs-tools/unpack/ingest.h"

int verb_load(struct ingest *ingest, const struct helper_job *job);
int verb_pull(struct ingest *ingest, const struct helper_job *job);
int verb_import(struct ingest *ingest, const struct helper_job *job);
int verb_keep_id(struct ingest *ingest, const struct helper_job *job);

/* Adds the images saved at PATH, without committing. NAME, unless NULL, replaces the names that they carry.
 */
int load_images(struct ingest *ingest, const char *path, const char *name);
