/* Look-ups in what the launcher was given. */
#include "spec/env/env.h"

#include "base/path.h"
#include "base/text.h"
#include "spec/paths/builtin.h"
#include "spec/secrets/names.h"
#include "spec/settings/sources.h"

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

/* A session's variable may wrap the path, as in unix:path=/run/bus,guid=1. Any other must be just that. */
static const char *socket_path(struct arena *arena, const struct facts *facts, const char *name,
			       const char *value)
{
	const char *runtime = env_launcher_value(facts, "XDG_RUNTIME_DIR"), *path = strchr(value, '/');

	if (streq(name, "DISPLAY") && value[0] == ':')
		return arena_printf(arena, "/tmp/.X11-unix/X%.*s", (int)strcspn(value + 1, "."), value + 1);
	if (streq(name, "WAYLAND_DISPLAY") && runtime && !path)
		return path_join(arena, runtime, value);
	if (name_is_session(name))
		return path ? arena_copy(arena, path, strcspn(path, ",;:")) : NULL;
	return path == value || path == text_after(value, "unix:") ? path : NULL;
}

static bool is_granted(const char *granted, const char *path, bool of_session)
{
	/* Such a grant would match a key that happens to start with a slash. */
	bool everything = streq(granted, "/") || text_after(granted, "/*");

	if (path_within(granted, path))
		return of_session || strrchr(granted, '/') <= granted + strlen(path);
	return (of_session || !everything) && (name_matches(granted, path) || path_within(path, granted));
}

bool env_names_granted_socket(const struct policy *policy, const struct facts *facts, const char *name,
			      const char *value)
{
	auto_arena struct arena arena = { 0 };
	const char *path =
		policy->filesystem.allow_sockets.len ? socket_path(&arena, facts, name, value) : NULL;
	bool granted = false;

	path = path ? path_absolute(&arena, "/", path) : NULL;
	vec_each(grant, &policy->filesystem.allow_sockets)
		granted |=
			path && is_granted(policy_path(&arena, policy, facts->home, facts->cwd, grant->text),
					   path, name_is_session(name) || name_is_scratch_folder(name));
	return granted;
}

bool env_grants_gpg_agent(const struct policy *policy)
{
	vec_each(grant, &policy->filesystem.allow_sockets)
		if (text_ends_with(grant->text, "/S.gpg-agent.extra") ||
		    text_ends_with(grant->text, "/S.gpg-agent"))
			return true;
	return false;
}

/* A project's home has each such folder at its default place. */
static bool moves_out_of_home(const struct facts *facts, const char *name, const char *value)
{
	for (const struct home_variable *known = home_variables; known->name; known++)
		if (known->written && streq(name, known->name))
			return value[0] == '/' && !path_within(value, facts->home);
	return settings_variable_leaves_home(name, value, facts->home);
}

bool env_points_outside(const struct policy *policy, const struct facts *facts, const char *name,
			const char *value)
{
	auto_arena struct arena arena = { 0 };
	bool folder = name_is_scratch_folder(name) ||
		      (policy->security == SECURITY_SANDBOX && !policy->image &&
		       policy->filesystem.home == HOME_PROJECT && moves_out_of_home(facts, name, value));

	if (!folder && !name_is_session(name))
		return false;
	if (folder && is_writable(&arena, policy, facts, value))
		return false;
	return (folder && !streq(name, "XDG_RUNTIME_DIR")) ||
	       !env_names_granted_socket(policy, facts, name, value);
}
