#include "netns/intercept/inspection.h"

#include <stdarg.h>
#include <stdio.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const struct codec *codec_of(const struct inspection *inspection)
{
	return inspection->exchange->codec;
}

static void scrub_fields(const struct inspection *inspection, struct fields *fields)
{
	vec_each(field, fields) {
		scrub_whole(inspection->scrubber.needles, field->name);
		scrub_whole(inspection->scrubber.needles, field->value);
	}
}

static void finish(struct inspection *inspection)
{
	inspection->stage = INSPECTION_OVER;
	held_end(inspection);
	buffer_free(&inspection->held);
}

void inspection_answer(struct inspection *inspection, struct response *response, struct body body)
{
	struct arena *arena = &inspection->trial.arena;

	if (*body.type)
		fields_add(arena, &response->fields, bytes_of("Content-Type"), bytes_of(body.type));
	scrub_fields(inspection, &response->fields);
	fields_add(arena, &response->fields, bytes_of("Content-Length"),
		   bytes_of(arena_printf(arena, "%zu", body.text.len)));
	response->phrase = bytes_of(http_status_phrase(response->status));
	response->has_body = body.text.len > 0 && !http_is(inspection->trial.request.method, "HEAD");
	response->made = true;
	inspection->passing = false;
	codec_of(inspection)->response(inspection, response);
	if (response->has_body)
		codec_of(inspection)->body(inspection, TO_CLIENT, body.text);
	codec_of(inspection)->end(inspection, TO_CLIENT, NULL);
	finish(inspection);
}

/* A gRPC client shows no body, only its own status and message. */
static void answer_grpc(struct inspection *inspection, unsigned status, const char *text)
{
	struct arena *arena = &inspection->trial.arena;
	struct response response = { 200 };
	auto_buffer struct buffer message = { 0 };
	const char *permission_denied = "7", *unavailable = "14";

	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		message.len += (size_t)snprintf(buffer_room(&message, 4), 4,
						*at < ' ' || *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
	fields_add(arena, &response.fields, bytes_of("grpc-status"),
		   bytes_of(status < 500 ? permission_denied : unavailable));
	fields_add(arena, &response.fields, bytes_of("grpc-message"), buffer_bytes(&message));
	inspection_answer(inspection, &response, (struct body){ "application/grpc" });
}

static void answer_with_line(struct inspection *inspection, unsigned status, const char *text)
{
	struct arena *arena = &inspection->trial.arena;
	struct bytes type = fields_get(&inspection->trial.request.fields, "Content-Type");

	if (inspection->stage == INSPECTION_ANSWERED) {
		inspection->passing = false;
		codec_of(inspection)->cut(inspection);
		finish(inspection);
	} else if (http_is(type, "application/grpc") || http_starts(type, "application/grpc+")) {
		answer_grpc(inspection, status, arena_printf(arena, "hedgerow: %s", text));
	} else {
		inspection_answer(
			inspection, &(struct response){ status },
			(struct body){ PLAIN_TEXT, bytes_of(arena_printf(arena, "hedgerow: %s\n", text)) });
	}
}

void inspection_answer_failure(struct inspection *inspection, unsigned status, const char *reason)
{
	if (inspection->stage == INSPECTION_OVER)
		return;
	answer_with_line(inspection, status,
			 arena_printf(&inspection->trial.arena, "%s: %s",
				      endpoint_format(&inspection->exchange->destination.target).text,
				      reason));
}

void inspection_fail(struct inspection *inspection, unsigned status, const char *format, ...)
{
	char reason[400];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	exchange_tell(inspection->exchange, INTERCEPT_FAILURE, reason);
	inspection_answer_failure(inspection, status, reason);
}

void inspection_fail_with(struct inspection *inspection, unsigned status, const struct err *err)
{
	inspection_fail(inspection, status, "%s%s%s", err->cause, *err->remedy ? "; " : "", err->remedy);
}

static void answer_refusal(struct inspection *inspection)
{
	const struct verdict *verdict = &inspection->trial.verdict;
	const struct intercept_record *record = &verdict->record;

	if (verdict->type)
		inspection_answer(inspection, &(struct response){ verdict->refusal },
				  (struct body){ verdict->type, verdict->body });
	else
		answer_with_line(inspection, verdict->refusal,
				 arena_printf(&inspection->trial.arena, "refused %s%s%s%s (%s)",
					      record->method, *record->method ? " " : "",
					      endpoint_format(&record->target).text, record->path,
					      record->reason));
}

void inspection_refuse(struct inspection *inspection)
{
	struct intercept_record *record = &inspection->trial.verdict.record;

	record->target = inspection->exchange->destination.target;
	inspection->exchange->report(INTERCEPT_REQUEST, record);
	answer_refusal(inspection);
}

bool inspection_update_secrets(struct inspection *inspection, unsigned status)
{
	struct exchange *exchange = inspection->exchange;
	struct destination *destination = &inspection->trial.destination;
	struct err err;

	if (keyring_update(&exchange->keyring, &exchange->destination, &err) < 0) {
		inspection_fail_with(inspection, status, &err);
		return false;
	}
	keyring_drop(&inspection->keyring);
	inspection->keyring = keyring_share(exchange->keyring);
	*destination = exchange->destination;
	inspection->scrubber.needles =
		destination_has_secrets(destination) ? &destination->secrets->needles : NULL;
	return true;
}

static void release(struct inspection *inspection)
{
	struct trial *trial = &inspection->trial;

	inspection->exchange->report(INTERCEPT_REQUEST, &trial->verdict.record);
	judge_release(trial);
	inspection->stage = trial->verdict.route ? INSPECTION_GATHERING : INSPECTION_SENT;
	if (trial->verdict.route)
		return;
	inspection->passing = true;
	codec_of(inspection)->request(inspection, &trial->request);
	codec_of(inspection)->body(inspection, TO_SERVER, buffer_bytes(&inspection->held));
	buffer_free(&inspection->held);
}

/* The server cannot ask for a body that we wait for. */
static void invite_body(struct inspection *inspection)
{
	struct fields *fields = &inspection->trial.request.fields;

	if (fields_get(fields, "Expect").data)
		codec_of(inspection)->response(inspection, &(struct response){ 100, bytes_of("Continue") });
	fields_remove(fields, "Expect");
}

void inspect_request(struct inspection *inspection)
{
	const struct verdict *verdict = &inspection->trial.verdict;

	if (!inspection_update_secrets(inspection, 502))
		return;
	judge_head(&inspection->trial);
	if (verdict->refusal) {
		inspection_refuse(inspection);
		return;
	}
	if (verdict->hold || verdict->route)
		invite_body(inspection);
	inspection->stage = INSPECTION_HELD;
	if (!verdict->hold)
		release(inspection);
}

static void judge_held(struct inspection *inspection)
{
	struct verdict *verdict = &inspection->trial.verdict;

	judge_body(&inspection->trial, buffer_bytes(&inspection->held), inspection->request_whole);
	if (verdict->hold && (inspection->request_whole || inspection->held.len > JUDGE_HOLD_MAX))
		verdict_refuse(verdict, 403, "the body cannot be judged by its first MiB");
	if (verdict->refusal) {
		inspection->exchange->report(INTERCEPT_REQUEST, &verdict->record);
		inspection->stage = INSPECTION_DRAINING;
		buffer_free(&inspection->held);
	} else if (!verdict->hold) {
		release(inspection);
	}
}

void inspect_response(struct inspection *inspection, struct response *response)
{
	if (inspection->stage != INSPECTION_SENT)
		return;

	const char *fault = judge_answer_head(&inspection->trial, response);

	if (fault) {
		inspection_fail(inspection, 502, "the server's answer is withheld: %s", fault);
	} else if (inspection->call.sent) {
		held_response(inspection, response);
	} else {
		scrub_whole(inspection->scrubber.needles, response->phrase);
		scrub_fields(inspection, &response->fields);
		if (response->status >= 200 || response->status == 101)
			inspection->stage = INSPECTION_ANSWERED;
		codec_of(inspection)->response(inspection, response);
	}
}

static bool pass_answer(struct inspection *inspection, struct bytes piece, bool end)
{
	const char *fault = judge_answer_body(&inspection->trial, piece, end);

	if (fault)
		inspection_fail(inspection, 502, "the rest of the server's answer is withheld: %s", fault);
	else
		codec_of(inspection)->body(inspection, TO_CLIENT, scrub(&inspection->scrubber, piece, end));
	return !fault;
}

void inspect_body(struct inspection *inspection, enum toward toward, struct bytes piece)
{
	if (piece.len == 0)
		return;
	if (toward == TO_SERVER)
		judge_sent(&inspection->trial, piece);
	if (toward == TO_CLIENT ? inspection->call.sent : inspection->stage == INSPECTION_GATHERING) {
		held_gather(inspection, toward, piece);
	} else if (toward == TO_CLIENT) {
		if (inspection->stage == INSPECTION_ANSWERED)
			pass_answer(inspection, piece, false);
	} else if (inspection->stage == INSPECTION_HELD) {
		buffer_add(&inspection->held, piece);
		judge_held(inspection);
	} else if (inspection->passing) {
		codec_of(inspection)->body(inspection, TO_SERVER, piece);
	}
}

static void end_request(struct inspection *inspection)
{
	inspection->request_whole = true;
	if (inspection->stage == INSPECTION_HELD)
		judge_held(inspection);
	if (inspection->stage == INSPECTION_DRAINING)
		answer_refusal(inspection);
	else if (inspection->stage == INSPECTION_GATHERING)
		held_send(inspection);
	else if (inspection->passing)
		codec_of(inspection)->end(inspection, TO_SERVER, NULL);
}

void inspect_end(struct inspection *inspection, enum toward toward, struct fields *trailers)
{
	if (toward == TO_SERVER) {
		end_request(inspection);
	} else if (inspection->call.sent) {
		held_answer(inspection);
	} else if (inspection->stage == INSPECTION_ANSWERED && pass_answer(inspection, bytes_of(""), true)) {
		if (trailers)
			scrub_fields(inspection, trailers);
		codec_of(inspection)->end(inspection, TO_CLIENT, trailers);
		finish(inspection);
	}
}

void inspection_free(struct inspection *inspection)
{
	finish(inspection);
	buffer_free(&inspection->scrubber.window);
	keyring_drop(&inspection->keyring);
	arena_free(&inspection->trial.arena);
	*inspection = (struct inspection){ inspection->exchange };
}
