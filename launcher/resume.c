/* cordon resume: ends a drain. */
#include "core/audit.h"
#include "core/say.h"
#include "core/user.h"
#include "launcher/subcommand.h"
#include "probes/drain.h"

static const struct option options[] = { { 0 } };

static int resume_main(const char *const *words, struct error *err)
{
	struct state state;

	TRY(subcommand_parse(&subcommand_resume, NULL, words, NULL, err));
	TRY(state_open(&state, err));

	json_auto_t *drain = drain_record(&state);

	if (!drain) {
		say("the queue is not drained");
		return 0;
	}
	/* The log first: a drain must not end without a trace. */
	TRY(audit(&state, "resume", json_get_text(drain, "run_id"),
		  json_pack("{ss sI}", "user", caller()->name, "uid", (json_int_t)caller()->id.uid),
		  err));
	TRY(drain_end(&state, err));
	say("resumed; each run probes its walls again");
	return 0;
}

const struct subcommand subcommand_resume = {
	"resume", "", "Let tasks start again after a wall has failed", options, resume_main,
};
