/*
 * The user's image store. An image exists once index.json lists it, and that file is replaced by rename after
 * all else is on disk, so an image is whole or absent.
 *
 *   index.json              the version and the images; see spec/image/index.h
 *   configs/ID              an image's config; the id is its SHA-256
 *   layers/CHAIN.IDS        an unpacked layer, by its OCI chain id and its owners: one, root or UID-GID-COUNT
 *   layers/CHAIN.IDS.frame  its tar file without the files' content, for `save`; the first line has a version
 *   builds/                 buildah's storage for each folder
 *   work/                   what is being added or removed
 *   layers.lock, index.lock `rmi` waits for pulls; pulls and runs go on side by side
 *   spare                   room for `rmi` to write the index on a full disk
 *
 * A container names its layers in its STORE_PIN, which keeps them here. A bundle on disk does not.
 */
#pragma once

#include "spec/image/config.h"
#include "spec/image/index.h"

#define STORE_PIN "image" /* in a container's folder, from which it goes before the writable layer */
#define STORE_LAYERS "layers"
#define STORE_CONFIGS "configs"
#define STORE_WORK "work"
/* After a layer's name: its copy with the owners that --userns=keep-id needs. */
#define STORE_KEEP_ID ".keep-id"
/* Likewise: the file that turns it into its tar file again. */
#define STORE_FRAME ".frame"
#define STORE_BUILDS "builds"

struct store {
	struct arena *arena;
	const char *path;
	int dir;
	/* Held shared by whoever relies on a layer staying, and alone by whoever removes one. */
	int layers_lock;
	struct image_index index;
	struct err *err;
};

#define STORE_INIT                           \
	{                                    \
		.dir = -1, .layers_lock = -1 \
	}

/* Creates the store if need be, takes the shared lock and reads the index. */
int store_open(struct arena *arena, struct store *store, struct err *err);
/* Only reads the index, and so keeps no layer from being removed. */
int store_peek(struct arena *arena, struct store *store, struct err *err);
void store_close(struct store *store);
#define auto_store __attribute__((cleanup(store_close)))

/* Reads the index afresh. */
int store_refresh(struct store *store);

/* Returns a descriptor that holds the lock on changes, with the index read afresh. */
int store_begin_change(struct store *store);
/* Under that lock: writes the index, durably. */
int store_commit(struct store *store);
/* Under that lock: replaces PATH, in the store, durably. */
int store_write(struct store *store, const char *path, struct bytes content);

int store_read_config_text(struct store *store, const struct stored_image *image, struct bytes *text);
int store_read_config(struct store *store, const struct stored_image *image, struct image_config *config);

/* Makes a folder that only we, and the ids of our containers, can pass through. It may exist. */
int store_make_folder(int dir, const char *path, struct err *err);

/* Notes in a container's folder that it uses IMAGE, for as long as that folder exists. */
int store_pin(struct store *store, const struct stored_image *image, const char *container_dir);

struct pin {
	const char *container, *image;
	struct strlist layers;
};

struct pins VEC_OF(struct pin);

int store_list_pins(struct store *store, struct pins *pins);
