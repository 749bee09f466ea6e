/*
 * cordon-broker holds a task's brokered secrets, and puts them into the requests that their rules
 * permit. It parses the task's bytes and the servers', so it first gives up everything: it can open
 * no file, make no socket and start no process. Its connections are handed to it by the proxy.
 */
#include "base/channel.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "helpers/broker/authority.h"
#include "helpers/broker/session.h"
#include "seccomp/filter.h"

#include <poll.h>
#include <unistd.h>

#define AUTHORITIES_MOST MIB(16)

enum { SESSIONS_MOST = 1024, SPARE_DESCRIPTORS = 16 };

enum { SUPERVISOR, PROXY, FIRST_SESSION };

static struct broker broker;
static struct {
	struct session *session;
	bool is_busy;
} slots[SESSIONS_MOST];
static size_t slots_used;
static size_t sessions_most;
static struct pollfd watched[FIRST_SESSION + 2 * SESSIONS_MOST];

static const char *read_usual_authorities(void)
{
	strings texts = { 0 };

	FOR_EACH (file, broker.order.usual_authorities)
		APPEND(texts, read_file(AT_FDCWD, *file, AUTHORITIES_MOST, NULL) ?: "");
	return text_join(texts, "\n");
}

static int read_authorities(struct site *site, struct error *err)
{
	const char *file = site->authorities_file;

	for (const struct site *earlier = broker.order.sites.items; earlier < site; earlier++)
		if (text_same(earlier->authorities_file, file))
			site->authorities = earlier->authorities;
	if (!site->authorities)
		site->authorities = file ? read_file(AT_FDCWD, file, AUTHORITIES_MOST, NULL)
					 : read_usual_authorities();
	if (!site->authorities)
		return fail_errno(err, "cannot read %s", file);
	if (file && !strstr(site->authorities, "CERTIFICATE-----"))
		return fail(err, "%s has no PEM certificate", file);
	return 0;
}

static int start(struct broker_greeting *greeting, struct error *err)
{
	TRY(broker_order_read(ORDER_FD, &broker.order, err));
	FOR_EACH (site, broker.order.sites)
		if (read_authorities(site, err) < 0)
			return fail_advising(
				err, "the secret's ca names the authorities that vouch for %s",
				site->rule.host.name);
	TRY(tls_contexts_make(&broker.tls, err));
	sessions_most = helper_connection_limit(SESSIONS_MOST, SPARE_DESCRIPTORS);
	TRY(helper_drop_privileges(broker.order.id, err));
	TRY(syscall_filter_load(FILTER_BROKER, err));
	return authority_equip(&broker.order, broker.tls.server, greeting, err);
}

static void take_values(void)
{
	static struct broker_value value;

	do {
		if (channel_receive(BROKER_SUPERVISOR_FD, &value, sizeof value) < 0 ||
		    value.secret >= broker.order.credentials.count)
			_exit(0);

		struct credential *credential = &broker.order.credentials.items[value.secret];

		credential->value = pool_copy(value.text);
		if (!value.is_dummy)
			substitutions_add_forms(&broker.order.substitutions, slice_of(value.text),
						slice_of(credential->placeholder));
	} while (poll(&watched[SUPERVISOR], 1, 0) == 1);
	/* While the command starts. */
	FOR_EACH (site, broker.order.sites)
		site_load_trust(&broker.order, site);
}

static void take_connection(void)
{
	static struct handover handover;
	int fds[HANDOVER_DESCRIPTORS];

	if (channel_receive_with(BROKER_PROXY_FD, &handover, sizeof handover, fds, COUNT(fds)) < 0)
		_exit(0);
	if (slots_used == sessions_most) {
		session_turn_away(&handover, fds);
		return;
	}
	slots[slots_used].session = session_open(&broker, &handover, fds);
	slots[slots_used++].is_busy = true;
}

static struct pollfd watch_link(const struct link *link)
{
	return (struct pollfd){ .fd = link->wants ? link->fd : -1, .events = link->wants };
}

static void await_events(void)
{
	int64_t deadline = NO_DEADLINE;

	watched[SUPERVISOR] = (struct pollfd){ .fd = BROKER_SUPERVISOR_FD, .events = POLLIN };
	watched[PROXY] = (struct pollfd){ .fd = BROKER_PROXY_FD, .events = POLLIN };
	for (size_t i = 0; i < slots_used; i++) {
		const struct session *session = slots[i].session;
		int64_t wake = slots[i].is_busy ? 0 : session->deadline;

		watched[FIRST_SESSION + 2 * i] = watch_link(&session->client);
		watched[FIRST_SESSION + 2 * i + 1] = watch_link(&session->server);
		deadline = wake < deadline ? wake : deadline;
	}
	if (poll(watched, FIRST_SESSION + 2 * slots_used, clock_until(deadline)) < 0 &&
	    errno != EINTR)
		_exit(STATUS_FAILED);
}

static void advance_sessions(void)
{
	int64_t now = clock_now();
	size_t kept = 0;

	for (size_t i = 0; i < slots_used; i++) {
		struct session *session = slots[i].session;
		const struct pollfd *own = &watched[FIRST_SESSION + 2 * i];

		if (slots[i].is_busy || own[0].revents || own[1].revents ||
		    now >= session->deadline)
			slots[i].is_busy = session_advance(session);
		if (session->stage == SESSION_CLOSED)
			session_free(session);
		else
			slots[kept++] = slots[i];
	}
	slots_used = kept;
}

int main(void)
{
	static struct broker_greeting greeting;

	helper_begin(BROKER_PROGRAM);

	int started = start(&greeting, &greeting.trouble);

	if (channel_send(BROKER_SUPERVISOR_FD, &greeting, sizeof greeting) < 0 || started < 0)
		_exit(STATUS_FAILED);
	for (;;) {
		await_events();
		/* First, as the command is started only once they have been sent. */
		if (watched[SUPERVISOR].revents)
			take_values();
		advance_sessions();
		if (watched[PROXY].revents)
			take_connection();
	}
}
