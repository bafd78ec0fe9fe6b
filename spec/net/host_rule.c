#include "spec/net/host_rule.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/net/internal.h"

enum {
	TYPED_MAX = 1024 /* UTF-8 takes more bytes than the name that it becomes */
};

/* A rule being read. `host` and `port` point into `copy`. */
struct reading {
	const char *typed;
	char copy[TYPED_MAX], *host, *port;
	bool unicode;
	struct host_rule rule;
	struct err *err;
};

static const char *const stars[] = {
	[HOST_EXACT] = "", [HOST_BELOW] = "*.", [HOST_TREE] = "**.", [HOST_ANY] = "*", [HOST_LOCALHOST] = "",
};

static int refuse(const struct reading *reading, const char *why)
{
	return err_msg(reading->err, EINVAL, "bad host rule '%.300s': %s", reading->typed, why);
}

#define REFUSE(reading, why, ...) (refuse(reading, why), err_remedy((reading)->err, __VA_ARGS__))

static int refuse_url(struct reading *reading, char *host)
{
	host[strcspn(host, "/?#")] = '\0';
	if (strchr(host, '@')) {
		reading->typed = host = strrchr(host, '@') + 1; /* what comes before may be a password */
		return REFUSE(reading, "a rule holds no user name", "write '%s'", host);
	}
	return REFUSE(reading, "a rule names a host, not a URL", "write '%s', or {host: %s, paths: [...]}",
		      host, host);
}

/* IPv6 without brackets has several colons, and so no port. */
static int split_port(struct reading *reading)
{
	char *bracket = strchr(reading->host, ']'), *colon = strchr(bracket ? bracket : reading->host, ':');

	if (!colon || (!bracket && strchr(colon + 1, ':')))
		return 0;
	*colon = '\0';
	reading->port = colon + 1;
	if (!port_parse(reading->port, strlen(reading->port), &reading->rule.port))
		return REFUSE(reading, "the port must be a number from 1 to 65535",
			      "write '%s:443', or '%s' for every port", reading->host, reading->host);
	return 0;
}

static bool holds_only_embedded(const struct host_rule *rule)
{
	struct address last = rule->address;

	for (unsigned bit = rule->prefix; bit < ADDRESS_BITS; bit++)
		last.bytes[bit / 8] |= (uint8_t)(0x80 >> bit % 8);

	struct address low = address_judged(&rule->address), high = address_judged(&last);

	return !address_is_v4(&rule->address) && address_is_v4(&low) && address_is_v4(&high);
}

static int finish_range(struct reading *reading, const char *bits, bool dotted)
{
	struct host_rule *rule = &reading->rule;
	unsigned offset = dotted ? ADDRESS_V4_OFFSET : 0;
	uint64_t prefix = ADDRESS_BITS - offset;
	struct address typed = rule->address;

	if (bits && !parse_uint(bits, ADDRESS_BITS - offset, &prefix))
		return REFUSE(reading, "a range ends in /0 to /32, or to /128 for IPv6",
			      "write it as '10.2.0.0/16:5432' or '[2001:db8::/32]:443'");
	rule->kind = HOST_RANGE;
	rule->prefix = (uint8_t)(prefix + offset);
	rule->address = address_masked(&typed, rule->prefix);
	if (!address_equal(&typed, &rule->address))
		return REFUSE(reading, "the address has bits set beyond the range's length", "write '%s'",
			      host_rule_format(rule).text);
	if (holds_only_embedded(rule)) {
		typed = address_judged(&typed);
		return REFUSE(reading, "IPv4 inside IPv6 is judged as IPv4", "write it in the form '%s'",
			      address_format(&typed).text);
	}
	return 0;
}

/* Returns 1 if the host is no address at all. */
static int read_range(struct reading *reading)
{
	char text[TYPED_MAX], *start = text, *bracket, *slash;

	snprintf(text, sizeof(text), "%s", reading->host);
	bracket = strchr(text, ']');
	if (text[0] == '[' && bracket && (bracket[1] == '\0' || bracket[1] == '/')) {
		memmove(bracket, bracket + 1, strlen(bracket));
		start++;
	}
	slash = strchr(start, '/');
	if (!address_parse(start, slash ? (size_t)(slash - start) : strlen(start), &reading->rule.address))
		return 1;
	return finish_range(reading, slash ? slash + 1 : NULL, !memchr(start, ':', strcspn(start, "/")));
}

static int refuse_name(struct reading *reading, const char *name)
{
	if (strpbrk(name, "[]:"))
		return REFUSE(reading, "not an IPv6 address", "write it as '[2001:db8::1]:443'");
	if (strchr(name, '*'))
		return REFUSE(reading, "a star stands only for whole labels at the front",
			      "write '*.example.com', or '**.example.com' to include example.com itself");
	if (name[0] == '.' && name[1] && name[1] != '.')
		return REFUSE(reading, "it starts with a dot", "write '*%s', or '**%s' to include %s itself",
			      name, name, name + 1);
	if (strpbrk(name, ", \t"))
		return REFUSE(reading, "a rule names one host", "write one rule for each");
	return REFUSE(reading, "not a host name or an address",
		      "write it as 'example.com', '*.example.com:443' or '10.2.0.0/16', with at most 63 "
		      "letters, digits, '-' or '_' between dots and 253 in all");
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

static int read_name(struct reading *reading)
{
	struct host_rule *rule = &reading->rule;
	const char *name;

	if ((name = text_after(reading->host, "**.")))
		rule->kind = HOST_TREE;
	else if ((name = text_after(reading->host, "*.")))
		rule->kind = HOST_BELOW;
	else
		name = reading->host;
	if (reading->unicode && !is_ascii(name) && !strchr(name, '*')) {
		if (idna_parse(name, &rule->name, reading->err) < 0)
			return err_prefix(reading->err, "bad host rule '%.300s'", reading->typed);
	} else if (!hostname_parse(name, strlen(name), &rule->name)) {
		return refuse_name(reading, name);
	}
	if (rule->kind != HOST_EXACT || !streq(rule->name.text, "localhost"))
		return 0;
	rule->kind = HOST_LOCALHOST;
	return rule->port ? 0 : REFUSE(reading, "localhost needs a port", "write it as 'localhost:5432'");
}

static int read_rule(struct reading *reading)
{
	if (snprintf(reading->copy, TYPED_MAX, "%s", reading->typed) >= TYPED_MAX)
		return REFUSE(reading, "too long", "a host name has at most 253 characters");
	reading->host = text_trim(reading->copy);

	char *scheme_end = strstr(reading->host, "://"), *slash = strchr(reading->host, '/');

	if (scheme_end)
		return refuse_url(reading, scheme_end + 3);
	if (memchr(reading->host, '@', strcspn(reading->host, "/")) ||
	    (slash && (slash[1] < '0' || slash[1] > '9')))
		return refuse_url(reading, reading->host);
	TRY(split_port(reading));
	if (streq(reading->host, "*")) {
		reading->rule.kind = HOST_ANY;
		return 0;
	}

	int result = read_range(reading);

	return result <= 0 ? result : read_name(reading);
}

static int parse(const char *text, bool unicode, struct host_rule *rule, struct err *err)
{
	struct reading reading = { .typed = text, .unicode = unicode, .err = err };

	TRY(read_rule(&reading));
	*rule = reading.rule;
	return 0;
}

int host_rule_parse(const char *text, struct host_rule *rule, struct err *err)
{
	return parse(text, true, rule, err);
}

int host_rule_parse_ascii(const char *text, struct host_rule *rule, struct err *err)
{
	return parse(text, false, rule, err);
}

struct host_rule_text host_rule_format(const struct host_rule *rule)
{
	struct host_rule_text out;
	bool v4 = address_is_v4(&rule->address);
	char port[8] = "", bits[8] = "";

	if (rule->port)
		snprintf(port, sizeof(port), ":%u", rule->port);
	if (rule->kind != HOST_RANGE) {
		snprintf(out.text, sizeof(out.text), "%s%s%s", stars[rule->kind], rule->name.text, port);
		return out;
	}
	if (rule->prefix < ADDRESS_BITS)
		snprintf(bits, sizeof(bits), "/%d", rule->prefix - (v4 ? ADDRESS_V4_OFFSET : 0));
	snprintf(out.text, sizeof(out.text), v4 ? "%s%s%s" : "[%s%s]%s", address_format(&rule->address).text,
		 bits, port);
	return out;
}
