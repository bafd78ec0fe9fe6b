#include <stdio.h>

#include "runtime/cli/command.h"

static int run(const struct invocation *call)
{
	(void)call;
	puts("hedgerow " HEDGEROW_VERSION);
	return 0;
}

COMMAND(version, .name = "version", .usage = "", .summary = "Print the version", .run = run);
