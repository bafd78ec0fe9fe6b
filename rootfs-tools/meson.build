rootfs_lib = static_library('rootfs-tools', run_command(list_sources, '.', check: true).stdout().split(),
  dependencies: spec_dep)
rootfs_dep = declare_dependency(link_with: rootfs_lib, dependencies: spec_dep)
subdir('unpack')
