/*
 * The file that holds one login's grants. The interceptor can open no file, so it changes this one in place:
 * there are two slots, written and synced one after the other, and the first whole one counts. Reading
 * needs no lock.
 */
#pragma once

#include "spec/login/slot.h"

/* A number that changes with the grants, for less than reading them costs. */
uint64_t login_store_stamp(int fd);

/* An empty file holds no grants. NAME is for messages. */
int login_store_read(struct arena *arena, int fd, const char *name, struct grants *grants, struct err *err);

/* Waits for other processes; threads that share FD must take turns by other means. */
int login_store_lock(int fd, const char *name, struct err *err);
void login_store_unlock(int fd);

/* Under the lock. Counts the generation up. */
int login_store_write(int fd, struct grants *grants, struct err *err);
