/* What a setting of git's can make git do. */
#include "base/text.h"
#include "spec/git/config.h"

static const char *const plain[] = {
	"advice.*",
	"branch.*.description",
	"branch.*.gh-merge-base",
	"branch.*.github-pr-base-branch",
	"branch.*.github-pr-owner-number",
	"branch.*.merge",
	"branch.*.rebase",
	"branch.*.vscode-merge-base",
	"branch.autosetupmerge",
	"branch.autosetuprebase",
	"branch.sort",
	"checkout.defaultremote",
	"color.*",
	"column.*",
	"commit.gpgsign",
	"commit.verbose",
	"core.abbrev",
	"core.autocrlf",
	"core.bare",
	"core.commitgraph",
	"core.compression",
	"core.eol",
	"core.filemode",
	"core.ignorecase",
	"core.logallrefupdates",
	"core.longpaths",
	"core.precomposeunicode",
	"core.preloadindex",
	"core.quotepath",
	"core.repositoryformatversion",
	"core.safecrlf",
	"core.sparsecheckout",
	"core.sparsecheckoutcone",
	"core.splitindex",
	"core.symlinks",
	"core.untrackedcache",
	"core.whitespace",
	"diff.algorithm",
	"diff.colormoved",
	"diff.renames",
	"extensions.objectformat",
	"extensions.refstorage",
	"extensions.relativeworktrees",
	"extensions.worktreeconfig",
	"feature.manyfiles",
	"fetch.prune",
	"fetch.prunetags",
	"gc.auto",
	"http.postbuffer",
	"index.sparse",
	"index.version",
	"init.defaultbranch",
	"lfs.*.access",
	"lfs.*.locksverify",
	"lfs.repositoryformatversion",
	"log.date",
	"log.decorate",
	"maintenance.auto",
	"merge.conflictstyle",
	"merge.ff",
	"pull.ff",
	"pull.rebase",
	"push.autosetupremote",
	"push.default",
	"push.followtags",
	"rebase.autosquash",
	"rebase.autostash",
	"rebase.updaterefs",
	"remote.*.fetch",
	"remote.*.gh-resolved",
	"remote.*.mirror",
	"remote.*.partialclonefilter",
	"remote.*.promisor",
	"remote.*.prune",
	"remote.*.tagopt",
	"rerere.autoupdate",
	"rerere.enabled",
	"status.branch",
	"status.short",
	"submodule.*.active",
	"submodule.*.branch",
	"submodule.active",
	"tag.gpgsign",
	"tag.sort",
	"user.email",
	"user.name",
	NULL,
};

static const char *const files[] = {
	"blame.ignorerevsfile", "commit.template", "core.attributesfile",
	"core.excludesfile",	"diff.orderfile",  "gpg.ssh.allowedsignersfile",
	"http.*.sslcainfo",	"http.sslcainfo",  "mailmap.file",
	"safe.directory",	"user.signingkey", NULL,
};

static bool key_among(const char *key, const char *const *shapes)
{
	while (*shapes && !git_key_is(key, *shapes))
		shapes++;
	return *shapes;
}

/* "helper::address" names a program, and so does a scheme that git lacks. */
static enum git_risk url_risk(const char *url)
{
	static const char *const schemes[] = { "https://*", "http://*", "ssh://*", "git://*", NULL };
	const char *end = url + strcspn(url, ":/");

	if (*end != ':' || text_after(url, "file://"))
		return GIT_LOCAL_REMOTE;
	if (url[0] == '-' || end[1] == ':' || strstr(url, "/-") == end + 2 ||
	    (text_after(end, "://") && !key_among(url, schemes)))
		return GIT_MAY_RUN;
	return GIT_HARMLESS;
}

bool git_key_names_remote(const char *key)
{
	return key_among(key, (const char *[]){ "branch.*.remote", "branch.*.pushremote",
						"remote.pushdefault", NULL });
}

enum git_risk git_setting_risk(const struct pair *setting)
{
	static const char *const urls[] = { "remote.*.url", "remote.*.pushurl", "submodule.*.url", NULL };
	const char *key = setting->key;

	if (git_key_names_remote(key))
		return strpbrk(setting->value, "/:~") ? url_risk(setting->value) : GIT_HARMLESS;
	if (key_among(key, urls))
		return url_risk(setting->value);
	if (streq(key, "core.worktree"))
		return GIT_WORK_TREE;
	return key_among(key, plain) ? GIT_HARMLESS : key_among(key, files) ? GIT_READS_FILE : GIT_MAY_RUN;
}
