#include "netns/intercept/keyring.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "netns/logins/store.h"
#include "spec/secrets/stand_in.h"

enum {
	RETRY_MS = 2000 /* after a failure, so that the sandbox cannot keep the host's command running */
};

/* A lifetime passes while the machine sleeps, too. */
uint64_t renewal_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static int ask_renewer(struct renewal *renewal, struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	auto_msg struct msg answer = { 0 };
	struct bytes value;

	TRY(msg_tell(INTERCEPT_FD_RENEWER, RENEWER, RENEW_ASK, &renewal->number, sizeof(renewal->number), -1,
		     err));
	TRY(msg_expect(INTERCEPT_FD_RENEWER, RENEWER, RENEW_VALUE, &answer, err));
	TRY(file_read_fd(&scratch, answer.fds[0], "a credential", CREDENTIAL_VALUE_MAX, &value, err));
	if (renewal->values[0] && streq(renewal->values[0], value.data))
		return 0;
	free(renewal->values[RENEWAL_KEPT - 1]);
	memmove(renewal->values + 1, renewal->values, (RENEWAL_KEPT - 1) * sizeof(char *));
	renewal->values[0] = strdup(value.data);
	if (!renewal->values[0])
		_exit(EXIT_HEDGEROW);
	renewal->changes++;
	return 0;
}

static int renew(struct renewal *renewal, struct err *err)
{
	static pthread_mutex_t channel = PTHREAD_MUTEX_INITIALIZER;

	if (renewal_clock() >= renewal->due) {
		pthread_mutex_lock(&channel);
		renewal->result = ask_renewer(renewal, &renewal->failure);
		pthread_mutex_unlock(&channel);
		renewal->due = renewal_clock() + (renewal->result < 0 ? RETRY_MS : renewal->lifetime_ms);
	}
	if (renewal->result < 0)
		*err = renewal->failure;
	return renewal->result;
}

/* *STAMP stays 0 for a destination whose secrets are as they were at the start. */
static int take_stamp(const struct destination *destination, uint64_t *stamp, struct err *err)
{
	vec_each(login, &destination->setup->logins)
		if (destination_serves_login(destination, login))
			*stamp += login_store_stamp(login->store);
	vec_each(secret, &destination->setup->secrets.list) {
		if (!secret->renewal || !destination_receives(destination, &secret->hosts))
			continue;
		pthread_mutex_lock(&secret->renewal->turn);
		int r = renew(secret->renewal, err);

		*stamp += secret->renewal->changes;
		pthread_mutex_unlock(&secret->renewal->turn);
		TRY(r);
	}
	return 0;
}

static void add_credential(struct keyring *keyring, struct secret secret)
{
	struct renewal *renewal = secret.renewal;

	if (renewal) {
		pthread_mutex_lock(&renewal->turn);
		for (size_t at = RENEWAL_KEPT; at--;) {
			if (!renewal->values[at])
				continue;
			secret.value = arena_strdup(&keyring->arena, renewal->values[at]);
			needles_add(&keyring->arena, &keyring->secrets.needles, secret.value,
				    secret.stand_in);
		}
		pthread_mutex_unlock(&renewal->turn);
	}
	vec_push(&keyring->arena, &keyring->secrets.list, secret);
}

/* The other tokens go into no header. */
static void add_grant(struct keyring *keyring, const struct kept_login *login, const struct grant *grant)
{
	struct arena *arena = &keyring->arena;

	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++) {
		const char *token = grant->tokens[kind];

		if (token)
			needles_add(arena, &keyring->secrets.needles, token,
				    grant_stand_in(arena, grant, kind));
		if (token && !grant->waits && (kind == TOKEN_ACCESS || kind == TOKEN_KEY))
			vec_push(arena, &keyring->secrets.list,
				 { grant_tag(arena, grant, kind), token, login->hosts, .is_tag = true });
	}
}

static int fill(struct keyring *keyring, const struct destination *destination, struct err *err)
{
	const struct setup *setup = destination->setup;
	struct grants grants;

	vec_each(needle, &setup->secrets.needles)
		vec_push(&keyring->arena, &keyring->secrets.needles, *needle);
	vec_each(secret, &setup->secrets.list)
		add_credential(keyring, *secret);
	vec_each(login, &setup->logins) {
		if (!destination_serves_login(destination, login))
			continue;
		TRY(login_store_read(&keyring->arena, login->store, login->policy.name, &grants, err));
		vec_each(grant, &grants.list)
			if (grant_serves(grant, setup->project))
				add_grant(keyring, login, grant);
	}
	return 0;
}

int keyring_update(struct keyring **keyring, struct destination *destination, struct err *err)
{
	uint64_t stamp = 0;

	destination->secrets = &destination->setup->secrets;
	TRY(take_stamp(destination, &stamp, err));
	if (stamp == 0)
		return 0;
	if (!*keyring || stamp != (*keyring)->stamp) {
		keyring_drop(keyring);
		*keyring = heap_zeroed(sizeof(**keyring));
		(*keyring)->users = 1;
		TRY(fill(*keyring, destination, err));
		(*keyring)->stamp = stamp;
	}
	destination->secrets = &(*keyring)->secrets;
	return 0;
}

struct keyring *keyring_share(struct keyring *keyring)
{
	if (keyring)
		keyring->users++;
	return keyring;
}

void keyring_drop(struct keyring **keyring)
{
	if (*keyring && --(*keyring)->users == 0) {
		arena_free(&(*keyring)->arena);
		free(*keyring);
	}
	*keyring = NULL;
}
