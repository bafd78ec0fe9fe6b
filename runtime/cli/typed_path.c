#include "runtime/cli/typed_path.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/inputs.h"
#include "spec/paths/view.h"

int typed_path_resolve(struct arena *arena, const char *typed, const char **real, struct err *err)
{
	*real = typed;
	if (!typed || streq(typed, "-") || path_is_kernels(typed))
		return 0;
	auto_free char *cwd = *typed == '/' ? NULL : getcwd(NULL, 0);

	if (!cwd && *typed != '/')
		return err_set(err, errno, "find the current folder");
	return input_resolve(arena, path_from(arena, cwd ?: "/", typed), real, err);
}
