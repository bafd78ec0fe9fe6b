#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"
#include "runtime/cli/hedgerow/build.h"
#include "spec/policy/ceiling.h"
#include "spec/request/intercept_facts.h"

#define BUILDAH "/buildah --root=" BUILD_STORAGE " --runroot=/run/buildah --storage-driver=overlay "
/* Each step gets our /dev, so what lies there leaves no mount point in the image. */
#define STEPS_TRUST "/dev/hedgerow-ca"
#define STEPS_BUNDLE STEPS_TRUST "/bundle.pem"
/* A build straight to a folder would leave its last step out of the cache. */
#define SCRIPT                                                                                   \
	BUILDAH "build --isolation=chroot --pull-never --format=docker --iidfile=/id \"$@\" && " \
		"exec " BUILDAH "push --quiet --disable-compression \"$(cat /id)\" dir:" BUILD_RESULT

/* What buildah needs of the host. A link is made again, and the rest is mounted. */
static const char *const system_paths[] = { "/usr",
					    "/bin",
					    "/sbin",
					    "/lib",
					    "/lib64",
					    "/nix/store",
					    "/etc/ld.so.cache",
					    "/etc/ssl/certs",
					    "/etc/pki/tls/certs",
					    "/etc/pki/ca-trust/extracted",
					    "/etc/ca-certificates" };

static const struct pair own_files[] = {
	{ "/etc/passwd", "root:x:0:0::/root:/bin/sh\n" },
	{ "/etc/group", "root:x:0:\n" },
	/* It reads only images that the store has checked. */
	{ "/etc/containers/policy.json", "{\"default\":[{\"type\":\"insecureAcceptAnything\"}]}\n" },
	{ "/etc/containers/registries.conf", "" },
	{ "/tmp/.keep", "" },
	{ "/var/tmp/.keep", "" },
};

int build_root_write(const struct build_root *root, const char *path, struct bytes content)
{
	struct arena *arena = root->store->arena;

	path = path_join(arena, root->path, path + 1);
	TRY(dir_create(AT_FDCWD, path_parent(arena, path), 0755, root->store->err));
	return file_create(AT_FDCWD, path, content, 0644, root->store->err);
}

static void show(struct arena *arena, struct request *request, const char *source, const char *target)
{
	vec_push(arena, &request->podman.volumes,
		 { VOLUME_BIND, "the build", source, target, .read_only = true });
}

static int show_system(const struct build_root *root, struct request *request)
{
	struct arena *arena = root->store->arena;
	const char *trust = getenv("SSL_CERT_FILE");

	array_each(path, system_paths) {
		char link[PATH_MAX] = "";

		if (strchr(*path + 1, '/') || readlink(*path, link, sizeof(link) - 1) < 0) {
			if (access(*path, F_OK) == 0)
				show(arena, request, *path, *path);
		} else if (symlink(link, path_join(arena, root->path, *path + 1)) < 0) {
			return err_set(root->store->err, errno, "create a link in %s", root->path);
		}
	}
	if (trust && access(trust, R_OK) == 0) {
		show(arena, request, trust, "/trust.pem");
		vec_push(arena, &request->podman.env, "SSL_CERT_FILE=/trust.pem");
	}
	return 0;
}

static int find_buildah(struct arena *arena, const char **path, struct err *err)
{
	struct strlist folders = strlist_split(arena, getenv("PATH") ?: "/usr/bin", ':');

	vec_each(folder, &folders) {
		*path = path_join(arena, *folder, "buildah");
		if (**path == '/' && access(*path, X_OK) == 0)
			return 0;
	}
	err_msg(err, ENOENT, "a build needs buildah, which is not on PATH");
	return err_remedy(err, "install the buildah package");
}

static int give_settings(struct build_root *root, struct request *request, const char *variable,
			 const char *name, const char *text)
{
	struct arena *arena = root->store->arena;

	vec_push(arena, &root->arguments, arena_printf(arena, "%s=/dev%s", variable, name));
	show(arena, request, path_join(arena, root->path, name + 1), arena_printf(arena, "/dev%s", name));
	return build_root_write(root, name, (struct bytes){ text, strlen(text) });
}

/* A mount over the image's own store would stay in the image, and keep a step from updating that store. */
static int give_trust(struct build_root *root, struct request *request)
{
	struct arena *arena = root->store->arena;

	for (const char *const *name = trust_variables; *name; name++)
		vec_push(arena, &root->arguments, arena_printf(arena, "%s=" STEPS_BUNDLE, *name));
	vec_push(arena, &root->arguments,
		 "JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=" STEPS_TRUST "/cacerts");
	return give_settings(root, request, "WGETRC", "/wgetrc", "ca_certificate = " STEPS_BUNDLE "\n");
}

static int prepare_steps(struct build_root *root, struct request *request, bool intercepted)
{
	/* With one id, apt must stay root. */
	const char *apt =
		arena_printf(root->store->arena, "%s%s", root->one_id ? "APT::Sandbox::User \"root\";\n" : "",
			     intercepted ? "Acquire::https::CAInfo \"" STEPS_BUNDLE "\";\n" : "");

	TRY(intercepted ? give_trust(root, request) : 0);
	return *apt ? give_settings(root, request, "APT_CONFIG", "/apt.conf", apt) : 0;
}

static int start_command(struct build_root *root, struct request *request)
{
	struct arena *arena = root->store->arena;
	const struct network_policy *network = &request->policy.network;
	bool intercepted = net_rules_have_narrow(&network->allow) || net_rules_have_narrow(&network->deny);
	const char *program,
		*script = intercepted ? "cp -r " TRUST_DIR " " STEPS_TRUST " && " SCRIPT : SCRIPT;

	TRY(prepare_steps(root, request, intercepted));
	strlist_add_all(arena, &request->command,
			(const char *[]){ "/one-id", "/bin/sh", "-c", script, "build", NULL } +
				!root->one_id);
	if (root->one_id) {
		TRY(process_helper_path(arena, "hedgerow-one-id", &program, root->store->err));
		show(arena, request, program, "/one-id");
	}
	TRY(find_buildah(arena, &program, root->store->err));
	show(arena, request, program, "/buildah");
	return 0;
}

/* Of the policy, only what limits a command stays: nothing that it grants or passes in. */
static int narrow_policy(struct policy *policy, struct err *err)
{
	const struct policy whole = *policy;

	if (whole.ceiling && !ceiling_lets_mount(whole.ceiling))
		return ceiling_refuse(err, "nested, which a build needs");
	*policy = (struct policy){ .sources = whole.sources,
				   .loaded = whole.loaded,
				   .origins = whole.origins,
				   .item_origins = whole.item_origins,
				   .ceiling = whole.ceiling,
				   .nested = true,
				   .no_subprocess = whole.no_subprocess,
				   .network = whole.network,
				   .output = whole.output,
				   .limits = whole.limits,
				   .env.deny = whole.env.deny,
				   .filesystem = { whole.filesystem.workspace,
						   .deny_read = whole.filesystem.deny_read } };
	policy->network.publish.len = 0;
	return 0;
}

/* FNV-1a. Two contexts with one name only share a cache. */
static const char *cache_name(struct arena *arena, const char *context, const struct id_space *space)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (*context)
		hash = (hash ^ (unsigned char)*context++) * 0x100000001b3;
	return arena_printf(arena, STORE_BUILDS "/%016llx.%s", (unsigned long long)hash,
			    id_space_format(arena, space));
}

static const char *storage_of(const struct build_root *root)
{
	return arena_printf(root->store->arena, "%s" BUILD_STORAGE, root->path);
}

int build_root_create(struct store *store, const char *context, struct build_root *root,
		      struct request *request)
{
	struct id_space space = owner_space(true);

	*root = (struct build_root){ store,
				     { .dir = -1 },
				     .cache = cache_name(store->arena, context, &space),
				     id_space_size(&space) == 1 };
	TRY(store_make_folder(store->dir, STORE_WORK, store->err));
	TRY(dir_create(store->dir, STORE_BUILDS, 0700, store->err));
	TRY(work_folder_create(store, &root->work));
	root->path = arena_printf(store->arena, "%s/%s/root", store->path, root->work.path);
	array_each(file, own_files)
		TRY(build_root_write(root, file->key, (struct bytes){ file->value, strlen(file->value) }));
	/* Taking the storage keeps it from a build that runs meanwhile, and a kill leaves none half written.
	 */
	if (renameat(store->dir, root->cache, AT_FDCWD, storage_of(root)) < 0 && errno != ENOENT)
		return err_set(store->err, errno, "use the build cache in %s", store->path);
	TRY(narrow_policy(&request->policy, store->err));
	request->podman.name = arena_printf(store->arena, "build-%s", strrchr(root->work.path, '/') + 1);
	request->podman.rootfs = root->path;
	request->podman.remove = request->podman.own_rootfs = true;
	show(store->arena, request, context, BUILD_CONTEXT);
	TRY(show_system(root, request));
	return start_command(root, request);
}

void build_root_close(struct build_root *root)
{
	struct stat about;

	if (!root->store || root->work.dir < 0)
		return;
	if (root->path && lstat(storage_of(root), &about) == 0 && S_ISDIR(about.st_mode))
		renameat2(AT_FDCWD, storage_of(root), root->store->dir, root->cache, RENAME_NOREPLACE);
	fd_close(&root->work.dir);
	sweep_work(root->store);
}
