#include "spec/settings/filter.h"

#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "spec/settings/judge.h"

static const struct {
	void (*run)(struct filter *filter);
	bool chooses_packages, any_bytes, needs_lf;
} formats[SETTINGS_FORMATS] = {
	[SETTINGS_GIT] = { filter_git, .needs_lf = true },
	[SETTINGS_SSH] = { filter_ssh },
	[SETTINGS_NPM] = { filter_npm, true },
	[SETTINGS_YARN] = { filter_yarn, true },
	[SETTINGS_YAML] = { filter_yaml, true },
	[SETTINGS_PIP] = { filter_pip, true },
	[SETTINGS_UV] = { filter_uv, true, .needs_lf = true },
	[SETTINGS_CARGO] = { filter_cargo, true, .needs_lf = true },
	[SETTINGS_GO] = { filter_go, true, .needs_lf = true },
	[SETTINGS_MAVEN] = { filter_maven, true, .any_bytes = true },
	[SETTINGS_PROPERTIES] = { filter_properties, true },
	[SETTINGS_GRADLE] = { filter_gradle, true, .needs_lf = true },
	[SETTINGS_PATTERNS] = { filter_patterns },
	[SETTINGS_TEXT] = { filter_text },
	[SETTINGS_PUBLIC_KEYS] = { filter_public_keys },
	[SETTINGS_KEY] = { filter_key },
	[SETTINGS_CERTIFICATES] = { filter_certificates, .any_bytes = true },
	[SETTINGS_PROGRAM] = { filter_program, .any_bytes = true },
	[SETTINGS_RELEASE] = { filter_release, .any_bytes = true },
	[SETTINGS_SHOWN_FOLDER] = { filter_text },
	[SETTINGS_JSON] = { filter_tree },
	[SETTINGS_JSONC] = { filter_tree },
	[SETTINGS_TOML] = { filter_tree, .needs_lf = true },
	[SETTINGS_MARKDOWN] = { filter_prose, .any_bytes = true },
	[SETTINGS_PLAIN] = { filter_prose, .any_bytes = true },
};

bool settings_choose_packages(enum settings_format format, struct bytes text)
{
	return formats[format].chooses_packages ||
	       (format == SETTINGS_GIT && text.len && strcasestr(text.data, "insteadof"));
}

bool filter_fail(struct filter *filter, const char *format, ...)
{
	char cause[sizeof(filter->err->cause)], line[16] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (filter->line)
		snprintf(line, sizeof(line), ":%u", filter->line);
	if (!filter->err->code)
		err_msg(filter->err, EINVAL, "%s%s: %s", filter->source->from, line, cause);
	return false;
}

bool filter_fail_at(struct filter *filter, const char *at, const char *cause)
{
	filter->line = 1;
	for (const char *before = filter->rest; before < at; before++)
		filter->line += *before == '\n';
	return filter_fail(filter, "%s", cause);
}

char *filter_line(struct filter *filter)
{
	char *line = filter->rest, *end = line + strcspn(line, "\r\n");

	if (!*line || filter->err->code)
		return NULL;
	filter->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
	filter->line++;
	*end = '\0';
	return line;
}

/* Pasted over several lines, a key's body would pass for settings of its own. */
static char *without_key_bodies(struct arena *arena, const char *text)
{
	static const char mark[] = "PRIVATE KEY-----";
	char *result = arena_alloc(arena, strlen(text) + 1), *out = result;

	for (const char *body; (body = strstr(text, mark));) {
		body += strlen(mark);
		const char *end = body + strspn(body, BASE64 BLANKS "\n");

		out = mempcpy(out, text, (size_t)(body - text));
		text = text_after(end, "-----END") ? end : body;
	}
	memcpy(out, text, strlen(text) + 1);
	return result;
}

static int check_bytes(const struct settings_source *source, struct bytes text, struct err *err)
{
	if (!formats[source->format].any_bytes && memchr(text.data, '\0', text.len))
		return err_msg(err, EINVAL, "%s: it holds a NUL byte, as UTF-16 does", source->from);
	for (const char *at = text.data; formats[source->format].needs_lf && (at = strchr(at, '\r'));)
		if (*++at != '\n')
			return err_msg(err, EINVAL, "%s: a line ends in CR without LF", source->from);
	return 0;
}

int settings_filter(struct arena *arena, struct settings_host *host, const struct settings_source *source,
		    const char *real, struct bytes text, struct bytes *filtered, struct err *err)
{
	char *copy = without_key_bodies(arena, text.data);
	struct filter filter = { arena, host, source, real, .whole = text, .err = err };
	auto_free char *out = NULL;
	size_t len = 0;

	*err = (struct err){ 0 };
	TRY(check_bytes(source, text, err));
	filter.rest = copy + (text_after(copy, "\xef\xbb\xbf") ? 3 : 0);
	if (!(filter.out = open_memstream(&out, &len)))
		return err_set(err, errno, "filter %s", source->from);
	formats[source->format].run(&filter);
	if (ferror(filter.out) | fclose(filter.out))
		return err_set(err, ENOMEM, "filter %s", source->from);
	*filtered = (struct bytes){ arena_copy(arena, out, len), len };
	return -err->code;
}
