#include "spec/image/config.h"

#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"
#include "spec/image/reference.h"

const char *image_architecture(void)
{
#if defined(__x86_64__)
	return "amd64";
#elif defined(__aarch64__)
	return "arm64";
#elif defined(__riscv)
	return "riscv64";
#elif defined(__powerpc64__)
	return "ppc64le";
#elif defined(__s390x__)
	return "s390x";
#elif defined(__arm__)
	return "arm";
#else
	return "386";
#endif
}

/* The engines are written in Go, whose JSON reader takes a key in any case. */
static const struct doc *member(const struct doc *map, const char *key)
{
	const struct doc *found = NULL;

	doc_each(child, map)
		if (child->key && strcasecmp(child->key, key) == 0 && child->type != DOC_NULL)
			found = child;
	return found;
}

static int read_string(const struct doc *map, const char *key, const char **text, struct err *err)
{
	const struct doc *node = member(map, key);

	if (node && node->type != DOC_STRING)
		return err_msg(err, EINVAL, "the image's %s is not a string", key);
	*text = node && *node->text ? node->text : NULL;
	return 0;
}

static int read_strings(struct arena *arena, const struct doc *map, const char *key, struct strlist *texts,
			struct err *err)
{
	const struct doc *list = member(map, key);

	if (list && list->type != DOC_LIST)
		return err_msg(err, EINVAL, "the image's %s is not a list", key);
	doc_each(item, list) {
		if (item->type != DOC_STRING)
			return err_msg(err, EINVAL, "the image's %s is not a list of strings", key);
		vec_push(arena, texts, item->text);
	}
	return 0;
}

static int read_layers(struct arena *arena, const struct doc *rootfs, struct strlist *ids, struct err *err)
{
	if (!rootfs)
		return err_msg(err, EINVAL, "this is not a container image: its config has no rootfs");
	TRY(read_strings(arena, rootfs, "diff_ids", ids, err));
	if (ids->len > IMAGE_LAYERS_MAX)
		return err_msg(err, E2BIG, "the image has %zu layers, and the limit is %d", ids->len,
			       IMAGE_LAYERS_MAX);
	vec_each(id, ids) {
		if (!digest_hex(*id))
			return err_msg(err, EINVAL, "the image's layer '%s' is not a sha256 digest", *id);
		*id = digest_hex(*id);
	}
	return 0;
}

static int read_process(struct arena *arena, const struct doc *map, struct image_config *config,
			struct err *err)
{
	const char *signal = NULL;
	struct strlist env = { 0 };

	TRY(read_string(map, "User", &config->user, err));
	TRY(read_string(map, "WorkingDir", &config->workdir, err));
	TRY(read_string(map, "StopSignal", &signal, err));
	TRY(read_strings(arena, map, "Entrypoint", &config->entrypoint, err));
	TRY(read_strings(arena, map, "Cmd", &config->cmd, err));
	TRY(read_strings(arena, map, "Env", &env, err));
	config->volumes = member(map, "Volumes");
	config->labels = member(map, "Labels");
	config->healthcheck = member(map, "Healthcheck");
	if (signal && !parse_signal(signal, &config->stop_signal))
		return err_msg(err, EINVAL, "the image's StopSignal '%s' is not a signal", signal);
	/* A bare name sets nothing: no image may ask for one of the host's variables. */
	vec_each(variable, &env)
		if (**variable != '=' && strchr(*variable, '='))
			vec_push(arena, &config->env, *variable);
	return 0;
}

int image_config_parse(struct arena *arena, struct bytes text, struct image_config *config, struct err *err)
{
	struct doc *root;

	*config = (struct image_config){ 0 };
	TRY(json_parse(arena, "the image's config", text, &root, err));
	TRY(read_string(root, "os", &config->os, err));
	TRY(read_string(root, "architecture", &config->architecture, err));
	TRY(read_string(root, "created", &config->created, err));
	TRY(read_process(arena, member(root, "config"), config, err));
	return read_layers(arena, member(root, "rootfs"), &config->diff_ids, err);
}
