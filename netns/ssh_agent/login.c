/*
 * A hashed or wildcard line cannot say whose key it holds, only confirm a guess. So the guesses are the hosts
 * that the command has spoken ssh to, those in the rules and ssh's settings, and those that the lines spell
 * out.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "netns/ssh_agent/internal.h"
#include "netns/ssh_agent/launch.h"

enum {
	SSH_PORT = 22
};

struct guess {
	struct endpoint host;
	const char *alias; /* its HostKeyAlias; or NULL */
};

struct guesses VEC_OF(struct guess);

static pthread_mutex_t forwarder_lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_hosts known;
static struct guesses named;
static bool network_is_open;

static void add_guess(struct arena *arena, struct guesses *guesses, const char *text, const char *alias)
{
	struct guess guess = { .alias = alias };
	const char *end = *text == '[' ? strstr(text, "]:") : NULL;

	if (end ? !endpoint_parse_host(text + 1, (size_t)(end - text) - 1, &guess.host) ||
			    !port_parse(end + 2, strlen(end + 2), &guess.host.port)
		: !endpoint_parse_host(text, strlen(text), &guess.host) &&
			    !endpoint_parse(text, strlen(text), &guess.host))
		return;
	guess.host.port = guess.host.port ?: SSH_PORT;
	vec_push(arena, guesses, guess);
}

static int read_text(struct arena *arena, int fd, struct bytes *text, struct err *err)
{
	auto_fd int file = fd;

	return file_read_fd(arena, file, "the known hosts", SSH_AGENT_TEXT_MAX, text, err);
}

int login_prepare(struct arena *arena, bool open_network, struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	struct bytes hosts, revoked, names;

	network_is_open = open_network;
	TRY(read_text(&scratch, SSH_AGENT_FD_KNOWN, &hosts, err));
	TRY(read_text(&scratch, SSH_AGENT_FD_REVOKED, &revoked, err));
	TRY(read_text(arena, SSH_AGENT_FD_NAMES, &names, err));
	known_hosts_parse(arena, hosts.data, KNOWN_PLAIN, &known);
	known_hosts_parse(arena, revoked.data, KNOWN_REVOKED, &known);
	for (char *rest = text_lower((char *)names.data); rest;) {
		char *alias = strsep(&rest, "\n");
		const char *host = strsep(&alias, " ");

		add_guess(arena, &named, host, alias);
	}
	return 0;
}

/* False if the answer has another size, as when the run has no network. */
static bool ask_forwarder(uint32_t type, const void *question, size_t len, void *answer, size_t size)
{
	auto_msg struct msg msg = { 0 };

	pthread_mutex_lock(&forwarder_lock);
	bool answered = msg_send(SSH_AGENT_FD_FORWARDER, type, question, len) == 0 &&
			msg_receive(SSH_AGENT_FD_FORWARDER, &msg) == 0 && msg.len == size;

	pthread_mutex_unlock(&forwarder_lock);
	if (answered)
		memcpy(answer, msg.body, size);
	return answered;
}

/* ssh takes a line without a port for any port, but here it opens port 22 only. A refusal can then name that.
 */
static void guess_dialled(struct arena *arena, struct guesses *guesses)
{
	struct endpoint host;

	for (uint32_t at = 0; ask_forwarder(SSH_ASK_DIALLED, &at, sizeof(at), &host, sizeof(host)); at++) {
		vec_push(arena, guesses, { host });
		if (host.named && streq(host.name.text, "localhost"))
			vec_push(arena, guesses,
				 { { .address = address_from_v4("\x7f\0\0\1"), .port = host.port } });
		host.port = SSH_PORT;
		vec_push(arena, guesses, { host });
	}
}

static void guess_spelled(struct arena *arena, struct guesses *guesses, const struct known_hosts *vouching,
			  const struct ssh_key *key)
{
	vec_each(line, vouching) {
		struct strlist names = strlist_split(arena, line->names, ',');

		vec_each(name, &names)
			add_guess(arena, guesses, *name, NULL);
	}
	for (struct reader rest = key->principals; rest.left && vouching->len;) {
		struct reader name = read_string(&rest);

		add_guess(arena, guesses, arena_copy(arena, name.at, name.left), NULL);
	}
}

static bool is_confirmed(const struct guess *guess, const struct known_hosts *vouching,
			 const struct ssh_key *key)
{
	vec_each(line, vouching)
		if (guess->alias ? known_host_covers(line, key, guess->alias, SSH_PORT)
				 : known_host_covers(line, key, endpoint_format_host(&guess->host).text,
						     guess->host.port))
			return true;
	return false;
}

static struct login_verdict judge_host(const struct endpoint *host)
{
	struct login_verdict login = { endpoint_format_host(host),
				       host->port,
				       { .words.reason = "no rule" } };

	if (!ask_forwarder(SSH_ASK_VERDICT, host, sizeof(*host), &login.verdict, sizeof(login.verdict)))
		snprintf(login.verdict.words.add, sizeof(login.verdict.words.add), "%s",
			 endpoint_format(host).text);
	return login;
}

/* One host that is allowed settles it. Else the first that is confirmed words the refusal. */
static void try_guesses(const struct guesses *guesses, const struct known_hosts *vouching,
			const struct ssh_key *key, struct login_verdict *best)
{
	vec_each(guess, guesses) {
		if (best->verdict.allow || !is_confirmed(guess, vouching, key))
			continue;
		struct login_verdict login = judge_host(&guess->host);

		if (login.verdict.allow || !best->port)
			*best = login;
	}
}

struct login_verdict login_judge(const struct ssh_key *host_key)
{
	auto_arena struct arena arena = { 0 };
	struct login_verdict best = {
		.verdict.words.reason = "your known hosts do not have its key under an allowed name; log in "
					"once outside the sandbox, and start again"
	};
	struct known_hosts vouching = { 0 };
	struct guesses dialled = { 0 }, spelled = { 0 };

	if (!known_hosts_find(&arena, &known, host_key, (uint64_t)time(NULL), &vouching))
		return (struct login_verdict){ .verdict.words.reason = "its key is revoked" };
	guess_dialled(&arena, &dialled);
	guess_spelled(&arena, &spelled, &vouching, host_key);
	try_guesses(&dialled, &vouching, host_key, &best);
	try_guesses(&named, &vouching, host_key, &best);
	try_guesses(&spelled, &vouching, host_key, &best);
	if (network_is_open && vouching.len)
		best.verdict = (struct ssh_verdict){ true, { "the network is the host's" } };
	return best;
}
