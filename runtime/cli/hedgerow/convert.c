#include "spec/convert/convert.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/user.h"
#include "runtime/cli/command.h"
#include "runtime/trust/typed_path.h"
#include "spec/doc/yaml.h"
#include "spec/policy/fields.h"

static const struct flag flags[] = {
	{ "from", 0, "FORMAT", flag_string, offsetof(struct conversion, format),
	  "reyn, bakers, hermes, srt or claude" },
	{ 0 },
};

static int read_source(const struct invocation *call, struct conversion *conversion)
{
	const char *path = call->arguments.words.items[0];
	auto_free char *cwd = getcwd(NULL, 0);

	if (!cwd)
		return err_set(call->err, errno, "find the current folder");
	conversion->name = path;
	conversion->home = user_home(call->arena);
	conversion->workspace = arena_strdup(call->arena, cwd);
	conversion->folder = path_parent(call->arena, path_absolute(call->arena, cwd, path));
	return typed_path_read(call->arena, path, YAML_SIZE_MAX, &conversion->text, call->err);
}

static int run(const struct invocation *call)
{
	struct conversion *conversion = call->options;
	struct bytes text;

	if (!conversion->format) {
		err_msg(call->err, EINVAL, "convert needs the file's format");
		return err_remedy(call->err, "add --from with one of %s", flags[0].help);
	}
	TRY(read_source(call, conversion));
	TRY(convert(call->arena, conversion, call->err));
	TRY(yaml_format(call->arena, policy_encode(call->arena, &conversion->policy, ENCODE_TO_KEEP), &text,
			call->err));
	vec_each(note, &conversion->notes)
		say("%s", *note);
	fputs(text.data, stdout);
	return 0;
}

COMMAND(convert, .name = "convert", .usage = "--from FORMAT FILE",
	.summary = "Print another tool's settings as a policy", .flags = { flags },
	.options_size = sizeof(struct conversion), .min_words = 1, .max_words = 1, .run = run);
