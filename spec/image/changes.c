#include "spec/image/changes.h"

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"

/* As in a Dockerfile: a JSON list, or else a line for the shell. */
static struct strlist command_of(struct arena *arena, const char *value)
{
	struct strlist words = { 0 };

	if (!json_strings(arena, value, &words))
		strlist_add_all(arena, &words, (const char *[]){ "/bin/sh", "-c", value, NULL });
	return words;
}

static const char *variable_of(struct arena *arena, const char *text)
{
	char *value = arena_strdup(arena, text);
	const char *name = strsep(&value, "= \t");

	return arena_printf(arena, "%s=%s", name, value ?: "");
}

int image_config_change(struct arena *arena, struct image_config *config, const char *change, struct err *err)
{
	char *rest = text_trim(arena_strdup(arena, change));
	const char *key = strsep(&rest, "= \t"), *value = rest ? text_trim(rest) : "";

	if (!*value || *value == '=')
		return err_msg(err, EINVAL, "--change %s needs a value", key);
	if (strcasecmp(key, "CMD") == 0)
		config->cmd = command_of(arena, value);
	else if (strcasecmp(key, "ENTRYPOINT") == 0)
		config->entrypoint = command_of(arena, value);
	else if (strcasecmp(key, "ENV") == 0)
		vec_push(arena, &config->env, variable_of(arena, value));
	else if (strcasecmp(key, "USER") == 0)
		config->user = value;
	else if (strcasecmp(key, "WORKDIR") == 0)
		config->workdir = path_absolute(arena, config->workdir ?: "/", value);
	else if (strcasecmp(key, "STOPSIGNAL") != 0)
		return err_msg(err, EINVAL,
			       "--change takes CMD, ENTRYPOINT, ENV, USER, WORKDIR or STOPSIGNAL, not %s",
			       key);
	else if (!parse_signal(value, &config->stop_signal))
		return err_msg(err, EINVAL, "--change STOPSIGNAL: '%s' is not a signal", value);
	return 0;
}

struct bytes image_config_format(struct arena *arena, const struct image_config *config)
{
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);

	doc_add_string(arena, root, "created", config->created);
	doc_add_string(arena, root, "architecture", config->architecture);
	doc_add_string(arena, root, "os", config->os);
	struct doc *process = doc_add(arena, root, "config", DOC_MAP);

	doc_add_string(arena, process, "User", config->user ?: "");
	doc_add_string(arena, process, "WorkingDir", config->workdir ?: "");
	doc_add_strings(arena, process, "Entrypoint", &config->entrypoint);
	doc_add_strings(arena, process, "Cmd", &config->cmd);
	doc_add_strings(arena, process, "Env", &config->env);
	if (config->stop_signal)
		doc_add_string(arena, process, "StopSignal", arena_printf(arena, "%d", config->stop_signal));
	struct doc *rootfs = doc_add(arena, root, "rootfs", DOC_MAP);

	doc_add_string(arena, rootfs, "type", "layers");
	struct doc *layers = doc_add(arena, rootfs, "diff_ids", DOC_LIST);

	vec_each(id, &config->diff_ids)
		doc_add_string(arena, layers, NULL, arena_printf(arena, "sha256:%s", *id));
	return json_format(arena, root, false);
}
