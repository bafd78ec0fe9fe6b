base_lib = static_library('base', run_command(list_sources, '.', check: true).stdout().split(),
  include_directories: top)
base_dep = declare_dependency(link_with: base_lib, include_directories: top)
