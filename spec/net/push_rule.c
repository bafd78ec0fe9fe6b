#include "spec/net/push_rule.h"

#include "base/text.h"
#include "spec/net/request_rule.h"
#include "spec/secrets/names.h"

/* git's own rules. Not every server applies them, and one that did not might resolve "agent/../main". */
static bool is_branch(const char *name, const char *forbidden)
{
	static const char *const parts[] = { "..", "//", "/.", "@{", ".lock/" };
	static const char *const ends[] = { "/", ".", ".lock" };

	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ' || *at == 0x7f || strchr(forbidden, *at))
			return false;
	array_each(part, parts)
		if (strstr(name, *part))
			return false;
	array_each(end, ends)
		if (text_ends_with(name, *end))
			return false;
	return *name && *name != '/' && *name != '.';
}

int push_pattern_check(const char *pattern, struct err *err)
{
	if (is_branch(pattern, "~^:?[\\") && !text_after(pattern, "refs/"))
		return 0;
	err_msg(err, EINVAL, "'%.100s' is not a branch's name", pattern);
	return err_remedy(err, "write it as main or \"agent/*\", without refs/heads/");
}

bool push_allows(const struct strlist *patterns, const char *ref)
{
	const char *branch = text_after(ref, "refs/heads/");

	return branch && is_branch(branch, "~^:?[\\*") && name_in(patterns, branch);
}

bool push_is_named(const char *text, size_t len)
{
	auto_arena struct arena scratch = { 0 };
	char *plain = arena_copy(&scratch, text, len);

	request_unescape(plain);
	return strcasestr(plain, "receive-pack");
}
