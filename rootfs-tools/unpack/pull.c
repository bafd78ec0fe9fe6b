/* Fetching from a registry. skopeo does that, so its logins, mirrors and signature policy apply. */
#include <signal.h>
#include <strings.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/unpack/ingest.h"
#include "spec/net/upstream.h"

struct skopeo {
	struct strlist argv;
	int out, complaints;
};

/* Go reads no ALL_PROXY. Its socks5:// sends names, and older versions know no socks5h://. */
static void name_proxy(bool plain, const char *variable)
{
	auto_arena struct arena arena = { 0 };
	const char *name = upstream_variable(plain, getenv), *url = name ? getenv(name) : NULL;

	/* As for curl, the other scheme's proxy does not stand in. */
	if (!url || (strcasecmp(name, variable) != 0 && strcasecmp(name, "ALL_PROXY") != 0))
		return;
	url += strspn(url, " \t");
	if (strncasecmp(url, "socks5h:", strlen("socks5h:")) == 0)
		url = arena_printf(&arena, "socks5%s", strchr(url, ':'));
	setenv(variable, text_trim(arena_strdup(&arena, url)), 1);
}

static int become_skopeo(void *context, int channel, struct err *err)
{
	const struct skopeo *skopeo = context;

	(void)channel;
	signal(SIGPIPE, SIG_DFL);
	name_proxy(false, "HTTPS_PROXY");
	name_proxy(true, "HTTP_PROXY");
	if (dup2(skopeo->out, STDOUT_FILENO) >= 0 && dup2(skopeo->complaints, STDERR_FILENO) >= 0)
		execvp(skopeo->argv.items[0], (char **)skopeo->argv.items);
	err_set(err, errno, "run skopeo");
	return err_remedy(err, "install the skopeo package, or use 'hedgerow load'");
}

static int read_back(struct ingest *ingest, int fd, struct bytes *text)
{
	lseek(fd, 0, SEEK_SET);
	return file_read_fd(ingest->arena, fd, "skopeo's output", IMAGE_JSON_MAX, text, ingest->err);
}

/* With OUTPUT NULL, what skopeo prints is progress. */
static int run_skopeo(struct ingest *ingest, struct strlist argv, struct bytes *output)
{
	auto_fd int out =
		output || ingest->quiet ? memfd_create("out", MFD_CLOEXEC) : fcntl(2, F_DUPFD_CLOEXEC, 3);
	auto_fd int complaints = memfd_create("complaints", MFD_CLOEXEC);
	struct skopeo skopeo = { argv, out, complaints };
	struct work work = { "skopeo", NULL, become_skopeo, &skopeo, (int[]){ out, complaints }, 2 };
	struct worker worker;
	struct bytes text;

	if (out < 0 || complaints < 0)
		return err_set(ingest->err, errno, "collect skopeo's output");
	TRY(worker_start(&worker, &work, ingest->err));
	int r = worker_finish(&worker, ingest->err);

	if (r == 0)
		return output ? read_back(ingest, out, output) : 0;
	TRY(read_back(ingest, complaints, &text));
	struct strlist lines = strlist_split(ingest->arena, text.data, '\n');
	const char *last = lines.len ? lines.items[lines.len - 1] : NULL,
		   *cause = last ? strstr(last, "msg=") : NULL;

	return last ? err_msg(ingest->err, EIO, "skopeo says %s", cause ? cause + strlen("msg=") : last) : r;
}

/* SIDE is "src-" for the copy command, and empty for inspect. */
static struct strlist command_line(struct arena *arena, const struct helper_job *job, const char *command,
				   const char *side)
{
	struct strlist argv = { 0 }, platform = strlist_split(arena, job->platform ?: "", '/');
	const struct pair parts[] = { { "os", job->os }, { "arch", job->arch }, { "variant", job->variant } };
	const struct pair options[] = { { "authfile", job->authfile },
					{ "cert-dir", job->cert_dir },
					{ "tls-verify", job->tls_verify } };

	vec_push(arena, &argv, "skopeo");
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (parts[i].value || i < platform.len)
			vec_push(arena, &argv,
				 arena_printf(arena, "--override-%s=%s", parts[i].key,
					      parts[i].value ?: platform.items[i]));
	if (job->signature_policy)
		vec_push(arena, &argv, arena_printf(arena, "--policy=%s", job->signature_policy));
	vec_push(arena, &argv, command);
	array_each(option, options)
		if (option->value)
			vec_push(arena, &argv,
				 arena_printf(arena, "--%s%s=%s", side, option->key, option->value));
	return argv;
}

/* Returns 1 if NAME already stands for the image that the registry has. */
static int is_current(struct ingest *ingest, const struct helper_job *job, const char *name)
{
	struct strlist argv = command_line(ingest->arena, job, "inspect", "");
	struct image_match match;
	struct digest digest;
	struct bytes config = { 0 };

	strlist_add_all(ingest->arena, &argv,
			(const char *[]){ "--config", "--raw",
					  arena_printf(ingest->arena, "docker://%s", name), NULL });
	TRY(run_skopeo(ingest, argv, &config));
	TRY(sha256_bytes(config, &digest, ingest->err));
	return image_index_find(ingest->arena, &ingest->store.index, name, &match, ingest->err) == 0 &&
	       streq(match.image->id, digest.hex);
}

static int fetch(struct ingest *ingest, const struct helper_job *job, const char *name)
{
	struct arena *arena = ingest->arena;
	const char *folder = arena_printf(arena, "%s/%s/download", ingest->store.path, ingest->work.path);
	struct strlist argv = command_line(arena, job, "copy", "src-");
	int current = job->if_newer ? is_current(ingest, job, name) : 0;

	if (current)
		return current;
	vec_push(arena, &argv, arena_printf(arena, "docker://%s", name));
	vec_push(arena, &argv, arena_printf(arena, "dir:%s", folder));
	if (!ingest->quiet)
		say("pulling %s", name);
	TRY(run_skopeo(ingest, argv, NULL));
	TRY(load_images(ingest, folder, folder, &(struct strlist){ &name, 1 }));
	/* The download is not worth the wait for the disk that follows. */
	TRY(tree_remove(AT_FDCWD, folder, ingest->err));
	TRY(ingest_commit(ingest));
	puts(ingest->images.items[0].stored.id);
	return 0;
}

int verb_pull(struct ingest *ingest, const struct helper_job *job)
{
	return fetch(ingest, job, job->source) < 0 ? err_prefix(ingest->err, "cannot pull %s", job->source)
						   : 0;
}
