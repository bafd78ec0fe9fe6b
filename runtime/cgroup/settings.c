/* Limits as the writes that set them. Nothing here touches the kernel. */
#include <inttypes.h>
#include <string.h>

#include "runtime/cgroup/internal.h"

struct builder {
	struct arena *arena;
	const struct oci_resources *resources;
	struct cgroup_settings *settings;
	const char *controller;
	bool unified, has_swap;
	struct err *err;
};

static struct cgroup_setting *put(const struct builder *b, const char *file, const char *value)
{
	struct cgroup_setting *setting = vec_add(b->arena, b->settings);

	*setting = (struct cgroup_setting){ b->controller, file, value, b->unified };
	return setting;
}

static struct cgroup_setting *put_uint(const struct builder *b, const char *file, uint64_t value)
{
	return put(b, file, arena_printf(b->arena, "%" PRIu64, value));
}

/* A negative limit is none. */
static struct cgroup_setting *put_limit(const struct builder *b, const char *file, int64_t value)
{
	return value < 0 ? put(b, file, b->unified ? "max" : "-1") : put_uint(b, file, (uint64_t)value);
}

static int only_on_v1(const struct builder *b, const char *key)
{
	err_msg(b->err, EOPNOTSUPP, "cannot enforce %s: cgroup v2 has no such setting", key);
	return err_remedy(b->err, "remove it");
}

/* The kernel keeps the limit at or below memsw at every step, so memsw must move first if both rise. */
static int memory_v1(const struct builder *b)
{
	const struct oci_memory *memory = &b->resources->memory;
	int64_t swap = memory->limit.value < 0 && !memory->swap.value ? -1 : memory->swap.value;

	if (swap && memory->limit.value)
		put_limit(b, "memory.memsw.limit_in_bytes", swap)->optional = true;
	if (memory->limit.value)
		put_limit(b, "memory.limit_in_bytes", memory->limit.value);
	if (swap)
		put_limit(b, "memory.memsw.limit_in_bytes", swap)->optional = swap < 0 || !b->has_swap;
	if (memory->reservation.value)
		put_limit(b, "memory.soft_limit_in_bytes", memory->reservation.value);
	if (memory->kernel_tcp.value)
		put_limit(b, "memory.kmem.tcp.limit_in_bytes", memory->kernel_tcp.value);
	if (memory->swappiness.set && memory->swappiness.value != UINT64_MAX)
		put_uint(b, "memory.swappiness", memory->swappiness.value);
	if (memory->disable_oom_killer.value)
		put(b, "memory.oom_control", "1");
	return 0;
}

static int memory_v2(const struct builder *b)
{
	const struct oci_memory *memory = &b->resources->memory;
	int64_t limit = memory->limit.value, swap = memory->swap.value;

	if (memory->kernel_tcp.value > 0)
		return only_on_v1(b, "memory.kernelTCP");
	if (memory->swappiness.set && memory->swappiness.value != UINT64_MAX)
		return only_on_v1(b, "memory.swappiness");
	if (memory->disable_oom_killer.value)
		return only_on_v1(b, "memory.disableOOMKiller");
	if (swap > 0 && limit <= 0)
		return err_msg(b->err, EINVAL, "memory.swap needs memory.limit too, on cgroup v2");
	if (limit)
		put_limit(b, "memory.max", limit);
	if (swap)
		put_limit(b, "memory.swap.max", swap < 0 ? -1 : swap - limit)->optional =
			swap < 0 || !b->has_swap;
	if (memory->reservation.value)
		put_limit(b, "memory.low", memory->reservation.value);
	return 0;
}

/* The kernel checks quota over period against the parent's at every step, so one order or the other works. */
static int cpu_v1(const struct builder *b)
{
	const struct oci_cpu *cpu = &b->resources->cpu;

	if (cpu->shares.value)
		put_uint(b, "cpu.shares", cpu->shares.value);
	if (cpu->period.value && cpu->quota.value)
		put_uint(b, "cpu.cfs_period_us", cpu->period.value)->optional = true;
	if (cpu->quota.value)
		put_limit(b, "cpu.cfs_quota_us", cpu->quota.value);
	if (cpu->period.value)
		put_uint(b, "cpu.cfs_period_us", cpu->period.value);
	if (cpu->burst.value)
		put_uint(b, "cpu.cfs_burst_us", cpu->burst.value);
	if (cpu->realtime_period.value)
		put_uint(b, "cpu.rt_period_us", cpu->realtime_period.value);
	if (cpu->realtime_runtime.value)
		put_limit(b, "cpu.rt_runtime_us", cpu->realtime_runtime.value);
	if (cpu->idle.set)
		put_limit(b, "cpu.idle", cpu->idle.value);
	return 0;
}

static int cpu_v2(const struct builder *b)
{
	const struct oci_cpu *cpu = &b->resources->cpu;

	if (cpu->realtime_period.value || cpu->realtime_runtime.value)
		return only_on_v1(b, "cpu.realtimeRuntime");
	if (cpu->shares.value)
		put_uint(b, "cpu.weight", cpu_weight_v2(cpu->shares.value));
	if (cpu->quota.value || cpu->period.value) {
		struct cgroup_setting *max =
			put_limit(b, "cpu.max", cpu->quota.value ? cpu->quota.value : -1);

		if (cpu->period.value)
			max->value = arena_printf(b->arena, "%s %" PRIu64, max->value, cpu->period.value);
	}
	if (cpu->burst.value)
		put_uint(b, "cpu.max.burst", cpu->burst.value);
	if (cpu->idle.set)
		put_limit(b, "cpu.idle", cpu->idle.value);
	return 0;
}

static int cpuset(const struct builder *b)
{
	if (b->resources->cpu.cpus)
		put(b, "cpuset.cpus", b->resources->cpu.cpus);
	if (b->resources->cpu.mems)
		put(b, "cpuset.mems", b->resources->cpu.mems);
	return 0;
}

static int pids(const struct builder *b)
{
	int64_t limit = b->resources->pids.limit.value;

	if (limit < 0)
		put(b, "pids.max", "max")->optional = true;
	else if (limit)
		put_uint(b, "pids.max", (uint64_t)limit);
	return 0;
}

static void put_device(const struct builder *b, const char *file, const struct oci_block_device *device,
		       const char *key, uint64_t value)
{
	const char *amount = *key && !value ? "max" : arena_printf(b->arena, "%" PRIu64, value);

	put(b, file,
	    arena_printf(b->arena, "%" PRId64 ":%" PRId64 " %s%s", device->major, device->minor, key,
			 amount));
}

static int block_io(const struct builder *b)
{
	const struct oci_block_io *io = &b->resources->block_io;
	const struct {
		const struct oci_block_devices *devices;
		const char *v1_file, *v2_key;
	} rates[] = {
		{ &io->read_bps, "blkio.throttle.read_bps_device", "rbps=" },
		{ &io->write_bps, "blkio.throttle.write_bps_device", "wbps=" },
		{ &io->read_iops, "blkio.throttle.read_iops_device", "riops=" },
		{ &io->write_iops, "blkio.throttle.write_iops_device", "wiops=" },
	};

	if (io->weight)
		put_uint(b, b->unified ? "io.weight" : "blkio.bfq.weight",
			 b->unified ? io_weight_v2(io->weight) : io->weight);
	vec_each(device, &io->weights)
		put_device(b, b->unified ? "io.weight" : "blkio.bfq.weight_device", device, "",
			   b->unified ? io_weight_v2(device->value) : device->value);
	array_each(rate, rates)
		vec_each(device, rate->devices)
			put_device(b, b->unified ? "io.max" : rate->v1_file, device,
				   b->unified ? rate->v2_key : "", device->value);
	return 0;
}

static int huge_pages(const struct builder *b)
{
	const char *suffix = b->unified ? "max" : "limit_in_bytes";

	vec_each(huge, &b->resources->hugepage_limits)
		put_uint(b, arena_printf(b->arena, "hugetlb.%s.%s", huge->page_size, suffix), huge->limit);
	return 0;
}

static const struct {
	const char *v1_name, *v2_name;
	int (*v1)(const struct builder *b), (*v2)(const struct builder *b);
} controllers[] = {
	{ "memory", "memory", memory_v1, memory_v2 }, { "cpu", "cpu", cpu_v1, cpu_v2 },
	{ "cpuset", "cpuset", cpuset, cpuset },	      { "pids", "pids", pids, pids },
	{ "blkio", "io", block_io, block_io },	      { "hugetlb", "hugetlb", huge_pages, huge_pages },
};

int cgroup_settings_for(struct arena *arena, const struct oci_resources *resources,
			const struct hierarchies *all, bool machine_has_swap,
			struct cgroup_settings *settings, struct err *err)
{
	struct builder b = { arena, resources, settings, .has_swap = machine_has_swap, .err = err };
	const struct oci_memory *memory = &resources->memory;

	*settings = (struct cgroup_settings){ 0 };
	if (memory->swap.value > 0 && memory->swap.value < memory->limit.value)
		return err_msg(err, EINVAL,
			       "memory.swap counts memory too, so it cannot be below memory.limit");
	array_each(controller, controllers) {
		const struct hierarchy *hierarchy = hierarchy_of(all, controller->v1_name);

		b.unified = !hierarchy || hierarchy->unified;
		b.controller = b.unified ? controller->v2_name : controller->v1_name;
		TRY((b.unified ? controller->v2 : controller->v1)(&b));
	}
	b.unified = true;
	vec_each(pair, &resources->unified) {
		b.controller = arena_copy(arena, pair->key, strcspn(pair->key, "."));
		put(&b, pair->key, pair->value);
	}
	return 0;
}
