#include <stdio.h>

#include "runtime/cli/command.h"
#include "spec/doc/json.h"
#include "spec/policy/fields.h"

static int run(const struct invocation *call)
{
	fputs(json_format(call->arena, policy_schema(call->arena), true).data, stdout);
	return 0;
}

COMMAND(schema, .name = "schema", .usage = "", .summary = "Print the JSON Schema of a policy file",
	.run = run);
