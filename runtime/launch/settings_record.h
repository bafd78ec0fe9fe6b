/*
 * What the launcher and hedgerow-settings share: their messages, and the record of the last sync. The record
 * lists every fact that the copies depend on, so they are current for as long as each still holds.
 */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "base/msg.h"
#include "base/vec.h"

/* An empty file beside the record, from a project's first run with --ssh-agent on. */
#define SETTINGS_HAD_AGENT "settings.agent"

/* The helper's arguments are the home, owner, group, key and record's name; then the settings_variables that
 * enter, or the words of a struct carry. */
enum {
	SETTINGS_FD_CHANNEL = 3,
	SETTINGS_FD_PROJECT,
	SETTINGS_FD_HOME,
	SETTINGS_FD_LOCK, /* stays held if the launcher is killed */
};

enum {
	MSG_SETTINGS_ASK = MSG_FIRST, /* the body is NOTE_ACCESS or NOTE_VARIABLE, then the subject */
	MSG_SETTINGS_ANSWER,	      /* one digit */
	MSG_SETTINGS_DONE,
};

enum note_kind {
	NOTE_KEY = 'k',	   /* our version and the job. If empty or lacking, the next start runs the helper */
	NOTE_STAMP = 's',  /* a path on the host, and its settings_stamp */
	NOTE_ACCESS = 'a', /* a path on the host, and its settings_access */
	NOTE_VARIABLE = 'v', /* a name, and its settings_variable */
	NOTE_WARNING = 'w',
	NOTE_TRUST = 't',   /* a file of certificates on the host, which a setting names */
	NOTE_COPY = 'c',    /* a path below the project's home, and the digest of the host's version */
	NOTE_PENDING = 'p', /* likewise, for a version that may have been written since */
	/* For an item of a policy's `settings`, which has a record of its own. */
	NOTE_BASE = 'b',   /* in place of NOTE_COPY, for a file that is merged: the host's version */
	NOTE_INSIDE = 'i', /* a path below the project's home, and its settings_stamp_inside */
	NOTE_TOLD = 'o',   /* a line that is said once */
};

struct settings_note {
	enum note_kind kind;
	const char *subject, *value;
};

struct settings_record VEC_OF(struct settings_note);

/* Empty if TEXT is not a whole record of our format. It points into TEXT. */
struct settings_record settings_record_parse(struct arena *arena, struct bytes text);
struct bytes settings_record_format(struct arena *arena, const struct settings_record *record);

/* Fails with ENOENT if there is none. */
int settings_record_read(struct arena *arena, int project, const char *name, struct settings_record *record,
			 struct err *err);

#define SETTINGS_RECORD "settings.record"

/* Changes whenever the file does. Returns 0 or the negative errno of stat, with ENOENT for ENOTDIR. */
struct settings_stamp {
	char text[112];
};

int settings_stamp(const char *path, struct stat *about, struct settings_stamp *stamp);
/* For PATH below the open folder HOME, following no link. */
struct settings_stamp settings_stamp_inside(int home, const char *path);

const char *settings_digest(struct arena *arena, struct bytes text);
