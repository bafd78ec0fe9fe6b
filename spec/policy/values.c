/* What the text under each key may be. */
#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/net/host_rule.h"
#include "spec/net/publish.h"
#include "spec/net/push_rule.h"
#include "spec/net/request_rule.h"
#include "spec/net/synthetic_range.h"
#include "spec/net/upstream.h"
#include "spec/policy/decode.h"
#include "spec/secrets/names.h"

int check_host_rule(struct arena *arena, const char **text, struct err *err)
{
	struct host_rule rule;

	TRY(host_rule_parse(*text, &rule, err));
	*text = arena_strdup(arena, host_rule_format(&rule).text);
	return 0;
}

int check_method(struct arena *arena, const char **text, struct err *err)
{
	*text = text_upper(arena_strdup(arena, *text));
	return request_method_check(*text, err);
}

int check_request_path(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return request_path_check(*text, err);
}

int check_push(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return push_pattern_check(*text, err);
}

int check_publish(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return publish_parse(*text, &(struct publish){ 0 }, err);
}

int check_upstream_proxy(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return upstream_parse(*text, &(struct upstream){ 0 }, err);
}

int check_stand_in_range(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return synthetic_range_parse(*text, &(struct synthetic_range){ 0 }, err);
}

/* A web page or a word processor leaves these around a value, and YAML takes them for a part of it. */
static bool has_stray_mark(const char *path)
{
	static const char *const marks[] = { "\u00a0", "\u200b", "\u2018", "\u2019", "\u201c", "\u201d" };

	array_each(mark, marks)
		if (text_after(path, *mark) || text_ends_with(path, *mark))
			return true;
	return false;
}

/* A denial of "$HOME/.ssh", "~bob" or "*.{pem,key}" would load, and then protect nothing. */
int check_path(struct arena *arena, const char **text, struct err *err)
{
	const char *path = *text;

	(void)arena;
	if (strlen(path) >= PATH_MAX)
		return err_msg(err, ENAMETOOLONG, "the path is longer than the limit of %d bytes",
			       PATH_MAX - 1);
	if (path[0] == '$' || strstr(path, "${") || (path[0] == '~' && path[1] && path[1] != '/')) {
		err_msg(err, EINVAL, "'%s' is not expanded", path);
		return err_remedy(
			err, "write ~/ for the home folder, a full path, or ./ before a name that starts so");
	}
	if (has_stray_mark(path)) {
		err_msg(err, EINVAL, "'%s' starts or ends with a curly quote or an invisible space", path);
		return err_remedy(err, "remove it; if it is a part of the name, write * in its place");
	}
	if (fnmatch("*{*,*}*", path, 0) == 0) {
		err_msg(err, EINVAL, "the braces in '%s' are not expanded", path);
		return err_remedy(err, "write one rule for each choice, or ? in place of a brace in a name");
	}
	return 0;
}

int check_name_below(struct arena *arena, const char **text, struct err *err)
{
	TRY(check_path(arena, text, err));
	if (strchr("/~", **text) || strstr(arena_printf(arena, "/%s/", *text), "/../") ||
	    strstr(*text, "**") || !*(*text = path_absolute(arena, "/", *text) + 1)) {
		err_msg(err, EINVAL, "expected a name within the folder");
		return err_remedy(err, "write it without a leading / or ~, and without .. or **");
	}
	return 0;
}

int check_home_folder(struct arena *arena, const char **text, struct err *err)
{
	const char *below = text_after(*text, "~/");

	if (streq(*text, "~") || streq(*text, "~/")) {
		*text = "~";
		return 0;
	}
	if (!below || check_name_below(arena, &below, err) < 0)
		return err_msg(err, EINVAL, "'%s' is not ~ or a folder in it, such as ~/.tool", *text);
	*text = path_join(arena, "~", below);
	return 0;
}

int check_state_path(struct arena *arena, const char **text, struct err *err)
{
	TRY(check_name_below(arena, text, err));
	return strchr(*text, '/')
		       ? 0
		       : err_msg(err, EINVAL, "expected a state folder's name, a slash and a path");
}

static int check_spelling(const char *spelling, const char *typed, const char *forms, struct err *err)
{
	int shown = (int)strcspn(typed, "=");

	if (name_is_valid(spelling, true))
		return 0;
	err_msg(err, EINVAL, "'%.*s%s' is not a variable's name", shown, typed, typed[shown] ? "=..." : "");
	return err_remedy(err, "write %s", typed[shown] ? "the name alone; values go in env.set" : forms);
}

int check_name(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	return check_spelling(*text, *text, "one exact name", err);
}

/* It goes into a shell command. */
int check_git_user(struct arena *arena, const char **text, struct err *err)
{
	const char *lower = text_lower(arena_strdup(arena, *text));

	if (*lower && !lower[strspn(lower, "abcdefghijklmnopqrstuvwxyz0123456789._@+-")])
		return 0;
	err_msg(err, EINVAL, "'%s' is not a user's name", *text);
	return err_remedy(err, "use letters, digits and ._@+-");
}

int check_name_pattern(struct arena *arena, const char **text, struct err *err)
{
	char *spelling = arena_strdup(arena, *text);

	for (char *star = spelling; (star = strchr(star, '*'));)
		*star = '_';
	return check_spelling(spelling, *text, "one name per item, with * as the only wildcard", err);
}

int check_state_name(struct arena *arena, const char **text, struct err *err)
{
	(void)arena;
	if (name_is_valid(*text, true) && strlen(*text) <= NAME_MAX)
		return 0;
	err_msg(err, EINVAL, "'%s' is not a state folder's name", *text);
	return err_remedy(err, "write a plain name such as my-agent, not a path");
}
