#include "task/secrets/brokerage.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "common/string_list.h"
#include "common/wait.h"
#include "policy/plan/certificates.h"
#include "policy/plan/identity.h"
#include "policy/policy.h"
#include "task/audit/audit.h"

#include <signal.h>

#define BROKER_WAIT SECONDS(60)

enum {
	/* Of those that pass, and apart from them of those that are refused. */
	RECORDS_MOST = 100000,
	COUNTED_A_RECORD = 1000,
	REFUSALS_SHOWN_MOST = 10,
	EVENTS_A_TURN = 64,
};

/* NULL for a host of passive secrets alone, or of no TLS. */
static const char *authorities_of(const struct rule *site, secret_values values)
{
	const char *file = NULL;

	FOR_EACH (value, values) {
		const struct secret *secret = value->secret;

		if (!rules_find(secret->hosts, &site->host, site->port) ||
		    secret_host_is_plain(site))
			continue;
		if (secret->authorities || (!file && !secret->is_passive))
			file = secret->authorities ?: certificates_of_caller();
	}
	return file;
}

static int write_order(const struct brokerage *brokerage, const struct policy *policy,
		       struct error *err)
{
	struct order order = { .id = identity_choose().host };

	FOR_EACH (site, brokerage->sites) {
		const char *file = authorities_of(site, brokerage->values);

		APPEND(order.sites, (struct site){ .rule = *site, .authorities_file = file });
		if (!file && !order.usual_authorities.count)
			order.usual_authorities = certificates_files(policy->variables);
	}
	FOR_EACH (value, brokerage->values)
		APPEND(order.credentials,
		       (struct credential){ .name = value->secret->name,
					    .placeholder = value->placeholder,
					    .hosts = value->secret->hosts,
					    .headers = value->secret->headers,
					    .permits = value->secret->permits,
					    .is_passive = value->secret->is_passive });
	return broker_order_write(&order, err);
}

int brokerage_start(struct brokerage *brokerage, const struct policy *policy, secret_values values,
		    struct error *err)
{
	FOR_EACH (value, values)
		if (value->placeholder)
			APPEND(brokerage->values, *value);
	if (!brokerage->values.count)
		return 0;
	brokerage->sites = policy->network.rules.brokered;

	autoclose int order = write_order(brokerage, policy, err);
	autoclose int supervisor = -1;
	autoclose int proxy = -1;

	TRY(order);
	if (channel_open(&brokerage->channel, &supervisor) < 0 ||
	    channel_open(&brokerage->proxys_end, &proxy) < 0)
		return fail_errno(err, "cannot start the broker");

	const struct spawn how = { DESCRIPTORS(-1, -1, -1, order, supervisor, proxy),
				   .death_signal = SIGKILL };

	TRY(brokerage->pid = program_start_own(BROKER_PROGRAM, how, err));
	return 0;
}

int brokerage_await(struct brokerage *brokerage, const char **authority, struct error *err)
{
	struct broker_greeting greeting;

	*authority = NULL;
	if (brokerage->channel < 0)
		return 0;
	if (!wait_readable(brokerage->channel, BROKER_WAIT) ||
	    channel_receive(brokerage->channel, &greeting, sizeof greeting) < 0)
		return fail(err, "the broker did not start; running " BROKER_PROGRAM
				 " by hand shows a missing library");
	greeting.authority[sizeof greeting.authority - 1] = '\0';
	error_end_texts(&greeting.trouble);
	*err = greeting.trouble;
	*authority = pool_copy(greeting.authority);
	return err->status ? -1 : 0;
}

int brokerage_give_values(const struct brokerage *brokerage, struct error *err)
{
	FOR_EACH (value, brokerage->values) {
		struct broker_value message = { .secret =
							(uint32_t)(value - brokerage->values.items),
						.is_dummy = value_is_dummy(value) };

		text_copy(message.text, sizeof message.text, value->bytes);

		int sent = channel_send(brokerage->channel, &message, sizeof message);

		explicit_bzero(&message, sizeof message);
		if (sent < 0)
			return fail_errno(err, "the broker is gone");
	}
	return 0;
}

/* The broker reads hostile bytes, so what it sends is checked too. */
static int receive_event(const struct brokerage *brokerage, struct broker_event *event)
{
	TRY(channel_receive(brokerage->channel, event, sizeof *event));
	event->method[sizeof event->method - 1] = '\0';
	event->path[sizeof event->path - 1] = '\0';
	event->detail[sizeof event->detail - 1] = '\0';
	return (unsigned)event->outcome < OUTCOME_COUNT && event->site < brokerage->sites.count
		       ? 0
		       : -1;
}

static int log_event(const struct brokerage *brokerage, const struct broker_event *event,
		     struct error *err)
{
	const struct outcome_row *outcome = &broker_outcomes[event->outcome];
	const struct rule *site = &brokerage->sites.items[event->site];
	json_t *names = json_array();

	for (size_t i = 0; i < brokerage->values.count; i++)
		if (event->secrets >> i & 1)
			json_array_append_new(names,
					      json_string(brokerage->values.items[i].secret->name));
	return audit(brokerage->log->state, "broker", brokerage->log->run_id,
		     json_pack("{ss so so ss si so ss ss so*}", "task", brokerage->log->task,
			       "secrets", names, "method", json_text(event->method), "host",
			       site->host.name, "port", site->port, "path", json_text(event->path),
			       "decision", outcome->status ? "deny" : "allow", "reason",
			       outcome->reason, "detail",
			       event->detail[0] ? json_text(event->detail) : NULL),
		     err);
}

static int log_count(const struct brokerage *brokerage, const char *decision, int64_t *unlogged,
		     struct error *err)
{
	json_int_t count = *unlogged;

	*unlogged = 0;
	return count ? audit(brokerage->log->state, "broker", brokerage->log->run_id,
			     json_pack("{ss s[] ss ss si ss ss ss sI}", "task",
				       brokerage->log->task, "secrets", "method", "*", "host", "*",
				       "port", 0, "path", "*", "decision", decision, "reason",
				       "counted", "count", count),
			     err)
		     : 0;
}

static void remember(struct brokerage *brokerage, const struct broker_event *event, strings *lines)
{
	char line[512] = "";

	text_append(line, sizeof line, "%s %s%.100s (%s)",
		    event->method[0] ? event->method : "a request to",
		    brokerage->sites.items[event->site].host.name, event->path, event->detail);
	if (lines->count <= REFUSALS_SHOWN_MOST && !texts_contain(lines->items, lines->count, line))
		APPEND(*lines, lines->count < REFUSALS_SHOWN_MOST ? pool_copy(line)
								  : "and more: see 'cordon audit'");
}

static int take_event(struct brokerage *brokerage, const struct broker_event *event,
		      struct error *err)
{
	bool is_refusal = broker_outcomes[event->outcome].status;
	__auto_type tally = is_refusal ? &brokerage->refused : &brokerage->passed;

	if (is_refusal &&
	    text_equal(event->path, brokerage->probe_path ? brokerage->probe_path : "-"))
		return 0;
	brokerage->is_used |= event->outcome == OUTCOME_USED;
	if (event->outcome == OUTCOME_WEBSOCKET)
		remember(brokerage, event, &brokerage->websockets);
	else if (is_refusal || event->detail[0])
		remember(brokerage, event, is_refusal ? &brokerage->refusals : &brokerage->hints);
	if (tally->logged++ < RECORDS_MOST)
		return log_event(brokerage, event, err);
	return ++tally->unlogged < COUNTED_A_RECORD
		       ? 0
		       : log_count(brokerage, is_refusal ? "deny" : "allow", &tally->unlogged, err);
}

/* Returns false once no more events can come. */
static bool hear(struct brokerage *brokerage)
{
	struct broker_event event;
	struct error err;

	if (receive_event(brokerage, &event) < 0) {
		if (brokerage->pid > 0)
			complain("the broker has ended, so the task has lost its secrets' hosts");
	} else if (take_event(brokerage, &event, &err) < 0) {
		complain("%s; the task has lost its secrets' hosts, as no use must go unlogged",
			 err.text);
	} else {
		return true;
	}
	process_end(&brokerage->pid);
	close_fd(&brokerage->channel);
	return false;
}

void brokerage_serve(struct brokerage *brokerage)
{
	for (int taken = 0; taken < EVENTS_A_TURN && wait_readable(brokerage->channel, 0); taken++)
		hear(brokerage);
}

void brokerage_tell(const struct brokerage *brokerage, bool is_troubled)
{
	/* A client that has gone on without its WebSocket has lost nothing. */
	strings refusals = CONCAT(brokerage->refusals.items,
				  brokerage->is_used ? NULL : brokerage->websockets.items);
	strings unused = { 0 };

	if (refusals.count)
		say("the broker refused %s", text_join(refusals, ", "));
	if (brokerage->hints.count)
		say("the broker passed on %s", text_join(brokerage->hints, ", "));
	FOR_EACH (value, brokerage->values)
		if (value->secret->is_passive)
			APPEND(unused, value->secret->name);
	/* It cannot see into TLS with another host, to which a placeholder may have gone. */
	if (is_troubled && unused.count && !brokerage->is_used && !refusals.count &&
	    !brokerage->hints.count)
		say("the task had a placeholder in %s, which no request brought to the broker; for "
		    "a "
		    "server of your own, export the agent's base URL, or hand the key in with -e "
		    "%s",
		    text_join(unused, ", "), unused.items[0]);
}

void brokerage_stop(struct brokerage *brokerage)
{
	struct error err;

	process_end(&brokerage->pid);
	close_fd(&brokerage->proxys_end);
	while (brokerage->channel >= 0 && hear(brokerage))
		;
	if (log_count(brokerage, "allow", &brokerage->passed.unlogged, &err) < 0 ||
	    log_count(brokerage, "deny", &brokerage->refused.unlogged, &err) < 0)
		complain_of(&err);
}
