#include "netns/ssh_agent/known_hosts.h"

#include <fnmatch.h>

#include "base/text.h"
#include "netns/ssh_agent/crypto.h"
#include "netns/wire/base64.h"

#define BLANKS " \t\r"

/* Empty if TEXT is not base64. */
static struct reader decode(struct arena *arena, const char *text, size_t len)
{
	struct writer writer = writer_of(arena_alloc(arena, len + 1), len);

	return reader_of(writer.bytes, put_from_base64(&writer, text, len) ? writer_finish(&writer) : 0);
}

static bool parse_key(struct arena *arena, const char *word, struct ssh_key *key)
{
	return word && text_after(word, "AAAA") && ssh_key_parse(decode(arena, word, strlen(word)), key);
}

static bool parse_line(struct arena *arena, char *line, struct known_host *host)
{
	char *rest, *word = strtok_r(line, BLANKS, &rest);

	if (!word || *word == '#')
		return false;
	if (host->mark == KNOWN_REVOKED) {
		while (word && !parse_key(arena, word, &host->key))
			word = strtok_r(NULL, BLANKS, &rest);
		return word;
	}
	if (*word == '@') {
		host->mark = streq(word, "@revoked") ? KNOWN_REVOKED : KNOWN_AUTHORITY;
		if ((host->mark == KNOWN_AUTHORITY && !streq(word, "@cert-authority")) ||
		    !(word = strtok_r(NULL, BLANKS, &rest)))
			return false;
	}
	host->names = *word == '|' ? word : text_lower(word);
	return strtok_r(NULL, BLANKS, &rest) && parse_key(arena, strtok_r(NULL, BLANKS, &rest), &host->key);
}

void known_hosts_parse(struct arena *arena, const char *text, enum known_mark mark, struct known_hosts *hosts)
{
	for (char *rest = arena_strdup(arena, text); rest;) {
		char *line = strsep(&rest, "\n");
		struct known_host host = { mark, "" };

		if (parse_line(arena, (char *)(text_after(line, "\xef\xbb\xbf") ?: line), &host))
			vec_push(arena, hosts, host);
	}
}

static bool is_certified_by(const struct ssh_key *key, const struct ssh_key *authority, uint64_t now)
{
	return key->for_host && !authority->certified && now >= key->valid_from && now < key->valid_until &&
	       crypto_verify(authority, key->signature, key->signed_part);
}

bool known_hosts_find(struct arena *arena, const struct known_hosts *hosts, const struct ssh_key *key,
		      uint64_t now, struct known_hosts *vouching)
{
	struct ssh_key authority;
	bool has_authority = key->certified && ssh_key_parse(key->authority, &authority);
	bool certified = has_authority && is_certified_by(key, &authority, now);

	vec_each(line, hosts) {
		bool own = ssh_key_same(&line->key, key);
		bool above = has_authority && ssh_key_same(&line->key, &authority);

		if (line->mark == KNOWN_REVOKED && (own || above))
			return false;
		if (line->mark == KNOWN_PLAIN ? own : above && certified)
			vec_push(arena, vouching, *line);
	}
	return true;
}

static bool hash_matches(struct arena *arena, const char *hashed, const char *name)
{
	const char *bar = strchr(hashed, '|');

	return bar && crypto_name_matches(decode(arena, hashed, (size_t)(bar - hashed)),
					  decode(arena, bar + 1, strlen(bar + 1)), name);
}

/* ssh has only the wildcards * and ?, and brackets around a name that has a port. */
static bool patterns_match(struct arena *arena, const char *names, const char *name)
{
	struct strlist patterns = strlist_split(
		arena, arena_replace(arena, arena_replace(arena, names, "\\", "\\\\"), "[", "\\["), ',');
	bool matched = false;

	vec_each(pattern, &patterns) {
		bool negated = **pattern == '!';

		if (fnmatch(*pattern + negated, name, 0) != 0)
			continue;
		if (negated)
			return false;
		matched = true;
	}
	return matched;
}

bool known_host_covers(const struct known_host *line, const struct ssh_key *key, const char *name,
		       uint16_t port)
{
	auto_arena struct arena arena = { 0 };
	const char *hashed = text_after(line->names, "|1|");
	const char *spelled = port == 22 ? name : arena_printf(&arena, "[%s]:%u", name, port);

	if (line->mark == KNOWN_AUTHORITY && !ssh_key_has_principal(key, name))
		return false;
	return hashed ? hash_matches(&arena, hashed, spelled) : patterns_match(&arena, line->names, spelled);
}
