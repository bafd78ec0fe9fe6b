#include "runtime/launch/observer.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/sandbox/lookups.h"
#include "runtime/survey/paths/lesson.h"

enum {
	LINKS_MAX = 40,
	STEPS_MAX = 1024,
	SCRIPT_LINE_MAX = 256,
	NOTE_GAP = '!' /* in place of a sighting's kind: the rest says why paths may be lacking */
};

/* The notes are strings that end in a NUL: an enum sighting, and then a path. */
struct watch {
	const struct files_facts *files;
	int notes;
	struct arena arena, scratch;
	struct text_set noted;
	int root; /* the sandbox's, once a process has shown it */
	struct stat root_id;
	unsigned long calls;
};

/* A path, followed inside the sandbox for as long as it leads somewhere. */
struct way {
	const char *done; /* link-free; if `missing`, its last name is not there */
	char *rest;
	bool missing, planted;
	struct stat about;
};

static void note(struct watch *watch, char kind, const char *text)
{
	if (kind != NOTE_GAP && watch->noted.texts.len >= SIGHTINGS_MAX) {
		kind = NOTE_GAP;
		text = arena_printf(&watch->scratch, "the command missed more than the limit of %d",
				    SIGHTINGS_MAX);
	}
	const char *line = arena_printf(&watch->scratch, "%c%s", kind, text);

	if (text_set_has(&watch->noted, line))
		return;
	text_set_add(&watch->arena, &watch->noted, line);
	if (fd_write_all(watch->notes, line, strlen(line) + 1) < 0)
		_exit(EXIT_HEDGEROW);
}

static const char *link_text(struct watch *watch, int dir, const char *path)
{
	char text[PATH_MAX];
	ssize_t len = readlinkat(dir, path, text, sizeof(text));

	return len > 0 ? arena_copy(&watch->scratch, text, (size_t)len) : NULL;
}

static bool may_be_planted(const struct watch *watch, const char *link)
{
	const struct place *place = view_lookup(&watch->files->view, link);

	if (place->kind == KIND_LINK && place->mounted && streq(place->path, link))
		return false;
	return (place->access != ACCESS_READ && place->access != ACCESS_HIDDEN) ||
	       path_within(link, watch->files->workspace);
}

/* Returns false if the path leads to nothing that a rule could show. */
static bool follow(struct watch *watch, struct way *way, bool follows)
{
	for (unsigned links = 0, steps = 0; way->rest && !way->missing;) {
		const char *next = path_absolute(&watch->scratch, way->done, strsep(&way->rest, "/"));

		if ((path_is_kernels(next) && !streq(next, "/dev")) || links > LINKS_MAX ||
		    ++steps > STEPS_MAX)
			return false;
		way->missing =
			fstatat(watch->root, next + 1, &way->about, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
		if (way->missing || !S_ISLNK(way->about.st_mode) || (!way->rest && !follows)) {
			way->done = next;
			continue;
		}
		const char *target = link_text(watch, watch->root, next + 1) ?: ".";

		links++;
		way->planted |= may_be_planted(watch, next);
		way->done = target[0] == '/' ? "/" : way->done;
		way->rest = arena_printf(&watch->scratch, "%s%s%s", target, way->rest ? "/" : "",
					 way->rest ?: "");
	}
	return true;
}

/* A new file counts for the host's folder that would have held it. */
static void note_write(struct watch *watch, const struct place *place, const char *path)
{
	if (access_shows_host(place->access) &&
	    (place->access != ACCESS_READ || place->rule->rank != RANK_POLICY))
		return;
	/* Python tries this beside each module, and does as well without. */
	if (strstr(path, "/__pycache__"))
		return;
	while (access(path, F_OK) < 0 && !streq(path, "/"))
		path = path_parent(&watch->scratch, path);
	note(watch, SEEN_WRITTEN, path);
}

/* Whether what the sandbox has at the end of WAY only stands in for the host's. */
static bool is_stand_in(const struct watch *watch, const struct way *way, enum lookup_aim aim)
{
	const struct place *place = view_lookup(&watch->files->view, way->done);

	if (access_shows_host(place->access))
		return aim == AIM_CONNECT && way->about.st_ctim.tv_sec <= watch->files->began.tv_sec &&
		       (way->about.st_ctim.tv_sec < watch->files->began.tv_sec ||
			way->about.st_ctim.tv_nsec <= watch->files->began.tv_nsec);
	if (S_ISDIR(way->about.st_mode) && view_mount_below(&watch->files->view, way->done))
		return aim == AIM_READ;
	return place->access == ACCESS_HIDDEN && !S_ISLNK(way->about.st_mode);
}

static void note_miss(struct watch *watch, const struct way *way, const char *path)
{
	if (access(path, F_OK) == 0)
		note(watch, way->planted ? SEEN_BY_LINK : SEEN_SOUGHT, path);
}

/* Returns the link-free path if the sandbox has a regular file there. */
static const char *look_up(struct watch *watch, const char *path, enum lookup_aim aim, bool follows)
{
	struct way way = { "/", arena_strdup(&watch->scratch, path) };

	if (!follow(watch, &way, follows))
		return NULL;
	const struct place *place = view_lookup(&watch->files->view, way.done);
	char *whole = arena_printf(&watch->scratch, "%s%s%s", way.done, way.rest ? "/" : "", way.rest ?: "");
	const char *up = strstr(whole, "/../");

	if (aim == AIM_WRITE) {
		note_write(watch, place, path_absolute(&watch->scratch, "/", whole));
	} else if (way.missing ? !access_shows_host(place->access) : is_stand_in(watch, &way, aim)) {
		note_miss(watch, &way, whole);
		/* ".." leads only out of a folder that is there. */
		if (up && access(whole, F_OK) == 0)
			note_miss(watch, &way, arena_copy(&watch->scratch, whole, (size_t)(up - whole)));
	}
	return !way.missing && S_ISREG(way.about.st_mode) ? way.done : NULL;
}

/* The kernel opens a script's interpreter with no call that a filter would see. */
static void look_up_interpreter(struct watch *watch, const char *program)
{
	auto_fd int fd = inroot_open(watch->root, program, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	char line[SCRIPT_LINE_MAX + 1] = "";

	if (fd < 0 || pread(fd, line, SCRIPT_LINE_MAX, 0) < 0 || !text_after(line, "#!"))
		return;
	char *rest = line + 2 + strspn(line + 2, " \t");

	if (rest[0] == '/')
		look_up(watch, strsep(&rest, " \t\n"), AIM_RUN, true);
}

/* A process with a root of its own means other things by its paths. */
static bool has_our_root(struct watch *watch, pid_t pid)
{
	const char *root = arena_printf(&watch->scratch, "/proc/%d/root", pid);
	struct stat about;

	if (watch->root < 0 && stat(root, &watch->root_id) == 0)
		watch->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return watch->root >= 0 && stat(root, &about) == 0 && same_file(&about, &watch->root_id);
}

static const char *start_of(struct watch *watch, const struct lookup *lookup)
{
	if (lookup->path[0] == '/')
		return "/";
	return link_text(watch, AT_FDCWD,
			 lookup->dir == AT_FDCWD
				 ? arena_printf(&watch->scratch, "/proc/%d/cwd", lookup->pid)
				 : arena_printf(&watch->scratch, "/proc/%d/fd/%d", lookup->pid, lookup->dir));
}

static void observe(struct watch *watch, const struct lookup *lookup)
{
	/* The first call is our own exec of the command, from memory that is closed to us. */
	if (watch->calls++ && lookup->unreadable)
		note(watch, NOTE_GAP, "this system does not let hedgerow read the calls of some process");
	const char *start = lookup->path[0] ? start_of(watch, lookup) : NULL;

	if (!start || start[0] != '/' || !has_our_root(watch, lookup->pid))
		return;
	const char *file =
		look_up(watch, path_from(&watch->scratch, start, lookup->path), lookup->aim, lookup->follows);

	if (file && lookup->aim == AIM_RUN)
		look_up_interpreter(watch, file);
}

static int serve(struct watch *watch, int channel, int listener)
{
	struct pollfd fds[] = { { channel, POLLIN }, { listener, POLLIN } };
	struct lookup lookup;

	lookups_hurry(listener);
	while (TEMP_FAILURE_RETRY(poll(fds, ARRAY_LEN(fds), -1)) > 0) {
		if (fds[0].revents || !(fds[1].revents & POLLIN))
			return 0;
		int r = lookups_next(listener, &lookup);

		if (r == -ENOENT)
			continue;
		TRY(r);
		observe(watch, &lookup);
		lookups_continue(listener, &lookup);
		arena_free(&watch->scratch);
	}
	return -errno;
}

static int watch_run(struct watch *watch, int channel)
{
	auto_msg struct msg msg = { 0 };

	if (msg_receive(channel, &msg) < 0)
		return 0;
	int code = *(const int *)msg.body;

	if (!code)
		return serve(watch, channel, msg.fds[0]);
	note(watch, NOTE_GAP,
	     code == EBUSY
		     ? "none could be watched, as another seccomp listener is in force; learn outside it"
		     : arena_printf(&watch->scratch, "the kernel refused a seccomp listener: %s",
				    strerror(code)));
	return 0;
}

int observer_start(struct observer *observer, const struct files_facts *files, struct err *err)
{
	observer->notes = memfd_create("paths", MFD_CLOEXEC);
	if (observer->notes < 0)
		return err_set(err, errno, "make a file for the paths that the command looks for");
	struct child_options options = { "the observer of paths", CHILD_OWN_SESSION | CHILD_NULL_STDIO,
					 CHILD_KEEP(observer->notes), .title = "hedgerow-observer",
					 .needs = files };
	pid_t pid = child_fork(&options, &observer->channel, err);

	if (pid == 0)
		_exit(watch_run(&(struct watch){ files, observer->notes, .root = -1 }, observer->channel) <
		      0);
	TRY(pid);
	observer->pid = pid;
	return 0;
}

void observer_finish(struct observer *observer, const struct files_facts *files, struct path_lesson *lesson)
{
	struct strlist sightings = { 0 };
	struct bytes notes = { "", 0 };
	struct err err;

	if (!observer->pid)
		return;
	shutdown(observer->channel, SHUT_WR);
	if (process_wait(observer->pid) != 0)
		lesson->gap = "the observer of paths died, and the command's calls failed from then on";
	if (lseek(observer->notes, 0, SEEK_SET) < 0 ||
	    file_read_fd(lesson->arena, observer->notes, "the notes", (size_t)SIGHTINGS_MAX * 2 * PATH_MAX,
			 &notes, &err) < 0)
		lesson->gap = "the observer's notes could not be read";
	for (const char *at = notes.data; at < notes.data + notes.len; at += strlen(at) + 1) {
		if (*at == NOTE_GAP)
			lesson->gap = at + 1;
		else
			vec_push(lesson->arena, &sightings, at);
	}
	files_learn(files->survey, &sightings, lesson);
	fd_close(&observer->channel);
	fd_close(&observer->notes);
}
