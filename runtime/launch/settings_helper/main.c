/* hedgerow-settings: the only process that holds the secrets of the user's settings. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/launch/settings_helper/helper.h"
#include "spec/settings/harmless.h"

static void tell(const char *line)
{
	msg_send(SETTINGS_FD_CHANNEL, MSG_NOTICE, line, strnlen(line, MSG_BODY_MAX));
}

static struct settings_sources find_sources(struct host *host, const char *home, char **entering)
{
	struct strlist names = { 0 };

	/* As after su without a login. The tools find no settings on the host either. */
	if ((!host->carry || path_within(host->carry->from, home)) && access(home, X_OK) < 0 &&
	    errno == EACCES) {
		host->unsettled = true;
		if (!host->carry)
			vec_push(host->arena, &host->notes,
				 { NOTE_WARNING,
				   arena_printf(host->arena,
						"cannot look in %s, so no settings apply; set HOME to a "
						"folder of yours",
						home),
				   "" });
		return (struct settings_sources){ 0 };
	}
	if (host->carry)
		return carried_sources(host->arena, host->carry);
	strlist_add_all(host->arena, &names, (const char *const *)entering);
	return settings_sources(host->arena, home, (const char *const *)environ, &names);
}

static int run(struct placing *placing, char **argv, struct err *err)
{
	__attribute__((cleanup(host_close))) struct host host = { placing->arena, .carry = placing->carry,
								  .scale = placing->carry ? CARRIED_SCALE
											  : 1 };
	struct copies copies = { 0 };

	clock_gettime(CLOCK_REALTIME_COARSE, &host.began);
	vec_push(host.arena, &host.notes, { NOTE_KEY, argv[4], "" });
	/* Another build may filter otherwise. */
	host_stamp(&host, argv[0], &(struct stat){ 0 });
	struct settings_sources sources = find_sources(&host, argv[1], argv + 6);

	TRY(gather(&host, argv[1], &sources, &copies, err));
	if (placing->carry && placing->carry->lasting)
		TRY(shared_add_strays(placing, &copies, &host.notes, err));
	if (host.unsettled)
		host.notes.items[0].subject = "";
	vec_each(note, &host.notes)
		if (note->kind == NOTE_WARNING)
			tell(note->subject);
	return place(placing, &copies, host.notes, err);
}

int main(int argc, char **argv)
{
	auto_arena struct arena arena = { 0 };
	struct err err = { 0 };
	uint64_t owner, group;

	if (argc < 6 || !parse_uint(argv[2], UINT32_MAX, &owner) ||
	    !parse_uint(argv[3], UINT32_MAX, &group)) {
		say("hedgerow-settings is run by hedgerow only");
		return EXIT_HEDGEROW;
	}
	struct carry carry = carry_parse(&arena, (const char *const *)argv + 6);
	struct placing placing = { &arena, (uid_t)owner, (gid_t)group, argv[5], carry.from ? &carry : NULL };

	umask(077);
	regex_t harmless;
	int r = carry.harmless.len ? harmless_compile(&arena, &carry, &harmless, &err) : 0;

	carry.lasting = carry.harmless.len && r == 0 ? &harmless : NULL;
	r = r ?: run(&placing, argv, &err);
	if (carry.lasting)
		regfree(&harmless);
	vec_each(notice, &placing.notices)
		tell(*notice);
	if (r < 0)
		msg_send_err(SETTINGS_FD_CHANNEL, &err);
	else
		msg_send(SETTINGS_FD_CHANNEL, MSG_SETTINGS_DONE, NULL, 0);
	return r < 0 ? EXIT_HEDGEROW : 0;
}
