#include "runtime/cli/hedgerow/container_choice.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/cli/hedgerow/ps_filter.h"
#include "runtime/trust/typed_path.h"

enum {
	CIDFILE_MAX = 4096
};

#define AT(member) offsetof(struct choice_options, member)

const struct flag choice_flags[] = {
	{ "all", 'a', NULL, flag_bool, AT(all), "act on every container" },
	{ "latest", 'l', NULL, flag_bool, AT(latest), "act on the newest container" },
	{ "ignore", 'i', NULL, flag_bool, AT(ignore), "pass over containers that do not exist" },
	{ 0 },
};

const struct flag latest_flags[] = {
	{ "latest", 'l', NULL, flag_bool, AT(latest), "act on the newest container" },
	{ 0 },
};

const struct flag picking_flags[] = {
	{ "filter", 0, "KEY=VALUE", flag_pairs, AT(filters), "act only on those that match, as in ps" },
	{ "cidfile", 0, "FILE", flag_strings, AT(cidfiles), "act on the container whose id it holds" },
	{ 0 },
};

static int list_words(const struct invocation *call, struct strlist *words)
{
	const struct choice_options *options = call->options;
	struct bytes text;

	*words = strlist_copy(call->arena, &call->arguments.words);
	vec_each(path, &options->cidfiles) {
		int r = typed_path_read(call->arena, *path, CIDFILE_MAX, &text, call->err);

		TRY(r == -ENOENT && options->ignore ? 0 : r);
		if (r == 0)
			vec_push(call->arena, words,
				 text_trim((char *)text.data +
					   (text_after(text.data, "\xef\xbb\xbf") ? 3 : 0)));
	}
	return 0;
}

static int apply_filters(const struct invocation *call, struct choice *choice)
{
	const struct choice_options *options = call->options;
	size_t kept = 0;

	TRY(ps_filter(call->arena, &options->filters, &(struct states){ 0 }, call->err));
	vec_each(chosen, &choice->containers) {
		struct states one = { &chosen->state, 1 };

		TRY(ps_filter(call->arena, &options->filters, &one, call->err));
		if (one.len)
			choice->containers.items[kept++] = *chosen;
	}
	choice->containers.len = kept;
	return 0;
}

int choose_first(const struct invocation *call, struct state *state)
{
	const struct choice_options *options = call->options;
	const struct strlist *words = &call->arguments.words;
	struct states states = { 0 };

	if (options->latest)
		TRY(container_list(call->arena, &states, call->err));
	if (options->latest ? !states.len : !words->len)
		return err_msg(call->err, ENOENT,
			       options->latest ? "there is no container"
					       : "give a container by name or id, or else --latest");
	TRY(container_open(call->arena, options->latest ? states.items[states.len - 1].id : words->items[0],
			   state, call->err));
	return !options->latest;
}

int choose_containers(const struct invocation *call, struct choice *choice)
{
	const struct choice_options *options = call->options;
	bool named = call->arguments.words.len || options->cidfiles.len;
	bool all = options->all || (options->filters.len && !named && !options->latest);
	struct strlist words;
	struct states states;

	*choice = (struct choice){ 0 };
	if (all + options->latest + named != 1)
		return err_msg(call->err, EINVAL, "give containers by name or id, or else --all or --latest");
	TRY(list_words(call, &words));
	TRY(container_list(call->arena, &states, call->err));
	if (options->latest && !states.len && !options->ignore)
		return err_msg(call->err, ENOENT, "there is no container");
	vec_each(state, &states)
		if (all || (options->latest && state == &states.items[states.len - 1]))
			vec_push(call->arena, &choice->containers, { state->id, *state });
	vec_each(word, &words) {
		struct chosen chosen = { *word };
		int r = container_pick(&states, *word, &chosen.state, call->err);

		if (r == 0) {
			vec_push(call->arena, &choice->containers, chosen);
		} else if (r != -ENOENT || !options->ignore) {
			err_report(call->err);
			choice->missing = true;
		}
	}
	return apply_filters(call, choice);
}
