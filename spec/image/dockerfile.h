/* As much of a Dockerfile as tells which images it needs. buildah reads the rest. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	DOCKERFILE_MAX = 4 << 20
};

/* Parted by white space, with quotes and backslashes taken off. */
struct strlist dockerfile_words(struct arena *arena, const char *text);

/* TEXT with LINE after each FROM. */
const char *dockerfile_add_to_stages(struct arena *arena, const char *text, const char *line);

struct dockerfile_query {
	struct pairlist arguments; /* --build-arg */
	const char *target;	   /* or NULL for the last stage */
};

/*
 * Lists the images that the target stage needs, through FROM, COPY --from and RUN --mount. Each key is as it
 * was written, and its value has the arguments put in.
 */
int dockerfile_images(struct arena *arena, struct bytes text, const struct dockerfile_query *query,
		      struct pairlist *images, struct err *err);
