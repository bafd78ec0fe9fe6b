/* A project's hedgerow.yaml, which is read only as the user has accepted it. */
#pragma once

#include "runtime/trust/seals.h"
#include "spec/policy/policy.h"

/* The one in the workspace that POLICY has so far. NULL if there is no such folder. */
const char *project_policy_path(struct arena *arena, const struct policy *policy);

/* Returns 1 if it has merged PATH into POLICY. One that was never trusted gets a notice. */
int project_policy_load(struct arena *arena, struct policy *policy, const char *path, struct err *err);

/* Adds the denials of those in the folders above POLICY's workspace, so that no subfolder sheds them. */
int project_policy_load_outer(struct arena *arena, struct policy *policy, struct err *err);

/*
 * Adds the host RULES to network.allow or network.deny in WORKSPACE's policy, and trusts the result. NULL
 * stands for the workspace that a run from the current folder would have. Content that was not trusted before
 * is an error. Live runs let the change stay, and do not apply it. *PATH, unless PATH is NULL, gets the
 * file's name.
 */
int project_policy_save(struct arena *arena, const char *workspace, bool allow, const struct strlist *rules,
			const char **path, struct err *err);

/* A policy file, as it was read. */
struct policy_text {
	const char *path, *real;
	struct bytes text;
};

struct policy_texts VEC_OF(struct policy_text);

/* Merges PATH into POLICY whoever wrote it, and lists what that took: PATH first. */
int policy_load_unchecked(struct arena *arena, struct policy *policy, const char *path,
			  struct policy_texts *texts, struct err *err);
/* Trusts TEXTS, which may be none, as the project's policy at PATH. */
int project_policy_accept(const char *path, const struct policy_texts *texts, struct err *err);
