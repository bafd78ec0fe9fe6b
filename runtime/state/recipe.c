#include "runtime/state/recipe.h"

#include "base/text.h"

#define HEAD "version\0001"

static const char *const kinds[] = {
	[RECIPE_CWD] = "cwd",	    [RECIPE_FLAG] = "flag",	[RECIPE_WORD] = "word",
	[RECIPE_POLICY] = "policy", [RECIPE_SOURCE] = "source", [RECIPE_PLAIN] = "plain",
	[RECIPE_PASSED] = "passed", [RECIPE_FILED] = "filed",	[RECIPE_SET] = "set",
	[RECIPE_NEEDED] = "needed", [RECIPE_PROXY] = "proxy",	[RECIPE_PATH] = "path",
	[RECIPE_PLACE] = "place",   [RECIPE_LOST] = "lost",
};

/* An empty kind ends it, so that a file that was cut short is not taken for one with fewer rules. */
struct bytes recipe_format(struct arena *arena, const struct recipe *recipe)
{
	size_t len = sizeof(HEAD) + 1;

	vec_each(item, recipe)
		len += strlen(kinds[item->kind]) + strlen(item->text) + 2;
	char *bytes = arena_alloc(arena, len + 1), *end = mempcpy(bytes, HEAD, sizeof(HEAD));

	vec_each(item, recipe)
		end = stpcpy(stpcpy(end, kinds[item->kind]) + 1, item->text) + 1;
	return (struct bytes){ bytes, len };
}

int recipe_parse(struct arena *arena, struct bytes text, struct recipe *recipe, struct err *err)
{
	const char *at = text.data + sizeof(HEAD), *end = text.data + text.len;

	*recipe = (struct recipe){ 0 };
	if (text.len < sizeof(HEAD) || memcmp(text.data, HEAD, sizeof(HEAD)) != 0)
		return err_msg(err, EPROTO, "its recipe has a format that this hedgerow does not read");
	while (at < end && *at) {
		const char *value = at + strlen(at) + 1;
		size_t kind = 0;

		while (kind < ARRAY_LEN(kinds) && !streq(kinds[kind], at))
			kind++;
		if (kind == ARRAY_LEN(kinds) || value >= end)
			break;
		vec_push(arena, recipe, { (enum recipe_kind)kind, value });
		at = value + strlen(value) + 1;
	}
	if (at + 1 != end || *at || !recipe_get(recipe, RECIPE_CWD) || !recipe_get(recipe, RECIPE_POLICY))
		return err_msg(err, EINVAL, "its recipe is damaged");
	return 0;
}

const char *recipe_get(const struct recipe *recipe, enum recipe_kind kind)
{
	vec_each(item, recipe)
		if (item->kind == kind)
			return item->text;
	return NULL;
}
