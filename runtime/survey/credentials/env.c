/* Reads the files that give variables and credentials, and finds the state folders. */
#include "spec/env/env.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/survey/survey.h"
#include "runtime/trust/inputs.h"
#include "spec/doc/yaml.h"
#include "spec/env/env_file.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"

enum {
	CREDENTIAL_SIZE_MAX = 1 << 20
};

static int read_variables(const struct surveyor *surveyor, const char *path,
			  __typeof__(env_file_parse) *parse, struct pairlist *variables)
{
	struct arena *secret = surveyor->facts->secret_arena;
	struct pairlist read = { 0 };
	struct bytes text;

	TRY(input_read(secret, path, ENV_FILE_SIZE_MAX, &text, surveyor->err));
	TRY(parse(secret, path, text, &read, surveyor->err));
	vec_each(variable, &read)
		vec_push(secret, variables, *variable);
	return 0;
}

static bool stays_outside(const struct policy *policy, const char *name)
{
	const struct credential *credential = policy_credential(policy, name);

	return (credential && credential->hosts.len) || name_in(&policy->env.deny, name);
}

static int read_env_file(const struct surveyor *surveyor, const char *path)
{
	struct env_facts *env = surveyor->facts->env;
	size_t first = env->given.len;
	bool hide = false;

	TRY(file_check_dots(path, surveyor->err));
	TRY(read_variables(surveyor, path, env_file_parse, &env->given));
	for (size_t i = first; i < env->given.len; i++)
		hide |= env->given.items[i].value &&
			stays_outside(&surveyor->request->policy, env->given.items[i].key);
	if (hide)
		vec_push(surveyor->arena, &env->hidden_files, path);
	if (surveyor->request->podman.env_settled)
		env->given.len = first;
	return 0;
}

static int read_flag(const struct surveyor *surveyor, const char *typed)
{
	const char *equals = strchr(typed, '=');
	const char *name = arena_copy(surveyor->arena, typed, strcspn(typed, "="));

	if (!*name || (equals && strchr(name, '*')))
		return err_msg(surveyor->err, EINVAL, "-e takes NAME=VALUE, NAME or PREFIX*");
	const char *carried =
		env_launcher_value(surveyor->facts, arena_printf(surveyor->arena, NAME_CARRIER "%s", name));

	vec_push(surveyor->arena, &surveyor->facts->env->given, { name, equals ? equals + 1 : carried });
	return 0;
}

static int note_secrets(const struct surveyor *surveyor, const char *path)
{
	struct arena *secret = surveyor->facts->secret_arena;
	struct bytes content;

	if (!surveyor->request->policy.output.redact)
		return 0;
	TRY(file_read(secret, AT_FDCWD, path, CREDENTIAL_SIZE_MAX, &content, surveyor->err));
	secrets_from_file(secret, content, &surveyor->facts->env->file_secrets);
	return 0;
}

static int check_regular(const char *path, struct err *err)
{
	struct stat about;

	if (stat(path, &about) < 0)
		return err_set(err, errno, "find the credential file %s", path);
	return S_ISREG(about.st_mode) ? 0
				      : err_msg(err, EINVAL, "the credential %s is not a regular file", path);
}

static int find_credential(const struct surveyor *surveyor, const struct credential *credential)
{
	struct facts *facts = surveyor->facts;
	const char *path = policy_path(surveyor->arena, &surveyor->request->policy, facts->home, facts->cwd,
				       credential->file);
	int r = check_regular(path, surveyor->err);

	if (r == -ENOENT && credential->optional)
		return 0;
	if (r < 0 || input_check(path, surveyor->err) < 0 || note_secrets(surveyor, path) < 0)
		return err_prefix(surveyor->err, "%s", credential->origin);
	if (credential->hosts.len == 0)
		vec_push(surveyor->arena, &facts->credential_files, path);
	return 0;
}

static const char *hermes_home(const struct surveyor *surveyor)
{
	const struct facts *facts = surveyor->facts;
	const char *home = env_launcher_value(facts, "HERMES_HOME");

	return policy_path(surveyor->arena, &(struct policy){ 0 }, facts->home, facts->cwd,
			   home && *home ? home : "~/.hermes");
}

static int check_skill_file(const char *home, const char *path, struct err *err)
{
	/* Hermes keeps the model providers' keys in these. */
	static const char *const own[] = { "/.env", "/auth.json", "/config.yaml", "/.anthropic_oauth.json" };
	char real_home[PATH_MAX], real[PATH_MAX];

	TRY(check_regular(path, err));
	if (!realpath(home, real_home) || !realpath(path, real))
		return err_set(err, errno, "resolve %s", path);
	if (!path_within(real, real_home))
		return err_msg(err, EPERM, "the credential file %s leaves %s by a link", path, home);
	array_each(name, own) {
		if (!text_ends_with(real, *name) && !text_ends_with(path, *name))
			continue;
		err_msg(err, EPERM, "a skill cannot have %s, which may hold a model provider's key", path);
		return err_remedy(err, "to grant it, list it under 'credentials' in the policy");
	}
	return 0;
}

static int find_skill_file(const struct surveyor *surveyor, const struct skill_need *need)
{
	struct facts *facts = surveyor->facts;
	const char *home = hermes_home(surveyor), *path = path_absolute(surveyor->arena, home, need->name);

	if (strlist_has(&facts->credential_files, path))
		return 0;
	int r = check_skill_file(home, path, surveyor->err);

	if (r == -ENOENT && !need->optional)
		vec_push(surveyor->arena, &facts->env->warnings,
			 arena_printf(surveyor->arena, "%s: the skill asks for %s, which does not exist",
				      need->origin, path));
	if (r == -ENOENT)
		return 0;
	if (r < 0 || input_check(path, surveyor->err) < 0 || note_secrets(surveyor, path) < 0)
		return err_prefix(surveyor->err, "%s", need->origin);
	vec_push(surveyor->arena, &facts->credential_files, path);
	return 0;
}

static int read_skills(const struct surveyor *surveyor)
{
	struct skills *skills = &surveyor->facts->env->skills;

	vec_each(path, &surveyor->request->skills) {
		struct bytes text;

		TRY(file_check_dots(*path, surveyor->err));
		TRY(input_read(surveyor->arena, *path, YAML_SIZE_MAX, &text, surveyor->err));
		TRY(skill_parse(surveyor->arena, *path, text, skills, surveyor->err));
	}
	vec_each(need, &skills->files)
		TRY(find_skill_file(surveyor, need));
	return 0;
}

static void find_state_dirs(const struct surveyor *surveyor)
{
	const struct pairlist *states = &surveyor->request->policy.env.state;

	vec_each(state, states) {
		const char *path = path_join(surveyor->arena,
					     env_state_root(surveyor->arena, surveyor->facts), state->value);

		if (pairlist_get(states, state->key) != state->value ||
		    strlist_has(&surveyor->facts->state_dirs, path))
			continue;
		struct resolved found = resolve_path(&(struct resolver){ surveyor->arena }, path);

		if (found.kind != KIND_FOLDER || found.blocked)
			vec_push(surveyor->arena, &surveyor->facts->needed,
				 { found.blocked || found.loops ? path : found.path, S_IFDIR | 0700,
				   "point XDG_STATE_HOME at a folder that you can write to" });
		vec_push(surveyor->arena, &surveyor->facts->state_dirs, path);
	}
}

int survey_env(struct surveyor *surveyor)
{
	const struct request *request = surveyor->request;
	struct env_facts *env = surveyor->facts->env = arena_new(surveyor->arena, struct env_facts);

	vec_each(path, &request->podman.env_files)
		TRY(read_env_file(surveyor, *path));
	vec_each(typed, &request->podman.env)
		TRY(read_flag(surveyor, *typed));
	vec_each(path, &request->untrusted_env_files)
		TRY(read_variables(surveyor, *path, env_file_parse_untrusted, &env->untrusted));
	vec_each(credential, &request->policy.credentials)
		if (credential->file)
			TRY(find_credential(surveyor, credential));
	TRY(read_skills(surveyor));
	find_state_dirs(surveyor);
	return 0;
}
