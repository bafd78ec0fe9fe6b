/* The user's agent, and the known hosts by which its logins are judged. No command may have shaped either. */
#include <glob.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "netns/ssh_agent/config.h"
#include "runtime/survey/paths/paths.h"
#include "runtime/trust/inputs.h"
#include "spec/env/env.h"
#include "spec/request/ssh_agent_facts.h"

enum {
	FILE_MAX = 32 << 20,
	FILES_MAX = 1024
};

struct reading {
	struct files_survey *survey;
	struct arena arena; /* ssh's settings may hold secrets */
	struct ssh_config config;
	struct strlist seen, known, revoked;
	const char *base; /* of a relative path; NULL: such a path depends on ssh's working folder */
};

static int read_one(struct reading *reading, const char *path, struct strlist *texts)
{
	struct files_survey *survey = reading->survey;
	struct resolved found = files_resolve(survey, path);
	struct bytes text;

	if (strlist_has(&reading->seen, found.path) || streq(found.path, "/dev/null") ||
	    (found.kind != KIND_FILE && !found.blocked))
		return 0;
	vec_push(&reading->arena, &reading->seen, found.path);
	if (reading->seen.len > FILES_MAX)
		return err_msg(survey->err, E2BIG, "ssh's settings lead to more than %d files", FILES_MAX);
	TRY(input_read(&reading->arena, path, FILE_MAX, &text, survey->err));
	if (strlen(text.data) != text.len)
		return err_msg(survey->err, EINVAL, "%s holds a NUL byte, as a KRL or UTF-16 does", path);
	if (texts)
		vec_push(&reading->arena, texts, text.data);
	else
		ssh_config_parse(&reading->arena, text.data, &reading->config);
	return 0;
}

/* A token such as %h stands for some name, so all files that it could give are read. */
static const char *pattern_for(struct reading *reading, const char *written)
{
	const char *rest = text_after(written, "~/") ?: text_after(written, "%d/") ?: text_after(written, "${HOME}/");
	const char *base = rest ? reading->survey->facts->home : reading->base;
	char *pattern = arena_strdup(&reading->arena, rest ?: written);

	for (char *token = pattern; (token = strchr(token, '%')) && token[1];)
		token[0] = token[1] = '*';
	return pattern[0] == '/' ? pattern : base ? path_join(&reading->arena, base, pattern) : NULL;
}

static int read_matches(struct reading *reading, const char *written, struct strlist *texts)
{
	const char *pattern = pattern_for(reading, written);
	__attribute__((cleanup(globfree))) glob_t matches = { 0 };

	if (pattern && glob(pattern, GLOB_NOCHECK, NULL, &matches) == 0)
		for (size_t at = 0; at < matches.gl_pathc; at++)
			TRY(read_one(reading, arena_strdup(&reading->arena, matches.gl_pathv[at]), texts));
	return 0;
}

/* With no TEXTS, the files are settings, and LIST may grow meanwhile. */
static int read_each(struct reading *reading, const struct strlist *list, struct strlist *texts)
{
	for (size_t at = 0; at < list->len; at++)
		TRY(read_matches(reading, list->items[at], texts));
	return 0;
}

/* ssh accepts no host without such a list. One with a token is for some hosts only. */
static int check_revoked(struct reading *reading, const char *written)
{
	const char *pattern = pattern_for(reading, written);

	if (streq(written, "none") || (pattern && (strchr(pattern, '*') || access(pattern, R_OK) == 0)))
		return 0;
	return pattern ? err_set(reading->survey->err, errno, "read RevokedHostKeys %s", written)
		       : err_msg(reading->survey->err, EINVAL,
				 "RevokedHostKeys %s starts with neither / nor ~/", written);
}

static int read_all(struct reading *reading)
{
	const char *folders[] = { path_join(&reading->arena, reading->survey->facts->home, ".ssh"),
				  "/etc/ssh" };
	const char *configs[] = { "config", "ssh_config" };
	struct ssh_config *config = &reading->config;

	for (size_t at = 0; at < ARRAY_LEN(folders); at++) {
		reading->base = folders[at];
		config->includes = (struct strlist){ 0 };
		vec_push(&reading->arena, &config->includes, configs[at]);
		TRY(read_each(reading, &config->includes, NULL));
	}
	reading->base = NULL;
	strlist_add_all(&reading->arena, &config->known_files,
			(const char *[]){ "~/.ssh/known_hosts", "~/.ssh/known_hosts2",
					  "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2", NULL });
	vec_each(written, &config->revoked_files)
		TRY(check_revoked(reading, *written));
	TRY(read_each(reading, &config->revoked_files, &reading->revoked));
	return read_each(reading, &config->known_files, &reading->known);
}

/* The path is followed anew for each client, since agents restart. */
static int find_agent(struct files_survey *survey, const char **agent)
{
	const char *path = env_launcher_value(survey->facts, "SSH_AUTH_SOCK");

	*agent = path && *path
			 ? arena_strdup(survey->arena, path_from(survey->arena, survey->facts->cwd, path))
			 : "";
	if (!**agent)
		return 0;
	struct resolved found = files_resolve(survey, *agent);
	bool replaceable = files_may_be_planted(survey, found.path);

	vec_each(link, &found.links)
		replaceable |= files_may_be_planted(survey, link->key);
	if (!replaceable)
		return found.kind == KIND_SOCKET ? input_check(*agent, survey->err) : 0;
	err_msg(survey->err, EPERM, "a command could put another socket at SSH_AUTH_SOCK, %s", *agent);
	return err_remedy(survey->err,
			  "start the agent with its socket outside the folders that sandboxes write to");
}

int files_survey_ssh_agent(struct files_survey *survey)
{
	if (!survey->request->policy.ssh_agent)
		return 0;
	struct ssh_agent_facts *facts = survey->facts->ssh_agent =
		arena_new(survey->arena, struct ssh_agent_facts);
	struct reading reading = { survey };

	TRY(find_agent(survey, &facts->agent));
	int r = read_all(&reading);

	vec_each(rule, &survey->request->policy.network.allow)
		vec_push(&reading.arena, &reading.config.names, rule->text);
	facts->known = strlist_join(survey->arena, &reading.known, "\n");
	facts->revoked = strlist_join(survey->arena, &reading.revoked, "\n");
	facts->names = strlist_join(survey->arena, &reading.config.names, "\n");
	arena_free(&reading.arena);
	return r < 0 && !survey->err->remedy[0]
		       ? err_remedy(survey->err, "correct that, or run without --ssh-agent")
		       : r;
}
