#include <signal.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/cli/oci/globals.h"
#include "runtime/sandbox/self_exe.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"

static struct arena arena;

static struct options {
	const char *root, *log, *unused_text;
	bool json_log, systemd_cgroup, version, unused;
} options;

#define AT(member) offsetof(struct options, member)

static const struct flag global_flags[] = {
	{ "root", 0, "DIR", flag_string, AT(root), "keep the containers' state here" },
	{ "log", 0, "FILE", flag_string, AT(log), "append errors and warnings here too" },
	{ "log-format", 0, "text|json", flag_is_json, AT(json_log), "the format of that file", "text" },
	{ "systemd-cgroup", 0, NULL, flag_bool, AT(systemd_cgroup), "cgroupsPath is slice:prefix:name" },
	{ "version", 'v', NULL, flag_bool, AT(version), "print the version" },
	/* Engines pass these to runc. We have nothing more to log, and find out for ourselves who we are. */
	{ "debug", 0, NULL, flag_bool, AT(unused) },
	{ "rootless", 0, "WHEN", flag_string, AT(unused_text) },
	{ 0 },
};

/* containerd shows its user the last error in this file. */
static void write_log(const char *level, const struct err *err)
{
	const char *now = state_time_text(&arena, state_now());
	const char *raw = arena_printf(&arena, "%s%s%s", err->cause, err->remedy[0] ? "; " : "", err->remedy);
	struct doc *entry = doc_add(&arena, NULL, NULL, DOC_MAP);
	char text[4096];

	if (!options.log || !*options.log)
		return;
	text_escape(text, sizeof(text), raw, strlen(raw));
	doc_add_string(&arena, entry, "level", level);
	doc_add_string(&arena, entry, "msg", text);
	doc_add_string(&arena, entry, "time", now);
	const char *line = options.json_log ? json_format(&arena, entry, false).data
					    : arena_printf(&arena, "%s %s: %s\n", now, level, text);
	auto_fd int fd = open(options.log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0644);

	if (fd < 0 || fd_write_all(fd, line, strlen(line)) < 0)
		say("cannot write to the log %s: %m", options.log);
}

static void warn(const struct err *err)
{
	write_log("warning", err);
	say("warning: %s", err->cause);
}

static int choose_root(struct err *err)
{
	if (options.root && *options.root) {
		auto_free char *cwd = getcwd(NULL, 0);

		oci_runtime.root = path_absolute(&arena, cwd ? cwd : "/", options.root);
		return 0;
	}
	auto_fd int checked = user_dir_open(USER_DIR_RUNTIME, err);

	oci_runtime.root = path_join(&arena, user_dir_path(&arena, USER_DIR_RUNTIME), "oci");
	return checked < 0 ? checked : 0;
}

static bool enters_container(const char *command)
{
	return streq(command, "create") || streq(command, "run") || streq(command, "exec");
}

static int run(char **argv, struct err *err)
{
	static const struct flag *const tables[] = { global_flags, NULL };
	static char *none[] = { NULL }, *help[] = { (char *)"--help", NULL };
	struct arguments rest;
	int r = flags_parse(&arena, tables, true, argv + 1, &options, &rest, err);

	TRY(r);
	if (r) {
		TRY(command_dispatch(&arena, "hedgerow-oci", help, err));
		printf("These flags come before the command:\n");
		flags_print(tables);
		return 0;
	}
	if (options.version) {
		puts("hedgerow-oci version " HEDGEROW_VERSION "\nspec: " OCI_VERSION);
		return 0;
	}
	if (rest.words.len && enters_container(rest.words.items[0]))
		TRY(self_exe_seal(argv, err));
	oci_runtime = (struct oci_runtime){ .systemd_cgroup = options.systemd_cgroup, .warn = warn };
	TRY(choose_root(err));
	return command_dispatch(&arena, "hedgerow-oci", rest.words.len ? (char **)rest.words.items : none,
				err);
}

int main(int argc, char **argv)
{
	struct err err = { 0 };

	if (argc < 1 || fd_fill_stdio() < 0)
		return EXIT_HEDGEROW;
	process_note_origin(argc, argv);
	/* Were it ignored, the kernel would reap our hooks before we could. */
	signal(SIGCHLD, SIG_DFL);
	int status = run(argv, &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = err_set(&err, errno, "write the output");
	if (status >= 0)
		return status;
	write_log("error", &err);
	return err_report(&err);
}
