/* What a repeat tells the user, who has typed none of it this time. */
#include "cli/repeat.h"

#include "base/say.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/string_list.h"
#include "task/audit/reader.h"
#include "worktree/lists.h"

/* The lines of a policy that open nothing. Any other is shown, so no new option can be missed. */
#define OPENS_NOTHING                                                                        \
	"secret.* hide deny protect timeout idle-timeout memory cpus pids-limit disk-limit " \
	"ulimit shm-size hostname chdir tmpfs probe-path canary seccomp platform setup-key " \
	"no-proxy"

enum { LINE_WIDTH = 2000 };

/* --dry-run prints what a run only says. */
static void tell(const struct repeat *repeat, const char *text)
{
	if (repeat->is_dry)
		puts(text_printable(text));
	else
		say("%s", text);
}

static const char *key_of(const char *line)
{
	return pool_slice(line, strcspn(line, " "));
}

/* A line for each key, whose lines are neighbours. */
static void show_grants(const struct repeat *repeat, strings lines)
{
	strings earlier = strings_sorted(repeat->last.policy);
	const char *shown = NULL;
	const char *last_key = NULL;

	FOR_EACH (line, lines) {
		const char *key = key_of(*line);
		const char *value =
			pool_format("%s%s", text_after(*line + strlen(key), " = ") ?: "",
				    strings_contain(earlier, *line) ? "" : " (new)");

		if (name_matches(key, OPENS_NOTHING))
			continue;
		if (shown && text_equal(key, last_key) && strlen(shown) < LINE_WIDTH) {
			shown = pool_format("%s, %s", shown, value);
			continue;
		}
		if (shown)
			tell(repeat, shown);
		shown = pool_format("  %s: %s", key, value);
		last_key = key;
	}
	tell(repeat, shown ?: "  no host, share or variable is allowed");
}

static void add_grants(const json_t *record, strings allowed, strings *flags)
{
	const char *key = json_get_flag(record, "private") ? "allow-private" : "allow";

	FOR_EACH (rule, json_get_texts(record, "rules"))
		if (!strings_contain(allowed, pool_format("%s = %s", key, *rule)))
			APPEND(*flags, pool_format("--%s %s", key, text_shell_word(*rule)));
	FOR_EACH_ELEMENT (port, json_object_get(record, "host_ports"))
		if (!strings_contain(allowed,
				     pool_format("host-port = %lld", json_integer_value(port))))
			APPEND(*flags, pool_format("--host-port %lld", json_integer_value(port)));

	json_int_t inner = json_get_number(record, "inner_port", 0);

	if (inner && !list_has_match(allowed, pool_format("publish?=*[!0-9]%lld", inner)))
		APPEND(*flags, pool_format("-p %lld", inner));
}

static void show_live_grants(const struct repeat *repeat, strings lines)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	autoclosereader struct audit_reader reader = { 0 };
	strings allowed = strings_sorted(lines);
	strings flags = { 0 };

	if (state_open(&state, IGNORED) < 0 || audit_reader_open(&state, &reader, IGNORED) < 0)
		return;
	while (audit_reader_next(&reader, IGNORED) > 0) {
		json_auto_t *record = audit_reader_record(&reader, "allow")
					      ?: audit_reader_record(&reader, "port");

		if (record &&
		    audit_record_matches(record, repeat->last.time, INT64_MAX, repeat->task))
			add_grants(record, allowed, &flags);
	}
	if (flags.count)
		tell(repeat,
		     pool_format(
			     "what was allowed while it ran was for that run; to keep it, add %s",
			     text_join(strings_sorted(flags), " ")));
}

void repeat_show(const struct repeat *repeat, const struct policy *policy)
{
	strings lines = policy_describe(policy);

	tell(repeat, pool_format("repeating in %s: %s", repeat->next.directory,
				 kept_line_text(&repeat->next)));
	show_grants(repeat, lines);
	show_live_grants(repeat, lines);
}
