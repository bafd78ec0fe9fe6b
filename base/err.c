#include "base/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

int err_record(struct err *err, int code, int with_errno, const char *format, ...)
{
	char text[sizeof(err->cause) - 128];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	*err = (struct err){ .code = code };
	if (with_errno)
		snprintf(err->cause, sizeof(err->cause), "cannot %s: %s", text, strerror(code));
	else
		snprintf(err->cause, sizeof(err->cause), "%s", text);
	return code;
}

int err_record_prefix(struct err *err, const char *format, ...)
{
	char context[sizeof(err->cause) / 2], cause[sizeof(err->cause)];
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	memcpy(cause, err->cause, sizeof(cause));
	snprintf(err->cause, sizeof(err->cause), "%s: %s", context, cause);
	return err->code;
}

int err_record_remedy(struct err *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->remedy, sizeof(err->remedy), format, args);
	va_end(args);
	return err->code;
}

bool err_as_engine, called_docker;

static size_t make_line(char line[SAY_LINE_MAX], const char *speaker, const char *text)
{
	size_t len = (size_t)snprintf(line, SAY_LINE_MAX, "%s: ", speaker);

	return len + text_escape(line + len, SAY_LINE_MAX - len - 2, text, strlen(text));
}

static void write_line(const char *speaker, const char *text)
{
	char line[SAY_LINE_MAX];
	size_t len = make_line(line, speaker, text);

	line[len++] = '\n';
	fd_write_all(STDERR_FILENO, line, len);
}

int err_report(const struct err *err)
{
	char text[2048];

	snprintf(text, sizeof(text), "%s%s%s", err->cause, err->remedy[0] ? "; " : "", err->remedy);
	write_line(err_as_engine ? "Error" : "hedgerow", text);
	return err->status ? err->status : EXIT_HEDGEROW;
}

size_t say_line(char line[SAY_LINE_MAX], const char *text)
{
	return make_line(line, "hedgerow", text);
}

void say(const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	write_line("hedgerow", text);
}
