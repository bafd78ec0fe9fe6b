#include "spec/secrets/names.h"

#include "base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum {
	JUDGED_MAX = 256
};

bool name_is_valid(const char *name, bool loose)
{
	return *name && strchr(LETTERS "_", *name) &&
	       !name[strspn(name, loose ? LETTERS "0123456789_.-" : LETTERS "0123456789_")];
}

bool name_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL, *resume = NULL;

	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			resume = name;
		} else if (*pattern == *name) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++resume;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool name_in(const struct strlist *patterns, const char *name)
{
	vec_each(pattern, patterns)
		if (name_matches(*pattern, name))
			return true;
	return false;
}

static bool any_matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (name_matches(*patterns, name))
			return true;
	return false;
}

#define MATCHES(name, ...)                                                    \
	({                                                                    \
		static const char *const patterns_[] = { __VA_ARGS__, NULL }; \
		any_matches(patterns_, name);                                 \
	})

/* False if the name is too long to judge. */
static bool to_upper(char upper[static JUDGED_MAX], const char *name)
{
	size_t len = strnlen(name, JUDGED_MAX);

	if (len < JUDGED_MAX)
		text_upper(memcpy(upper, name, len + 1));
	return len < JUDGED_MAX;
}

static bool word_looks_secret(const char *word)
{
	static const char *const marks[] = { "KEY",	   "TOKEN",   "SECRET",	    "PASSWORD", "PASSWD",
					     "PASSPHRASE", "AUTH",    "CREDENTIAL", "CREDS",	"BEARER",
					     "DSN",	   "WEBHOOK", "PASSCODE",   "MNEMONIC" };
	bool marked = false;

	array_each(mark, marks)
		marked = marked || strstr(word, *mark);
	return marked && !MATCHES(word, "AUTHOR", "AUTHORS", "AUTHORED", "AUTHORING", "AUTHORITY",
				  "XAUTHORITY", "COAUTHOR", "KEYBOARD", "KEYMAP", "KEYMAPS", "KEYTIMEOUT",
				  "KEYBINDINGS", "KEYWORD", "KEYWORDS", "KEYSPACE", "KEYSERVER", "KEYCLOAK",
				  "HOTKEY", "HOTKEYS", "MONKEY", "TURKEY", "DONKEY", "HOCKEY", "VALKEY",
				  "TOKENIZER", "TOKENIZERS", "TIKTOKEN", "SECRETARY");
}

/* Bundler keeps a host's login under the host's name, and direnv and mise pack the values that they set. */
static bool is_known_secret(const char *upper)
{
	return MATCHES(upper, "*PASS", "*_PASS_*", "*PWD", "*_PW", "*_PAT", "*_PSK", "*_JWT", "*_OTP",
		       "*_TOTP", "*COOKIE", "*SEED_PHRASE", "*PKCS11*_PIN", "BW_SESSION", "OP_SESSION*",
		       "FASTLANE_SESSION", "*_SESSION_STRING", "OTEL_*_HEADERS", "BUNDLE_*__*", "DIRENV_DIFF",
		       "__MISE_DIFF") &&
	       !MATCHES(upper, "PWD", "OLDPWD", "*ASKPASS", "*BYPASS", "*COMPASS", "*_PASS_THROUGH*",
			"XDG_SESSION_COOKIE", "PULSE_COOKIE", "BUNDLE_BUILD__*", "BUNDLE_LOCAL__*",
			"BUNDLE_PATH__*", "BUNDLE_GEM__*");
}

/* An everyday word excuses itself only: GIT_AUTHOR_NAME passes, and GIT_AUTHOR_TOKEN does not. */
bool name_looks_secret(const char *name)
{
	char upper[JUDGED_MAX], *rest = upper;

	if (!to_upper(upper, name))
		return true;
	/* These hold a registry's own name, which may be any word. */
	if (MATCHES(upper, "CARGO_REGISTRIES_*_INDEX", "NPM_CONFIG_@*:REGISTRY", "POETRY_REPOSITORIES_*_URL",
		    "BUNDLE_MIRROR__*"))
		return false;
	if (is_known_secret(upper))
		return true;
	/* git refuses to start if GIT_CONFIG_COUNT passes and these do not. */
	const char *index = text_after(upper, "GIT_CONFIG_KEY_");

	if ((index && !index[strspn(index, "0123456789")]) ||
	    MATCHES(upper, "PYTHON_KEYRING_BACKEND", "PIP_KEYRING_PROVIDER", "UV_KEYRING_PROVIDER",
		    "SSH_AUTH_SOCK", "GOAUTH"))
		return false;
	bool counts_tokens = MATCHES(upper, "MAX_*TOKENS", "*_MAX_*TOKENS");

	while (rest) {
		const char *word = strsep(&rest, "_.-");

		if (word_looks_secret(word) && !(counts_tokens && streq(word, "TOKENS")))
			return true;
	}
	return false;
}

bool name_chooses_source(const char *name)
{
	char upper[JUDGED_MAX];

	return to_upper(upper, name) &&
	       MATCHES(upper, "PIP_*", "PIPENV_*", "PIPX_*", "UV_*", "PDM_*", "POETRY_*", "HATCH_*",
		       "CONDA_*", "MAMBA_*", "PIXI_*", "NPM_CONFIG_*", "PNPM_*", "YARN_*", "BUN_*",
		       "COREPACK_*", "JSR_URL", "GOSUMDB", "CARGO_*", "RUSTUP_*", "MAVEN_*", "MVNW_*",
		       "GRADLE_*", "SBT_*", "COURSIER_*", "NUGET_*", "BUNDLE_*", "HEX_*", "PUB_HOSTED_URL",
		       "JULIA_PKG_SERVER", "HOMEBREW_*", "GIT_CONFIG_*", "*PROXY", "*REGISTRY",
		       "*REGISTRY_URL", "*MIRROR*", "*INDEX_URL");
}

bool name_is_minimal(const char *name)
{
	return MATCHES(name, "PATH", "HOME", "USER", "LANG", "LC_ALL", "TERM", "SHELL", "TMPDIR", "XDG_*");
}

bool name_is_proxy(const char *name)
{
	char upper[JUDGED_MAX];

	return to_upper(upper, name) &&
	       MATCHES(upper, "*HTTP_PROXY", "*HTTPS_PROXY", "ALL_PROXY", "*NO_PROXY", "FTP_PROXY",
		       "SOCKS*_PROXY", "WS_PROXY", "WSS_PROXY", "RSYNC_PROXY", "GRPC_PROXY", "PIP_PROXY",
		       "YARN_PROXY", "NPM_CONFIG_*PROXY");
}

bool name_is_session(const char *name)
{
	return MATCHES(name, "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_TTY", "GPG_AGENT_INFO", "GPG_TTY",
		       "DBUS_*_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SESSION_MANAGER",
		       "SWAYSOCK", "I3SOCK", "TMUX", "TMUX_PANE", "STY", "NVIM", "VSCODE_IPC_HOOK*",
		       "VSCODE_GIT_IPC_HANDLE", "NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC",
		       "LISTEN_FDS", "LISTEN_FDNAMES", "LISTEN_PID", "JOURNAL_STREAM", "NODE_CHANNEL_FD");
}

bool name_is_scratch_folder(const char *name)
{
	return MATCHES(name, "TMPDIR", "TMP", "TEMP", "TEMPDIR", "XDG_RUNTIME_DIR");
}

bool name_is_provider(const char *name)
{
	char upper[JUDGED_MAX];

	return !to_upper(upper, name) ||
	       MATCHES(upper, "ANTHROPIC_*", "CLAUDE_*", "OPENAI_*", "CODEX_*", "AZURE_OPENAI_*",
		       "AZURE_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
		       "LITELLM_*", "OPENROUTER_*", "NOUS_API_KEY", "MISTRAL_API_KEY", "GROQ_API_KEY",
		       "DEEPSEEK_API_KEY", "XAI_API_KEY", "TOGETHER_API_KEY", "FIREWORKS_API_KEY",
		       "COHERE_API_KEY", "PERPLEXITY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK");
}

bool name_is_unsafe(const char *name)
{
	return MATCHES(name, "ANTHROPIC_*", "OPENAI_*", "CLAUDE_*", "CODEX_*", "NODE_OPTIONS", "LD_*",
		       "DYLD_*", "PATH", "BASH_ENV", "ENV", "GIT_*", "SSH_*", "*_PROXY", "*_proxy");
}
