# Codex: its API and login hosts, its own key, and a state folder apart from ~/.codex.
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
env:
  state: {CODEX_HOME: codex}
