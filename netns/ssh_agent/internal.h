/*
 * The filter for the user's ssh agent. Two processes:
 *
 *   door      accepts the sandbox's clients and connects to the user's agent for each. It reads no byte
 *   main      the rest, which is confined as the interceptor is:
 *   session   one client's thread; request says what it asks
 *   login     which host a key belongs to, and whether the forwarder allows it
 *   tell      the audit log and the user
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "netns/forwarder/ssh.h"
#include "netns/ssh_agent/known_hosts.h"

/* door.c. Each client comes as a message with its socket and, unless `error` is set, one to the user's agent.
 */
struct arrival {
	int error;   /* a positive errno */
	bool signer; /* it calls itself ssh-keygen, which only words a notice */
};

/* Returns the channel for those. Once that is closed, the door removes the socket and its folder. */
int door_open(struct arena *arena, char *folder, const char *agent, const char **socket, struct err *err);

/* session.c. Takes both descriptors. */
void session_start(struct arrival arrival, int client, int agent);
/* Gives those whose clients have gone a moment to end. */
void sessions_finish(void);

/* login.c */
int login_prepare(struct arena *arena, bool open_network, struct err *err);

struct login_verdict {
	struct endpoint_text host; /* empty if it is not known */
	uint16_t port;
	struct ssh_verdict verdict;
};

struct login_verdict login_judge(const struct ssh_key *host_key);

/* tell.c */
struct use {
	const char *action; /* list, login, sign or other */
	const char *host, *reason, *key, *user;
	uint16_t port;
	bool allow;
};

/* LINE is for the user, who gets it once; or NULL. USE is for the audit log; or NULL. */
void tell(const struct use *use, const char *line);
void tell_finish(void);
