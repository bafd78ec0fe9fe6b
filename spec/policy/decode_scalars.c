/* The kinds of key that hold one value, which a later one overrides. */
#include <stdlib.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "spec/policy/decode.h"

int decode_text(const struct decoder *decoder, field_check *check, const struct doc *node, const char **text)
{
	*text = "";
	if (!node->text) {
		decode_refuse(decoder, node, "expected one value, not a %s",
			      node->type == DOC_MAP ? "map" : "list");
		return err_remedy(decoder->err, "put quotes around a value that holds brackets or ': '");
	}
	if (node->type == DOC_NULL && streq(node->text, "~")) {
		decode_refuse(decoder, node, "a bare ~ means null in YAML");
		return err_remedy(decoder->err, "for the home folder, write \"~\" in quotes");
	}
	*text = text_trim(arena_strdup(decoder->arena, node->text));
	if (node->type == DOC_NULL || !**text)
		return decode_refuse(decoder, node, "the value is missing");
	if (check && check(decoder->arena, text, decoder->err) < 0)
		return decode_locate(decoder, node);
	return 0;
}

int decode_single_text(const struct decoder *decoder, const struct field *field, const struct doc *node,
		       void *slot)
{
	const char **text = slot;

	TRY(decode_text(decoder, field->check, node, text));
	if (field->kind != FIELD_FILE)
		return 0;
	if (text_after(*text, "~/"))
		*text = path_join(decoder->arena, user_home(decoder->arena), *text + 2);
	if (**text != '/' && !decoder->folder)
		return decode_refuse(decoder, node, "a relative path needs a policy file to be relative to");
	*text = path_absolute(decoder->arena, decoder->folder, *text);
	return 0;
}

int decode_version(const struct decoder *decoder, const struct field *field, const struct doc *node,
		   void *slot)
{
	const char *text;
	uint64_t version;

	(void)slot;
	TRY(decode_text(decoder, field->check, node, &text));
	if (!parse_uint(text, UINT32_MAX, &version) || version == 0) {
		decode_refuse(decoder, node, "'%s' is not a version", text);
		return err_remedy(decoder->err, "write %d", POLICY_VERSION);
	}
	if (version > POLICY_VERSION) {
		decode_refuse(decoder, node, "this is version %s, and the newest that is known is %d", text,
			      POLICY_VERSION);
		return err_remedy(decoder->err, "upgrade hedgerow");
	}
	return 0;
}

int decode_choice(const struct decoder *decoder, const struct field *field, const struct doc *node,
		  void *slot)
{
	struct strlist known = { 0 };
	const char *text;

	TRY(decode_text(decoder, NULL, node, &text));
	for (unsigned i = 0; field->choices[i]; i++) {
		if (strcasecmp(text, field->choices[i]) == 0) {
			*(unsigned *)slot = i;
			return 0;
		}
		if (*field->choices[i])
			vec_push(decoder->arena, &known, field->choices[i]);
	}
	decode_refuse(decoder, node, "unknown value '%s'", text);
	return err_remedy(decoder->err, "use one of %s", strlist_join(decoder->arena, &known, ", "));
}

int decode_bool(const struct decoder *decoder, const struct field *field, const struct doc *node, void *slot)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };
	const char *text;

	TRY(decode_text(decoder, NULL, node, &text));
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*(bool *)slot = (i % 2 == 1) != (field->kind == FIELD_BOOL_NOT);
			return 0;
		}
	}
	return decode_refuse(decoder, node, "expected true or false, not '%s'", text);
}

/* podman writes "no limit" as -1. */
static bool parse_count(const char *text, uint64_t *count)
{
	return parse_uint(streq(text, "-1") ? "0" : text, INT32_MAX, count);
}

int decode_quantity(const struct decoder *decoder, const struct field *field, const struct doc *node,
		    void *slot)
{
	static const struct form {
		bool (*parse)(const char *text, uint64_t *value);
		const char *what, *example;
	} size = { parse_size, "a size", "512k, 10m or 4g" },
	  duration = { parse_duration, "a duration", "90s, 30m or 1h30m" },
	  count = { parse_count, "a whole number", "512" };
	const struct form *form = field->kind == FIELD_SIZE	  ? &size
				  : field->kind == FIELD_DURATION ? &duration
								  : &count;
	const char *text;

	TRY(decode_text(decoder, NULL, node, &text));
	/* A fraction of a byte would round down to 0, which lifts the limit. */
	if (form->parse(text, slot) && (*(uint64_t *)slot || strtod(text, NULL) <= 0))
		return 0;
	decode_refuse(decoder, node, "'%s' is not %s", text, form->what);
	return err_remedy(decoder->err, "write it like %s", form->example);
}

int decode_fraction(const struct decoder *decoder, const struct field *field, const struct doc *node,
		    void *slot)
{
	const char *text;
	char *end;

	TRY(decode_text(decoder, field->check, node, &text));
	double value = *(double *)slot = strtod(text, &end);

	if (!*end && !text[strspn(text, "0123456789.")] && (value <= 0 || (value >= 0.01 && value <= 65536)))
		return 0;
	decode_refuse(decoder, node, "'%s' is not a number from 0.01 to 65536", text);
	return err_remedy(decoder->err, "write it like 2 or 0.5");
}
