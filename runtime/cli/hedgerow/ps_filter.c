#include "runtime/cli/hedgerow/ps_filter.h"

#include <regex.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/moment.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/container/health.h"
#include "runtime/container/stop.h"
#include "spec/request/flag_values.h"

/* Each returns 1, 0, or -EINVAL for a value that can match nothing. */
typedef int matcher(struct arena *arena, const struct state *state, const char *value);

static int search(const char *pattern, const char *text)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return -EINVAL;
	bool found = text && regexec(&regex, text, 0, NULL, 0) == 0;

	regfree(&regex);
	return found;
}

static int by_id(struct arena *arena, const struct state *state, const char *value)
{
	return search(arena_printf(arena, "^%s", value), state->id);
}

static int by_name(struct arena *arena, const struct state *state, const char *value)
{
	(void)arena;
	return search(value, state->name);
}

static int by_ancestor(struct arena *arena, const struct state *state, const char *value)
{
	int r = search(value, state->image);

	return r ? r : search(arena_printf(arena, "^%s", value), state->image_id);
}

static int by_label(struct arena *arena, const struct state *state, const char *value)
{
	char *wanted = arena_strdup(arena, value);
	const char *found = pairlist_get(&state->labels, strsep(&wanted, "="));

	return found && (!wanted || streq(found, wanted));
}

static int by_status(struct arena *arena, const struct state *state, const char *value)
{
	struct strlist known = strlist_split(
		arena, "created running stopping restarting live paused exited stopped dead unknown", ' ');

	if (!strlist_has(&known, value))
		return -EINVAL;
	if (streq(value, "live"))
		return !container_is_idle(state) && state->started_ns;
	return streq(view_status(state), streq(value, "stopped") ? "exited" : value);
}

static int by_exit(struct arena *arena, const struct state *state, const char *value)
{
	uint64_t code;

	(void)arena;
	if (!parse_uint(value, 255, &code))
		return -EINVAL;
	return state->exit_code.set && state->exit_code.value == (int64_t)code;
}

static int by_other_label(struct arena *arena, const struct state *state, const char *value)
{
	return !by_label(arena, state, value);
}

static int by_container(struct arena *arena, const struct state *state, const char *value)
{
	(void)arena;
	return streq(state->name ?: "", value) || (*value && text_after(state->id ?: "", value));
}

static int by_restart(struct arena *arena, const struct state *state, const char *value)
{
	struct podman_options wanted = { 0 };
	struct err ignored;

	TRY(podman_parse_restart(arena, value, &wanted, &ignored));
	return streq(state->restart ?: "no", restart_policy_name(wanted.restart));
}

static int by_boot(struct arena *arena, const struct state *state, const char *value)
{
	bool wanted = state->started_ns &&
		      (by_restart(arena, state, "always") || (by_restart(arena, state, "unless-stopped") &&
							      !container_has_order(state, ORDER_STOP)));

	return streq(value, "true") ? wanted : streq(value, "false") ? !wanted : -EINVAL;
}

static int by_health(struct arena *arena, const struct state *state, const char *value)
{
	struct strlist known = strlist_split(arena, "starting healthy unhealthy none", ' ');

	if (!strlist_has(&known, value))
		return -EINVAL;
	return streq(state->checked ? health_read(arena, state).status : "none", value);
}

static int by_volume(struct arena *arena, const struct state *state, const char *value)
{
	static const char *const keys[] = { "Name", "Source", "Destination" };

	(void)arena;
	doc_each(mount, doc_get(doc_get(state->details, "Top"), "Mounts"))
		array_each(key, keys)
			if (*value && streq(doc_get_string(mount, *key) ?: "", value))
				return true;
	return false;
}

static int by_age(struct arena *arena, const struct state *state, const char *value)
{
	uint64_t ns;

	(void)arena;
	return moment_parse(value, state_now(), &ns) ? state->created_ns < ns : -EINVAL;
}

static const struct kind {
	const char *key;
	matcher *matches;
	bool needs_all;
} kinds[] = {
	{ "id", by_id },
	{ "name", by_name },
	{ "ancestor", by_ancestor },
	{ "label", by_label, true },
	{ "status", by_status },
	{ "exited", by_exit },
	{ "label!", by_other_label, true },
	{ "container", by_container },
	{ "restart-policy", by_restart },
	{ "should-start-on-boot", by_boot },
	{ "health", by_health },
	{ "volume", by_volume },
	{ "until", by_age },
};

static int check_filter(struct arena *arena, const struct pair *filter, struct err *err)
{
	struct strlist keys = { 0 };

	array_each(kind, kinds) {
		vec_push(arena, &keys, kind->key);
		if (!streq(kind->key, filter->key))
			continue;
		if (kind->matches(arena, &(struct state){ 0 }, filter->value) < 0)
			return err_msg(err, EINVAL, "%s invalid %s", filter->value,
				       arena_replace(arena, filter->key, "-", " "));
		return 0;
	}
	err_msg(err, EINVAL, "unknown filter '%s'", filter->key);
	return err_remedy(err, "use %s", strlist_join(arena, &keys, ", "));
}

static bool passes(struct arena *arena, const struct pairlist *filters, const struct state *state)
{
	array_each(kind, kinds) {
		size_t given = 0, matched = 0;

		vec_each(filter, filters)
			if (streq(kind->key, filter->key)) {
				given++;
				matched += kind->matches(arena, state, filter->value) > 0;
			}
		if (given && matched < (kind->needs_all ? given : 1))
			return false;
	}
	return true;
}

int ps_filter(struct arena *arena, const struct pairlist *filters, struct states *states, struct err *err)
{
	size_t kept = 0;

	vec_each(filter, filters)
		TRY(check_filter(arena, filter, err));
	vec_each(state, states)
		if (passes(arena, filters, state))
			states->items[kept++] = *state;
	states->len = kept;
	return 0;
}
