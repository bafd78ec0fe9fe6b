/* How much of the kernel the command reaches: the seccomp profile, and the masks on /proc and /sys. */
#include "spec/compile/compile.h"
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

	return (policy->nested ? PROFILE_NESTED : 0) | (policy->no_subprocess ? PROFILE_NO_SUBPROCESS : 0) |
	       (compiler->facts->real_root && !image ? PROFILE_NO_SETUID : 0) |
	       (image && ids->len == 1 && ids->items[0].count == 1 ? PROFILE_ONE_ID : 0);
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

int compile_confinement(struct compiler *compiler)
{
	struct oci_linux *os = &compiler->config->os;

	os->seccomp = seccomp_profile(compiler->arena, choose_variant(compiler));
	/* One covered file in /proc, and the kernel refuses an inner sandbox a /proc of its own. */
	if (compiler->request->policy.nested)
		return allow_nesting(compiler);
	strlist_add_all(compiler->arena, &os->masked_paths, masked);
	strlist_add_all(compiler->arena, &os->readonly_paths, read_only);
	if (request_has_image(compiler->request)) {
		strlist_add_all(compiler->arena, &os->masked_paths, masked_in_images);
		strlist_add_all(compiler->arena, &os->readonly_paths, read_only_in_images);
	}
	return 0;
}
