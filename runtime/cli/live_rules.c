#include "runtime/cli/live_rules.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/unix.h"
#include "netns/wire/protocol.h"
#include "spec/net/host_rule.h"

static int reach(const struct state *run, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = run->control_path ?: path_join(&arena, run->path, CONTAINER_CONTROL_SOCKET);
	int fd = unix_connect(AT_FDCWD, path, SOCK_SEQPACKET);

	if (fd != -ENOENT)
		return fd < 0 ? err_set(err, -fd, "reach the network of %s", run->name) : fd;
	err_msg(err, ENOTSUP, "%s takes no live rules", run->name);
	return err_remedy(err, "start it in a sandbox, and without --network=host or none");
}

int live_rules_send(const struct state *run, bool allow, const char *rule, struct err *err)
{
	auto_msg struct msg answer = { 0 };
	auto_fd int fd = reach(run, err);

	TRY(fd);
	int r = msg_send(fd, allow ? CONTROL_ALLOW : CONTROL_DENY, rule, strlen(rule));

	if (r < 0 && r != -EPIPE)
		return err_set(err, -r, "send the rule");
	TRY(msg_expect(fd, "the sandbox's network", CONTROL_DONE, &answer, err));
	if (answer.len)
		say("%s", answer.body);
	return 0;
}

int live_rules_read(const struct invocation *call, const char **run, struct strlist *rules)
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

int live_rules_command(const struct invocation *call, bool allow)
{
	struct strlist rules;
	struct state run;
	const char *word;

	TRY(live_rules_read(call, &word, &rules));
	int r = container_find_live(call->arena, word, &run, call->err);

	if (r == -ENOENT && word && strpbrk(word, ".:*"))
		return err_remedy(call->err, "give one rule at a time, or name the run first");
	TRY(r);
	vec_each(text, &rules)
		TRY(live_rules_send(&run, allow, *text, call->err));
	return 0;
}
