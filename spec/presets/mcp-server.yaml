# A local MCP server: the minimal environment, and none of the variables, keys, logins or state
# that an earlier policy grants. It adds no host and no path.
version: 1
env: minimal
