#include "base/text.h"
#include "netns/intercept/internal.h"
#include "netns/wire/base64.h"
#include "netns/wire/http_text.h"

bool destination_is_localhost(const struct endpoint *host)
{
	struct endpoint_text shown = endpoint_format_host(host);

	return streq(shown.text, "localhost") || streq(shown.text, "127.0.0.1") || streq(shown.text, "::1");
}

bool destination_is_short_name(const struct destination *destination, const struct endpoint *host)
{
	array_each(len, destination->short_names.lens)
		if (host->named && *len && strlen(host->name.text) == *len &&
		    text_after(destination->target.name.text, host->name.text))
			return true;
	return false;
}

bool destination_agrees(const struct destination *destination, const struct endpoint *host)
{
	if (host->port && host->port != destination->target.port)
		return false;
	return endpoint_same_host(host, &destination->target) ||
	       destination_is_short_name(destination, host) ||
	       (destination_is_localhost(host) && destination_is_localhost(&destination->target));
}

bool destination_is(const struct destination *destination, const struct endpoint *host)
{
	return destination->secure && destination_agrees(destination, host) &&
	       !destination_is_short_name(destination, host);
}

bool destination_receives(const struct destination *destination, const struct host_rules *hosts)
{
	vec_each(host, hosts)
		if (destination->secure && host_rule_covers(host, &destination->judged))
			return true;
	return false;
}

bool destination_serves_login(const struct destination *destination, const struct kept_login *login)
{
	return destination_receives(destination, &login->hosts) ||
	       destination_receives(destination, &login->endpoints);
}

bool destination_has_routes(const struct destination *destination)
{
	vec_each(route, &destination->setup->routes)
		if (destination_is(destination, &route->url.host))
			return true;
	return false;
}

bool destination_has_secrets(const struct destination *destination)
{
	vec_each(secret, &destination->setup->secrets.list)
		if (destination_receives(destination, &secret->hosts))
			return true;
	vec_each(login, &destination->setup->logins)
		if (destination_serves_login(destination, login))
			return true;
	return false;
}

/* Replaces SECRET's stand-ins in what OUT holds from START on. */
static bool substitute_one(const struct secret *secret, struct buffer *out, size_t start)
{
	auto_buffer struct buffer old = { 0 };
	size_t len = strlen(secret->stand_in);

	if (!memmem(out->data + start, out->len - start, secret->stand_in, len))
		return false;
	buffer_add(&old, http_skip(buffer_bytes(out), start));
	out->len = start;
	for (const char *at;
	     out->len - start < HTTP_HEAD_MAX && (at = memmem(old.data, old.len, secret->stand_in, len));) {
		size_t before = (size_t)(at - old.data);

		while (secret->is_tag && before > 0 &&
		       (isalnum((unsigned char)old.data[before - 1]) || strchr("-_.", old.data[before - 1])))
			before--;
		buffer_add(out, (struct bytes){ old.data, before });
		buffer_add_text(out, secret->value);
		buffer_drop(&old, (size_t)(at - old.data) + len);
	}
	buffer_add(out, buffer_bytes(&old));
	return true;
}

static bool substitute_plain(const struct destination *destination, struct bytes value, struct buffer *out)
{
	size_t start = out->len;
	bool any = false;

	buffer_room(out, value.len);
	buffer_add(out, value);
	vec_each(secret, &destination->secrets->list)
		if (destination_receives(destination, &secret->hosts))
			any |= substitute_one(secret, out, start);
	return any;
}

static bool substitute_basic(const struct destination *destination, struct bytes digits, struct buffer *out)
{
	auto_buffer struct buffer login = { 0 }, real = { 0 };
	struct writer writer = writer_of(buffer_room(&login, digits.len), digits.len);

	if (!put_from_base64(&writer, digits.data, digits.len) ||
	    !substitute_plain(destination, (struct bytes){ login.data, writer.len }, &real))
		return false;
	buffer_add_text(out, "Basic ");
	writer = writer_of(buffer_room(out, 2 * real.len + 4), 2 * real.len + 4);
	put_base64(&writer, real.data, real.len);
	out->len += writer.len;
	return true;
}

bool destination_substitute(const struct destination *destination, struct bytes value, struct buffer *out)
{
	if (http_starts(value, "Basic ") &&
	    substitute_basic(destination, http_trim(http_skip(value, 6)), out))
		return true;
	return substitute_plain(destination, value, out);
}
