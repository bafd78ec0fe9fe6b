/* How much of the kernel the command reaches: seccomp, Landlock, and the masks on /proc and /sys. */
#include <fnmatch.h>

#include "base/path.h"
#include "spec/compile/compile.h"
#include "spec/paths/facts.h"
#include "spec/seccomp/profile.h"

/* The sandbox never has the machine's root id, so the kernel's own checks already guard the rest of /proc. */
static const char *const masked[] = { "/proc/keys", NULL };
static const char *const read_only[] = { "/proc/sys", NULL };

/* What programs made for containers expect besides. */
static const char *const masked_in_images[] = {
	"/proc/acpi",	 "/proc/kcore", "/proc/latency_stats", "/proc/timer_list", "/proc/scsi",
	"/sys/firmware", NULL,
};
static const char *const read_only_in_images[] = { "/proc/bus", "/proc/fs", "/proc/irq",
						   "/proc/sysrq-trigger", NULL };

static unsigned choose_variant(const struct compiler *compiler)
{
	const struct policy *policy = &compiler->request->policy;
	const struct id_map *ids = &compiler->config->os.uid_mappings;
	bool image = request_has_image(compiler->request);
	bool gives_away = image || compiler->facts->uid == 0;

	return (policy->nested ? PROFILE_NESTED : 0) | (policy->no_subprocess ? PROFILE_NO_SUBPROCESS : 0) |
	       (compiler->facts->real_root && !image ? PROFILE_NO_SETUID : 0) |
	       (gives_away && ids->len == 1 && ids->items[0].count == 1 ? PROFILE_ONE_ID : 0);
}

/*
 * keep-id lets root become the user. With one id it is the user already, so that change has nothing to do.
 * Any other still fails: a script that starts itself again until it is no longer root would never end.
 */
static struct oci_seccomp choose_profile(const struct compiler *compiler)
{
	const struct oci_process *process = &compiler->config->process;
	const struct oci_user own = { compiler->facts->uid, compiler->facts->gid };
	unsigned variant = choose_variant(compiler);
	bool alias = variant & PROFILE_ONE_ID && compiler->request->podman.keep_id && own.uid &&
		     strlist_has(&process->capabilities.effective, "CAP_SETUID");

	return seccomp_profile_with_alias(compiler->arena, variant, alias ? &own : NULL);
}

/* To give an inner namespace the id 0, the kernel asks for the right to set file capabilities. */
static int allow_nesting(struct compiler *compiler)
{
	struct oci_capabilities *sets = &compiler->config->process.capabilities;

	if (request_has_image(compiler->request) || compiler->facts->uid != 0)
		return 0;
	if (compiler->facts->real_root) {
		err_msg(compiler->err, EPERM,
			"root cannot nest on the host's files: the command could leave files that run as "
			"root");
		return err_remedy(compiler->err, "run as an ordinary user, or in an image");
	}
	vec_push(compiler->arena, &sets->bounding, "CAP_SETFCAP");
	sets->permitted = sets->effective = sets->bounding;
	return 0;
}

/* The flag whose effect rests on a mount, or NULL. */
static const char *flag_with_mounts(const struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const struct files_facts *files = compiler->facts->files;

	vec_each(volume, &files->volumes)
		if (volume->source && (volume->read_only || view_mount_below(&files->view, volume->source) ||
				       view_lookup(&files->view, volume->source)->access == ACCESS_READ))
			return volume->origin;
	return options->read_only ? "--read-only" : options->mask.len ? "--security-opt mask" : NULL;
}

static int check_filter(const struct compiler *compiler)
{
	const struct request *request = compiler->request;

	if (request->podman.no_seccomp && (request->policy.no_subprocess || !compiler->facts->image)) {
		err_msg(compiler->err, EINVAL, "seccomp=unconfined cannot go with %s",
			compiler->facts->image ? "subprocess: false" : "a run on the host's files");
		return err_remedy(compiler->err, "to let the command start sandboxes, use --nested");
	}
	if (!request_may_mount(request) || !flag_with_mounts(compiler) ||
	    !strlist_has(&compiler->config->process.capabilities.bounding, "CAP_SYS_ADMIN"))
		return 0;
	err_msg(compiler->err, EPERM, "with CAP_SYS_ADMIN the command could undo %s",
		flag_with_mounts(compiler));
	return err_remedy(compiler->err, "drop --cap-add; inner sandboxes need only --nested");
}

static void add_masks(struct compiler *compiler, struct strlist *list, const char *const *paths)
{
	for (; *paths; paths++) {
		bool lifted = false;

		vec_each(pattern, &compiler->request->podman.unmask)
			lifted |= fnmatch(*pattern, *paths, 0) == 0;
		if (!lifted)
			vec_push(compiler->arena, list, *paths);
	}
}

static void mask_kernel_files(struct compiler *compiler, struct oci_linux *os)
{
	add_masks(compiler, &os->masked_paths, masked);
	add_masks(compiler, &os->readonly_paths, read_only);
	if (compiler->facts->image) {
		add_masks(compiler, &os->masked_paths, masked_in_images);
		add_masks(compiler, &os->readonly_paths, read_only_in_images);
	}
}

static bool may_hold_refused_sockets(const struct files_facts *files, const char *path)
{
	const struct place *place = view_lookup(&files->view, path);

	return !place->sockets && place->kind != KIND_FILE;
}

/* Landlock would let the grant around VOLUME's target reach into it. */
static int check_volume_sockets(struct compiler *compiler, const struct volume *volume)
{
	const struct files_facts *files = compiler->facts->files;
	bool below_grant = !compiler->facts->image && view_lookup(&files->view, volume->target)->sockets;

	vec_each(outer, &files->volumes)
		if (outer->source && path_within(volume->target, outer->target) && outer != volume)
			below_grant |= view_lookup(&files->view, path_move(compiler->arena, volume->target,
									   outer->target, outer->source))
					       ->sockets;
	if (!below_grant)
		return 0;
	err_msg(compiler->err, EPERM, "%s lies in a folder whose sockets are granted, and its own are not",
		volume->origin);
	return err_remedy(compiler->err, "mount it elsewhere, or add --allow-socket %s", volume->source);
}

/* Landlock also keeps exec from tracing the container, so it is left out where it has nothing to refuse. */
static int refuse_sockets(struct compiler *compiler)
{
	const struct files_facts *files = compiler->facts->files;
	struct pairlist *annotations = &compiler->config->annotations;
	bool needed = !compiler->facts->image && may_hold_refused_sockets(files, "/");
	size_t count = 0;

	vec_each(volume, &files->volumes) {
		if (!volume->source || !may_hold_refused_sockets(files, volume->source))
			continue;
		needed = true;
		if (volume->kind == VOLUME_BIND)
			TRY(check_volume_sockets(compiler, volume));
	}
	if (!needed)
		return 0;
	vec_push(compiler->arena, annotations, { ANNOTATION_SOCKETS, "granted" });
	vec_each(place, &files->view)
		if (place->sockets && place->granted && access_shows_host(place->access) &&
		    (place->kind == KIND_FOLDER || place->kind == KIND_SOCKET))
			vec_push(compiler->arena, annotations,
				 { arena_printf(compiler->arena, ANNOTATION_SOCKET_GRANT "%zu", count++),
				   place->path });
	return 0;
}

int compile_confinement(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	struct oci_linux *os = &compiler->config->os;

	TRY(check_filter(compiler));
	if (!options->no_seccomp)
		os->seccomp = choose_profile(compiler);
	compiler->config->process.apparmor_profile = options->apparmor_profile;
	/* One covered file in /proc, and the kernel refuses an inner sandbox a /proc of its own. */
	if (compiler->request->policy.nested)
		TRY(allow_nesting(compiler));
	else
		mask_kernel_files(compiler, os);
	strlist_extend(compiler->arena, &os->masked_paths, &options->mask);
	return compiler->facts->files->landlock ? refuse_sockets(compiler) : 0;
}
