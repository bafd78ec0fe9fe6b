#include "runtime/cli/hedgerow/exec_process.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/trust/inputs.h"
#include "spec/env/env_file.h"
#include "spec/image/account.h"
#include "spec/image/capabilities.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"

enum {
	ACCOUNTS_MAX = 16 << 20
};

static const char **find_variable(const struct strlist *env, const char *name)
{
	vec_each(entry, env) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			return entry;
	}
	return NULL;
}

/* As in run, a credential with hosts enters neither under its own name nor inside another variable. */
static const char *value_inside(const struct strlist *stand_ins, const char *name, const char *value)
{
	for (size_t at = 0; at + 2 < stand_ins->len; at += 3) {
		const char *variable = stand_ins->items[at], *stand_in = stand_ins->items[at + 1],
			   *real = stand_ins->items[at + 2];

		if (streq(name, variable))
			return stand_in;
		if (strlen(real) >= SECRET_LEN_MIN)
			value = arena_replace(process_secrets(), value, real, stand_in);
	}
	return value;
}

static void set_variable(struct arena *arena, struct exec_context *exec, const char *name, const char *value)
{
	struct strlist *env = &exec->config.process.env;
	const char **entry = find_variable(env, name);

	if (name_in(&exec->env_deny, name)) {
		say("dropped %s, which is in the container's env.deny", name);
		return;
	}
	*(entry ? entry : vec_add(arena, env)) =
		arena_printf(arena, "%s=%s", name, value_inside(&exec->stand_ins, name, value));
	secrets_from_variable(process_secrets(),
			      (struct pair){ name, arena_strdup(process_secrets(), value) }, &exec->secrets);
}

/* Without a value, the key is a pattern of our own variables. */
static void apply_variable(struct arena *arena, struct exec_context *exec, const struct pair *given)
{
	if (given->value) {
		set_variable(arena, exec, given->key, given->value);
		return;
	}
	for (char **entry = environ; *entry; entry++) {
		const char *equals = strchrnul(*entry, '='),
			   *name = arena_copy(arena, *entry, (size_t)(equals - *entry));

		if (*equals && name_matches(given->key, name))
			set_variable(arena, exec, name, equals + 1);
	}
}

static int apply_env(struct arena *arena, const struct exec_options *options, struct exec_context *exec,
		     struct err *err)
{
	struct pairlist given = { 0 };
	struct bytes text;

	if (options->tty && !find_variable(&exec->config.process.env, "TERM"))
		vec_push(arena, &given, { "TERM", "xterm" });
	vec_each(path, &options->env_files) {
		TRY(input_read(process_secrets(), *path, ENV_FILE_SIZE_MAX, &text, err));
		TRY(env_file_parse(process_secrets(), *path, text, &given, err));
	}
	vec_each(entry, &options->env) {
		char *value = arena_strdup(process_secrets(), *entry);
		const char *name = strsep(&value, "=");

		if (!*name)
			return err_msg(err, EINVAL, "--env takes NAME=VALUE or NAME");
		vec_push(arena, &given, { name, value });
	}
	vec_each(variable, &given)
		apply_variable(arena, exec, variable);
	return 0;
}

/* The container may have put anything there, so nothing but a plain file is opened for reading. */
static int read_accounts(struct arena *arena, int root, const char *path, struct bytes *text, struct err *err)
{
	auto_fd int place = inroot_open(root, path, O_PATH, 0);
	struct stat about;

	*text = (struct bytes){ "", 0 };
	if (place < 0 || fstat(place, &about) < 0 || !S_ISREG(about.st_mode))
		return 0;
	if (file_read(arena, AT_FDCWD, fd_path(place).text, ACCOUNTS_MAX, text, err) < 0)
		return err_prefix(err, "the container's %s", path);
	return 0;
}

static int open_root_of(struct arena *arena, int64_t pid)
{
	int root = open(arena_printf(arena, "/proc/%" PRId64 "/root", pid), O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? -errno : root;
}

/* Our own pid 1 is not dumpable, so with --init the way is through the command below it. */
static int open_root(struct arena *arena, int64_t pid)
{
	const char *path = arena_printf(arena, "/proc/%" PRId64 "/task/%" PRId64 "/children", pid, pid);
	int root = open_root_of(arena, pid);
	struct bytes children;
	struct err ignored;

	if (root != -EACCES || file_read(arena, AT_FDCWD, path, ACCOUNTS_MAX, &children, &ignored) < 0)
		return root;
	return open_root_of(arena, strtoll(children.data, NULL, 10));
}

static int find_account(struct arena *arena, const char *user, const struct state *state,
			struct account *account, struct err *err)
{
	auto_fd int root = open_root(arena, state->process.pid);
	struct bytes passwd, group;

	if (root < 0)
		return err_set(err, -root, "look into container %s", state->name);
	TRY(read_accounts(arena, root, "/etc/passwd", &passwd, err));
	TRY(read_accounts(arena, root, "/etc/group", &group, err));
	return account_resolve(arena, user, passwd.data, group.data, account, err);
}

/* As in run, the one id of a container without a range stands for whichever user is asked for. */
static bool rename_one_id(struct oci_linux *os, const struct oci_user *user)
{
	struct id_range *uid = os->uid_mappings.items, *gid = os->gid_mappings.items;

	if (os->uid_mappings.len != 1 || uid->count != 1 ||
	    (uid->inside == user->uid && gid->inside == user->gid))
		return false;
	uid->inside = user->uid;
	gid->inside = user->gid;
	return true;
}

static int apply_user(struct arena *arena, const char *user, const struct state *state,
		      struct exec_context *exec, struct err *err)
{
	struct oci_process *process = &exec->config.process;
	uint32_t first_uid = process->user.uid;
	struct account account = { 0 };

	if (!state->image)
		return err_msg(err, EINVAL,
			       "--user needs an image, and container %s runs on the host's files",
			       state->name);
	TRY(find_account(arena, user, state, &account, err));
	exec->renames_id = rename_one_id(&exec->config.os, &account.user);
	if (!account_assume(arena, &account, &exec->config.os, &process->user)) {
		err_msg(err, EINVAL, "container %s has no ids %u:%u", state->name, account.user.uid,
			account.user.gid);
		return err_remedy(err, "choose another with -u");
	}
	if (account.user.uid != first_uid)
		set_variable(arena, exec, "HOME", account.home ? account.home : "/");
	return capabilities_choose(arena, &exec->cap_add, &exec->cap_drop, account.user.uid == 0,
				   &process->capabilities, err);
}

int exec_process_prepare(struct arena *arena, const struct exec_options *options, const struct state *state,
			 struct exec_context *exec, struct err *err)
{
	struct oci_process *process = &exec->config.process;

	if (options->workdir && options->workdir[0] != '/')
		return err_msg(err, EINVAL, "--workdir takes an absolute path, not '%s'", options->workdir);
	process->cwd = options->workdir ? arena_strdup(arena, options->workdir) : process->cwd;
	process->terminal = false;
	if (options->user)
		TRY(apply_user(arena, options->user, state, exec, err));
	return apply_env(arena, options, exec, err);
}
