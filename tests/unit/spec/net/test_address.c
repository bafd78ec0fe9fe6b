#include <stdio.h>

#include "base/vec.h"
#include "spec/net/address.h"
#include "tests/unit/unit.h"

static struct address parsed(const char *text)
{
	struct address address;

	assert_true(address_parse(text, strlen(text), &address));
	return address;
}

static void each_class_holds_its_edges(void **state)
{
	static const struct pair classes[] = {
		{ "public",
		  "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 "
		  "192.0.2.1 198.18.0.1 198.51.100.1 203.0.113.1 223.255.255.255 2001:db8::1 2606:4700::1" },
		{ "private", "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255 "
			     "192.168.0.1 fc00:: fdff::1 fec0::1" },
		{ "loopback", "127.0.0.1 127.255.255.255 ::1" },
		{ "link-local", "169.254.0.1 fe80::1 febf::1" },
		{ "cloud metadata", "169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254" },
		{ "multicast", "224.0.0.1 239.255.255.255 ff02::1" },
		{ "reserved",
		  "0.0.0.0 0.1.2.3 240.0.0.1 255.255.255.255 :: 2001::1 64:ff9b:1::1 100::1 4000::1" },
	};
	auto_arena struct arena arena = { 0 };

	(void)state;
	array_each(class, classes) {
		struct strlist texts = strlist_split(&arena, class->value, ' ');

		vec_each(text, &texts) {
			struct address address = parsed(*text);

			assert_string_equal(address_class_name(address_classify(&address)), class->key);
		}
	}
}

static void ipv4_inside_ipv6_is_judged_as_ipv4(void **state)
{
	static const uint8_t firsts[] = { 1, 10, 100, 127, 169, 172, 192, 198, 224, 255 };
	static const struct pair forms[] = {
		{ "::ffff:", "" }, { "::", "" }, { "::ffff:0:", "" }, { "64:ff9b::", "" }, { "2002:", "::7" },
	};
	struct rng rng = rng_seeded(1);
	char text[64];

	(void)state;
	for (int round = 0; round < 5000; round++) {
		uint8_t v4[4] = { rng_pick(&rng, firsts) };

		rng_bytes(&rng, v4 + 1, 3);

		struct address plain = address_from_v4(v4);

		array_each(form, forms) {
			snprintf(text, sizeof(text), "%s%02x%02x:%02x%02x%s", form->key, v4[0], v4[1], v4[2],
				 v4[3], form->value);

			struct address wrapped = parsed(text), judged = address_judged(&wrapped);

			assert_true(address_equal(&judged, &plain));
			assert_int_equal(address_classify(&wrapped), address_classify(&plain));
		}
	}
}

static void text_and_socket_forms_round_trip(void **state)
{
	struct rng rng = rng_seeded(2);

	(void)state;
	for (int round = 0; round < 2000; round++) {
		uint8_t raw[16];
		struct sockaddr_storage storage;
		uint16_t port;

		rng_bytes(&rng, raw, sizeof(raw));

		struct address address = round % 2 ? address_from_v4(raw) : address_from_v6(raw);
		struct address again = parsed(address_format(&address).text);

		assert_true(address_equal(&address, &again));
		address_to_socket(&address, (uint16_t)round, &storage);
		assert_int_equal(storage.ss_family, round % 2 ? AF_INET : AF_INET6);
		assert_true(address_from_socket((struct sockaddr *)&storage, &again, &port));
		assert_true(address_equal(&address, &again));
		assert_int_equal(port, round);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_class_holds_its_edges),
		cmocka_unit_test(ipv4_inside_ipv6_is_judged_as_ipv4),
		cmocka_unit_test(text_and_socket_forms_round_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
