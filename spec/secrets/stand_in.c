#include "spec/secrets/stand_in.h"

#include "base/text.h"
#include "base/vec.h"

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Clients check these, and some choose a login method by them. The first match counts. */
static const char *const prefixes[] = {
	"github_pat_", "ghp_",		"gho_",		 "ghu_",	  "ghs_",
	"ghr_",	       "glpat-",	"gloas-",	 "gldt-",	  "glcbt-",
	"glptt-",      "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-ort01-", "sk-ant-admin01-",
	"sk-ant-",     "sk-proj-",	"sk-svcacct-",	 "sk-or-v1-",	  "sk-",
	"sk_live_",    "sk_test_",	"rk_live_",	 "xoxb-",	  "xoxp-",
	"xapp-",       "hf_",		"npm_",		 "pypi-",	  "AIza",
	"gsk_",	       "xai-",
};

static size_t prefix_len(const char *value)
{
	array_each(prefix, prefixes)
		if (text_after(value, *prefix) && strlen(value) > strlen(*prefix))
			return strlen(*prefix);
	return 0;
}

const char *credential_value_fault(const char *value, bool file)
{
	if (strlen(value) > CREDENTIAL_VALUE_MAX)
		return "is longer than 16 KiB";
	if (file && value[0] == '{')
		return "holds JSON";
	if (strpbrk(value, "\r\n"))
		return "holds a line break";
	for (const char *at = value; *at; at++)
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			return "holds a control character";
	return NULL;
}

size_t stand_in_len(const char *value)
{
	size_t least = prefix_len(value) + STAND_IN_RANDOM_MIN;

	return strlen(value) > least ? strlen(value) : least;
}

char *stand_in_make(struct arena *arena, const char *value, const uint8_t *random)
{
	size_t kept = prefix_len(value), len = stand_in_len(value);
	bool hex = !value[kept + strspn(value + kept, DIGITS "abcdef")];
	const char *alphabet = hex ? DIGITS "abcdef" : DIGITS UPPER "abcdefghijklmnopqrstuvwxyz";
	char *text = memcpy(arena_alloc(arena, len + 1), value, kept);

	for (size_t at = kept; at < len; at++)
		text[at] = alphabet[random[at] % strlen(alphabet)];
	return text;
}
