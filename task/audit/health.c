#include "task/audit/health.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "common/process_id.h"

#include <unistd.h>

#define NEWEST_PART ((off_t)MIB(2))
#define CHECK_INTERVAL HOURS(24)

const char *audit_health_fault(const struct state *state)
{
	struct audit_verdict verdict;
	struct error err;

	if (audit_verify_newest(state, NEWEST_PART, &verdict, &err) < 0)
		return pool_copy(err.text);
	if (verdict.fault || verdict.size <= NEWEST_PART)
		return verdict.fault;

	json_auto_t *checked = state_load(state, AUDIT_CHECKED);

	return json_get_text(checked, "fault");
}

static const char *this_boot(void)
{
	const char *realm = process_realm();

	return pool_slice(realm, strcspn(realm, "/"));
}

void audit_health_remember(const struct state *state, const struct audit_verdict *verdict)
{
	struct error ignored;

	if (verdict->size <= NEWEST_PART)
		unlinkat(state->folder, AUDIT_CHECKED, 0);
	else
		state_store(state, AUDIT_CHECKED,
			    json_pack("{ss ss so}", "ts", clock_stamp(clock_calendar()).text,
				      "boot", this_boot(), "fault", json_text(verdict->fault)),
			    &ignored);
}

void audit_health_refresh(const struct state *state)
{
	json_auto_t *checked = state_load(state, AUDIT_CHECKED);
	struct audit_verdict verdict;
	struct error ignored;
	int64_t then;

	if (text_equal(json_peek_text(checked, "boot"), this_boot()) &&
	    clock_from_stamp(json_peek_text(checked, "ts"), &then) &&
	    clock_calendar() - then < CHECK_INTERVAL)
		return;
	if (audit_verify(state, NULL, &verdict, &ignored) == 0)
		audit_health_remember(state, &verdict);
}
