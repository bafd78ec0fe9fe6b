# One ticket's sandbox: its own clone and the model's API. It has no GitHub, and sees no other ticket.
version: 1
extends: [claude]
filesystem:
  home: scratch
  changes: live # the clone is the ticket's own, so it needs no checkpoint
env:
  set:
    GIT_AUTHOR_NAME: conductor
    GIT_AUTHOR_EMAIL: conductor@localhost
    GIT_COMMITTER_NAME: conductor
    GIT_COMMITTER_EMAIL: conductor@localhost
    GIT_CONFIG_COUNT: "1" # a commit is on the disk when git returns
    GIT_CONFIG_KEY_0: core.fsync
    GIT_CONFIG_VALUE_0: all
output: {redact: true, max_bytes: 10m}
limits: {timeout: 30m}
