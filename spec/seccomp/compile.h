/* From a filter's rules to its BPF program. libseccomp sits behind this file. */
#pragma once

#include "base/file.h"
#include "spec/oci/config.h"

/* PROGRAM is an array of struct sock_filter. */
int filter_compile(struct arena *arena, const struct oci_seccomp *seccomp, struct bytes *program,
		   struct err *err);

const char *filter_compiler_version(struct arena *arena);

/* As a filter sees them. ABI is libseccomp's name, or NULL for the machine's own. */
uint32_t filter_abi_number(const char *abi);
uint32_t filter_call_number(const char *abi, const char *call);

/* For a generator at build time: prints the initialiser of a struct sock_fprog on stdout. */
int filter_print(const struct oci_seccomp *seccomp, struct err *err);
