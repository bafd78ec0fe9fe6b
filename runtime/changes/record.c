#include "runtime/changes/record.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/user.h"
#include "runtime/hostfs/project.h"
#include "runtime/state/state.h"

const char *records_folder(struct arena *arena, const char *workspace)
{
	return arena_printf(arena, "%s/changes%s", user_dir_path(arena, USER_DIR_DATA),
			    strrchr(project_folder(arena, workspace), '/'));
}

int record_plan(struct arena *arena, const char *workspace, const char *id, int64_t start,
		const char *program, struct record *record, struct err *err)
{
	uint64_t noise = 0;

	if (!id && getrandom(&noise, sizeof(noise), 0) != sizeof(noise))
		return err_set(err, errno, "make up an id");
	id = id ? arena_printf(arena, "%.12s", id) : arena_printf(arena, "%012" PRIx64, noise >> 16);
	if (start > 1)
		id = arena_printf(arena, "%s.%" PRId64, id, start);
	*record = (struct record){ id, path_join(arena, records_folder(arena, workspace), id), workspace,
				   arena_strdup(arena, program), state_now() };
	return 0;
}

int record_open(const struct record *record, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	char *text = arena_alloc(&arena, strlen(record->workspace) + strlen(record->program) + 64);
	int len = sprintf(text, "%d%c%s%c%" PRIu64 "%c%s", RECORD_VERSION, 0, record->workspace, 0,
			  record->began_ns, 0, record->program);

	/* Root's containers must be able to pass through the data folder. */
	TRY(dir_create(AT_FDCWD, path_absolute(&arena, record->folder, "../../.."),
		       user_is_real_root() ? 0711 : 0700, err));
	TRY(dir_create(AT_FDCWD, record->folder, 0700, err));
	auto_fd int folder = open(record->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0)
		return err_set(err, errno, "open %s", record->folder);
	if (faccessat(folder, "run", F_OK, 0) < 0)
		TRY(file_replace(folder, "run", (struct bytes){ text, (size_t)len + 1 }, 0600, err));
	return fd_take(&folder);
}
