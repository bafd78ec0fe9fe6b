/*
 * A container's output, in the files log.0, log.1 and so on of its folder, of which only the last few are
 * kept. A file is a series of records: 8 bytes of time in nanoseconds, 4 of length, both little-endian, 1 of
 * stream, the bytes.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/file.h"

enum {
	LOG_FILE_MAX = 2 << 20,
	LOG_FILES_KEPT = 5,
	LOG_READ_MAX = (LOG_FILES_KEPT + 1) * LOG_FILE_MAX,
	LOG_HEADER_LEN = 13,
	LOG_RECORD_MAX = 65536,
};

struct log_writer {
	pthread_mutex_t lock;
	int dir, file;
	uint64_t number;
	size_t size, file_max; /* the second may be lowered, to no less than a whole record */
};

/* Goes on after the last whole record, if there is a log. DIR stays the caller's. */
int log_create(struct log_writer *log, int dir, struct err *err);
/* From any thread. What a full disk refuses is lost, and the command goes on. */
void log_append(struct log_writer *log, int stream, const char *bytes, size_t len);

struct log_record {
	uint64_t time_ns;
	int stream;
	struct bytes content;
};

/* Takes one record off *REST. Returns 1, 0 if it is not whole yet, or -EBADMSG. */
int log_parse(struct bytes *rest, struct log_record *record);

/* Start from { .dir = DIR, .file = -1 }, and close `file` afterwards. */
struct log_reader {
	int dir, file;
	uint64_t number;
	off_t offset;
	bool overtaken; /* files were dropped before they could be read */
};

/* Fills BUFFER, of LOG_READ_MAX bytes, with the whole records written since the last call; -ENOENT if the
 * container keeps no log. */
int log_read(char *buffer, struct log_reader *reader, struct bytes *records, struct err *err);
