/* Untrusted text on the user's terminal. */
#include <signal.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/changes/helper/show.h"

static const char *colour_of(const char *line, bool patch)
{
	static const struct pair starts[] = {
		{ "#", "1;33" }, { "diff --git ", "1" }, { "@@", "36" }, { "+", "32" }, { "-", "31" },
	};

	array_each(start, starts)
		if (patch && text_after(line, start->key))
			return start->value;
	return !patch && strstr(line, "  # ") ? "1;33" : NULL;
}

static void print_escaped(FILE *out, const char *line, size_t len)
{
	auto_free char *escaped = malloc(4 * len + 8);

	for (const char *end = line + len, *tab; escaped && line < end; line = tab + 1) {
		tab = memchr(line, '\t', (size_t)(end - line)) ?: end;
		text_escape(escaped, 4 * len + 8, line, (size_t)(tab - line));
		fprintf(out, "%s%s", escaped, tab < end ? "\t" : "");
	}
}

static void copy_lines(FILE *in, FILE *out, bool terminal, bool patch)
{
	bool colours = !*(getenv("NO_COLOR") ?: "") && !streq(getenv("TERM") ?: "dumb", "dumb");
	auto_free char *line = NULL;
	size_t size = 0;

	for (ssize_t len; !ferror(out) && (len = getline(&line, &size, in)) > 0;) {
		const char *colour = colours ? colour_of(line, patch) : NULL;

		if (!terminal) {
			fwrite(line, 1, (size_t)len, out);
			continue;
		}
		if (colour)
			fprintf(out, "\033[%sm", colour);
		print_escaped(out, line, (size_t)len - (line[len - 1] == '\n'));
		fputs(colour ? "\033[m\n" : "\n", out);
	}
}

/* It starts outside the workspace, where a relative entry of PATH finds nothing of the command's. */
static int through_pager(FILE *in, bool patch, struct err *err)
{
	static const char *const argv[] = { "/bin/sh", "-c",
					    "cd /; export LESS=${LESS-FRX}; "
					    "eval \"${PAGER:-$(command -v less || echo cat)}\"",
					    NULL };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	pid_t pid = process_spawn(argv, NULL, (const int[]){ ends[0], STDOUT_FILENO, STDERR_FILENO }, 3, err);
	FILE *out = fdopen(ends[1], "w");

	close(ends[0]);
	TRY(pid);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	if (out) {
		copy_lines(in, out, true, patch);
		fclose(out);
	}
	return process_wait(pid) == EXIT_NOT_FOUND
		       ? err_msg(err, ENOENT, "cannot start the pager that PAGER names")
		       : 0;
}

int show_page(int fd, bool patch, struct err *err)
{
	auto_file FILE *in = fdopen(dup(fd), "r");

	if (!in || fseek(in, 0, SEEK_SET) < 0)
		return err_set(err, errno, "read the changes");
	if (isatty(STDOUT_FILENO))
		return through_pager(in, patch, err);
	copy_lines(in, stdout, false, patch);
	return fflush(stdout) != 0 || ferror(stdout) ? err_set(err, errno, "write the changes") : 0;
}
