#include "runtime/state/codec.h"

#include "base/text.h"
#include "base/units.h"
#include "spec/doc/record.h"

static const char *const status_names[] = {
	[STATE_CREATING] = "creating", [STATE_CREATED] = "created", [STATE_RUNNING] = "running",
	[STATE_PAUSED] = "paused",     [STATE_STOPPED] = "stopped",
};

RECORD(process_shape, struct state_process, RECORD_FIELD(struct state_process, pid, "pid"),
       RECORD_FIELD(struct state_process, start_time, "start_time"));

#define FIELD(member) RECORD_FIELD(struct state, member, #member)

RECORD(state_shape, struct state, FIELD(id), FIELD(boot_id), FIELD(created_ns),
       RECORD_NESTED(struct state, owner, "owner", process_shape),
       RECORD_NESTED(struct state, process, "process", process_shape), FIELD(started_ns), FIELD(finished_ns),
       FIELD(exit_code), RECORD_FIELD(struct state, cgroup.dirs, "cgroups"), FIELD(bundle), FIELD(rootfs),
       FIELD(annotations), FIELD(labels), FIELD(name), FIELD(image), FIELD(image_id), FIELD(error),
       FIELD(control_path), FIELD(workdir), FIELD(hostname), FIELD(user), FIELD(cidfile), FIELD(command),
       FIELD(env_names), FIELD(publish), FIELD(allow), FIELD(deny), FIELD(stop_signal), FIELD(auto_remove),
       FIELD(detached), FIELD(tty), FIELD(interactive), FIELD(unconfined), FIELD(startable),
       FIELD(kept_unstarted), FIELD(keep_id), FIELD(checked), FIELD(out_of_memory), FIELD(restart),
       FIELD(network_mode), FIELD(log_driver), FIELD(log_size), FIELD(review), FIELD(restart_limit),
       FIELD(restarts), FIELD(starts), FIELD(stop_timeout), FIELD(details), FIELD(workspace),
       FIELD(mount_points));

const char *state_status_name(enum state_status status)
{
	return status_names[status];
}

static int check_version(const char *name, const struct doc *node, struct err *err)
{
	uint64_t version = 0;

	if (!node || node->type != DOC_NUMBER || !parse_uint(node->text, UINT64_MAX, &version) || !version)
		return err_msg(err, EINVAL, "%s has no valid format version", name);
	if (version <= STATE_VERSION)
		return 0;
	err_msg(err, EPROTO, "%s has format version %s, and this hedgerow reads only up to %d", name,
		node->text, STATE_VERSION);
	return err_remedy(err, "use the newer hedgerow that wrote it");
}

int state_from_doc(struct arena *arena, const char *name, const struct doc *root, struct state *state,
		   struct err *err)
{
	const char *status = doc_get_string(root, "status");

	TRY(check_version(name, doc_get(root, "version"), err));
	TRY(record_read(arena, name, &state_shape, root, state, err));
	for (state->status = 0; status && state->status < ARRAY_LEN(status_names); state->status++)
		if (streq(status_names[state->status], status))
			return 0;
	return err_msg(err, EINVAL, "%s has no valid status", name);
}

/* A command may hold any bytes, and JSON only UTF-8. */
static const char *as_utf8(struct arena *arena, const char *text)
{
	char *copy = text ? arena_strdup(arena, text) : NULL;

	for (size_t at = 0, len = text ? strlen(text) : 0, step; at < len; at += step ? step : 1)
		if (!(step = text_utf8_len(copy + at, len - at)))
			copy[at] = '?';
	return copy;
}

/* A copy, since `details` is the caller's own tree. */
static struct doc *in_utf8(struct arena *arena, struct doc *parent, const struct doc *node)
{
	struct doc *copy = doc_add(arena, parent, as_utf8(arena, node->key), node->type);

	copy->text = as_utf8(arena, node->text);
	doc_each(child, node)
		in_utf8(arena, copy, child);
	return copy;
}

struct doc *state_to_doc(struct arena *arena, const struct state *state)
{
	struct doc *root = in_utf8(arena, NULL, record_write(arena, NULL, NULL, &state_shape, state));

	doc_add_string(arena, root, "status", state_status_name(state->status));
	doc_add_int(arena, root, "version", STATE_VERSION);
	return root;
}
