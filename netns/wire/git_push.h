/*
 * The start of a push in git's packet lines: shallow lines, the commands or a certificate that holds them,
 * and any options. The pack follows. It takes only what git itself writes, so that no server can find a
 * command in it that we did not.
 */
#pragma once

#include "base/file.h"
#include "base/vec.h"
#include "netns/wire/reader.h"

enum {
	GIT_PUSH_MAX = 1 << 20
};

struct git_command {
	const char *ref;
	bool deletes;
};

enum git_push_stage {
	PUSH_SHALLOW,
	PUSH_COMMANDS,
	PUSH_CERT_HEAD,
	PUSH_CERT_COMMANDS,
	PUSH_CERT_SIGNATURE,
	PUSH_CERT_END,
	PUSH_OPTIONS,
	PUSH_PACK,
};

/* Start from zero. */
struct git_push {
	enum git_push_stage stage;
	size_t len; /* how much has been read */
	VEC(struct git_command) commands;
	struct strlist options;
	bool has_options, wants_report, has_bands;
};

/* Call it with all the bytes so far; it goes on where it stopped. git's probe has no commands. */
enum parse git_push_parse(struct arena *arena, struct bytes bytes, struct git_push *push);

/* The server's answer that turns down every command for REASON, and shows MESSAGE. Each is one short line. */
struct bytes git_push_refusal(struct arena *arena, const struct git_push *push, const char *reason,
			      const char *message);
