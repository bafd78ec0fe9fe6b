/* Look-ups in what the launcher was given. */
#include "spec/env/env.h"

#include "base/path.h"
#include "base/text.h"
#include "spec/secrets/names.h"

const char *env_launcher_value(const struct facts *facts, const char *name)
{
	for (const char *const *entry = facts->environ; entry && *entry; entry++) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

const char *env_credential_value(const struct request *request, const struct facts *facts, const char *name)
{
	const char *launcher = env_launcher_value(facts, name), *value = launcher;

	if (name_in(&request->policy.env.deny, name))
		return NULL;
	if (facts->env)
		vec_each(given, &facts->env->given)
			if (name_matches(given->key, name) && (given->value || launcher))
				value = given->value ? given->value : launcher;
	return value;
}

const char *env_state_root(struct arena *arena, const struct facts *facts)
{
	const char *base = env_launcher_value(facts, "XDG_STATE_HOME");

	if (base && base[0] == '/')
		return path_absolute(arena, base, "hedgerow");
	return path_join(arena, facts->home, ".local/state/hedgerow");
}

static bool is_writable(struct arena *arena, const struct policy *policy, const struct facts *facts,
			const char *folder)
{
	if (folder[0] != '/')
		return true;
	folder = path_absolute(arena, "/", folder);
	if (streq(folder, "/tmp") || streq(folder, "/var/tmp") || streq(folder, "/dev/shm") ||
	    path_within(folder, policy_path(arena, policy, facts->home, facts->cwd, ".")))
		return true;
	vec_each(grant, &policy->filesystem.allow_write)
		if (path_within(folder, policy_path(arena, policy, facts->home, facts->cwd, grant->text)))
			return true;
	return false;
}

/* The value may wrap the path, as in unix:path=/run/user/1000/bus, or be the folder that holds it. */
static bool names_granted_socket(struct arena *arena, const struct policy *policy, const struct facts *facts,
				 const char *value)
{
	const char *path = strchr(value, '/');

	if (!path)
		return false;
	path = path_absolute(arena, "/", arena_copy(arena, path, strcspn(path, ",;:")));
	vec_each(grant, &policy->filesystem.allow_sockets) {
		const char *granted = policy_path(arena, policy, facts->home, facts->cwd, grant->text);

		if (name_matches(granted, path) || path_within(path, granted) || path_within(granted, path))
			return true;
	}
	return false;
}

bool env_points_outside(const struct policy *policy, const struct facts *facts, const char *name,
			const char *value)
{
	auto_arena struct arena arena = { 0 };
	bool folder = name_is_scratch_folder(name);

	if (!folder && !name_is_session(name))
		return false;
	if (folder && is_writable(&arena, policy, facts, value))
		return false;
	return (folder && !streq(name, "XDG_RUNTIME_DIR")) ||
	       !names_granted_socket(&arena, policy, facts, value);
}
