#include "runtime/hostfs/unread.h"

#include <unistd.h>

#include "base/dir.h"
#include "base/vec.h"
#include "runtime/hostfs/resolve.h"

static struct err first;

int unread_note(int code, const char *path)
{
	/* The last three come from a mount whose server is gone. */
	static const int lasting[] = { ENOENT, ENOTDIR, ELOOP,	  ENAMETOOLONG, EACCES,	  EPERM,
				       ENOKEY, ENODEV,	ENOTCONN, ESTALE,	EHOSTDOWN };

	array_each(known, lasting)
		if (code == *known)
			return -code;
	if (!first.code)
		err_set(&first, code, "read %s, to learn what must be protected", path);
	return err_negative(code);
}

void unread_if_closed(const char *path, mode_t needed)
{
	auto_arena struct arena arena = { 0 };
	struct resolved found = resolve_path(&(struct resolver){ .arena = &arena }, path);
	struct stat about;

	if (lstat(found.path, &about) < 0) {
		unread_note(errno, found.path);
		return;
	}
	if (first.code || about.st_uid != geteuid() || !((found.blocked ? S_IXUSR : needed) & ~about.st_mode))
		return;
	err_msg(&first, EACCES,
		"%s is closed, which keeps hedgerow from protecting files but not the command from opening "
		"it",
		found.path);
	err_remedy(&first, "open it with chmod u+rwX");
}

int unread_note_needing(int code, const char *path, mode_t needed)
{
	if (code == EACCES)
		unread_if_closed(path, needed);
	return unread_note(code, path);
}

int unread_check(struct err *err)
{
	if (!first.code)
		return 0;
	*err = first;
	first.code = 0;
	return err_negative(err->code);
}

DIR *unread_open_folder(const char *path)
{
	DIR *entries = opendir(path);

	if (!entries)
		unread_note_needing(errno, path, S_IRUSR);
	return entries;
}

const struct dirent *unread_next_entry(DIR *entries, const char *path)
{
	const struct dirent *entry = NULL;
	int r = entries ? dir_read(entries, &entry) : 0;

	if (r < 0)
		unread_note(-r, path);
	return entry;
}
