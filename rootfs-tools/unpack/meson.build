unpack_needs = [rootfs_dep, dependency('libarchive'), dependency('libcrypto')]
unpack_lib = static_library('unpack',
  'confine.c', 'copy.c', 'extract.c', 'folders.c', 'import.c', 'ingest.c', 'keep_id.c', 'ledger.c', 'load.c',
  'output.c', 'pack.c', 'package.c', 'pipeline.c', 'pull.c', 'receive.c', 'save.c', 'sha256.c', 'tar.c', 'upper.c',
  'whiteouts.c',
  dependencies: unpack_needs)
unpack_dep = declare_dependency(link_with: unpack_lib, dependencies: unpack_needs)
executable('hedgerow-unpack', 'main.c', dependencies: unpack_dep, install: true, install_dir: helper_dir)
executable('hedgerow-one-id', 'one_id.c', dependencies: base_dep, install: true, install_dir: helper_dir)
