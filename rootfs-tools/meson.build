rootfs_sources = files(
  'store/fetch.c', 'store/helper.c', 'store/layers.c', 'store/owner.c', 'store/store.c', 'store/sweep.c',
)

rootfs_lib = static_library('rootfs-tools', rootfs_sources, dependencies: spec_dep, override_options: for_size)
rootfs_dep = declare_dependency(link_with: rootfs_lib, dependencies: spec_dep)
subdir('unpack')
