/* The input is read as ssh's settings and as known hosts, each of whose keys is then looked up. */
/* links: ssh_agent_dep */
#include <stdlib.h>

#include "netns/ssh_agent/config.h"
#include "netns/ssh_agent/known_hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *text = arena_copy(&arena, data, size);
	struct known_hosts hosts = { 0 }, revoked = { 0 };
	struct ssh_config config = { 0 };

	ssh_config_parse(&arena, text, &config);
	known_hosts_parse(&arena, text, KNOWN_PLAIN, &hosts);
	known_hosts_parse(&arena, text, KNOWN_REVOKED, &revoked);
	vec_each(line, &hosts) {
		struct known_hosts vouching = { 0 };

		known_host_covers(line, &line->key, "ok.test", 22);
		if (known_hosts_find(&arena, &hosts, &line->key, 0, &vouching) && line->mark == KNOWN_REVOKED)
			abort();
	}
	return 0;
}
