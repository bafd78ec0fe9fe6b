#include "spec/net/token_url.h"

#include "base/text.h"
#include "spec/net/request_rule.h"

int token_url_parse(const char *text, struct token_url *url, struct err *err)
{
	const char *host = text_after(text, "https://"), *path = host ? strchr(host, '/') : NULL;
	char normal[REQUEST_PATH_MAX];

	*url = (struct token_url){ .path = path };
	if (path && !strpbrk(path, "?#*") && endpoint_parse(host, (size_t)(path - host), &url->host) &&
	    !request_path_normalise(path, strlen(path), normal) && streq(path, normal)) {
		url->host.port = url->host.port ?: 443;
		return 0;
	}
	err_msg(err, EINVAL, "'%.300s' is not the address of a token endpoint", text);
	return err_remedy(err, "write it as https://example.com/oauth/token, without a query");
}
