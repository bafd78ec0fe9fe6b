/* What the filter for the user's ssh agent needs to know of the host. */
#pragma once

#define SSH_AGENT_INSIDE "/run/hedgerow-ssh/agent"

struct ssh_agent_facts {
	const char *agent;		     /* the user's socket, or "" */
	const char *known, *revoked, *names; /* as netns/ssh_agent/launch.h describes them */
	const char *socket;		     /* the filter's, once it runs; else NULL */
};
