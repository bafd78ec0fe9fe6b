#include "spec/settings/sources.h"

#include "base/path.h"
#include "base/text.h"

const char *const settings_variables[] = {
	"XDG_CONFIG_HOME",
	"CARGO_HOME",
	"GRADLE_USER_HOME",
	"GIT_CONFIG_GLOBAL",
	"NPM_CONFIG_USERCONFIG",
	"npm_config_userconfig",
	"PIP_CONFIG_FILE",
	"UV_CONFIG_FILE",
	"GOENV",
	NULL,
};

struct place {
	enum settings_format format;
	const char *folder, *folder_variable,
		*name;			       /* the folder is below the home, unless the variable is set */
	const char *variable, *other_spelling; /* names a file that is read instead */
	bool second;			       /* the tool's first place stands for that file */
	bool if_present;		       /* a file that is absent changes nothing */
};

#define HOME "", NULL
#define XDG ".config", "XDG_CONFIG_HOME"
#define CARGO ".cargo", "CARGO_HOME"
#define GRADLE ".gradle", "GRADLE_USER_HOME"

static const struct place places[] = {
	{ SETTINGS_GIT, HOME, ".gitconfig", "GIT_CONFIG_GLOBAL" },
	{ SETTINGS_NPM, HOME, ".npmrc", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG" },
	{ SETTINGS_YARN, HOME, ".yarnrc" },
	{ SETTINGS_YAML, HOME, ".yarnrc.yml" },
	{ SETTINGS_PIP, HOME, ".pip/pip.conf", "PIP_CONFIG_FILE", .second = true, .if_present = true },
	{ SETTINGS_SSH, HOME, ".ssh/config" },
	{ SETTINGS_PUBLIC_KEYS, HOME, ".ssh/known_hosts" },
	{ SETTINGS_PUBLIC_KEYS, HOME, ".ssh/known_hosts2" },
	{ SETTINGS_MAVEN, HOME, ".m2/settings.xml" },
	{ SETTINGS_MAVEN, HOME, ".m2/toolchains.xml" },
	{ SETTINGS_GIT, XDG, "git/config", "GIT_CONFIG_GLOBAL", .second = true },
	{ SETTINGS_PATTERNS, XDG, "git/ignore" },
	{ SETTINGS_PATTERNS, XDG, "git/attributes" },
	{ SETTINGS_NPM, XDG, "pnpm/rc" },
	{ SETTINGS_YAML, XDG, "pnpm/config.yaml" },
	{ SETTINGS_PIP, XDG, "pip/pip.conf", "PIP_CONFIG_FILE", .if_present = true },
	{ SETTINGS_UV, XDG, "uv/uv.toml", "UV_CONFIG_FILE" },
	{ SETTINGS_GO, XDG, "go/env", "GOENV" },
	{ SETTINGS_CARGO, CARGO, "config.toml" },
	{ SETTINGS_CARGO, CARGO, "config" },
	{ SETTINGS_PROPERTIES, GRADLE, "gradle.properties" },
	{ SETTINGS_GRADLE, GRADLE, "init.gradle" },
	{ SETTINGS_GRADLE, GRADLE, "init.gradle.kts" },
	{ SETTINGS_GRADLE, GRADLE, "init.d/*.gradle" },
	{ SETTINGS_GRADLE, GRADLE, "init.d/*.gradle.kts" },
};

/* A relative path, "off" and /dev/null mean the same inside. */
static bool names_host_file(const char *value)
{
	return value[0] == '/' && !streq(value, "/dev/null");
}

bool settings_variable_leaves_home(const char *name, const char *value, const char *home)
{
	auto_arena struct arena arena = { 0 };

	for (const char *const *known = settings_variables; *known; known++)
		if (streq(*known, name))
			return names_host_file(value) &&
			       !path_within(path_absolute(&arena, "/", value), home);
	return false;
}

const char *settings_getenv(const char *const *envp, const char *name)
{
	size_t len = strlen(name);

	for (; *envp; envp++)
		if (**envp == *name && strncmp(*envp, name, len) == 0 && (*envp)[len] == '=')
			return *envp + len + 1;
	return NULL;
}

struct lookup {
	struct arena *arena;
	const char *home, *const *envp;
	const struct strlist *entering;
};

static const char *value_of(const struct lookup *in, const char *name)
{
	const char *value = name ? settings_getenv(in->envp, name) : NULL;

	return value && *value ? value : NULL;
}

/* The path that the variable gives the command, or else USUAL. */
static const char *inside(const struct lookup *in, const char *name, const char *value, const char *usual)
{
	if (!value || value[0] != '/' || !strlist_has(in->entering, name))
		return usual;
	const char *clean = path_absolute(in->arena, "/", value);

	return path_within(clean, in->home) ? clean : usual;
}

static struct settings_source usual_source(const struct lookup *in, const struct place *place)
{
	const char *usual = path_join(in->arena, in->home, place->folder);
	const char *moved = value_of(in, place->folder_variable), *glob = strstr(place->name, "/*");
	const char *name =
		glob ? arena_copy(in->arena, place->name, (size_t)(glob - place->name)) : place->name;

	return (struct settings_source){
		.format = place->format,
		.from = path_join(in->arena, moved && moved[0] == '/' ? moved : usual, name),
		.to = path_join(in->arena, inside(in, place->folder_variable, moved, usual), name),
		.pattern = glob ? glob + 1 : NULL,
	};
}

static void add_place(const struct lookup *in, const struct place *place, struct settings_sources *sources)
{
	struct settings_source usual = usual_source(in, place);
	const char *name = value_of(in, place->variable) ? place->variable : place->other_spelling;
	const char *file = value_of(in, name);

	if (file && text_after(file, "~/") && place->format == SETTINGS_NPM)
		file = path_join(in->arena, in->home, file + 2);
	if (file && names_host_file(file) && !place->second)
		vec_push(in->arena, sources, { place->format, file, inside(in, name, file, usual.to) });
	usual.unless = file && file[0] == '/' ? file : NULL;
	if (!file || place->if_present)
		vec_push(in->arena, sources, usual);
}

struct settings_sources settings_sources(struct arena *arena, const char *home, const char *const *envp,
					 const struct strlist *entering)
{
	struct lookup in = { arena, home, envp, entering };
	struct settings_sources sources = { 0 };

	array_each(place, places)
		add_place(&in, place, &sources);
	return sources;
}
