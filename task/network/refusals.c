#include "task/network/refusals.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/child.h"
#include "common/wait.h"
#include "task/notify.h"

#include <inttypes.h>
#include <stdio.h>

/* In the task's folder: "RUN_ID COUNT". It is overwritten, as a flood must not grow the journal. */
#define COUNT_FILE "refusals"
#define END_WAIT SECONDS(2)

/* Above a record whose host, rule and task are all at their longest. */
enum { RECORD_MOST = 4096 };

void refusals_count(struct refusals *refusals)
{
	const struct task *task = refusals->task;
	int anew = refusals->count++ ? 0 : O_TRUNC;
	autoclose int file =
		open_without_links(task->folder, COUNT_FILE, O_WRONLY | O_CREAT | anew, 0600);

	if (file >= 0)
		dprintf(file, "%s %" PRId64 "\n", task->record.run_id, refusals->count);
}

int64_t refusals_of(const struct task *task)
{
	strings words = text_words(read_file(task->folder, COUNT_FILE, KIB(1), NULL) ?: "");
	uint64_t count;

	return words.count == 2 && text_same(words.items[0], task->record.run_id) &&
			       text_to_number(words.items[1], INT64_MAX, &count)
		       ? (int64_t)count
		       : 0;
}

static void run_command(const struct refusals *refusals, const json_t *record)
{
	struct host_text rule = rule_for(json_peek_text(record, "host"),
					 (uint16_t)json_get_number(record, "port", 0));
	const struct notice notice = {
		.option = "on-refuse",
		.kind = "on_refuse",
		.command = refusals->command,
		.record = record,
		.variables = ARGUMENTS(pool_format("CORDON_TASK=%s", refusals->task->name),
				       pool_format("CORDON_REFUSED=%s", rule.text)),
	};
	struct error err;

	if (notify(refusals->task->state, &notice, &err) < 0)
		*refusals->trouble = err;
}

/* It may outlive the run, so it keeps none of the caller's pipes and none of the task's. */
static _Noreturn void be_notifier(const struct refusals *refusals, int channel)
{
	const int kept[] = { channel, refusals->task->state->folder };
	char line[RECORD_MOST];
	ssize_t size;

	if (process_detach(kept, COUNT(kept)) < 0 || chdir("/") < 0 ||
	    spawn_settle("cordon-notify", IGNORED) < 0)
		_exit(1);
	signals_reset();
	while ((size = recv(channel, line, sizeof line, 0)) > 0) {
		json_auto_t *record = json_loadb(line, (size_t)size, 0, NULL);

		run_command(refusals, record);
	}
	_exit(0);
}

static int start_notifier(struct refusals *refusals)
{
	autoclose int ours = -1;
	autoclose int theirs = -1;

	refusals->trouble = refusals->trouble ?: child_share(sizeof *refusals->trouble);
	if (!refusals->trouble || channel_open(&ours, &theirs) < 0)
		return -1;

	pid_t child = fork();

	TRY(child);
	if (child == 0)
		be_notifier(refusals, theirs);
	refusals->notifier = child;
	refusals->channel = take_fd(&ours);
	return 0;
}

/* The task chose the name, and the command may well put it on a command line. */
static bool is_about_a_host(const struct egress_event *event)
{
	struct host host;

	return (event->reason == REASON_NOT_ALLOWED || event->reason == REASON_DENY_RULE ||
		event->reason == REASON_ADDRESS_GUARD) &&
	       event->host[0] != '-' && host_parse(event->host, strlen(event->host), &host);
}

void refusals_announce(struct refusals *refusals, const struct egress_event *event,
		       const json_t *record)
{
	if (!refusals->command || !is_about_a_host(event) ||
	    texts_contain(refusals->hosts.items, refusals->hosts.count, event->host))
		return;
	if (refusals->hosts.count == ON_REFUSE_HOSTS_MOST) {
		refusals->has_left_some_out = true;
		return;
	}
	APPEND(refusals->hosts, pool_copy(event->host));

	const char *line = json_line(record);

	/* The channel has room for all that there can be. */
	if (!line || (!refusals->notifier && start_notifier(refusals) < 0) ||
	    send(refusals->channel, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		complain("cannot run the on-refuse command for %s: %s", event->host,
			 strerror(errno));
}

void refusals_end(struct refusals *refusals)
{
	if (!refusals->notifier)
		return;

	autoclose int handle = process_open(refusals->notifier);
	autoclose int channel = take_fd(&refusals->channel);

	/* To close it is not enough while another fork of the supervisor has it too. */
	shutdown(channel, SHUT_WR);
	if (wait_readable(handle, END_WAIT))
		process_wait(refusals->notifier);
	else
		say("the on-refuse command goes on in the background");
	refusals->notifier = 0;

	struct error trouble = *refusals->trouble;

	error_end_texts(&trouble);
	if (trouble.status)
		complain_of(&trouble);
	if (refusals->has_left_some_out)
		say("the on-refuse command was told of the first %d hosts only; 'cordon audit "
		    "--refused --task %s' has all",
		    ON_REFUSE_HOSTS_MOST, refusals->task->name);
}
