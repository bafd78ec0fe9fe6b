#include "runtime/cli/learn_draft.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/cli/policies.h"
#include "runtime/trust/typed_path.h"
#include "spec/convert/learn.h"
#include "spec/doc/yaml.h"
#include "spec/policy/fields.h"

void draft_close(struct draft *draft)
{
	fd_close(&draft->folder);
}

static const char *real_path(struct arena *arena, const char *path)
{
	auto_free char *real = realpath(path, NULL);

	return real ? arena_strdup(arena, real) : NULL;
}

static int locate(struct draft *draft, struct err *err)
{
	const char *base = basename(draft->name);
	const char *above = arena_printf(draft->arena, "%.*s.", (int)(base - draft->name), draft->name);

	TRY(typed_path_resolve(draft->arena, above, &above, err));
	draft->path = path_join(draft->arena, above, base);
	draft->folder = open_no_links(AT_FDCWD, above, O_PATH | O_DIRECTORY, 0);
	if (draft->folder < 0 || faccessat(draft->folder, ".", W_OK, AT_EACCESS) < 0)
		return err_set(err, errno, "write %s", draft->name);
	return 0;
}

/* Returns 1 if there is a file. */
static int read_now(const struct draft *draft, struct bytes *text, mode_t *mode, struct err *err)
{
	auto_fd int fd =
		openat(draft->folder, basename(draft->path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat about;

	*text = (struct bytes){ "", 0 };
	*mode = 0644;
	if (fd < 0 && errno == ENOENT)
		return 0;
	/* An earlier run may have left it, to have another file written. */
	if (fd < 0 && errno == ELOOP) {
		err_msg(err, ELOOP, "%s is a symbolic link", draft->name);
		return err_remedy(err, "give the real path");
	}
	if (fd < 0 || fstat(fd, &about) < 0)
		return err_set(err, errno, "read %s", draft->name);
	if (!S_ISREG(about.st_mode))
		return err_msg(err, EINVAL, "%s is not a regular file", draft->name);
	*mode = about.st_mode & 0777;
	TRY(file_read_fd(draft->arena, fd, draft->name, YAML_SIZE_MAX, text, err));
	return 1;
}

int draft_open(struct draft *draft, struct policy *policy, struct err *err)
{
	struct doc *root;

	TRY(locate(draft, err));
	int found = read_now(draft, &draft->before, &draft->mode, err);

	TRY(found);
	draft->existed = found;
	draft->text = draft->before;
	TRY(yaml_parse(draft->arena, draft->name, draft->text, &root, err));
	if (root->type != DOC_NULL)
		return policies_load_named(draft->arena, policy, draft->name, err);
	vec_push(draft->arena, &policy->sources, draft->path);
	return learn_set(draft->arena, draft->name, &draft->text, "version", "1", err);
}

static int add_item(struct draft *draft, const char *key, const char *item, struct err *err)
{
	return learn_add_items(draft->arena, draft->name, &draft->text, key, &(struct strlist){ &item, 1 },
			       err);
}

static int add_file(struct draft *draft, const char *name, struct err *err)
{
	const char *path = real_path(draft->arena, name), *folder = path_parent(draft->arena, draft->path);

	if (!path)
		return err_msg(err, EINVAL, "%s cannot extend %s, which is not a file", draft->name, name);
	if (streq(path, draft->path))
		return 0;
	if (path_within(path, folder))
		path = path_join(draft->arena, ".", path + strlen(folder));
	return add_item(draft, "extends", path, err);
}

int draft_add_flags(struct draft *draft, const struct request_options *options, struct err *err)
{
	vec_each(path, &options->standing)
		TRY(add_file(draft, *path, err));
	vec_each(use, &options->sources)
		TRY(streq(use->flag->name, "preset") ? add_item(draft, "extends", use->value, err)
						     : add_file(draft, use->value, err));
	vec_each(use, &options->overrides) {
		const char *key = use->flag->data;
		enum field_kind kind = field_of_key(key, NULL)->kind;

		if (kind == FIELD_RULES || kind == FIELD_ENTRIES)
			TRY(add_item(draft, key, use->value, err));
		else if (learn_set(draft->arena, draft->name, &draft->text, key, use->value, err) < 0)
			say("%s, so --%s is not saved", err->cause, use->flag->name);
	}
	return 0;
}

int draft_save(const struct draft *draft, struct err *err)
{
	struct bytes now;
	mode_t mode;
	int found = read_now(draft, &now, &mode, err);

	TRY(found);
	if (found != draft->existed || now.len != draft->before.len ||
	    memcmp(now.data, draft->before.data, now.len) != 0)
		return err_msg(err, ESTALE, "%s changed during the run, and is left as it is", draft->name);
	if (draft->text.data == draft->before.data)
		return 0;
	return file_replace(draft->folder, basename(draft->path), draft->text, draft->mode, err);
}
