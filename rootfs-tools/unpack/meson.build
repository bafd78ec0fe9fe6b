unpack_needs = [rootfs_dep, dependency('libarchive'), dependency('libcrypto')]
unpack_lib = static_library('unpack',
  'confine.c', 'extract.c', 'folders.c', 'import.c', 'ingest.c', 'keep_id.c', 'load.c', 'package.c',
  'pipeline.c', 'pull.c', 'sha256.c', 'tar.c', 'whiteouts.c',
  dependencies: unpack_needs)
unpack_dep = declare_dependency(link_with: unpack_lib, dependencies: unpack_needs)
executable('hedgerow-unpack', 'main.c', dependencies: unpack_dep, install: true, install_dir: helper_dir)
