/*
 * DATA/logins holds:
 *
 *   seed          the format's version, a line break, and the random text from which stand-ins follow
 *   NAME.BINDING  a login's store (netns/logins/store.h). BINDING is a hash of its endpoints and hosts, so
 * that a policy which would send the tokens elsewhere finds none
 */
#pragma once

#include "spec/policy/policy.h"

/* Touches nothing. */
const char *login_folder_path(struct arena *arena);

/* Creates the seed if need be. */
int login_folder_seed(struct arena *arena, const char **seed, struct err *err);
/* One that is not stored. */
int seed_make(struct arena *arena, const char **seed, struct err *err);

const char *login_store_name(struct arena *arena, const struct login *login);
/* Returns a descriptor of the store, which it creates if need be. */
int login_store_open(struct arena *arena, const struct login *login, struct err *err);
