#include "worktree/confined/unfiltered.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/refilter.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_script.h"

#include <stdlib.h>
#include <unistd.h>

#define INDEX "/tmp/cordon-attributes-index"
#define NO_OBJECTS "/tmp/cordon-no-objects"
/* What cannot be read within these counts as unfiltered. */
#define READ_MOST MIB(128)
#define VERSIONS_MOST "--max-count=200"
#define POINTER_MOST KIB(1)

enum { NAMED_MOST = 100 };

struct content {
	const char *object;
	const char *bytes;
	size_t size;
};

typedef LIST(struct content) content_list;

/* With no input, git is not run. */
static int ask(struct program git, strings input, strings *items, struct error *err)
{
	*items = (strings){ 0 };
	return input.count ? confined_walk(git, input, items, err) : 0;
}

/* Sorted: those of `revisions` that are here, with all that they reach. */
static int list_objects(const char *option, const char *const *variables, strings revisions,
			strings *objects, struct error *err)
{
	TRY(ask(offline_git(ARGUMENTS("rev-list", "--objects", "--no-object-names",
				      "--ignore-missing", option, "--stdin"),
			    variables),
		revisions, objects, err));
	strings_sort_unique(objects);
	return 0;
}

/* An index comes as a tree, and is searched as a commit on the base. */
static int list_heads(const struct unfiltered *search, strings tips, strings *heads,
		      struct error *err)
{
	strings lines;

	tips = list_without(tips, search->searched);
	FOR_EACH (tip, tips)
		*tip = pool_format("%s^{}", *tip);
	TRY(ask(OFFLINE_GIT("cat-file", "--batch-check=%(objecttype) %(objectname)"), tips, &lines,
		err));
	FOR_EACH (line, lines) {
		const char *commit = text_after(*line, "commit ");
		const char *tree = text_after(*line, "tree ");

		if (tree)
			TRY(confined_run(GIT("commit-tree", "-m", "staged", tree,
					     search->base ? "-p" : NULL, search->base),
					 &commit, err));
		if (commit)
			APPEND(*heads, commit);
	}
	return 0;
}

/* `rules` gets the commits whose attributes may differ from all others'. */
static int list_versions(strings revisions, change_list *versions, strings *rules,
			 struct error *err)
{
	struct program diff =
		OFFLINE_GIT("diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--no-renames");
	change_list all = { 0 };
	strings commits = { 0 };
	strings items;

	TRY(ask(OFFLINE_GIT("rev-list", "--boundary", "--ignore-missing", "--stdin"), revisions,
		&items, err));
	FOR_EACH (line, items) {
		strings *kind = **line == '-' ? rules : &commits;

		APPEND(*kind, *line + (**line == '-'));
	}
	if (commits.count)
		TRY(confined_diff(git_given(diff, commits), &all, err));
	FOR_EACH (change, all) {
		if (change->commit && text_equal(path_name(change->path), ".gitattributes"))
			APPEND(*rules, change->commit);
		if (change->is_regular)
			APPEND(*versions, *change);
	}
	strings_sort_unique(rules);
	return 0;
}

/* A sparse checkout would leave out some of the attributes. */
static struct program on_index(const char *const *arguments)
{
	return offline_git(CONCAT(ARGUMENTS("-c", "core.sparseCheckout=false"), arguments).items,
			   ARGUMENTS("GIT_INDEX_FILE=" INDEX));
}

/* Those that can say anything of `paths`. Returns false if they are too many to name. */
static bool name_attribute_files(strings paths, strings *files)
{
	FOR_EACH (path, paths) {
		APPEND(*files, ".gitattributes");
		for (const char *slash = *path; (slash = strchr(slash, '/')); slash++)
			APPEND(*files,
			       pool_format("%.*s/.gitattributes", (int)(slash - *path), *path));
		if (files->count > (size_t)4 * NAMED_MOST)
			return false;
	}
	strings_sort_unique(files);
	return files->count <= NAMED_MOST;
}

/* Into INDEX. For a few paths, a large commit is not read whole. */
static int read_rules(const char *commit, strings paths, struct error *err)
{
	struct program enter = on_index(ARGUMENTS("update-index", "-z", "--index-info"));
	strings files = { 0 };
	strings entries;

	unlink(INDEX);
	if (commit[0] == '-' || !name_attribute_files(paths, &files))
		return program_run(on_index(ARGUMENTS("read-tree", commit)), NULL, err);

	strings words = CONCAT(
		ARGUMENTS("--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--"),
		files.items);

	TRY(confined_list(offline_git(words.items, NULL), '\0', &entries, err));
	return confined_feed(enter, strings_not_starting(entries, "040000 "), err);
}

/* Adds to `filtered` by that commit's attributes, and takes from `in_lfs`, as LFS can be given up.
 */
static int apply_rules(const char *commit, strings paths, strings filters, strings *filtered,
		       strings *in_lfs, struct error *err)
{
	struct program question =
		on_index(ARGUMENTS("check-attr", "--cached", "-z", "--stdin", "filter"));

	/* The source may have pruned the base, and then nothing can build on that. */
	if (read_rules(commit, paths, err) < 0)
		return confined_object(commit, "commit") ? -1 : 0;
	TRY(drivers_select(question, filters, &paths, err));
	*filtered = strings_sorted(CONCAT(filtered->items, paths.items));
	return drivers_select(question, text_words("lfs"), in_lfs, err);
}

static int read_objects(strings objects, size_t size_most, content_list *contents,
			struct error *err)
{
	size_t room = READ_MOST;
	struct program_result result;
	strings wanted = { 0 };
	strings lines;

	TRY(ask(OFFLINE_GIT("cat-file", "--batch-check=%(objectsize) %(objectname)"), objects,
		&lines, err));
	FOR_EACH (line, lines) {
		char *name;
		size_t size = strtoull(*line, &name, 10);

		if (*name != ' ' || size > size_most || size > room)
			continue;
		room -= size;
		APPEND(wanted, name + 1);
		APPEND(*contents, (struct content){ .object = name + 1, .size = size });
	}
	if (!wanted.count)
		return 0;

	struct program git = OFFLINE_GIT("cat-file", "--batch=-");
	size_t at = 0;

	TRY(confined_execute(git_given(git, wanted), &result, err));
	FOR_EACH (content, *contents) {
		if (result.output_size - at < strlen("-\n\n") + content->size)
			return fail(err, "git cat-file gave half an answer");
		content->bytes = pool_slice(result.output + at + strlen("-\n"), content->size);
		at += strlen("-\n\n") + content->size;
	}
	return 0;
}

static int drop_pointers(strings *blobs, struct error *err)
{
	content_list contents = { 0 };
	strings pointers = { 0 };

	TRY(read_objects(*blobs, POINTER_MOST, &contents, err));
	FOR_EACH (content, contents)
		if (!content->size || text_after(content->bytes, "version https://"))
			APPEND(pointers, content->object);
	*blobs = list_without(*blobs, pointers);
	return 0;
}

static void drop_cleaned(strings *blobs)
{
	const char *notes = INNER_GIT "/" FILTER_NOTES;
	strings filters = names_in(AT_FDCWD, notes);
	strings left = { 0 };

	FOR_EACH (blob, *blobs) {
		bool is_cleaned = false;

		FOR_EACH (filter, filters)
			is_cleaned |= access(pool_format("%s/%s/cleaned-%s", notes, *filter, *blob),
					     F_OK) == 0;
		if (!is_cleaned)
			APPEND(left, *blob);
	}
	*blobs = left;
}

/* Leaves those that were made here. The dear questions come last, and are seldom asked. */
static int drop_stored(const struct unfiltered *search, strings known, strings *blobs,
		       struct error *err)
{
	strings found;

	make_folders(NO_OBJECTS, 0700);
	TRY(list_objects("--missing=allow-any",
			 ARGUMENTS("GIT_OBJECT_DIRECTORY=" NO_OBJECTS,
				   confined_alternates(search->worktree, NULL)),
			 *blobs, &found, err));
	*blobs = list_without(*blobs, found);
	/* If git cannot list them, none counts as fetched. */
	if (blobs->count && search->fetched.count &&
	    list_objects("--missing=allow-any", NULL, list_excluding(search->fetched, known),
			 &found, err) == 0)
		*blobs = list_without(*blobs, found);
	TRY(list_objects("--exclude-promisor-objects", NULL, *blobs, &found, err));
	*blobs = list_among(*blobs, found);
	return 0;
}

/* The lines of the versions of `paths` that are in order, replaced commits' too. */
static int list_sound_lines(const struct unfiltered *search, strings known, strings paths,
			    strings *lines, struct error *err)
{
	content_list contents = { 0 };
	strings input = list_of("--");
	strings objects;

	FOR_EACH (path, paths)
		if (!strchr(*path, '\n'))
			APPEND(input, pool_format(":(literal)%s", *path));
	TRY(ask(OFFLINE_GIT("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
			    "--filter=object:type=blob", "--filter-provided-objects", VERSIONS_MOST,
			    "--all", "--reflog", "--stdin"),
		input, &objects, err));
	strings_sort_unique(&objects);

	strings unsound = objects;

	drop_cleaned(&unsound);
	TRY(drop_stored(search, known, &unsound, err));
	TRY(read_objects(list_without(objects, unsound), READ_MOST, &contents, err));
	FOR_EACH (content, contents)
		if (strlen(content->bytes) == content->size)
			strings_extend(lines,
				       text_split(content->bytes, content->size, '\n').items);
	strings_sort_unique(lines);
	return 0;
}

/* A merge, rebase or revert joins stored texts without any filter, and brings no new line. */
static int drop_merged(const struct unfiltered *search, strings known, strings paths,
		       strings *blobs, struct error *err)
{
	content_list contents = { 0 };
	strings merged = { 0 };
	strings sound = { 0 };

	TRY(list_sound_lines(search, known, paths, &sound, err));
	TRY(read_objects(*blobs, READ_MOST, &contents, err));
	FOR_EACH (content, contents)
		if (strlen(content->bytes) == content->size &&
		    !list_without(text_split(content->bytes, content->size, '\n'), sound).count)
			APPEND(merged, content->object);
	*blobs = list_without(*blobs, merged);
	return 0;
}

static strings blobs_at(change_list versions, strings paths)
{
	strings blobs = { 0 };

	FOR_EACH (version, versions)
		if (strings_contain(paths, version->path))
			APPEND(blobs, version->object);
	return strings_sorted(blobs);
}

static strings paths_of(change_list versions, const strings *blobs)
{
	strings paths = { 0 };

	FOR_EACH (version, versions)
		if (!blobs || strings_contain(*blobs, version->object))
			APPEND(paths, version->path);
	return strings_sorted(paths);
}

static int judge(struct unfiltered *search, strings known, change_list versions, strings filtered,
		 strings in_lfs, struct error *err)
{
	strings blobs = blobs_at(versions, filtered);
	strings large = blobs_at(versions, in_lfs);

	drop_cleaned(&blobs);
	TRY(drop_pointers(&large, err));
	strings_extend(&blobs, large.items);
	strings_sort_unique(&blobs);
	TRY(drop_stored(search, known, &blobs, err));
	if (blobs.count)
		drop_merged(search, known, paths_of(versions, &blobs), &blobs, IGNORED);
	strings_extend(&search->blobs, blobs.items);
	strings_extend(&search->paths, paths_of(versions, &blobs).items);
	strings_sort_unique(&search->blobs);
	strings_sort_unique(&search->paths);
	return 0;
}

/* The task's git also obeys attributes that are in no commit, which this job cannot see in place.
 */
static strings list_refused(void)
{
	return strings_sorted(list_from_file(INNER_GIT "/" REFUSED_PATHS, READ_MOST, '\0'));
}

int unfiltered_find(struct unfiltered *search, strings tips, strings known, struct error *err)
{
	const char *config = read_file(AT_FDCWD, INNER_ORIGIN "/config", MIB(64), NULL);
	bool has_lfs = config && strstr(config, "[filter \"lfs\"]");
	change_list versions = { 0 };
	strings heads = { 0 };
	strings rules = list_of(search->base);
	strings filters;

	TRY(held_back_filters(&filters, err));
	if (!filters.count && !has_lfs)
		return 0;
	TRY(list_heads(search, tips, &heads, err));
	TRY(list_versions(list_excluding(list_excluding(heads, known), search->fetched), &versions,
			  &rules, err));

	strings paths = paths_of(versions, NULL);
	strings filtered = list_refused();
	strings in_lfs = has_lfs ? paths : (strings){ 0 };

	/* Even with no .gitattributes anywhere, the user's own attributes count. */
	if (!rules.count)
		APPEND(rules, "--empty");
	FOR_EACH (commit, rules)
		if (paths.count && (filters.count || in_lfs.count))
			TRY(apply_rules(*commit, paths, filters, &filtered, &in_lfs, err));
	unlink(INDEX);
	return judge(search, known, versions, filtered, in_lfs, err);
}

int unfiltered_refuse(const struct worktree *worktree, json_t *refs, strings fetched,
		      struct error *err)
{
	struct unfiltered search = { .worktree = worktree, .fetched = fetched };

	TRY(unfiltered_find(&search, list_values(refs), list_of(worktree->base), err));
	return search.paths.count ? fail(err, "%s is unfiltered", search.paths.items[0]) : 0;
}
