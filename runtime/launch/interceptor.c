/* Starts the interceptor, if the policy needs one, and takes the sandbox's trust files from it. */
#include "runtime/launch/plan.h"

#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/survey/credentials/credentials.h"

struct helper_fds {
	int at[INTERCEPT_FD_COUNT];
	int ours;
};

static void helper_fds_close(struct helper_fds *fds)
{
	array_each(fd, fds->at)
		fd_close(fd);
	fd_close(&fds->ours);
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
	}
}

static int gather_setup(struct surveyor *surveyor, struct intercept_facts *facts, struct setup_entries *setup)
{
	const struct network_policy *network = &surveyor->request->policy.network;
	struct arena *arena = surveyor->arena;

	add_rules(arena, setup, SETUP_ALLOW, &network->allow);
	add_rules(arena, setup, SETUP_DENY, &network->deny);
	vec_each(stand_in, &facts->stand_ins) {
		vec_push(arena, setup, { SETUP_STAND_IN, stand_in->text });
		vec_push(arena, setup, { SETUP_VALUE, stand_in->value });
		add_texts(arena, setup, SETUP_HOST, &stand_in->credential->hosts);
	}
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

static int open_fds(struct helper_fds *fds, struct err *err)
{
	int ends[2];

	TRY(msg_channel(ends, err));
	fds->ours = ends[0];
	fds->at[INTERCEPT_FD_CHANNEL] = ends[1];
	for (int at = INTERCEPT_FD_SETUP; at < INTERCEPT_FD_COUNT; at++)
		if ((fds->at[at] = memfd_create("interceptor", MFD_CLOEXEC)) < 0)
			return err_set(err, errno, "create a memory file");
	return 0;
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

/* The helper gets no environment, so that no variable can load code into it or weaken OpenSSL. Returns its
 * channel. */
static int start_helper(struct surveyor *surveyor, struct intercept_facts *facts,
			const struct setup_entries *setup)
{
	__attribute__((cleanup(helper_fds_close))) struct helper_fds fds;
	const char *argv[2] = { 0 };

	memset(&fds, -1, sizeof(fds));
	TRY(process_helper_path(surveyor->arena, INTERCEPT_HELPER, &argv[0], surveyor->err));
	TRY(open_fds(&fds, surveyor->err));
	TRY(write_setup(setup, fds.at[INTERCEPT_FD_SETUP], surveyor->err));
	TRY(process_spawn(argv, argv + 1, fds.at, INTERCEPT_FD_COUNT, surveyor->err));
	fd_close(&fds.at[INTERCEPT_FD_CHANNEL]);
	TRY(msg_expect(fds.ours, argv[0], INTERCEPT_READY, NULL, surveyor->err));
	TRY(read_result(surveyor, fds.at[INTERCEPT_FD_BUNDLE], &facts->bundle));
	TRY(read_result(surveyor, fds.at[INTERCEPT_FD_EXTRA], &facts->extra));
	TRY(read_result(surveyor, fds.at[INTERCEPT_FD_JAVA], &facts->java));
	return fd_take(&fds.ours);
}

int plan_start_interceptor(struct planner *planner)
{
	struct surveyor surveyor = plan_surveyor(planner);
	struct setup_entries setup = { 0 };

	TRY(gather_setup(&surveyor, planner->facts.intercept, &setup));
	TRY(planner->interceptor = start_helper(&surveyor, planner->facts.intercept, &setup));
	return 0;
}
