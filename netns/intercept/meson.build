# The pure part is a library of its own, for the unit and fuzz tests.
intercept_needs = [netns_dep, dependency('zlib'), dependency('libnghttp2')]
intercept_lib = static_library('intercept',
  'buffer.c', 'destination.c', 'exchange.c', 'held.c', 'http1.c', 'http1_head.c', 'http2.c',
  'http2_head.c', 'http2_link.c', 'http2_stream.c', 'inspection.c', 'judge.c',
  'keyring.c', 'login_call.c', 'push.c', 'scrub.c', 'setup.c', 'sieve.c',
  'exclusive/answer.c', 'exclusive/issued.c', 'exclusive/links.c', 'exclusive/names.c',
  'exclusive/request.c',
  dependencies: intercept_needs)
intercept_dep = declare_dependency(link_with: intercept_lib, dependencies: intercept_needs)

executable('hedgerow-intercept', 'handshake.c', 'main.c', 'session.c', 'tls/authority.c', 'tls/nss.c',
  'tls/stream.c', 'tls/trust.c', interceptor_filter,
  dependencies: [intercept_dep, dependency('openssl', version: '>=3.0'), dependency('sqlite3')],
  install: true, install_dir: helper_dir)
