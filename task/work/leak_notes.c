#include "task/work/leak_notes.h"

#include "base/say.h"
#include "base/text.h"
#include "task/audit/reader.h"

static void set_texts(json_t *object, const char *key, strings texts)
{
	strings_sort_unique(&texts);
	if (texts.count)
		json_object_set_new(object, key, json_texts(texts.items));
}

static const char *found(const char *name, strings places)
{
	return pool_format("the value of the secret %s was found in %.600s", name,
			   text_join(places, ", "));
}

static const char *unsearched(const char *name, const char *reason)
{
	return pool_format("not all of the work was searched for the secret %s: %s", name, reason);
}

json_t *leak_notes_begin(json_t *before, sought_list sought)
{
	strings names = json_get_texts(before, "sought");
	strings sentences = json_get_texts(before, "leaks");
	json_t *facts = json_object();

	/* This run's values may be others, and some of that work may be on a ref already. */
	if (before && task_work(&(struct task){ .facts = before }) == WORK_UNSAVED)
		FOR_EACH (name, names)
			APPEND(sentences, unsearched(*name, "a run that had it was cut short"));
	FOR_EACH (each, sought)
		APPEND(names, each->name);
	set_texts(facts, "sought", names);
	set_texts(facts, "leaks", sentences);
	return facts;
}

static bool has_new_work(const struct task *task, const json_t *facts)
{
	const char *commit = json_peek_text(facts, "commit");
	const json_t *worktree = json_object_get(task->facts, "worktree");

	return json_get_text(facts, "ref") &&
	       !text_equal(commit, json_peek_text(task->facts, "commit")) &&
	       !text_equal(commit, json_peek_text(worktree, "previous"));
}

static bool is_among(sought_list sought, const char *name)
{
	FOR_EACH (each, sought)
		if (text_equal(each->name, name))
			return true;
	return false;
}

json_t *leak_notes_add(const struct task *task, sought_list sought, json_t *facts)
{
	strings names =
		has_new_work(task, facts) ? json_get_texts(task->facts, "sought") : (strings){ 0 };
	strings sentences = json_get_texts(task->facts, "leaks");

	FOR_EACH (each, sought) {
		if (each->places.count)
			APPEND(sentences, found(each->name, each->places));
		if (each->unsearched)
			APPEND(sentences, unsearched(each->name, each->unsearched));
	}
	FOR_EACH (name, names) {
		if (is_among(sought, *name))
			continue;

		const char *sentence = unsearched(*name, "only the run that had it knew its value");

		complain("%s: %s", task->name, sentence);
		APPEND(sentences, sentence);
	}
	set_texts(facts, "leaks", sentences);
	return facts;
}

struct leak_notes leak_notes_recall(const struct task *task)
{
	return (struct leak_notes){ .run_id = json_get_text(task->facts, "run_id"),
				    .sentences = json_get_texts(task->facts, "leaks") };
}

static int read_log(const char *ref, json_t *saves, json_t *leaks, json_t *finds, struct error *err)
{
	autoclosereader struct audit_reader reader = { 0 };
	struct state state;
	int more;

	TRY(state_open(&state, err));
	TRY(audit_reader_open(&state, &reader, err));
	while ((more = audit_reader_next(&reader, err)) > 0) {
		bool may_tell = strstr(reader.line, ref) || strstr(reader.line, "\"leaks\":");
		json_auto_t *save = may_tell ? audit_reader_record(&reader, "work") : NULL;
		json_auto_t *secret = audit_reader_record(&reader, "secret");

		if (save && text_equal(json_peek_text(save, "ref"), ref))
			json_array_append(saves, save);
		if (json_object_get(save, "leaks"))
			json_array_append(leaks, save);
		if (secret && text_equal(json_peek_text(secret, "event"), "found_in_work"))
			json_array_append(finds, secret);
	}
	return more;
}

/* Other repositories may have had tasks of that name. Each save repeats its task's earlier notes.
 */
static const json_t *last_save_in(const struct repository *source, const json_t *saves)
{
	struct error ignored;

	for (size_t i = json_array_size(saves); i-- > 0;) {
		const json_t *save = json_array_get(saves, i);
		const char *commit = json_get_text(save, "commit");

		if (repository_is_object_name(source, commit) &&
		    repository_resolve(source, commit, &commit, &ignored) == 0)
			return save;
	}
	/* The branch was rewritten, and a gc has taken what was saved. */
	return json_array_get(saves, json_array_size(saves) - 1);
}

/* As after --from. */
static int add_inherited(const struct repository *source, const char *commit, const char *head,
			 const json_t *leaks, strings *sentences, struct error *err)
{
	struct program git =
		repository_git(source, ARGUMENTS("rev-list", commit, "--not", head), NULL);
	strings unmerged = { 0 };
	size_t index;
	json_t *save;

	TRY(json_array_size(leaks) ? repository_list(&git, '\n', &unmerged, err) : 0);
	strings_sort_unique(&unmerged);
	json_array_foreach (leaks, index, save)
		if (strings_contain(unmerged, json_peek_text(save, "commit")))
			strings_extend(sentences, json_get_texts(save, "leaks").items);
	return 0;
}

int leak_notes_look_up(const struct repository *source, const char *ref, const char *commit,
		       const char *head, struct leak_notes *notes, struct error *err)
{
	json_auto_t *saves = json_array();
	json_auto_t *leaks = json_array();
	json_auto_t *finds = json_array();
	size_t index;
	json_t *find;

	TRY(read_log(ref, saves, leaks, finds, err));
	TRY(add_inherited(source, commit, head, leaks, &notes->sentences, err));

	const json_t *save = notes->run_id ? NULL : last_save_in(source, saves);
	const char *run_id = save ? json_get_text(save, "run_id") : notes->run_id;

	strings_extend(&notes->sentences, json_get_texts(save, "leaks").items);
	json_array_foreach (finds, index, find)
		if (run_id && text_equal(json_peek_text(find, "run_id"), run_id))
			APPEND(notes->sentences, found(json_peek_text(find, "secret"),
						       json_get_texts(find, "places")));
	strings_sort_unique(&notes->sentences);
	return 0;
}
