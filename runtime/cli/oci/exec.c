#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/oci/globals.h"
#include "spec/doc/json.h"
#include "spec/oci/check.h"
#include "spec/oci/codec.h"

struct options {
	struct launch_options launch;
	const char *process_file, *cwd, *user, *apparmor, *label;
	struct strlist env, gids, capabilities;
	bool tty, no_new_privs;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "process", 'p', "FILE", flag_string, AT(process_file),
	  "the process, as JSON, in place of COMMAND" },
	{ "cwd", 0, "DIR", flag_string, AT(cwd), "the working folder" },
	{ "env", 'e', "NAME=VALUE", flag_strings, AT(env), "set a variable" },
	{ "tty", 't', NULL, flag_bool, AT(tty), "give it a terminal" },
	{ "user", 'u', "UID[:GID]", flag_string, AT(user), "run under these ids" },
	{ "additional-gids", 'g', "GID", flag_strings, AT(gids), "add a group" },
	{ "cap", 'c', "CAP_NAME", flag_strings, AT(capabilities), "add a capability" },
	{ "no-new-privs", 0, NULL, flag_bool, AT(no_new_privs), "set no_new_privs" },
	{ "apparmor", 0, "PROFILE", flag_string, AT(apparmor), "the AppArmor profile" },
	{ "process-label", 0, "LABEL", flag_string, AT(label), "the SELinux label" },
	{ 0 },
};

static int parse_id(const char *text, uint32_t *id, struct err *err)
{
	uint64_t number;

	if (!parse_uint(text, UINT32_MAX - 1, &number))
		return err_msg(err, EINVAL, "'%s' is not a numeric user or group id", text);
	*id = (uint32_t)number;
	return 0;
}

static int apply_user(struct arena *arena, const struct options *options, struct oci_user *user,
		      struct err *err)
{
	if (options->user) {
		char *gid = arena_strdup(arena, options->user);

		TRY(parse_id(strsep(&gid, ":"), &user->uid, err));
		if (gid)
			TRY(parse_id(gid, &user->gid, err));
	}
	vec_each(gid, &options->gids)
		TRY(parse_id(*gid, vec_add(arena, &user->additional_gids), err));
	return 0;
}

/* getenv takes the first of two entries, so the old one has to go. */
static void set_variable(struct arena *arena, struct strlist *env, const char *entry)
{
	struct strlist kept = { 0 };

	vec_each(old, env)
		if (strncmp(*old, entry, strcspn(entry, "=") + 1) != 0)
			vec_push(arena, &kept, *old);
	vec_push(arena, &kept, entry);
	*env = kept;
}

static int apply_flags(struct arena *arena, const struct options *options, struct oci_process *process,
		       struct err *err)
{
	process->terminal |= options->tty;
	process->no_new_privileges |= options->no_new_privs;
	process->cwd = options->cwd ? options->cwd : process->cwd;
	process->apparmor_profile = options->apparmor ? options->apparmor : process->apparmor_profile;
	process->selinux_label = options->label ? options->label : process->selinux_label;
	vec_each(entry, &options->env)
		set_variable(arena, &process->env, *entry);
	strlist_extend(arena, &process->capabilities.bounding, &options->capabilities);
	strlist_extend(arena, &process->capabilities.effective, &options->capabilities);
	strlist_extend(arena, &process->capabilities.permitted, &options->capabilities);
	TRY(apply_user(arena, options, &process->user, err));
	return oci_check_process(process, err);
}

static int base_process(const struct invocation *call, const struct oci_process *first,
			struct oci_process *process)
{
	const char *file = ((const struct options *)call->options)->process_file;
	const char *const *command = call->arguments.words.items + 1;
	struct doc *root;

	if (*command && streq(*command, "--"))
		command++;
	if (!file == !*command)
		return err_msg(call->err, EINVAL, "exec needs either a command or --process");
	if (file) {
		TRY(json_read(call->arena, AT_FDCWD, file, OCI_FILE_MAX, &root, call->err));
		return oci_process_from_doc(call->arena, file, root, first, process, call->err);
	}
	*process = *first;
	process->terminal = false;
	process->args = (struct strlist){ 0 };
	strlist_add_all(call->arena, &process->args, command);
	return 0;
}

static int run(const struct invocation *call)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	const struct options *options = call->options;
	struct oci_process process;

	TRY(open_named(call, OCI_LOCK | OCI_CONFIG, &container));
	TRY(base_process(call, &container.bundle.config.process, &process));
	TRY(apply_flags(call->arena, options, &process, call->err));
	return oci_exec(&container, &process, &options->launch.delivery, call->err);
}

COMMAND(exec, .name = "exec", .usage = "[FLAGS] ID [COMMAND [ARG...]]",
	.summary = "Run another process in a container", .flags = { flags, delivery_flags, detach_flags },
	.options_size = sizeof(struct options), .stop_at_word = true, .min_words = 1, .max_words = ANY_WORDS,
	.run = run);
