/* What ps and inspect both say of a container, in podman's words. */
#pragma once

#include "runtime/container/store.h"
#include "spec/doc/doc.h"

/* "created", "running", "stopping", "restarting" or "exited". */
const char *view_status(const struct state *state);
/* 0 unless it is running. */
int64_t view_pid(const struct state *state);

/* Each adds a member even if there is nothing to put in it. */
struct doc *view_add_ports(struct arena *arena, struct doc *parent, const char *key,
			   const struct state *state);
void view_add_text(struct arena *arena, struct doc *parent, const char *key, const char *text);
void view_add_pairs(struct arena *arena, struct doc *parent, const char *key, const struct pairlist *pairs);

/* As it stands before a port. */
const char *view_address(struct arena *arena, const char *address);
