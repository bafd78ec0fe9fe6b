#include "tests/unit/unit.h"

#include "runtime/cgroup/internal.h"

static struct arena arena;
static struct err err;

#define V2_MOUNT "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static struct hierarchies parse(const char *cgroups, const char *mountinfo)
{
	struct host_mounts mounts = mountinfo_parse(&arena, mountinfo);

	return hierarchies_parse(&arena, cgroups, &mounts);
}

static struct hierarchies hybrid(void)
{
	return parse("4:memory:/box\\x2d1/job\n3:cpu,cpuacct:/\n2:net_cls:/\n1:name=systemd:/../x\n0::/a:b\n",
		     "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
		     "2 1 0:30 /box\\134x2d1 /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
		     "3 1 0:31 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
		     "4 1 0:31 / /var/lib/box/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
		     "5 1 0:32 / /my\\040groups rw - cgroup cgroup rw,xattr,name=systemd\n"
		     "6 1 0:33 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n");
}

static struct hierarchies unified(void)
{
	return parse("0::/user.slice/a.scope\n", V2_MOUNT);
}

static void our_own_folders_are_found(void **state)
{
	struct hierarchies mixed = hybrid(), modern = unified();

	(void)state;
	assert_int_equal(mixed.len, 4);
	assert_string_equal(hierarchy_of(&mixed, "memory")->own, "/sys/fs/cgroup/memory/job");
	assert_string_equal(hierarchy_of(&mixed, "cpu")->own, "/sys/fs/cgroup/cpu,cpuacct");
	assert_string_equal(hierarchy_of(&mixed, "name=systemd")->own, "/my groups");
	assert_string_equal(hierarchy_of(&mixed, "hugetlb")->own, "/sys/fs/cgroup/unified/a:b");
	assert_string_equal(hierarchy_of(&modern, "memory")->own, "/sys/fs/cgroup/user.slice/a.scope");
}

/* "FILE=VALUE" for each write, with "?" after one that may fail; or the error. */
static const char *writes(struct hierarchies all, bool has_swap, const struct oci_resources *resources)
{
	struct cgroup_settings settings;
	struct strlist texts = { 0 };

	if (cgroup_settings_for(&arena, resources, &all, has_swap, &settings, &err) < 0)
		return err.cause;
	vec_each(setting, &settings)
		vec_push(&arena, &texts,
			 arena_printf(&arena, "%s=%s%s", setting->file, setting->value,
				      setting->optional ? "?" : ""));
	return strlist_join(&arena, &texts, ";");
}

static void limits_are_written_in_each_dialect(void **state)
{
	const struct oci_resources resources = {
		.memory = { .limit = { true, 100 }, .swap = { true, 150 } },
		.cpu = { .shares = { true, 1024 }, .quota = { true, 5000 }, .period = { true, 10000 } },
	};

	(void)state;
	assert_string_equal(writes(unified(), true, &resources),
			    "memory.max=100;memory.swap.max=50;cpu.weight=100;cpu.max=5000 10000");
	assert_contains(writes(unified(), false, &resources), "memory.swap.max=50?");
	assert_string_equal(
		writes(hybrid(), true, &resources),
		"memory.memsw.limit_in_bytes=150?;memory.limit_in_bytes=100;memory.memsw.limit_in_bytes=150;"
		"cpu.shares=1024;cpu.cfs_period_us=10000?;cpu.cfs_quota_us=5000;cpu.cfs_period_us=10000");
}

static void shares_become_the_weights_that_runc_gives(void **state)
{
	static const uint64_t pairs[][2] = { { 1, 1 },
					     { 2, 1 },
					     { 3, 2 },
					     { 102, 17 },
					     { 512, 59 },
					     { 1024, 100 },
					     { 1025, 101 },
					     { 2048, 174 },
					     { 4096, 303 },
					     { 262143, 10000 },
					     { UINT64_MAX, 10000 } };

	(void)state;
	array_each(pair, pairs)
		assert_int_equal(cpu_weight_v2((*pair)[0]), (*pair)[1]);
	for (uint64_t shares = 2; shares < 262144; shares += 7)
		assert_true(cpu_weight_v2(shares) <= cpu_weight_v2(shares + 7));
}

static void block_rates_name_their_device(void **state)
{
	struct oci_resources resources = { 0 };

	(void)state;
	vec_push(&arena, &resources.block_io.read_bps, { 8, 16, 4096 });
	vec_push(&arena, &resources.block_io.write_iops, { 8, 0, 0 });
	assert_string_equal(writes(unified(), true, &resources),
			    "io.max=8:16 rbps=4096;io.max=8:0 wiops=max");
}

static void what_v2_lacks_is_refused(void **state)
{
	const struct oci_resources keep_alive = { .memory.disable_oom_killer = { true, true } };
	const struct oci_resources zeros = { .memory = { .limit = { true, 0 },
							 .disable_oom_killer = { true, false } } };
	const struct oci_resources crossed = { .memory = { .limit = { true, 2 }, .swap = { true, 1 } } };

	(void)state;
	assert_contains(writes(unified(), true, &keep_alive), "cannot enforce memory.disableOOMKiller");
	assert_string_equal(writes(hybrid(), true, &keep_alive), "memory.oom_control=1");
	assert_string_equal(writes(unified(), true, &zeros), "");
	assert_contains(writes(hybrid(), true, &crossed), "cannot be below memory.limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(our_own_folders_are_found),
		cmocka_unit_test(limits_are_written_in_each_dialect),
		cmocka_unit_test(shares_become_the_weights_that_runc_gives),
		cmocka_unit_test(block_rates_name_their_device),
		cmocka_unit_test(what_v2_lacks_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
