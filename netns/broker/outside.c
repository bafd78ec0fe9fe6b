/* The side that connections are dialled from: its namespace, its resolver settings and its proxies. */
#include <fcntl.h>
#include <nss.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "netns/broker/internal.h"
#include "spec/net/rule_set.h"

static int read_proxy(const struct net_config *config, bool plain, struct upstream *proxy, struct err *err)
{
	const char *name = config->upstream_proxy ? NULL : upstream_variable(plain, getenv);

	if (config->upstream_proxy)
		TRY(upstream_parse(config->upstream_proxy, proxy, err));
	if (name && upstream_parse(getenv(name), proxy, err) < 0) {
		err_prefix(err, "%s", name);
		return err_remedy(err, "write " UPSTREAM_FORM "; or unset it");
	}
	/* A proxy gets all that the sandbox sends, and can take it anywhere. */
	return !proxy->port || config->ceiling.names_proxy
		       ? 0
		       : rule_set_check_ceiling(config, "the proxy", proxy->host, proxy->port, err);
}

/* Returns its channel. */
static int start_tls_helper(struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist variables = { 0 };
	const char *argv[2] = { 0 };
	int ends[2];

	array_each(name, upstream_trust_variables) {
		const char *value = getenv(*name);

		if (value && *value)
			vec_push(&arena, &variables, arena_printf(&arena, "%s=%s", *name, value));
	}
	vec_push(&arena, &variables, NULL);
	TRY(process_helper_path(&arena, PROXY_TLS_HELPER, argv, err));
	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0], theirs = ends[1];

	TRY(process_spawn(argv, variables.items, (int[]){ -1, -1, -1, [PROXY_TLS_FD] = theirs },
			  PROXY_TLS_FD + 1, err));
	fd_close(&theirs);
	TRY(msg_expect(ours, PROXY_TLS_HELPER, PROXY_TLS_READY, NULL, err));
	return fd_take(&ours);
}

int outside_read_proxies(struct arena *arena, const struct net_config *config, struct forwarder_setup *setup,
			 struct err *err)
{
	struct proxies *proxies = setup->proxies = arena_new(arena, struct proxies);
	const char *exempt = getenv("no_proxy");

	exempt = exempt && *exempt ? exempt : getenv("NO_PROXY");
	proxies->exempt = exempt ? arena_strdup(arena, exempt) : NULL;
	TRY(read_proxy(config, false, &proxies->other, err));
	TRY(read_proxy(config, true, &proxies->http, err));
	if (proxies->http.kind == UPSTREAM_HTTPS || proxies->other.kind == UPSTREAM_HTTPS)
		TRY(setup->proxy_tls = start_tls_helper(err));
	return 0;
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
