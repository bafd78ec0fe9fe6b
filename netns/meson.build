netns_needs = [spec_dep, dependency('libmnl'), dependency('threads')]
netns_lib = static_library('netns',
  run_command(list_sources, '.', 'proto', 'gateway', 'forwarder', check: true).stdout().split(),
  dependencies: netns_needs)
netns_dep = declare_dependency(link_with: netns_lib, dependencies: netns_needs)
subdir('inspect')
