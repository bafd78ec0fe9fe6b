#include "runtime/cli/live_rules.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/unix.h"
#include "netns/wire/protocol.h"
#include "runtime/container/store.h"
#include "spec/net/host_rule.h"

/* Returns once the rule is in force. */
static int send_rule(const char *path, uint32_t type, const char *rule, struct err *err)
{
	auto_msg struct msg answer = { 0 };
	auto_fd int fd = unix_connect(AT_FDCWD, path, SOCK_SEQPACKET);

	if (fd < 0) {
		err_set(err, -fd, "reach the sandbox's network at %s", path);
		return err_remedy(err, "live rules need a sandbox with --name and a network of its own");
	}
	int r = msg_send(fd, type, rule, strlen(rule));

	if (r < 0 && r != -EPIPE)
		return err_set(err, -r, "send the rule");
	TRY(msg_expect(fd, "the sandbox's network", CONTROL_DONE, &answer, err));
	if (answer.len)
		say("%s", answer.body);
	return 0;
}

int live_rules_command(const struct invocation *call, bool allow)
{
	const struct strlist *words = &call->arguments.words;
	struct strlist rules = { 0 };
	struct host_rule rule;
	const char *path;

	for (size_t at = 1; at < words->len; at++) {
		TRY(host_rule_parse(words->items[at], &rule, call->err));
		vec_push(call->arena, &rules, arena_strdup(call->arena, host_rule_format(&rule).text));
	}
	TRY(container_control_path(call->arena, words->items[0], &path, call->err));
	vec_each(text, &rules)
		TRY(send_rule(path, allow ? CONTROL_ALLOW : CONTROL_DENY, *text, call->err));
	return 0;
}
