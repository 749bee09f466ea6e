#include "worktree/confined/fetched.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/reflog.h"

#include <fnmatch.h>

enum { DEPTH_MOST = 32 };

#define BYTES_MOST MIB(256)

/* As git stores them in a reflog, in any language. */
static const char *const fetch_messages[] = {
	"clone: *",
	"fetch*",
	"pull*: storing *",
	"pull*: fast-forward",
	"pull*: forced-update",
	"pull*: updating tag",
};

struct records {
	const struct repository *source;
	size_t room;
	strings fetched;
	strings made;
};

static bool is_fetching(const char *message)
{
	for (size_t i = 0; i < COUNT(fetch_messages); i++)
		if (fnmatch(fetch_messages[i], message, 0) == 0)
			return true;
	return false;
}

static strings read_lines(struct records *records, const char *path)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, records->room, &size);

	if (!text)
		return (strings){ 0 };
	records->room -= size;
	return text_split(text, size, '\n');
}

static void add_object(const struct records *records, const char *start, strings *objects)
{
	const char *object = pool_slice(start, strspn(start, TEXT_HEX));

	if (repository_is_object_name(records->source, object))
		APPEND(*objects, object);
}

/* Each line is "OLD NEW WHO WHEN\tMESSAGE". */
static void read_reflogs(struct records *records, const char *path, int depth)
{
	strings lines = read_lines(records, path);
	strings names = { 0 };

	FOR_EACH (line, lines) {
		const char *blank = strchr(*line, ' ');
		const char *tab = strchr(*line, '\t');

		if (blank && tab && reflog_is_making(tab + 1))
			add_object(records, blank + 1, &records->made);
		else if (blank && tab && is_fetching(tab + 1))
			add_object(records, blank + 1, &records->fetched);
	}
	if (depth < DEPTH_MOST && list_folder(AT_FDCWD, path, &names) == 0)
		FOR_EACH (name, names)
			read_reflogs(records, path_join(path, *name), depth + 1);
}

strings fetched_tips(const struct repository *source, strings git_dirs)
{
	static const char *const lists[] = { "FETCH_HEAD", "shallow" };
	struct records records = { .source = source, .room = BYTES_MOST };
	strings tips = { 0 };

	FOR_EACH (git_dir, git_dirs) {
		read_reflogs(&records, path_join(*git_dir, "logs"), 0);
		for (size_t i = 0; i < COUNT(lists); i++) {
			strings lines = read_lines(&records, path_join(*git_dir, lists[i]));

			FOR_EACH (line, lines)
				add_object(&records, *line, &records.fetched);
		}
	}
	/* A fetch can bring a task's own commit back, from where it has pushed that. */
	strings_sort_unique(&records.made);
	FOR_EACH (object, records.fetched)
		if (!strings_contain(records.made, *object))
			APPEND(tips, *object);
	strings_sort_unique(&tips);
	return tips;
}

bool fetched_covers(const struct trial *trial, strings fetched, const char *object)
{
	strings revisions = { 0 };
	struct error ignored;
	strings own;

	if (strings_contain(fetched, object))
		return true;

	/* A tag with a message is an object of its own, whoever made the commit. */
	const char *type = confined_git_ask(ARGUMENTS("cat-file", "-t", object));

	APPEND(revisions, object);
	FOR_EACH (tip, fetched)
		APPEND(revisions, pool_format("^%s", *tip));
	return type && text_equal(type, "commit") &&
	       trial_list(trial, ARGUMENTS("--max-count=1"), revisions, &own, &ignored) == 0 &&
	       !own.count;
}
