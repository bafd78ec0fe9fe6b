# One ticket's sandbox: its own worktree and the model's API. It has no GitHub, and sees no other ticket.
version: 1
extends: [claude]
filesystem:
  home: scratch
  changes: live # the worktree is thrown away, so it needs no checkpoint
  deny_read: [/work/tickets, /work/logs]
env:
  set:
    GIT_AUTHOR_NAME: conductor
    GIT_AUTHOR_EMAIL: conductor@localhost
    GIT_COMMITTER_NAME: conductor
    GIT_COMMITTER_EMAIL: conductor@localhost
output: {redact: true, max_bytes: 10m}
limits: {timeout: 30m}
