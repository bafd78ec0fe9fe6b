/* hedgerow-settings reads the host's files (host.c), filters them (gather.c) and writes the copies (place.c).
 */
#pragma once

#include <time.h>

#include "runtime/launch/settings.h"
#include "runtime/launch/settings_record.h"
#include "spec/settings/filter.h"

enum {
	SETTINGS_FILE_MAX = 8 << 20,
	SETTINGS_TOTAL_MAX = 64 << 20,
	SETTINGS_FILES_MAX = 1024,
	SETTINGS_FACTS_MAX = 16384,
};

/* Everything that is learnt of the host becomes a note. */
struct host {
	struct arena *arena;
	struct settings_record notes;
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
	bool writable; /* a command could have written the file */
	bool steered;  /* a command could have chosen where the path leads */
};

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
};

struct copies VEC_OF(struct copy);

/* Filters SOURCES and all that they name. A file that is left out gives a NOTE_WARNING, or the failure. */
int gather(struct host *host, const char *home, const struct settings_sources *sources, struct copies *copies,
	   struct err *err);

struct placing {
	struct arena *arena;
	uid_t owner;
	gid_t group;
	struct strlist notices;
};

/* Makes the project's home hold COPIES, and then stores NOTES with theirs as the record. */
int place(struct placing *placing, const struct copies *copies, struct settings_record notes,
	  struct err *err);
