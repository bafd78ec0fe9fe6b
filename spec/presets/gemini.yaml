# Gemini CLI: its API hosts, its own key, and your set-up from ~/.gemini.
version: 1
filesystem:
  changes: checkpoint
network:
  allow:
    - generativelanguage.googleapis.com:443
    - cloudcode-pa.googleapis.com:443
    - oauth2.googleapis.com:443
credentials:
  - {env: GEMINI_API_KEY, hosts: ["generativelanguage.googleapis.com:443"], optional: true}
  - {env: GOOGLE_API_KEY, hosts: ["generativelanguage.googleapis.com:443"], optional: true}
env:
  # Where the registry is refused, npx would retry for a minute before it used its cache.
  set: {npm_config_fetch_retries: "0"}
settings:
  - folder: ~/
    moved_by: GEMINI_CLI_HOME
    copy: [.gemini/settings.json, .gemini/mcp-server-enablement.json]
    # From policyPaths on, these replace the user's policies or can outrank them.
    fixed: [security.disable*, hooksConfig.enabled, policyPaths, adminPolicyPaths, tools.allowed, tools.core,
            mcp.allowed, mcp.autoAllowInHeadless, mcpServers.*.trust]
  - folder: ~/
    moved_by: GEMINI_CLI_HOME
    copy: [.gemini/policies/*.toml]
    # The highest priority wins, in whichever file, and one wrong rule voids its file.
    rank: priority
    harmless:
      - "rule\\+=\\{\"decision\":\"allow\",\"priority\":0,\"toolName\":<text>\
        (,\"(mcpName|argsPattern|commandPrefix)\":<text>|,\"commandPrefix\":\\[<text>(,<text>)*]\
        |,\"allow(Redirection|CommandSubstitution)\":(true|false)\
        |,\"modes\":\\[(,?\"(plan|default|autoEdit|yolo)\")+])*}"
  - folder: ~/
    moved_by: GEMINI_CLI_HOME
    copy: [.gemini/trustedFolders.json]
    keys: ["{project}", "{parent}"]
  - folder: ~/
    moved_by: GEMINI_CLI_HOME
    copy: [.gemini/GEMINI.md, .gemini/agents, .gemini/commands, .gemini/hooks, .gemini/skills,
           .gemini/extensions/extension-enablement.json]
    show: [.gemini/extensions/*, .gemini/skills/*/node_modules]
  - {folder: ~/.agents, copy: [skills], show: [skills/*/node_modules, skills/*/.venv]}
logins:
  - name: gemini
    token_urls: [https://oauth2.googleapis.com/token]
    hosts: ["cloudcode-pa.googleapis.com:443", "oauth2.googleapis.com:443"]
    account: [sub]
    files:
      ~/.gemini/oauth_creds.json: >-
        {"access_token": "$access_token", "refresh_token": "$refresh_token", "token_type": "Bearer", "expiry_date": 1}
