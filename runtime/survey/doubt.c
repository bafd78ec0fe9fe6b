#include "runtime/survey/doubt.h"

#include "base/text.h"
#include "base/vec.h"

static struct err first;

int doubt_note(int code, const char *path)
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

int doubt_check(struct err *err)
{
	if (!first.code)
		return 0;
	*err = first;
	first.code = 0;
	return err_negative(err->code);
}

DIR *doubt_open_folder(const char *path)
{
	DIR *entries = opendir(path);

	if (!entries)
		doubt_note(errno, path);
	return entries;
}

const struct dirent *doubt_next_entry(DIR *entries, const char *path)
{
	const struct dirent *entry;

	if (!entries)
		return NULL;
	do {
		errno = 0;
		entry = readdir(entries);
	} while (entry && (streq(entry->d_name, ".") || streq(entry->d_name, "..")));
	if (!entry && errno)
		doubt_note(errno, path);
	return entry;
}
