/* --filter, for images and image prune. */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/moment.h"
#include "runtime/cli/hedgerow/image_view.h"
#include "runtime/state/state.h"

struct timespec image_time(const char *text)
{
	struct tm parts = { 0 };
	char *rest = strptime(text ?: "", "%FT%T", &parts);

	if (!rest)
		return (struct timespec){ 0 };
	double fraction = *rest == '.' ? strtod(rest, NULL) : 0;

	strptime(rest + strspn(rest, ".0123456789"), "%z", &parts);
	long offset = parts.tm_gmtoff;

	return (struct timespec){ timegm(&parts) - offset, fraction < 1 ? (long)(fraction * 1e9) : 0 };
}

struct question {
	const struct store *store;
	const struct image_view *view;
	const char *key, *value;
};

static int refuse(const struct question *question)
{
	return err_msg(question->store->err, EINVAL, "the filter %s cannot be '%s'", question->key,
		       question->value);
}

static int answer(const struct question *question, bool fact)
{
	if (!streq(question->value, "true") && !streq(question->value, "false"))
		return refuse(question);
	return fact == streq(question->value, "true");
}

static int by_dangling(const struct question *question)
{
	return answer(question, !question->view->stored->names.len);
}

static int by_containers(const struct question *question)
{
	return answer(question, question->view->containers);
}

static int by_never(const struct question *question)
{
	return answer(question, false);
}

static int by_age(const struct question *question)
{
	const struct store *store = question->store;
	struct image_match other;

	TRY(image_index_find(store->arena, &store->index, question->value, &other, store->err));
	return time_order(question->view->created, image_time(other.image->created)) ==
	       (streq(question->key, "before") ? -1 : 1);
}

static int by_until(const struct question *question)
{
	uint64_t limit;

	if (!moment_parse(question->value, state_now(), &limit))
		return refuse(question);
	return time_order(question->view->created,
			  (struct timespec){ (time_t)(limit / 1000000000), (long)(limit % 1000000000) }) < 0;
}

static int by_id(const struct question *question)
{
	const struct stored_image *stored = question->view->stored;

	return text_after(streq(question->key, "id") ? stored->id : stored->digest ?: "",
			  text_after(question->value, "sha256:") ?: question->value) != NULL;
}

static int by_label(const struct question *question)
{
	char *wanted = arena_strdup(question->store->arena, question->value);
	const char *value = doc_get_string(question->view->labels, strsep(&wanted, "="));

	return (value && (!wanted || streq(value, wanted))) != text_ends_with(question->key, "!");
}

bool image_name_fits(struct arena *arena, const char *name, const char *pattern)
{
	const char *tagged = arena_printf(arena, "%s[:@]*", pattern);

	for (const char *part = name; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
		if (fnmatch(pattern, part, 0) == 0 || fnmatch(tagged, part, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static int by_reference(const struct question *question)
{
	vec_each(name, &question->view->stored->names)
		if (image_name_fits(question->store->arena, *name, question->value))
			return 1;
	return 0;
}

static const struct filter {
	const char *key;
	int (*passes)(const struct question *question);
	bool any; /* one of several with this key is enough */
} known[] = {
	{ "after", by_age },
	{ "before", by_age },
	{ "since", by_age },
	{ "until", by_until },
	{ "containers", by_containers },
	{ "dangling", by_dangling },
	{ "digest", by_id, true },
	{ "id", by_id, true },
	{ "label", by_label },
	{ "label!", by_label },
	{ "reference", by_reference, true },
	{ "intermediate", by_never },
	{ "manifest", by_never },
	{ "readonly", by_never },
};

int image_filters_pass(const struct store *store, const struct pairlist *filters,
		       const struct image_view *view)
{
	size_t seen = 0;
	bool passes = true;

	array_each(filter, known) {
		size_t given = 0, passed = 0;

		vec_each(pair, filters) {
			if (!streq(pair->key, filter->key))
				continue;
			int r = filter->passes(
				&(struct question){ store, view, pair->key, pair->value ?: "" });

			TRY(r);
			given++;
			passed += (size_t)r;
		}
		seen += given;
		passes = passes && (passed == given || (filter->any && passed));
	}
	if (seen == filters->len)
		return passes;
	return err_msg(store->err, EINVAL,
		       "the filters for images are after, before, since, until, containers, dangling, "
		       "digest, id, label, label! and reference");
}
