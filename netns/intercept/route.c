#include "netns/intercept/route.h"

#include "base/text.h"
#include "netns/wire/base64.h"
#include "netns/wire/http_text.h"

bool route_is_localhost(const struct endpoint *host)
{
	struct endpoint_text shown = endpoint_format_host(host);

	return streq(shown.text, "localhost") || streq(shown.text, "127.0.0.1") || streq(shown.text, "::1");
}

bool route_agrees(const struct route *route, const struct endpoint *host)
{
	if (host->port && host->port != route->target.port)
		return false;
	return endpoint_same_host(host, &route->target) ||
	       (route_is_localhost(host) && route_is_localhost(&route->target));
}

bool route_receives(const struct route *route, const struct secret *secret)
{
	vec_each(host, &secret->hosts)
		if (route->secure && host_rule_covers(host, &route->judged))
			return true;
	return false;
}

bool route_has_secrets(const struct route *route)
{
	vec_each(secret, &route->setup->secrets)
		if (route_receives(route, secret))
			return true;
	return false;
}

/* In place, since no value is longer than its stand-in. */
static bool substitute_plain(const struct route *route, struct bytes value, struct buffer *out)
{
	size_t start = out->len;
	bool any = false;

	buffer_room(out, value.len);
	buffer_add(out, value);
	vec_each(secret, &route->setup->secrets) {
		size_t len = strlen(secret->stand_in), real_len = strlen(secret->value);
		char *at = out->data + start;

		while (route_receives(route, secret) &&
		       (at = memmem(at, (size_t)(out->data + out->len - at), secret->stand_in, len))) {
			memmove(at + real_len, at + len, (size_t)(out->data + out->len - at) - len);
			at = mempcpy(at, secret->value, real_len);
			out->len -= len - real_len;
			any = true;
		}
	}
	return any;
}

static bool substitute_basic(const struct route *route, struct bytes digits, struct buffer *out)
{
	auto_buffer struct buffer login = { 0 }, real = { 0 };
	struct writer writer = writer_of(buffer_room(&login, digits.len), digits.len);

	if (!put_from_base64(&writer, digits.data, digits.len) ||
	    !substitute_plain(route, (struct bytes){ login.data, writer.len }, &real))
		return false;
	buffer_add_text(out, "Basic ");
	writer = writer_of(buffer_room(out, digits.len + 4), digits.len + 4);
	put_base64(&writer, real.data, real.len);
	out->len += writer.len;
	return true;
}

bool route_substitute(const struct route *route, struct bytes value, struct buffer *out)
{
	if (http_starts(value, "Basic ") && substitute_basic(route, http_trim(http_skip(value, 6)), out))
		return true;
	return substitute_plain(route, value, out);
}
