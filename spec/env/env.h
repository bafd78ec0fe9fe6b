/* Which variables enter the sandbox, and why. */
#pragma once

#include "spec/env/skill.h"
#include "spec/request/facts.h"
#include "spec/request/request.h"

/* The values, and the text of the files, are in facts->secret_arena. */
struct env_facts {
	struct pairlist given;	   /* --env-file, then -e. A NULL value: the key is a pattern of the host's */
	struct pairlist untrusted; /* --untrusted-env-file */
	struct skills skills;
	struct strlist file_secrets; /* from the credential files, when redacting */
	struct strlist
		hidden_files; /* each --env-file, as typed, that holds a value which must stay outside */
	struct strlist warnings;
};

/* The reasons that callers tell apart. */
#define ENV_DENIED "in env.deny"
#define ENV_OVERRIDDEN "overridden"
#define ENV_PASSED_BY_YOLO "denied to untrusted files, but the mode is yolo"

/* One offer of a value. It is not copied: it points into the launcher's environment, the facts or the policy.
 */
struct env_variable {
	const char *name, *value;
	const char *reason; /* where it comes from if it enters, and otherwise why it does not */
	bool enters, untrusted;
	bool trimmed; /* a copy of the launcher's value, without its secrets */
	size_t rank;
};

struct env_variables VEC_OF(struct env_variable);

/* env.inherit, or its default for this kind of run. */
enum env_inherit env_inherit_mode(const struct request *request);

/* Every offer, sorted by name. At most one of each name enters. */
struct env_variables env_decide(struct arena *arena, const struct request *request,
				const struct facts *facts);

/* The launcher's own value, or NULL. */
const char *env_launcher_value(const struct facts *facts, const char *name);

/* The value that the user gives NAME, by flag or else in the launcher's environment. NULL if unset or denied.
 */
const char *env_credential_value(const struct request *request, const struct facts *facts, const char *name);

/* The folder that holds every env.state folder. A sandbox must see no more of it than its own. */
const char *env_state_root(struct arena *arena, const struct facts *facts);

/* Whether allow_sockets names a socket of gpg-agent. */
bool env_grants_gpg_agent(const struct policy *policy);

/* Whether the variable names a socket that allow_sockets grants, or the folder that holds one. */
bool env_names_granted_socket(const struct policy *policy, const struct facts *facts, const char *name,
			      const char *value);

/* Whether the launcher's variable names a socket or a folder that the sandbox does not have. */
bool env_points_outside(const struct policy *policy, const struct facts *facts, const char *name,
			const char *value);
