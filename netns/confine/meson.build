generate_filter = executable('generate-network-filter', 'generate.c', dependencies: spec_dep)
forwarder_filter = custom_target('forwarder_filter', output: 'forwarder_filter.c', capture: true,
  command: [generate_filter, 'forwarder'])
inspector_filter = custom_target('inspector_filter', output: 'inspector_filter.c', capture: true,
  command: [generate_filter, 'inspector'])
