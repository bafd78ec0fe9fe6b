executable('hedgerow-proxy-tls', 'main.c', interceptor_filter,
  dependencies: [netns_dep, dependency('openssl', version: '>=3.0')], install: true, install_dir: helper_dir)
