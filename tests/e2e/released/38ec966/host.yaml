version: 1
extends: [gitlab]
security: sandbox
nested: false
subprocess: true
network:
  allow:
    - "*.ok.test"
    - ok.test:443
    - {host: api.ok.test, methods: [GET], paths: ["/repos/*"]}
  deny: [no.ok.test]
  publish: ["127.0.0.1:18080:80"]
  stand_in_range: 100.100.0.0/16
filesystem:
  workspace: .
  home: scratch
  allow_write: [~/out]
  deny_write: [locked]
  allow_read: [~/private/shown]
  deny_read: [~/private, "**/.env"]
  allow_sockets: [~/sockets]
env:
  inherit: filtered
  allow: [PATH, HOME, "LC_*"]
  deny: [LC_PAPER]
  pass: [DEPLOY_KEY]
  require: [STAGE]
  set: {CI: "1"}
  state: {TOOL_HOME: tool}
  untrusted_deny: ["TICKET_*"]
credentials:
  - {env: API_TOKEN, hosts: [ok.test:443]}
  - {file: ~/absent.json, optional: true}
output: {redact: true, max_bytes: 1m}
limits: {timeout: 1h30m}
trusted_commands: [[git, push]]
mcp_servers: [files]
