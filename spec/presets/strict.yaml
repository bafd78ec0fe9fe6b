# For code that is not trusted at all: an empty home folder, the minimal environment,
# no .env files, redacted output and a bound on processes. It adds no host.
version: 1
filesystem:
  home: empty
  deny_read: ["**/.env", "**/.env.local"]
env:
  inherit: minimal
output:
  redact: true
limits:
  pids: 1024
