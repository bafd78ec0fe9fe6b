/* The files that settings name. */
#include "base/text.h"
#include "spec/secrets/value.h"
#include "spec/settings/judge.h"

static bool holds_no_key(struct filter *filter)
{
	return !strstr(filter->rest, "PRIVATE KEY-----") || filter_fail(filter, "it holds a private key");
}

static void copy_lines(struct filter *filter, bool comments)
{
	for (char *rest = holds_no_key(filter) ? filter->rest : NULL; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if ((comments || *line != '#') && (line = judge_key(filter, line)))
			fprintf(filter->out, "%s\n", line);
	}
}

void filter_patterns(struct filter *filter)
{
	copy_lines(filter, false);
}

void filter_text(struct filter *filter)
{
	copy_lines(filter, true);
}

/* known_hosts, allowed signers and .pub files: the key is in base64, and a comment may follow it. */
void filter_public_keys(struct filter *filter)
{
	holds_no_key(filter);
	for (char *line; (line = filter_line(filter));) {
		const char *key = strstr(line += strspn(line, BLANKS), "AAAA");

		while (key && (key == line || !strchr(BLANKS, key[-1])))
			key = strstr(key + 1, "AAAA");
		if (key && *line != '#' &&
		    !value_looks_secret(arena_copy(filter->arena, line, (size_t)(key - line))))
			fprintf(filter->out, "%.*s\n", (int)(key + strspn(key, BASE64) - line), line);
	}
}

/* Only the certificates, since a bundle may hold a key beside them. */
void filter_certificates(struct filter *filter)
{
	bool found = false;

	for (const char *at = filter->rest, *start; (start = strstr(at, "-----BEGIN "));) {
		const char *label = start + strlen("-----BEGIN ");
		const char *body = text_after(text_after(label, "TRUSTED ") ?: label, "CERTIFICATE-----");
		const char *end =
			body ? text_after(body + strspn(body, BASE64 BLANKS "\n"), "-----END ") : NULL;

		at = label;
		if (end && (end = text_after(text_after(end, "TRUSTED ") ?: end, "CERTIFICATE-----"))) {
			fprintf(filter->out, "%.*s\n", (int)(end - start), start);
			found = true;
		}
	}
	if (!found)
		filter_fail(filter, "it holds no certificate in PEM form");
}

void filter_release(struct filter *filter)
{
	fwrite(filter->whole.data, 1, filter->whole.len, filter->out);
}

/* As in token=$token or token = read(file). */
static bool is_code(const struct secret_part *part)
{
	for (const char *at = part->from; at < part->to; at++)
		if (strchr("$`(\\", *at))
			return part->cut_from == part->from;
	return false;
}

/* Nothing can be taken out of a program without changing what it does. */
void filter_program(struct filter *filter)
{
	for (size_t at = 0; at < filter->whole.len; at += strlen(filter->whole.data + at) + 1) {
		const char *text = filter->whole.data + at;
		struct secret_parts parts = strnlen(text, 6) < 6 ? (struct secret_parts){ 0 }
								 : value_secret_parts(filter->arena, text);

		vec_each(part, &parts)
			if (!is_code(part))
				filter_fail(filter, "it holds %s", part->what);
	}
	filter_release(filter);
}
