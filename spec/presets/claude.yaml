# Claude Code: its API and login hosts, its own key, and your set-up from ~/.claude.
version: 1
filesystem:
  changes: checkpoint
network:
  allow:
    - api.anthropic.com:443
    - claude.ai:443
    - claude.com:443
    - platform.claude.com:443
credentials:
  - {env: ANTHROPIC_API_KEY, hosts: ["api.anthropic.com:443"], optional: true}
  - {env: ANTHROPIC_AUTH_TOKEN, hosts: ["api.anthropic.com:443"], optional: true}
  - {env: CLAUDE_CODE_OAUTH_TOKEN, hosts: ["api.anthropic.com:443"], optional: true}
env:
  # Telemetry and updates go to other hosts, and would only be refused.
  # Where the registry is refused, npx would retry for a minute before it used its cache.
  set: {CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", npm_config_fetch_retries: "0"}
logins:
  - name: claude
    token_urls: [https://platform.claude.com/v1/oauth/token, https://api.anthropic.com/v1/oauth/token]
    key_urls: [https://api.anthropic.com/api/oauth/claude_cli/create_api_key]
    hosts: ["api.anthropic.com:443", "mcp-proxy.anthropic.com:443"]
    account: [account.uuid, organization.uuid]
    files:
      # A token that has run out makes Claude Code refresh it, and then look the subscription up.
      ~/.claude/.credentials.json: >-
        {"claudeAiOauth": {"accessToken": "$access_token", "refreshToken": "$refresh_token",
        "expiresAt": 1, "scopes": ["$scope"]}}
      # Its first-time questions would end in another login.
      ~/.claude.json: '{"hasCompletedOnboarding": true, "primaryApiKey": "$api_key"}'
settings:
  - folder: ~/.claude
    moved_by: CLAUDE_CONFIG_DIR
    copy: [settings.json]
    # Claude Code ignores all of settings.json if one value is wrong.
    harmless:
      - 'permissions\.(allow|ask|deny|additionalDirectories)\+=<text>'
      - 'permissions\.defaultMode="(default|acceptEdits|plan|dontAsk|auto)"'
      - '(model|effortLevel|theme|editorMode|outputStyle|language)=<text>'
      - 'modelSettings\.([[:alnum:]_-]+|<text>)\.effortLevel="(low|medium|high|xhigh)"'
      - '(verbose|fastMode|autoCompactEnabled|alwaysThinkingEnabled|skipDangerousModePermissionPrompt)=(true|false)'
      - '(spinnerTipsEnabled|promptSuggestionEnabled|prefersReducedMotion|showTurnDuration)=(true|false)'
      - '(respectGitignore|fileCheckpointingEnabled|terminalProgressBarEnabled|autoMemoryEnabled)=(true|false)'
      - '(enableWorkflows|workflowKeywordTriggerEnabled|awaySummaryEnabled|idleCompaction)=(true|false)'
      - '(autoContinueAtUsageLimit|autoScrollEnabled|useAutoModeDuringPlan)=(true|false)'
      - '(syntaxHighlightingDisabled|enableAllProjectMcpServers|enabledPlugins\.<text>)=(true|false)'
      - 'sandbox\.(enabled|autoAllowBashIfSandboxed|allowUnsandboxedCommands)=(true|false)'
      - '(en|dis)abledMcpjsonServers\+=<text>'
      - 'autoUpdatesChannel="(latest|stable)"|tui="(default|fullscreen)"|worktree\.baseRef="(fresh|head)"'
      - '(askUserQuestionTimeout|dialogExpiry)="(60s|5m|10m|never)"'
      - 'preferredNotifChannel="(auto|iterm2|iterm2_with_bell|terminal_bell|kitty|ghostty|notifications_disabled)"'
      - 'statusLine=\{"type":"command","command":<text>(,"padding":[0-9])?\}'
    # Where "don't ask again" is written.
    held: .claude/settings.local.json
    was: [claude/settings.json, "claude/projects/{project}"]
  - folder: ~/.claude
    moved_by: CLAUDE_CONFIG_DIR
    copy: [CLAUDE.md, keybindings.json, agents, commands, hooks, output-styles, rules, scripts, skills, themes]
    show: [local, skills/*/node_modules, skills/*/.venv]
  - folder: ~/.claude
    moved_by: CLAUDE_CONFIG_DIR
    copy: [plugins/installed_plugins.json, plugins/known_marketplaces.json]
    show: [plugins/cache/*/*/*, plugins/marketplaces/*]
  - folder: ~/
    moved_by: CLAUDE_CONFIG_DIR
    copy: [.claude.json]
    keys:
      - hasCompletedOnboarding
      - bypassPermissionsModeAccepted
      - theme
      - editorMode
      - verbose
      - autoCompactEnabled
      - preferredNotifChannel
      - shiftEnterKeyBindingInstalled
      - mcpServers
      - projects.{parent}.hasTrustDialogAccepted
      - projects.{project}.hasTrustDialogAccepted
      - projects.{project}.hasCompletedProjectOnboarding
      - projects.{project}.hasClaudeMdExternalIncludes*
      - projects.{project}.allowedTools
      - projects.{project}.mcpServers
      - projects.{project}.*abledMcp*Servers
