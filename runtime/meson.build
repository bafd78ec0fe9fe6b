runtime_needs = [netns_dep, rootfs_dep, dependency('threads')]
filter_generator = executable('generate-filters',
  'sandbox/generate/filters.c', 'sandbox/filter_key.c',
  dependencies: spec_dep)
built_filters = custom_target(output: 'built_filters.c', command: filter_generator, capture: true)
runtime_lib = static_library('runtime',
  run_command(list_sources, 'sandbox', 'survey', 'guard', 'output', 'lifecycle', 'cli', check: true).stdout().split(),
  built_filters, dependencies: runtime_needs)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_needs)

hedgerow = executable('hedgerow', run_command(list_sources, 'cli/hedgerow', check: true).stdout().split(),
  dependencies: runtime_dep, install: true)
oci_sources = run_command(list_sources, 'cli/oci', check: true).stdout().split()
if oci_sources.length() > 0
  hedgerow_oci = executable('hedgerow-oci', oci_sources, dependencies: runtime_dep, install: true)
endif
