/* Ids, capabilities and the keyring. There is no way back from a half-done drop: any failure ends the child.
 */
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/sandbox/child.h"
#include "spec/oci/capability.h"

/* libc's wrappers signal every thread that it knows of, and it does not know that we were cloned. */
static int set_ids(uid_t uid, gid_t gid)
{
	return syscall(SYS_setresgid, gid, gid, gid) < 0 || syscall(SYS_setresuid, uid, uid, uid) < 0 ? -1
												      : 0;
}

static bool maps_outside(const struct id_map *map, uint32_t id)
{
	vec_each(range, map)
		if (id >= range->outside && id - range->outside < range->count)
			return true;
	return false;
}

/* Nothing can be created under an id that the namespace does not map. */
int step_adopt_ids(struct child *child)
{
	const struct oci_linux *os = &child->config->os;

	if (!((child->created | child->joined) & CLONE_NEWUSER) ||
	    (maps_outside(&os->uid_mappings, child->launcher_uid) &&
	     maps_outside(&os->gid_mappings, child->launcher_gid)))
		return 0;
	if (set_ids(0, 0) < 0 &&
	    (errno != EINVAL || set_ids(child->process.user.uid, child->process.user.gid) < 0))
		return err_set(child->err, errno, "take on the sandbox's ids");
	return 0;
}

/* The spec has a runtime pass over a capability that it does not know, which grants less. */
static uint64_t mask_of(const struct strlist *names)
{
	uint64_t mask = 0;

	vec_each(name, names)
		if (capability_number(*name) >= 0)
			mask |= 1ULL << capability_number(*name);
	return mask;
}

static int set_capabilities(struct child *child, uint64_t extra)
{
	const struct oci_capabilities *wanted = &child->process.capabilities;
	uint64_t permitted = mask_of(&wanted->permitted) | extra,
		 effective = mask_of(&wanted->effective) | extra;
	uint64_t inheritable = mask_of(&wanted->inheritable) & mask_of(&wanted->bounding);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return err_set(child->err, errno, "read the capabilities");
	for (unsigned i = 0; i < 2; i++) {
		sets[i].inheritable = (uint32_t)(inheritable >> 32 * i) & sets[i].permitted;
		sets[i].permitted &= (uint32_t)(permitted >> 32 * i);
		sets[i].effective = (uint32_t)(effective >> 32 * i) & sets[i].permitted;
	}
	return syscall(SYS_capset, &header, sets) < 0 ? err_set(child->err, errno, "set the capabilities")
						      : 0;
}

static int set_bounding(struct child *child)
{
	uint64_t kept = mask_of(&child->process.capabilities.bounding);

	/* EINVAL comes after the kernel's last capability. */
	for (unsigned number = 0; number < 64; number++)
		if (!(kept >> number & 1) && prctl(PR_CAPBSET_DROP, number, 0, 0, 0) < 0)
			return errno == EINVAL && number > CAP_AUDIT_READ
				       ? 0
				       : err_set(child->err, errno, "drop capabilities");
	return 0;
}

static int set_ambient(struct child *child)
{
	uint64_t wanted = mask_of(&child->process.capabilities.ambient);

	if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
		return err_set(child->err, errno, "clear the ambient capabilities");
	/* EPERM: it is not also permitted and inheritable, which engines' own configs leave out. */
	for (unsigned number = 0; number < 64; number++)
		if (wanted >> number & 1 && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) < 0 &&
		    errno != EPERM && errno != EINVAL)
			return err_set(child->err, errno, "raise an ambient capability");
	return 0;
}

/* A one-id namespace forbids setgroups, and the process keeps the user's own groups. */
static int set_groups(struct child *child)
{
	const struct oci_user *user = &child->process.user;
	bool only_own = !child->changes_user;

	if (syscall(SYS_setgroups, user->additional_gids.len, user->additional_gids.items) == 0)
		return 0;
	vec_each(gid, &user->additional_gids)
		only_own &= *gid == user->gid;
	return errno == EPERM && only_own ? 0 : err_set(child->err, errno, "set the supplementary groups");
}

/* ENOSYS and EPERM mean that the command cannot use keys either, and so does our own filter. */
static int fresh_keyring(struct child *child)
{
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 || errno == ENOSYS ||
	    errno == EPERM || (errno == EDQUOT && child->launch->native && child->filter.len))
		return 0;
	return err_set(child->err, errno, "create a session keyring");
}

static bool filter_needs_privilege(const struct child *child)
{
	return child->filter.len && !child->process.no_new_privileges;
}

int step_credentials(struct child *child)
{
	const struct oci_user *user = &child->process.user;

	TRY(fresh_keyring(child));
	TRY(set_bounding(child));
	TRY(set_groups(child));
	if (prctl(PR_SET_KEEPCAPS, 1) < 0 || set_ids(user->uid, user->gid) < 0) {
		int r = err_set(child->err, errno, "become user %u:%u", user->uid, user->gid);

		return r == -EINVAL ? err_remedy(child->err, "that id is not mapped; see /etc/subuid") : r;
	}
	/* The exec computes new sets without regard to these, so the extra capability ends there. */
	TRY(set_capabilities(child, filter_needs_privilege(child) ? 1ULL << CAP_SYS_ADMIN : 0));
	TRY(set_ambient(child));
	if (child->process.no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return err_set(child->err, errno, "set no_new_privs");
	return 0;
}

int credentials_settle(struct child *child)
{
	return filter_needs_privilege(child) ? set_capabilities(child, 0) : 0;
}
