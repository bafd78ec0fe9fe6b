/* Host rules for a third party's bundle, from its hedgerow.network.* annotations. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/oci/internal.h"
#include "runtime/trust/ceiling.h"
#include "spec/net/synthetic_range.h"

enum {
	LINK_TABLE_MAX = 1 << 20
};

/*
 * containerd gives a pod's annotations to its pause container too, whose namespace the others name as the
 * pod's. podman, which marks its configs, copies annotations from images, so there the word counts for
 * nothing.
 */
static bool holds_pod_namespace(const struct oci_config *config)
{
	const char *type = pairlist_get(&config->annotations, "io.kubernetes.cri.container-type");

	return type && streq(type, "sandbox") && !podman_wrote(config);
}

static int apply_ceiling(struct arena *arena, struct net_config *config, struct err *err)
{
	const struct policy *ceiling;

	TRY(ceiling_read(arena, &ceiling, err));
	if (!ceiling)
		return 0;
	config->ceiling = ceiling_of_network(ceiling);
	config->upstream_proxy = ceiling->network.upstream_proxy ?: config->upstream_proxy;
	/* No interceptor runs here, so a denial of some requests closes the host. */
	vec_each(rule, &ceiling->network.deny)
		vec_push(arena, &config->deny, { rule->text, rule->origin });
	return 0;
}

/* Returns 1 if the container has rules. */
static int read_rules(const struct oci_container *container, struct network_options *options, struct err *err)
{
	const struct pairlist *annotations = &container->bundle.config.annotations;
	struct net_config *config = arena_new(container->arena, struct net_config);
	int r = net_config_from_annotations(container->arena, annotations, config, err);

	*options = (struct network_options){ 0 };
	TRY(r);
	if (!r || holds_pod_namespace(&container->bundle.config))
		return 0;
	TRY(apply_ceiling(container->arena, config, err));
	options->config = config;
	return 1;
}

/* Returns the path of the namespace that the engine named, or NULL. */
static const char *take_own_namespace(struct arena *arena, struct oci_linux *os)
{
	vec_each(namespace, &os->namespaces)
		if (streq(namespace->type, "network")) {
			const char *path = namespace->path;

			namespace->path = NULL;
			return path;
		}
	vec_push(arena, &os->namespaces, { "network", NULL });
	return NULL;
}

static const char *bound_at(struct arena *arena, const struct bundle *bundle, const char *destination)
{
	const char *source = NULL;

	vec_each(mount, &bundle->config.mounts)
		if (mount->source && streq(path_absolute(arena, "/", mount->destination), destination))
			source = path_absolute(arena, bundle->dir, mount->source);
	return source;
}

static int point_resolver_at_gateway(struct oci_container *container, struct err *err)
{
	static const struct bytes text = { GATEWAY_RESOLV_CONF, sizeof(GATEWAY_RESOLV_CONF) - 1 };
	const char *path = path_join(container->arena, container->state.path, "resolv.conf");

	/* Our own bundles have seen to it. */
	if (pairlist_get(&container->bundle.config.annotations, ANNOTATION_CANONICAL_SOURCES))
		return 0;
	TRY(file_create(AT_FDCWD, path, text, 0644, err));
	if (chmod(path, 0644) < 0)
		return err_set(err, errno, "set the mode of %s", path);
	bundle_mount(container->arena, &container->bundle, "bind", path, "/etc/resolv.conf",
		     "bind,ro,nosuid,nodev,noexec");
	return 0;
}

int oci_network_plan(struct oci_container *container, struct network_options *options, struct err *err)
{
	int r = read_rules(container, options, err);

	if (r <= 0)
		return r;
	TRY(podman_check_image(&container->bundle, container->state.id, err));
	TRY(oci_audit_log(container, &options->audit_log, err));
	options->dial_netns = take_own_namespace(container->arena, &container->bundle.config.os);
	if (options->dial_netns) {
		options->resolv_conf = bound_at(container->arena, &container->bundle, "/etc/resolv.conf");
		options->hosts = bound_at(container->arena, &container->bundle, "/etc/hosts");
	}
	return network_wanted(options) ? point_resolver_at_gateway(container, err) : 0;
}

/* Besides lo, a tunnel module puts a link in every new namespace; those lead only where the routes do. */
static bool comes_with_namespace(const char *link)
{
	static const char *const links[] = { "lo",	"tunl0",   "sit0",    "gre0",	 "gretap0",
					     "erspan0", "ip6tnl0", "ip6gre0", "ip_vti0", "ip6_vti0" };

	array_each(known, links)
		if (streq(link, *known))
			return true;
	return false;
}

int oci_network_check(const struct oci_container *container, struct err *err)
{
	struct arena *arena = container->arena;
	struct network_options options;
	struct bytes table;
	int r = read_rules(container, &options, err);

	if (r <= 0)
		return r;
	TRY(file_read(arena, AT_FDCWD,
		      arena_printf(arena, "/proc/%d/net/dev", (int)container->state.process.pid),
		      LINK_TABLE_MAX, &table, err));
	struct strlist lines = strlist_split(arena, table.data, '\n');

	vec_each(line, &lines) {
		const char *link = arena_copy(arena, *line, strcspn(*line, ":"));

		if (!strchr(*line, ':') || comes_with_namespace(link) ||
		    (streq(link, "eth0") && network_wanted(&options)))
			continue;
		err_msg(err, EPERM, "cannot enforce the host rules: the container has been given the link %s",
			link);
		return err_remedy(err, "run it with --network none");
	}
	return 0;
}
