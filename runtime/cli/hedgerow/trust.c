#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/policies.h"
#include "runtime/cli/project_policy.h"
#include "runtime/trust/inputs.h"
#include "runtime/trust/seals.h"
#include "spec/doc/yaml.h"
#include "spec/env/env_file.h"
#include "spec/policy/fields.h"

enum {
	FILE_SIZE_MAX = 16 << 20
};

static void show(struct arena *arena, const char *line)
{
	puts(table_cell(arena, line));
}

static int show_policy(struct arena *arena, const struct policy *policy, struct err *err)
{
	struct bytes text;

	TRY(yaml_format(arena, policy_encode(arena, policy, ENCODE_TO_SHOW), &text, err));
	char *rest = arena_strdup(arena, text.data);

	for (const char *line; (line = strsep(&rest, "\n")) && rest;)
		show(arena, line);
	return 0;
}

/* Any file but a policy may hold secrets. */
static void show_other(struct arena *arena, const struct policy_text *file)
{
	struct pairlist variables = { 0 };
	bool assigns = false;

	if (env_file_parse(arena, file->path, file->text, &variables, &(struct err){ 0 }) < 0)
		variables.len = 0;
	/* A bare token reads as a name, and one in base64 as a name with no value. */
	vec_each(variable, &variables)
		assigns |= strchr(variable->key, '*') ||
			   (variable->value && variable->value[strspn(variable->value, "=")]);
	if (!assigns) {
		show(arena,
		     arena_printf(arena, "# %zu bytes, not shown as they may be secret", file->text.len));
		return;
	}
	vec_each(variable, &variables)
		show(arena,
		     arena_printf(arena,
				  variable->value ? "%s=[REDACTED]" : "%s    # takes the value that you have",
				  variable->key));
}

static int accept_all(struct arena *arena, const struct policy_texts *texts, struct err *err)
{
	vec_each(file, texts) {
		TRY(input_accept(file->path, file->text, err));
		show(arena, arena_printf(arena, "# Trusted %s", file->real));
	}
	return 0;
}

static int trust_project(struct arena *arena, const char *path, struct err *err)
{
	auto_fd int lock = seals_lock(LOCK_EX, err);
	struct policy_texts texts = { 0 };
	struct policy policy = { 0 };
	struct strlist seals;
	struct stat about;

	TRY(lock);
	if (lstat(path, &about) < 0 && errno == ENOENT &&
	    seals_read(arena, SEAL_PROJECT, path, &seals, NULL, err) > 0) {
		show(arena, arena_printf(arena, "# %s is gone, and no longer trusted", path));
		return project_policy_accept(path, &texts, err);
	}
	TRY(policy_load_unchecked(arena, &policy, path, &texts, err));
	TRY(show_policy(arena, &policy, err));
	TRY(accept_all(arena, &texts, err));
	return project_policy_accept(path, &texts, err);
}

static int trust_file(struct arena *arena, const char *path, struct err *err)
{
	struct policy_texts texts = { 0 };
	struct policy policy = { 0 };
	struct stat about;

	if (policy_load_unchecked(arena, &policy, path, &texts, err) == 0)
		return show_policy(arena, &policy, err) ?: accept_all(arena, &texts, err);
	if (text_ends_with(path, ".yaml") || text_ends_with(path, ".yml") || texts.len > 1)
		return err_negative(err->code);
	auto_free char *real = realpath(path, NULL);

	if (!real || stat(real, &about) < 0)
		return err_set(err, errno, "find %s", path);
	struct policy_text file = { path, real, { "", 0 } };

	if (S_ISREG(about.st_mode))
		TRY(file_read(arena, AT_FDCWD, real, FILE_SIZE_MAX, &file.text, err));
	show_other(arena, &file);
	return accept_all(arena, &(struct policy_texts){ &file, 1 }, err);
}

static int run(const struct invocation *call)
{
	const char *path = call->arguments.words.len ? call->arguments.words.items[0] : NULL;
	struct policy around = { 0 };

	if (path && !streq(basename(path), PROJECT_POLICY))
		return trust_file(call->arena, path, call->err);
	if (path)
		around.filesystem.workspace =
			arena_printf(call->arena, "%.*s.", (int)(basename(path) - path), path);
	else
		TRY(policies_load_default(call->arena, &around, &(struct strlist){ 0 }, call->err));
	path = project_policy_path(call->arena, &around);
	return path ? trust_project(call->arena, path, call->err)
		    : err_set(call->err, ENOENT, "find the workspace");
}

COMMAND(trust, .name = "trust", .usage = "[FILE]",
	.summary = "Accept what hedgerow.yaml, or another file that decides a run's rights, now holds",
	.max_words = 1, .run = run);
