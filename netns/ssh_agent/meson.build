# The pure part is a library of its own, for the unit and fuzz tests.
ssh_agent_needs = [netns_dep, dependency('libcrypto', version: '>=3.0')]
ssh_agent_lib = static_library('ssh_agent', 'crypto.c', 'key.c', 'known_hosts.c', 'request.c',
  dependencies: ssh_agent_needs)
ssh_agent_dep = declare_dependency(link_with: ssh_agent_lib, dependencies: ssh_agent_needs)

executable('hedgerow-ssh-agent', 'door.c', 'login.c', 'main.c', 'session.c', 'tell.c', interceptor_filter,
  dependencies: ssh_agent_dep, install: true, install_dir: helper_dir)
