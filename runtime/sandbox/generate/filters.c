/* Build time: prints the C source of built_filters, one program for each variant of our profile. */
#include <stdio.h>

#include "runtime/sandbox/filter.h"
#include "spec/seccomp/compile.h"
#include "spec/seccomp/profile.h"

static int print_variant(unsigned variant, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct oci_seccomp seccomp = seccomp_profile(&arena, variant);
	const char *key = filter_key(&arena, &seccomp);

	if (!key)
		return err_set(err, ENOMEM, "describe the filter");
	/* As an array it lies with the programs, apart from the strings that every start reads. */
	printf("{ (const char[]){ \"%s\" },\n", key);
	TRY(filter_print(&seccomp, err));
	puts("},");
	return 0;
}

static void print_chown_calls(const char *abi, const char *chown, const char *fchown, const char *lchown)
{
	printf("{ %#x, %#x, %#x, %#x, %#x },\n", filter_abi_number(abi), filter_call_number(abi, chown),
	       filter_call_number(abi, fchown), filter_call_number(abi, lchown),
	       filter_call_number(abi, "fchownat"));
}

int main(void)
{
	struct err err;

	puts("#include \"runtime/sandbox/filter.h\"\nconst struct built_filter built_filters[] = {");
	for (unsigned variant = 0; variant < PROFILE_VARIANTS; variant++)
		if (print_variant(variant, &err) < 0)
			return err_report(&err);
	puts("{ 0 } };\nconst struct chown_calls built_chown_calls[] = {");
	print_chown_calls(NULL, "chown", "fchown", "lchown");
	print_chown_calls("x86", "chown32", "fchown32", "lchown32");
	puts("};");
	return fflush(stdout) != 0;
}
