#include "runtime/cli/policies.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/user.h"
#include "runtime/cli/project_policy.h"
#include "runtime/hostfs/unread.h"
#include "runtime/trust/inputs.h"
#include "spec/doc/yaml.h"

static int read_input(const struct policy_reader *reader, struct arena *arena, const char *path,
		      const char *real, struct bytes *text, struct err *err)
{
	(void)reader, (void)real;
	return input_read(arena, path, YAML_SIZE_MAX, text, err);
}

int policies_load_named(struct arena *arena, struct policy *policy, const char *path, struct err *err)
{
	return policy_load_with(arena, policy, path, &(struct policy_reader){ read_input }, err);
}

static const char *chosen_default(void)
{
	const char *path = getenv("HEDGEROW_POLICY");

	return path && *path ? path : NULL;
}

/* NULL if it is absent. A link that leads nowhere is not. */
static const char *usual_default(struct arena *arena)
{
	const char *settings = getenv("XDG_CONFIG_HOME");
	struct stat about;

	if (!settings || settings[0] != '/')
		settings = path_join(arena, user_home(arena), ".config");
	const char *path = path_join(arena, settings, "hedgerow/policy.yaml");

	if (lstat(path, &about) == 0)
		return path;
	/* As under sudo -u, where $HOME stays another account's. */
	if (errno == EACCES && (stat(user_home(arena), &about) < 0 || about.st_uid != geteuid()))
		return NULL;
	return errno == ENOENT || errno == ENOTDIR ? NULL : path;
}

int policies_load_default(struct arena *arena, struct policy *policy, struct strlist *paths, struct err *err)
{
	const char *path = chosen_default() ?: usual_default(arena);

	if (!path)
		return 0;
	vec_push(arena, paths, path);
	int r = policy_load_with(arena, policy, path,
				 &(struct policy_reader){ read_input, .label = "default policy" }, err);

	if (r == -EACCES && path[0] == '/') {
		unread_if_closed(path, S_IRUSR);
		TRY(unread_check(err));
	}
	return r < 0 && !err->remedy[0] && chosen_default()
		       ? err_remedy(err, "correct it, or unset HEDGEROW_POLICY")
		       : r;
}

int policies_load_standing(struct arena *arena, struct policy *policy, struct strlist *paths, struct err *err)
{
	TRY(policies_load_default(arena, policy, paths, err));
	if (chosen_default())
		policies_protect_default(arena, policy);
	const char *path = project_policy_path(arena, policy);
	int loaded = path ? project_policy_load(arena, policy, path, err) : 0;

	if (loaded > 0)
		vec_push(arena, paths, path);
	return loaded < 0 ? loaded : project_policy_load_outer(arena, policy, err);
}

void policies_protect_default(struct arena *arena, struct policy *policy)
{
	const char *path = usual_default(arena);

	if (path && access(path, F_OK) == 0)
		vec_push(arena, &policy->sources, path);
}
