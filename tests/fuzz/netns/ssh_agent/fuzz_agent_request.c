/* links: ssh_agent_dep */
#include <stdlib.h>

#include "netns/ssh_agent/crypto.h"
#include "netns/ssh_agent/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct agent_request request = agent_request_parse(reader_of(data, size)), unbound = { 0 };
	bool passes = !agent_request_refusal(&request, &unbound);
	struct ssh_key key;

	if (request.kind == REQUEST_BIND && ssh_key_parse(request.host_key, &key))
		crypto_verify(&key, request.signature, request.session_id);
	/* With no session, a list and git's signatures are all that reaches the agent. */
	if (passes && request.kind != REQUEST_BIND && data[0] != AGENT_LIST &&
	    (data[0] != AGENT_SIGN || !memmem(data, size, "SSHSIG\0\0\0\3git", 13)))
		abort();
	return 0;
}
