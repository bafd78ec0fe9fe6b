executable('hedgerow-idna', 'main.c', dependencies: dependency('libidn2'), install: true, install_dir: helper_dir)
