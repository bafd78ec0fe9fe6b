/*
 * How the launcher starts the filter for the user's ssh agent:
 *
 *   hedgerow-ssh-agent FOLDER AGENT NETWORK
 *
 * FOLDER is a template for mkdtemp, for the socket; the helper removes it at its end. AGENT is the user's
 * socket, or empty. NETWORK is "open" if the sandbox shares the host's.
 */
#pragma once

#include "base/msg.h"

#define SSH_AGENT_HELPER "hedgerow-ssh-agent"

enum {
	SSH_AGENT_FD_LAUNCHER = 3, /* SSH_AGENT_READY, then notices. Once it is shut down, the helper ends */
	SSH_AGENT_FD_FORWARDER,	   /* see netns/forwarder/ssh.h */
	SSH_AGENT_FD_AUDIT,
	SSH_AGENT_FD_KNOWN,   /* the text of every known_hosts */
	SSH_AGENT_FD_REVOKED, /* that of every RevokedHostKeys */
	SSH_AGENT_FD_NAMES,   /* lines of "HOST[:PORT]" or "HOST[:PORT] ALIAS": where a login may be going */
	SSH_AGENT_FD_COUNT
};

enum {
	SSH_AGENT_READY = MSG_FIRST, /* the body is the socket's path */
	SSH_AGENT_TEXT_MAX = 64 << 20,
};
