/* hedgerow-settings reads the host's files (host.c), filters them (gather.c) and writes the copies (place.c).
 */
#pragma once

#include <time.h>

#include "runtime/launch/settings.h"
#include "runtime/launch/settings_record.h"
#include "spec/settings/filter.h"
#include "spec/settings/tree.h"

enum {
	SETTINGS_FILE_MAX = 8 << 20,
	SETTINGS_TOTAL_MAX = 64 << 20,
	SETTINGS_FILES_MAX = 1024,
	SETTINGS_FACTS_MAX = 16384,
	CARRIED_SCALE =
		8, /* an item of a policy's `settings` may have that many times the bytes, files and facts */
};

/* Everything that is learnt of the host becomes a note. */
struct host {
	struct arena *arena;
	struct settings_record notes;
	void *index;		   /* of the notes that it has made itself */
	unsigned scale;		   /* of the limits */
	const struct carry *carry; /* or NULL */
	struct timespec began;
	unsigned looks;
	bool unsettled; /* the notes may hold although the copies are out of date */
	struct err err; /* the first failure to learn something */
};

struct finding {
	int error; /* of stat, negative */
	struct stat about;
	const char *real;
	bool denied;
	bool shown;    /* the command sees the file itself, at that path */
	bool in_sight; /* it sees the file at `real` */
	bool writable; /* a command could have written the file */
	bool steered;  /* a command could have chosen where the path leads */
};

void host_close(struct host *host);
/* A settings_access or a settings_variable, from the launcher. */
int host_ask(struct host *host, enum note_kind kind, const char *subject);
int host_stamp(struct host *host, const char *path, struct stat *about);
struct finding host_find(struct host *host, const char *path);

/* These follow no link, so that what is read is what was judged. PATH is for messages. */
int host_read(struct host *host, const char *path, const struct finding *found, struct bytes *text,
	      struct err *err);
int host_list(struct host *host, const char *path, const struct finding *found, struct strlist *names,
	      struct err *err);

struct copy {
	const char *path; /* below the home */
	struct bytes text;
	bool executable;
	bool link;   /* to `text` */
	bool merged; /* with what a command has made of it */
	bool absent; /* merged, and the host has none */
};

struct copies VEC_OF(struct copy);

/* Filters SOURCES and all that they name. A file that is left out gives a NOTE_WARNING, or the failure. */
int gather(struct host *host, const char *home, const struct settings_sources *sources, struct copies *copies,
	   struct err *err);

/* carried.c */
struct settings_sources carried_sources(struct arena *arena, const struct carry *carry);
/* NULL if the file that a setting has NAMED can be copied alone; else the path that the user would have to
 * grant. */
const char *carried_grant(struct host *host, const struct settings_source *named, const struct finding *found,
			  const char *home);
/* TEXT, with what the held changes have added. */
struct bytes carried_with_held(struct host *host, const struct settings_source *source, struct bytes text);

#define DRAFT "settings.draft"

struct placing {
	struct arena *arena;
	uid_t owner;
	gid_t group;
	const char *record;
	const struct carry *carry; /* or NULL */
	struct strlist notices;
};

/* Makes the project's home hold COPIES, and then stores NOTES with theirs as the record. */
int place(struct placing *placing, const struct copies *copies, struct settings_record notes,
	  struct err *err);

/* What the project's home has at a copy's path. */
struct occupant {
	bool absent, empty, loose;
	const char *digest; /* "" unless it is a link, or a regular file that could be read */
	struct bytes text;  /* of that file */
};

/* The text is there only with KEEPER, which then holds it. */
struct occupant place_examine(struct arena *arena, const char *path, struct arena *keeper);
/* Returns the folder that is to hold PATH. Without MAKE, fails with ENOENT unless that is there. */
int place_open_parent(struct placing *placing, const char *path, bool make, struct err *err);
int place_draft(const struct placing *placing, const struct copy *copy, struct err *err);
/* Moves DRAFT to PATH, which DIR holds. With KEEP, what is there is first set aside. */
int place_commit(struct placing *placing, int dir, const char *path, bool keep, struct err *err);

/* shared.c */
int shared_merge(struct placing *placing, const struct settings_record *before, const struct copy *copy,
		 struct err *err);
/* Adds the files that a command has made where a wildcard of `copy` matches, and notes their folder. */
int shared_add_strays(struct placing *placing, struct copies *copies, struct settings_record *notes,
		      struct err *err);
/* Gives a new project what it had in the state folders. */
int shared_bring_over(struct placing *placing, struct err *err);
