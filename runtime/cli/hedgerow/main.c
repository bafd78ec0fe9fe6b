#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/sandbox/self_exe.h"

static bool enters_container(char **words)
{
	words += words[0] && streq(words[0], "container");
	return words[0] && (streq(words[0], "exec") || streq(words[0], "healthcheck"));
}

/* The nearest of our own names would mislead. */
static int refuse_podmans(char **words, struct err *err)
{
	static const struct pair commands[] = {
		{ "login", "use 'skopeo login', whose logins pull takes" },
		{ "logout", "use 'skopeo logout'" },
		{ "push",
		  "'hedgerow save -o FILE IMAGE', then 'skopeo copy docker-archive:FILE docker://NAME'" },
		{ "network", "each container has its own; --allow and -p open it" },
		/* clang-format off */
		{ "compose" }, { "generate" }, { "history" }, { "kube" }, { "machine" }, { "manifest" }, { "mount" }, { "pod" },
		{ "search" }, { "secret" }, { "unmount" }, { "unshare" }, { "update" },
		/* clang-format on */
	};

	words += words[0] && (streq(words[0], "container") || streq(words[0], "image"));
	array_each(command, commands) {
		if (!streq(words[0] ?: "", command->key))
			continue;
		err_msg(err, ENOTSUP, "podman's '%s' is not supported", command->key);
		return err_remedy(err, "%s", command->value ?: "run podman with --runtime hedgerow-oci");
	}
	return 0;
}

static int set_no_output(const struct flag_use *use)
{
	auto_fd int null =
		streq(use->value, "true") ? open("/dev/null", O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO);

	return dup2(null, STDOUT_FILENO) < 0 ? err_set(use->err, errno, "discard the output") : 0;
}

static int set_as_engine(const struct flag_use *use)
{
	err_as_engine = streq(use->value, "true");
	return 0;
}

/* The sealed copy is not called by our name, so a flag tells it. */
static int seal(char **argv, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist words = { 0 };

	if (!err_as_engine)
		return self_exe_seal(argv, err);
	strlist_add_all(&arena, &words, (const char *[]){ argv[0], "--as-engine", NULL });
	strlist_add_all(&arena, &words, (const char *const *)argv + 1);
	return self_exe_seal((char **)words.items, err);
}

/* Those of podman's flags that come before the command. */
static int take_global_flags(char ***words, struct err *err)
{
	static const struct flag flags[] = {
		{ "noout", 0, NULL, set_no_output },
		{ "as-engine", 0, NULL, set_as_engine },
		{ "log-level", 0, "LEVEL", flag_holds,
		  .data = "trace|debug|info|warn|warning|error|fatal|panic" },
		{ "events-backend", 0, "NAME", flag_holds, .data = "file" },
		{ 0 },
	};
	auto_arena struct arena arena = { 0 };
	const char *first = **words ?: "";
	struct arguments rest;
	char **end = *words;

	if (!text_after(first, "--") || streq(first, "--help") || streq(first, "--version"))
		return 0;
	TRY(flags_parse(&arena, (const struct flag *[]){ flags, NULL }, true, *words, &arena, &rest, err));
	while (*end)
		end++;
	*words = end - rest.words.len;
	return 0;
}

int main(int argc, char **argv)
{
	char **words = argv + 1;
	struct err err = { 0 };

	if (argc < 1 || fd_fill_stdio() < 0)
		return EXIT_HEDGEROW;
	/* An inherited SIG_IGN would reap our children before we could wait for them. */
	signal(SIGCHLD, SIG_DFL);
	called_docker = streq(basename(argv[0]), "docker");
	err_as_engine = called_docker || streq(basename(argv[0]), "podman");
	if (take_global_flags(&words, &err) < 0 || refuse_podmans(words, &err) < 0)
		return err_report(&err);
	/* A running container can swap the program after we have checked that it does not lead to ours. */
	if (enters_container(words) && !self_exe_is_out_of_reach() && seal(argv, &err) < 0)
		return err_report(&err);
	process_note_origin(argc, argv);
	int status = command_dispatch(process_secrets(), "hedgerow", words, &err);

	if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		status = err_set(&err, errno, "write the output");
	return status < 0 ? err_report(&err) : status;
}
