#include "tests/unit/unit.h"

#include "spec/doc/json.h"
#include "spec/oci/codec.h"
#include "spec/oci/example.h"
#include "spec/oci/shapes.h"

static struct arena arena;
static struct err err;

static struct doc *parse(const char *text)
{
	struct doc *root = NULL;

	assert_int_equal(json_parse(&arena, "c.json", (struct bytes){ text, strlen(text) }, &root, &err), 0);
	return root;
}

/* The smallest config, with more members in its process and at its top. */
static int read_with(const char *process, const char *top, struct oci_config *config)
{
	const char *text = arena_printf(&arena,
					"{\"ociVersion\":\"1.0.2-dev\",\"root\":{\"path\":\"r\"},\n"
					"\"process\":{\"args\":[\"sh\"],\"cwd\":\"/\"%s%s}%s%s}",
					*process ? "," : "", process, *top ? "," : "", top);

	return oci_config_from_doc(&arena, "c.json", parse(text), config, &err);
}

static void values_reach_their_members(void **state)
{
	struct oci_config config;

	(void)state;
	assert_int_equal(
		read_with("\"rlimits\":[{\"type\":\"RLIMIT_CORE\",\"soft\":0,\"hard\":18446744073709551615}],"
			  "\"oomScoreAdj\":-1000,\"NoNewPrivileges\":true,\"apparmorProfile\":\"\",\"env\":"
			  "null",
			  "\"linux\":{\"uidMappings\":[{\"containerID\":1,\"hostID\":2,\"size\":3}],"
			  "\"resources\":{\"devices\":[{\"allow\":true,\"major\":0,\"minor\":-1}]}}",
			  &config),
		0);
	assert_true(config.process.rlimits.items[0].hard == UINT64_MAX);
	assert_true(config.process.oom_score_adj.set && config.process.oom_score_adj.value == -1000);
	assert_true(config.process.no_new_privileges);
	assert_null(config.process.apparmor_profile);
	assert_null(config.process.args.items[1]);
	assert_memory_equal(config.os.uid_mappings.items, (&(struct id_range){ 1, 2, 3 }),
			    sizeof(struct id_range));
	assert_true(config.os.resources.devices.items[0].major.set);
	assert_false(config.os.resources.devices.items[0].minor.set);
}

static void unknown_and_empty_properties_are_ignored(void **state)
{
	struct oci_config config;

	(void)state;
	assert_int_equal(read_with("\"future\":[1]",
				   "\"x\":{\"y\":2},\"linux\":{\"intelRdt\":{},"
				   "\"resources\":{\"memory\":{\"kernel\":0},\"network\":null}}",
				   &config),
			 0);
}

static void bad_values_are_named(void **state)
{
	static const struct {
		const char *process, *top, *message;
	} cases[] = {
		{ "\"terminal\":1", "", "c.json:2: process.terminal must be true or false" },
		{ "\"env\":[\"A=1\",2]", "", "process.env[1] must be a string" },
		{ "\"env\":[\"hunter2\"]", "", "process.env[0] must have the form NAME=VALUE" },
		{ "\"user\":{\"uid\":-1}", "",
		  "process.user.uid must be a whole number from 0 to 4294967295" },
		{ "\"user\":{\"uid\":4294967296}", "", "from 0 to 4294967295" },
		{ "\"user\":{\"gid\":4294967295,\"uid\":0}", "", "which no one can have" },
		{ "\"oomScoreAdj\":1.5", "", "must be a whole number" },
		{ "\"CWD\":\"/x\"", "", "process.CWD is given twice" },
		{ "\"scheduler\":{\"policy\":\"SCHED_IDLE\"}", "", "process.scheduler is not supported" },
		{ "", "\"mounts\":[{}]", "mounts[0] needs \"destination\"" },
		{ "", "\"annotations\":{\"a\":1}", "annotations.a must be a string" },
		{ "", "\"hooks\":{\"poststop\":[{\"path\":\"sh\"}]}", "must be an absolute path" },
		{ "", "\"hooks\":{\"prestart\":[{\"path\":\"/x\",\"timeout\":0}]}", "above zero" },
		{ "", "\"linux\":{\"namespaces\":[{\"type\":\"pid\"},{\"type\":\"pid\"}]}", "'pid' twice" },
		{ "", "\"linux\":{\"namespaces\":[{\"type\":\"net\"}]}", "not a type of namespace" },
		{ "", "\"linux\":{\"seccomp\":{\"syscalls\":[{\"names\":[],\"action\":\"x\"}]}}",
		  "no defaultAction" },
		{ "", "\"linux\":{\"seccomp\":{\"listenerPath\":\"/s\"}}", "listenerPath is not supported" },
		{ "", "\"linux\":{\"resources\":{\"rdma\":{\"m\":{\"hcaHandles\":0}}}}",
		  "rdma is not supported" },
		{ "", "\"linux\":{\"resources\":{\"unified\":{\"../cpu.max\":\"1\"}}}", "not a setting" },
		{ "", "\"linux\":{\"resources\":{\"unified\":{\"cgroup.procs\":\"1\"}}}", "not a setting" },
		{ "", "\"linux\":{\"resources\":{\"devices\":[{\"allow\":true,\"access\":\"x\"}]}}",
		  "'rwm'" },
	};
	struct oci_config config;

	(void)state;
	array_each(bad, cases) {
		assert_int_equal(read_with(bad->process, bad->top, &config), -EINVAL);
		assert_contains(err.cause, bad->message);
		assert_null(strstr(err.cause, "hunter2"));
	}
}

static void exec_inherits_capabilities_only_when_silent(void **state)
{
	struct oci_process first = oci_example(&arena, NULL).process, process;

	(void)state;
	assert_int_equal(oci_process_from_doc(&arena, "p", parse("{\"args\":[\"a\"],\"cwd\":\"/\"}"), &first,
					      &process, &err),
			 0);
	assert_int_equal(process.capabilities.bounding.len, 3);
	assert_int_equal(oci_process_from_doc(&arena, "p",
					      parse("{\"args\":[\"a\"],\"cwd\":\"/\",\"capabilities\":{}}"),
					      &first, &process, &err),
			 0);
	assert_int_equal(process.capabilities.bounding.len, 0);
}

static const char *random_string(struct rng *rng)
{
	size_t len = rng_below(rng, 9);

	return rng_text(rng, arena_alloc(&arena, len + 1), len, "ab/=\"\\\n\t\x01 {");
}

static void fill(struct rng *rng, const struct record_shape *shape, char *value)
{
	static const uint64_t edges[] = { 0,	      1,	 INT32_MAX,  1U << 31,
					  UINT32_MAX, INT64_MAX, 1ULL << 63, UINT64_MAX };
	uint64_t number = rng_below(rng, 2) ? rng_pick(rng, edges) : rng_next(rng);
	struct bytes_vec VEC_OF(char) *vec = (void *)value;

	if (shape->kind == RECORD_STRING)
		*(const char **)value = random_string(rng);
	if (shape->kind == RECORD_BOOL)
		*(bool *)value = number & 1;
	if (shape->kind == RECORD_SIGNED || shape->kind == RECORD_UNSIGNED)
		memcpy(value, &number, shape->size);
	if (shape->kind == RECORD_OPTIONAL) {
		*(bool *)value = true;
		fill(rng, shape->item, value + shape->size - shape->item->size);
	}
	for (size_t n = shape->kind == RECORD_PAIRS ? number % 3 : 0; n; n--)
		vec_push(&arena, (struct pairlist *)value, { random_string(rng), random_string(rng) });
	for (size_t n = shape->kind == RECORD_VECTOR ? number % 3 : 0; n; n--) {
		vec->items = vec_grow(&arena, vec->items, vec->len, &vec->cap, shape->item->size);
		fill(rng, shape->item, vec->items + vec->len++ * shape->item->size);
	}
	for (const struct record_field *field = shape->fields; field && field->key; field++)
		if (field->required || field->always || rng_below(rng, 4))
			fill(rng, field->shape, value + field->offset);
}

static void assert_same(const struct record_shape *shape, const char *a, const char *b)
{
	const struct pairlist *x = (const void *)a, *y = (const void *)b;

	if (shape->kind == RECORD_STRUCT) {
		for (const struct record_field *field = shape->fields; field->key; field++)
			assert_same(field->shape, a + field->offset, b + field->offset);
	} else if (shape->kind == RECORD_VECTOR || shape->kind == RECORD_PAIRS) {
		const struct record_shape *item = shape->item ? shape->item : &record_string;

		assert_int_equal(x->len, y->len);
		for (size_t i = 0; i < x->len * (shape->item ? 1 : 2); i++)
			assert_same(item, (char *)x->items + i * item->size,
				    (char *)y->items + i * item->size);
	} else if (shape->kind == RECORD_STRING && *(char **)a && *(char **)b) {
		assert_string_equal(*(char **)a, *(char **)b);
	} else {
		assert_memory_equal(a, b, shape->size);
	}
}

static void any_config_survives_the_round_trip(void **state)
{
	struct rng rng = rng_seeded(6);

	(void)state;
	for (int round = 0; round < 500; round++) {
		struct oci_config *sent = arena_new(&arena, struct oci_config),
				  *got = arena_new(&arena, struct oci_config);

		fill(&rng, oci_config_shape, (char *)sent);
		struct doc *root =
			parse(json_format(&arena, oci_config_to_doc(&arena, sent), round & 1).data);

		assert_int_equal(record_read(&arena, "c.json", oci_config_shape, root, got, &err), 0);
		assert_same(oci_config_shape, (char *)sent, (char *)got);
		arena_free(&arena);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_reach_their_members),
		cmocka_unit_test(unknown_and_empty_properties_are_ignored),
		cmocka_unit_test(bad_values_are_named),
		cmocka_unit_test(exec_inherits_capabilities_only_when_silent),
		cmocka_unit_test(any_config_survives_the_round_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
