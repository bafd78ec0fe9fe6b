/* What users type about an image: names, volumes, flag values, --change, Dockerfiles and registries.conf. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/image/capabilities.h"
#include "spec/image/changes.h"
#include "spec/image/dockerfile.h"
#include "spec/image/reference.h"
#include "spec/image/registries.h"
#include "spec/request/flag_values.h"

static void check_name(struct arena *arena, const char *text, struct err *err)
{
	struct reference name;

	if (reference_parse(arena, text, &name, err) < 0)
		return;
	const char *whole = reference_format(arena, &name, "localhost");

	if (strlen(whole) < 255 && (reference_parse(arena, whole, &name, err) < 0 ||
				    !streq(whole, reference_format(arena, &name, "other"))))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static podman_value_parser *const parsers[] = { podman_parse_entrypoint, podman_parse_network,
							podman_parse_pull,	 podman_parse_rootfs,
							podman_parse_security,	 podman_parse_ulimit,
							podman_parse_userns };
	auto_arena struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size);
	struct podman_options options = { 0 };
	struct err err;

	check_name(&arena, text, &err);
	array_each(parser, parsers)
		(*parser)(&arena, text, &options, &err);
	struct pairlist images = { 0 };
	struct registries registries = { 0 };
	const char *whole;

	dockerfile_images(&arena, (struct bytes){ text, size }, &(struct dockerfile_query){ 0 }, &images,
			  &err);
	dockerfile_add_to_stages(&arena, text, "ARG A");
	registries_parse(&arena, "registries.conf", (struct bytes){ text, size }, &registries, &err);
	registries_resolve(&arena, &registries, "app", &whole, &err);
	capabilities_parse(&arena, text, &options.cap_add, &err);
	image_config_change(&arena, image_config_new(&arena, NULL, NULL, NULL), text, &err);
	volume_parse_bind(&arena, text, &options.volumes, &err);
	volume_parse_mount(&arena, text, &options.volumes, &err);
	volume_parse_tmpfs(&arena, text, &options.volumes, &err);
	volume_parse_device(&arena, text, &options.volumes, &err);
	vec_each(volume, &options.volumes)
		if (*volume->target != '/' || strstr(volume->target, "/../"))
			abort();
	return 0;
}
