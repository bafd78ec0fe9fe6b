/* The input is a request's body, a form feed, and an answer's. It is also a store, a template and a URL. */
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/login/call.h"
#include "spec/login/slot.h"
#include "spec/login/template.h"
#include "spec/net/token_url.h"

static void check_stored(struct arena *arena, const struct grants *grants)
{
	const char *text = slot_format(arena, grants);
	struct grants again;

	if (slot_parse(arena, text, &again) == 0 && again.list.len != grants->list.len)
		abort();
}

static void check_call(struct arena *arena, const char *type, const char *request, const char *answer)
{
	struct token_call call = { arena, &(struct login){ "x" }, "/p", true, .seed = "new" };
	struct body body = { type, { request, strcspn(request, "\f") } };

	vec_push(arena, &call.grants.list, { "old", "/q", 1, .tokens = { "A\1", "R\1" } });
	if (token_call_request(&call, &body))
		return;
	body = (struct body){ type, { answer, strlen(answer) } };
	if (!token_call_answer(&call, 200, &body)) {
		const struct doc *passed = body_parse(arena, body);
		const char *token = doc_get_string(passed, "access_token");

		if (token && *token && !strstr(token, TAG_MARK))
			abort();
	}
	if (!call.grant && !streq(call.grants.list.items[0].tokens[TOKEN_ACCESS], "A\1"))
		abort();
	check_stored(arena, &call.grants);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size),
		   *second = strchr(text, '\f') ? strchr(text, '\f') + 1 : text;
	struct grant grant = { "seed", "" };
	struct grants grants = { 0 };
	struct doc *template, *file;
	struct err err;

	check_call(&arena, "application/json", text, second);
	check_call(&arena, "application/x-www-form-urlencoded", text, second);
	slot_parse(&arena, text, &grants);
	token_url_parse(text, &(struct token_url){ 0 }, &err);
	if (grants_parse(&arena, "", (struct bytes){ text, size }, &grants, &err) == 0)
		check_stored(&arena, &grants);
	if (json_parse(&arena, "", (struct bytes){ text, strcspn(text, "\f") }, &template, &err) < 0 ||
	    json_parse(&arena, "", (struct bytes){ second, strlen(second) }, &file, &err) < 0 ||
	    template->type != DOC_MAP)
		return 0;
	template_read(&arena, template, file, &grant);
	grant_learn(&arena, &grant, file);
	json_format(&arena, template_merge(&arena, template, file, template_fill(&arena, template, &grant)),
		    true);
	return 0;
}
