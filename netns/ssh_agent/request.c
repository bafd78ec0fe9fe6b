/* The formats are those of RFC 4252, and of OpenSSH's PROTOCOL, PROTOCOL.agent and PROTOCOL.sshsig. */
#include "netns/ssh_agent/request.h"

enum {
	USERAUTH_REQUEST = 50,
	CHANGE_FIRST = 17, /* add, remove, lock and their kin */
	CHANGE_LAST = 26,
};

static bool is_git_signature(struct reader data)
{
	if (!spells(read_part(&data, 6), "SSHSIG") || !spells(read_string(&data), "git") ||
	    read_string(&data).left)
		return false;
	struct reader hash = read_string(&data);
	size_t len = read_string(&data).left;

	return read_whole(&data) &&
	       ((spells(hash, "sha512") && len == 64) || (spells(hash, "sha256") && len == 32));
}

static bool read_login(struct reader data, struct agent_request *request)
{
	request->session_id = read_string(&data);
	if (read_uint(&data, 1) != USERAUTH_REQUEST)
		return false;
	request->user = read_string(&data);
	if (!spells(read_string(&data), "ssh-connection"))
		return false;
	struct reader method = read_string(&data);

	if (read_uint(&data, 1) != 1 || !read_string(&data).left ||
	    !same_bytes(read_string(&data), request->key))
		return false;
	if (spells(method, "publickey-hostbound-v00@openssh.com"))
		return (request->host_key = read_string(&data)).left && read_whole(&data);
	return spells(method, "publickey") && read_whole(&data);
}

static enum request_kind read_sign(struct reader message, struct agent_request *request)
{
	request->key = read_string(&message);
	struct reader data = read_string(&message);

	read_uint(&message, 4); /* flags, which choose RSA's hash */
	if (!read_whole(&message))
		return REQUEST_OTHER;
	if (is_git_signature(data))
		return REQUEST_SIGN_GIT;
	return read_login(data, request) ? REQUEST_LOGIN : REQUEST_SIGN_OTHER;
}

static enum request_kind read_extension(struct reader message, struct agent_request *request)
{
	struct reader name = read_string(&message);

	if (!spells(name, "session-bind@openssh.com"))
		return spells(name, "query") ? REQUEST_QUERY : REQUEST_OTHER;
	request->host_key = read_string(&message);
	request->session_id = read_string(&message);
	request->signature = read_string(&message);
	request->forwarded = read_uint(&message, 1);
	return read_whole(&message) && request->session_id.left && request->session_id.left <= SESSION_ID_MAX
		       ? REQUEST_BIND
		       : REQUEST_OTHER;
}

struct agent_request agent_request_parse(struct reader message)
{
	struct agent_request request = { 0 };
	uint32_t type = read_uint(&message, 1);

	if (type == AGENT_LIST && read_whole(&message))
		request.kind = REQUEST_LIST;
	else if (type == AGENT_SIGN)
		request.kind = read_sign(message, &request);
	else if (type == AGENT_EXTENSION)
		request.kind = read_extension(message, &request);
	else if (type >= CHANGE_FIRST && type <= CHANGE_LAST)
		request.kind = REQUEST_CHANGE;
	return request;
}

static const char *login_refusal(const struct agent_request *login, const struct agent_request *bound)
{
	if (bound->kind != REQUEST_BIND)
		return "the client did not prove which server it is for; use ssh from OpenSSH 8.9 or later";
	if (!same_bytes(login->session_id, bound->session_id) ||
	    (login->host_key.left && !same_bytes(login->host_key, bound->host_key)))
		return "it is for another session than the one that was proved";
	return NULL;
}

const char *agent_request_refusal(const struct agent_request *request, const struct agent_request *bound)
{
	if (bound->forwarded)
		return "the agent was forwarded to a server; reach further hosts with ssh -J";
	switch (request->kind) {
	case REQUEST_LIST:
	case REQUEST_SIGN_GIT:
		return NULL;
	case REQUEST_BIND:
		return bound->kind == REQUEST_BIND ? "the connection already has a session" : NULL;
	case REQUEST_LOGIN:
		return login_refusal(request, bound);
	case REQUEST_CHANGE:
		return "keys are added, removed and locked outside; run ssh-add there";
	default:
		return "it serves only logins and git's signatures; --allow-socket \"$SSH_AUTH_SOCK\" in "
		       "place of "
		       "--ssh-agent grants all";
	}
}
