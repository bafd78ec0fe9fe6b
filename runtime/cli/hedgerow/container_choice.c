#include "runtime/cli/hedgerow/container_choice.h"

#define AT(member) offsetof(struct choice_options, member)

const struct flag choice_flags[] = {
	{ "all", 'a', NULL, flag_bool, AT(all), "act on every container" },
	{ "latest", 'l', NULL, flag_bool, AT(latest), "act on the newest container" },
	{ "ignore", 'i', NULL, flag_bool, AT(ignore), "pass over containers that do not exist" },
	{ 0 },
};

int choose_containers(const struct invocation *call, struct choice *choice)
{
	const struct choice_options *options = call->options;
	const struct strlist *words = &call->arguments.words;
	struct states states;

	*choice = (struct choice){ 0 };
	if (options->all + options->latest + (words->len > 0) != 1)
		return err_msg(call->err, EINVAL, "give containers by name or id, or else --all or --latest");
	TRY(container_list(call->arena, &states, call->err));
	if (options->latest && !states.len && !options->ignore)
		return err_msg(call->err, ENOENT, "there is no container");
	vec_each(state, &states)
		if (options->all || (options->latest && state == &states.items[states.len - 1]))
			vec_push(call->arena, &choice->containers, { state->id, *state });
	vec_each(word, words) {
		struct chosen chosen = { *word };
		int r = container_pick(&states, *word, &chosen.state, call->err);

		if (r == 0) {
			vec_push(call->arena, &choice->containers, chosen);
		} else if (r != -ENOENT || !options->ignore) {
			err_report(call->err);
			choice->missing = true;
		}
	}
	return 0;
}
