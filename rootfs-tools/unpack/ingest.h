/* Adding images to the store. All goes into a work folder first, and moves in only once it is whole. */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "rootfs-tools/store/sweep.h"
#include "rootfs-tools/unpack/internal.h"
#include "spec/doc/doc.h"

struct new_image {
	struct stored_image stored;
	struct bytes config;
};

struct ingest {
	struct arena *arena;
	struct store store;
	struct work_folder work;
	struct id_space space;
	bool quiet;
	struct pairlist staged; /* from a layer's name to its folder, relative to the store */
	VEC(struct new_image) images;
	struct err *err;
};

#define INGEST_INIT                                       \
	{                                                 \
		.store = STORE_INIT, .work = {.dir = -1 } \
	}

/* Once its arena, store and err are set. */
int ingest_open(struct ingest *ingest);
/* Removes the work folder, and whatever else nothing needs. */
void ingest_close(struct ingest *ingest);
#define auto_ingest __attribute__((cleanup(ingest_close)))

/* An image's layers so far. Start from zero. */
struct stack {
	const char *chain;	       /* the digest that stands for all of them */
	struct strlist names, folders; /* the lowest first; folders are relative to the store */
	uint64_t size;
	VEC(uint64_t) sizes; /* of each as a plain tar file, hidden ones too */
};

/* The name of the layer DIFF_ID on top of STACK, whose chain this advances. */
int ingest_name_layer(struct ingest *ingest, struct stack *stack, const char *diff_id, const char **name);

/* If the store or the work folder has the layer NAME: puts it on STACK, and returns 1. */
int ingest_reuse(struct ingest *ingest, struct stack *stack, const char *name);

/* Unpacks JOB's source for the top of STACK. Once DIGEST is found right, ingest_keep puts it there. */
int ingest_unpack(struct ingest *ingest, const struct stack *stack, struct layer_job *job,
		  struct digest *digest);
int ingest_keep(struct ingest *ingest, struct stack *stack, const struct layer_job *job, const char *name);

/* The file beside a layer's folder that holds its frame. */
const char *frame_of(struct arena *arena, const char *layer);

/* MANIFEST is the digest of the one that it came with; if NULL, the one that save would write counts. */
int ingest_add_image(struct ingest *ingest, const struct stack *stack, struct bytes config,
		     const struct strlist *names, const char *manifest);

/* Makes everything part of the store. */
int ingest_commit(struct ingest *ingest);

/* The helper's jobs that add to the store. Each ends by committing, and then prints its result. */
int verb_load(struct ingest *ingest, const struct helper_job *job);
int verb_adopt(struct ingest *ingest, const struct helper_job *job);
int verb_pull(struct ingest *ingest, const struct helper_job *job);
int verb_import(struct ingest *ingest, const struct helper_job *job);
int verb_commit(struct ingest *ingest, const struct helper_job *job);
int verb_keep_id(struct ingest *ingest, const struct helper_job *job);
/* These only read it, and get nothing of INGEST but its arena, store and err. */
int verb_save(struct ingest *ingest, const struct helper_job *job);
int verb_export(struct ingest *ingest, const struct helper_job *job);
int verb_diff(struct ingest *ingest, const struct helper_job *job);
/* This gets no store either. */
int verb_copy(struct ingest *ingest, const struct helper_job *job);

/* Adds the images that package_open finds, without committing. NAMES, unless NULL, replace their own. */
int load_images(struct ingest *ingest, const char *path, const char *name, const struct strlist *names);

/* Applies JOB's changes to CONFIG, before the layer is made. */
int ingest_configure(struct ingest *ingest, const struct helper_job *job, struct doc *config);
/* Puts what SOURCE writes on STACK, and commits that as an image with JOB's names. */
int ingest_new_image(struct ingest *ingest, const struct helper_job *job, struct producer source,
		     struct stack *stack, struct doc *config);
