#include <stdio.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "netns/logins/store.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/launch/login_folder.h"

struct options {
	const char *forget, *share, *accept;
};

static const struct flag flags[] = {
	{ "forget", 0, "NAME", flag_string, offsetof(struct options, forget),
	  "delete that login's tokens, for every project" },
	{ "accept", 0, "NAME", flag_string, offsetof(struct options, accept),
	  "let this project use its newest login, which is to another account" },
	{ "share", 0, "NAME", flag_string, offsetof(struct options, share),
	  "let this project's newest login serve every project" },
	{ 0 },
};

struct store {
	struct arena *arena;
	const char *name;
	int fd;
	struct grants grants;
	struct err *err;
};

static int list(struct store *store, struct strlist *lines)
{
	struct arena *arena = store->arena;

	TRY(login_store_read(arena, store->fd, store->name, &store->grants, store->err));
	vec_each(grant, &store->grants.list) {
		const char *account = grant_account(grant);
		int64_t age = time(NULL) - grant->made;

		vec_push(arena, lines,
			 arena_printf(arena, "%s\t%s\t%s\t%s ago\t%s", table_cell(arena, store->name),
				      table_cell(arena, account ?: "-"),
				      grant->shared
					      ? "every project"
					      : arena_printf(arena, "%s%s", table_cell(arena, grant->project),
							     grant->waits ? ", once accepted" : ""),
				      table_duration(arena, age > 0 ? (uint64_t)age : 0),
				      table_cell(arena, strlist_join(arena, &store->grants.hosts, ","))));
	}
	return 0;
}

/* These three return whether there was a login. The file stays, since live runs have it open. */
static int forget(struct store *store)
{
	bool damaged = login_store_read(store->arena, store->fd, store->name, &store->grants, store->err) < 0;

	if (!damaged && !store->grants.list.len)
		return 0;
	store->grants = (struct grants){ damaged ? 0 : store->grants.generation, store->name };
	if (damaged && ftruncate(store->fd, 0) < 0)
		return err_set(store->err, errno, "empty the stored login %s", store->name);
	TRY(login_store_write(store->fd, &store->grants, store->err));
	return 1;
}

/* The newest, of the innermost project around the current folder; or NULL. */
static struct grant *own_grant(const struct store *store)
{
	auto_free char *here = realpath(".", NULL);
	struct grant *chosen = NULL;

	vec_each(grant, &store->grants.list)
		if (here && !grant->shared && path_within(here, grant->project) &&
		    grant->tokens[TOKEN_ACCESS] && (!chosen || path_within(grant->project, chosen->project)))
			chosen = grant;
	return chosen;
}

/* A command may have logged in after the user did, so this says whose login it is. */
static void admit(const struct store *store, struct grant *grant)
{
	if (grant->waits)
		say("accepted the %s login of %s", store->name, grant_account(grant) ?: "an unnamed account");
	grant->waits = false;
}

static int accept_own(struct store *store)
{
	TRY(login_store_read(store->arena, store->fd, store->name, &store->grants, store->err));
	struct grant *chosen = own_grant(store);

	if (!chosen)
		return 0;
	admit(store, chosen);
	TRY(login_store_write(store->fd, &store->grants, store->err));
	return 1;
}

static int share(struct store *store)
{
	TRY(login_store_read(store->arena, store->fd, store->name, &store->grants, store->err));
	struct grant *old = grants_shared(&store->grants), *chosen = own_grant(store) ?: old;

	if (!chosen)
		return 0;
	admit(store, chosen);
	chosen->shared = store->grants.generation + 1;
	chosen->project = "";
	if (old && old != chosen)
		grants_remove(&store->grants, old);
	TRY(login_store_write(store->fd, &store->grants, store->err));
	return 1;
}

static int visit(const struct invocation *call, const char *file, struct strlist *lines)
{
	const struct options *options = call->options;
	const char *wanted = options->forget ?: options->share ?: options->accept, *dot = strchr(file, '.');
	struct store store = { call->arena, dot ? arena_copy(call->arena, file, (size_t)(dot - file)) : NULL,
			       .err = call->err };

	if (!dot || (wanted && !streq(wanted, store.name)))
		return 0;
	const char *path = path_join(call->arena, login_folder_path(call->arena), file);
	auto_fd int fd = store.fd = open(path, (wanted ? O_RDWR : O_RDONLY) | O_CLOEXEC);

	if (fd < 0)
		return err_set(call->err, errno, "open %s", path);
	if (!wanted)
		return list(&store, lines);
	TRY(login_store_lock(fd, store.name, call->err));
	return options->forget ? forget(&store) : options->share ? share(&store) : accept_own(&store);
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	const char *wanted = options->forget ?: options->share ?: options->accept;
	struct strlist files = { 0 }, lines = { 0 };
	int found = 0, status = 0;

	if (!!options->forget + !!options->share + !!options->accept > 1)
		return err_msg(call->err, EINVAL, "--forget, --accept and --share exclude each other");
	TRY(dir_list(call->arena, login_folder_path(call->arena), &files, call->err));
	strlist_sort(&files);
	vec_push(call->arena, &lines, "NAME\tACCOUNT\tSERVES\tMADE\tHOSTS");
	vec_each(file, &files) {
		int r = visit(call, *file, &lines);

		status = r < 0 ? err_report(call->err) : status;
		found += r > 0;
	}
	if (!wanted)
		table_print(call->arena, &lines);
	if (!wanted || found || status)
		return status;
	err_msg(call->err, ENOENT, "no login named '%s' is stored%s", wanted,
		options->forget ? "" : " for this folder");
	return err_remedy(call->err, "'hedgerow logins' lists them");
}

COMMAND(logins, .name = "logins", .usage = "[--forget NAME | --accept NAME | --share NAME]",
	.summary = "List, accept, share or forget the logins that are kept outside", .flags = { flags },
	.options_size = sizeof(struct options), .run = run);
