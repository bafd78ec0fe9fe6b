#include "spec/image/capabilities.h"

#include "base/text.h"
#include "spec/oci/capability.h"

static const char defaults[] =
	"CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_KILL CAP_NET_BIND_SERVICE "
	"CAP_SETFCAP CAP_SETGID CAP_SETPCAP CAP_SETUID CAP_SYS_CHROOT";

static struct strlist every_name(struct arena *arena)
{
	struct strlist names = { 0 };

	for (unsigned number = 0; capability_name(number); number++)
		vec_push(arena, &names, capability_name(number));
	return names;
}

static const char *find_name(const struct strlist *known, const char *typed)
{
	vec_each(name, known)
		if (strcasecmp(typed, *name) == 0 || strcasecmp(typed, text_after(*name, "CAP_")) == 0)
			return *name;
	return strcasecmp(typed, "ALL") == 0 ? "ALL" : NULL;
}

int capabilities_parse(struct arena *arena, const char *text, struct strlist *names, struct err *err)
{
	struct strlist known = every_name(arena), words = strlist_split(arena, text, ',');

	vec_each(word, &words) {
		const char *name = find_name(&known, *word);

		if (!name)
			return err_msg(err, EINVAL, "'%s' is not a capability", *word);
		vec_push(arena, names, name);
	}
	return 0;
}

int capabilities_choose(struct arena *arena, const struct strlist *add, const struct strlist *drop, bool root,
			struct oci_capabilities *sets, struct err *err)
{
	struct strlist known = every_name(arena), usual = strlist_split(arena, defaults, ' ');
	struct strlist bound = { 0 }, asked = { 0 };

	vec_each(name, add)
		if (strlist_has(drop, *name))
			return err_msg(err, EINVAL, "%s is in both --cap-add and --cap-drop", *name);
	vec_each(name, &known) {
		bool added = strlist_has(add, *name) || strlist_has(add, "ALL");

		if (strlist_has(drop, *name))
			continue;
		if (added)
			vec_push(arena, &asked, *name);
		if (added || (strlist_has(&usual, *name) && !strlist_has(drop, "ALL")))
			vec_push(arena, &bound, *name);
	}
	*sets = root ? (struct oci_capabilities){ .bounding = bound, .effective = bound, .permitted = bound }
		     : (struct oci_capabilities){ bound, asked, asked, asked, asked };
	return 0;
}
