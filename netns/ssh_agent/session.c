/* One client of the agent. Each has a thread, since the user's agent may wait for a touch or a passphrase. */
#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/text.h"
#include "netns/confine/helper.h"
#include "netns/forwarder/report.h"
#include "netns/ssh_agent/crypto.h"
#include "netns/ssh_agent/internal.h"
#include "netns/ssh_agent/request.h"

enum {
	SESSIONS_MAX = 256,
	FINISH_SECONDS = 1,
	USER_SHOWN_MAX = 256,
};

struct session {
	struct arrival arrival;
	int client, agent;
	struct arena arena;
	struct agent_request bound;
	struct ssh_key host_key;
	bool listed, asked_to_sign;
};

/* One request, on its way. */
struct turn {
	struct session *session;
	struct arena arena;
	struct reader message, answer;
	struct agent_request request;
	struct use use;
	const char *what, *add; /* for the user: the request, and the rule that would allow it */
};

static const uint8_t SUCCESS = AGENT_SUCCESS, FAILURE = AGENT_FAILURE;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_ended = PTHREAD_COND_INITIALIZER;
static size_t count;

/* The wait for the agent ends when the client goes. */
static bool read_all(const struct session *session, int fd, void *bytes, size_t len)
{
	struct pollfd watched[] = { { fd, POLLIN }, { session->client, 0 } };

	for (size_t done = 0; done < len;) {
		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) < 0 || !watched[0].revents)
			return false;
		ssize_t got = read(fd, (char *)bytes + done, len - done);

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

/* A message that is empty or too long is left unread, and comes back overrun. */
static bool receive(struct turn *turn, int fd, struct reader *message)
{
	uint32_t len;

	if (!read_all(turn->session, fd, &len, sizeof(len)))
		return false;
	len = be32toh(len);
	message->overrun = !len || len > AGENT_MESSAGE_MAX;
	if (message->overrun)
		return false;
	void *bytes = arena_alloc(&turn->arena, len);

	*message = reader_of(bytes, len);
	return read_all(turn->session, fd, bytes, len);
}

static bool transmit(int fd, struct reader message)
{
	uint32_t len = htobe32((uint32_t)message.left);

	return fd_write_all(fd, &len, sizeof(len)) == 0 && fd_write_all(fd, message.at, message.left) == 0;
}

/* Returns the type of the agent's answer, or 0. */
static unsigned relay(struct turn *turn)
{
	struct session *session = turn->session;

	if (session->agent >= 0 && transmit(session->agent, turn->message) &&
	    receive(turn, session->agent, &turn->answer))
		return turn->answer.at[0];
	fd_close(&session->agent);
	return 0;
}

/* Not every agent verifies a bind, so we do. The agent gets it too, for keys that ssh-add -h has limited. */
static const char *take_bind(struct turn *turn)
{
	struct session *session = turn->session;
	const struct agent_request *bind = &turn->request;
	size_t len = turn->message.left;

	if (!ssh_key_parse(bind->host_key, &session->host_key) ||
	    !crypto_verify(&session->host_key, bind->signature, bind->session_id))
		return "the server's signature is wrong, or by DSA or SHA-1; give it an Ed25519 host key";
	session->bound =
		agent_request_parse(reader_of(arena_copy(&session->arena, turn->message.at, len), len));
	ssh_key_parse(session->bound.host_key, &session->host_key);
	relay(turn);
	turn->answer = reader_of(&SUCCESS, 1);
	return NULL;
}

static const char *login_name(struct arena *arena, const struct session *session,
			      const struct login_verdict *login)
{
	if (login->port)
		return arena_printf(arena, "an ssh login to %s:%u", login->host.text, login->port);
	return arena_printf(arena, "an ssh login to the host with the key %s",
			    crypto_fingerprint(session->bound.host_key).text);
}

static const char *judge_login(struct turn *turn)
{
	struct login_verdict *login = arena_new(&turn->arena, struct login_verdict);

	*login = login_judge(&turn->session->host_key);
	turn->what = login_name(&turn->arena, turn->session, login);
	turn->add = login->verdict.words.add;
	turn->use.host = login->port ? login->host.text : NULL;
	turn->use.port = login->port;
	turn->use.reason = login->verdict.words.reason;
	return login->verdict.allow ? NULL : turn->use.reason;
}

static const char *ask_agent(struct turn *turn)
{
	bool listing = turn->request.kind == REQUEST_LIST;
	unsigned answer = relay(turn);
	int error = turn->session->arrival.error;

	if (error == EAGAIN)
		return "your ssh agent is busy; try again";
	if (!answer)
		return "no ssh agent answers at your SSH_AUTH_SOCK; outside, run 'eval $(ssh-agent); "
		       "ssh-add', "
		       "and start again";
	if (answer != (listing ? AGENT_KEYS : AGENT_SIGNATURE))
		return "your ssh agent declined; outside, unlock it or load the key with ssh-add";
	turn->session->listed |= listing;
	return NULL;
}

static void describe(struct turn *turn)
{
	static const struct pair words[] = {
		[REQUEST_LIST] = { "list", "a list of ssh keys" },
		[REQUEST_BIND] = { "login", "an ssh login" },
		[REQUEST_LOGIN] = { "login", "an ssh login" },
		[REQUEST_SIGN_GIT] = { "sign", "a git signature" },
	};
	const struct agent_request *request = &turn->request;
	char *user = arena_alloc(&turn->arena, USER_SHOWN_MAX);

	turn->use = (struct use){ words[request->kind].key ?: "other", .reason = "ssh_agent" };
	turn->what = words[request->kind].value ?: "a request to the ssh agent";
	if (request->key.left)
		turn->use.key = arena_strdup(&turn->arena, crypto_fingerprint(request->key).text);
	if (request->kind == REQUEST_LOGIN &&
	    text_escape(user, USER_SHOWN_MAX, (const char *)request->user.at, request->user.left))
		turn->use.user = user;
}

/* Returns why it is refused, or NULL with turn->answer set. */
static const char *carry_out(struct turn *turn)
{
	const char *refusal = agent_request_refusal(&turn->request, &turn->session->bound);

	turn->session->asked_to_sign |= turn->request.key.left > 0;
	if (refusal)
		return refusal;
	if (turn->request.kind == REQUEST_BIND)
		return take_bind(turn);
	return (turn->request.kind == REQUEST_LOGIN ? judge_login(turn) : NULL) ?: ask_agent(turn);
}

static bool take_turn(struct turn *turn)
{
	bool whole = receive(turn, turn->session->client, &turn->message);

	if (!whole && !turn->message.overrun)
		return false;
	turn->request = agent_request_parse(turn->message);
	describe(turn);
	const char *refusal = carry_out(turn);
	bool shown = refusal && turn->request.kind != REQUEST_QUERY;

	turn->use.allow = !refusal;
	turn->use.reason = refusal ?: turn->use.reason;
	if (refusal || turn->request.kind != REQUEST_BIND)
		tell(&turn->use, shown ? refusal_line(turn->what, refusal, turn->add).text : NULL);
	return transmit(turn->session->client, refusal ? reader_of(&FAILURE, 1) : turn->answer) && whole;
}

/* A client that misses its key in the list asks for nothing that could be refused. */
static void tell_of_missing_key(struct session *session)
{
	const char *what = session->arrival.signer ? "a signature" : NULL;

	if (!session->listed || session->asked_to_sign)
		return;
	if (session->bound.kind == REQUEST_BIND) {
		struct login_verdict login = login_judge(&session->host_key);

		what = login_name(&session->arena, session, &login);
	}
	if (what)
		tell(NULL,
		     arena_printf(&session->arena,
				  "your ssh agent has no key for %s; outside, load it with ssh-add", what));
}

static void session_free(struct session *session)
{
	fd_close(&session->client);
	fd_close(&session->agent);
	arena_free(&session->arena);
	free(session);
	pthread_mutex_lock(&lock);
	count--;
	pthread_cond_signal(&one_ended);
	pthread_mutex_unlock(&lock);
}

static void *serve(void *session)
{
	for (bool open = true; open;) {
		struct turn turn = { session, .add = "" };

		open = take_turn(&turn);
		arena_free(&turn.arena);
	}
	tell_of_missing_key(session);
	session_free(session);
	return NULL;
}

void session_start(struct arrival arrival, int client, int agent)
{
	static const char crowded[] = "too many clients use it at once; run fewer side by side";
	struct session *session = malloc(sizeof(*session));

	if (!session)
		_exit(EXIT_HEDGEROW);
	*session = (struct session){ arrival, client, agent };
	pthread_mutex_lock(&lock);
	bool fits = ++count <= SESSIONS_MAX;

	pthread_mutex_unlock(&lock);
	if (fits && helper_start_thread(serve, session))
		return;
	tell(&(struct use){ "other", .reason = crowded },
	     refusal_line("a client of the ssh agent", crowded, "").text);
	session_free(session);
}

void sessions_finish(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += FINISH_SECONDS;
	pthread_mutex_lock(&lock);
	while (count && pthread_cond_clockwait(&one_ended, &lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	pthread_mutex_unlock(&lock);
}
