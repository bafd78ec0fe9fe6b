rootfs_sources = files(
  'helper.c', 'layers.c', 'owner.c', 'store.c', 'sweep.c',
)

rootfs_lib = static_library('rootfs-tools', rootfs_sources, dependencies: spec_dep, override_options: for_size)
rootfs_dep = declare_dependency(link_with: rootfs_lib, dependencies: spec_dep)
subdir('unpack')
