/* cordon inspect: all that is known of some tasks. */
#include "base/say.h"
#include "cli/commands.h"
#include "task/listing.h"

static const struct option options[] = {
	{ "json", NULL, "print JSON, as it does anyway", option_set_switch },
	{ 0 },
};

static json_t *describe(const struct task *task)
{
	static const char *const copied[] = { "ended",	"detached", "tty",   "policy_rev",
					      "policy", "limits",   "usage", "error" };
	json_t *entry = listing_describe(task);
	const char *base = json_get_text(json_object_get(task->facts, "worktree"), "base");

	for (size_t i = 0; i < COUNT(copied); i++) {
		json_t *fact = json_object_get(task->facts, copied[i]);

		json_object_set(entry, copied[i], fact ? fact : json_null());
	}
	json_object_set_new(entry, "base", json_text(base));
	json_object_set_new(entry, "in_place",
			    json_boolean(!task_has_worktree(task) && !task_lacks_workspace(task)));
	return entry;
}

static int inspect_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	strings names = { 0 };
	struct state state;
	bool json;

	TRY(subcommand_parse_task(&subcommand_inspect, &json, words, 1, SIZE_MAX, &names, err));
	TRY(state_open(&state, err));
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_find(&state, *name, &task, err) < 0)
			complain_of(err);
		else
			json_array_append_new(entries, describe(&task));
	}
	json_print(entries);
	return json_array_size(entries) == names.count ? 0 : STATUS_FAILED;
}

const struct subcommand subcommand_inspect = {
	"inspect", "TASK...",	 "Print tasks' state, policy, limits and usage as JSON",
	options,   inspect_main,
};
