#include "task/probing/history.h"

#include "common/string_list.h"
#include "task/audit/reader.h"
#include "task/probing/findings.h"
#include "task/probing/plan_rev.h"
#include "worktree/lists.h"

static const char *const compared[] = { "image", "runner", "policy_rev", "plan_rev" };

typedef void record_visitor(json_t *record, json_t *notes);

static int visit_records(const struct state *state, const char *kind, record_visitor *visit,
			 json_t *notes, struct error *err)
{
	autoclosereader struct audit_reader reader = { 0 };
	int more;

	TRY(audit_reader_open(state, &reader, err));
	while ((more = audit_reader_next(&reader, err)) > 0) {
		json_auto_t *record = audit_reader_record(&reader, kind);

		if (record)
			visit(record, notes);
	}
	return more;
}

static void note_run(json_t *record, json_t *notes)
{
	if (text_equal(json_peek_text(record, "action"), "run"))
		json_object_set(notes, "last", record);
}

int history_last_run(const struct state *state, json_t **record, struct error *err)
{
	json_auto_t *notes = json_object();

	TRY(visit_records(state, "sandbox_probe", note_run, notes, err));
	*record = json_incref(json_object_get(notes, "last"));
	return 0;
}

static void note_turns(json_t *record, json_t *notes)
{
	json_t *last_held = json_object_get(notes, "held");
	json_t *turns = json_object_get(notes, "turns");

	for (size_t i = 0; i < WALL_COUNT; i++) {
		const char *name = walls[i].name;
		const char *verdict = json_peek_text(record, name);
		json_t *turn = json_object_get(turns, name);

		if (text_equal(verdict, "held")) {
			json_object_set(last_held, name, record);
			json_object_set_new(turn, "holds_again", json_true());
		} else if (verdict_is_failure(verdict) &&
			   (!turn || json_get_flag(turn, "holds_again"))) {
			json_object_set_new(turns, name,
					    json_pack("{sO? sO sb}", "last_held",
						      json_object_get(last_held, name),
						      "first_failed", record, "holds_again",
						      false));
		}
	}
}

int history_turns(const struct state *state, json_t *turns, struct error *err)
{
	json_auto_t *notes = json_pack("{s{} sO}", "held", "turns", turns);

	return visit_records(state, "sandbox_probe", note_turns, notes, err);
}

/* `wanted` has a key for each revision whose lines are looked for. */
static void note_policy(json_t *record, json_t *wanted)
{
	const char *revision = json_peek_text(record, "policy_rev");

	if (json_object_get(wanted, revision))
		json_object_set(wanted, revision, json_object_get(record, "policy"));
}

static json_t *lines_only_in(strings lines, strings others)
{
	return json_texts(list_without(lines, strings_sorted(others)).items);
}

static void note_lines(json_t *changes, const char *key, strings old, strings new)
{
	json_object_set_new(changes, key,
			    json_pack("{so so}", "removed", lines_only_in(old, new), "added",
				      lines_only_in(new, old)));
}

int history_changes(const struct state *state, const json_t *before, const json_t *after,
		    json_t *changes, struct error *err)
{
	for (size_t i = 0; i < COUNT(compared); i++) {
		const char *from = json_peek_text(before, compared[i]);
		const char *to = json_peek_text(after, compared[i]);

		/* An older record has no plan_rev, which is no change. */
		if (from[0] && to[0] && !text_equal(from, to))
			json_object_set_new(changes, compared[i],
					    json_pack("{ss ss}", "from", from, "to", to));
	}
	if (json_object_get(changes, "policy_rev")) {
		const char *from = json_peek_text(before, "policy_rev");
		const char *to = json_peek_text(after, "policy_rev");
		json_auto_t *policies = json_pack("{sn sn}", from, to);

		TRY(visit_records(state, "start", note_policy, policies, err));
		if (json_is_array(json_object_get(policies, from)) &&
		    json_is_array(json_object_get(policies, to)))
			note_lines(changes, "policy", json_get_texts(policies, from),
				   json_get_texts(policies, to));
	}
	if (json_object_get(changes, "plan_rev")) {
		strings old = plan_rev_lines(state, json_peek_text(before, "plan_rev"));
		strings new = plan_rev_lines(state, json_peek_text(after, "plan_rev"));

		if (old.count && new.count)
			note_lines(changes, "plan", old, new);
	}
	return 0;
}

static void describe_lines(strings *items, const json_t *change, const char *prefix, size_t most)
{
	static const char *const keys[] = { "removed", "added" };

	for (size_t i = 0; i < COUNT(keys); i++) {
		strings lines = json_get_texts(change, keys[i]);

		for (size_t at = 0; at < lines.count && at < most; at++)
			APPEND(*items, pool_format("%s%s '%s'", prefix, keys[i], lines.items[at]));
		if (lines.count > most)
			APPEND(*items,
			       pool_format("%s%s %zu more, which 'cordon audit bisect' shows",
					   prefix, keys[i], lines.count - most));
	}
}

strings history_describe(const json_t *changes, size_t plan_lines_most)
{
	strings items = { 0 };

	for (size_t i = 0; i < COUNT(compared); i++) {
		const json_t *change = json_object_get(changes, compared[i]);

		if (change)
			APPEND(items, pool_format("%s %s -> %s", compared[i],
						  json_peek_text(change, "from"),
						  json_peek_text(change, "to")));
	}
	describe_lines(&items, json_object_get(changes, "policy"), "", SIZE_MAX);
	describe_lines(&items, json_object_get(changes, "plan"), "plan ", plan_lines_most);
	return items;
}
