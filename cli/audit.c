/* cordon audit, with verify, bisect and rotate. */
#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/audit_logs.h"
#include "cli/commands.h"
#include "task/audit/reader.h"
#include "task/probing/findings.h"
#include "task/probing/history.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

/* The log is looked at, not watched, as a node's may be on another machine's disk. */
#define FOLLOW_PAUSE 100

enum { STATUS_BROKEN = 1, DETAILS_MOST = 400, NODE_WIDTH = 12 };

static const char *const kinds[] = {
	"start",    "sandbox_probe", "egress", "exit",	  "work",    "launch_failed", "drain",
	"on_drain", "resume",	     "allow",  "trust",	  "reap",    "drill",	      "remove",
	"exec",	    "cover",	     "broker", "secret",  "restore", "on_refuse",     "port",
	"sync",	    "create",	     "pause",  "unpause", AUDIT_GAP
};

struct settings {
	const char *task;
	const char *kind;
	int64_t since;
	int64_t until;
	const char *head;
	bool refused;
	bool follow;
	bool json;
	struct log_choice logs;
};

static strings kind_names(void)
{
	return (strings){ (const char **)kinds, COUNT(kinds) };
}

static int take_kind(struct option_target to, const char *value, struct error *err)
{
	if (TEXT_AMONG(value, kinds))
		return option_set_text(to, value, err);
	return fail(err, "the kinds are %s", text_join(kind_names(), ", "));
}

#define FIELD(name) .offset = offsetof(struct settings, name)
#define JSON_OPTION(help)                                          \
	{                                                          \
		"json", NULL, help, option_set_switch, FIELD(json) \
	}
#define NODES_OPTION                                                                 \
	{                                                                            \
		"nodes", NULL, "the logs of all the Slurm nodes that you have used", \
			option_set_switch, FIELD(logs.all_nodes)                     \
	}
#define NODE_OPTION                                                                          \
	{                                                                                    \
		"node", "NAME[=FOLDER]", "one such node's log, or that of any state folder", \
			option_add_node, FIELD(logs.nodes), .repeats = true                  \
	}

static const struct option list_options[] = {
	{ "task", "NAME", "only this task's records; a run id will do", option_set_text,
	  FIELD(task) },
	{ "kind", "KIND", "only records of this kind", take_kind, FIELD(kind),
	  .choices = kind_names },
	{ "refused", NULL, "only the requests that were refused", option_set_switch,
	  FIELD(refused) },
	{ "since", "TIME", "from this long ago, day or time on", option_set_time, FIELD(since) },
	{ "until", "TIME", "before this long ago, day or time", option_set_time, FIELD(until) },
	{ "follow", NULL, "go on, and print each record as it is written", option_set_switch,
	  FIELD(follow), .letter = 'f' },
	NODES_OPTION,
	NODE_OPTION,
	JSON_OPTION("print the records as they are, one a line"),
	{ 0 },
};

static bool is_worth_showing(const char *key, const json_t *value)
{
	static const char *const plain[] = {
		"ts",	"kind",	 "run_id", "task",   "format",	 "first",    "seq",	"prev",
		"hash", "image", "runner", "policy", "verdicts", "probe_us", "landlock"
	};
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	return !TEXT_AMONG(key, plain) && !json_is_null(value) && !text_equal(text, "held") &&
	       !text_equal(text, "absent");
}

/* Row by row and without the pool, since a log can be far larger than memory. */
static void print_row(json_t *record)
{
	static const char *const columns[] = { "ts", "kind", "task" };
	static const int widths[] = { 24, 13, 20 };
	char row[DETAILS_MOST] = "";
	char shown[4 * DETAILS_MOST];

	for (size_t i = 0; i < COUNT(columns); i++) {
		const char *text = json_string_value(json_object_get(record, columns[i]));

		text_append(row, sizeof row, "%-*s  ", widths[i], text ? text : "-");
	}
	FOR_EACH_MEMBER (key, value, record) {
		char text[DETAILS_MOST] = "";

		if (!is_worth_showing(key, value))
			continue;
		json_dumpb(value, text, sizeof text - 1, JSON_COMPACT | JSON_ENCODE_ANY);
		text_append(row, sizeof row, "%s=%s ", key,
			    json_is_string(value) ? json_string_value(value) : text);
	}
	text_escape(shown, sizeof shown, row, strlen(text_trim(row)));
	puts(shown);
}

static void print_record(json_t *record, const char *node, bool json)
{
	if (!json) {
		if (node)
			printf("%-*s  ", NODE_WIDTH, node);
		print_row(record);
		return;
	}
	if (node)
		json_object_set_new(record, "node", json_string(node));
	if (json_dumpf(record, stdout, JSON_ONE_LINE) == 0)
		putchar('\n');
}

static int print_records(const struct settings *settings, audit_logs logs, struct error *err)
{
	for (struct audit_log *log; (log = audit_logs_earliest(logs));) {
		if (audit_record_matches(log->record, settings->since, settings->until,
					 settings->task) &&
		    (!settings->refused ||
		     text_equal(json_peek_text(log->record, "decision"), "deny")))
			print_record(log->record, log->node, settings->json);
		TRY(audit_log_advance(log, settings->kind, err));
	}
	return 0;
}

/* With no events to ask for, poll() returns early only if the reader has gone. */
static bool pause_unless_unheard(void)
{
	return poll(&(struct pollfd){ .fd = STDOUT_FILENO }, 1, FOLLOW_PAUSE) <= 0;
}

static int follow(const struct settings *settings, audit_logs logs, struct error *err)
{
	while (fflush(stdout) == 0) {
		bool is_over = clock_calendar() >= settings->until;
		int more = audit_logs_extend(logs, settings->kind, err);

		TRY(more);
		TRY(print_records(settings, logs, err));
		if (!more && (is_over || !pause_unless_unheard()))
			break;
	}
	return 0;
}

static int list_main(const char *const *words, struct error *err)
{
	struct settings settings = { .since = INT64_MIN, .until = INT64_MAX };
	audit_logs logs = { 0 };

	TRY(subcommand_parse(&subcommand_audit, &settings, words, NULL, err));
	TRY(audit_logs_find(&settings.logs, &logs, err));
	TRY(audit_logs_begin(logs, settings.kind, err));
	if (!settings.json && logs.items[0].node)
		printf("%-*s  ", NODE_WIDTH, "NODE");
	if (!settings.json)
		printf("%-24s  %-13s  %-20s  %s\n", "TIME", "KIND", "TASK", "DETAILS");
	TRY(print_records(&settings, logs, err));
	return settings.follow ? follow(&settings, logs, err) : 0;
}

static const struct option verify_options[] = {
	{ "head", "HASH", "a head that was printed earlier, and must still be in the chain",
	  option_set_text, FIELD(head) },
	NODES_OPTION,
	NODE_OPTION,
	JSON_OPTION("print JSON"),
	{ 0 },
};

static json_t *describe_verdict(const struct audit_verdict *verdict)
{
	return json_pack("{sb sI sI sI ss so}", "whole", !verdict->fault, "first",
			 (json_int_t)verdict->first, "last", (json_int_t)verdict->last.number,
			 "lost", (json_int_t)verdict->lost, "head", verdict->last.hash, "fault",
			 json_text(verdict->fault));
}

static int verify_nodes(const struct settings *settings, audit_logs logs, struct error *err)
{
	json_auto_t *reports = json_object();
	int status = 0;

	if (settings->head && logs.count > 1)
		return fail(err, "a head belongs to one chain; give --head with one --node");
	FOR_EACH (log, logs) {
		struct audit_verdict verdict;

		TRY(audit_verify(&log->state, settings->head, &verdict, err));
		json_object_set_new(reports, log->node, describe_verdict(&verdict));
		if (verdict.fault) {
			complain("the audit log of %s is not whole: %s", log->node, verdict.fault);
			status = STATUS_BROKEN;
		} else if (!settings->json) {
			printf("%s  %s\n", verdict.last.hash, log->node);
		}
	}
	if (settings->json)
		json_print(reports);
	return status;
}

static int verify_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	struct audit_verdict verdict;
	audit_logs logs = { 0 };

	TRY(subcommand_parse(&subcommand_audit_verify, &settings, words, NULL, err));
	if (settings.head &&
	    (!text_made_of(settings.head, TEXT_HEX) || strlen(settings.head) != CHAIN_DIGITS))
		return fail(err, "--head takes the %d hexadecimal digits that this command prints",
			    CHAIN_DIGITS);
	TRY(audit_logs_find(&settings.logs, &logs, err));
	if (logs.items[0].node)
		return verify_nodes(&settings, logs, err);
	TRY(audit_verify(&logs.items[0].state, settings.head, &verdict, err));
	/* A mistyped head is no fault of the log's. */
	if (!settings.head || !verdict.fault)
		audit_health_remember(&logs.items[0].state, &verdict);

	json_auto_t *report = describe_verdict(&verdict);

	if (settings.json)
		json_print(report);
	else if (!verdict.fault)
		printf("%s\n", verdict.last.hash);
	if (verdict.fault)
		return fail_status(err, STATUS_BROKEN, "the audit log is not whole: %s",
				   verdict.fault);
	if (verdict.lost)
		complain("a power cut has cost %s; 'cordon audit --kind " AUDIT_GAP "' says where",
			 text_counted((int64_t)verdict.lost, "record"));
	if (!verdict.last.number)
		say("there is no record to check");
	else
		say("records %" PRIu64 " to %" PRIu64
		    " are whole%s; keep their head hash on another machine",
		    verdict.first, verdict.last.number,
		    verdict.first > 1 ? " (the earlier ones are compressed or gone)" : "");
	return 0;
}

static void print_side(const char *title, const json_t *record, const char *wall)
{
	const char *detail = json_get_text(json_object_get(record, "details"), wall);

	if (!json_is_object(record))
		printf("  %-14snever\n", title);
	else
		printf("  %-14s%s\n", title,
		       text_printable(pool_format("%s  %s  %s%s%s", json_get_text(record, "ts"),
						  json_get_text(record, "run_id"),
						  json_get_text(record, wall), detail ? ": " : "",
						  detail ? detail : "")));
}

static void print_turn(const char *wall, const json_t *turn)
{
	strings changes = history_describe(json_object_get(turn, "changes"), SIZE_MAX);

	printf("%s%s\n", wall, json_get_flag(turn, "holds_again") ? " (has held again since)" : "");
	print_side("last held", json_object_get(turn, "last_held"), wall);
	print_side("first failed", json_object_get(turn, "first_failed"), wall);
	FOR_EACH (change, changes)
		printf("  %-14s%s\n", change == changes.items ? "changed" : "",
		       text_printable(*change));
	if (!changes.count && json_is_object(json_object_get(turn, "last_held")))
		printf("  %-14snothing: image, runner and policy are the same\n", "changed");
}

static const struct option bisect_options[] = { JSON_OPTION("print JSON"), { 0 } };

static int bisect_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	json_auto_t *turns = json_object();
	json_auto_t *shown = json_object();
	const char *const *wanted;
	struct state state;

	TRY(subcommand_parse(&subcommand_audit_bisect, &settings, words, &wanted, err));
	if (wanted[0])
		TRY(subcommand_parse(&subcommand_audit_bisect, &settings, wanted + 1, NULL, err));
	if (wanted[0] && wall_index(wanted[0]) == WALL_COUNT)
		return fail(err, "there is no wall '%.100s'; 'cordon walls' lists them", wanted[0]);
	TRY(state_open(&state, err));
	TRY(history_turns(&state, turns, err));
	FOR_EACH_MEMBER (wall, turn, turns) {
		const json_t *before = json_object_get(turn, "last_held");

		if (wanted[0] && !text_equal(wall, wanted[0]))
			continue;
		json_object_set(shown, wall, turn);
		json_object_set_new(turn, "changes", json_object());
		if (json_is_object(before))
			TRY(history_changes(&state, before, json_object_get(turn, "first_failed"),
					    json_object_get(turn, "changes"), err));
		if (!settings.json)
			print_turn(wall, turn);
	}
	if (settings.json)
		json_print(shown);
	else if (!json_object_size(shown))
		say("the log has no failure of %s", wanted[0] ? wanted[0] : "any wall");
	return 0;
}

static int rotate_main(const char *const *words, struct error *err)
{
	struct state state;
	const char *rotated;

	TRY(subcommand_parse(&subcommand_audit_rotate, NULL, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(audit_rotate(&state, &rotated, err));
	if (rotated)
		printf("%s\n", text_printable(pool_format("%s/%s", state.path, rotated)));
	else
		say("the log is empty");
	return 0;
}

const struct subcommand subcommand_audit = {
	"audit",
	"[OPTIONS]",
	"Show the audit log",
	list_options,
	list_main,
	.examples = "cordon audit --follow --refused --since 0s\trefusals, as they happen",
};
const struct subcommand subcommand_audit_verify = {
	"audit verify", "[OPTIONS]", "Check the log's hash chain, and print its head",
	verify_options, verify_main,
};
const struct subcommand subcommand_audit_bisect = {
	"audit bisect",
	"[--json] [WALL]",
	"Show when a wall last held and first failed, and what changed",
	bisect_options,
	bisect_main,
};
const struct subcommand subcommand_audit_rotate = {
	"audit rotate", "",	     "Start a new log file, which carries the chain on",
	no_options,	rotate_main,
};
