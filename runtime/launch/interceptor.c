#include "runtime/launch/interceptor.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/launch/login_folder.h"
#include "runtime/launch/renewer.h"
#include "runtime/survey/credentials/credentials.h"
#include "spec/login/derive.h"
#include "spec/paths/facts.h"
#include "spec/secrets/stand_in.h"

void interceptor_close(struct interceptor *helper)
{
	for (int at = INTERCEPT_FD_CHANNEL; helper->program && at < INTERCEPT_FD_RENEWER; at++)
		fd_close(&helper->fds[at]);
	helper->program = NULL;
}

static void add_texts(struct arena *arena, struct setup_entries *setup, enum setup_item kind,
		      const struct strlist *texts)
{
	vec_each(text, texts)
		vec_push(arena, setup, { kind, *text });
}

static void add_rules(struct arena *arena, struct setup_entries *setup, enum setup_item kind,
		      const struct net_rules *rules)
{
	vec_each(rule, rules) {
		vec_push(arena, setup, { kind, rule->text });
		if (rule->origin)
			vec_push(arena, setup, { SETUP_ORIGIN, rule->origin });
		add_texts(arena, setup, SETUP_METHOD, &rule->methods);
		add_texts(arena, setup, SETUP_PATH, &rule->paths);
		add_texts(arena, setup, SETUP_PUSH, &rule->push);
	}
}

static void add_login(struct arena *arena, struct setup_entries *setup, const struct login_facts *facts,
		      size_t fd)
{
	vec_push(arena, setup, { SETUP_LOGIN, facts->login->name });
	vec_push(arena, setup, { SETUP_STORE, arena_printf(arena, "%zu", fd) });
	add_texts(arena, setup, SETUP_TOKEN_URL, &facts->login->token_urls);
	add_texts(arena, setup, SETUP_KEY_URL, &facts->login->key_urls);
	add_texts(arena, setup, SETUP_LOGIN_HOST, &facts->login->hosts);
	add_texts(arena, setup, SETUP_ACCOUNT, &facts->login->account);
	if (facts->login->open)
		vec_push(arena, setup, { SETUP_ANY_ACCOUNT, "" });
	if (!facts->has_key)
		vec_push(arena, setup, { SETUP_MAY_SHARE, "" });
}

/* Of absent credentials too: a preset names several for one host, and any of them may say so. */
static void add_open_hosts(struct arena *arena, struct setup_entries *setup, const struct policy *policy)
{
	vec_each(credential, &policy->credentials)
		if (credential->open)
			add_texts(arena, setup, SETUP_OPEN_HOST, &credential->hosts);
	vec_each(login, &policy->logins)
		if (login->open)
			add_texts(arena, setup, SETUP_OPEN_HOST, &login->hosts);
}

static int gather_setup(struct surveyor *surveyor, struct intercept_facts *facts, struct setup_entries *setup)
{
	const struct network_policy *network = &surveyor->request->policy.network;
	struct arena *arena = surveyor->arena;

	add_rules(arena, setup, SETUP_ALLOW, &network->allow);
	add_rules(arena, setup, SETUP_DENY, &network->deny);
	add_open_hosts(arena, setup, &surveyor->request->policy);
	vec_each(stand_in, &facts->stand_ins) {
		vec_push(arena, setup, { SETUP_STAND_IN, stand_in->text });
		vec_push(arena, setup, { SETUP_VALUE, stand_in->value });
		add_texts(arena, setup, SETUP_HOST, &stand_in->credential->hosts);
		if (stand_in->credential->git_user)
			vec_push(arena, setup, { SETUP_GIT_USER, stand_in->credential->git_user });
		if (stand_in_is_renewed(stand_in))
			vec_push(arena, setup,
				 { SETUP_LIFETIME,
				   arena_printf(arena, "%" PRIu64, stand_in->credential->lifetime_ms) });
	}
	vec_push(arena, setup, { SETUP_PROJECT, surveyor->facts->files->workspace });
	for (size_t at = 0; at < facts->logins.len; at++)
		add_login(arena, setup, &facts->logins.items[at], INTERCEPT_FD_LOGINS + at);
	return intercept_survey_trust(surveyor, facts, setup);
}

static int write_setup(const struct setup_entries *setup, int fd, struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	size_t size = 0;

	vec_each(entry, setup)
		size += strlen(entry->text) + 2;

	char *text = arena_alloc(&scratch, size), *at = text;

	vec_each(entry, setup) {
		*at++ = (char)entry->kind;
		at = stpcpy(at, entry->text) + 1;
	}
	if (pwrite(fd, text, size, 0) != (ssize_t)size)
		return err_set(err, errno, "write the interceptor's set-up");
	return 0;
}

/* The helper gets no environment, so that no variable can load code into it or weaken OpenSSL. */
static int spawn(const struct planner *planner, struct interceptor *helper, struct err *err)
{
	const char *argv[2] = { 0 };
	int ends[2];

	TRY(process_helper_path(planner->arena, INTERCEPT_HELPER, &argv[0], err));
	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0];

	memset(helper->fds, -1, sizeof(helper->fds));
	helper->program = argv[0];
	helper->fds[INTERCEPT_FD_CHANNEL] = ends[1];
	for (int at = INTERCEPT_FD_SETUP; at <= INTERCEPT_FD_NSS; at++)
		if ((helper->fds[at] = memfd_create("interceptor", MFD_CLOEXEC)) < 0)
			return err_set(err, errno, "create a memory file");
	TRY(process_spawn(argv, argv + 1, helper->fds,
			  INTERCEPT_FD_LOGINS + (int)planner->request->policy.logins.len, err));
	close(ends[1]);
	helper->fds[INTERCEPT_FD_CHANNEL] = fd_take(&ours);
	return 0;
}

void plan_warm_interceptor(const struct planner *planner, struct interceptor *helper)
{
	const struct policy *policy = &planner->request->policy;
	bool likely = policy->logins.len || net_rules_have_narrow(&policy->network.allow) ||
		      net_rules_have_narrow(&policy->network.deny);

	vec_each(credential, &policy->credentials)
		likely |= credential->hosts.len &&
			  (!credential->optional || (credential->env && getenv(credential->env)));
	/* The later try reports a failure, if the survey does find a need. */
	if (likely && spawn(planner, helper, &(struct err){ 0 }) < 0)
		interceptor_close(helper);
}

static int read_result(const struct surveyor *surveyor, int fd, struct bytes *content)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *data = arena_alloc(surveyor->arena, size > 0 ? (size_t)size + 1 : 1);

	if (size <= 0 || pread(fd, data, (size_t)size, 0) != size)
		return err_set(surveyor->err, errno, "read the sandbox's trust files");
	*content = (struct bytes){ data, (size_t)size };
	return 0;
}

static int begin(struct intercept_facts *facts, int channel, struct err *err)
{
	auto_msg struct msg given = { 0 };
	int numbers[MSG_FDS_MAX], renewer = -1;

	static_assert((int)LOGINS_MAX < MSG_FDS_MAX,
		      "one message carries the stores and the renewer's channel");
	for (size_t at = 0; at < facts->logins.len; at++) {
		numbers[given.fd_count] = INTERCEPT_FD_LOGINS + (int)at;
		if (facts->logins.items[at].store >= 0)
			given.fds[given.fd_count++] = fd_take(&facts->logins.items[at].store);
	}
	TRY(renewer_start(facts, &renewer, err));
	numbers[given.fd_count] = INTERCEPT_FD_RENEWER;
	if (renewer >= 0)
		given.fds[given.fd_count++] = renewer;
	int r = msg_send_fds(channel, INTERCEPT_BEGIN, numbers, given.fd_count * sizeof(int), given.fds,
			     given.fd_count);

	/* A helper that has failed left its cause on the channel. */
	return r < 0 && r != -EPIPE ? err_set(err, -r, "write to the interceptor") : 0;
}

/* Returns the helper's channel. */
static int set_up(struct surveyor *surveyor, struct interceptor *helper, const struct setup_entries *setup)
{
	struct intercept_facts *facts = surveyor->facts->intercept;
	int *fds = helper->fds;

	TRY(write_setup(setup, fds[INTERCEPT_FD_SETUP], surveyor->err));
	TRY(begin(facts, fds[INTERCEPT_FD_CHANNEL], surveyor->err));
	TRY(msg_expect(fds[INTERCEPT_FD_CHANNEL], helper->program, INTERCEPT_READY, NULL, surveyor->err));
	TRY(read_result(surveyor, fds[INTERCEPT_FD_BUNDLE], &facts->bundle));
	TRY(read_result(surveyor, fds[INTERCEPT_FD_EXTRA], &facts->extra));
	TRY(read_result(surveyor, fds[INTERCEPT_FD_JAVA], &facts->java));
	TRY(read_result(surveyor, fds[INTERCEPT_FD_NSS], &facts->nss));
	return fd_take(&fds[INTERCEPT_FD_CHANNEL]);
}

/* A bundle's stand-ins are never replaced, so they need not last. */
static int find_seed(const struct planner *planner, struct arena *arena, const char **seed)
{
	struct err why;

	if (planner->aim == PLAN_TO_RUN && login_folder_seed(arena, seed, &why) == 0)
		return 0;
	if (planner->aim == PLAN_TO_RUN)
		say("stand-ins will differ in the next run: %s", why.cause);
	return seed_make(arena, seed, planner->err);
}

/* A stand-in follows from the credential's name, not its value, so a stored one outlasts a change of key. */
int plan_stand_ins(struct planner *planner)
{
	auto_arena struct arena scratch = { 0 };
	const char *seed = NULL;

	vec_each(stand_in, &planner->facts.intercept->stand_ins) {
		const struct credential *credential = stand_in->credential;

		if (!seed)
			TRY(find_seed(planner, &scratch, &seed));
		if (stand_in->command.argv.len && planner->aim == PLAN_TO_RUN &&
		    host_command_run(planner->facts.secret_arena, &stand_in->command, &stand_in->value,
				     planner->err) < 0)
			return err_prefix(planner->err, "%s", credential->origin);
		const char *model = stand_in->value ?: "unset", *name = credential->env ?: stand_in->path ?: credential->file;

		stand_in->text = stand_in_make(planner->arena, model,
					       derive_bytes(&scratch, seed, name, stand_in_len(model)));
	}
	return 0;
}

int plan_start_interceptor(struct planner *planner, struct interceptor *helper)
{
	struct surveyor surveyor = plan_surveyor(planner);
	struct setup_entries setup = { 0 };

	TRY(plan_prepare_logins(planner));
	TRY(gather_setup(&surveyor, planner->facts.intercept, &setup));
	if (!helper->program)
		TRY(spawn(planner, helper, planner->err));
	TRY(planner->interceptor = set_up(&surveyor, helper, &setup));
	interceptor_close(helper);
	return 0;
}
