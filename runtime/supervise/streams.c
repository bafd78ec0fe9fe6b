/* The command's stdio. A stream is the user's own descriptor, unless something has to stand in between. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "runtime/supervise/internal.h"

static bool needs_pump(const struct supervision *supervision, int fd)
{
	const struct launch *launch = &supervision->start.launch;
	struct stat about;

	if (supervision->output.redact || supervision->output.max_bytes || supervision->log ||
	    supervision->muted || supervision->may_lose_reader)
		return true;
	if (!launch->native || launch->bare)
		return false;
	/* The command never holds a terminal of the user's, and another id could not open a file as
	 * /dev/stdout. */
	return isatty(fd) ||
	       (launch_changes_user(launch) && fstat(fd, &about) == 0 && S_ISREG(about.st_mode));
}

static bool outputs_are_one(void)
{
	struct stat out, err;

	return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && same_file(&out, &err);
}

static int make_pipe(int *read_end, int *write_end, struct err *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe for the command");
	*read_end = ends[0];
	*write_end = ends[1];
	return 0;
}

static int plan_input(struct streams *streams, const struct supervision *supervision, struct err *err)
{
	if (supervision->no_stdin) {
		streams->inner[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
		return streams->inner[0] < 0 ? err_set(err, errno, "open /dev/null") : 0;
	}
	if (!supervision->start.launch.native || !isatty(STDIN_FILENO))
		return 0;
	TRY(make_pipe(&streams->inner[0], &streams->input.to, err));
	streams->input.from = STDIN_FILENO;
	return fcntl(streams->input.to, F_SETFL, O_NONBLOCK) < 0 ? err_set(err, errno, "set up a pipe") : 0;
}

int streams_plan(struct streams *streams, struct supervision *supervision, const struct terminal *terminal,
		 struct err *err)
{
	*streams = (struct streams){
		.out = { supervision, STDOUT_FILENO, -1, STDOUT_FILENO },
		.err = { supervision, STDERR_FILENO, -1, STDERR_FILENO },
		.screen = { supervision, STDOUT_FILENO, -1, terminal->output, .screen = &streams->shown },
		.shown.lock = PTHREAD_MUTEX_INITIALIZER,
		.inner = { -1, -1, -1 },
		.input = { .from = -1, .to = -1 },
	};
	int *stdio = supervision->start.launch.stdio;

	if (!(terminal->mask & 1))
		TRY(plan_input(streams, supervision, err));
	if (!(terminal->mask & 2) && needs_pump(supervision, STDOUT_FILENO))
		TRY(make_pipe(&streams->out.from, &streams->inner[1], err));
	/* One pipe keeps the order of the two streams, where nothing needs to tell them apart. */
	bool merged = streams->inner[1] >= 0 && !supervision->log && !supervision->muted &&
		      !supervision->output.max_bytes && outputs_are_one();

	if (!merged && !(terminal->mask & 4) && needs_pump(supervision, STDERR_FILENO))
		TRY(make_pipe(&streams->err.from, &streams->inner[2], err));
	for (int fd = 0; fd < 3; fd++)
		stdio[fd] = streams->inner[fd] >= 0 ? streams->inner[fd] : fd;
	if (merged)
		stdio[2] = stdio[1];
	return 0;
}

static int deliver(void *context, const char *bytes, size_t len)
{
	const struct stream *stream = context;

	if (stream->supervision->log)
		stream->supervision->log(stream->supervision->context, stream->number, bytes, len);
	int r = stream->supervision->muted & 1u << stream->number ? 0
		: stream->screen ? screen_write(stream->screen, stream->to, bytes, len)
				 : fd_write_all(stream->to, bytes, len);

	return stream->supervision->may_lose_reader ? 0 : r;
}

static int start_stream(struct stream *stream, struct terminal *observer, struct err *err)
{
	static const struct strlist none;
	const struct supervision *supervision = stream->supervision;
	struct pump_options options = {
		.from = fd_take(&stream->from),
		.sink = deliver,
		.context = stream,
		.secrets = !supervision->output.redact ? NULL
			   : supervision->secrets      ? supervision->secrets
						       : &none,
		.max_bytes = supervision->output.max_bytes,
		.observe = observer ? terminal_observe : NULL,
		.observer = observer,
	};

	return options.from < 0 ? 0 : pump_start(&stream->pump, &options, err);
}

int streams_start(struct streams *streams, struct terminal *terminal, struct err *err)
{
	array_each(fd, streams->inner)
		fd_close(fd);
	if (terminal->master >= 0 && (streams->screen.from = fcntl(terminal->master, F_DUPFD_CLOEXEC, 3)) < 0)
		return err_set(err, errno, "set up the sandbox's terminal");
	TRY(start_stream(&streams->out, NULL, err));
	TRY(start_stream(&streams->err, NULL, err));
	return start_stream(&streams->screen, terminal, err);
}

void streams_release(const struct streams *streams, const struct terminal *terminal, bool keep_input)
{
	auto_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null >= 0 && !keep_input && !(terminal->mask & 1) && streams->input.from < 0)
		dup2(null, STDIN_FILENO);
	if (null >= 0 && !streams->out.pump && !(terminal->mask & 2))
		dup2(null, STDOUT_FILENO);
}

static void tell_cut(const struct stream *stream, const char *name, struct notices *notices)
{
	if (stream->cut)
		notices_post(notices, arena_printf(&notices->arena,
						   "%" PRIu64
						   " bytes of %s were cut (output.max_bytes is %" PRIu64 ")",
						   stream->cut, name, stream->supervision->output.max_bytes));
}

void streams_finish(struct streams *streams, struct notices *notices)
{
	array_each(fd, streams->inner)
		fd_close(fd);
	fd_close(&streams->input.to);
	struct stream *const all[] = { &streams->out, &streams->screen, &streams->err };

	array_each(each, all) {
		(*each)->cut = (*each)->pump ? pump_finish(ptr_take((*each)->pump)) : 0;
		fd_close(&(*each)->from);
	}
	tell_cut(&streams->out, "stdout", notices);
	tell_cut(&streams->screen, "the terminal's output", notices);
	tell_cut(&streams->err, "stderr", notices);
}
