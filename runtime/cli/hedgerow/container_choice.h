/* The containers that a command's words, --all or --latest name. */
#pragma once

#include "runtime/cli/command.h"
#include "runtime/container/store.h"

/* First in the command's options. */
struct choice_options {
	bool all, latest, ignore;
	struct pairlist filters;
	struct strlist cidfiles;
};

extern const struct flag choice_flags[], latest_flags[], picking_flags[];

struct chosen {
	const char *word; /* as typed, or the id */
	struct state state;
};

struct choice {
	VEC(struct chosen) containers;
	bool missing, failed; /* a word named none; one would not stop. Both were reported */
};

int choose_containers(const struct invocation *call, struct choice *choice);

/* Opens the container that --latest or else the first word names. Returns how many words that took. */
int choose_first(const struct invocation *call, struct state *state);

/* The options of stop, restart and rm. */
struct stop_options {
	struct choice_options choice;
	struct opt_int seconds;
	bool force, volumes, running;
};

extern const struct flag stop_flags[];

/* Stops the chosen containers, all at once. Those that would not stop are reported, and dropped from CHOICE.
 */
int stop_chosen(const struct invocation *call, struct choice *choice);
