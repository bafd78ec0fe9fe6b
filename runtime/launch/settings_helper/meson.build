executable('hedgerow-settings', 'gather.c', 'host.c', 'main.c', 'place.c', dependencies: [settings_dep, runtime_dep],
  install: true, install_dir: helper_dir)
