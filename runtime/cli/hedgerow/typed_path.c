#include "runtime/cli/hedgerow/typed_path.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/inputs.h"
#include "spec/paths/view.h"

int typed_path_resolve(const struct invocation *call, const char *typed, const char **real)
{
	*real = typed;
	if (!typed || streq(typed, "-") || path_is_kernels(typed))
		return 0;
	auto_free char *cwd = *typed == '/' ? NULL : getcwd(NULL, 0);

	if (!cwd && *typed != '/')
		return err_set(call->err, errno, "find the current folder");
	return input_resolve(call->arena, path_from(call->arena, cwd ?: "/", typed), real, call->err);
}
