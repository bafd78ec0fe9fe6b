# The conductor's container: the model's API and GitHub. Both keys stay outside; inside there are only stand-ins.
version: 1
extends: [claude, github]
nested: true
filesystem: {changes: live} # the preset's checkpoint would copy every ticket and log at each start
output: {redact: true}
limits: {pids: 1024}
