#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/survey.h"
#include "runtime/trust/inputs.h"
#include "spec/net/upstream.h"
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

/* PATH, or the files in it. */
static int list_files(const struct surveyor *surveyor, const char *path, struct strlist *files)
{
	int r;

	dir_each(entry, AT_FDCWD, path, 0, r) {
		const char *file = path_join(surveyor->arena, path, entry.name);

		if (entry.type != DT_DIR && access(file, R_OK) == 0)
			vec_push(surveyor->arena, files, file);
	}
	if (r == -ENOTDIR)
		vec_push(surveyor->arena, files, path);
	return r == 0 || r == -ENOTDIR || r == -ENOENT ? 0 : err_set(surveyor->err, -r, "read %s", path);
}

static bool proxy_has_tls(const struct surveyor *surveyor, bool plain)
{
	const char *name = upstream_variable(plain, getenv);
	const char *url = surveyor->request->policy.network.upstream_proxy ?: name ? getenv(name) : NULL;
	struct upstream proxy;
	struct err reported_later;

	return url && upstream_parse(url, &proxy, &reported_later) == 0 && proxy.kind == UPSTREAM_HTTPS;
}

/* Whoever can add a certificate there can pose as the proxy, and gets its login. */
static int check_proxy_trust(const struct surveyor *surveyor)
{
	if (surveyor->request->podman.host_network ||
	    !(proxy_has_tls(surveyor, false) || proxy_has_tls(surveyor, true)))
		return 0;
	array_each(name, upstream_trust_variables) {
		struct strlist paths = strlist_split(surveyor->arena, getenv(*name) ?: "", ':'),
			       files = { 0 };

		vec_each(path, &paths)
			TRY(list_files(surveyor, *path, &files));
		vec_each(file, &files)
			TRY(input_check(*file, surveyor->err));
	}
	return 0;
}

int survey_network(struct surveyor *surveyor)
{
	struct network_facts *facts = arena_new(surveyor->arena, struct network_facts);
	struct utsname system;

	surveyor->facts->network = facts;
	TRY(check_proxy_trust(surveyor));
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
