#include "netns/confine/privilege.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/idmap.h"
#include "base/user.h"

enum {
	NETWORK_ID = UNOWNED_ID_FIRST + UNOWNED_ID_COUNT
};

static struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };

int privilege_leave_root(struct err *err)
{
	struct __user_cap_data_struct sets[2] = { 0 };

	if (geteuid() != 0 || !user_is_real_root())
		return 0;
	if (syscall(SYS_capget, &header, sets) < 0 || prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
	    setgroups(0, NULL) < 0 || setresgid(NETWORK_ID, NETWORK_ID, NETWORK_ID) < 0 ||
	    setresuid(NETWORK_ID, NETWORK_ID, NETWORK_ID) < 0 || syscall(SYS_capset, &header, sets) < 0) {
		err_set(err, errno, "run the network as user %u in place of root", NETWORK_ID);
		return err_remedy(err, "start hedgerow as an ordinary user");
	}
	return 0;
}

int privilege_drop(uint32_t keep, struct err *err)
{
	struct __user_cap_data_struct sets[2] = { { .effective = keep, .permitted = keep } };

	if (syscall(SYS_capset, &header, sets) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return err_set(err, errno, "drop the network's privileges");
	return 0;
}
