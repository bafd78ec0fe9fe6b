/* What clients ask of an engine before they use it, in podman's words and docker's. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "base/user.h"
#include "rootfs-tools/store/store.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/output.h"
#include "runtime/container/store.h"

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", flag_string, 0, "json, or a template" },
	{ 0 },
};

/* PATH is dotted, and the maps on the way are made. */
static void put(struct arena *arena, struct doc *map, const char *path, enum doc_type type, const char *text)
{
	struct strlist keys = strlist_split(arena, path, '.');

	for (size_t i = 0; i + 1 < keys.len; i++)
		map = (struct doc *)doc_get(map, keys.items[i])
			      ?: doc_add(arena, map, keys.items[i], DOC_MAP);
	doc_add(arena, map, keys.items[keys.len - 1], type)->text = text;
}

struct fact {
	const char *paths; /* parted by spaces */
	const char *text;
	enum doc_type type; /* DOC_NULL stands for a string */
};

static int print_facts(const struct invocation *call, const struct fact *facts)
{
	struct doc *root = doc_add(call->arena, NULL, NULL, DOC_MAP);

	for (; facts->paths; facts++) {
		struct strlist paths = strlist_split(call->arena, facts->paths, ' ');

		vec_each(path, &paths)
			put(call->arena, root, *path, facts->type ?: DOC_STRING, facts->text);
	}
	return output_documents(call->arena, *(const char **)call->options, root, call->err);
}

static int version(const struct invocation *call)
{
	const struct fact facts[] = {
		{ "Client.Version Server.Version", HEDGEROW_VERSION },
		{ "Client.Os Server.Os", "linux" },
		{ "Client.Arch Server.Arch", image_architecture() },
		{ "Client.OsArch Server.OsArch",
		  arena_printf(call->arena, "linux/%s", image_architecture()) },
		{ 0 },
	};

	if (*(const char **)call->options)
		return print_facts(call, facts);
	puts("hedgerow " HEDGEROW_VERSION);
	return 0;
}

COMMAND(version, .name = "version", .also = "--version", .usage = "[FLAGS]", .summary = "Print the version",
	.flags = { flags }, .options_size = sizeof(const char *), .run = version);

/* A client looks here for the word that tells it to map the user's ids as rootless podman needs. */
static int short_version(const struct invocation *call)
{
	(void)call;
	puts("hedgerow version " HEDGEROW_VERSION ", with podman's flags");
	return 0;
}

COMMAND(short_version, .name = "-v", .usage = "", .run = short_version);

#define NUMBER(value) arena_printf(arena, "%llu", (unsigned long long)(value)), DOC_NUMBER

static int print_info(const struct invocation *call, size_t containers, size_t running, size_t images)
{
	struct arena *arena = call->arena;
	const char *data = user_dir_path(arena, USER_DIR_DATA);
	bool unified = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0;
	struct utsname system = { 0 };
	struct sysinfo machine = { 0 };

	uname(&system);
	sysinfo(&machine);
	const struct fact facts[] = {
		{ "host.arch", image_architecture() },
		{ "Architecture", system.machine },
		{ "host.os OSType", "linux" },
		{ "host.hostname Name", system.nodename },
		{ "host.kernel KernelVersion", system.release },
		{ "host.cpus NCPU", NUMBER(get_nprocs()) },
		{ "host.memTotal MemTotal", NUMBER((uint64_t)machine.totalram * machine.mem_unit) },
		{ "host.cgroupVersion host.cgroupsVersion", unified ? "v2" : "v1" },
		{ "CgroupVersion", unified ? "2" : "1" },
		{ "host.eventLogger", "file" },
		{ "host.logDriver LoggingDriver", "k8s-file" },
		{ "host.ociRuntime.name DefaultRuntime", "hedgerow" },
		{ "host.ociRuntime.version version.Version ServerVersion", HEDGEROW_VERSION },
		{ "host.serviceIsRemote host.security.selinuxEnabled", "false", DOC_BOOL },
		{ "host.security.rootless", user_is_real_root() ? "false" : "true", DOC_BOOL },
		{ "host.security.seccompEnabled", "true", DOC_BOOL },
		{ "store.graphDriverName Driver", "overlay" },
		{ "store.graphRoot DockerRootDir", data },
		{ "store.runRoot", user_dir_path(arena, USER_DIR_RUNTIME) },
		{ "store.volumePath", path_join(arena, data, "volumes") },
		{ "store.containerStore.number Containers", NUMBER(containers) },
		{ "store.containerStore.running ContainersRunning", NUMBER(running) },
		{ "store.containerStore.stopped ContainersStopped", NUMBER(containers - running) },
		{ "store.imageStore.number Images", NUMBER(images) },
		{ 0 },
	};

	return print_facts(call, facts);
}

static int info(const struct invocation *call)
{
	auto_store struct store store = STORE_INIT;
	struct states states;
	size_t running = 0;

	TRY(store_peek(call->arena, &store, call->err));
	TRY(container_list(call->arena, &states, call->err));
	vec_each(state, &states)
		running += !container_is_idle(state);
	return print_info(call, states.len, running, store.index.images.len);
}

COMMAND(info, .name = "info", .also = "system info", .usage = "[FLAGS]",
	.summary = "Describe this machine and the store, as JSON", .flags = { flags },
	.options_size = sizeof(const char *), .run = info);
