/* Between the forwarder's smaller files. Each calls only those above it here. Failures are a negative errno.
 */
#pragma once

#include "base/event.h"
#include "netns/forwarder/connection.h"
#include "netns/forwarder/forwarder.h"
#include "netns/gateway/packet.h"
#include "netns/wire/socks.h"
#include "spec/net/rule_set.h"

/* confine.c: takes the forwarder's files, capabilities and all but a few system calls. */
int confine(struct err *err);

/* peers.c: calls to the two processes that make sockets where we cannot. Neither ever waits on a peer. */
enum peer {
	PEER_BROKER,
	PEER_SOCKET_MAKER
};

/* GONE is called if the socket maker ends. */
void peers_init(int broker, watch_handler *gone);
/* NEEDS is as from forwarder_rule_needs. */
int peers_provide(unsigned needs, struct err *err);
/* Once no rule can be added: the socket maker, if there is one, gives up its capabilities. */
int peers_settle(struct err *err);
void peers_finish(void);
/* Returns the socket that came back, or 0 for a call that gives none. PLACE is NULL for one that takes none.
 */
int peer_call(enum peer peer, uint32_t type, const struct address_port *place, struct err *err);
/* For a call to the broker whose answer has a body. A failure leaves OUT as it is. */
void peer_read(uint32_t type, void *out, size_t len);
/* Sends a helper one end of a new stream, and SERVER's socket. The other end becomes SERVER. */
int peer_interpose(int channel, uint32_t type, const void *body, size_t len, struct end *server);

/* rules.c: the config's rules, and those added since. A decision's `rule` lasts until the next change. */
int rules_init(const struct net_config *config, struct err *err);
struct decision rules_decide(const struct question *question);
/* Decides on a connection, and reports it if it is refused. */
bool rules_admit(const struct question *question);
bool rules_is_localhost(const struct endpoint *endpoint);
/*
 * Adds a live rule. An allow rule takes back a live deny rule that is spelled the same. It fails if other
 * deny rules leave it no effect, and puts a line in WARNING if they leave it less.
 */
int rules_change(enum rule_list list, const char *text, char *warning, size_t size, struct err *err);

/* ask.c: questions to the user. */
void ask_init(bool enabled);
/* Whether what the rules refuse is to wait for an answer instead. */
bool ask_applies(const struct question *question);
/* Asks, unless that was done. connections_review is called when the time is up. */
void ask_begin(const struct question *question);
/* After a change of the rules: closes the questions and refusals that it answers. */
void ask_review(void);
/* NULL past the last question. */
const struct event *ask_event(size_t index);

/* synthetic.c: the addresses that names have inside the sandbox. A name keeps its own for the whole run. */
int synthetic_init(const struct net_config *config, struct err *err);
/* 1 if NAME has only now been given its address, 0 if it had it, and -1 if none is left. */
int synthetic_assign(const struct hostname *name, struct address *address);
/* The name that has ADDRESS; or ADDRESS itself, if no name does. */
struct endpoint synthetic_target(const struct address *address, uint16_t port);

/* handshake.c. A CODE is the errno that the client is to get; ETIMEDOUT is silence. */
enum sender {
	SENDER_GATEWAY, /* packet sockets on the two ends of the link */
	SENDER_SANDBOX,
	SENDER_LOOPBACK4, /* raw sockets inside */
	SENDER_LOOPBACK6,
	SENDERS
};

void handshake_set_sender(enum sender sender, int fd);
void handshake_read_tap(int tap, bool on_loopback, void (*handle)(const struct packet *packet));
void handshake_pass_packet(const struct packet *syn);
void handshake_refuse_packet(const struct packet *packet, int code);
/* Whether SYN has a connection already. It has then been seen to. */
bool handshake_repeats(const struct packet *syn);
bool handshake_hold(struct connection *connection, const struct packet *syn);
void handshake_pass(struct connection *connection);
/* Whether some client was passed, and has yet to be accepted. */
bool handshakes_awaited(void);
/* The connection that awaits a client with these ends; or NULL. */
struct connection *handshake_finish(const struct address_port *from, const struct address_port *to);
/* It does nothing if the client has had its answer. */
void handshake_fail(struct connection *connection, int code);
void handshake_cancel(struct connection *connection);

/* dns_stub.c. Takes the gateway's UDP socket. */
int dns_stub_start(int fd);
/* Answers the queries that wait on the tripwire FD, which may be -1. */
void dns_stub_catch_up(int fd);
/* By TCP. 1: a query was taken. 0: none is whole. -1: the stream is over, or its client reads nothing. */
int dns_stub_serve(struct connection *connection);
void dns_stub_cancel(struct connection *connection);

/* interceptor.c: our side of netns/intercept/protocol.h. CHANNEL may be -1. */
int interceptor_start(int channel);
/* Hands the connection's server to the interceptor, which takes its place. */
int interceptor_take(struct connection *connection, bool restricted);
/* Reports what the interceptor has said so far, and lets it end. */
void interceptor_finish(void);

/* ssh.c: our side of ssh.h. CHANNEL may be -1. */
int ssh_start(int channel, bool keyless);
/* OPENING is what a client first says to TARGET. */
void ssh_note(const struct endpoint *target, const char *opening, size_t len);

/* The steps of a connection. Each returns the next state, or the present one to wait in it. */

/* outcome.c: all but the last end it. WHY is for the audit log, and may be NULL in the first three. */
enum connection_state outcome_end(struct connection *connection, bool reset, const char *why);
/* After our own last answer, which a reset would put at risk. */
enum connection_state outcome_close(struct connection *connection, const char *why);
enum connection_state outcome_reset(struct connection *connection, const char *why);
enum connection_state outcome_turn_away(struct connection *connection, enum socks_code socks, unsigned http,
					const char *text);
/* These two also tell the user. CODE is an errno. */
enum connection_state outcome_refusal(struct connection *connection, const struct decision *decision,
				      const struct question *question);
enum connection_state outcome_failure(struct connection *connection, int code, const char *why);
enum connection_state outcome_success(struct connection *connection);

/* name_check.c: while relay.up is held, looks at what has arrived, and releases it if that passes. */
enum connection_state name_check(struct connection *connection);
void name_check_cancel(struct connection *connection);
/* Whether the client may name HOST. A refusal is reported, and with NEWS an admission too. */
bool name_check_host(struct connection *connection, struct endpoint host, bool news);
/* After a change of the rules: whether the hosts that it has named still pass. */
bool name_check_again(const struct connection *connection);
/* Whether the target is an address, or the loopback. */
bool name_check_is_by_address(const struct connection *connection);

/* requests.c. The client's stream starts with PASSED, which the server has; or FIRST was taken from it. */
bool requests_follow(struct connection *connection, struct bytes passed, struct http_head *first);
/* HOST's admission has been reported. */
void requests_note_host(struct connection *connection, const struct endpoint *host);
/* Moves what can be moved, of any protocol. */
enum connection_state requests_relay(struct connection *connection);
void requests_cancel(struct connection *connection);

/* page.c */
bool page_is_at(const struct endpoint *host);
enum connection_state page_serve(struct connection *connection);

/* proxy.c */
enum connection_state proxy_read_request(struct connection *connection);
enum connection_state proxy_read_socks_request(struct connection *connection);
/* FOUND is the last lookup's result; at first, NULL. */
enum connection_state proxy_complete(struct connection *connection, const struct resolution *found);
enum connection_state proxy_time_out(struct connection *connection);

/* tunnel.c */
enum connection_state tunnel_request(struct connection *connection);
enum connection_state tunnel_read_answer(struct connection *connection);

/* tunnel_socks.c */
enum connection_state tunnel_socks_greet(struct connection *connection);
enum connection_state tunnel_socks_read_answer(struct connection *connection);

/* tunnel_tls.c. CHANNEL may be -1. */
void tunnel_tls_init(int channel);
enum connection_state tunnel_tls_begin(struct connection *connection);
enum connection_state tunnel_tls_read_verdict(struct connection *connection);

/* outbound.c */
void outbound_init(const struct proxies *proxies);
/* Whether a proxy resolves NAME, so that the host's resolver has no say. */
bool outbound_leaves_to_proxy(const struct hostname *name);
/* About the target and, once that is known, the address that was dialled. */
struct question outbound_question(const struct connection *connection);
enum connection_state outbound_decide(struct connection *connection);
enum connection_state outbound_resolve(struct connection *connection);
enum connection_state outbound_resolve_upstream(struct connection *connection);
enum connection_state outbound_resolved(struct connection *connection, const struct resolution *resolution);
enum connection_state outbound_dial(struct connection *connection);
/* WINNER is as in struct dial. */
enum connection_state outbound_dialled(struct connection *connection, int winner);
enum connection_state outbound_finish(struct connection *connection);
enum connection_state outbound_time_out(struct connection *connection);
void outbound_cancel(struct connection *connection);

/* connection.c comes here, and the rest call it. */

/* listeners.c. Takes the published ports' sockets. */
int listeners_start(const struct published_ports *published, struct err *err);
/* Takes FD, a listener on the host, whose clients are for the port INNER. */
int listeners_publish(int fd, uint16_t inner, struct err *err);
/* Tells the user the outer ports that were ours to choose. */
void listeners_announce(void);
void listeners_close_published(void);
/* Takes FD. */
int listeners_add_gateway(int fd, struct err *err);
/* Provides what the allow rule RULE needs. For a port of the host's loopback, that is the same one inside. */
int listeners_serve_rule(const char *rule, struct err *err);
/* Whether PLACE is the gateway's resolver, proxy or page. */
bool listeners_is_service(const struct address_port *place);

/* tap.c. Takes the two packet sockets. */
int tap_start(int tap, int replay);

/* control.c: serves a client of the control socket, which the broker has admitted. */
void control_adopt(int client);
