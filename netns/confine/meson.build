generate_filter = executable('generate-network-filter', 'generate.c', dependencies: spec_dep)
forwarder_filter = custom_target('forwarder_filter', output: 'forwarder_filter.c', capture: true,
  command: [generate_filter, 'forwarder'])
interceptor_filter = custom_target('interceptor_filter', output: 'interceptor_filter.c', capture: true,
  command: [generate_filter, 'interceptor'])
socket_maker_filter = custom_target('socket_maker_filter', output: 'socket_maker_filter.c', capture: true,
  command: [generate_filter, 'socket_maker'])
