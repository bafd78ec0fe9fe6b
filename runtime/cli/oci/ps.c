#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/cli/oci/globals.h"

enum {
	SHOWN_MAX = 4096
};

static const struct flag flags[] = {
	{ "format", 'f', "table|json", flag_is_json, 0, "the output's format", "table" },
	{ 0 },
};

static void print_row(pid_t pid)
{
	char path[32], words[SHOWN_MAX], shown[SHOWN_MAX];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, words, sizeof(words));

	for (ssize_t i = 0; i < len; i++)
		if (!words[i])
			words[i] = ' ';
	text_escape(shown, sizeof(shown), words, len < 0 ? 0 : (size_t)len);
	printf("%-7d  %s\n", pid, text_trim(shown));
}

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	const bool *json = call->options;
	struct pids pids = { 0 };

	TRY(open_named(call, OCI_CONFIG, &container));
	if (container.state.cgroup.dirs.len || OCI_ALIVE >> state_status(&container.state) & 1)
		TRY(oci_pids(&container, &pids, call->err));
	if (*json) {
		vec_each(pid, &pids)
			doc_add_int(call->arena, list, NULL, *pid);
		print_json(call->arena, list);
		return 0;
	}
	printf("%-7s  %s\n", "PID", "COMMAND");
	vec_each(pid, &pids)
		print_row(*pid);
	return 0;
}

COMMAND(ps, .name = "ps", .usage = "[FLAGS] ID", .summary = "List a container's processes",
	.flags = { flags }, .options_size = sizeof(bool), .min_words = 1, .max_words = 1, .run = run);
