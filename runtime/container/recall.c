#include "runtime/container/remember.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/inputs.h"
#include "spec/env/env_file.h"
#include "spec/paths/view.h"
#include "spec/secrets/names.h"

#define ANEW "remove the container, and create it again"

enum {
	RECIPE_MAX = 32 << 20
};

#define items_of(item, memory, wanted)    \
	vec_each(item, &(memory)->recipe) \
		if (item->kind == (wanted))

/* A client may have run from a folder that is gone. That matters only if a rule starts from there. */
static int enter_folder(const struct recipe *recipe, struct err *err)
{
	const char *cwd = recipe_get(recipe, RECIPE_CWD), *policy = recipe_get(recipe, RECIPE_POLICY);
	int r = chdir(cwd) < 0 ? -errno : 0;
	auto_free char *now = getcwd(NULL, 0);

	if (r == 0 && now && streq(now, cwd))
		return 0;
	if (r == -ENOENT && strstr(policy, "\"image\":") && !strstr(policy, "\"filesystem\":") &&
	    chdir("/") == 0)
		return 0;
	err_set(err, r < 0 ? -r : ELOOP, "enter %s, where it was created", cwd);
	return err_remedy(err, "put that folder back, or " ANEW);
}

int recall_recipe(struct arena *arena, const char *folder, struct recipe *recipe, struct err *err)
{
	struct bytes text;

	TRY(file_read(arena, AT_FDCWD, path_join(arena, folder, RECIPE_FILE), RECIPE_MAX, &text, err));
	return recipe_parse(arena, text, recipe, err);
}

int recall_load_files(struct arena *arena, const char *folder, struct memory *memory, struct err *err)
{
	struct recipe whole = { 0 };

	*memory = (struct memory){ 0 };
	TRY(recall_recipe(arena, folder, &whole, err));
	vec_each(item, &whole)
		if (item->kind == RECIPE_CWD || item->kind == RECIPE_POLICY || item->kind == RECIPE_SOURCE ||
		    item->kind == RECIPE_PATH || item->kind == RECIPE_PLACE ||
		    (item->kind == RECIPE_FLAG && !text_after(item->text, "--entrypoint=") &&
		     !text_after(item->text, "--health-cmd=")))
			vec_push(arena, &memory->recipe, *item);
	return enter_folder(&memory->recipe, err);
}

int recall_load(struct arena *arena, const char *folder, struct memory *memory, struct err *err)
{
	*memory = (struct memory){ 0 };
	if (recall_recipe(arena, folder, &memory->recipe, err) < 0)
		return err_remedy(err, ANEW);
	const char *lost = recipe_get(&memory->recipe, RECIPE_LOST);

	if (!lost)
		return enter_folder(&memory->recipe, err);
	err_msg(err, ENOKEY, "%s held a secret, which was not stored", lost);
	return err_remedy(err, ANEW ", with the secret in a variable");
}

static int check_paths(struct arena *arena, const struct memory *memory, struct err *err)
{
	auto_free char *cwd = getcwd(NULL, 0);
	const char *path = "/";

	vec_each(item, &memory->recipe) {
		path = item->kind == RECIPE_PATH ? item->text : path;
		if (item->kind != RECIPE_PLACE)
			continue;
		const char *now = remember_path(arena, cwd ?: "/", path);

		if (streq(now, item->text))
			continue;

		err_msg(err, ESTALE, "%s led to %s when the container was created, and now leads to %s", path,
			item->text, now);
		return err_remedy(err, "a sandbox may have done that; if it was you, " ANEW);
	}
	return 0;
}

static bool is_lasting_file(struct arena *arena, const char *path)
{
	struct stat about;

	return !path_is_kernels(path_absolute(arena, "/", path)) && stat(path, &about) == 0 &&
	       S_ISREG(about.st_mode);
}

static const char *carried(struct arena *arena, const char *name)
{
	return getenv(arena_printf(arena, NAME_CARRIER "%s", name));
}

/* Our own variable of that name is no stand-in: it may be PATH, or another program's PORT. */
static int refuse_unfiled(struct arena *arena, const struct memory *memory, const char *name, struct err *err)
{
	struct strlist paths = { 0 };

	vec_each(item, &memory->recipe)
		if (item->kind == RECIPE_FLAG && text_after(item->text, "--env-file="))
			vec_push(arena, &paths, strchr(item->text, '=') + 1);
	err_msg(err, ENOKEY, "the value of %s was not stored, and its env file no longer gives it", name);
	return err_remedy(err, "put it back in %s, or export " NAME_CARRIER "%s",
			  strlist_join(arena, &paths, " or "), name);
}

static int read_filed(struct arena *arena, struct memory *memory, struct err *err)
{
	struct pairlist read = { 0 }, filed = { 0 };
	struct bytes text;

	items_of(item, memory, RECIPE_FLAG)
	{
		const char *path = text_after(item->text, "--env-file=");

		if (!path || !is_lasting_file(arena, path))
			continue;
		TRY(input_read(arena, path, ENV_FILE_SIZE_MAX, &text, err));
		TRY(env_file_parse(arena, path, text, &read, err));
	}
	items_of(item, memory, RECIPE_FILED)
	{
		const char *value = pairlist_get(&read, item->text) ?: pairlist_get(&memory->filed, item->text) ?: carried(arena, item->text);

		if (!value)
			return refuse_unfiled(arena, memory, item->text, err);
		vec_push(arena, &filed, { item->text, value });
	}
	memory->filed = filed;
	return 0;
}

static int find_secret(struct arena *arena, const struct memory *memory, const char *name, const char **value,
		       struct err *err)
{
	*value = pairlist_get(&memory->filed, name) ?: pairlist_get(&memory->secrets, name) ?: carried(arena, name) ?: getenv(name);
	if (*value)
		return 0;
	err_msg(err, ENOKEY, "the value of %s was not stored, and it is not set", name);
	return err_remedy(err, "export %s", name);
}

static int add_revealed(struct arena *arena, const struct memory *memory, const char *text,
			struct strlist *texts, struct err *err)
{
	struct strlist parts = { 0 };

	for (char *rest = arena_strdup(arena, text); rest;) {
		vec_push(arena, &parts, strsep(&rest, RECIPE_MARK));
		const char *name = strsep(&rest, RECIPE_MARK);

		if (name && *name)
			TRY(find_secret(arena, memory, name, vec_add(arena, &parts), err));
		else if (name)
			vec_push(arena, &parts, RECIPE_MARK);
	}
	vec_push(arena, texts, strlist_join(arena, &parts, ""));
	return 0;
}

int recall_flags(struct arena *arena, struct memory *memory, struct strlist *flags, struct err *err)
{
	TRY(check_paths(arena, memory, err));
	TRY(read_filed(arena, memory, err));
	items_of(item, memory, RECIPE_FLAG) TRY(add_revealed(arena, memory, item->text, flags, err));
	return 0;
}

static int set_variables(struct arena *arena, const struct memory *memory, struct podman_options *options,
			 struct err *err)
{
	struct strlist files = options->env_files;
	const char *value;

	options->env = options->env_files = (struct strlist){ 0 };
	options->env_settled = true;
	vec_each(path, &files)
		if (is_lasting_file(arena, *path))
			vec_push(arena, &options->env_files, *path);
	vec_each(item, &memory->recipe) {
		bool given = item->kind == RECIPE_PASSED || item->kind == RECIPE_FILED;

		if (item->kind == RECIPE_PLAIN)
			TRY(add_revealed(arena, memory, item->text, &options->env, err));
		if (given || item->kind == RECIPE_NEEDED)
			TRY(find_secret(arena, memory, item->text, &value, err));
		if (given)
			vec_push(arena, &options->env, arena_printf(arena, "%s=%s", item->text, value));
	}
	return 0;
}

/* Nothing but those values is taken from what the files hold now. */
static int add_policy_secrets(struct arena *arena, const struct memory *memory, struct policy *policy,
			      struct err *err)
{
	const char *proxy = recipe_get(&memory->recipe, RECIPE_PROXY), *value;
	struct policy now = { 0 };

	if (!proxy && !recipe_get(&memory->recipe, RECIPE_SET))
		return 0;
	vec_each(path, &policy->sources) {
		if (!is_lasting_file(arena, *path))
			continue;
		/* A base was read with the file that extends it. */
		if (!strlist_has(&now.sources, *path))
			TRY(policy_load_file(arena, &now, *path, err));
		TRY(input_check(*path, err));
	}
	items_of(item, memory, RECIPE_SET)
	{
		if (!(value = pairlist_get(&now.env.set, item->text)))
			TRY(find_secret(arena, memory, item->text, &value, err));
		vec_push(arena, &policy->env.set, { item->text, value });
	}
	if (proxy && text_ends_with(now.network.upstream_proxy ?: "", proxy)) {
		policy->network.upstream_proxy = now.network.upstream_proxy;
	} else if (proxy) {
		err_msg(err, ENOKEY,
			"the login for the proxy %s was not stored, and its policy no longer gives it",
			proxy + 1);
		return err_remedy(err, "put it back, or " ANEW);
	}
	return 0;
}

int recall_request(struct arena *arena, const struct memory *memory, struct request *request, struct err *err)
{
	const char *text = recipe_get(&memory->recipe, RECIPE_POLICY);
	struct policy *policy = &request->policy;

	TRY(policy_load_text(arena, policy, "the container's policy", (struct bytes){ text, strlen(text) },
			     err));
	/* So that no default policy is added. */
	vec_push(arena, &policy->loaded, RECIPE_FILE);
	items_of(item, memory, RECIPE_SOURCE) vec_push(arena, &policy->sources, item->text);
	TRY(add_policy_secrets(arena, memory, policy, err));
	items_of(item, memory, RECIPE_WORD)
		TRY(add_revealed(arena, memory, item->text, &request->command, err));
	return set_variables(arena, memory, &request->podman, err);
}

int recall_again(struct arena *arena, struct memory memory, struct request *request, struct err *err)
{
	TRY(check_paths(arena, &memory, err));
	TRY(read_filed(arena, &memory, err));
	return set_variables(arena, &memory, &request->podman, err);
}
