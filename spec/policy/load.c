/* Policy files and presets, and what they extend. */
#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "spec/doc/yaml.h"
#include "spec/policy/decode.h"
#include "spec/presets/presets.h"

#define EXTENDED_AT " (extended at "

enum {
	SOURCES_MAX = 64
};

/* One file or preset being read, and the chain of those that extend it. */
struct load {
	struct decoder decoder;
	const char *identity;
	const struct load *extender;
	const struct policy_reader *reader;
};

static int load_file(struct load load, const char *path);
static int load_preset(struct load load, const char *name);

static bool names_a_file(const char *text)
{
	return strchr(text, '/') || strchr(text, '.');
}

static int load_extended(const struct load *load, const struct decoder *decoder, const struct doc *item)
{
	static const struct field file = { .kind = FIELD_FILE };
	struct load base = { .decoder = load->decoder, .extender = load, .reader = load->reader };
	const char *name;

	TRY(decode_text(decoder, NULL, item, &name));
	bool is_file = names_a_file(name);

	if (is_file && !load->identity)
		return decode_refuse(decoder, item, "only a policy file can extend a file");
	if (is_file)
		TRY(decode_single_text(decoder, &file, item, &name));
	int r = (is_file ? load_file : load_preset)(base, name);
	char *cause = decoder->err->cause;

	/* Only the nearest, and last, so that a long chain does not crowd the cause out. */
	if (r < 0 && !strstr(cause, EXTENDED_AT))
		snprintf(cause + strlen(cause), sizeof(decoder->err->cause) - strlen(cause),
			 EXTENDED_AT "%s)", decode_origin(decoder, item));
	return r;
}

/* The version comes first, since a newer one explains any key that is unknown. Then the bases, wherever
 * listed. */
static int load_head(const struct load *load, const struct doc *root)
{
	const struct doc *version = doc_get(root, "version"), *extends = doc_get(root, "extends");
	struct decoder decoder = load->decoder;
	struct doc_items bases = { 0 };

	if (version)
		TRY(decode_key(&decoder, "version", version));
	decoder.key = "extends";
	if (extends)
		TRY(decode_items(&decoder, field_find(policy_fields, "extends"), extends, &bases));
	vec_each(base, &bases)
		TRY(load_extended(load, &decoder, *base));
	return 0;
}

static int load_text(const struct load *load, struct bytes text)
{
	const struct decoder *decoder = &load->decoder;
	struct doc *root;

	TRY(yaml_parse(decoder->arena, decoder->source, text, &root, decoder->err));
	if (root->type == DOC_NULL) {
		decode_refuse(decoder, root, "the policy is empty");
		return err_remedy(decoder->err, "for the default policy, write 'version: 1'");
	}
	TRY(load_head(load, root));
	return decode_map(decoder, policy_fields, root, decoder->policy);
}

/* A base that two policies share is read once, or it would undo what the first of them overrode. */
static int load_once(const struct load *load, struct bytes text)
{
	const struct decoder *decoder = &load->decoder;
	struct strlist *loaded = &decoder->policy->loaded;

	for (const struct load *above = load->extender; above; above = above->extender)
		if (above->identity && streq(above->identity, load->identity))
			return err_msg(decoder->err, ELOOP, "%s extends itself", decoder->source);
	if (load->extender && strlist_has(loaded, load->identity))
		return 0;
	if (loaded->len == SOURCES_MAX)
		return err_msg(decoder->err, E2BIG, "more policy files and presets than the limit of %d",
			       SOURCES_MAX);
	vec_push(decoder->arena, loaded, load->identity);
	return load_text(load, text);
}

static const char *real_path(struct arena *arena, const char *path)
{
	char real[PATH_MAX];

	return realpath(path, real) ? arena_strdup(arena, real) : NULL;
}

static int load_file(struct load load, const char *path)
{
	struct arena *arena = load.decoder.arena;
	struct stat about;
	struct bytes text;

	if (stat(path, &about) < 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
		return err_set(load.decoder.err, errno, "read the policy %s", path);
	TRY(file_check_dots(path, load.decoder.err));
	const char *real = S_ISREG(about.st_mode) ? real_path(arena, path) : NULL;

	/* A descriptor's file may be deleted, or lie in another user's folder. */
	if (S_ISREG(about.st_mode) && !real && !path_within(path, "/dev/fd") && !streq(path, "/dev/stdin") &&
	    !path_within(path, "/proc"))
		return err_set(load.decoder.err, errno, "resolve the policy %s, to protect it", path);
	TRY(load.reader->read(load.reader, arena, path, real, &text, load.decoder.err));
	const char *cwd = path[0] == '/' && real ? "/" : real_path(arena, ".");

	if (!cwd)
		return err_set(load.decoder.err, errno, "find the current folder");
	const char *named = path_absolute(arena, cwd, path);
	/* /dev/stdin and /dev/fd/N name no lasting file. */
	bool lasting = real && !path_within(named, "/dev/fd") && !streq(named, "/dev/stdin");

	/* With its ".." kept, so that a link before one is protected too. */
	if (lasting && !streq(named, real))
		vec_push(arena, &load.decoder.policy->sources,
			 strstr(path, "/../") ? path_join(arena, path[0] == '/' ? "/" : cwd, path) : named);
	if (real)
		vec_push(arena, &load.decoder.policy->sources, real);
	load.identity = real ? real : named;
	load.decoder.source = load.reader->label ? arena_printf(arena, "%s %s", load.reader->label, path)
						 : arena_strdup(arena, path);
	load.decoder.folder = real ? path_parent(arena, real) : cwd;
	return load_once(&load, text);
}

static int load_preset(struct load load, const char *name)
{
	struct strlist known = { 0 };

	for (const struct preset *preset = presets; preset->name; preset++) {
		vec_push(load.decoder.arena, &known, preset->name);
		if (strcasecmp(preset->name, name) != 0)
			continue;
		load.identity = preset->name;
		load.decoder.source = arena_printf(load.decoder.arena, "preset %s", preset->name);
		return load_once(&load, (struct bytes){ preset->text, strlen(preset->text) });
	}
	err_msg(load.decoder.err, ENOENT, "there is no preset '%s'", name);
	return err_remedy(load.decoder.err, "use one of %s%s", strlist_join(load.decoder.arena, &known, ", "),
			  load.extender ? ", or ./NAME for a file" : "");
}

int policy_load_with(struct arena *arena, struct policy *policy, const char *path,
		     const struct policy_reader *reader, struct err *err)
{
	return load_file((struct load){ { arena, policy, .err = err }, .reader = reader }, path);
}

static int read_plainly(const struct policy_reader *reader, struct arena *arena, const char *path,
			const char *real, struct bytes *text, struct err *err)
{
	(void)reader, (void)real;
	return file_read(arena, AT_FDCWD, path, YAML_SIZE_MAX, text, err);
}

int policy_load_file(struct arena *arena, struct policy *policy, const char *path, struct err *err)
{
	return policy_load_with(arena, policy, path, &(struct policy_reader){ read_plainly }, err);
}

int policy_load_preset(struct arena *arena, struct policy *policy, const char *name, struct err *err)
{
	enum changes_mode *changes = &policy->filesystem.changes, before = *changes;

	TRY(load_preset((struct load){ { arena, policy, .err = err } }, name));
	/* An agent's preset must not turn a review into writes to the host. */
	*changes = before > *changes ? before : *changes;
	return 0;
}

int policy_load_text(struct arena *arena, struct policy *policy, const char *name, struct bytes text,
		     struct err *err)
{
	return load_text(&(struct load){ { arena, policy, name, .err = err } }, text);
}
