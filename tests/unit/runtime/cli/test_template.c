#include "runtime/cli/format/table.h"
#include "runtime/cli/format/template.h"
#include "spec/doc/json.h"
#include "tests/unit/unit.h"

static struct arena arena;

/* The text, or the message. */
static const char *rendered(const char *format)
{
	static const char json[] =
		"{\"Id\":\"7\",\"Up\":true,\"Args\":[\"a\",\"\\u001b\\n\"],\"Map\":{\"a.b\":1},"
		"\"Labels\":{\"a }} b\":\"c\"},\"Mounts\":[{\"Type\":\"bind\"},{\"Type\":\"tmpfs\"}]}";
	static struct err err;
	const char *text;
	struct doc *root;

	assert_int_equal(json_parse(&arena, "test", (struct bytes){ json, strlen(json) }, &root, &err), 0);
	return template_render(&arena, format, root, &text, &err) < 0 ? err.cause : text;
}

static void test_fields_print_as_in_go(void **state)
{
	(void)state;
	assert_string_equal(rendered("{{.ID}}\\t{{ .Up }} {x}"), "7\ttrue {x}");
	assert_string_equal(rendered("{{.Args}} {{.Map}}"), "[a \\x1b\\x0a] map[a.b:1]");
	assert_string_equal(rendered("{{json .Map}}"), "{\"a.b\":1}");
	assert_string_equal(rendered("{{index .Map \"a.b\"}}|{{index .Map \"none\"}}|"), "1||");
}

static void test_pipelines_and_blocks_work_as_in_go(void **state)
{
	(void)state;
	assert_string_equal(rendered("{{index .Args 0 | upper}} {{len .Args}} {{(index . \"Map\") | json}}"),
			    "A 2 {\"a.b\":1}");
	assert_string_equal(rendered("{{(index .Mounts 0).Type}} {{.Label \"a }} b\"}}|{{.Label \"none\"}}"),
			    "bind c|");
	assert_string_equal(rendered("{{range .Mounts}}<{{.Type}}{{$.Id}}>{{end}}"), "<bind7><tmpfs7>");
	assert_string_equal(rendered("{{range $k, $v := .Map}}{{$k}}={{$v}}{{println}}{{end}}"), "a.b=1\n");
	assert_string_equal(
		rendered("{{if eq .Id \"8\"}}{{.None}}{{else}} no {{- end}} {{with .Labels.none}}x{{end}}"),
		" no ");
	assert_string_equal(rendered("{{join .Args \",\"}}"), "a,\\x1b\\x0a");
}

static void test_the_rest_is_refused(void **state)
{
	(void)state;
	assert_contains(rendered("{{.Id.More}}"), "no field More");
	assert_contains(rendered("{{range .Args}}"), "{{end}} is missing");
	assert_contains(rendered("{{}}"), "not supported");
	assert_contains(rendered("{{html .Id}}"), "not supported");
	assert_contains(rendered("{{.Id"), "never closed");
}

static void test_durations_read_as_podman_s(void **state)
{
	(void)state;
	assert_string_equal(table_duration(&arena, 0), "Less than a second");
	assert_string_equal(table_duration(&arena, 59), "59 seconds");
	assert_string_equal(table_duration(&arena, 119), "About a minute");
	assert_string_equal(table_duration(&arena, 47 * 3600UL), "47 hours");
	assert_string_equal(table_duration(&arena, 15 * 86400UL), "2 weeks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_fields_print_as_in_go),
		cmocka_unit_test(test_pipelines_and_blocks_work_as_in_go),
		cmocka_unit_test(test_the_rest_is_refused),
		cmocka_unit_test(test_durations_read_as_podman_s),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
