/* New matches of the deny_write patterns, once the command has ended. */
#include <stdio.h>

#include "base/text.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/walk.h"

/* A match from before the run has a place of its own, and so has whatever a grant names exactly. */
static int screen_match(void *context, const struct walk_match *match)
{
	struct guard *guard = context;
	const struct place *place = view_lookup(&guard->files->view, match->path);
	const struct path_rule *rule = match->owner;
	char why[256];

	if (place->access != ACCESS_WRITE || streq(place->path, match->path) ||
	    (match->detour && !changed_in_run(guard, match->path)))
		return 0;
	if (match->unread) {
		guard_tell(guard, "cannot search %s for what %s denies; check it yourself", match->path,
			   rule->origin);
		return 0;
	}
	snprintf(why, sizeof(why),
		 match->detour ? "is a new link on the way to what %s denies"
			       : "is new, and %s denies writing it",
		 rule->origin);
	hold_take(guard, match->path, HELD_FILE, NULL, why);
	return 0;
}

void screen_patterns(struct guard *guard)
{
	walk_patterns(&guard->files->write_denials, screen_match, guard);
}
