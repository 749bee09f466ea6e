#include "tests/unit/unit.h"

#include "cli/docker/container.h"

static const char container[] =
	"{\"Id\":\"web-1\",\"Name\":\"/web-1\",\"Share\":1.5,"
	"\"State\":{\"Running\":true,\"ExitCode\":3},"
	"\"Config\":{\"Cmd\":[\"sh\",\"-c\",\"a "
	"b\"],\"Entrypoint\":null,\"Env\":[\"A=1\",\"B=x=y\"],"
	"\"Labels\":{\"z\":\"\",\"a.b\":\"1\",\"team\":\"né\"},"
	"\"ExposedPorts\":{\"80/tcp\":{}}},"
	"\"Mounts\":[{\"Type\":\"bind\",\"Destination\":\"/w\",\"RW\":true},"
	"{\"Type\":\"volume\",\"Name\":\"v\",\"Destination\":\"/d\",\"RW\":false}],"
	"\"Ports\":{\"80/tcp\":[{\"HostIp\":\"127.0.0.1\",\"HostPort\":\"8080\"}],\"53/tcp\":null},"
	"\"Networks\":{\"bridge\":{\"IPAddress\":\"\"}}}";

/* NULL for a failure. */
static const char *filled(const char *template, const char *data, struct error *err)
{
	json_auto_t *object = json_loads(data, 0, NULL);
	const char *text;

	assert_non_null(object);
	return template_fill(template, object, &text, err) < 0 ? NULL : text;
}

/* What Go's text/template gave for that container as a typed struct; NULL where it failed. */
/* clang-format off */
static const struct {
	const char *template;
	const char *result;
} by_go[] = {
	{ "<{{.ID}}{{ .State.ExitCode }} {{$.State.Running}}> }} {", "<web-13 true> }} {" },
	{ "{{.Config.Cmd}} {{.Config.Entrypoint}} {{.Config.Labels}}",
	  "[sh -c a b] [] map[a.b:1 team:né z:]" },
	{ "{{.Ports}} {{.Config.ExposedPorts}} {{.Networks}}",
	  "map[53/tcp:[] 80/tcp:[{127.0.0.1 8080}]] map[80/tcp:{}] map[bridge:{}]" },
	{ "{{.State.Health}} {{.Config.Labels.no}} {{.Config.Labels.team}}", "<nil> <no value> né" },
	{ "{{.Networks.host}} {{.Networks.host.IPAddress}} {{.Config.Labels.Team}}",
	  "<no value> <no value> <no value>" },
	{ "{{if .State.Health}}{{.State.Health.Status}}{{else}}none{{end}}", "none" },
	{ "{{.State.Health.Status}}", NULL },
	{ "{{.Nothing}}", NULL },
	{ "{{.state}}", NULL },
	{ "{{.Name.Length}}", NULL },
	{ "{{range.Networks}}[{{.IPAddress}}]{{end}}", "[]" },
	{ "{{range .Mounts}}{{.Type}}:{{.Name}} {{end}}", "bind: volume:v " },
	{ "{{range $i, $e := .Config.Cmd}}{{if $i}},{{end}}{{$e}}{{end}}", "sh,-c,a b" },
	{ "{{range $k,$v:=.Config.Labels}}{{$k}}={{$v}};{{end}}", "a.b=1;team=né;z=;" },
	{ "{{range $e := .Config.Env}}{{$e}}{{$.Name}}{{end}}", "A=1/web-1B=x=y/web-1" },
	{ "{{range .Config.Entrypoint}}x{{else}}empty{{end}}", "empty" },
	{ "{{range .Config.Cmd}}{{if eq . \"-c\"}}{{continue}}{{end}}{{.}}{{end}}", "sha b" },
	{ "{{range .Config.Cmd}}{{if eq . \"-c\"}}{{break}}{{end}}{{.}}{{end}}", "sh" },
	{ "{{range $p, $c := .Ports}}{{$p}}{{with $c}}>{{(index . 0).HostIP}}{{end}} {{end}}",
	  "53/tcp 80/tcp>127.0.0.1 " },
	{ "{{range .Name}}{{end}}", NULL },
	{ "{{(index (index .Ports \"80/tcp\") 0).HostPort}}", "8080" },
	{ "{{(index .Ports \"80/tcp\" 0).HostPort}} {{index .Ports \"1/tcp\"}}", "8080 []" },
	{ "{{(index (index .Ports \"53/tcp\") 0).HostPort}}", NULL },
	{ "{{index .Config.Labels \"a.b\"}}|{{index .Config.Labels `no`}}|{{index .ID 0}}",
	  "1||119" },
	{ "{{index .Config.Cmd 3}}", NULL },
	{ "{{index .Config.Cmd -1}}", NULL },
	{ "{{index .Config.Labels 0}}", NULL },
	{ "{{with .Config.Labels.z}}a{{else}}{{.ID}}{{end}}", "web-1" },
	{ "{{with $s := .State}}{{$s.ExitCode}}{{.Running}}{{end}}", "3true" },
	{ "{{if eq .State.ExitCode 0}}a{{else if eq .State.ExitCode 1 3}}b{{else}}c{{end}}", "b" },
	{ "{{$n := 1}}{{range .Mounts}}{{$n = .Type}}{{end}}{{$n}}", "volume" },
	{ "{{$n := 1}}{{if true}}{{$n := 2}}{{$n}}{{end}}{{$n}}", "21" },
	{ "{{if true}}{{$n := 2}}{{end}}{{$n}}", NULL },
	{ "{{$n = 1}}", NULL },
	{ "a  {{- .ID -}}  b {{-3}} {{- /* c */ -}} d{{/* }} */}}", "aweb-1b -3d" },
	{ "{{and 1 0 2}} {{or 0 \"\" \"x\"}} {{and 1 2}} {{not .Config.Entrypoint}}", "0 x 2 true" },
	{ "{{and .State.Health .State.Health.Status}} {{or 1 .Nothing}} {{0 | or \"\"}}",
	  "<nil> 1 0" },
	{ "{{ne .ID \"a\"}} {{lt 1 2}} {{le 2 2}} {{gt \"a\" \"b\"}} {{ge 1.5 2.5}} {{gt 2 2}}",
	  "true true true false false false" },
	{ "{{eq .State.Running true}} {{eq .State.Health nil}} {{eq .Config.Labels.no \"a\"}}",
	  "true true false" },
	{ "{{eq .State.ExitCode \"3\"}}", NULL },
	{ "{{lt true false}}", NULL },
	{ "{{len .Config.Cmd}} {{len .ID}} {{len .Ports}} {{len .Config.Entrypoint}}", "3 5 2 0" },
	{ "{{len 3}}", NULL },
	{ "{{slice .Name 1}} {{slice .ID 0 3}} {{slice .Config.Cmd 1 2}} {{slice .ID 5}}",
	  "web-1 web [-c] " },
	{ "{{slice .ID 3 9}}", NULL },
	{ "{{slice .ID 3 2}}", NULL },
	{ "{{print 1 2 \"a\" \"b\" 3 nil .Config.Cmd}}|{{println \"a\" 1}}|{{println}}",
	  "1 2ab3 <nil> [sh -c a b]|a 1\n|\n" },
	{ "{{printf \"%s:%d %v %t %q%%\" .ID 3 .Config.Cmd true \"a\\\"\\n\"}}",
	  "web-1:3 [sh -c a b] true \"a\\\"\\n\"%" },
	{ "{{printf \"%-7s|%7s|%.3s|%4.2s|\" .ID .ID .ID .Config.Labels.team}}",
	  "web-1  |  web-1|web|  né|" },
	{ "{{printf \"%05d|%-4d|%+d|%x|%X|%o|%b|%c|%.3d\" -42 7 7 255 255 8 5 65 7}}",
	  "-0042|7   |+7|ff|FF|10|101|A|007" },
	{ "{{printf \"%.2f|%6.1f|%v|%e|%x\" .Share 2.25 1e21 1.5 \"ab\"}}",
	  "1.50|   2.2|1e+21|1.500000e+00|6162" },
	{ "{{printf \"%q %3s %s\" .Config.Cmd .Config.Cmd .Config.Labels}}",
	  "[\"sh\" \"-c\" \"a b\"] [ sh  -c a b] map[a.b:1 team:né z:]" },
	{ "{{printf \"%d %s %s\" \"a\" 1}} {{printf \"%s\" \"a\" 2}}",
	  "%!d(string=a) %!s(int=1) %!s(MISSING) a%!(EXTRA int=2)" },
	{ "{{printf 1}}", NULL },
	{ "{{.ID | printf \"%s-%s\" \"a\" | upper}} {{\"a b\" | len}}", "A-WEB-1 3" },
	{ "{{json .Name}} {{json .State}} {{json .Config.Entrypoint}} {{.Config.Cmd | json}}",
	  "\"/web-1\" {\"Running\":true,\"ExitCode\":3} null [\"sh\",\"-c\",\"a b\"]" },
	{ "{{json .Ports}}",
	  "{\"53/tcp\":null,\"80/tcp\":[{\"HostIp\":\"127.0.0.1\",\"HostPort\":\"8080\"}]}" },
	{ "{{join .Config.Cmd \", \"}}|{{join .Config.Entrypoint \",\"}}|{{join .Config.Env \"\\n\"}}",
	  "sh, -c, a b||A=1\nB=x=y" },
	{ "{{split .ID \"-\"}} {{split \"\" \",\"}} {{split \"né\" \"\"}} {{split \",a,\" \",\"}}",
	  "[web 1] [] [n é] [ a ]" },
	{ "{{range .Config.Env}}{{index (split . \"=\") 1}}{{end}}", "1x" },
	{ "{{lower \"AB\"}} {{title \"a b-c d_e\"}} [{{pad .ID 1 2}}{{pad \"\" 1 1}}] {{truncate .ID 3}}",
	  "ab A B-C D_e [ web-1  ] web" },
	{ "{{truncate .ID -1}}", NULL },
	{ "{{upper 1}}", NULL },
	{ "{{not}}", NULL },
	{ "{{1.0}} {{0x10}} {{-0.25}} {{1e3}} {{010}} {{.5}} {{0.00001}} {{false}}",
	  "1 16 -0.25 1000 8 0.5 1e-05 false" },
	{ "{{\"\\x41\\101\\u00e9\\t\"}}{{`\\n\"}}`}}", "AAé\t\\n\"}}" },
	{ "{{\"\\q\"}}", NULL },
	{ "{{\"a}}", NULL },
	{ "{{.ID .Name}}", NULL },
	{ "{{1 | .ID}}", NULL },
	{ "{{nosuch}}", NULL },
	{ "{{}}", NULL },
	{ "{{.ID", NULL },
	{ "{{(.ID}}", NULL },
	{ "{{.ID)}}", NULL },
	{ "{{if 1}}", NULL },
	{ "{{end}}", NULL },
	{ "{{if 1}}{{else}}{{else}}{{end}}", NULL },
	{ "{{break}}", NULL },
	{ "{{/* a", NULL },
	{ "{{12ab}}", NULL },
	{ "{{1e5}} {{1e6}} {{1234567.5}} {{0.0001}}", "100000 1e+06 1.2345675e+06 0.0001" },
};
/* clang-format on */

TEST(a_template_gives_what_go_gives)
{
	for (size_t i = 0; i < COUNT(by_go); i++) {
		struct error err = { 0 };
		const char *text = filled(by_go[i].template, container, &err);

		if (!text_same(text, by_go[i].result))
			fail_msg("%s gave %s", by_go[i].template, text ?: err.text);
	}
}

TEST(no_function_lets_a_tasks_control_character_out)
{
	static const char data[] = "{\"S\":\"\\u001b\\n\\t\\u009b\\u007f\",\"L\":[\"\\n\"],"
				   "\"Labels\":{\"\\n\":\"\\n\"},\"E\":\"\\u00db\"}";
	static const char *const templates[] = {
		"{{.}}",
		"{{print .S .L}}",
		"{{printf .S}}",
		"{{printf \"%s%v%q%d%c\" .S .Labels .S .S (index .S 1)}}{{printf \"\" .S}}",
		"{{join .L .S}}{{join (split .S \"\") \"\"}}{{index (split .S \"x\") 0}}",
		"{{range $k, $v := .Labels}}{{$k}}{{$v}}{{end}}{{range slice .L 0}}{{.}}{{end}}",
		"{{lower .S}}{{pad .S 1 1}}{{truncate .S 4}}{{or .S 1}}{{json .}}",
		"{{slice .E 1}}{{slice (print .E) 1}}",
	};

	for (size_t i = 0; i < COUNT(templates); i++) {
		const char *text = filled(templates[i], data, IGNORED);

		assert_non_null(text);
		assert_string_equal(text, text_printable(text));
	}
	assert_string_equal(filled("{{eq (index .L 0) \"\\n\"}}{{len .S}}", data, IGNORED),
			    "true6");
	assert_string_equal(filled("{{json .S}}", data, IGNORED),
			    "\"\\u001B\\n\\t\\u009B\\u007F\"");
}

static const char *times(int count, const char *text)
{
	return count ? pool_format("%s%s", text, times(count - 1, text)) : "";
}

TEST(a_template_is_bounded_and_its_faults_are_named)
{
	const char *const cases[][2] = {
		{ "{{.State.Up}}", "no field Up; there are ExitCode, Running" },
		{ "{{len 1}}", "len: an integer has no length" },
		{ "{{.Id", "not closed" },
		{ pool_format("%5000s", ""), "at most 4096" },
		{ pool_format("{{%s1%s}}", times(51, "("), times(51, ")")), "50 deep" },
		{ pool_format("{{if 0}}%s{{end}}", times(50, "{{else if 0}}")), "50 deep" },
		{ pool_format("%s%s", times(30, "{{range $.Mounts}}"), times(30, "{{end}}")),
		  "steps" },
		{ pool_format("{{$a := 1}}%s", times(40, "{{$a = print $a $a}}")), "16 MiB" },
		{ "{{printf \"%9999d\" 1}}", "at most 1000" },
	};
	struct error err;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_null(filled(cases[i][0], container, &err));
		assert_contains(err.text, cases[i][1]);
	}
}

TEST(inspect_has_limits_in_dockers_units)
{
	json_auto_t *asked = json_pack("{ss}", "Restart", "on-failure:3");
	const struct task_row task = {
		.name = "a",
		.folder = "/nonexistent",
		.record = { .container = asked,
			    .policy = text_lines("memory = 64m\ncpus = 0.7\npids-limit = 50") }
	};
	json_auto_t *details = container_details(&task, false);
	const char *text = NULL;

	template_fill("{{with .HostConfig}}{{.Memory}} {{.NanoCPUs}} {{.PidsLimit}} "
		      "{{.RestartPolicy}}{{end}}",
		      details, &text, IGNORED);
	assert_string_equal(text, "67108864 700000000 50 {on-failure 3}");
}

TEST(the_times_of_events_have_dockers_forms)
{
	static const struct {
		const char *text;
		int64_t time; /* -1 for a fault */
	} cases[] = {
		{ "0", 0 },
		{ "90", 90000 },
		{ "1700000000.250000001", 1700000000250 },
		{ "1m30s", 10000 },
		{ "-1s", 101000 },
		{ "1970-01-02Z", DAYS(1) },
		{ "1970-01-01T02:00:00.5+01:00", HOURS(1) + 500 },
		{ "1970-01-01T00:00-02:30", MINUTES(150) },
		{ "1970-01-01T00:00:00Zx", -1 },
		{ "noon", -1 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		int64_t time;

		if ((docker_read_time(cases[i].text, 100000, &time) ? time : -1) != cases[i].time)
			fail_msg("%s", cases[i].text);
	}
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
		{ "exited=3", true },
		{ "exited=0", false },
		{ "volume=/in", true },
		{ "volume=/a:b", true },
		{ "volume=/a", false },
		{ "network=none", true },
		{ "publish=80", false },
	};
	static const char *const faulty[] = { "name",	  "name=(",	"status=up",
					      "exited=x", "publish=1-", "colour=red" };
	json_auto_t *labels = json_pack("{ss ss}", "a.b", "1", "c", "");
	const struct task_row task = { .name = "web-1",
				       .state = STATE_FINISHED,
				       .record = { .run_id = "run-1",
						   .image = "app",
						   .labels = labels,
						   .has = HAS_STATUS,
						   .status = 3,
						   .policy = text_pieces(
							   "ro = /a:b:/in,network = none", ',') } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(filters_check(text_words(cases[i].filters), IGNORED), 0);
		if (filters_match(text_words(cases[i].filters), &task) != cases[i].matches)
			fail_msg("%s", cases[i].filters);
	}
	for (size_t i = 0; i < COUNT(faulty); i++)
		assert_int_equal(filters_check(text_words(faulty[i]), IGNORED), -1);
}
