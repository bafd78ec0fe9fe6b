#include "netns/intercept/exchange.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "netns/intercept/inspection.h"

void exchange_tell(const struct exchange *exchange, uint32_t type, const char *text)
{
	struct intercept_record record = { .target = exchange->destination.target };

	text_escape(record.reason, sizeof(record.reason), text, strlen(text));
	exchange->report(type, &record);
}

void exchange_fail(struct exchange *exchange, const char *format, ...)
{
	char reason[400];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	exchange_tell(exchange, INTERCEPT_FAILURE, reason);
	if (exchange->codec)
		exchange->codec->fail(exchange, reason);
	else
		exchange->closing = true;
}

void exchange_advance(struct exchange *exchange)
{
	exchange->codec->advance(exchange);
	if (exchange->closing && exchange->caller)
		held_end(exchange->caller);
}

int exchange_time_call(struct exchange *exchange)
{
	if (!exchange->caller)
		return -1;

	uint64_t now = now_ms();

	if (now < exchange->call_deadline)
		return (int)(exchange->call_deadline - now);
	inspection_fail(exchange->caller, 502, "the token endpoint has not answered for a minute");
	exchange_advance(exchange);
	return 0;
}

bool exchange_wants(const struct exchange *exchange, const struct direction *direction)
{
	return !exchange->closing && !direction->ended &&
	       (direction->out.len == 0 || (direction == &exchange->response && exchange->caller)) &&
	       direction->in.len < HTTP_HEAD_MAX;
}

void exchange_free(struct exchange *exchange)
{
	struct buffer *buffers[] = { &exchange->request.in, &exchange->request.out, &exchange->response.in,
				     &exchange->response.out };

	if (exchange->codec)
		exchange->codec->free(exchange);
	array_each(buffer, buffers)
		buffer_free(*buffer);
	keyring_drop(&exchange->keyring);
}
