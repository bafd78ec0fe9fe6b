/* Names that are not ASCII. libidn2 is slow to load, so it sits in a helper program that only they start. */
#include "base/process.h"
#include "spec/net/internal.h"

int idna_parse(const char *typed, struct hostname *name, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *argv[] = { NULL, typed, NULL };
	struct bytes output;

	TRY(process_helper_path(&arena, "hedgerow-idna", &argv[0], err));

	int status = process_capture(&arena, argv, &output, err);

	if (status < 0)
		return status;
	if (status == 0 && hostname_parse(output.data, output.len, name))
		return 0;
	err_msg(err, EINVAL, "not an international host name (%s)",
		status ? output.data : "a stray character");
	return err_remedy(err, "write it in its xn-- form");
}
