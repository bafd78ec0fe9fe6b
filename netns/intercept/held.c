/* A request to a token endpoint: both messages are held until they are whole, and written anew. */
#include "base/units.h"
#include "netns/intercept/inspection.h"

void held_gather(struct inspection *inspection, enum toward toward, struct bytes piece)
{
	buffer_add(&inspection->held, piece);
	if (inspection->held.len <= BODY_MAX)
		return;
	inspection_fail(inspection, 502, "%s is longer than 256 KiB",
			toward == TO_SERVER ? "the request to the token endpoint"
					    : "the token endpoint's answer is withheld: it");
}

static void send_request(struct inspection *inspection, struct fields fields, struct body body)
{
	const struct codec *codec = inspection->exchange->codec;
	struct request request = inspection->trial.request;

	request.fields = fields;
	if (*body.type)
		fields_add(&inspection->trial.arena, &request.fields, bytes_of("Content-Type"),
			   bytes_of(body.type));
	request.has_body = request.has_length = true;
	request.length = body.text.len;
	inspection->stage = INSPECTION_SENT;
	inspection->exchange->caller = inspection;
	inspection->exchange->call_deadline = now_ms() + LOGIN_CALL_MS;
	codec->request(inspection, &request);
	codec->body(inspection, TO_SERVER, body.text);
	codec->end(inspection, TO_SERVER, NULL);
	buffer_free(&inspection->held);
}

void held_send(struct inspection *inspection)
{
	struct login_call *call = &inspection->call;
	struct trial *trial = &inspection->trial;
	struct fields fields = { 0 };
	struct body body;
	struct err err;

	if (inspection->stage != INSPECTION_GATHERING || !inspection->request_whole ||
	    inspection->exchange->caller)
		return;
	call->route = trial->verdict.route;
	vec_each(field, &trial->request.fields)
		if (login_call_request_field(call, field->name, field->value))
			vec_push(&trial->arena, &fields, *field);
	if (login_call_send(call, trial->destination.setup, buffer_bytes(&inspection->held), &body, &err) < 0)
		inspection_fail_with(inspection, 502, &err);
	else
		send_request(inspection, fields, body);
}

void held_response(struct inspection *inspection, const struct response *response)
{
	if (response->status < 200)
		return;
	inspection->response.status = response->status;
	vec_each(field, &response->fields)
		if (login_call_answer_field(&inspection->call, field->name, field->value))
			fields_add(&inspection->trial.arena, &inspection->response.fields, field->name,
				   field->value);
}

void held_answer(struct inspection *inspection)
{
	struct login_call *call = &inspection->call;
	unsigned status = inspection->response.status;
	unsigned failure =
		status >= 400 ? status : 502; /* a client tells a busy server from a dead login by it */
	struct body body;
	struct err err;

	if (login_call_answer(call, status, buffer_bytes(&inspection->held), &body, &err) < 0) {
		inspection_fail_with(inspection, failure, &err);
		return;
	}
	if (!inspection_update_secrets(inspection, failure))
		return;
	if (call->token.notice)
		exchange_tell(inspection->exchange, INTERCEPT_NOTICE, call->token.notice);
	body.text = scrub(&inspection->scrubber, body.text, true);
	inspection_answer(inspection, &inspection->response, body);
}

void held_end(struct inspection *inspection)
{
	login_call_end(&inspection->call);
	if (inspection->exchange->caller == inspection)
		inspection->exchange->caller = NULL;
}
