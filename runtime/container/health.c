#include "runtime/container/health.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/container/events.h"
#include "runtime/redact/thread.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/request/image_facts.h"

enum {
	DEFAULT_MS = 30000,
	DEFAULT_RETRIES = 3,
	INTERVAL_MS_MIN = 50,
	RESULTS_KEPT = 5,
	FILE_MAX = 1 << 20,
};

/* An image's times are in nanoseconds. */
RECORD(image_shape, struct health_check, RECORD_FIELD(struct health_check, test, "Test"),
       RECORD_FIELD(struct health_check, interval_ms, "Interval"),
       RECORD_FIELD(struct health_check, timeout_ms, "Timeout"),
       RECORD_FIELD(struct health_check, start_period_ms, "StartPeriod"),
       RECORD_FIELD(struct health_check, retries, "Retries"));

#define RESULT(member, key) RECORD_FIELD(struct health_result, member, key, .always = true)

RECORD(result_shape, struct health_result, RESULT(start, "Start"), RESULT(end, "End"),
       RESULT(exit_code, "ExitCode"), RESULT(output, "Output"));
RECORD_LIST(log_shape, result_shape);
RECORD(health_shape, struct health, RECORD_FIELD(struct health, status, "Status", .always = true),
       RECORD_FIELD(struct health, failures, "FailingStreak", .always = true),
       RECORD_NESTED(struct health, log, "Log", log_shape, .always = true));

struct health_check health_choose(struct arena *arena, const struct request *request,
				  const struct facts *facts)
{
	struct health_check check = request->podman.health, image = { 0 };
	struct err err;

	if (!check.test.len && facts->image && facts->image->config.healthcheck &&
	    record_read(arena, "the image's Healthcheck", &image_shape, facts->image->config.healthcheck,
			&image, &err) < 0) {
		say("%s, so no check is run; give one with --health-cmd", err.cause);
		return check;
	}
	check.test = check.test.len ? check.test : image.test;
	if (check.test.len < 2 || streq(check.test.items[0], "NONE"))
		check.test = (struct strlist){ 0 };
	check.interval_ms = MAX(check.interval_ms ?: image.interval_ms / NS_PER_MS ?: DEFAULT_MS, INTERVAL_MS_MIN);
	check.timeout_ms = check.timeout_ms ?: image.timeout_ms / NS_PER_MS ?: DEFAULT_MS;
	check.start_period_ms = check.start_period_ms ?: image.start_period_ms / NS_PER_MS;
	check.retries = check.retries ?: image.retries ?: DEFAULT_RETRIES;
	return check;
}

struct health health_read(struct arena *arena, const struct state *state)
{
	struct health health = { state->checked && state->started_ns ? "starting" : "" };
	struct doc *root;
	struct err ignored;

	if (state->checked && json_read(arena, AT_FDCWD, path_join(arena, state->path, HEALTH_FILE), FILE_MAX,
					&root, &ignored) == 0)
		record_read(arena, HEALTH_FILE, &health_shape, root, &health, &ignored);
	return health;
}

struct doc *health_to_doc(struct arena *arena, struct doc *parent, const char *key,
			  const struct health *health)
{
	return record_write(arena, parent, key, &health_shape, health);
}

int health_note(struct arena *arena, const struct state *state, const struct health_check *check,
		struct health_result result, struct health *health, struct err *err)
{
	auto_fd int folder = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", state->path);
	*health = health_read(arena, state);
	const char *before = health->status;
	bool early = streq(before, "starting") &&
		     (state_now() - state->started_ns) / NS_PER_MS < check->start_period_ms;

	health->failures = !result.exit_code ? 0 : health->failures + !early;
	health->status = !result.exit_code		      ? "healthy"
			 : health->failures >= check->retries ? "unhealthy"
							      : before;
	vec_push(arena, &health->log, result);
	for (; health->log.len > RESULTS_KEPT; health->log.len--)
		health->log.items++;
	TRY(file_replace(folder, HEALTH_FILE,
			 json_format(arena, health_to_doc(arena, NULL, NULL, health), false), 0600, err));
	if (!streq(before, health->status))
		events_post(state, "health_status", health->status);
	return 0;
}

static void check_once(const struct health_timer *timer)
{
	const char *argv[] = { "/proc/self/exe", "healthcheck", "run", timer->id, NULL };
	struct err ignored;
	pid_t pid = process_spawn(argv, NULL, (const int[]){ -1, -1, -1 }, 3, &ignored);
	auto_fd int checker = pid < 0 ? -1 : process_open(pid);

	if (pid < 0)
		return;
	if (checker >= 0)
		TEMP_FAILURE_RETRY(
			poll((struct pollfd[]){ { checker, POLLIN }, { timer->stop, POLLIN } }, 2, -1));
	kill(pid, SIGKILL);
	process_wait(pid);
}

static void *tick(void *context)
{
	const struct health_timer *timer = context;

	do
		check_once(timer);
	while (poll(&(struct pollfd){ timer->stop, POLLIN }, 1, (int)MIN(timer->interval_ms, INT_MAX)) <= 0);
	return NULL;
}

int health_timer_start(struct health_timer *timer, struct err *err)
{
	timer->stop = eventfd(0, EFD_CLOEXEC);
	int r = timer->stop < 0 ? err_set(err, errno, "time the health check")
				: thread_start(&timer->thread, tick, timer, err);

	timer->ticking = r == 0;
	if (r < 0)
		fd_close(&timer->stop);
	return r;
}

void health_timer_stop(struct health_timer *timer)
{
	if (!timer->ticking)
		return;
	eventfd_write(timer->stop, 1);
	pthread_join(timer->thread, NULL);
	fd_close(&timer->stop);
	timer->ticking = false;
}
