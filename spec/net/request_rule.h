/* The methods and paths of a host rule. An empty list matches everything. */
#pragma once

#include "spec/net/net_config.h"

enum {
	REQUEST_PATH_MAX = 8192
};

/* Each checks one item as typed. The error quotes it and gives the form to use. */
int request_method_check(const char *method, struct err *err);
int request_path_check(const char *pattern, struct err *err);

/*
 * Writes the one spelling of PATH, which has no query, to OUT: dot segments resolved, unreserved characters
 * decoded, other escapes in upper case. Returns NULL, or why the path is ambiguous.
 */
const char *request_path_normalise(const char *path, size_t len, char out[REQUEST_PATH_MAX]);

/* Decodes escapes in place, twice, as the most lenient server would. */
void request_unescape(char *text);

/*
 * PATH is normalised. In a pattern '*' stands for any text, slashes included. Servers differ over letter
 * case, escapes and a trailing slash, so a DENYING rule disregards them; an allowing one does not.
 */
bool request_rule_matches(const struct net_rule *rule, bool denying, const char *method, const char *path);

/* As in a policy: "example.com", or "{host: example.com, methods: [GET]}". */
const char *request_rule_format(struct arena *arena, const struct net_rule *rule);
