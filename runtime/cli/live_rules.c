#include "runtime/cli/live_rules.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/unix.h"
#include "netns/wire/protocol.h"
#include "runtime/cli/project_policy.h"
#include "runtime/container/again.h"
#include "spec/net/host_rule.h"

static int reach(const struct state *run, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = run->control_path ?: path_join(&arena, run->path, CONTAINER_CONTROL_SOCKET);
	int fd = unix_connect(AT_FDCWD, path, SOCK_SEQPACKET);

	if (fd != -ENOENT)
		return fd < 0 ? err_set(err, -fd, "reach the network of %s", run->name) : fd;
	err_msg(err, ENOTSUP, "%s takes no live changes", run->name);
	return err_remedy(err, "start it in a sandbox, and without --network=host or none");
}

static int request(const struct state *run, uint32_t type, struct bytes body, int given, struct err *err)
{
	auto_msg struct msg answer = { 0 };
	auto_fd int fd = reach(run, err);

	TRY(fd);
	int r = msg_send_fds(fd, type, body.data, body.len, &given, given >= 0);

	if (r < 0 && r != -EPIPE)
		return err_set(err, -r, "send the change");
	TRY(msg_expect(fd, "the sandbox's network", CONTROL_DONE, &answer, err));
	if (answer.len)
		say("%s", answer.body);
	return 0;
}

int live_rules_send(const struct state *run, bool allow, const char *rule, struct err *err)
{
	TRY(request(run, allow ? CONTROL_ALLOW : CONTROL_DENY, (struct bytes){ rule, strlen(rule) }, -1,
		    err));
	return container_note_rule(run, allow, rule, err);
}

int live_rules_publish(const struct state *run, int listener, uint16_t inner, struct err *err)
{
	return request(run, CONTROL_PUBLISH, (struct bytes){ (const char *)&inner, sizeof(inner) }, listener,
		       err);
}

static int live_rules_read(const struct invocation *call, const char **run, struct strlist *rules)
{
	const struct strlist *words = &call->arguments.words;
	struct host_rule rule;

	*run = words->len > 1 ? words->items[0] : NULL;
	*rules = (struct strlist){ 0 };
	for (size_t at = *run ? 1 : 0; at < words->len; at++) {
		TRY(host_rule_parse(words->items[at], &rule, call->err));
		vec_push(call->arena, rules, arena_strdup(call->arena, host_rule_format(&rule).text));
	}
	return 0;
}

const struct flag live_rules_flags[] = {
	{ "save", 0, NULL, flag_bool, offsetof(struct live_rules_options, save),
	  "also add it to the project's " PROJECT_POLICY ", for later runs" },
	{ 0 },
};

static int save(const struct invocation *call, const char *workspace, bool allow, const struct strlist *rules)
{
	const char *path;

	if (project_policy_save(call->arena, workspace, allow, rules, &path, call->err) < 0)
		return err_prefix(call->err, "not saved for later runs");
	say("saved in %s", path);
	return 0;
}

int live_rules_command(const struct invocation *call, bool allow)
{
	const struct live_rules_options *options = call->options;
	struct strlist rules;
	struct state run;
	const char *word;

	TRY(live_rules_read(call, &word, &rules));
	int r = container_find_live(call->arena, word, &run, call->err);

	if (r == -ESRCH && !word && options->save)
		return save(call, NULL, allow, &rules);
	if (r == -ENOENT && word && strpbrk(word, ".:*"))
		return err_remedy(call->err, "give one rule at a time, or name the run first");
	TRY(r);
	vec_each(text, &rules)
		r = r ?: live_rules_send(&run, allow, *text, call->err);
	if (!options->save || (r < 0 && r != -ENOTSUP))
		return r;
	if (r < 0)
		say("%s, so the rule is for later runs", call->err->cause);
	return save(call, run.workspace, allow, &rules);
}
