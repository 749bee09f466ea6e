#include "task/work/leak_notes.h"

#include "base/say.h"
#include "common/string_list.h"
#include "task/audit/reader.h"

static const char *found(const char *name, strings places)
{
	return pool_format("the value of the secret %s was found in %.600s", name,
			   text_join(places, ", "));
}

static const char *unsearched(const char *name, const char *reason)
{
	return pool_format("not all of the work was searched for the secret %s: %s", name, reason);
}

void leak_notes_begin(const struct task *task, sought_list sought, struct task_record *note)
{
	strings_extend(&note->sought, task->record.sought.items);
	strings_extend(&note->leaks, task->record.leaks.items);
	/* This run's values may be others, and some of that work may be on a ref already. */
	if (task_work(task) == WORK_UNSAVED)
		FOR_EACH (name, note->sought)
			APPEND(note->leaks, unsearched(*name, "a run that had it was cut short"));
	FOR_EACH (each, sought)
		APPEND(note->sought, each->name);
	strings_sort_unique(&note->sought);
	strings_sort_unique(&note->leaks);
}

static bool has_new_work(const struct task *task, const struct task_record *note)
{
	return note->ref && !text_same(note->commit, task->record.commit) &&
	       !text_same(note->commit, task->record.origin.previous);
}

static bool is_among(sought_list sought, const char *name)
{
	FOR_EACH (each, sought)
		if (text_equal(each->name, name))
			return true;
	return false;
}

void leak_notes_add(const struct task *task, sought_list sought, struct task_record *note)
{
	strings names = has_new_work(task, note) ? task->record.sought : (strings){ 0 };
	strings sentences = CONCAT(task->record.leaks.items);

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
	note->leaks = strings_sorted(sentences);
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
	for (size_t i = json_array_size(saves); i-- > 0;) {
		const json_t *save = json_array_get(saves, i);
		const char *commit = json_get_text(save, "commit");

		if (repository_is_object_name(source, commit) &&
		    repository_resolve(source, commit, &commit, IGNORED) == 0)
			return save;
	}
	/* The branch was rewritten, and a gc has taken what was saved. */
	return json_array_get(saves, json_array_size(saves) - 1);
}

/* As after --from. */
static int add_inherited(const struct repository *source, const char *commit, const char *head,
			 const json_t *leaks, strings *sentences, struct error *err)
{
	struct program git = HOST_GIT(source, "rev-list", commit, "--not", head);
	strings unmerged = { 0 };

	TRY(json_array_size(leaks) ? repository_list(git, '\n', &unmerged, err) : 0);
	strings_sort_unique(&unmerged);
	FOR_EACH_ELEMENT (save, leaks)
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

	TRY(read_log(ref, saves, leaks, finds, err));
	TRY(add_inherited(source, commit, head, leaks, &notes->sentences, err));

	const json_t *save = notes->run_id ? NULL : last_save_in(source, saves);
	const char *run_id = save ? json_get_text(save, "run_id") : notes->run_id;

	strings_extend(&notes->sentences, json_get_texts(save, "leaks").items);
	FOR_EACH_ELEMENT (find, finds)
		if (run_id && text_equal(json_peek_text(find, "run_id"), run_id))
			APPEND(notes->sentences, found(json_peek_text(find, "secret"),
						       json_get_texts(find, "places")));
	strings_sort_unique(&notes->sentences);
	return 0;
}
