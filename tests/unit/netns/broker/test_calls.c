#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "netns/broker/internal.h"
#include "netns/confine/filter.h"
#include "netns/gateway/gateway.h"
#include "netns/gateway/sockets.h"
#include "netns/gateway/tap_filter.h"

struct call {
	enum service service;
	uint32_t type;
	const void *body;
	size_t len, fd_count;
};

static const struct address_port loopback = { { { [10] = 0xff, 0xff, 127, 0, 0, 1 } } };
static const struct endpoint literal = { .address = { { [10] = 0xff, 0xff, 192, 0, 2, 1 } } };
static struct pairlist no_pins;

/* Returns the caller's end, with CALL on its way to *CALLEE. */
static int send_call(struct call call, int *callee)
{
	auto_fd int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char body[MSG_BODY_MAX] = { 0 };
	struct err err;
	int ends[2];

	assert_int_equal(msg_channel(ends, &err), 0);
	assert_int_equal(msg_send_fds(ends[0], call.type, call.body ? call.body : body, call.len,
				      (int[]){ null, null, null }, call.fd_count),
			 0);
	*callee = ends[1];
	return ends[0];
}

static void expect_answer(struct call call, void *context, uint32_t type, struct msg *answer)
{
	auto_fd int callee = -1;
	auto_fd int caller = send_call(call, &callee);

	assert_int_equal(calls_serve(call.service, callee, context), 0);
	assert_int_equal(msg_receive(caller, answer), 0);
	assert_int_equal(answer->type, type);
}

/* With no context, a call to the broker that was carried out all the same would crash. */
static void expect_refusal(struct call call)
{
	auto_fd int callee = -1;
	auto_fd int caller = send_call(call, &callee);
	struct msg answer;

	assert_int_equal(calls_serve(call.service, callee, NULL), -EBADMSG);
	fd_close(&callee);
	assert_int_equal(msg_receive(caller, &answer), -EPIPE);
}

/* GOOD with one thing wrong. ALSO has a bit for each of the service's other types of that size. */
static void expect_variants_refused(struct call good, uint32_t also)
{
	for (uint32_t type = 0; type <= CALL_DONE + 1; type++)
		if (type != good.type && !(also >> type & 1))
			expect_refusal(
				(struct call){ good.service, type, good.body, good.len, good.fd_count });
	for (size_t len = 0; len <= good.len + 1; len++)
		if (len != good.len)
			expect_refusal((struct call){ good.service, good.type, NULL, len, good.fd_count });
	for (size_t count = 0; count <= 3; count++)
		if (count != good.fd_count)
			expect_refusal((struct call){ good.service, good.type, good.body, good.len, count });
}

static bool is_listening(int fd)
{
	int listening = 0;

	assert_int_equal(getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){ sizeof(int) }),
			 0);
	return listening;
}

static bool may_filter_tcp(void)
{
	auto_fd int fd = socket_stream(&loopback.address);

	return tap_guard_listener(fd, &loopback.address) != -EPERM;
}

static void the_socket_maker_makes_two_kinds_and_refuses_the_rest(void **state)
{
	(void)state;
	for (int listens = 0; listens < 2; listens++) {
		const struct call call = { SERVICE_INSIDE, listens ? CALL_LISTEN : CALL_SOCKET, &loopback,
					   sizeof(loopback) };
		auto_msg struct msg answer = { 0 };

		if (listens && !may_filter_tcp()) {
			print_message("this kernel filters a listener only for CAP_NET_ADMIN\n");
			skip();
		}
		expect_answer(call, NULL, CALL_DONE, &answer);
		assert_int_equal(is_listening(answer.fds[0]), listens);
		expect_variants_refused(call, 1 << CALL_SOCKET | 1 << CALL_LISTEN | 1 << CALL_SENDER);
	}
}

static bool is_filtered(long result)
{
	return result < 0 && errno == ENOSYS;
}

static bool only_streams_can_be_made(void)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &socket_maker_filter) < 0)
		return false;
	auto_fd int fd = socket_stream(&loopback.address);

	return fd >= 0 && is_filtered(socket(AF_NETLINK, SOCK_RAW, 0)) &&
	       is_filtered(socket(AF_PACKET, SOCK_DGRAM, 0)) && is_filtered(ioctl(fd, SIOCSIFFLAGS, NULL)) &&
	       socket_option(fd, SOL_SOCKET, SO_MARK, 1) == -ENOSYS &&
	       is_filtered(open("/dev/null", O_RDONLY | O_CLOEXEC));
}

static void the_socket_makers_filter_leaves_no_way_to_configure_the_network(void **state)
{
	pid_t child = fork();
	int status;

	(void)state;
	if (child == 0)
		syscall(SYS_exit_group, !only_streams_can_be_made());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void the_gateway_takes_no_unknown_call_for_a_route(void **state)
{
	const struct address_port web = { literal.address, 80 };
	const struct call listen = { SERVICE_GATEWAY, CALL_LISTEN, &web, sizeof(web) };
	const struct call route = { SERVICE_GATEWAY, CALL_ROUTE, &web, sizeof(web) };
	auto_msg struct msg listener = { 0 }, failure = { 0 };
	struct works works;
	struct err err;

	(void)state;
	expect_variants_refused(listen, 1 << CALL_ROUTE);
	expect_variants_refused(route, 1 << CALL_LISTEN);
	if (gateway_create(&works.gateway, &err) < 0) {
		print_message("no control: %s\n", err.cause);
		skip();
	}
	expect_answer(listen, &works, CALL_DONE, &listener);
	assert_true(is_listening(listener.fds[0]));
	/* This gateway has no link, so the route gets as far as the kernel, and its caller is told. */
	expect_answer(route, &works, MSG_FAILED, &failure);
	assert_int_equal(((const struct err *)failure.body)->code, ENODEV);
}

static void the_resolver_takes_one_host_and_refuses_the_rest(void **state)
{
	const struct host_query query = { literal };
	const struct call call = { SERVICE_RESOLVER, EVENT_RESOLVE, &query, sizeof(query) };
	auto_msg struct msg answer = { 0 };
	const struct resolution *resolution = (const struct resolution *)answer.body;

	(void)state;
	expect_answer(call, &no_pins, EVENT_RESOLVED, &answer);
	assert_int_equal(resolution->count, 1);
	assert_true(address_equal(&resolution->items[0].address, &literal.address));
	expect_variants_refused(call, 0);
}

static void a_sandbox_is_attached_only_with_both_descriptors(void **state)
{
	const struct call call = { SERVICE_START, NETWORK_ATTACH, .fd_count = 2 };
	auto_msg struct msg received = { 0 };
	auto_fd int callee = -1;
	auto_fd int caller = send_call(call, &callee);

	(void)state;
	assert_true(calls_receive(SERVICE_START, callee, &received) >= 0);
	assert_int_equal(received.fd_count, 2);
	expect_variants_refused(call, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_socket_maker_makes_two_kinds_and_refuses_the_rest),
		cmocka_unit_test(the_socket_makers_filter_leaves_no_way_to_configure_the_network),
		cmocka_unit_test(the_gateway_takes_no_unknown_call_for_a_route),
		cmocka_unit_test(the_resolver_takes_one_host_and_refuses_the_rest),
		cmocka_unit_test(a_sandbox_is_attached_only_with_both_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
