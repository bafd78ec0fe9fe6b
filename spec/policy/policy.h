/* A policy as plain data: files, presets and flags merged. Paths are as the user wrote them. */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"
#include "spec/net/net_config.h"

enum {
	POLICY_VERSION = 1
};

enum security_mode {
	SECURITY_SANDBOX,
	SECURITY_SYSTEM,
	SECURITY_YOLO,
	SECURITY_CUSTOM
};
enum home_mode {
	HOME_PROJECT,
	HOME_READ_ONLY,
	HOME_SCRATCH,
	HOME_EMPTY
};
enum changes_mode {
	CHANGES_LIVE,
	CHANGES_CHECKPOINT,
	CHANGES_REVIEW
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
	bool ask;
	const char *upstream_proxy; /* may hold a password */
	const char *stand_in_range; /* NULL: the default */
};

struct filesystem_policy {
	const char *workspace;
	enum home_mode home;
	enum changes_mode changes;
	struct entries allow_write, deny_write, allow_read, deny_read, allow_sockets;
};

struct env_policy {
	enum env_inherit inherit;
	bool has_allow, has_untrusted_deny;
	struct strlist allow, deny, pass, require, untrusted_deny;
	struct pairlist set;
	struct pairlist state; /* a variable, and the name of the state folder that it points to */
};

/* One of `file` and `env` is set, and no two name the same. With hosts, the sandbox gets a stand-in. */
struct credential {
	const char *file, *env, *origin;
	struct strlist hosts;
	bool optional;		/* if it is absent, go on without it */
	const char *git_user;	/* git sends the stand-in as this user's password; or NULL */
	struct strlist command; /* on the host; it prints the value */
	uint64_t lifetime_ms;	/* of that value; 0: the whole run */
	bool open;		/* exclusive: false */
};

enum {
	LOGINS_MAX = 7
};

/* An OAuth login that is made inside and kept outside. No two have the same name or endpoint. */
struct login {
	const char *name, *origin;
	struct strlist token_urls, key_urls, hosts, account;
	struct pairlist files; /* a path that starts with ~/, and its template as JSON */
	uint64_t callback_port;
	bool open; /* exclusive: false */
};

struct logins VEC_OF(struct login);
struct credentials VEC_OF(struct credential);
struct commands VEC_OF(struct strlist);

/* Files of the user's that apply inside. hedgerow-policy(5) describes each member. */
struct settings_item {
	const char *folder, *moved_by, *rank, *held; /* the folder is "~", or starts with "~/" */
	struct strlist copy, show, keys, fixed, harmless, was;
};

struct settings_items VEC_OF(struct settings_item);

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
	/* The absolute path of every regular policy file read, which the command must not change. */
	struct strlist sources;
	struct strlist sealed;	 /* those of them that the next run checks by their content */
	struct strlist loaded;	 /* presets' names and files' real paths, so that each is extended once */
	struct pairlist origins; /* each dotted key that was given, and where it last was */
	struct pairlist item_origins; /* "KEY ITEM", for the lists whose items do not carry theirs */
	const struct policy *ceiling; /* once it has been applied; or NULL */
	enum security_mode security;
	const char *config; /* absolute */
	const char *image;
	bool nested, no_subprocess, ssh_agent;
	struct network_policy network;
	struct filesystem_policy filesystem;
	struct env_policy env;
	struct credentials credentials;
	struct logins logins;
	struct settings_items settings;
	struct output_policy output;
	struct limits_policy limits;
	struct commands trusted_commands;
	struct strlist mcp_servers;
};

/* What reads a policy file and those that it extends, and may refuse them. */
struct policy_reader {
	/* REAL is PATH without links, or NULL if that is no regular file. */
	int (*read)(const struct policy_reader *reader, struct arena *arena, const char *path,
		    const char *real, struct bytes *text, struct err *err);
	void *context;
	const char *label; /* stands before a file's name in origins; or NULL */
};

/* Each merges into POLICY: lists add up and single values override. */
int policy_load_with(struct arena *arena, struct policy *policy, const char *path,
		     const struct policy_reader *reader, struct err *err);
/* It does not ask who wrote the file, so it is not for a policy to run under. */
int policy_load_file(struct arena *arena, struct policy *policy, const char *path, struct err *err);
int policy_load_preset(struct arena *arena, struct policy *policy, const char *name, struct err *err);
/* Reads no file: TEXT may extend presets only. NAME is for messages. */
int policy_load_text(struct arena *arena, struct policy *policy, const char *name, struct bytes text,
		     struct err *err);
/* Applies a flag as if VALUE stood under the dotted KEY (as one item, if that is a list). ORIGIN is the flag.
 */
int policy_apply(struct arena *arena, struct policy *policy, const char *key, const char *value,
		 const char *origin, struct err *err);
/* Only OTHER's denials. It was written for FOLDER, as POLICY would name that; NULL means the same workspace.
 */
void policy_add_denials(struct arena *arena, struct policy *policy, const struct policy *other,
			const char *folder);
/* Checks what holds between keys, once everything is merged. */
int policy_check(const struct policy *policy, struct err *err);

/* "sandbox", "system", "yolo" or "custom". */
const char *policy_mode_name(enum security_mode mode);

/* The entry for the variable NAME, or NULL. */
const struct credential *policy_credential(const struct policy *policy, const char *name);

/* Its folder and its first name, which tell it from others. */
const char *settings_item_name(struct arena *arena, const struct settings_item *item);

/* A path that POLICY names, made absolute: "~" is HOME, and the rest is relative to the workspace. */
const char *policy_path(struct arena *arena, const struct policy *policy, const char *home, const char *cwd,
			const char *text);
