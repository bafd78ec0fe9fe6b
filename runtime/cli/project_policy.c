#include "runtime/cli/project_policy.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/changes/held.h"
#include "runtime/cli/policies.h"
#include "runtime/trust/inputs.h"
#include "runtime/trust/seals.h"
#include "spec/convert/learn.h"
#include "spec/doc/yaml.h"
#include "spec/net/host_rule.h"

#define REMOVED "removed" /* after the seals */

enum standing {
	ABSENT,
	NEVER_TRUSTED,
	LOADED
};

struct reading {
	const char *top;	     /* NULL: anything is taken */
	const struct strlist *seals; /* of `top` */
	struct policy_texts *texts;
};

const char *project_policy_path(struct arena *arena, const struct policy *policy)
{
	auto_free char *cwd = getcwd(NULL, 0);

	if (!cwd || !policy->filesystem.workspace)
		return cwd ? path_join(arena, cwd, PROJECT_POLICY) : NULL;
	auto_free char *real = realpath(policy_path(arena, policy, user_home(arena), cwd, "."), NULL);

	return real ? path_join(arena, real, PROJECT_POLICY) : NULL;
}

static int read_sealed(const struct policy_reader *reader, struct arena *arena, const char *path,
		       const char *real, struct bytes *text, struct err *err)
{
	const struct reading *reading = reader->context;
	struct policy_text file = { path, real };

	if (!real)
		return err_set(err, access(path, F_OK) < 0 ? errno : EINVAL, "read the policy %s", path);
	TRY(file_read(arena, AT_FDCWD, real, YAML_SIZE_MAX, &file.text, err));
	if (reading->top && !strlist_has(reading->seals, seal_of_policy(arena, path, real, file.text))) {
		err_msg(err, EPERM, "%s has changed since it was trusted", path);
		return err_remedy(err, "read it, and accept it with: %s",
				  input_trust_command(arena, reading->top));
	}
	vec_push(arena, reading->texts, file);
	*text = file.text;
	return 0;
}

int policy_load_unchecked(struct arena *arena, struct policy *policy, const char *path,
			  struct policy_texts *texts, struct err *err)
{
	struct reading reading = { .texts = texts };

	return policy_load_with(arena, policy, path, &(struct policy_reader){ read_sealed, &reading }, err);
}

/* Its denials would go with it. Once the user is known to have removed it, later runs cast no doubt on that.
 */
static int check_removal(struct arena *arena, const char *path, struct strlist *seals, int64_t seen_at,
			 struct err *err)
{
	if (strlist_has(seals, REMOVED))
		return 0;
	int r = input_maybe_removed(path, seen_at, err);

	TRY(r);
	if (r) {
		err_msg(err, EPERM, "%s was trusted, and a sandboxed command may have removed it", path);
		return err_remedy(err, "put it back, or go on without it after: %s",
				  input_trust_command(arena, path));
	}
	vec_push(arena, seals, REMOVED);
	seals_write(SEAL_PROJECT, path, seals, &(struct err){ 0 });
	return 0;
}

/* Returns an enum standing. */
static int load(struct arena *arena, struct policy *policy, const char *path, struct policy_texts *texts,
		struct err *err)
{
	struct strlist seals;
	struct reading reading = { path, &seals, texts };
	struct stat about;
	int64_t seen_at;
	int trusted = seals_read(arena, SEAL_PROJECT, path, &seals, &seen_at, err);

	TRY(trusted);
	if (lstat(path, &about) < 0) {
		if (trusted && errno != ENOENT)
			return err_set(err, errno, "read the policy %s", path);
		return trusted ? check_removal(arena, path, &seals, seen_at, err) : ABSENT;
	}
	if (!trusted)
		return NEVER_TRUSTED;
	TRY(policy_load_with(arena, policy, path, &(struct policy_reader){ read_sealed, &reading, "project" },
			     err));
	if (seals.len && streq(seals.items[seals.len - 1], REMOVED)) {
		/* Its grants went with it, and only the user brings them back. */
		TRY(input_check(path, err));
		seals.items[--seals.len] = NULL;
		TRY(seals_write(SEAL_PROJECT, path, &seals, err));
	}
	return LOADED;
}

/* Trust goes by the link-free path, so a link in the project's place would shed the policy. */
static int check_displacement(struct arena *arena, const char *path, struct err *err)
{
	const char *folder = getenv("PWD"), *real;
	struct strlist seals;

	if (!folder || *folder != '/' || streq(folder, path_parent(arena, path)))
		return 0;
	int trusted =
		seals_read(arena, SEAL_PROJECT, path_join(arena, folder, PROJECT_POLICY), &seals, NULL, err);

	return trusted > 0 ? input_resolve(arena, folder, &real, err) : trusted;
}

static int load_at_rest(struct arena *arena, struct policy *policy, const char *path, struct err *err)
{
	/* Where the store takes no lock, nobody is saving to it. */
	auto_fd int lock = access(path, F_OK) == 0 ? seals_lock(LOCK_SH, &(struct err){ 0 }) : -1;

	return load(arena, policy, path, &(struct policy_texts){ 0 }, err);
}

int project_policy_load_outer(struct arena *arena, struct policy *policy, struct err *err)
{
	const char *own = project_policy_path(arena, policy), *up = "..";

	for (const char *folder = own ? path_parent(arena, own) : "/"; !streq(folder, "/");
	     up = path_join(arena, up, "..")) {
		struct policy outer = { 0 };

		folder = path_parent(arena, folder);
		TRY(load_at_rest(arena, &outer, path_join(arena, folder, PROJECT_POLICY), err));
		policy_add_denials(arena, policy, &outer, up);
	}
	return 0;
}

int project_policy_load(struct arena *arena, struct policy *policy, const char *path, struct err *err)
{
	size_t before = policy->sources.len;
	int standing = load_at_rest(arena, policy, path, err);

	TRY(standing);
	for (size_t at = before; at < policy->sources.len; at++)
		vec_push(arena, &policy->sealed, policy->sources.items[at]);
	TRY(check_displacement(arena, path, err));
	if (standing == NEVER_TRUSTED)
		say("%s is not trusted, so it is not read; read it, and accept it with: %s", path,
		    input_trust_command(arena, path));
	return standing == LOADED;
}

int project_policy_accept(const char *path, const struct policy_texts *texts, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist seals = { 0 };

	vec_each(file, texts)
		vec_push(&arena, &seals, seal_of_policy(&arena, file->path, file->real, file->text));
	return seals_write(SEAL_PROJECT, path, &seals, err);
}

/* In place, since a rename would take away the read-only mount of a live run that names it. BEFORE is put
 * back if there is no room. */
static int write_in_place(const struct policy_text *file, const struct bytes *before, struct err *err)
{
	int permit = permit_begin(file->real, err);

	TRY(permit);
	auto_fd int fd =
		open_no_links(AT_FDCWD, file->real, O_WRONLY | O_NONBLOCK | (before ? 0 : O_CREAT | O_EXCL),
			      before ? 0 : 0644);
	int r = fd < 0 ? fd : fd_write_all(fd, file->text.data, file->text.len);

	if (r == 0 && ftruncate(fd, (off_t)file->text.len) < 0)
		r = -errno;
	if (r < 0 && fd >= 0 && !before)
		unlink(file->real);
	if (r < 0 && fd >= 0 && before && pwrite(fd, before->data, before->len, 0) >= 0)
		(void)!ftruncate(fd, (off_t)before->len);
	fd_close(&fd);
	permit_end(&permit);
	return r < 0 ? err_set(err, -r, "write %s", file->path) : 0;
}

static void tell_of_denials(const struct policy *policy, const struct host_rule *allowed)
{
	struct host_rule rule;

	vec_each(denial, &policy->network.deny)
		if (host_rule_parse_ascii(denial->text, &rule, &(struct err){ 0 }) == 0 &&
		    host_rule_overlaps(&rule, allowed))
			say("the deny rule %s (%s) still wins where it applies", denial->text,
			    denial->origin);
}

/* FILE is POLICY's. */
static int add_rules(struct arena *arena, const struct policy *policy, struct policy_text *file, bool allow,
		     const struct strlist *rules, struct err *err)
{
	struct host_rule rule;

	vec_each(typed, rules) {
		TRY(host_rule_parse(*typed, &rule, err));
		const char *text = arena_strdup(arena, host_rule_format(&rule).text);

		if (learn_add_items(arena, file->path, &file->text, allow ? "network.allow" : "network.deny",
				    &(struct strlist){ &text, 1 }, err) < 0)
			return err_remedy(err, "add %s by hand, and then run: %s", text,
					  input_trust_command(arena, file->path));
		if (allow)
			tell_of_denials(policy, &rule);
	}
	return 0;
}

static int save(struct arena *arena, const char *path, bool allow, const struct strlist *rules,
		struct err *err)
{
	auto_fd int lock = seals_lock(LOCK_EX, err);
	struct policy_texts texts = { 0 };
	struct policy policy = { 0 };
	int standing = lock < 0 ? lock : load(arena, &policy, path, &texts, err);

	TRY(standing);
	if (standing == NEVER_TRUSTED) {
		err_msg(err, EPERM, "%s is not trusted", path);
		return err_remedy(err, "read it, and accept it with: %s", input_trust_command(arena, path));
	}
	if (standing == ABSENT)
		vec_push(arena, &texts, { path, path, { "version: 1\n", strlen("version: 1\n") } });
	struct bytes before = texts.items->text;

	TRY(add_rules(arena, &policy, texts.items, allow, rules, err));
	if (texts.items->text.data == before.data)
		return 0;
	TRY(write_in_place(texts.items, standing == LOADED ? &before : NULL, err));
	TRY(project_policy_accept(path, &texts, err));
	return input_accept(path, texts.items->text, err);
}

int project_policy_save(struct arena *arena, const char *workspace, bool allow, const struct strlist *rules,
			const char **path, struct err *err)
{
	struct policy policy = { .filesystem.workspace = workspace };

	if (!workspace)
		TRY(policies_load_default(arena, &policy, &(struct strlist){ 0 }, err));
	const char *file = project_policy_path(arena, &policy);

	if (!file)
		return err_set(err, ENOENT, "find the workspace");
	if (path)
		*path = file;
	return save(arena, file, allow, rules, err);
}
