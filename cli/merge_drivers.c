#include "cli/merge_drivers.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "task/work/answers.h"
#include "worktree/host/uncommitted.h"

/* One for each merge of merge bases, and a few for the filters before and after. */
enum { REHEARSALS_MOST = 16 };

static struct rehearsal rehearsal_for(const struct review *review, const struct replay *replay)
{
	return (struct rehearsal){ .replay = replay,
				   .source = &review->source,
				   .head = review->head };
}

static int leave_to_user(const struct review *review, struct error *err)
{
	return fail(err,
		    "nothing was merged, as these files need you; read 'cordon diff %s', then run "
		    "'git merge %s', which runs your filters, drivers and hooks unconfined",
		    review->name, review->ref);
}

int merge_check_uncommitted(const struct review *review, const struct replay *replay, strings paths,
			    struct error *err)
{
	const struct rehearsal rehearsal = rehearsal_for(review, replay);
	struct uncommitted found;
	questions needed = { 0 };
	questions asked;

	TRY(uncommitted_find(replay, review->head, paths, &found, err));
	TRY(replay_take_questions(replay, &asked, err));
	FOR_EACH (question, asked)
		if (strings_contain(found.overwritten, question->path) ||
		    strings_contain(found.assumed_unchanged, question->path))
			APPEND(needed, *question);
	if (needed.count) {
		TRY(answers_find(&rehearsal, needed, err));
		if (answers_name_failures(needed))
			return leave_to_user(review, err);
		TRY(uncommitted_find(replay, review->head, paths, &found, err));
		TRY(replay_take_questions(replay, &asked, err));
	}
	return uncommitted_refuse(&review->source, &found, err);
}

/* Then git cleans what it has smudged, and merges the results. */
static bool may_renormalize(const struct replay *replay, const char *options)
{
	return settings_value(replay->settings, "merge.renormalize") ||
	       strstr(options, "renormalize");
}

static int be_thorough(const struct replay *replay, struct error *err)
{
	ACT_ON_FILES_AS(replay->repository.owner);

	if (create_file(replay->folder, REPLAY_THOROUGH, "") < 0)
		return fail_errno(err, "cannot write to %s", replay->path);
	return 0;
}

/* `tried` has a failure, or null, for each key. Returns whether an answer may raise questions. */
static int answer_new(const struct review *review, const struct rehearsal *rehearsal,
		      questions asked, bool renormalizes, json_t *tried, struct error *err)
{
	questions fresh = { 0 };
	bool leads_on = false;

	FOR_EACH (question, asked) {
		if (!strings_contain(review->changes.paths, question->path))
			json_object_set_new(tried, question->key,
					    json_string("would write it, but the task changed it "
							"under another name"));
		if (!json_object_get(tried, question->key))
			APPEND(fresh, *question);
	}
	TRY(answers_find(rehearsal, fresh, err));
	FOR_EACH (question, fresh) {
		json_object_set_new(tried, question->key, json_text(question->failure));
		leads_on |=
			!question->failure && (renormalizes || question->action == ACTION_MERGE);
	}
	FOR_EACH (question, asked)
		question->failure = json_get_text(tried, question->key);
	return leads_on;
}

/*
 * Such as a file that the user has renamed. If it has edits, git would give up and put all edits
 * back by way of a stash, in which filtered files are only keys: one interruption would lose them.
 */
static int check_other_paths(const struct review *review, const struct replay *replay,
			     strings written, struct error *err)
{
	FOR_EACH (path, written)
		if (!strings_contain(review->changes.paths, *path))
			return merge_check_uncommitted(review, replay, written, err);
	return 0;
}

int merge_prepare_answers(const struct review *review, const struct replay *replay,
			  const char *options, strings folders, struct error *err)
{
	const struct rehearsal rehearsal = rehearsal_for(review, replay);
	bool renormalizes = may_renormalize(replay, options);
	json_auto_t *tried = json_object();
	strings written;
	questions asked;

	if (!replay->drivers.count)
		return 0;
	TRY(renormalizes ? be_thorough(replay, err) : 0);
	for (int rehearsals = 0; rehearsals < REHEARSALS_MOST; rehearsals++) {
		if (rehearsal_merge(&rehearsal, review->commit, options, folders, &written, err) <
		    0)
			return fail_within(err, "cannot merge %s", review->ref);
		TRY(replay_take_questions(replay, &asked, err));

		int leads_on = answer_new(review, &rehearsal, asked, renormalizes, tried, err);

		TRY(leads_on);
		if (!leads_on)
			return answers_name_failures(asked)
				       ? leave_to_user(review, err)
				       : check_other_paths(review, replay, written, err);
	}
	FOR_EACH (question, asked)
		question->failure = "is asked something new each time";
	answers_name_failures(asked);
	return leave_to_user(review, err);
}

void merge_name_surprises(const struct replay *replay)
{
	struct error err;
	questions asked;

	if (replay_take_questions(replay, &asked, &err) < 0) {
		complain_of(&err);
		return;
	}
	FOR_EACH (question, asked)
		if (question->action == ACTION_SMUDGE)
			question->failure =
				"did not run, so the file is as git stores it; after the "
				"review, delete it and run 'git restore' on it";
	answers_name_failures(asked);
}
