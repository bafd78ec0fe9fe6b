forwarder_filter = custom_target('forwarder_filter', output: 'forwarder_filter.c', capture: true,
  command: executable('generate-forwarder-filter', 'generate.c', dependencies: dependency('libseccomp')))
