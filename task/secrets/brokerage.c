#include "task/secrets/brokerage.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "common/program.h"
#include "policy/plan/certificates.h"
#include "policy/plan/identity.h"
#include "policy/policy.h"
#include "task/audit/audit.h"

#include <poll.h>

#define BROKER_WAIT SECONDS(60)

enum {
	/* Of those that pass, and apart from them of those that are refused. */
	RECORDS_MOST = 100000,
	COUNTED_A_RECORD = 1000,
	REFUSALS_SHOWN_MOST = 10,
	EVENTS_A_TURN = 64,
};

static json_t *describe_site(const struct rule *site, secret_values values)
{
	const char *authorities = certificates_of_caller();

	FOR_EACH (value, values)
		if (value->secret->authorities &&
		    rules_find(value->secret->hosts, &site->host, site->port))
			authorities = value->secret->authorities;
	return json_pack("{ss so}", "host", site->text, "ca", json_bytes(authorities));
}

static json_t *describe_secret(const struct secret_value *value)
{
	const struct secret *secret = value->secret;
	strings permits[2] = { { 0 } };
	strings hosts = { 0 };

	FOR_EACH (rule, secret->hosts)
		APPEND(hosts, rule->text);
	FOR_EACH (permit, secret->permits)
		APPEND(permits[permit->anonymous], permit->text);
	return json_pack("{ss ss so so so so}", "name", secret->name, "placeholder",
			 value->placeholder, "hosts", json_byte_list(hosts), "headers",
			 json_byte_list(secret->headers), "permits", json_byte_list(permits[false]),
			 "anonymous", json_byte_list(permits[true]));
}

static int write_order(const struct brokerage *brokerage)
{
	struct owner id = identity_choose().host;
	json_auto_t *order =
		json_pack("{ss si sI sI s[] s[]}", "runner", RUNNER, "parent", getpid(), "uid",
			  (json_int_t)id.uid, "gid", (json_int_t)id.gid, "sites", "secrets");
	autoclose int file = open_memory_file("", 0);

	FOR_EACH (site, brokerage->sites)
		json_array_append_new(json_object_get(order, "sites"),
				      describe_site(site, brokerage->values));
	FOR_EACH (value, brokerage->values)
		json_array_append_new(json_object_get(order, "secrets"), describe_secret(value));
	if (file < 0 || json_dumpfd(order, file, JSON_COMPACT) < 0 || lseek(file, 0, SEEK_SET) < 0)
		return -1;
	return take_fd(&file);
}

/* With none of the caller's variables and streams. */
static _Noreturn void become_broker(const char *program, int order, int supervisor, int proxy)
{
	struct broker_greeting greeting = { 0 };

	supervisor = fcntl(supervisor, F_DUPFD_CLOEXEC, BROKER_PROXY_FD + 1);
	proxy = fcntl(proxy, F_DUPFD_CLOEXEC, BROKER_PROXY_FD + 1);
	if (setsid() >= 0 && dup2(order, STDIN_FILENO) >= 0 &&
	    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) >= 0 &&
	    dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 &&
	    dup2(supervisor, BROKER_SUPERVISOR_FD) >= 0 && dup2(proxy, BROKER_PROXY_FD) >= 0 &&
	    close_range(BROKER_PROXY_FD + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
		execve(program, (char *const *)ARGUMENTS(BROKER_PROGRAM), (char *[]){ NULL });
	error_set(&greeting.trouble, STATUS_FAILED, errno, "cannot run %s", program);
	error_advise(&greeting.trouble, "install it beside cordon");
	channel_send(supervisor, &greeting, sizeof greeting);
	_exit(STATUS_FAILED);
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

	const char *program = program_beside(BROKER_PROGRAM, err);

	if (!program)
		return -1;

	autoclose int order = write_order(brokerage);
	autoclose int supervisor = -1;
	autoclose int proxy = -1;

	if (order < 0 || channel_open(&brokerage->channel, &supervisor) < 0 ||
	    channel_open(&brokerage->proxys_end, &proxy) < 0 || (brokerage->pid = fork()) < 0)
		return fail_errno(err, "cannot start the broker");
	if (brokerage->pid == 0)
		become_broker(program, order, supervisor, proxy);
	return 0;
}

int brokerage_await(struct brokerage *brokerage, const char **authority, struct error *err)
{
	struct broker_greeting greeting;

	*authority = NULL;
	if (brokerage->channel < 0)
		return 0;
	if (poll(&(struct pollfd){ .fd = brokerage->channel, .events = POLLIN }, 1, BROKER_WAIT) !=
		    1 ||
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
		struct broker_value message = { (uint32_t)(value - brokerage->values.items) };

		text_copy(message.text, sizeof message.text, value->bytes);

		int sent = channel_send(brokerage->channel, &message, sizeof message);

		explicit_bzero(&message, sizeof message);
		if (sent < 0)
			return fail_errno(err, "the broker is gone");
	}
	return 0;
}

/* The broker reads hostile bytes, so its word is checked like anybody's. */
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

static void remember_refusal(struct brokerage *brokerage, const struct broker_event *event)
{
	char line[512] = "";

	text_append(line, sizeof line, "%s %s%.100s (%s)",
		    event->method[0] ? event->method : "a request to",
		    brokerage->sites.items[event->site].host.name, event->path, event->detail);
	FOR_EACH (known, brokerage->refusals)
		if (text_equal(*known, line))
			return;
	if (brokerage->refusals.count <= REFUSALS_SHOWN_MOST)
		APPEND(brokerage->refusals, brokerage->refusals.count < REFUSALS_SHOWN_MOST
						    ? pool_copy(line)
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
	if (is_refusal)
		remember_refusal(brokerage, event);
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
		if (brokerage->pid)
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
	struct pollfd more = { .fd = brokerage->channel, .events = POLLIN };

	for (int taken = 1; hear(brokerage) && taken < EVENTS_A_TURN && poll(&more, 1, 0) == 1;
	     taken++)
		;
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
