#include "task/work/neighbours.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "task/work/authors.h"

#include <sys/stat.h>
#include <unistd.h>

#define REGISTER "in-place"

static const char *entry_of(const struct task *task)
{
	return path_join(REGISTER, task->record.run_id ?: "");
}

int neighbours_join(const struct task *task, struct error *err)
{
	int state = task->state->folder;

	if ((mkdirat(state, REGISTER, 0700) < 0 && errno != EEXIST) ||
	    symlinkat(task->name, state, entry_of(task)) < 0)
		return fail_errno(err, "cannot make %s/%s", task->state->path, entry_of(task));
	return 0;
}

void neighbours_leave(const struct task *task)
{
	unlinkat(task->state->folder, entry_of(task), 0);
}

/* The protections of a task that has not been swept yet, as an array that the caller owns. */
static json_t *meet(const struct state *state, int folder, const char *run_id, const char *self)
{
	autoclosetask struct task task = TASK_CLOSED;
	const char *name = read_link(folder, run_id);
	struct error err = { 0 };

	if (!name || text_equal(name, self) ||
	    (task_open(state, name, &task, &err) < 0 && err.code != ENOENT))
		return NULL;

	json_auto_t *facts = json_array();

	for (size_t number = 0; number < authors_count(&task); number++)
		json_array_append_new(facts, authors_protection(&task, number));
	if (json_array_size(facts) && !(task.record.has & HAS_ASIDE) &&
	    text_same(task.record.run_id, run_id))
		return json_incref(facts);
	/* Its supervisor was killed before it could take the link away. */
	unlinkat(folder, run_id, 0);
	return NULL;
}

/* Tasks under one policy differ only in when they began, so that one can stand for hundreds. */
static bool is_new_kind(json_t *kinds, json_t *fact)
{
	json_object_del(fact, "since");
	FOR_EACH_ELEMENT (kind, kinds)
		if (json_equal(kind, fact))
			return false;
	json_array_append(kinds, fact);
	return true;
}

void neighbours_find(const struct state *state, const char *top, const char *self,
		     neighbours *found)
{
	autoclosedir DIR *listing = open_listing(state->folder, REGISTER);
	json_auto_t *kinds = json_array();

	FOR_EACH_ENTRY (entry, listing) {
		json_auto_t *facts = meet(state, dirfd(listing), entry->d_name, self);

		FOR_EACH_ELEMENT (fact, facts) {
			const char *other = json_get_bytes(fact, "top");

			if (other && (path_within(top, other) || path_within(other, top)) &&
			    is_new_kind(kinds, fact))
				APPEND(*found, protection_from_fact(fact));
		}
	}
}

bool neighbours_doubt(neighbours others, const char *path)
{
	FOR_EACH (other, others)
		if (path_beneath(path, other->top) &&
		    protection_watches(other, path_below(path, other->top) + 1) &&
		    !protection_knows(other, AT_FDCWD, path, path))
			return true;
	return false;
}
