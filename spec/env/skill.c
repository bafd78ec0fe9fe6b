#include "spec/env/skill.h"

#include "base/text.h"
#include "spec/doc/yaml.h"
#include "spec/secrets/names.h"

enum {
	NEEDS_MAX = 256
};

/* One of the two keys. An item is a string, or a map with one of `names`. */
struct declaration {
	const char *key, *names[2];
	bool (*valid)(const char *text);
	const char *expected;
};

struct reader {
	struct arena *arena;
	const char *name;
	struct err *err;
};

static bool is_plain_name(const char *text)
{
	return name_is_valid(text, false);
}

static bool stays_below(const char *path)
{
	return *path && !strchr("/~", *path) && !streq(path, "..") && !text_after(path, "../") &&
	       !strstr(path, "/../") && !text_ends_with(path, "/..");
}

static const struct declaration variables = {
	"required_environment_variables",
	{ "name", "env_var" },
	is_plain_name,
	"a variable's exact name",
};

static const struct declaration files = {
	"required_credential_files",
	{ "path", "name" },
	stays_below,
	"a relative path that stays below HERMES_HOME",
};

static int read_need(const struct reader *reader, const struct declaration *declaration,
		     const struct doc *item, struct skill_needs *needs)
{
	const char *origin = arena_printf(reader->arena, "%s:%u", reader->name, item->line);
	const char *text = item->type == DOC_STRING ? item->text : NULL;

	array_each(key, declaration->names)
		text = text ? text : doc_get_string(item, *key);
	text = text_trim(arena_strdup(reader->arena, text ? text : ""));
	if (!declaration->valid(text))
		return err_msg(reader->err, EINVAL, "%s: %s: expected %s", origin, declaration->key,
			       declaration->expected);
	if (needs->len == NEEDS_MAX)
		return err_msg(reader->err, E2BIG, "%s: %s: more than the limit of %d", origin,
			       declaration->key, NEEDS_MAX);
	vec_push(reader->arena, needs, { text, origin, doc_is_true(doc_get(item, "optional")) });
	return 0;
}

static int read_needs(const struct reader *reader, const struct declaration *declaration,
		      const struct doc *root, struct skill_needs *needs)
{
	const struct doc *node = doc_get(root, declaration->key);

	if (!node || node->type == DOC_NULL)
		return 0;
	if (node->type != DOC_LIST)
		return read_need(reader, declaration, node, needs);
	doc_each(item, node)
		TRY(read_need(reader, declaration, item, needs));
	return 0;
}

static bool is_fence(const char *line, const char *fence)
{
	const char *rest = text_after(line, fence);

	return rest && strchr("\r\n", rest[strspn(rest, " \t")]);
}

/* The opening fence is left in, as YAML's own start of a document, so that line numbers are the file's. */
static int front_matter(const struct reader *reader, struct bytes *text)
{
	const char *start = text_after(text->data, "\xef\xbb\xbf") ?: text->data;
	const char *line = start + strspn(start, " \t\r\n");

	if (strlen(text->data) != text->len) {
		err_msg(reader->err, EINVAL, "%s holds a NUL byte", reader->name);
		return err_remedy(reader->err, "save it as UTF-8 text");
	}
	text->len = 0;
	if (!is_fence(line, "---"))
		return 0;
	do {
		line += strcspn(line, "\r\n");
		if (!*line++)
			return err_msg(reader->err, EINVAL, "%s:1: the front matter has no closing ---",
				       reader->name);
	} while (!is_fence(line, "---") && !is_fence(line, "..."));
	*text = (struct bytes){ start, (size_t)(line - start) };
	return 0;
}

int skill_parse(struct arena *arena, const char *name, struct bytes text, struct skills *skills,
		struct err *err)
{
	const struct reader reader = { arena, name, err };
	struct doc *root;

	TRY(front_matter(&reader, &text));
	TRY(yaml_parse(arena, name, text, &root, err));
	if (root->type != DOC_MAP && root->type != DOC_NULL)
		return err_msg(err, EINVAL, "%s:%u: the front matter is not keys with values", name,
			       root->line);
	TRY(read_needs(&reader, &variables, root, &skills->variables));
	return read_needs(&reader, &files, root, &skills->files);
}
