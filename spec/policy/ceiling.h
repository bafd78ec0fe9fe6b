/* The operator's ceiling: a policy whose hosts, denials and limits no other policy or flag can pass. */
#pragma once

#include "spec/policy/policy.h"

#define CEILING_FILE "/etc/hedgerow/ceiling.yaml"
#define CEILING_LABEL "ceiling" /* the first word of its rules' origins */
#define CEILING_REMEDY "only the machine's operator can change that"

/* Refuses each key that would not hold as a ceiling. */
int ceiling_check(const struct policy *ceiling, struct err *err);

/* Once all else is merged. NOTES gets a line for each limit of POLICY's that had to be lowered. */
int ceiling_apply(struct arena *arena, struct policy *policy, const struct policy *ceiling,
		  struct strlist *notes, struct err *err);

bool ceiling_denies_paths(const struct policy *ceiling);
/* Whether the command may make mount namespaces, from which it could move a denied path. */
bool ceiling_lets_mount(const struct policy *ceiling);

/* Words the refusal of WHAT. Returns -EPERM. */
int ceiling_refuse(struct err *err, const char *what);

/* CEILING may be NULL. */
struct net_ceiling ceiling_of_network(const struct policy *ceiling);
