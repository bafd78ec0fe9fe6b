/* Decides whether the copies are current, and if not, runs hedgerow-settings and answers its questions. */
#include "runtime/launch/settings.h"

#include <sys/file.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/launch/settings_record.h"
#include "spec/settings/filter.h"

#define HELPER "hedgerow-settings"

struct sync {
	struct arena *arena; /* for this call only */
	const struct settings_job *job;
	struct strlist entering, warnings; /* the first holds the words of job->carry, if there is one */
	const char *key, *record;
};

static const char *record_name(struct arena *arena, const char *name)
{
	return name ? arena_printf(arena, "settings.%s.record",
				   settings_digest(arena, (struct bytes){ name, strlen(name) }))
		    : SETTINGS_RECORD;
}

static void describe_carry(struct sync *sync)
{
	sync->entering = carry_format(sync->arena, sync->job->carry);
	sync->key = arena_printf(sync->arena, "%s\n%s", sync->key,
				 strlist_join(sync->arena, &sync->entering, "\n"));
}

static void describe_job(struct sync *sync)
{
	const struct settings_job *job = sync->job;

	sync->key = arena_printf(sync->arena, HEDGEROW_VERSION " %u:%u %s%s", job->owner, job->group,
				 job->home, job->ssh_agent ? "\nssh_agent" : "");
	sync->record = record_name(sync->arena, job->name);
	if (job->carry)
		describe_carry(sync);
	for (const char *const *name = settings_variables; *name && !job->carry; name++) {
		const char *value = settings_getenv(job->environ, *name);
		bool enters = value && job->enters(job->context, *name);

		if (enters)
			vec_push(sync->arena, &sync->entering, *name);
		if (value)
			sync->key =
				arena_printf(sync->arena, "%s\n%d %s=%s", sync->key, enters, *name, value);
	}
}

static char answer(const struct settings_job *job, enum note_kind kind, const char *subject)
{
	if (kind == NOTE_ACCESS)
		return (char)('0' + job->access(job->context, subject));
	if (job->enters(job->context, subject))
		return '0' + SETTINGS_ENTERS;
	return settings_getenv(job->environ, subject) ? '0' + SETTINGS_WITHHELD : '0' + SETTINGS_UNSET;
}

/* Whatever a command has put in a copy's place is an edit, and lasts. */
static bool was_deleted(const struct settings_job *job, const char *path)
{
	auto_fd int fd = open_no_links(job->project_home, path, O_PATH | O_NOFOLLOW, 0);

	return fd == -ENOENT;
}

static bool still_holds(const struct sync *sync, const struct settings_note *note)
{
	struct settings_stamp stamp;
	struct stat about;

	switch (note->kind) {
	case NOTE_KEY:
		return streq(note->subject, sync->key);
	case NOTE_STAMP:
		settings_stamp(note->subject, &about, &stamp);
		return streq(stamp.text, note->value);
	case NOTE_ACCESS:
	case NOTE_VARIABLE:
		return answer(sync->job, note->kind, note->subject) == note->value[0];
	case NOTE_COPY:
		return sync->job->carry || !was_deleted(sync->job, note->subject);
	case NOTE_INSIDE:
		return streq(settings_stamp_inside(sync->job->project_home, note->subject).text, note->value);
	default:
		return note->kind == NOTE_WARNING || note->kind == NOTE_TRUST || note->kind == NOTE_BASE ||
		       note->kind == NOTE_TOLD;
	}
}

static bool is_absent(const char *path)
{
	struct stat about;

	return stat(path, &about) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* The sources of one folder in the home come together. */
static bool host_has_none(const struct sync *sync)
{
	const char *home = sync->job->home, *folder = "";
	struct settings_sources sources =
		settings_sources(sync->arena, home, sync->job->environ, &sync->entering);
	bool folder_absent = false;

	vec_each(source, &sources) {
		const char *slash = path_within(source->from, home) && source->from[strlen(home)]
					    ? strchr(source->from + strlen(home) + 1, '/')
					    : NULL;

		if (slash && (!*folder || !path_within(source->from, folder))) {
			folder = arena_copy(sync->arena, source->from, (size_t)(slash - source->from));
			folder_absent = is_absent(folder);
		}
		if (!(slash && folder_absent) && !is_absent(source->from))
			return false;
	}
	return true;
}

static bool is_current(struct sync *sync)
{
	struct settings_record record = { 0 };
	struct err unread;

	if (settings_record_read(sync->arena, sync->job->project, sync->record, &record, &unread) == -ENOENT)
		return !sync->job->ssh_agent && !sync->job->carry && host_has_none(sync);
	if (!record.len || record.items[0].kind != NOTE_KEY)
		return false;
	vec_each(note, &record)
		if (!still_holds(sync, note))
			return false;
	vec_each(note, &record)
		if (note->kind == NOTE_WARNING)
			vec_push(sync->arena, &sync->warnings, note->subject);
	return true;
}

static int serve_helper(struct sync *sync, int channel, struct err *err)
{
	for (;;) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(channel, HELPER, &msg, err));
		if (msg.type == MSG_SETTINGS_DONE)
			return 0;
		if (msg.type == MSG_NOTICE) {
			vec_push(sync->arena, &sync->warnings, arena_strdup(sync->arena, msg.body));
			continue;
		}
		char digit = answer(sync->job, (enum note_kind)msg.body[0], msg.body + 1);

		TRY(msg_tell(channel, HELPER, MSG_SETTINGS_ANSWER, &digit, 1, -1, err));
	}
}

static int run_helper(struct sync *sync, int lock, struct err *err)
{
	const struct settings_job *job = sync->job;
	struct strlist argv = { 0 };
	const char *program;
	int ends[2];

	TRY(process_helper_path(sync->arena, HELPER, &program, err));
	strlist_add_all(sync->arena, &argv,
			(const char *[]){ program, job->home, arena_printf(sync->arena, "%u", job->owner),
					  arena_printf(sync->arena, "%u", job->group), sync->key,
					  sync->record, NULL });
	strlist_extend(sync->arena, &argv, &sync->entering);
	TRY(msg_channel(ends, err));
	int fds[] = { -1, -1, STDERR_FILENO, ends[1], job->project, job->project_home, lock };
	pid_t pid = process_spawn(argv.items, job->environ, fds, ARRAY_LEN(fds), err);

	close(ends[1]);
	int r = pid < 0 ? pid : serve_helper(sync, ends[0], err);

	close(ends[0]);
	if (pid > 0)
		process_wait(pid);
	return r;
}

static int bring_up_to_date(struct sync *sync, struct err *err)
{
	auto_fd int lock = openat(sync->job->project, "settings.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return err_set(err, errno, "lock the settings of the project's home");
	if (sync->job->ssh_agent)
		TRY(file_replace(sync->job->project, SETTINGS_HAD_AGENT, (struct bytes){ "", 0 }, 0600, err));
	return is_current(sync) ? 0 : run_helper(sync, lock, err);
}

int settings_sync(struct arena *arena, const struct settings_job *job, struct strlist *warnings,
		  struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	struct sync sync = { &scratch, job };

	describe_job(&sync);
	int r = is_current(&sync) ? 0 : bring_up_to_date(&sync, err);

	vec_each(warning, &sync.warnings)
		vec_push(arena, warnings, arena_strdup(arena, *warning));
	return r;
}

int settings_certificates(struct arena *arena, int project, struct strlist *paths, struct err *err)
{
	struct settings_record record = { 0 };
	int r = settings_record_read(arena, project, SETTINGS_RECORD, &record, err);

	vec_each(note, &record)
		if (note->kind == NOTE_TRUST)
			vec_push(arena, paths, note->subject);
	return r == -ENOENT ? 0 : r;
}
