/* What the filters of all formats share: the verdict on one setting. */
#pragma once

#include <stdio.h>

#include "spec/settings/filter.h"

#define BLANKS " \t\r\f\v"
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define BASE64 LETTERS_AND_DIGITS "+/="

enum treatment {
	BY_NAME,  /* a secret if its name or its value looks like one */
	BY_VALUE, /* its name means nothing */
	ORIGIN,	  /* likewise, and the tool would fetch from elsewhere without it */
	SECRET,	  /* stays only as a reference to a variable that enters */
	DROP,
	NAMES_FILE,
	NAMES_CACHE, /* a folder that the tool writes to */
};

/* The first rule whose pattern matches the lower-case key counts. A list ends in a zeroed rule. */
struct rule {
	const char *pattern;
	enum treatment treatment;
	enum settings_format format; /* of the file that it names */
	const char *base; /* of a relative path, from the settings file's folder; NULL: the working one */
};

/* One file on its way through a filter. */
struct filter {
	struct arena *arena;
	struct settings_host *host;
	const struct settings_source *source;
	const char *real;
	const struct rule *rules;
	const char *reference; /* what opens a variable's name, if the tool expands them */
	struct bytes whole;
	char *rest;    /* what is unread, past any BOM; it may be written to */
	unsigned line; /* from 1 */
	bool keeps_login;
	FILE *out;
	struct err *err; /* holds the first failure */
};

/* VALUE itself, what replaces it, or NULL if the setting is left out. Escapes are not decoded. */
const char *judge(struct filter *filter, const char *key, const char *value);

/* KEY itself, KEY without a URL's login, or NULL if it holds another secret. */
const char *judge_key(struct filter *filter, const char *key);

/* As name_looks_secret, for names such as nexusPass and db.pwd too. */
bool key_looks_secret(const char *key);

/* How the copy must spell PATH, which the setting names, for the command to find the file. */
const char *follow_path(struct filter *filter, const char *path, enum settings_format format,
			const char *base);

/* Whether an ssh agent could make use of the public halves of the user's keys. */
bool filter_wants_public_keys(struct filter *filter);

/* Both return false. */
bool filter_fail(struct filter *filter, const char *format, ...) printf_like(2);
bool filter_fail_at(struct filter *filter, const char *at, const char *cause);

/* The next line without its LF, CRLF or CR; NULL at the end or after a failure. */
char *filter_line(struct filter *filter);

void filter_git(struct filter *filter);
void filter_ssh(struct filter *filter);
void filter_npm(struct filter *filter);
void filter_yarn(struct filter *filter);
void filter_yaml(struct filter *filter);
void filter_pip(struct filter *filter);
void filter_uv(struct filter *filter);
void filter_cargo(struct filter *filter);
void filter_go(struct filter *filter);
void filter_maven(struct filter *filter);
void filter_properties(struct filter *filter);
void filter_gradle(struct filter *filter);
void filter_patterns(struct filter *filter);
void filter_text(struct filter *filter);
void filter_public_keys(struct filter *filter);
void filter_key(struct filter *filter);
void filter_certificates(struct filter *filter);
void filter_program(struct filter *filter);
void filter_release(struct filter *filter);
void filter_tree(struct filter *filter);
void filter_prose(struct filter *filter);
