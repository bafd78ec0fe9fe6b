#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/oci/globals.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"
#include "spec/oci/shapes.h"

struct options {
	const char *file;
	struct oci_resources resources;
};

/* For an opt_int or an opt_uint, which hold what is not negative alike. */
static int flag_limit(const struct flag_use *use)
{
	struct opt_int *limit = use->field;
	uint64_t value = 0;

	if (use->flag->data && streq(use->value, "-1"))
		*limit = (struct opt_int){ true, -1 };
	else if (streq(use->flag->value_name, "SIZE") ? parse_size(use->value, &value) && value <= INT64_MAX
						      : parse_uint(use->value, INT64_MAX, &value))
		*limit = (struct opt_int){ true, (int64_t)value };
	else
		return err_msg(use->err, EINVAL, "--%s takes %s, not '%s'", use->flag->name,
			       use->flag->value_name, use->value);
	return 0;
}

#define AT(member) offsetof(struct options, resources.member)
#define OR_NONE "-1 is allowed"

static const struct flag flags[] = {
	{ "resources", 'r', "FILE", flag_string, offsetof(struct options, file),
	  "linux.resources as JSON; - is stdin" },
	{ "memory", 0, "SIZE", flag_limit, AT(memory.limit), "the memory limit; -1 is none", OR_NONE },
	{ "memory-reservation", 0, "SIZE", flag_limit, AT(memory.reservation), "the soft memory limit",
	  OR_NONE },
	{ "memory-swap", 0, "SIZE", flag_limit, AT(memory.swap), "the limit on memory and swap together",
	  OR_NONE },
	{ "cpu-share", 0, "N", flag_limit, AT(cpu.shares), "the CPU weight" },
	{ "cpu-period", 0, "MICROSECONDS", flag_limit, AT(cpu.period), "the period of the quota" },
	{ "cpu-quota", 0, "MICROSECONDS", flag_limit, AT(cpu.quota), "CPU time in each period", OR_NONE },
	{ "cpu-rt-period", 0, "MICROSECONDS", flag_limit, AT(cpu.realtime_period), "the real-time period" },
	{ "cpu-rt-runtime", 0, "MICROSECONDS", flag_limit, AT(cpu.realtime_runtime),
	  "real-time CPU time in each period", OR_NONE },
	{ "cpuset-cpus", 0, "LIST", flag_string, AT(cpu.cpus), "the processors to use" },
	{ "cpuset-mems", 0, "LIST", flag_string, AT(cpu.mems), "the memory nodes to use" },
	{ "pids-limit", 0, "N", flag_limit, AT(pids.limit), "the most processes and threads", OR_NONE },
	{ "blkio-weight", 0, "N", flag_int, AT(block_io.weight), "the block I/O weight, 10 to 1000" },
	{ 0 },
};

static int read_file(struct arena *arena, const char *file, struct oci_resources *resources, struct err *err)
{
	struct bytes text;
	struct doc *root;

	if (!record_is_empty(oci_resources_shape, resources))
		return err_msg(err, EINVAL, "give the limits either in --resources or as flags");
	TRY(streq(file, "-") ? file_read_fd(arena, STDIN_FILENO, "stdin", OCI_FILE_MAX, &text, err)
			     : file_read(arena, AT_FDCWD, file, OCI_FILE_MAX, &text, err));
	TRY(json_parse(arena, file, text, &root, err));
	return oci_resources_from_doc(arena, file, root, resources, err);
}

static const char *device_rules_text(struct arena *arena, const struct oci_resources *resources)
{
	struct oci_resources only = { .devices = resources->devices };

	return json_format(arena, record_write(arena, NULL, NULL, oci_resources_shape, &only), false).data;
}

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	struct options *options = call->options;
	struct oci_resources *wanted = &options->resources;

	if (options->file)
		TRY(read_file(call->arena, options->file, wanted, call->err));
	TRY(open_named(call, OCI_LOCK | OCI_CONFIG, &container));
	TRY(oci_require(&container, OCI_ALIVE, "update", call->err));
	/* Engines send the rules back as they were. */
	if (wanted->devices.len &&
	    !streq(device_rules_text(call->arena, wanted),
		   device_rules_text(call->arena, &container.bundle.config.os.resources)))
		return err_msg(call->err, EOPNOTSUPP, "the device rules of a container cannot be changed");
	return cgroup_update(&container.state.cgroup, wanted, call->err);
}

COMMAND(update, .name = "update", .usage = "[FLAGS] ID", .summary = "Change a container's limits",
	.flags = { flags }, .options_size = sizeof(struct options), .min_words = 1, .max_words = 1,
	.run = run);
