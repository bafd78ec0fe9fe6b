/* A group's set-up and tear-down, for tests that work in a folder of their own. */
#pragma once

#include <unistd.h>

#include "base/file.h"
#include "tests/unit/unit.h"

static char top[] = "/tmp/hedgerow-unit-XXXXXX";
static struct err err;

static int enter(void **state)
{
	(void)state;
	return mkdtemp(top) ? chdir(top) : -1;
}

static int leave(void **state)
{
	(void)state;
	return tree_remove(AT_FDCWD, top, &err);
}
