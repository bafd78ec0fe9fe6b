/* Looks at the host on the compiler's behalf, and changes nothing. */
#pragma once

#include "spec/request/facts.h"
#include "spec/request/request.h"

struct surveyor {
	struct arena *arena;
	const struct request *request;
	struct facts *facts;
	bool dry; /* for spec and explain: nothing is about to run */
	struct err *err;
};

/* The user and the environment: all that compile_foreign needs. FACTS has its folders and its secret_arena.
 */
int survey_foreign(struct surveyor *surveyor);
/* The rest, after that and once any image is found. */
int survey(struct surveyor *surveyor);

/* The steps, in the order in which they run, after the user's ids and folders are known. */
int survey_env(struct surveyor *surveyor);
int survey_image(struct surveyor *surveyor); /* with an image */
int survey_files(struct surveyor *surveyor);
int survey_network(struct surveyor *surveyor);
int survey_intercept(struct surveyor *surveyor);
