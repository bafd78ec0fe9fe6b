#include "spec/net/request_rule.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "spec/net/percent.h"

static bool is_among(int byte, const char *marks)
{
	return byte > 0 && byte < 0x80 && (isalnum(byte) || strchr(marks, byte));
}

static const char *respell(const char *path, size_t len, char *out)
{
	size_t used = 0;

	for (size_t at = 0; at < len; at++) {
		bool escaped = path[at] == '%';
		int byte = escaped ? percent_value(path + at, len - at) : (unsigned char)path[at];

		if (byte < 0)
			return "a % that starts no escape";
		if (byte < ' ' || byte == 0x7f || byte == '\\')
			return "a control character or a backslash";
		if (!escaped && (byte == '#' || byte == '?'))
			return "a # or a ?";
		if (used + 4 > REQUEST_PATH_MAX)
			return "more than 8188 bytes";
		if (is_among(byte, escaped ? "-._~" : "-._~/!$&'()*+,;=:@"))
			out[used++] = (char)byte;
		else
			used += (size_t)snprintf(out + used, 4, "%%%02X", (unsigned)byte);
		at += escaped ? 2 : 0;
	}
	out[used] = '\0';
	return NULL;
}

static const char *resolve_dots(char *path)
{
	char *out = path;

	for (const char *in = path, *next; *in; in = next) {
		next = strchrnul(in + 1, '/');

		size_t len = (size_t)(next - in), dots = strspn(in + 1, ".");

		if (len == 1 && *next)
			return "an empty segment";
		if (dots == 0 || dots > 2 || dots != len - 1) {
			out = (char *)memmove(out, in, len) + len;
			continue;
		}
		if (dots == 2 && !(out = memrchr(path, '/', (size_t)(out - path))))
			return "a .. above the root";
		if (!*next)
			*out++ = '/';
	}
	*out = '\0';
	return NULL;
}

/* Decodes in place, and says whether there was anything to decode. */
static bool decode(char *path)
{
	size_t len = strlen(path), used = 0;

	for (size_t at = 0; at < len; at++) {
		int byte = percent_value(path + at, len - at);

		path[used++] = (char)(byte > 0 ? byte : path[at]);
		at += byte > 0 ? 2 : 0;
	}
	path[used] = '\0';
	return used < len;
}

void request_unescape(char *text)
{
	if (decode(text))
		decode(text);
}

/* Servers variously decode %2F, decode twice, and drop ";parameters" or trailing spaces from a segment. */
static const char *find_hidden_dots(const char *path)
{
	char plain[REQUEST_PATH_MAX];
	int rounds = 0;

	snprintf(plain, sizeof(plain), "%s", path);
	while (decode(plain))
		if (++rounds > 2)
			return "escapes nested three deep";
	for (const char *slash = plain; slash; slash = strpbrk(slash + 1, "/\\")) {
		size_t dots = strspn(slash + 1, ".");
		char after = slash[1 + dots + strspn(slash + 1 + dots, " ")];

		if ((dots == 1 || dots == 2) && strchr("/\\;?#", after))
			return "a disguised dot segment";
	}
	/* Lax decoders read overlong UTF-8 as '.' or '/'. */
	return strpbrk(plain, "\xc0\xc1") || strstr(plain, "\xe0\x80") || strstr(plain, "\xf0\x80")
		       ? "overlong UTF-8"
		       : NULL;
}

const char *request_path_normalise(const char *path, size_t len, char out[REQUEST_PATH_MAX])
{
	const char *fault = len > 0 && path[0] == '/' ? respell(path, len, out) : "no leading slash";

	if (!fault)
		fault = resolve_dots(out);
	return fault ? fault : find_hidden_dots(out);
}

/* Each literal piece is taken at its first place, which is enough where '*' matches anything. */
static bool glob_matches(const char *pattern, const char *text)
{
	size_t len = strcspn(pattern, "*");

	if (!pattern[len])
		return streq(pattern, text);
	if (strncmp(pattern, text, len) != 0)
		return false;
	for (text += len, pattern += len + 1; pattern[len = strcspn(pattern, "*")]; pattern += len + 1) {
		text = memmem(text, strlen(text), pattern, len);
		if (!text)
			return false;
		text += len;
	}
	return text_ends_with(text, pattern);
}

/* The form in which the most lenient server would see PATH. */
static void loosen(char *path)
{
	size_t used = 0;

	request_unescape(path);
	for (const char *in = path; *in; in++) {
		char byte = (char)(*in == '\\' ? '/' : tolower((unsigned char)*in));

		if (byte == ';')
			in += strcspn(in, "/") - 1;
		else if (byte != '/' || used == 0 || path[used - 1] != '/')
			path[used++] = byte;
	}
	path[used] = '\0';
}

static bool loosely_matches(char *pattern, const char *path)
{
	char loose[REQUEST_PATH_MAX + 1];

	snprintf(loose, REQUEST_PATH_MAX, "%s", path);
	loosen(loose);
	loosen(pattern);
	if (glob_matches(pattern, loose))
		return true;

	size_t len = strlen(loose);

	if (len > 0 && loose[len - 1] == '/')
		loose[len - 1] = '\0';
	else
		memcpy(loose + len, "/", 2);
	return glob_matches(pattern, loose);
}

static bool path_matches(const char *typed, bool denying, const char *path)
{
	char pattern[REQUEST_PATH_MAX];

	if (request_path_normalise(typed, strlen(typed), pattern))
		return denying;
	return glob_matches(pattern, path) || (denying && loosely_matches(pattern, path));
}

bool request_rule_matches(const struct net_rule *rule, bool denying, const char *method, const char *path)
{
	bool method_ok = rule->methods.len == 0, path_ok = rule->paths.len == 0;

	vec_each(listed, &rule->methods)
		method_ok = method_ok || strcasecmp(*listed, method) == 0;
	vec_each(listed, &rule->paths)
		path_ok = path_ok || (method_ok && path_matches(*listed, denying, path));
	return method_ok && path_ok;
}

int request_method_check(const char *method, struct err *err)
{
	static const char *const known[] = {
		"GET",	    "HEAD",	 "POST",   "PUT",	 "PATCH", "DELETE", "OPTIONS",
		"TRACE",    "COPY",	 "LOCK",   "MKCOL",	 "MOVE",  "SEARCH", "UNLOCK",
		"PROPFIND", "PROPPATCH", "REPORT", "MKCALENDAR", "PURGE", "LINK",   "UNLINK",
	};
	struct nearest nearest = { .typed = method };

	array_each(name, known) {
		if (strcasecmp(*name, method) == 0)
			return 0;
		nearest_offer(&nearest, *name);
	}
	err_msg(err, EINVAL, "unknown HTTP method '%.100s'", method);
	if (nearest.best)
		return err_remedy(err, "did you mean '%s'?", nearest.best);
	return err_remedy(err, "write them as [GET, HEAD], or leave methods out for all");
}

int request_path_check(const char *pattern, struct err *err)
{
	char normal[REQUEST_PATH_MAX];
	const char *fault = request_path_normalise(pattern, strlen(pattern), normal);

	if (!fault)
		return 0;
	err_msg(err, EINVAL, "bad path rule '%.300s': it has %s", pattern, fault);
	return err_remedy(err, "write it as \"/repos/acme/*\", without a query");
}

static const char *format_list(struct arena *arena, const char *key, const struct strlist *list)
{
	return list->len ? arena_printf(arena, ", %s: [%s]", key, strlist_join(arena, list, ", ")) : "";
}

const char *request_rule_format(struct arena *arena, const struct net_rule *rule)
{
	if (!net_rule_is_narrow(rule))
		return rule->text;
	return arena_printf(
		arena, "{host: %s%s%s%s}", rule->text, format_list(arena, "methods", &rule->methods),
		format_list(arena, "paths", &rule->paths), format_list(arena, "push", &rule->push));
}
