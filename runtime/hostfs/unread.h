/*
 * The survey takes what it cannot read for absent, which is sound only if the command cannot read it either.
 * After any other error, such as a lack of memory, something may be left unprotected. Like ferror, this keeps
 * the first of those until it is asked.
 */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "base/err.h"

/* Reading PATH failed with the errno CODE. Returns -CODE. */
int unread_note(int code, const char *path);

/*
 * A mode is no bar to the file's owner, and so none to the command. Notes an error if we own the absolute
 * PATH and lack the mode bits NEEDED there, or own a folder on the way to it and cannot search that.
 */
void unread_if_closed(const char *path, mode_t needed);

/* unread_note, and unread_if_closed too where CODE is EACCES. */
int unread_note_needing(int code, const char *path, mode_t needed);

/* Fails with the first error that has been noted since the last call. */
int unread_check(struct err *err);

/* opendir, and readdir without "." and "..". Both note their errors, and ENTRIES may be NULL. */
DIR *unread_open_folder(const char *path);
const struct dirent *unread_next_entry(DIR *entries, const char *path);
