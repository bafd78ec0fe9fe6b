/* Starts the filter for the user's ssh agent. */
#include <string.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/user.h"
#include "netns/audit/file.h"
#include "netns/ssh_agent/launch.h"
#include "runtime/launch/plan.h"
#include "spec/request/ssh_agent_facts.h"

struct helper_fds {
	int at[SSH_AGENT_FD_COUNT];
};

static void helper_fds_close(struct helper_fds *fds)
{
	array_each(fd, fds->at)
		fd_close(fd);
}

static int open_channel(int *ours, int *theirs, struct err *err)
{
	int ends[2];

	TRY(msg_channel(ends, err));
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static int open_fds(struct planner *planner, int *fds)
{
	const struct ssh_agent_facts *facts = planner->facts.ssh_agent;
	const char *texts[] = { facts->known, facts->revoked, facts->names };
	int *next = &fds[SSH_AGENT_FD_KNOWN];

	array_each(text, texts) {
		if ((*next = file_in_memory((struct bytes){ *text, strlen(*text) })) < 0)
			return err_set(planner->err, -*next, "create a memory file");
		next++;
	}
	if (planner->request->audit_log)
		TRY(fds[SSH_AGENT_FD_AUDIT] = audit_file_open(planner->request->audit_log, planner->err));
	TRY(open_channel(&planner->ssh_notices, &fds[SSH_AGENT_FD_LAUNCHER], planner->err));
	return open_channel(&planner->ssh_questions, &fds[SSH_AGENT_FD_FORWARDER], planner->err);
}

/* No sandbox sees that folder, and a mount's source must be link-free. */
static int name_folder(const struct planner *planner, const char **folder)
{
	const char *path = user_dir_path(planner->arena, USER_DIR_RUNTIME);
	auto_fd int made = user_dir_open(USER_DIR_RUNTIME, planner->err);

	TRY(made);
	auto_free char *real = realpath(path, NULL);

	if (!real)
		return err_set(planner->err, errno, "find %s", path);
	*folder = path_join(planner->arena, real, "ssh-XXXXXX");
	return 0;
}

/* The helper gets no environment, so that no variable can load code into it. */
int plan_start_ssh_agent(struct planner *planner)
{
	struct ssh_agent_facts *facts = planner->facts.ssh_agent;
	const char *argv[] = { NULL, NULL, facts->agent, planner->request->podman.host_network ? "open" : "",
			       NULL };
	__attribute__((cleanup(helper_fds_close))) struct helper_fds fds;
	auto_msg struct msg ready = { 0 };

	memset(&fds, -1, sizeof(fds));
	TRY(process_helper_path(planner->arena, SSH_AGENT_HELPER, &argv[0], planner->err));
	TRY(name_folder(planner, &argv[1]));
	TRY(open_fds(planner, fds.at));
	TRY(process_spawn(argv, (const char *[]){ NULL }, fds.at, SSH_AGENT_FD_COUNT, planner->err));
	helper_fds_close(&fds);
	TRY(msg_expect(planner->ssh_notices, argv[0], SSH_AGENT_READY, &ready, planner->err));
	facts->socket = arena_strdup(planner->arena, ready.body);
	return 0;
}
