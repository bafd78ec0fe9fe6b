#include "runtime/sandbox/mount_options.h"

#include <linux/mount.h>

#include "base/text.h"

static const struct {
	const char *on, *off;
	unsigned long flag;
	uint64_t attribute;
} flag_words[] = {
	{ "ro", "rw", MS_RDONLY, MOUNT_ATTR_RDONLY },
	{ "nosuid", "suid", MS_NOSUID, MOUNT_ATTR_NOSUID },
	{ "nodev", "dev", MS_NODEV, MOUNT_ATTR_NODEV },
	{ "noexec", "exec", MS_NOEXEC, MOUNT_ATTR_NOEXEC },
	{ "nodiratime", "diratime", MS_NODIRATIME, MOUNT_ATTR_NODIRATIME },
	{ "nosymfollow", "symfollow", MS_NOSYMFOLLOW, MOUNT_ATTR_NOSYMFOLLOW },
	{ "noatime", "atime", MS_NOATIME },
	{ "relatime", "norelatime", MS_RELATIME },
	{ "strictatime", "nostrictatime", MS_STRICTATIME },
	{ "sync", "async", MS_SYNCHRONOUS },
	{ "dirsync", "", MS_DIRSYNC },
	{ "mand", "nomand", MS_MANDLOCK },
	{ "lazytime", "nolazytime", MS_LAZYTIME },
	{ "iversion", "noiversion", MS_I_VERSION },
	{ "silent", "loud", MS_SILENT },
	{ "remount", "", MS_REMOUNT },
	{ "defaults", "", 0 },
};

static const struct {
	const char *word;
	size_t offset;
} switch_words[] = {
	{ "bind", offsetof(struct mount_options, bind) },
	{ "rbind", offsetof(struct mount_options, recursive) },
	{ "tmpcopyup", offsetof(struct mount_options, copy_up) },
	{ "x-existing", offsetof(struct mount_options, optional) },
	{ "x-in-bundle", offsetof(struct mount_options, in_bundle) },
	{ "idmap", offsetof(struct mount_options, idmap) },
	{ "ridmap", offsetof(struct mount_options, idmap_recursive) },
	{ "src-nofollow", offsetof(struct mount_options, source_nofollow) },
	{ "dest-nofollow", offsetof(struct mount_options, target_nofollow) },
};

unsigned long mount_propagation(const char *word)
{
	static const struct {
		const char *word;
		unsigned long flag;
	} kinds[] = {
		{ "private", MS_PRIVATE },
		{ "slave", MS_SLAVE },
		{ "shared", MS_SHARED },
		{ "unbindable", MS_UNBINDABLE },
	};

	array_each(kind, kinds)
		if (streq(kind->word, word + (word[0] == 'r')))
			return kind->flag | (word[0] == 'r' ? MS_REC : 0);
	return 0;
}

uint64_t mount_attributes(unsigned long flags)
{
	uint64_t attributes = 0;

	array_each(row, flag_words)
		if (flags & row->flag)
			attributes |= row->attribute;
	return attributes;
}

static bool apply_flag(struct mount_options *options, const char *word)
{
	array_each(row, flag_words) {
		bool on = streq(word, row->on);

		if (!on && !streq(word, row->off))
			continue;
		options->flags = on ? options->flags | row->flag : options->flags & ~row->flag;
		options->cleared = on ? options->cleared & ~row->flag : options->cleared | row->flag;
		return true;
	}
	return false;
}

static bool apply_word(struct mount_options *options, const char *word)
{
	array_each(row, switch_words)
		if (streq(word, row->word))
			return *((bool *)options + row->offset) = true;
	if (mount_propagation(word)) {
		options->propagation = mount_propagation(word);
		return true;
	}
	/* A bind's flags always reach its submounts, so "rro" and "ro" are one. */
	return apply_flag(options, word) || (word[0] == 'r' && word[1] && apply_flag(options, word + 1));
}

struct mount_options mount_options_parse(struct arena *arena, const struct oci_mount *mount)
{
	struct mount_options options = { 0 };
	struct strlist data = { 0 };

	vec_each(word, &mount->options)
		if (!apply_word(&options, *word))
			vec_push(arena, &data, *word);
	options.bind |= options.recursive || (mount->type && streq(mount->type, "bind"));
	options.idmap |= options.idmap_recursive || mount->uid_mappings.len;
	options.data = strlist_join(arena, &data, ",");
	return options;
}
