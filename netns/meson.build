netns_needs = [spec_dep, dependency('libmnl'), dependency('threads')]
subdir('filter')
netns_lib = static_library('netns',
  run_command(list_sources, '.', 'proto', 'gateway', 'broker', 'forwarder', check: true).stdout().split(),
  forwarder_filter, dependencies: netns_needs)
netns_dep = declare_dependency(link_with: netns_lib, dependencies: netns_needs)
subdir('inspect')
