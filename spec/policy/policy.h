/* A policy as plain data: files, presets and flags merged. Paths are as the user wrote them. */
#pragma once

#include <stdint.h>

#include "base/vec.h"
#include "spec/rules/net_config.h"

enum security_mode {
	SECURITY_SANDBOX,
	SECURITY_SYSTEM,
	SECURITY_YOLO,
	SECURITY_CUSTOM
};
enum home_mode {
	HOME_READ_ONLY,
	HOME_SCRATCH,
	HOME_EMPTY
};
enum env_inherit {
	INHERIT_DEFAULT,
	INHERIT_FILTERED,
	INHERIT_ALL,
	INHERIT_MINIMAL,
	INHERIT_NONE
};

/* A list item with where it was written: "policy.yaml:12", "preset claude" or "--deny-read". */
struct entry {
	const char *text, *origin;
};

struct entries VEC_OF(struct entry);

struct network_policy {
	struct net_rules allow, deny;
	struct entries publish;
	const char *upstream_proxy;
};

struct filesystem_policy {
	const char *workspace;
	enum home_mode home;
	struct entries allow_write, deny_write, allow_read, deny_read, allow_sockets;
};

struct env_policy {
	enum env_inherit inherit;
	bool has_allow, has_untrusted_deny;
	struct strlist allow, deny, pass, require, untrusted_deny;
	struct pairlist set;
};

/* One of `file` and `env` is set. With hosts, the sandbox gets a stand-in. */
struct credential {
	const char *file, *env, *origin;
	struct strlist hosts;
	bool optional; /* if it is absent, go on without it */
};

struct output_policy {
	bool redact;
	uint64_t max_bytes; /* per stream; 0: no limit */
};

/* 0: no limit. */
struct limits_policy {
	uint64_t timeout_ms, memory, pids;
	double cpus;
};

/* The zero value is the default policy. */
struct policy {
	struct strlist
		sources; /* the absolute path of every policy file read, which the command must not change */
	enum security_mode security;
	const char *config; /* absolute */
	const char *image;
	bool nested, no_subprocess;
	struct network_policy network;
	struct filesystem_policy filesystem;
	struct env_policy env;
	VEC(struct credential) credentials;
	struct output_policy output;
	struct limits_policy limits;
	VEC(struct strlist) trusted_commands;
	struct strlist mcp_servers;
};

/* Each merges into POLICY: lists add up and single values override. */
int policy_load_file(struct arena *arena, struct policy *policy, const char *path, struct err *err);
int policy_load_preset(struct arena *arena, struct policy *policy, const char *name, struct err *err);
/* Applies a flag as if VALUE stood under the dotted KEY (as one item, if that is a list). ORIGIN is the flag.
 */
int policy_apply(struct arena *arena, struct policy *policy, const char *key, const char *value,
		 const char *origin, struct err *err);
/* Checks what holds between keys, once everything is merged. */
int policy_check(const struct policy *policy, struct err *err);
