#include "runtime/cli/hedgerow/build.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/store/fetch.h"
#include "runtime/cli/hedgerow/new_image.h"
#include "runtime/container/remember.h"
#include "runtime/container/run.h"
#include "runtime/trust/typed_path.h"
#include "spec/image/dockerfile.h"
#include "spec/request/flag_values.h"

struct options {
	struct request_options run; /* first, for the policy's flags */
	struct helper_job pull;
	struct dockerfile_query query;
	struct strlist tags, passed;
	const char *file, *iidfile, *when_to_pull;
	bool quiet;
};

#define FIELD(name) offsetof(struct options, name)

static int pass_on(const struct flag_use *use)
{
	vec_push(use->arena, &((struct options *)use->target)->passed,
		 arena_printf(use->arena, "--%s=%s", use->flag->name, use->value));
	return 0;
}

/* A value that is taken from the environment stays out of buildah's command line too. */
static int add_argument(const struct flag_use *use)
{
	struct options *options = use->target;
	char *value = arena_strdup(use->arena, use->value);
	const char *name = strsep(&value, "=");

	if (value || getenv(name))
		vec_push(use->arena, &options->query.arguments, { name, value ?: getenv(name) });
	if (!value && getenv(name))
		vec_push(use->arena, &options->run.request.podman.env, name);
	return value || getenv(name) ? pass_on(use) : 0;
}

static int add_variable(const struct flag_use *use)
{
	if (!strchr(use->value, '='))
		vec_push(use->arena, &((struct options *)use->target)->run.request.podman.env, use->value);
	return pass_on(use);
}

static int set_target(const struct flag_use *use)
{
	return *use->value ? flag_string(use) ?: pass_on(use) : 0;
}

static int set_network(const struct flag_use *use)
{
	return streq(use->value, "default")
		       ? 0
		       : podman_parse_network(use->arena, use->value, use->field, use->err);
}

static const struct flag flags[] = {
	{ "tag", 't', "NAME", flag_strings, FIELD(tags), "name the image" },
	{ "file", 'f', "FILE", flag_string, FIELD(file),
	  "read this, not the folder's Containerfile or Dockerfile" },
	{ "build-arg", 0, "NAME[=VALUE]", add_argument, 0, "set an ARG" },
	{ "target", 0, "STAGE", set_target, FIELD(query.target), "build this stage, not the last" },
	{ "label", 0, "KEY=VALUE", pass_on, 0, "label the image" },
	{ "no-cache", 0, NULL, pass_on, 0, "run every step again" },
	{ "squash", 0, NULL, pass_on, 0, "make an image of one layer" },
	{ "timestamp", 0, "SECONDS", pass_on, 0, "date the image and its files" },
	{ "iidfile", 0, "FILE", flag_string, FIELD(iidfile), "write the image's id to a file" },
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "print only the id" },
	{ "pull", 0, NULL, flag_choice, FIELD(when_to_pull),
	  "fetch newer base images; also =always and =never", "missing|newer|always|never|true|false" },
	{ "authfile", 0, "FILE", flag_path, FIELD(pull.authfile), "as for pull" },
	{ "cert-dir", 0, "FOLDER", flag_path, FIELD(pull.cert_dir), "as for pull" },
	{ "tls-verify", 0, NULL, flag_string, FIELD(pull.tls_verify), "as for pull" },
	{ "policy", 0, "FILE", flag_source, 0, "take the host rules and limits of a policy" },
	{ "preset", 0, "NAME", flag_source, 0, "add those of a built-in policy" },
	{ "allow", 0, "RULE", flag_policy_key, 0, "let the steps reach a host", "network.allow" },
	{ "deny", 0, "RULE", flag_policy_key, 0, "refuse a host, even if it is allowed", "network.deny" },
	{ "audit-log", 0, "FILE", flag_checked_path, FIELD(run.request.audit_log),
	  "append every network decision, as JSON Lines" },
	{ "network", 0, "none|host", set_network, FIELD(run.request.podman),
	  "no network, or the host's without any rule" },
	{ "add-host", 0, "NAME:ADDRESS", flag_strings, FIELD(run.request.podman.add_hosts),
	  "give a name an address" },
	{ "memory", 'm', "SIZE", flag_policy_key, 0, "limit memory", "limits.memory" },
	{ "platform", 0, "OS/ARCH", flag_own_platform },
	{ "layers", 0, NULL, pass_on },
	{ "env", 0, "NAME[=VALUE]", add_variable },
	{ "unsetenv", 0, "NAME", pass_on },
	{ "ulimit", 0, "NAME=SOFT[:HARD]", pass_on },
	{ "identity-label", 0, NULL, pass_on },
	{ "omit-history", 0, NULL, pass_on },
	/* None of these changes the image. */
	{ "rm", 0, NULL, flag_holds },
	{ "force-rm", 0, NULL, flag_holds },
	{ "load", 0, NULL, flag_holds },
	{ "progress", 0, "STYLE", flag_holds },
	{ "format", 0, "FORMAT", flag_holds, .data = "docker|oci" },
	{ 0 },
};

/* Where the absolute PATH enters the context, however that is spelled, and the rest of it; or NULL. */
static const char *in_context(struct arena *arena, const char *path, const char *context)
{
	for (const char *at = path; at; at = strchr(at + 1, '/')) {
		const char *real =
			remember_path(arena, "/", arena_copy(arena, path, (size_t)(at - path) + 1));

		if (path_within(real, context))
			return path_join(arena, path_move(arena, real, context, "/"), at + 1);
	}
	return NULL;
}

static bool is_absent(const char *path)
{
	struct stat about;

	return lstat(path, &about) < 0 && errno == ENOENT;
}

static const char *find_dockerfile(struct arena *arena, const char *typed, const char *context)
{
	auto_free char *cwd = getcwd(NULL, 0);

	if (typed)
		return path_absolute(arena, is_absent(typed) || !cwd ? context : cwd, typed);
	const char *path = path_join(arena, context, "Containerfile");

	return is_absent(path) ? path_join(arena, context, "Dockerfile") : path;
}

/* The context may be a stranger's, so no link leads out of it. */
static int read_for_build(const struct invocation *call, const char *path, const char *context,
			  struct bytes *text)
{
	const char *inside = in_context(call->arena, path, context);

	if (!inside)
		return typed_path_read(call->arena, path, DOCKERFILE_MAX, text, call->err);
	auto_fd int folder = open_no_links(AT_FDCWD, context, O_PATH, 0);
	auto_fd int fd = folder < 0 ? folder : inroot_open(folder, inside, O_RDONLY | O_NONBLOCK, 0);
	struct stat about;

	if (fd < 0)
		return err_set(call->err, -fd, "read %s", path);
	/* A pipe would read as empty, and an empty list of ignored files copies everything. */
	if (fstat(fd, &about) < 0 || !S_ISREG(about.st_mode))
		return err_msg(call->err, EINVAL, "%s is not a regular file", path);
	return file_read_fd(call->arena, fd, path, DOCKERFILE_MAX, text, call->err);
}

/* Left to itself, buildah takes one that it cannot read for none, and copies everything. */
static int supply_ignored(const struct invocation *call, const struct build_root *root, const char *context,
			  const char *dockerfile)
{
	struct options *options = call->options;
	struct arena *arena = call->arena;
	const char *paths[] = { arena_printf(arena, "%s.dockerignore", dockerfile),
				arena_printf(arena, "%s.containerignore", dockerfile),
				path_join(arena, context, ".containerignore"),
				path_join(arena, context, ".dockerignore") };
	struct bytes text;

	array_each(path, paths) {
		if (is_absent(*path))
			continue;
		const char *inside = in_context(arena, *path, context);

		TRY(read_for_build(call, *path, context, &text));
		/* In the context, it may lead to a file that the policy hides. */
		vec_push(arena, &options->passed,
			 arena_printf(arena, "--ignorefile=%s%s", inside ? BUILD_CONTEXT : "",
				      inside ?: "/ignored"));
		return inside ? 0 : build_root_write(root, "/ignored", text);
	}
	return 0;
}

static struct fetch_rules pull_rules(const struct options *options)
{
	const char *when = options->when_to_pull ?: "missing";
	bool newer = streq(when, "true") || streq(when, "newer");
	struct fetch_rules rules = { !streq(when, "never"), newer || streq(when, "always"), options->pull };

	rules.job.if_newer = newer;
	rules.job.quiet = options->quiet;
	return rules;
}

/* A client of podman takes every short name for that of an image made here, and puts "localhost/" before it.
 */
static int find_base(struct store *store, const char *typed, struct fetch_rules rules,
		     struct image_match *match)
{
	const char *rest = err_as_engine ? text_after(typed, "localhost/") : NULL;
	struct err ignored;

	if (!rest || image_index_find(store->arena, &store->index, typed, match, &ignored) != -ENOENT ||
	    image_index_find(store->arena, &store->index, rest, match, &ignored) < 0)
		return fetch_image(store, typed, rules, match);
	say("there is no %s, so the build starts from the stored %s", typed, match->name ?: rest);
	return 0;
}

/* buildah pulls nothing, and has no login. It looks a name up as it was written, or with its arguments put
 * in. */
static int supply_images(const struct invocation *call, const struct build_root *root,
			 struct bytes dockerfile)
{
	struct options *options = call->options;
	struct arena *arena = call->arena;
	struct pairlist images = { 0 };
	struct image_match match;

	if (dockerfile_images(arena, dockerfile, &options->query, &images, call->err) < 0)
		return err_prefix(call->err, "%s", options->file ?: "the Dockerfile");
	vec_each(image, &images) {
		TRY(find_base(root->store, image->value, pull_rules(options), &match));
		const char *place = arena_printf(arena, "/from/%.12s", match.image->id);
		struct helper_job save = { "save",
					   "",
					   remember_path(arena, root->path, place + 1),
					   { &match.image->id, 1 },
					   true,
					   .format = "oci-dir" };

		if (access(save.target, F_OK) < 0)
			TRY(helper_run(&save, true, call->err));
		vec_push(arena, &options->passed,
			 arena_printf(arena, "--build-context=%s=docker-image://oci:%s", image->key, place));
		vec_push(
			arena, &options->passed,
			arena_printf(arena, "--build-context=%s=docker-image://oci:%s", image->value, place));
	}
	return 0;
}

static int supply(const struct invocation *call, const struct build_root *root, const char *context)
{
	struct options *options = call->options;
	struct strlist *command = &options->run.request.command;
	const char *path = find_dockerfile(call->arena, options->file, context);
	struct bytes text;

	TRY(streq(options->file ?: "", "-")
		    ? typed_path_read(call->arena, "-", DOCKERFILE_MAX, &text, call->err)
		    : read_for_build(call, path, context, &text));
	const char *line =
		arena_printf(call->arena, "ARG %s", strlist_join(call->arena, &root->arguments, " "));
	const char *given =
		root->arguments.len ? dockerfile_add_to_stages(call->arena, text.data, line) : text.data;

	TRY(build_root_write(root, BUILD_FILE, (struct bytes){ given, strlen(given) }));
	TRY(supply_ignored(call, root, context, path));
	TRY(supply_images(call, root, text));
	vec_push(call->arena, command, options->quiet ? "--quiet" : "--quiet=false");
	vec_push(call->arena, command, "--layers");
	strlist_extend(call->arena, command, &options->passed);
	strlist_add_all(call->arena, command, (const char *[]){ "--file=" BUILD_FILE, BUILD_CONTEXT, NULL });
	return 0;
}

/* In a child, since a run takes over its process's signals and streams. Returns the exit status. */
static int run_buildah(const struct invocation *call)
{
	const struct options *options = call->options;
	auto_fd int channel = -1;
	pid_t pid = child_fork(&(struct child_options){ "the build", CHILD_ALL_FDS }, &channel, call->err);

	if (pid != 0)
		return pid < 0 ? pid : process_wait(pid);
	if (options->quiet)
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
	int r = child_tie(channel, call->err)
			?: run_request(call->arena, &options->run.request, NULL, call->err);

	_exit(r < 0 ? err_report(call->err) : r);
}

static int adopt(const struct invocation *call, const struct build_root *root, const struct helper_job *job)
{
	auto_fd int result = open_no_links(root->work.dir, "root" BUILD_RESULT, O_RDONLY | O_DIRECTORY, 0);

	if (result < 0)
		return err_set(call->err, -result, "open what buildah made");
	return new_image_store(call, job, result, ((const struct options *)call->options)->iidfile);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	const char *typed = call->arguments.words.len ? call->arguments.words.items[0] : ".", *context;
	struct helper_job job = { "adopt", "-", .quiet = true };
	auto_store struct store store = STORE_INIT;
	auto_build_root struct build_root root = { 0 };

	TRY(typed_path_resolve(call->arena, typed, &context, call->err));
	if (access(arena_printf(call->arena, "%s/", context), F_OK) < 0)
		return err_set(call->err, errno, "use %s as the folder to build from", typed);
	TRY(new_image_name(call, &options->tags, &job));
	TRY(request_finish(call->arena, &options->run, call->err));
	TRY(store_open(call->arena, &store, call->err));
	TRY(build_root_create(&store, context, &root, &options->run.request));
	TRY(supply(call, &root, context));
	/* buildah has copies, so rmi need not wait for it. */
	flock(store.layers_lock, LOCK_UN);
	if (root.one_id && !options->quiet)
		say("you have no range in /etc/subuid, so every step runs as root, and root owns every new "
		    "file");
	return run_buildah(call) ?: adopt(call, &root, &job);
}

COMMAND(build, .name = "build", .also = "image build", .usage = "[FLAGS] [FOLDER]",
	.summary = "Build an image from a Dockerfile, under host rules", .flags = { flags },
	.options_size = sizeof(struct options), .max_words = 1, .run = run);
