#include <sys/utsname.h>

#include "base/file.h"
#include "runtime/survey/survey.h"
#include "spec/request/network_facts.h"

enum {
	RESOLVER_FILE_MAX = 64 << 20 /* a hosts file that blocks advertisers has a million lines */
};

/* libc goes on without a file that it cannot open, and so do we. */
static int read_optional(const struct surveyor *surveyor, const char *path, const char **text)
{
	struct bytes content;
	int r = file_read(surveyor->arena, AT_FDCWD, path, RESOLVER_FILE_MAX, &content, surveyor->err);

	if (r >= 0)
		*text = content.data;
	return r == -ENOENT || r == -EACCES || r == -ELOOP || r == -ENOTDIR ? 0 : r;
}

int survey_network(struct surveyor *surveyor)
{
	struct network_facts *facts = arena_new(surveyor->arena, struct network_facts);
	struct utsname system;

	surveyor->facts->network = facts;
	if (uname(&system) < 0)
		return err_set(surveyor->err, errno, "read the host's name");
	facts->hostname = arena_strdup(surveyor->arena, system.nodename);
	if (surveyor->request->podman.host_network) {
		TRY(read_optional(surveyor, "/etc/resolv.conf", &facts->resolv_conf));
		return read_optional(surveyor, "/etc/hosts", &facts->hosts);
	}
	if (request_has_image(surveyor->request))
		return 0;
	return read_optional(surveyor, "/etc/nsswitch.conf", &facts->nsswitch);
}
