#include <stdio.h>

#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/check_trial.h"
#include "runtime/cli/policies.h"
#include "runtime/container/bound.h"
#include "spec/doc/json.h"

struct subject {
	const char *name;
	int (*load)(struct arena *arena, struct policy *policy, const char *name, struct err *err);
};

struct options {
	VEC(struct subject) subjects;
	bool json;
};

static int add_subject(const struct flag_use *use)
{
	struct options *options = use->target;

	vec_push(use->arena, &options->subjects,
		 { use->value, use->flag->data ? policy_load_preset : policies_load_named });
	return 0;
}

static const struct flag flags[] = {
	{ "policy", 0, "FILE", add_subject, 0, "check this policy; repeat it to check several, each alone" },
	{ "preset", 0, "NAME", add_subject, 0, "check this preset", "preset" },
	{ "json", 0, NULL, flag_bool, offsetof(struct options, json), "print the results as JSON" },
	{ 0 },
};

static int load(struct arena *arena, const struct subject *subject, struct request *request, struct err *err)
{
	struct policy *policy = &request->policy;
	int r = subject->load == policies_load_named
			? 0
			: policies_load_standing(arena, policy, &(struct strlist){ 0 }, err);

	if (r == 0 && subject->load)
		r = subject->load(arena, policy, subject->name, err);
	if (r == 0)
		r = request_bound(arena, request, err);
	return r < 0 && !err->remedy[0] ? err_remedy(err, "correct the policy") : r;
}

/* Returns 1 if the policy asks for no sandbox of ours. */
static int check(const struct subject *subject, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct request request = { 0 };

	TRY(load(&arena, subject, &request, err));
	if (request.policy.security != SECURITY_SANDBOX)
		return 1;
	int r = check_trial(&arena, &request, err);

	return r < 0 && !err->remedy[0] ? err_remedy(err, "remove that cause, or change the policy") : r;
}

static void print_result(struct arena *arena, const char *name, int result, const struct err *err)
{
	if (result < 0)
		puts(table_cell(arena, arena_printf(arena, "sandbox unavailable: %s: %s — %s", name,
						    err->cause, err->remedy)));
	else
		printf("%s: %s\n", table_cell(arena, name),
		       result ? "not checked, as its security is not sandbox" : "sandbox ok");
	fflush(stdout);
}

static void add_result(struct arena *arena, struct doc *list, const char *name, int result,
		       const struct err *err)
{
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP);

	doc_add_string(arena, map, "name", name);
	doc_add_bool(arena, map, "ok", result >= 0);
	doc_add_bool(arena, map, "checked", result <= 0);
	if (result < 0) {
		doc_add_string(arena, map, "cause", arena_strdup(arena, err->cause));
		doc_add_string(arena, map, "fix", arena_strdup(arena, err->remedy));
	}
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	bool failed = false;

	if (!options->subjects.len)
		vec_push(call->arena, &options->subjects, { "default" });
	vec_each(subject, &options->subjects) {
		struct err err = { 0 };
		int result = check(subject, &err);

		failed |= result < 0;
		if (options->json)
			add_result(call->arena, list, subject->name, result, &err);
		else
			print_result(call->arena, subject->name, result, &err);
	}
	if (options->json)
		fputs(json_format(call->arena, list, true).data, stdout);
	return failed;
}

COMMAND(check, .name = "check", .usage = "[--policy FILE]... [--json]",
	.summary = "Start each policy's sandbox, and prove that it refuses", .flags = { flags },
	.options_size = sizeof(struct options), .run = run);
