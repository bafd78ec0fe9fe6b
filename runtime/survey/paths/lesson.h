/* From the paths that a run missed to those that `learn` grants, and those that it only lists. */
#pragma once

#include "spec/convert/learn.h"

enum sighting {
	SEEN_SOUGHT = 's',
	SEEN_BY_LINK = 'l', /* sought through a link that a command may have made */
	SEEN_WRITTEN = 'w', /* or something new in it was */
};

struct files_survey;

/* Each of SIGHTINGS is an enum sighting, and then an absolute path. */
void files_learn(struct files_survey *survey, const struct strlist *sightings, struct path_lesson *lesson);
