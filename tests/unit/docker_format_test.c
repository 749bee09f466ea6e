#include "tests/unit/unit.h"

#include "cli/docker/container.h"

static json_t *a_task(void)
{
	return json_pack("{ss ss ss ss si s{ss ss} s{sb}}", "name", "web-1", "run_id", "run-1",
			 "state", "finished", "image", "app", "status", 3, "labels", "a.b", "1\033",
			 "c", "", "State", "Running", true);
}

static const char *filled(const char *template)
{
	json_auto_t *task = a_task();
	struct error err;
	const char *text;

	return template_fill(template, task, &text, &err) < 0 ? pool_copy(err.text) : text;
}

TEST(a_template_shows_fields_escaped_and_refuses_what_it_cannot_do)
{
	assert_string_equal(filled("<{{.name}}{{ .status }} {{.State.Running}}>"), "<web-13 true>");
	assert_string_equal(filled("{{json .name}} {{json .State}}"),
			    "\"web-1\" {\"Running\":true}");
	assert_string_equal(filled("{{index .labels \"a.b\"}}|{{index .labels `x`}}"), "1\\x1b|");
	assert_contains(filled("{{.State.Health}}"), "no field Health; there are Running");
	assert_contains(filled("{{range .labels}}"), "{{range .labels}} is not supported");
	assert_contains(filled("{{}}"), "is not supported");
	assert_contains(filled("{{.name"), "not closed");
	assert_contains(filled(pool_format("%5000s", "")), "at most 4096");
}

TEST(filters_need_each_label_and_one_value_of_any_other_key)
{
	static const struct {
		const char *filters;
		bool matches;
	} cases[] = {
		{ "name=eb", true },
		{ "name=^/web-1$", true },
		{ "name=^web$", false },
		{ "name=x name=web", true },
		{ "name=web status=running", false },
		{ "status=exited", true },
		{ "label=a.b label=c=", true },
		{ "label=a.b label=d", false },
		{ "label=a.b=2", false },
		{ "id=run-1 ancestor=app:latest", true },
		{ "ancestor=ap", false },
	};
	static const char *const faulty[] = { "name", "name=(", "status=up", "volume=v" };
	json_auto_t *labels = json_pack("{ss ss}", "a.b", "1", "c", "");
	const struct task_row task = {
		.name = "web-1",
		.state = STATE_FINISHED,
		.record = { .run_id = "run-1", .image = "app", .labels = labels }
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(filters_check(text_words(cases[i].filters), IGNORED), 0);
		if (filters_match(text_words(cases[i].filters), &task) != cases[i].matches)
			fail_msg("%s", cases[i].filters);
	}
	for (size_t i = 0; i < COUNT(faulty); i++)
		assert_int_equal(filters_check(text_words(faulty[i]), IGNORED), -1);
}
