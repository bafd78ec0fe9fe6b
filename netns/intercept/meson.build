# The pure part is a library of its own, for the unit and fuzz tests.
inspect_needs = [netns_dep, cc.find_library('http_parser', has_headers: 'http_parser.h')]
inspect_lib = static_library('inspect',
  'buffer.c', 'exchange.c', 'framing.c', 'request.c', 'route.c', 'scrub.c', 'setup.c', dependencies: inspect_needs)
inspect_dep = declare_dependency(link_with: inspect_lib, dependencies: inspect_needs)

executable('hedgerow-inspect', 'main.c', 'session.c', 'tls/authority.c', 'tls/stream.c', 'tls/trust.c',
  inspector_filter, dependencies: [inspect_dep, dependency('openssl', version: '>=3.0')],
  install: true, install_dir: helper_dir)
