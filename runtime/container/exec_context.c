#include "runtime/container/exec_context.h"

#include <poll.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/msg.h"
#include "base/process.h"
#include "base/unix.h"
#include "runtime/redact/thread.h"
#include "runtime/sandbox/filter.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/oci/codec.h"
#include "spec/seccomp/profile.h"

#define SOCKET_NAME "exec.sock"
#define OWN_USER_NAMESPACE "/proc/self/ns/user"
#define PEER "the container's supervisor"

enum {
	MSG_ASK = MSG_FIRST, /* with the asker's user namespace */
	MSG_ANSWER, /* with files in memory: config, settings, secrets, cwd and env, stand-ins; any ruleset */
	MSG_ASK_INPUT, /* as MSG_ASK; the answer has the input and any terminal */
	MSG_END_INPUT, /* likewise; the answer is empty */
};

enum {
	ASKER_WAIT_MS = 2000,
	ANSWER_WAIT_MS = 20000,
	RETRY_MS = 100,
};

#define FIELD(member) RECORD_FIELD(struct exec_context, member, #member)

RECORD(settings_shape, struct exec_context, FIELD(env_deny), FIELD(cap_add), FIELD(cap_drop),
       FIELD(output.redact), FIELD(output.max_bytes), FIELD(quiet), FIELD(native), FIELD(profile),
       FIELD(health.test), FIELD(health.timeout_ms), FIELD(health.start_period_ms), FIELD(health.retries),
       FIELD(health.on_failure));

/* A sandbox may have our uid and be shown the socket, but it cannot open a user namespace above its own. */
static bool may_join(int peer, const struct msg *ask)
{
	struct stat ours, theirs;

	return unix_peer_is_outside(peer, geteuid()) && fstat(ask->fds[0], &theirs) == 0 &&
	       stat(OWN_USER_NAMESPACE, &ours) == 0 && same_file(&ours, &theirs);
}

/* Each with its NUL. JSON cannot hold every byte, and its library leaves copies in freed memory. */
static struct bytes packed(struct arena *arena, const struct strlist *texts)
{
	size_t len = 0;

	vec_each(text, texts)
		len += strlen(*text) + 1;
	char *bytes = arena_alloc(arena, len), *end = bytes;

	vec_each(text, texts)
		end = mempcpy(end, *text, strlen(*text) + 1);
	return (struct bytes){ bytes, len };
}

static int unpack(struct arena *arena, int fd, struct strlist *texts, struct err *err)
{
	struct bytes bytes;

	TRY(file_read_fd(arena, fd, PEER, OCI_FILE_MAX, &bytes, err));
	for (size_t at = 0; at < bytes.len; at += strlen(bytes.data + at) + 1)
		vec_push(arena, texts, bytes.data + at);
	return 0;
}

static int send_answer(int peer, const struct exec_context *exec)
{
	auto_arena struct arena arena = { 0 };
	auto_msg struct msg answer = { 0 };
	struct oci_config config = { .version = OCI_VERSION,
				     .root.path = "rootfs",
				     .process = exec->config.process,
				     .os = exec->config.os };
	struct exec_context settings = *exec;
	struct strlist place = { 0 };
	int variant = filter_variant(&config.os.seccomp);

	/* Those rules are nine tenths of the text. Without them the profile refuses every call. */
	settings.profile = (struct opt_uint){ variant >= 0, (uint64_t)variant };
	if (variant >= 0)
		config.os.seccomp.syscalls.len = 0;
	vec_push(&arena, &place, config.process.cwd);
	strlist_extend(&arena, &place, &config.process.env);
	config.process.cwd = "/";
	config.process.env = config.process.args = (struct strlist){ 0 };
	vec_push(&arena, &config.process.args, "exec");
	const struct bytes contents[] = {
		json_format(&arena, oci_config_to_doc(&arena, &config), false),
		json_format(&arena, record_write(&arena, NULL, NULL, &settings_shape, &settings), false),
		packed(&arena, &exec->secrets),
		packed(&arena, &place),
		packed(&arena, &exec->stand_ins),
	};

	array_each(content, contents)
		TRY(answer.fds[answer.fd_count++] = file_in_memory(*content));
	if (exec->ruleset >= 0)
		answer.fds[answer.fd_count++] = fcntl(exec->ruleset, F_DUPFD_CLOEXEC, 3);
	return msg_send_fds(peer, MSG_ANSWER, NULL, 0, answer.fds, answer.fd_count);
}

static int send_input(int peer, const struct exec_context_server *server)
{
	struct err err;

	if (server->input >= 0)
		return msg_send_fds(peer, MSG_ANSWER, NULL, 0,
				    (const int[]){ server->input, server->terminal },
				    1 + (server->terminal >= 0));
	err_msg(&err, EBUSY,
		"the container's standard input has ended, or belongs to the command that started it");
	err_remedy(&err, "use 'hedgerow attach --no-stdin', or 'hedgerow exec -i'");
	return msg_send_err(peer, &err);
}

static int reply_to(int peer, uint32_t type, struct exec_context_server *server)
{
	if (type != MSG_END_INPUT)
		return type == MSG_ASK	       ? send_answer(peer, &server->exec)
		       : type == MSG_ASK_INPUT ? send_input(peer, server)
					       : -EPROTO;
	fd_close(&server->input);
	return msg_send(peer, MSG_ANSWER, NULL, 0);
}

static void answer(int peer, struct exec_context_server *server)
{
	auto_msg struct msg ask = { 0 };
	struct err err;

	if (poll(&(struct pollfd){ peer, POLLIN }, 1, ASKER_WAIT_MS) <= 0 || msg_receive(peer, &ask) < 0)
		return;
	if (may_join(peer, &ask)) {
		int r = reply_to(peer, ask.type, server);

		if (r == 0)
			return;
		err_set(&err, -r, "send the container's settings");
	} else {
		err_msg(&err, EPERM,
			"the container was started by another user, or in another user namespace");
		err_remedy(&err, "run exec where you ran the container");
	}
	msg_send_err(peer, &err);
}

static void *serve(void *context)
{
	struct exec_context_server *server = context;

	for (;;) {
		auto_fd int peer = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);

		if (peer >= 0)
			answer(peer, server);
		else if (poll(&(struct pollfd){ server->listener, POLLRDHUP }, 1, RETRY_MS) != 0)
			return NULL;
	}
}

int exec_context_listen(struct exec_context_server *server, int dir, bool again, struct err *err)
{
	if (again)
		unlinkat(dir, SOCKET_NAME, 0);
	server->listener = unix_listen(dir, SOCKET_NAME, SOCK_SEQPACKET);
	return server->listener < 0
		       ? err_set(err, -server->listener, "create the container's socket for exec")
		       : 0;
}

int exec_context_serve(struct exec_context_server *server, struct err *err)
{
	if (server->listener < 0)
		return 0;
	TRY(thread_start(&server->thread, serve, server, err));
	server->serving = true;
	return 0;
}

void exec_context_stop(struct exec_context_server *server)
{
	if (server->serving) {
		shutdown(server->listener, SHUT_RDWR);
		pthread_join(server->thread, NULL);
		server->serving = false;
	}
	fd_close(&server->listener);
	fd_close(&server->input);
	fd_close(&server->terminal);
}

static int ask(int dir, uint32_t type, struct msg *reply, struct err *err)
{
	auto_fd int own = open(OWN_USER_NAMESPACE, O_RDONLY | O_CLOEXEC);
	auto_fd int channel = own < 0 ? -errno : unix_connect(dir, SOCKET_NAME, SOCK_SEQPACKET);
	int r = channel < 0 ? channel : msg_send_fds(channel, type, NULL, 0, &own, 1);

	if (r < 0)
		return err_set(err, -r, "reach " PEER);
	if (poll(&(struct pollfd){ channel, POLLIN }, 1, ANSWER_WAIT_MS) != 0)
		return msg_expect(channel, PEER, MSG_ANSWER, reply, err);
	err_msg(err, ETIMEDOUT, PEER " does not answer");
	return err_remedy(err, "if its job is suspended, continue it");
}

static int read_doc(struct arena *arena, int fd, struct doc **root, struct err *err)
{
	struct bytes text;

	TRY(file_read_fd(arena, fd, PEER, OCI_FILE_MAX, &text, err));
	return json_parse(arena, PEER, text, root, err);
}

int exec_context_fetch(struct arena *arena, int dir, struct exec_context *exec, struct err *err)
{
	auto_msg struct msg reply = { 0 };
	struct strlist place = { 0 };
	struct doc *root;

	*exec = (struct exec_context){ 0 };
	TRY(ask(dir, MSG_ASK, &reply, err));
	TRY(read_doc(arena, reply.fds[0], &root, err));
	TRY(oci_config_from_doc(arena, PEER, root, &exec->config, err));
	TRY(read_doc(arena, reply.fds[1], &root, err));
	TRY(record_read(arena, PEER, &settings_shape, root, exec, err));
	if (exec->profile.set)
		exec->config.os.seccomp.syscalls =
			seccomp_profile(arena, (unsigned)exec->profile.value).syscalls;
	TRY(unpack(process_secrets(), reply.fds[2], &exec->secrets, err));
	TRY(unpack(arena, reply.fds[3], &place, err));
	TRY(unpack(process_secrets(), reply.fds[4], &exec->stand_ins, err));
	if (!place.len)
		return err_msg(err, EPROTO, PEER " named no working directory");
	exec->ruleset = fd_take(&reply.fds[5]);
	exec->config.process.cwd = place.items[0];
	strlist_add_all(arena, &exec->config.process.env, place.items + 1);
	return 0;
}

int exec_context_fetch_input(int dir, int *input, int *terminal, struct err *err)
{
	auto_msg struct msg reply = { 0 };

	TRY(ask(dir, MSG_ASK_INPUT, &reply, err));
	*input = fd_take(&reply.fds[0]);
	*terminal = fd_take(&reply.fds[1]);
	return 0;
}

int exec_context_end_input(int dir, struct err *err)
{
	return ask(dir, MSG_END_INPUT, NULL, err);
}
