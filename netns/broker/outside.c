/* The side that connections are dialled from: its namespace, its resolver settings and its proxies. */
#include <fcntl.h>
#include <nss.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "netns/broker/internal.h"
#include "spec/net/rule_set.h"

/* NAMES is in curl's order: lower case first. An empty variable counts as unset. */
static const char *first_set(const char *const names[2])
{
	for (int at = 0; at < 2; at++) {
		const char *value = getenv(names[at]);

		if (value && *value)
			return names[at];
	}
	return NULL;
}

static int read_variable(const char *const names[2], struct upstream *upstream, struct err *err)
{
	const char *name = first_set(names);

	if (!name || upstream_parse(getenv(name), upstream, err) == 0)
		return 0;
	err_prefix(err, "%s", name);
	return err_remedy(err, "write http://[USER:PASSWORD@]HOST:PORT, or unset it to dial directly");
}

int outside_read_proxies(struct arena *arena, const struct net_config *config, struct proxies *proxies,
			 struct err *err)
{
	const char *exempt = first_set((const char *[]){ "no_proxy", "NO_PROXY" });

	proxies->exempt = exempt ? arena_strdup(arena, getenv(exempt)) : NULL;
	if (config->upstream_proxy) {
		TRY(upstream_parse(config->upstream_proxy, &proxies->other, err));
	} else {
		TRY(read_variable((const char *[]){ "https_proxy", "HTTPS_PROXY" }, &proxies->other, err));
		TRY(read_variable((const char *[]){ "http_proxy", "HTTP_PROXY" }, &proxies->http, err));
	}
	if (!proxies->http.port)
		proxies->http = proxies->other;
	if (!proxies->other.port)
		proxies->other = proxies->http;
	if (!proxies->http.port || config->ceiling.names_proxy)
		return 0;
	/* A proxy gets all that the sandbox sends, and can take it anywhere. */
	TRY(rule_set_check_ceiling(config, "the proxy", proxies->http.host, proxies->http.port, err));
	return rule_set_check_ceiling(config, "the proxy", proxies->other.host, proxies->other.port, err);
}

static int join_namespace(const char *path, struct err *err)
{
	auto_fd int namespace = open(path, O_RDONLY | O_CLOEXEC);

	if (namespace < 0 || setns(namespace, CLONE_NEWNET) < 0)
		return err_set(err, errno, "join the network namespace %s", path);
	return 0;
}

static int bind_file(int source, const char *path)
{
	if (mknod(path, S_IFREG | 0644, 0) < 0 || mount(fd_path(source).text, path, NULL, MS_BIND, NULL) < 0)
		return -errno;
	return 0;
}

/* libc reads only the paths in /etc. Binds, unlike copies, follow what the engine later writes there. */
static int use_resolver_files(const char *resolv_conf, const char *hosts, struct err *err)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return err_set(err, errno, "create a mount namespace for the resolver");
	auto_fd int settings = open(resolv_conf ? resolv_conf : "/etc/resolv.conf", O_PATH | O_CLOEXEC);
	int r = settings < 0 && resolv_conf ? -errno : 0;
	auto_fd int names = hosts ? open(hosts, O_PATH | O_CLOEXEC) : -1;

	if (r == 0 &&
	    ((hosts && names < 0) || mount("tmpfs", "/etc", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0))
		r = -errno;
	if (r == 0 && settings >= 0)
		r = bind_file(settings, "/etc/resolv.conf");
	if (r == 0 && names >= 0)
		r = bind_file(names, "/etc/hosts");
	if (r < 0)
		return err_set(err, -r, "use the container's resolv.conf and hosts");
	/* This also keeps libc from asking nscd, which knows only the host's names. */
	if (__nss_configure_lookup("hosts", "files dns") < 0)
		return err_set(err, errno, "set the resolver up");
	return 0;
}

int outside_enter(const struct network_options *options, struct err *err)
{
	if (options->dial_netns)
		TRY(join_namespace(options->dial_netns, err));
	return options->resolv_conf || options->hosts
		       ? use_resolver_files(options->resolv_conf, options->hosts, err)
		       : 0;
}
