#include "runtime/cli/oci/globals.h"

#include <stdio.h>

#include "base/text.h"
#include "spec/doc/json.h"

struct oci_runtime oci_runtime;

int open_named(const struct invocation *call, unsigned access, struct oci_container *container)
{
	return oci_open(call->arena, &oci_runtime, call->arguments.words.items[0], access, container,
			call->err);
}

static int refuse(const struct flag_use *use)
{
	if (streq(use->value, "false"))
		return 0;
	err_msg(use->err, EINVAL, "--%s is not supported: %s", use->flag->name, use->flag->data);
	return err_remedy(use->err, "leave it out");
}

#define AT(member) offsetof(struct launch_options, member)

const struct flag delivery_flags[] = {
	{ "console-socket", 0, "PATH", flag_string, AT(delivery.console_socket),
	  "send the terminal to this socket" },
	{ "pid-file", 0, "FILE", flag_string, AT(delivery.pid_file), "write the process's id here" },
	{ "preserve-fds", 0, "N", flag_int, AT(delivery.preserve_fds), "pass on N descriptors after stderr" },
	{ 0 },
};

const struct flag detach_flags[] = {
	{ "detach", 'd', NULL, flag_bool, AT(delivery.detach), "return once the process runs" },
	{ 0 },
};

const struct flag bundle_flags[] = {
	{ "bundle", 'b', "DIR", flag_string, AT(bundle), "the bundle (default: the current folder)" },
	{ "no-pivot", .set = refuse, .data = "a process can leave a chroot" },
	{ "no-new-keyring", .set = refuse, .data = "the container would share our keys" },
	{ 0 },
};

int flag_is_json(const struct flag_use *use)
{
	*(bool *)use->field = streq(use->value, "json");
	if (streq(use->value, "json") || streq(use->value, use->flag->data))
		return 0;
	return err_msg(use->err, EINVAL, "--%s takes %s or json, not '%s'", use->flag->name, use->flag->data,
		       use->value);
}

void print_json(struct arena *arena, const struct doc *root)
{
	fputs(json_format(arena, root, true).data, stdout);
}
