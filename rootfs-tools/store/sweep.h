/* Clearing the store of what nothing needs: after rmi, and after a writer was killed. */
#pragma once

#include "rootfs-tools/store/store.h"

/* A folder under work/ is in use for as long as its descriptor is open. */
struct work_folder {
	const char *path; /* relative to the store */
	int dir;
};

int work_folder_create(struct store *store, struct work_folder *work);

/* Removes the work folders that are not in use. What cannot be removed is reported on stderr. */
void sweep_work(struct store *store);

/* Trades the shared lock for the sole one, and reads the index afresh. A failure leaves us with neither. */
int sweep_take_store(struct store *store, bool wait);

/* Under the sole lock, which it gives up: moves what no image or container uses to work/, for sweep_work. */
int sweep_layers(struct store *store);

/* Moves the build cache to work/, likewise. */
int sweep_builds(struct store *store);
