/* Who USER[:GROUP] is, by an image's own /etc/passwd and /etc/group. */
#pragma once

#include "spec/oci/config.h"

struct account {
	struct oci_user user;
	const char *home; /* NULL if passwd does not list the user */
	bool group_listed;
};

/* Names must be listed; numbers need not be. An empty USER is root. */
int account_resolve(struct arena *arena, const char *text, const char *passwd, const char *group,
		    struct account *account, struct err *err);

/* Gives USER the account's ids, less the further groups that OS does not map. False if it lacks the main two.
 */
bool account_assume(struct arena *arena, const struct account *account, const struct oci_linux *os,
		    struct oci_user *user);
