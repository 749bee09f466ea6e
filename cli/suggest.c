/* cordon suggest: the hosts that tasks asked for and no rule allowed, as lines of a policy. */
#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "helpers/proxy/decision.h"
#include "task/audit/reader.h"
#include "task/probing/own.h"

#include <ifaddrs.h>

#define DEFAULT_SPAN DAYS(14)

enum { SUGGESTIONS_MOST = 10000 };

struct settings {
	int64_t since;
	const char *task;
	bool json;
};

static const struct option options[] = {
	{ "since", "TIME", "from this long ago, day or time on (default: 14d)", option_set_time,
	  offsetof(struct settings, since) },
	{ "task", "NAME", "only what this task asked for; a run id will do", option_set_text,
	  offsetof(struct settings, task) },
	{ "json", NULL, "print JSON", option_set_switch, offsetof(struct settings, json) },
	{ 0 },
};

struct suggestion {
	const char *key;
	const char *rule;
	const char *caution; /* why it is only a comment, or NULL */
	json_int_t requests;
	json_t *runs; /* a set */
};

struct tally {
	LIST(struct suggestion) list;
	json_t *places; /* in the list, by key and rule */
	json_int_t unnamed;
	struct ifaddrs *interfaces;
};

static bool host_in(const json_t *record, const char *key, struct host *host)
{
	const char *text = json_peek_text(record, key);

	return host_parse(text, strlen(text), host);
}

static void count(struct tally *tally, struct suggestion found, const char *run_id)
{
	char line[sizeof(struct host_text) + 32] = "";

	text_append(line, sizeof line, "%s %s", found.key, found.rule);

	size_t place = (size_t)json_get_number(tally->places, line, (json_int_t)tally->list.count);

	if (place == SUGGESTIONS_MOST) {
		tally->unnamed += found.requests;
		return;
	}
	if (place >= tally->list.count) {
		APPEND(tally->list, (struct suggestion){ found.key, pool_copy(found.rule),
							 found.caution, 0, json_object() });
		json_object_set_new(tally->places, line, json_integer((json_int_t)place));
	}
	tally->list.items[place].requests += found.requests;
	json_object_set_new(tally->list.items[place].runs, run_id, json_true());
}

/* A task chose the host, so it is read like any other input, and never lifts the guard unasked. */
static void take_record(struct tally *tally, const json_t *record)
{
	const char *reason = json_peek_text(record, "reason");
	bool guarded = text_equal(reason, reason_name(REASON_ADDRESS_GUARD));
	struct suggestion found = { "allow", .requests = json_get_number(record, "count", 1) };
	struct host address;
	struct host host;

	if (!guarded && !text_equal(reason, reason_name(REASON_NOT_ALLOWED)))
		return;
	if (!host_in(record, "host", &host)) {
		tally->unnamed += found.requests;
		return;
	}
	if (own_is_probe_name(host.name) || host_is_loopback(&host))
		return;
	if (guarded && !host.address.family) {
		const char *kind = host_in(record, "address", &address)
					   ? guarded_kind(&address.address)
					   : NULL;

		if (!kind || !kind_is_private(kind))
			return;
		found.key = "allow-private";
	}
	if (guarded || guarded_kind(&host.address))
		found.caution = "not a public host";
	if (interfaces_have(tally->interfaces, &host.address))
		found.caution = "this machine's own address";

	struct host_text rule = rule_for(host.name, (uint16_t)json_get_number(record, "port", 0));

	found.rule = rule.text;
	count(tally, found, json_peek_text(record, "run_id"));
}

static int read_log(const struct settings *settings, struct tally *tally, struct error *err)
{
	autoclosereader struct audit_reader reader = { 0 };
	struct state state;
	int more;

	TRY(state_open(&state, err));
	TRY(audit_reader_open(&state, &reader, err));
	while ((more = audit_reader_next(&reader, err)) > 0) {
		json_auto_t *record = audit_reader_record(&reader, "egress");

		if (record &&
		    audit_record_matches(record, settings->since, INT64_MAX, settings->task))
			take_record(tally, record);
	}
	return more;
}

static int by_requests(const void *left, const void *right)
{
	const struct suggestion *one = left;
	const struct suggestion *other = right;

	if (one->requests != other->requests)
		return one->requests > other->requests ? -1 : 1;
	return strcmp(one->rule, other->rule);
}

static void print_line(const struct suggestion *one)
{
	printf("%-47s # %s in %s%s%s\n",
	       pool_format("%s%s = %s", one->caution ? "# " : "", one->key, one->rule),
	       text_counted(one->requests, "request"),
	       text_counted((int64_t)json_object_size(one->runs), "run"), one->caution ? "; " : "",
	       one->caution ? one->caution : "");
}

static int suggest_main(const char *const *words, struct error *err)
{
	struct settings settings = { clock_calendar() - DEFAULT_SPAN };
	json_auto_t *index = json_object();
	json_auto_t *all = json_array();
	struct tally tally = { .places = index };

	TRY(subcommand_parse(&subcommand_suggest, &settings, words, NULL, err));
	if (getifaddrs(&tally.interfaces) < 0)
		return fail_errno(err, "cannot list this machine's own addresses");

	int result = read_log(&settings, &tally, err);

	freeifaddrs(tally.interfaces);
	TRY(result);
	SORT(tally.list, by_requests);
	FOR_EACH (one, tally.list) {
		json_array_append_new(all, json_pack("{ss ss sI sI sb}", "key", one->key, "rule",
						     one->rule, "requests", one->requests, "runs",
						     (json_int_t)json_object_size(one->runs),
						     "public", !one->caution));
		if (!settings.json)
			print_line(one);
	}
	if (settings.json)
		json_print(all);
	if (tally.unnamed)
		say("%s went to hosts past the limit on how many are told apart",
		    text_counted(tally.unnamed, "more request"));
	say("%s since %.10s",
	    tally.list.count ? "keep only the hosts that you trust: these are what tasks asked for"
			     : "no task has asked for an unlisted host",
	    clock_stamp(settings.since).text);
	return 0;
}

const struct subcommand subcommand_suggest = {
	"suggest", "[OPTIONS]",	 "Turn the unlisted hosts in the log into lines for a policy",
	options,   suggest_main,
};
