#include "runtime/redact/pump.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "runtime/redact/redact.h"
#include "runtime/redact/thread.h"

enum {
	CHUNK = 65536,
	/* The most that a pipe holds. What comes beyond it at the end is from a writer that lives on. */
	DRAIN_MAX = 1 << 20,
	/* A terminal's echo must feel immediate; a pipe can wait for a slow writer's next piece. */
	PAUSE_TERMINAL_MS = 30,
	PAUSE_PIPE_MS = 250,
};

struct pump {
	struct pump_options options;
	struct arena arena;
	struct redactor *redactor;
	pthread_t thread;
	int finishing, pause_ms;
	bool broken;
	uint64_t delivered, cut;
	size_t gathered;
	char in[CHUNK], out[CHUNK];
};

/* The cap comes after redaction, so that it never cuts a secret into a part that is no longer recognised. */
static void deliver(struct pump *pump, const char *bytes, size_t len)
{
	const struct pump_options *options = &pump->options;

	if (options->max_bytes && len > options->max_bytes - pump->delivered) {
		pump->cut += len - (options->max_bytes - pump->delivered);
		len = options->max_bytes - pump->delivered;
	}
	if (!len || pump->broken)
		return;
	pump->delivered += len;
	if (options->observe)
		options->observe(options->observer, bytes, len);
	pump->broken = (options->sink ? options->sink(options->context, bytes, len)
				      : fd_write_all(options->to, bytes, len)) < 0;
}

static void flush(struct pump *pump)
{
	deliver(pump, pump->out, pump->gathered);
	pump->gathered = 0;
}

static void gather(void *context, const char *bytes, size_t len)
{
	struct pump *pump = context;

	if (len > CHUNK / 4 || len > CHUNK - pump->gathered)
		flush(pump);
	if (len > CHUNK / 4) {
		deliver(pump, bytes, len);
		return;
	}
	memcpy(pump->out + pump->gathered, bytes, len);
	pump->gathered += len;
}

/* Returns the bytes read, or -1 at the end, which a pty gives as EIO. */
static ssize_t carry(struct pump *pump)
{
	ssize_t got = read(pump->options.from, pump->in, CHUNK);

	if (got <= 0)
		return got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
	if (pump->redactor)
		redactor_feed(pump->redactor, pump->in, (size_t)got);
	else
		deliver(pump, pump->in, (size_t)got);
	return got;
}

static void carry_all(struct pump *pump)
{
	struct pollfd watch[] = { { pump->options.from, POLLIN }, { pump->finishing, POLLIN } };

	for (size_t drained = 0; !pump->broken && drained <= DRAIN_MAX; flush(pump)) {
		bool finishing = watch[1].revents,
		     waiting = pump->redactor && redactor_waiting(pump->redactor);
		int ready = TEMP_FAILURE_RETRY(poll(watch, 2, waiting ? pump->pause_ms : -1));
		ssize_t got = ready > 0 && watch[0].revents ? carry(pump) : 0;

		if (ready < 0 || got < 0 || (finishing && !got))
			return;
		if (!ready && waiting)
			redactor_pause(pump->redactor);
		drained += finishing ? (size_t)got : 0;
	}
}

static void *run(void *context)
{
	struct pump *pump = context;

	carry_all(pump);
	if (pump->redactor)
		redactor_end(pump->redactor);
	flush(pump);
	if (pump->broken)
		fd_close(&pump->options.from);
	return NULL;
}

static void pump_free(struct pump *pump)
{
	fd_close(&pump->options.from);
	fd_close(&pump->finishing);
	arena_free(&pump->arena);
	free(pump);
}

int pump_start(struct pump **started, const struct pump_options *options, struct err *err)
{
	/* Not from the arena, which would touch every page of the buffers. */
	struct pump *pump = malloc(sizeof(*pump));

	if (!pump) {
		close(options->from);
		return err_set(err, ENOMEM, "carry the command's output");
	}
	memset(pump, 0, offsetof(struct pump, in));
	pump->options = *options;
	pump->finishing = eventfd(0, EFD_CLOEXEC);
	int r = pump->finishing < 0 ? err_set(err, errno, "create an eventfd") : 0;

	if (options->secrets) {
		pump->redactor = redactor_new(&pump->arena, options->secrets, gather, pump);
		pump->pause_ms = isatty(options->from) ? PAUSE_TERMINAL_MS : PAUSE_PIPE_MS;
	}
	if (r == 0)
		r = thread_start(&pump->thread, run, pump, err);
	if (r < 0)
		pump_free(pump);
	else
		*started = pump;
	return r;
}

uint64_t pump_finish(struct pump *pump)
{
	eventfd_write(pump->finishing, 1);
	pthread_join(pump->thread, NULL);
	uint64_t cut = pump->cut;

	pump_free(pump);
	return cut;
}
