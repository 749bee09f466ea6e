#include "task/network/egress_log.h"

#include "base/clock.h"
#include "base/text.h"
#include "task/audit/audit.h"

/* It doubles each time, so that the counts of a task of any length take few lines. */
#define FIRST_FLUSH_INTERVAL SECONDS(10)

enum { HTTPS_PORT = 443 };

static bool is_routine(const struct egress_log *log, const struct egress_event *event)
{
	return text_same(event->host, log->routine_host) && event->port == HTTPS_PORT &&
	       event->reason == REASON_NOT_ALLOWED;
}

static int write_event(struct egress_log *log, const struct egress_event *event, int64_t count,
		       struct error *err)
{
	bool by_rule = event->reason == REASON_ALLOW_RULE || event->reason == REASON_DENY_RULE;
	bool has_detail = !by_rule && event->detail[0];
	struct address_text address = address_format(&event->address);

	if (event->reason == REASON_UNREACHABLE)
		return 0;

	json_auto_t *record = audit_record(
		"egress", log->run_id,
		json_pack("{so si ss ss so* so* ss* so* so* ss}", "host", json_text(event->host),
			  "port", event->port, "decision", reason_decision(event->reason), "reason",
			  reason_name(event->reason), "rule",
			  by_rule && event->detail[0] ? json_text(event->detail) : NULL, "detail",
			  has_detail ? json_text(event->detail) : NULL, "address",
			  address.text[0] ? address.text : NULL, "chained",
			  event->chained ? json_true() : NULL, "count",
			  count ? json_integer(count) : NULL, "task", log->task));

	TRY(audit_append(log->state, record, err));
	if (!is_routine(log, event))
		refusals_announce(&log->refusals, event, record);
	return 0;
}

static int flush_tally(struct egress_log *log, struct egress_tally *tally, struct error *err)
{
	int64_t count = tally->unlogged;

	tally->unlogged = 0;
	return count ? write_event(log, &tally->first, count, err) : 0;
}

int64_t egress_log_due(const struct egress_log *log)
{
	return log->has_counts ? log->next_flush : NO_DEADLINE;
}

int egress_log_flush(struct egress_log *log, struct error *err)
{
	log->has_counts = false;
	for (size_t i = 0; i < LEDGER_COUNT; i++) {
		FOR_EACH (tally, log->ledgers[i].hosts)
			TRY(flush_tally(log, tally, err));
		TRY(flush_tally(log, &log->ledgers[i].others, err));
	}
	return 0;
}

static enum ledger ledger_for(enum reason reason)
{
	if (reason == REASON_REPORTED || reason == REASON_UNREACHABLE)
		return reason == REASON_REPORTED ? LEDGER_REPORTED : LEDGER_UNREACHABLE;
	return reason_permits(reason) ? LEDGER_PERMITTED : LEDGER_REFUSED;
}

static struct egress_tally *find_tally(struct egress_ledger *ledger,
				       const struct egress_event *event)
{
	FOR_EACH (tally, ledger->hosts)
		if (tally->first.port == event->port && tally->first.reason == event->reason &&
		    text_equal(tally->first.host, event->host))
			return tally;
	return NULL;
}

static void count(struct egress_log *log, struct egress_tally *tally)
{
	tally->unlogged++;
	if (log->has_counts)
		return;
	log->has_counts = true;
	log->flush_interval = log->flush_interval ? 2 * log->flush_interval : FIRST_FLUSH_INTERVAL;
	log->next_flush = clock_now() + log->flush_interval;
}

int egress_log_event(struct egress_log *log, const struct egress_event *event, struct error *err)
{
	struct egress_ledger *ledger = &log->ledgers[ledger_for(event->reason)];
	struct egress_tally *tally = find_tally(ledger, event);

	for (size_t i = 0; i < COUNT(log->probe_names) && ledger == &log->ledgers[LEDGER_REFUSED];
	     i++)
		if (log->probe_names[i] && text_equal(event->host, log->probe_names[i]))
			return 0;
	if (is_routine(log, event)) {
		TRY(write_event(log, event, 0, err));
		log->routine_host = NULL;
		return 0;
	}
	/* The agent has had its turn, as when the host is allowed at first. */
	if (text_same(event->host, log->routine_host))
		log->routine_host = NULL;
	if (ledger == &log->ledgers[LEDGER_REFUSED])
		refusals_count(&log->refusals);
	if (!tally && ledger->hosts.count < EGRESS_HOSTS_MOST) {
		APPEND(ledger->hosts, (struct egress_tally){ *event });
		return write_event(log, event, 0, err);
	}
	if (!tally) {
		ledger->others.first = (struct egress_event){ event->reason, .host = "*" };
		count(log, &ledger->others);
		return 0;
	}
	if (++ledger->repeats <= EGRESS_REPEATS_MOST)
		return write_event(log, event, 0, err);
	count(log, tally);
	return 0;
}
