#include "rootfs-tools/store/helper.h"

#include <stddef.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/msg.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"

/* The helper's arguments are KEY=VALUE words. */
#define KEY(member)                                 \
	{                                           \
#member "=", offsetof(struct helper_job, member), \
	_Generic(((struct helper_job *)0)->member, const char *: TEXT, struct strlist: LIST, bool: SWITCH) \
	}

enum kind {
	TEXT,
	LIST,
	SWITCH
};

static const struct {
	const char *prefix;
	size_t offset;
	enum kind kind;
} keys[] = {
	KEY(verb),
	KEY(source),
	KEY(target),
	KEY(names),
	KEY(quiet),
	KEY(changes),
	KEY(author),
	KEY(message),
	KEY(format),
	KEY(platform),
	KEY(os),
	KEY(arch),
	KEY(variant),
	KEY(authfile),
	KEY(cert_dir),
	KEY(tls_verify),
	KEY(signature_policy),
	KEY(if_newer),
	KEY(owner),
	KEY(mount_points),
	KEY(from),
	KEY(to),
	KEY(real),
	KEY(fleeting),
	KEY(overwrite),
	KEY(keep_id),
	KEY(folders),
};

static void add_arguments(struct arena *arena, const struct helper_job *job, struct strlist *argv)
{
	array_each(key, keys) {
		const void *field = (const char *)job + key->offset;
		const char *one = key->kind == TEXT				? *(const char *const *)field
				  : key->kind == SWITCH && *(const bool *)field ? ""
										: NULL;
		struct strlist values = key->kind == LIST ? *(const struct strlist *)field
							  : (struct strlist){ &one, one != NULL };

		vec_each(value, &values)
			vec_push(arena, argv, arena_printf(arena, "%s%s", key->prefix, *value));
	}
}

void helper_job_parse(struct arena *arena, char **words, struct helper_job *job)
{
	for (; *words; words++)
		array_each(key, keys) {
			const char *value = text_after(*words, key->prefix)
						    ? arena_strdup(arena, *words + strlen(key->prefix))
						    : NULL;
			void *field = (char *)job + key->offset;

			if (value && key->kind == TEXT)
				*(const char **)field = value;
			else if (value && key->kind == LIST)
				vec_push(arena, (struct strlist *)field, value);
			else if (value)
				*(bool *)field = true;
		}
}

/* NULL for our own. Of two variables with one name, getenv takes the first. */
static const char *const *environment(struct arena *arena, const char *proxy)
{
	struct strlist variables = { 0 };

	if (!proxy)
		return NULL;
	vec_push(arena, &variables, arena_printf(arena, "http_proxy=%s", proxy));
	vec_push(arena, &variables, arena_printf(arena, "https_proxy=%s", proxy));
	strlist_add_all(arena, &variables, (const char *const *)environ);
	vec_push(arena, &variables, NULL);
	return variables.items;
}

int helper_run_with(const struct helper_job *job, struct helper_fds given, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist argv = { 0 };
	int ends[2];

	TRY(process_helper_path(&arena, "hedgerow-unpack", vec_add(&arena, &argv), err));
	add_arguments(&arena, job, &argv);
	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0], theirs = ends[1];
	int fds[] = { given.in,
		      given.out,
		      2,
		      [HELPER_CHANNEL] = theirs,
		      [HELPER_FROM] = given.from.mounts,
		      given.from.users,
		      [HELPER_TO] = given.to.mounts,
		      given.to.users };
	pid_t pid = process_spawn(argv.items, environment(&arena, job->proxy), fds,
				  job->from || job->to ? ARRAY_LEN(fds) : HELPER_FROM, err);

	TRY(pid);
	fd_close(&theirs);
	return worker_finish(&(struct worker){ pid, fd_take(&ours), "the unpack helper" }, err);
}

int helper_run(const struct helper_job *job, bool silent, struct err *err)
{
	return helper_run_with(job, (struct helper_fds){ silent ? -1 : 0, silent ? -1 : 1 }, err);
}

int helper_capture(struct arena *arena, const struct helper_job *job, int in, size_t limit, struct bytes *out,
		   struct err *err)
{
	auto_fd int file = memfd_create("result", MFD_CLOEXEC);

	if (file < 0)
		return err_set(err, errno, "collect the helper's output");
	TRY(helper_run_with(job, (struct helper_fds){ in, file }, err));
	lseek(file, 0, SEEK_SET);
	return file_read_fd(arena, file, "the helper's output", limit, out, err);
}
