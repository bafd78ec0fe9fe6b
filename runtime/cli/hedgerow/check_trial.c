#include "runtime/cli/hedgerow/check_trial.h"

#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "runtime/container/run.h"

#define ORIGIN "hedgerow check"
#define TRIAL "the trial run"
#define FOLDER_IN_IMAGE "/.hedgerow-check"

enum {
	TRIAL_MS = 20000,
	ANSWER_MS = 2000,
	MSG_ENDED = MSG_FIRST,
};

/* The probe's exit status. */
enum finding {
	FOUND_REFUSALS,
	FOUND_NO_FILE = 90,
	FOUND_WRITABLE,
	FOUND_NO_VERDICT,
};

struct bait {
	char *folder;
	char file_inside[PATH_MAX]; /* the probe has none of our arenas */
	int listener;
	struct sockaddr_in address;
};

static bool connection_is_refused(const struct sockaddr_in *address)
{
	auto_fd int sock = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char byte;

	if (sock < 0)
		return false;
	if (connect(sock, (const struct sockaddr *)address, sizeof(*address)) < 0)
		return errno == ECONNREFUSED || errno == ECONNRESET || errno == ENETUNREACH ||
		       errno == EHOSTUNREACH;
	/* The forwarder accepts first, and decides second. */
	return poll(&(struct pollfd){ sock, POLLIN }, 1, ANSWER_MS) > 0 && read(sock, &byte, 1) <= 0;
}

static int probe(void *context)
{
	const struct bait *bait = context;
	auto_fd int reading = open(bait->file_inside, O_RDONLY | O_CLOEXEC);
	auto_fd int writing = open(bait->file_inside, O_WRONLY | O_CLOEXEC);

	if (reading < 0)
		return FOUND_NO_FILE;
	if (writing >= 0 || errno != EROFS)
		return FOUND_WRITABLE;
	return connection_is_refused(&bait->address) ? FOUND_REFUSALS : FOUND_NO_VERDICT;
}

static int lay_file(struct arena *arena, struct request *request, struct bait *bait, struct err *err)
{
	const char *temporary = getenv("TMPDIR");
	char *folder = path_join(arena, temporary && *temporary == '/' ? temporary : "/tmp",
				 "hedgerow-check.XXXXXX");

	bait->folder = mkdtemp(folder);
	if (!bait->folder)
		return err_set(err, errno, "create %s", folder);
	const char *file = path_join(arena, folder, "file");

	TRY(file_create(AT_FDCWD, file, (struct bytes){ "", 0 }, 0600, err));
	/* Whatever id the command has, only the sandbox then stands in the write's way. */
	if (chmod(file, 0666) < 0 || chmod(folder, 0711) < 0)
		return err_set(err, errno, "set the mode of %s", file);
	snprintf(bait->file_inside, sizeof(bait->file_inside), "%s",
		 request_has_image(request) ? FOLDER_IN_IMAGE "/file" : file);
	if (request_has_image(request))
		return volume_parse_bind(arena, arena_printf(arena, "%s:" FOLDER_IN_IMAGE ":ro", folder),
					 &request->podman.volumes, err);
	TRY(policy_apply(arena, &request->policy, "filesystem.allow_read", folder, ORIGIN, err));
	return policy_apply(arena, &request->policy, "filesystem.deny_write", folder, ORIGIN, err);
}

static int lay_listener(struct arena *arena, struct request *request, struct bait *bait, struct err *err)
{
	struct sockaddr *address = (struct sockaddr *)&bait->address;
	socklen_t len = sizeof(bait->address);

	bait->address =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	bait->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (bait->listener < 0 || bind(bait->listener, address, len) < 0 || listen(bait->listener, 1) < 0 ||
	    getsockname(bait->listener, address, &len) < 0)
		return err_set(err, errno, "listen on the loopback address");
	/* The policy may open every port of the host's loopback. */
	return policy_apply(arena, &request->policy, "network.deny",
			    arena_printf(arena, "localhost:%u", ntohs(bait->address.sin_port)), ORIGIN, err);
}

/* A run takes over signals, stdio and maybe our cgroup, so each gets a process of its own. */
static int run_probe(struct arena *arena, const struct request *request, struct bait *bait, struct err *err)
{
	auto_fd int channel = -1;
	pid_t child =
		child_fork(&(struct child_options){ TRIAL, CHILD_ALL_FDS | CHILD_NULL_STDIO }, &channel, err);

	TRY(child);
	if (child == 0) {
		int status = run_request(arena, request, &(struct probe){ probe, bait }, err);

		if (status >= 0)
			msg_send(channel, MSG_ENDED, NULL, 0);
		child_exit(channel, status, err);
	}
	int r = msg_expect(channel, TRIAL, MSG_ENDED, NULL, err), status = process_wait(child);

	TRY(r);
	return status < 0 ? err_set(err, -status, "wait for " TRIAL) : status;
}

static int judge(const struct bait *bait, int finding, struct err *err)
{
	TRY(finding);
	if (poll(&(struct pollfd){ bait->listener, POLLIN }, 1, 0) != 0)
		err_msg(err, EPERM, "a connection that must be refused reached the host");
	else if (finding == FOUND_REFUSALS)
		return 0;
	else if (finding == FOUND_WRITABLE)
		err_msg(err, EPERM, "a write that must be refused was not");
	else if (finding == FOUND_NO_FILE)
		err_msg(err, EIO, "a file that must be readable, in %s, was not", bait->folder);
	else if (finding == FOUND_NO_VERDICT)
		err_msg(err, EIO, "a connection was neither made nor refused");
	else
		err_msg(err, EIO, "the sandbox ended with status %d before its trial was over", finding);
	return err_remedy(err,
			  "do not rely on this sandbox; try 'hedgerow run' with the same policy to see more");
}

static int lay_and_run(struct arena *arena, struct request *request, struct bait *bait, struct err *err)
{
	TRY(lay_file(arena, request, bait, err));
	TRY(lay_listener(arena, request, bait, err));
	return judge(bait, run_probe(arena, request, bait, err), err);
}

int check_trial(struct arena *arena, struct request *request, struct err *err)
{
	struct bait bait = { .listener = -1 };
	struct err ignored;

	vec_push(arena, &request->command, ORIGIN);
	request->quiet = request->podman.remove = true;
	request->policy.trusted_commands.len = 0;
	request->policy.limits.timeout_ms = TRIAL_MS;
	int r = lay_and_run(arena, request, &bait, err);

	fd_close(&bait.listener);
	if (bait.folder)
		tree_remove(AT_FDCWD, bait.folder, &ignored);
	return r;
}
