executable('hedgerow-settings', 'carried.c', 'follow.c', 'gather.c', 'host.c', 'main.c', 'place.c', 'shared.c',
  dependencies: [settings_dep, runtime_dep],
  install: true, install_dir: helper_dir)
