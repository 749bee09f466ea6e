#include "worktree/confined/fetched.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/reflog.h"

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
	NULL,
};

struct records {
	const struct repository *source;
	size_t room;
	strings fetched;
	strings made;
};

static strings read_lines(struct records *records, const char *path)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, records->room, &size);

	if (!text)
		return (strings){ 0 };
	records->room -= size;
	return text_split(text, size, '\n');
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
			add_leading_object(&records->made, records->source, blank + 1);
		else if (blank && tab && matches_any(fetch_messages, tab + 1, 0))
			add_leading_object(&records->fetched, records->source, blank + 1);
	}
	if (depth < DEPTH_MOST && list_folder(AT_FDCWD, path, &names) == 0)
		FOR_EACH (name, names)
			read_reflogs(records, path_join(path, *name), depth + 1);
}

strings fetched_tips(const struct repository *source, strings git_dirs)
{
	static const char *const lists[] = { "FETCH_HEAD", "shallow" };
	struct records records = { .source = source, .room = BYTES_MOST };

	FOR_EACH (git_dir, git_dirs) {
		read_reflogs(&records, path_join(*git_dir, "logs"), 0);
		for (size_t i = 0; i < COUNT(lists); i++) {
			strings lines = read_lines(&records, path_join(*git_dir, lists[i]));

			FOR_EACH (line, lines)
				add_leading_object(&records.fetched, source, *line);
		}
	}
	/* A fetch can bring a task's own commit back, from where it has pushed that. */
	strings_sort_unique(&records.made);
	strings_sort_unique(&records.fetched);
	return list_without(records.fetched, records.made);
}

bool fetched_covers(const struct trial *trial, strings fetched, const char *object)
{
	struct error ignored;
	strings own;

	if (strings_contain(fetched, object))
		return true;

	/* A tag with a message is an object of its own, whoever made the commit. */
	const char *type = confined_ask(GIT("cat-file", "-t", object));

	return type && text_equal(type, "commit") &&
	       trial_list(trial, ARGUMENTS("--max-count=1"),
			  list_excluding(list_of(object), fetched), &own, &ignored) == 0 &&
	       !own.count;
}
