# Codex: its API and login hosts, its own key, and your set-up from ~/.codex.
version: 1
filesystem:
  changes: checkpoint
network:
  allow:
    - api.openai.com:443
    - auth.openai.com:443
    - chatgpt.com:443
credentials:
  - {env: OPENAI_API_KEY, hosts: ["api.openai.com:443"], optional: true}
  - {env: CODEX_API_KEY, hosts: ["api.openai.com:443"], optional: true}
logins:
  - name: codex
    token_urls: [https://auth.openai.com/oauth/token]
    hosts: ["api.openai.com:443", "chatgpt.com:443"]
    account: [sub, chatgpt_account_id]
    callback_port: 1455
    files:
      ~/.codex/auth.json: >-
        {"auth_mode": "chatgpt", "OPENAI_API_KEY": null, "last_refresh": "2000-01-01T00:00:00Z",
        "tokens": {"id_token": "$id_token", "access_token": "$access_token", "refresh_token": "$refresh_token",
        "account_id": "$chatgpt_account_id"}}
env:
  # Where the registry is refused, npx would retry for a minute before it used its cache.
  set: {npm_config_fetch_retries: "0"}
settings:
  - folder: ~/.codex
    moved_by: CODEX_HOME
    copy: [config.toml, "*.config.toml", hooks.json]
    keys: ["*", "projects.{project}", "projects.{parent}.trust_level"]
    fixed: [approval_policy, sandbox_mode]
    was: [codex/config.toml]
  - folder: ~/.codex
    moved_by: CODEX_HOME
    copy: [AGENTS.md, AGENTS.override.md, agents/*.toml, hooks, prompts, skills]
    show: [packages, plugins/cache/*/*/*, skills/*/node_modules, skills/*/.venv]
  - folder: ~/.codex
    moved_by: CODEX_HOME
    copy: [rules/*.rules]
    # The strictest rule wins, but if one file cannot be parsed, Codex loads none.
    harmless: ['prefix_rule\(pattern=\[<text>(, <text>)*\], decision="(allow|prompt|forbidden)"\)']
  - {folder: ~/.agents, copy: [skills], show: [skills/*/node_modules, skills/*/.venv]}
