#include "runtime/cli/flags.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/trust/typed_path.h"
#include "spec/doc/optional.h"

int flag_bool(const struct flag_use *use)
{
	*(bool *)use->field = streq(use->value, "true");
	return 0;
}

int flag_string(const struct flag_use *use)
{
	*(const char **)use->field = use->value;
	return 0;
}

int flag_path(const struct flag_use *use)
{
	return typed_path_resolve(use->arena, *use->value ? use->value : NULL, use->field, use->err);
}

int flag_checked_path(const struct flag_use *use)
{
	return flag_path(use) ?: flag_string(use);
}

int flag_strings(const struct flag_use *use)
{
	vec_push(use->arena, (struct strlist *)use->field, use->value);
	return 0;
}

int flag_pairs(const struct flag_use *use)
{
	char *value = arena_strdup(use->arena, use->value);
	const char *key = strsep(&value, "=");

	if (!*key)
		return err_msg(use->err, EINVAL, "--%s takes KEY=VALUE", use->flag->name);
	vec_push(use->arena, (struct pairlist *)use->field, { key, value ? value : "" });
	return 0;
}

int flag_int(const struct flag_use *use)
{
	uint64_t number;

	if (!parse_uint(use->value, INT_MAX, &number))
		return err_msg(use->err, EINVAL, "--%s takes a whole number, not '%s'", use->flag->name,
			       use->value);
	*(int *)use->field = (int)number;
	return 0;
}

static int refuse_value(const struct flag_use *use, const char *wanted)
{
	return err_msg(use->err, EINVAL, "--%s takes %s, not '%s'", use->flag->name, wanted, use->value);
}

int flag_number(const struct flag_use *use)
{
	bool negative = *use->value == '-';
	uint64_t number;

	if (!parse_uint(use->value + negative, INT_MAX, &number))
		return refuse_value(use, "a whole number");
	*(struct opt_int *)use->field =
		(struct opt_int){ true, negative ? -(int64_t)number : (int64_t)number };
	return 0;
}

int flag_count(const struct flag_use *use)
{
	uint64_t *count = use->field;

	return parse_uint(use->value, INT_MAX, count) && *count ? 0 : refuse_value(use, "a number above 0");
}

int flag_duration(const struct flag_use *use)
{
	return parse_duration(use->value, use->field) ? 0 : refuse_value(use, "a duration such as 30s");
}

int flag_signal(const struct flag_use *use)
{
	const char *name = use->value + (*use->value == '-');

	if (parse_signal(name, use->field) && *(int *)use->field)
		return 0;
	err_msg(use->err, EINVAL, "invalid signal: %s", name);
	return err_remedy(use->err, "give a name such as TERM, or a number from 1 to 64");
}

/* A gap would be filled by a descriptor of our own. */
int flag_descriptors(const struct flag_use *use)
{
	TRY(flag_int(use));
	for (int i = 0; i < *(int *)use->field; i++)
		if (fcntl(3 + i, F_GETFD) != 0)
			return err_msg(use->err, EBADF, "--%s %s: descriptor %d is not open", use->flag->name,
				       use->value, 3 + i);
	return 0;
}

int flag_not(const struct flag_use *use)
{
	*(bool *)use->field = !streq(use->value, "true");
	return 0;
}

int flag_holds(const struct flag_use *use)
{
	const char *values = use->flag->data;

	if (!values || (!strchr(use->value, '|') && strstr(arena_printf(use->arena, "|%s|", values),
							   arena_printf(use->arena, "|%s|", use->value))))
		return 0;
	return refuse_value(
		use, arena_printf(use->arena, "only '%s'", arena_replace(use->arena, values, "|", "' or '")));
}

int flag_choice(const struct flag_use *use)
{
	return flag_holds(use) ?: flag_string(use);
}

struct parser {
	const struct flag *const *tables;
	char **rest;
	struct flag_use use;
	struct arguments *arguments;
};

/* Looks NAME up, or LETTER if NAME is NULL. */
static int find_flag(struct parser *parser, const char *name, char letter)
{
	struct nearest nearest = { .typed = name };
	struct err *err = parser->use.err;

	for (const struct flag *const *table = parser->tables; *table; table++)
		for (parser->use.flag = *table; parser->use.flag->name; parser->use.flag++)
			if (name ? streq(parser->use.flag->name, name) : parser->use.flag->letter == letter)
				return 0;
	if (!name) {
		err_msg(err, EINVAL, "unknown flag -%c", letter);
		return err_remedy(err, "see --help");
	}
	for (const struct flag *const *table = parser->tables; *table; table++)
		for (const struct flag *flag = *table; flag->name; flag++)
			if (flag->help)
				nearest_offer(&nearest, flag->name);
	err_msg(err, EINVAL, "unknown flag --%s", name);
	return nearest.best ? err_remedy(err, "did you mean --%s?", nearest.best) : -EINVAL;
}

/* ATTACHED is the value that came in the same word, or NULL. */
static int apply_flag(struct parser *parser, const char *attached)
{
	struct flag_use *use = &parser->use;
	const struct flag *flag = use->flag;
	const char *value = attached;

	if (!flag->value_name) {
		if (!value || streq(value, "1") || strcasecmp(value, "true") == 0)
			value = "true";
		else if (streq(value, "0") || strcasecmp(value, "false") == 0)
			value = "false";
		else
			return err_msg(use->err, EINVAL, "--%s takes no value but true or false", flag->name);
	} else if (!value) {
		if (!*parser->rest)
			return err_msg(use->err, EINVAL, "--%s needs a value: %s", flag->name,
				       flag->value_name);
		value = *parser->rest++;
	}
	use->value = arena_strdup(use->arena, value);
	use->field = (char *)use->target + flag->offset;
	vec_push(use->arena, &parser->arguments->uses, *use);
	return flag->set(use);
}

static int parse_long(struct parser *parser, const char *word)
{
	const char *end = strchrnul(word, '=');

	if (streq(word, "help"))
		return 1;
	TRY(find_flag(parser, arena_copy(parser->use.arena, word, (size_t)(end - word)), 0));
	return apply_flag(parser, *end ? end + 1 : NULL);
}

static int parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		int r = find_flag(parser, NULL, *letters);

		if (r < 0)
			return *letters == 'h' ? 1 : r;
		if (letters[1] == '=')
			return apply_flag(parser, letters + 2);
		if (parser->use.flag->value_name)
			return apply_flag(parser, letters[1] ? letters + 1 : NULL);
		TRY(apply_flag(parser, NULL));
	}
	return 0;
}

int flags_parse(struct arena *arena, const struct flag *const *tables, bool stop_at_word, char **argv,
		void *target, struct arguments *arguments, struct err *err)
{
	struct parser parser = { tables, argv, { .arena = arena, .target = target, .err = err }, arguments };
	bool flags_ended = false;

	*arguments = (struct arguments){ 0 };
	while (*parser.rest) {
		const char *word = *parser.rest++;
		int r = 0;

		if (flags_ended || word[0] != '-' || !word[1]) {
			vec_push(arena, &arguments->words, arena_strdup(arena, word));
			flags_ended |= stop_at_word;
		} else if (streq(word, "--")) {
			arguments->after_dashes = arguments->words.len == 0;
			flags_ended = true;
		} else {
			r = word[1] == '-' ? parse_long(&parser, word + 2) : parse_letters(&parser, word + 1);
		}
		if (r)
			return r;
	}
	return 0;
}

void flags_print(const struct flag *const *tables)
{
	for (; *tables; tables++) {
		putchar('\n');
		for (const struct flag *flag = *tables; flag->name; flag++) {
			char letter[] = { '-', flag->letter, ',', '\0' }, spelling[64];

			if (!flag->help)
				continue;
			snprintf(spelling, sizeof(spelling), "--%s %s", flag->name,
				 flag->value_name ? flag->value_name : "");
			printf("  %3s %-28s %s\n", flag->letter ? letter : "", spelling, flag->help);
		}
	}
}
