#include "spec/image/reference.h"

#include "base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	NAME_LEN_MAX = 255,
	TAG_LEN_MAX = 128
};

static bool made_of(const char *text, const char *alphabet)
{
	return *text && !text[strspn(text, alphabet)];
}

bool is_lower_hex(const char *text)
{
	return made_of(text, "0123456789abcdef");
}

const char *digest_hex(const char *text)
{
	const char *hex = text ? text_after(text, "sha256:") : NULL;

	return hex && strlen(hex) == DIGEST_HEX_LEN && is_lower_hex(hex) ? hex : NULL;
}

/* Runs of letters and digits, joined by "/", ".", "_", "__" or dashes. */
static bool path_valid(const char *path)
{
	for (;;) {
		size_t word = strspn(path, LOWER);

		path += word;
		if (!word || !*path)
			return word > 0;
		if (*path == '-')
			path += strspn(path, "-");
		else if (text_after(path, "__"))
			path += 2;
		else if (strchr("/._", *path))
			path++;
	}
}

/* Cuts the registry from the front of *NAME, if it has one. */
static const char *take_registry(char **name)
{
	size_t len = strcspn(*name, "/");

	if (!(*name)[len] || (strcspn(*name, ".:") > len && !text_after(*name, "localhost/")))
		return NULL;
	char *registry = text_lower(strsep(name, "/"));

	return streq(registry, "index.docker.io") ? "docker.io" : registry;
}

static const char *fault_in(const struct reference *name)
{
	if (name->registry &&
	    (!made_of(name->registry, LOWER ".-:[]") || strchr(".-:", *name->registry) != NULL))
		return "its registry is not a host name";
	if (!path_valid(name->path))
		return "it takes lower-case letters and digits, with / . _ or - between them";
	if (strlen(name->path) + strlen(name->registry ?: "") > NAME_LEN_MAX)
		return "it is longer than 255 characters";
	if (name->tag && (!made_of(name->tag, LETTERS "_.-") || strchr(".-", *name->tag) ||
			  strlen(name->tag) > TAG_LEN_MAX))
		return "a tag is up to 128 letters, digits, _ . and -";
	return NULL;
}

int reference_parse(struct arena *arena, const char *text, struct reference *reference, struct err *err)
{
	char *digest = arena_strdup(arena, text_after(text, "docker://") ?: text);
	char *rest = strsep(&digest, "@");

	reference->registry = take_registry(&rest);
	reference->path = strsep(&rest, ":");
	reference->tag = rest ?: "latest";
	reference->digest = digest_hex(digest);
	const char *fault =
		digest && !reference->digest ? "a digest is sha256: and 64 hex digits" : fault_in(reference);

	if (digest)
		reference->tag = NULL;
	return fault ? err_msg(err, EINVAL, "'%s' is not an image name: %s", text, fault) : 0;
}

const char *reference_format(struct arena *arena, const struct reference *reference, const char *registry)
{
	registry = reference->registry ?: registry;
	bool official = streq(registry, "docker.io") && !strchr(reference->path, '/');

	return arena_printf(arena, "%s/%s%s%s%s", registry, official ? "library/" : "", reference->path,
			    reference->tag ? ":" : "@sha256:", reference->tag ?: reference->digest);
}

int reference_for_new(struct arena *arena, const char *text, const char **whole, struct err *err)
{
	struct reference name;

	TRY(reference_parse(arena, text, &name, err));
	if (name.digest)
		return err_msg(err, EINVAL, "a new name takes a tag, not a digest");
	*whole = reference_format(arena, &name, "localhost");
	return 0;
}
