#include <errno.h>
#include <stdlib.h>

#include "netns/gateway/packet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct packet packet, again;
	uint8_t out[PACKET_MAX];

	if (!packet_parse(data, size, &packet))
		return 0;
	/* An answer to a refusal would go back and forth for ever. */
	if (packet_parse(out, packet_build_refusal(&packet, size % 2 ? ECONNREFUSED : EHOSTUNREACH, out),
			 &again))
		abort();
	if (packet.kind == PACKET_SYN &&
	    (!packet_parse(out, packet_build_replay(&packet, out), &again) ||
	     again.sequence != packet.sequence || again.to.port != packet.to.port ||
	     !address_equal(&again.to.address, &packet.to.address)))
		abort();
	return 0;
}
