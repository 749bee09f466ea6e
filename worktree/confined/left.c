#include "worktree/confined/left.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/git_order.h"

#include <stdlib.h>

#define JSON_MOST MIB(8)

/* Deep folders are rare, so it costs little to give up on all below this at once. */
enum { COLLAPSE_FROM_DEPTH = 16 };

void left_note(left_list *left, const char *path, enum fate fate)
{
	APPEND(*left, (struct left_path){ .path = path, .fate = fate });
}

void left_unsaved(left_list *left, const char *path, const char *why)
{
	APPEND(*left, (struct left_path){ .path = path, .fate = FATE_UNSAVED, .why = why });
}

void left_failed(left_list *left, const char *path, const char *why)
{
	left_unsaved(left, path, why);
	left->items[left->count - 1].retry = true;
}

static int care(const struct left_path *finding)
{
	static const int ranks[FATES] = { [FATE_REBUILDABLE] = 0,
					  [FATE_SAVED] = 1,
					  [FATE_TOOL_STATE] = 2,
					  [FATE_OUTPUT] = 3,
					  [FATE_UNSAVED] = 4 };

	return 2 * ranks[finding->fate] +
	       (finding->fate == FATE_OUTPUT ? finding->why != NULL : finding->retry);
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct left_path *)left)->path,
		      ((const struct left_path *)right)->path);
}

static left_list one_for_each_path(left_list all)
{
	left_list kept = { 0 };

	SORT(all, by_path);
	FOR_EACH (finding, all) {
		struct left_path *last = kept.count ? &kept.items[kept.count - 1] : NULL;

		if (!last || by_path(last, finding) != 0)
			APPEND(kept, *finding);
		else if (care(finding) > care(last))
			*last = *finding;
	}
	return kept;
}

/* An upper bound. A byte that is not plain takes up to five, as in "\\xff". */
static size_t json_size(left_list left)
{
	size_t size = 0;

	FOR_EACH (finding, left) {
		size += sizeof "{'path':'','fate':'rebuildable','why':'','retry':true},";
		size += finding->why ? strlen(finding->why) : 0;
		for (const char *at = finding->path; *at; at++)
			size += *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? 5 : 1;
	}
	return size;
}

/* The length of the first `depth` names of the path. */
static size_t length_at(const char *path, int depth)
{
	size_t length = strcspn(path, "/");

	while (--depth > 0 && path[length])
		length += 1 + strcspn(path + length + 1, "/");
	return length;
}

/* A folder that becomes output must not cut short an unsaved folder around it. */
static bool lies_in_unsaved(left_list sorted, const char *path, int depth)
{
	while (--depth > 0) {
		const struct left_path above = { .path = pool_slice(path, length_at(path, depth)) };
		const struct left_path *found =
			bsearch(&above, sorted.items, sorted.count, sizeof above, by_path);

		if (found)
			return found->fate == FATE_UNSAVED;
	}
	return false;
}

/* What may be deleted is simply left to the finding above it, which cannot be less careful. */
static left_list collapse(left_list sorted, int depth)
{
	left_list fewer = { 0 };

	FOR_EACH (finding, sorted) {
		struct left_path folder = *finding;
		size_t length = length_at(finding->path, depth);

		if (finding->path[length]) {
			if (finding->fate == FATE_SAVED || finding->fate == FATE_REBUILDABLE)
				continue;
			folder.path = pool_slice(finding->path, length);
			folder.why = folder.why ? folder.why : "it may have tracked files too";
			if (folder.fate != FATE_UNSAVED &&
			    lies_in_unsaved(sorted, folder.path, depth))
				continue;
		}
		APPEND(fewer, folder);
	}
	return one_for_each_path(fewer);
}

static const char *in_tasks_folder(const char *path, const struct worktree *worktree)
{
	if (path_within(path, INNER_WORK))
		return pool_format("worktree%s%s", worktree->place, path_below(path, INNER_WORK));
	if (path_within(path, INNER_GIT))
		return pool_format("git%s%s", worktree->module, path_below(path, INNER_GIT));
	return pool_format(TASK_HOME "%s", path + strlen(INNER_HOME));
}

json_t *left_as_json(left_list left, const struct worktree *worktree)
{
	json_t *list = json_array();

	UNSHARE(left);
	FOR_EACH (finding, left)
		finding->path = in_tasks_folder(finding->path, worktree);
	left = one_for_each_path(left);
	for (int depth = COLLAPSE_FROM_DEPTH; depth > 0 && json_size(left) > JSON_MOST; depth--)
		left = collapse(left, depth);
	FOR_EACH (finding, left)
		json_array_append_new(
			list, json_pack("{so ss ss* so*}", "path", json_bytes(finding->path),
					"fate", fate_name(finding->fate), "why", finding->why,
					"retry", finding->retry ? json_true() : NULL));
	return list;
}
