netns_sources = files(
  'audit/file.c', 'audit/summary.c',

  'broker/broker.c', 'broker/calls.c', 'broker/control_socket.c', 'broker/network.c', 'broker/outside.c',
  'broker/published.c', 'broker/resolver.c', 'broker/socket_maker.c',

  'confine/helper.c', 'confine/privilege.c',

  'forwarder/ask.c', 'forwarder/audit.c', 'forwarder/confine.c', 'forwarder/connection.c', 'forwarder/control.c',
  'forwarder/dial.c', 'forwarder/dns_stub.c', 'forwarder/forwarder.c', 'forwarder/handshake.c', 'forwarder/inquiry.c',
  'forwarder/interceptor.c', 'forwarder/listeners.c', 'forwarder/lookup.c', 'forwarder/loop.c',
  'forwarder/name_check.c', 'forwarder/outbound.c', 'forwarder/outcome.c', 'forwarder/page.c', 'forwarder/peers.c',
  'forwarder/pipes.c', 'forwarder/proxy.c', 'forwarder/relay.c', 'forwarder/report.c', 'forwarder/requests.c',
  'forwarder/rules.c', 'forwarder/search.c', 'forwarder/ssh.c', 'forwarder/synthetic.c', 'forwarder/tap.c',
  'forwarder/tunnel.c', 'forwarder/tunnel_socks.c', 'forwarder/tunnel_tls.c',

  'gateway/gateway.c', 'gateway/netlink.c', 'gateway/packet.c', 'gateway/sockets.c', 'gateway/tap_filter.c',
  'gateway/tripwire.c',
  'gateway/visit.c',

  'logins/store.c',

  'ssh_agent/config.c',

  'wire/dns.c', 'wire/git_push.c', 'wire/http.c', 'wire/http_body.c', 'wire/http_flow.c', 'wire/http_build.c', 'wire/opening.c', 'wire/socks.c', 'wire/tls.c',
)

netns_needs = [spec_dep, dependency('libmnl'), dependency('threads')]
subdir('confine')
netns_lib = static_library('netns', netns_sources, forwarder_filter, socket_maker_filter, dependencies: netns_needs)
netns_dep = declare_dependency(link_with: netns_lib, dependencies: netns_needs)
subdir('intercept')
subdir('proxy_tls')
subdir('ssh_agent')
