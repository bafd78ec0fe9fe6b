/*
 * What happened to containers: DATA/container-events, and before it the same with .old. Each line is a state,
 * with `event` and perhaps `health` added, and with the time in `created_ns`.
 */
#pragma once

#include "runtime/state/state.h"

#define EVENTS_OLD ".old"

enum {
	EVENTS_FILE_MAX = 1 << 20, /* past this it becomes the old one */
};

const char *events_path(struct arena *arena);

/* HEALTH may be NULL. What cannot be written is lost. A run that keeps no log has no events either. */
void events_post(const struct state *state, const char *what, const char *health);
