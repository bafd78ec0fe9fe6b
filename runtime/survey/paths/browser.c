/* Chromium reads no bundle of certificates, only the NSS databases that a list in the home names. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "spec/request/intercept_facts.h"

#define ORIGIN "built in: the run's CA for Chromium"

static bool may_intercept(const struct policy *policy)
{
	vec_each(credential, &policy->credentials)
		if (credential->hosts.len)
			return true;
	return policy->logins.len || net_rules_have_narrow(&policy->network.allow) ||
	       net_rules_have_narrow(&policy->network.deny);
}

/* Newer versions keep theirs in the data folder, unless the old place exists. */
static const char *folder_in_use(const struct files_survey *survey)
{
	static const char newer[] = ".local/share/pki/nssdb";
	const char *project = survey->files->project;

	if (project &&
	    access(arena_printf(survey->arena, "%s/home/" NSS_FOLDER "/cert9.db", project), F_OK) < 0 &&
	    access(arena_printf(survey->arena, "%s/home/%s/cert9.db", project, newer), F_OK) == 0)
		return newer;
	return NSS_FOLDER;
}

/* The host's own database holds private keys, and is hidden anyway. An empty one takes its place. */
static bool replace_hosts_folder(struct files_survey *survey, const char *list)
{
	const char *top = path_join(survey->arena, survey->home, ".pki");
	const struct path_rule *rule = view_lookup(&survey->files->view, list)->rule;
	enum path_access home = files_access(survey, survey->home);

	if ((home != ACCESS_READ && home != ACCESS_SCRATCH) ||
	    (rule->rank != RANK_BUILT_IN && path_within(rule->path, top)))
		return false;
	struct resolved found = files_resolve(survey, top);

	if (!streq(found.path, top))
		return false;
	if (home == ACCESS_READ)
		files_wish_for(survey, &found, S_IFDIR | 0700);
	if (found.kind != KIND_FOLDER && (found.kind != KIND_ABSENT || home == ACCESS_READ))
		return false;
	vec_push(survey->arena, &survey->rules, { top, found.kind, EFFECT_PRIVATE, RANK_BUILT_IN, ORIGIN });
	return true;
}

int files_survey_browser(struct files_survey *survey)
{
	if (!may_intercept(&survey->request->policy))
		return 0;
	const char *folder = path_join(survey->arena, survey->home, folder_in_use(survey));
	const char *list = path_join(survey->arena, folder, NSS_LIST);

	if (view_lookup(&survey->files->view, list)->access != ACCESS_PRIVATE &&
	    !replace_hosts_folder(survey, list))
		return 0;
	survey->files->nss_folder = folder;
	vec_push(survey->arena, &survey->rules, { list, KIND_FILE, EFFECT_CONTENT, RANK_BUILT_IN, ORIGIN });
	return 0;
}
