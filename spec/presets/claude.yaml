# Claude Code: its API and login hosts, its own key, and a state folder apart from ~/.claude.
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
  state: {CLAUDE_CONFIG_DIR: claude}
  # Telemetry and updates go to other hosts, and would only be refused.
  set: {CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"}
