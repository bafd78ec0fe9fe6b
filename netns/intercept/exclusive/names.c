#include "spec/secrets/names.h"
#include "base/text.h"
#include "netns/intercept/exclusive/internal.h"
#include "spec/net/request_rule.h"

/* Headers and parameters are named here as `squeezed` gives them. */
static const char *const login_headers[] = {
	"*authorization", "*authentication", "*auth",	      "*token",	     "*key",	     "*secret",
	"*password",	  "*passwd",	     "*jwt",	      "*credential", "*credentials", "*assertion",
	"*apikey*",	  "*authtoken*",     "*accesstoken*", "cookie2",
};

static const char *const harmless_headers[] = {
	"*csrf*",
	"*xsrf*",
	"*idempoten*",
	"secwebsocketkey",
	"*pagetoken",
	"*continuationtoken",
	"*nexttoken",
	"*synctoken",
	"*clienttoken",
	"locktoken",
	"*cachekey",
	"surrogatekey",
	"*partitionkey",
	"*routingkey",
	"*encryptionkey",
	"*customerkey",
	"*verificationtoken",
};

static const char *const key_parameters[] = {
	"key",		 "*apikey",  "*accesstoken", "privatetoken", "jobtoken",   "feedtoken",
	"*authtoken",	 "apitoken", "bearertoken",  "refreshtoken", "idtoken",	   "auth",
	"authorization", "authkey",  "accesskey",    "secretkey",    "sessionkey", "subscriptionkey",
	"*secret",	 "password", "passwd",
};

static const char *const signature_parameters[] = {
	"token",
	"jwt",
	"sig",
	"*signature",
	"xamzcredential",
	"xgoogcredential",
	"awsaccesskeyid",
	"googleaccessid",
	"xamzsecuritytoken",
};

/* These only steer a client to one server, or tell it from a robot. */
static const char *const balancer_cookies[] = {
	"__cf*",	"_cfuvid",  "cf_clearance",  "AWSALB*",	      "AWSELB",
	"AWSELBCORS",	"GCLB",	    "GCILB",	     "ARRAffinity*",  "ApplicationGatewayAffinity*",
	"BIGipServer*", "SERVERID", "INGRESSCOOKIE", "route",	      "ak_bmsc",
	"bm_s*",	"_abck",    "incap_ses_*",   "visid_incap_*",
};

static const char *const login_words[] = { "passw", "token", "secret", "key", "assertion" };

#define IS_AMONG(patterns, name) \
	name_in(&(struct strlist){ (const char **)(patterns), ARRAY_LEN(patterns) }, name)

char *unescaped(struct arena *arena, struct bytes text)
{
	char *plain = (char *)bytes_copy(arena, text).data;

	request_unescape(plain);
	return plain;
}

/* Servers variously disregard letter case, take '_', '.' or ' ' for '-', and read "name[0]" as "name". */
static const char *squeezed(struct arena *arena, struct bytes name)
{
	char *text = unescaped(arena, name), *out = text;

	for (const char *in = text; *in && (*in != '[' || out == text); in++)
		if (isalnum((unsigned char)*in))
			*out++ = (char)tolower((unsigned char)*in);
	*out = '\0';
	return text;
}

bool header_holds_login(struct arena *arena, struct bytes name)
{
	const char *plain = squeezed(arena, name);

	return IS_AMONG(login_headers, plain) && !IS_AMONG(harmless_headers, plain);
}

bool names_password(struct arena *arena, struct bytes name)
{
	return strstr(squeezed(arena, name), "passw");
}

enum parameter_kind query_next_login(struct arena *arena, struct bytes *query, const char **name,
				     const char **value)
{
	while (query->len > 0) {
		size_t len = 0;

		while (len < query->len && !strchr("&;", query->data[len]))
			len++;
		struct bytes pair = { query->data, len };

		*query = http_skip(*query, len + (len < query->len));
		*name = squeezed(arena, http_cut(&pair, '='));
		*value = unescaped(arena, pair);
		if (pair.len && IS_AMONG(key_parameters, *name))
			return PARAMETER_KEY;
		if (pair.len && IS_AMONG(signature_parameters, *name))
			return PARAMETER_SIGNATURE;
	}
	return PARAMETER_PLAIN;
}

bool cookie_is_balancers(struct arena *arena, struct bytes name)
{
	return IS_AMONG(balancer_cookies, bytes_copy(arena, name).data);
}

bool body_may_hold_login(const char *text)
{
	array_each(word, login_words)
		if (strcasestr(text, *word))
			return true;
	return false;
}
