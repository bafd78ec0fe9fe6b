/*
 * Included in every file of the sanitized build, because helpers do not get the launcher's environment.
 * LeakSanitizer needs ptrace and /proc, which confined processes lack; the unit tests turn it on again.
 */
#pragma once

const char *__asan_default_options(void);

__attribute__((weak)) const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}
