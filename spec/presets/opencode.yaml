# opencode: its own hosts, the main providers with their keys, and your set-up from ~/.config/opencode.
version: 1
filesystem:
  changes: checkpoint
network:
  allow:
    - opencode.ai:443
    - models.opencode.ai:443
    - api.anthropic.com:443
    - api.openai.com:443
    - auth.openai.com:443
    - chatgpt.com:443
    - generativelanguage.googleapis.com:443
    - openrouter.ai:443
credentials:
  - {env: OPENCODE_API_KEY, hosts: ["opencode.ai:443"], optional: true}
  - {env: ANTHROPIC_API_KEY, hosts: ["api.anthropic.com:443"], optional: true}
  - {env: OPENAI_API_KEY, hosts: ["api.openai.com:443"], optional: true}
  - {env: GEMINI_API_KEY, hosts: ["generativelanguage.googleapis.com:443"], optional: true}
  - {env: GOOGLE_GENERATIVE_AI_API_KEY, hosts: ["generativelanguage.googleapis.com:443"], optional: true}
  - {env: OPENROUTER_API_KEY, hosts: ["openrouter.ai:443"], optional: true}
env:
  # Where the registry is refused, npx would retry for a minute before it used its cache.
  set: {OPENCODE_DISABLE_AUTOUPDATE: "1", npm_config_fetch_retries: "0"}
settings:
  - folder: ~/.config/opencode
    moved_by: OPENCODE_CONFIG_DIR
    copy: [opencode.json, opencode.jsonc, config.json]
    fixed: [permission*, tools, agent*.*.permission*, agent*.*.tools, mode.*.permission, mode.*.tools, plugin*]
  - folder: ~/.config/opencode
    moved_by: OPENCODE_CONFIG_DIR
    copy: [AGENTS.md, tui.json, tui.jsonc, package.json, package-lock.json, agent, agents, command, commands, plugin,
           plugins, skill, skills, themes, tool, tools]
    show: [node_modules]
  # Each of these can outrank the user's denials, so no change to them is harmless. `config` is an older opencode.json.
  - folder: ~/.config/opencode
    moved_by: OPENCODE_CONFIG_DIR
    copy: ["[c]onfig", agent/*.md, agents/*.md, mode/*.md, modes/*.md, "plugin/*.[jt]s", "plugins/*.[jt]s",
           "tool/*.[jt]s", "tools/*.[jt]s"]
    harmless: [$]
  - folder: ~/.opencode
    copy: [opencode.json, opencode.jsonc, agent/*.md, agents/*.md, mode/*.md, modes/*.md, "plugin/*.[jt]s",
           "plugins/*.[jt]s", "tool/*.[jt]s", "tools/*.[jt]s"]
    show: [node_modules]
    harmless: [$]
  # It reads these of other agents too.
  - {folder: ~/.claude, copy: [skills, CLAUDE.md], show: [skills/*/node_modules, skills/*/.venv]}
  - {folder: ~/.agents, copy: [skills], show: [skills/*/node_modules, skills/*/.venv]}
logins:
  # A ChatGPT subscription. It is the same login as Codex's.
  - name: codex
    token_urls: [https://auth.openai.com/oauth/token]
    hosts: ["api.openai.com:443", "chatgpt.com:443"]
    account: [sub, chatgpt_account_id]
    callback_port: 1455
    files:
      ~/.local/share/opencode/auth.json: >-
        {"openai": {"type": "oauth", "access": "$access_token", "refresh": "$refresh_token", "expires": 1,
        "accountId": "$chatgpt_account_id"}}
