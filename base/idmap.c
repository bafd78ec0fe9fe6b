#include "base/idmap.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"

bool id_map_lookup(const struct id_map *map, uint32_t inside, uint32_t *outside)
{
	vec_each(range, map) {
		if (inside < range->inside || inside - range->inside >= range->count)
			continue;
		if (outside)
			*outside = range->outside + (inside - range->inside);
		return true;
	}
	return false;
}

static bool may_map_any_id(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };
	const uint32_t both = 1u << CAP_SETUID | 1u << CAP_SETGID;

	return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & both) == both;
}

static int write_through_tool(struct arena *arena, pid_t pid, const char *tool, const char *lines,
			      struct err *err)
{
	struct strlist argv = strlist_split(arena, arena_printf(arena, "%s %d %s", tool, pid, lines), ' ');
	struct bytes output;
	int status = process_capture(arena, argv.items, &output, err);

	if (status < 0)
		return err_remedy(err, "install the uidmap package");
	if (status == 0)
		return 0;
	err_msg(err, EPERM, "%s failed: %s", tool, text_trim(arena_strdup(arena, output.data)));
	return err_remedy(err, "check your ranges in /etc/subuid and /etc/subgid");
}

static int write_map(pid_t pid, const struct id_map *map, bool groups, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	bool own_id = map->len == 1 && map->items[0].count == 1 &&
		      map->items[0].outside == (groups ? getegid() : geteuid());
	bool privileged = may_map_any_id();
	struct strlist ranges = { 0 };

	vec_each(range, map)
		vec_push(&arena, &ranges,
			 arena_printf(&arena, "%u %u %u", range->inside, range->outside, range->count));
	if (!own_id && !privileged)
		return write_through_tool(&arena, pid, groups ? "newgidmap" : "newuidmap",
					  strlist_join(&arena, &ranges, " "), err);
	if (groups && !privileged)
		TRY(file_poke(AT_FDCWD, arena_printf(&arena, "/proc/%d/setgroups", pid), "deny", err));
	return file_poke(AT_FDCWD, arena_printf(&arena, "/proc/%d/%cid_map", pid, groups ? 'g' : 'u'),
			 strlist_join(&arena, &ranges, "\n"), err);
}

int id_map_write(pid_t pid, const struct id_map *uids, const struct id_map *gids, struct err *err)
{
	if (uids->len)
		TRY(write_map(pid, uids, false, err));
	return gids->len ? write_map(pid, gids, true, err) : 0;
}
