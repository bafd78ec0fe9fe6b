/* Questions about a merged policy, and what must hold between its keys. */
#include "base/path.h"
#include "base/text.h"
#include "spec/policy/fields.h"
#include "spec/secrets/names.h"

const struct credential *policy_credential(const struct policy *policy, const char *name)
{
	vec_each(credential, &policy->credentials)
		if (credential->env && streq(credential->env, name))
			return credential;
	return NULL;
}

static const char *resolve(struct arena *arena, const char *home, const char *base, const char *text)
{
	if (streq(text, "~") || text_after(text, "~/"))
		text = path_join(arena, home, text + 1);
	return path_absolute(arena, base, text);
}

const char *policy_path(struct arena *arena, const struct policy *policy, const char *home, const char *cwd,
			const char *text)
{
	const char *workspace = policy->filesystem.workspace;

	return resolve(arena, home, workspace ? resolve(arena, home, cwd, workspace) : cwd, text);
}

static bool confines(const char *key)
{
	auto_arena struct arena arena = { 0 };
	struct strlist names = strlist_split(&arena, key, '.');
	const struct field *fields = policy_fields;

	vec_each(name, &names) {
		const struct field *field = field_find(fields, *name);

		if (!field || field->flags & FIELD_CONFINES)
			return true;
		fields = field->fields;
	}
	return false;
}

static int check_mode(const struct policy *policy, struct err *err)
{
	const char *mode = policy_mode_name(policy->security),
		   *set_at = pairlist_get(&policy->origins, "security");

	if (policy->config && policy->security != SECURITY_CUSTOM) {
		err_msg(err, EINVAL, "%s: config: only custom mode takes it, and the mode is %s",
			pairlist_get(&policy->origins, "config"), mode);
		return err_remedy(err, "write 'security: custom', or remove the key");
	}
	if (!policy->config && policy->security == SECURITY_CUSTOM) {
		err_msg(err, EINVAL, "%s: security: custom mode needs 'config'", set_at);
		return err_remedy(err, "name an OCI config, as in 'config: ./config.json'");
	}
	if (policy->security == SECURITY_SANDBOX)
		return 0;
	vec_each(given, &policy->origins) {
		if (!confines(given->key))
			continue;
		err_msg(err, EINVAL, "%s: %s: %s mode (%s) would not enforce it", given->value, given->key,
			mode, set_at);
		return err_remedy(err, "remove it, or use 'security: sandbox'");
	}
	return 0;
}

static int check_not_denied(const struct policy *policy, const char *name, const char *origin,
			    struct err *err)
{
	if (!name_in(&policy->env.deny, name))
		return 0;
	err_msg(err, EINVAL, "%s: %s is required, but env.deny (%s) drops it", origin, name,
		pairlist_get(&policy->origins, "env.deny") ?: pairlist_get(&policy->origins, "env"));
	return err_remedy(err, "remove one of the two");
}

static int check_variables(const struct policy *policy, struct err *err)
{
	vec_each(name, &policy->env.require)
		TRY(check_not_denied(policy, *name, pairlist_get(&policy->origins, "env.require"), err));
	vec_each(credential, &policy->credentials) {
		if (credential->env && !credential->optional)
			TRY(check_not_denied(policy, credential->env, credential->origin, err));
		if (credential->command.len && !credential->hosts.len)
			return err_msg(err, EINVAL, "%s: a credential with 'command' needs 'hosts'",
				       credential->origin);
		if (!credential->env || !credential->hosts.len ||
		    !pairlist_get(&policy->env.set, credential->env))
			continue;
		err_msg(err, EINVAL, "%s: %s is to stay outside, but env.set writes it into the policy",
			credential->origin, credential->env);
		return err_remedy(err, "export it, or put it in an --env-file");
	}
	return 0;
}

int policy_check(const struct policy *policy, struct err *err)
{
	TRY(check_mode(policy, err));
	return check_variables(policy, err);
}

const char *settings_item_name(struct arena *arena, const struct settings_item *item)
{
	return path_join(arena, item->folder, (item->copy.len ? item->copy : item->show).items[0]);
}
