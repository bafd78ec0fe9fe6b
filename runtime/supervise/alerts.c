/* Calls the user's attention without drawing on the screen: through the terminal, tmux and the desktop. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/supervise/internal.h"
#include "runtime/trust/inputs.h"

enum {
	PAUSE_MS = 5000,
	RETRY_MS = 50,
};

/* PATH may lead into the workspace. These folders are the system's, unless a policy has opened them. */
static const char *find_program(struct arena *arena, const char *name)
{
	static const char *const folders[] = { "/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin" };
	struct err written;

	array_each(folder, folders) {
		const char *path = path_join(arena, *folder, name);

		if (access(path, X_OK) == 0 && input_check(path, &written) == 0)
			return path;
	}
	return NULL;
}

/* One that has not ended since the last alert is not started again. It gets no variable that names code to
 * load. */
static void start(pid_t *pid, const char **argv)
{
	static const char *const passed[] = { "TMUX", "TMUX_PANE", "DBUS_SESSION_BUS_ADDRESS",
					      "XDG_RUNTIME_DIR" };
	auto_arena struct arena arena = { 0 };
	struct strlist env = { 0 };
	struct err ignored;

	if (*pid > 0 && waitpid(*pid, NULL, WNOHANG) == 0)
		return;
	*pid = 0;
	if (!(argv[0] = find_program(&arena, argv[0])))
		return;
	vec_push(&arena, &env, "PATH=/usr/bin:/bin");
	array_each(name, passed)
		if (getenv(*name))
			vec_push(&arena, &env, arena_printf(&arena, "%s=%s", *name, getenv(*name)));
	*pid = process_spawn(argv, env.items, (int[]){ -1, -1, -1 }, 3, &ignored);
}

/* Nothing is left that means something to a terminal, to tmux's formats and commands, or as markup. */
static void keep_plain(char *text)
{
	for (; *text; text++)
		if (!isalnum((unsigned char)*text) && !strchr(" .,:/_-+()[]", *text))
			*text = '?';
}

static bool send_out(struct alerts *alerts)
{
	char text[ALERT_MAX], more[32] = "";

	if (alerts->count > 1)
		snprintf(more, sizeof(more), " (and %u more)", alerts->count - 1);
	snprintf(text, sizeof(text), "hedgerow: %s%s. Answer in hedgerow watch", alerts->text, more);
	keep_plain(text);
	int fd = alerts->terminal->output;

	if (isatty(fd) && !screen_signal(alerts->screen, fd, text))
		return false;
	if (getenv("TMUX"))
		start(&alerts->programs[0],
		      (const char *[]){ "tmux", "display-message", "-d", "3000", text, NULL });
	if (getenv("DBUS_SESSION_BUS_ADDRESS"))
		start(&alerts->programs[1],
		      (const char *[]){ "notify-send", "-a", "hedgerow", "hedgerow", text, NULL });
	return true;
}

void alerts_raise(struct alerts *alerts, const struct event *event)
{
	bool waits = streq(event->kind, EVENT_WAITING);
	size_t len = strlen(event->target), over = len > ALERT_TARGET_MAX ? len - ALERT_TARGET_MAX : 0;

	/* The end of a name or a path says the most. */
	if (!alerts->count++ || waits)
		snprintf(alerts->text, sizeof(alerts->text), "%s %s%s",
			 waits ? "a connection waits for" : event->kind, over ? "..." : "",
			 event->target + over);
}

int alerts_step(struct alerts *alerts)
{
	uint64_t now = alerts->count ? now_ms() : 0;

	if (!alerts->count)
		return -1;
	if (now < alerts->quiet_until)
		return (int)(alerts->quiet_until - now);
	if (!send_out(alerts))
		return RETRY_MS;
	alerts->count = 0;
	alerts->quiet_until = now + PAUSE_MS;
	return -1;
}

void alerts_finish(struct alerts *alerts)
{
	array_each(pid, alerts->programs)
		if (*pid > 0 && kill(*pid, SIGKILL) == 0)
			process_wait(*pid);
}
