#include <signal.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/sandbox/self_exe.h"

static bool enters_container(char **words)
{
	words += words[0] && streq(words[0], "container");
	return words[0] && (streq(words[0], "exec") || streq(words[0], "healthcheck"));
}

int main(int argc, char **argv)
{

	struct err err = { 0 };

	if (argc < 1 || fd_fill_stdio() < 0)
		return EXIT_HEDGEROW;
	/* An inherited SIG_IGN would reap our children before we could wait for them. */
	signal(SIGCHLD, SIG_DFL);
	/* A running container can swap the program after we have checked that it does not lead to ours. */
	if (enters_container(argv + 1) && self_exe_seal(argv, &err) < 0)
		return err_report(&err);
	process_note_origin(argc, argv);
	int status = command_dispatch(process_secrets(), "hedgerow", argv + 1, &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = err_set(&err, errno, "write the output");
	return status < 0 ? err_report(&err) : status;
}
