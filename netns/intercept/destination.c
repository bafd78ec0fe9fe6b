#include "base/text.h"
#include "netns/intercept/internal.h"
#include "netns/wire/base64.h"
#include "netns/wire/http_text.h"

bool destination_is_localhost(const struct endpoint *host)
{
	struct endpoint_text shown = endpoint_format_host(host);

	return streq(shown.text, "localhost") || streq(shown.text, "127.0.0.1") || streq(shown.text, "::1");
}

bool destination_agrees(const struct destination *destination, const struct endpoint *host)
{
	if (host->port && host->port != destination->target.port)
		return false;
	return endpoint_same_host(host, &destination->target) ||
	       (destination_is_localhost(host) && destination_is_localhost(&destination->target));
}

bool destination_receives(const struct destination *destination, const struct secret *secret)
{
	vec_each(host, &secret->hosts)
		if (destination->secure && host_rule_covers(host, &destination->judged))
			return true;
	return false;
}

bool destination_has_secrets(const struct destination *destination)
{
	vec_each(secret, &destination->setup->secrets)
		if (destination_receives(destination, secret))
			return true;
	return false;
}

/* In place, since no value is longer than its stand-in. */
static bool substitute_plain(const struct destination *destination, struct bytes value, struct buffer *out)
{
	size_t start = out->len;
	bool any = false;

	buffer_room(out, value.len);
	buffer_add(out, value);
	vec_each(secret, &destination->setup->secrets) {
		size_t len = strlen(secret->stand_in), real_len = strlen(secret->value);
		char *at = out->data + start;

		while (destination_receives(destination, secret) &&
		       (at = memmem(at, (size_t)(out->data + out->len - at), secret->stand_in, len))) {
			memmove(at + real_len, at + len, (size_t)(out->data + out->len - at) - len);
			at = mempcpy(at, secret->value, real_len);
			out->len -= len - real_len;
			any = true;
		}
	}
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
	writer = writer_of(buffer_room(out, digits.len + 4), digits.len + 4);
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
