#include "runtime/cli/format/moment.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "runtime/state/state.h"

/* REST is what follows the seconds: perhaps a fraction, and perhaps a zone. */
static bool from_parts(struct tm *parts, const char *rest, uint64_t *ns)
{
	char *zone = (char *)rest;
	double fraction = *rest == '.' ? strtod(rest, &zone) : 0;

	rest = *zone ? strptime(zone, "%z", parts) : zone;
	time_t offset = parts->tm_gmtoff, seconds = *zone ? timegm(parts) - offset : mktime(parts);

	if (!rest || *rest || fraction >= 1)
		return false;
	*ns = seconds < 0	     ? 0
	      : seconds > UINT32_MAX ? UINT64_MAX
				     : (uint64_t)seconds * NS_PER_SECOND + (uint64_t)(fraction * 1e9);
	return true;
}

bool moment_parse(const char *text, uint64_t now, uint64_t *ns)
{
	struct tm parts = { .tm_isdst = -1 };
	const char *rest = strptime(text, strchr(text, 'T') ? "%Y-%m-%dT%H:%M:%S" : "%Y-%m-%d", &parts);
	uint64_t ago_ms;

	if (rest)
		return from_parts(&parts, rest, ns);
	/* To podman a bare number is a Unix time, so it must not pass for a duration. */
	if (!text[strspn(text, "0123456789.")]) {
		double seconds = strtod(text, (char **)&rest);

		*ns = seconds > UINT32_MAX ? UINT64_MAX : (uint64_t)(seconds * 1e9);
		return *text && !*rest;
	}
	if (!parse_duration(text, &ago_ms))
		return false;
	*ns = ago_ms < now / NS_PER_MS ? now - ago_ms * NS_PER_MS : 0;
	return true;
}

int flag_moment(const struct flag_use *use)
{
	uint64_t *ns = use->field;

	if (moment_parse(use->value, state_now(), ns)) {
		*ns += !*ns;
		return 0;
	}
	err_msg(use->err, EINVAL, "--%s cannot be '%s'", use->flag->name, use->value);
	return err_remedy(use->err, "give a duration such as 10m, or a time such as 2030-01-31T12:00:00Z");
}
