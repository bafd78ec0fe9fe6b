/* links: ssh_agent_dep */
#include "base/vec.h"
#include "netns/ssh_agent/request.h"
#include "netns/wire/writer.h"
#include "tests/unit/unit.h"

enum {
	ROUNDS = 2000,
	SIZE = 512
};

struct login {
	const char *session, *service, *method, *key, *host_key, *more;
};

static const struct agent_request bound = { REQUEST_BIND, .session_id = { (const uint8_t *)"id", 2 },
					    .host_key = { (const uint8_t *)"host", 4 } };

static void put_string(struct writer *writer, const char *text)
{
	put_uint(writer, (uint32_t)strlen(text), 4);
	put_text(writer, text);
}

static struct reader sign_request(uint8_t bytes[SIZE], const struct writer *data)
{
	struct writer message = writer_of(bytes, SIZE);

	put_uint(&message, AGENT_SIGN, 1);
	put_string(&message, "key");
	put_uint(&message, (uint32_t)data->len, 4);
	put_bytes(&message, data->bytes, data->len);
	put_uint(&message, 0, 4);
	return reader_of(bytes, message.len);
}

static struct reader login_request(uint8_t bytes[SIZE], const struct login *login)
{
	uint8_t inner[SIZE];
	struct writer data = writer_of(inner, SIZE);

	put_string(&data, login->session);
	put_uint(&data, 50, 1);
	put_string(&data, "git");
	put_string(&data, login->service);
	put_string(&data, login->method);
	put_uint(&data, 1, 1);
	put_string(&data, "ssh-ed25519");
	put_string(&data, login->key);
	if (*login->host_key)
		put_string(&data, login->host_key);
	put_text(&data, login->more);
	return sign_request(bytes, &data);
}

static bool passes(struct reader message, const struct agent_request *bind)
{
	struct agent_request request = agent_request_parse(message);

	return !agent_request_refusal(&request, bind);
}

static const char *mostly(struct rng *rng, const char *right, const char *wrong, bool *good)
{
	bool spoil = rng_below(rng, 6) == 0;

	*good &= !spoil;
	return spoil ? wrong : right;
}

static struct login random_login(struct rng *rng, bool *good)
{
	bool names_host = rng_below(rng, 2);
	struct login login;

	login.session = mostly(rng, "id", "id2", good);
	login.service = mostly(rng, "ssh-connection", "ssh-userauth", good);
	login.method = mostly(rng, names_host ? "publickey-hostbound-v00@openssh.com" : "publickey",
			      "hostbased", good);
	login.key = mostly(rng, "key", "other", good);
	login.host_key = mostly(rng, names_host ? "host" : "", "other", good);
	login.more = mostly(rng, "", "x", good);
	return login;
}

static void a_login_passes_only_if_it_is_whole_and_for_the_bound_session(void **state)
{
	struct agent_request forwarded = bound, none = { 0 };
	struct rng rng = rng_seeded(22);

	(void)state;
	forwarded.forwarded = true;
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t bytes[SIZE];
		bool good = true;
		struct login login = random_login(&rng, &good);
		struct reader message = login_request(bytes, &login);

		assert_int_equal(passes(message, &bound), good);
		assert_false(passes(message, &none) || passes(message, &forwarded));
		assert_false(passes(reader_of(bytes, rng_below(&rng, message.left)), &bound));
		assert_false(passes(reader_of(bytes, message.left + 1), &bound));
	}
}

static void a_signature_passes_only_for_git_and_over_one_hash(void **state)
{
	struct rng rng = rng_seeded(23);

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t bytes[SIZE], inner[SIZE];
		struct writer data = writer_of(inner, SIZE);
		bool good = true;
		char hash[33];

		put_text(&data, mostly(&rng, "SSHSIG", "SSHSIH", &good));
		put_string(&data, mostly(&rng, "git", rng_below(&rng, 2) ? "file" : "gitx", &good));
		put_string(&data, mostly(&rng, "", "reserved", &good));
		put_string(&data, mostly(&rng, "sha256", "sha512", &good));
		put_string(&data, mostly(&rng, rng_text(&rng, hash, 32, "abc"), "short", &good));
		put_text(&data, mostly(&rng, "", "x", &good));
		assert_int_equal(passes(sign_request(bytes, &data), &(struct agent_request){ 0 }), good);
	}
}

static void of_all_bare_messages_only_the_list_passes(void **state)
{
	(void)state;
	for (unsigned type = 0; type <= UINT8_MAX; type++)
		assert_int_equal(passes(reader_of(&(uint8_t){ (uint8_t)type }, 1), &bound),
				 type == AGENT_LIST);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_login_passes_only_if_it_is_whole_and_for_the_bound_session),
		cmocka_unit_test(a_signature_passes_only_for_git_and_over_one_hash),
		cmocka_unit_test(of_all_bare_messages_only_the_list_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
