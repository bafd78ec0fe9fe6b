/* One error convention: return 0 or a negative errno. The failing site words the message; the top prints it.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

enum {
	EXIT_TIMED_OUT = 124,
	EXIT_HEDGEROW = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

struct err {
	int code;   /* positive errno */
	int status; /* the exit status to use; 0 stands for EXIT_HEDGEROW */
	char cause[1024];
	char remedy[512];
};

#define printf_like(format_at) __attribute__((format(printf, format_at, format_at + 1)))

/* Returns the negative of CODE from a value that the compiler knows to be below zero. */
static inline int err_negative(int code)
{
	int negative = -code;

	return negative < 0 ? negative : -EIO;
}

int err_record(struct err *err, int code, int with_errno, const char *format, ...) printf_like(4);

/* A failed call: "cannot <action>: <strerror(code)>". Returns -code. */
#define err_set(err, code, ...) err_negative(err_record(err, code, 1, __VA_ARGS__))
/* A cause worded in full. Returns -code. */
#define err_msg(err, code, ...) err_negative(err_record(err, code, 0, __VA_ARGS__))

int err_record_prefix(struct err *err, const char *format, ...) printf_like(2);
int err_record_remedy(struct err *err, const char *format, ...) printf_like(2);

/* Puts "<context>: " before the cause. Returns -err->code. */
#define err_prefix(err, ...) err_negative(err_record_prefix(err, __VA_ARGS__))
/* Says what the user can do about it. Returns -err->code. */
#define err_remedy(err, ...) err_negative(err_record_remedy(err, __VA_ARGS__))

/* Has reports start with "Error: ", which scripts look for that call us by the name of podman or docker. */
extern bool err_as_engine;
/* We were called docker, whose clients count on a few of its ways where podman's differ. */
extern bool called_docker;

/* Prints "hedgerow: CAUSE; REMEDY" and returns the exit status for it. */
int err_report(const struct err *err);

/* Prints one line "hedgerow: ..." to stderr in one write, with control bytes escaped. */
void say(const char *format, ...) printf_like(1);

/* The line that say would print for TEXT, without its end. Returns the length, which leaves room for two
 * bytes. */
enum {
	SAY_LINE_MAX = 4096
};
size_t say_line(char line[SAY_LINE_MAX], const char *text);

/* Returns from the calling function if CALL gives a negative errno. */
#define TRY(call)                           \
	do {                                \
		int try_result_ = (call);   \
		if (try_result_ < 0)        \
			return try_result_; \
	} while (0)
