#define ZLIB_CONST
#include "netns/intercept/push.h"

#include <zlib.h>

#include "netns/intercept/judge.h"
#include "netns/wire/git_push.h"
#include "spec/net/push_rule.h"

enum {
	GZIP_FORMAT = 16 + MAX_WBITS,
	INFLATE_STEP = 16 << 10,
};

struct push_trial {
	struct strlist branches;
	struct git_push push;
	z_stream gzip;
	bool compressed, inflated;
	VEC(char) plain;
};

/* GitLab merges the branch into another on these. */
static const char *const merging_options[] = { "auto_merge", "merge_when" };

static bool is_push(const struct request *request)
{
	vec_each(field, &request->fields)
		if (field_reads_as(field, "Content-Type") &&
		    push_is_named(field->value.data, field->value.len))
			return true;
	return push_is_named(request->path.data, request->path.len) ||
	       push_is_named(request->query.data, request->query.len);
}

static void *allocate(void *arena, unsigned count, unsigned size)
{
	return arena_alloc(arena, (size_t)count * size);
}

static void leave(void *arena, void *memory)
{
	(void)arena;
	(void)memory;
}

static void note_coding(struct trial *trial, const struct field *field)
{
	struct push_trial *state = trial->push;

	state->gzip = (z_stream){ .zalloc = allocate, .zfree = leave, .opaque = &trial->arena };
	if (state->compressed || !http_is(field->name, "Content-Encoding") ||
	    !(http_is(field->value, "gzip") || http_is(field->value, "x-gzip")) ||
	    inflateInit2(&state->gzip, GZIP_FORMAT) != Z_OK)
		verdict_refuse(&trial->verdict, 403, "a push can be judged only if it is plain or in gzip");
	state->compressed = true;
}

void push_judge_head(struct trial *trial)
{
	const struct request *request = &trial->request;
	struct question question = question_about(&trial->destination.judged);
	struct strlist branches = { 0 };

	if (!request->has_body || !is_push(request) ||
	    !rule_set_limits_push(&trial->arena, trial->destination.setup->rules, &question,
				  trial->verdict.record.method, request->path.data, &branches))
		return;
	trial->push = arena_new(&trial->arena, struct push_trial);
	trial->push->branches = branches;
	trial->verdict.hold = true;
	vec_each(field, &request->fields)
		if (field_reads_as(field, "Content-Encoding"))
			note_coding(trial, field);
}

/* Inflates no more than the commands need. */
static enum parse parse_compressed(struct trial *trial, struct bytes start)
{
	struct push_trial *state = trial->push;
	z_stream *gzip = &state->gzip;
	enum parse result;
	char step[INFLATE_STEP];
	int status;

	gzip->next_in = (const Bytef *)start.data + gzip->total_in;
	gzip->avail_in = (uInt)(start.len - gzip->total_in);
	do {
		gzip->next_out = (Bytef *)step;
		gzip->avail_out = sizeof(step);
		status = inflate(gzip, Z_NO_FLUSH);
		for (const char *at = step; at < (char *)gzip->next_out; at++)
			vec_push(&trial->arena, &state->plain, *at);
		result = git_push_parse(&trial->arena,
					(struct bytes){ state->plain.items ?: "", state->plain.len },
					&state->push);
	} while (result == PARSE_MORE && status == Z_OK);
	state->inflated = status == Z_STREAM_END && gzip->avail_in == 0;
	return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR ? result : PARSE_BAD;
}

/* What the push must not do, or NULL. */
static const char *find_offence(struct arena *arena, const struct push_trial *state)
{
	vec_each(command, &state->push.commands)
		if (command->deletes || !push_allows(&state->branches, command->ref))
			return arena_printf(arena, "%s %.100s", command->deletes ? "deleting" : "a push to",
					    command->ref);
	vec_each(option, &state->push.options)
		array_each(word, merging_options)
			if (strcasestr(*option, *word))
				return "a push option that merges";
	return NULL;
}

static void refuse(struct trial *trial, const char *offence)
{
	struct arena *arena = &trial->arena;
	const struct push_trial *state = trial->push;
	struct verdict *verdict = &trial->verdict;
	const char *allowed =
		state->branches.len
			? arena_printf(arena, "push allows only the branches %.300s, and no deletion",
				       strlist_join(arena, &state->branches, ", "))
			: "no rule with push covers this repository";

	verdict_refuse(verdict, state->push.wants_report ? 200 : 403, "%s: %s", offence, allowed);
	if (!state->push.wants_report)
		return;
	verdict->type = "application/x-git-receive-pack-result";
	verdict->body = git_push_refusal(
		arena, &state->push, arena_printf(arena, "hedgerow: %s", allowed),
		arena_printf(arena, "hedgerow: nothing was pushed; refused %s", verdict->record.reason));
}

void push_judge_body(struct trial *trial, struct bytes start, bool end)
{
	struct push_trial *state = trial->push;
	enum parse result = state->compressed ? parse_compressed(trial, start)
					      : git_push_parse(&trial->arena, start, &state->push);
	bool probe = result == PARSE_DONE && !state->push.commands.len;
	size_t len = state->compressed ? state->plain.len : start.len;

	/* Nothing may follow a probe, lest a server read on. */
	if (probe && len > state->push.len)
		result = PARSE_BAD;
	else if (probe && (!end || state->compressed != state->inflated))
		result = PARSE_MORE;
	const char *offence = result == PARSE_DONE ? find_offence(&trial->arena, state) : NULL;

	if (offence)
		refuse(trial, offence);
	else if (result == PARSE_DONE)
		trial->verdict.hold = false;
	else if (result == PARSE_BAD || end)
		verdict_refuse(&trial->verdict, 403,
			       "the push cannot be judged: its commands are malformed, or longer than 1 MiB");
}
