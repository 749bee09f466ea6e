#include "worktree/confined/unfiltered.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/confined/held_back.h"
#include "worktree/confined/offline_git.h"
#include "worktree/host/drivers.h"
#include "worktree/host/refusing_filter.h"

#include <stdlib.h>
#include <unistd.h>

#define INDEX "/tmp/cordon-attributes-index"
#define NO_OBJECTS "/tmp/cordon-no-objects"
/* What cannot be read within these counts as unfiltered. */
#define READ_MOST MIB(128)
#define VERSIONS_MOST "--max-count=200"
#define POINTER_MOST KIB(1)

struct version {
	const char *path;
	const char *blob;
};

typedef LIST(struct version) version_list;

struct content {
	const char *object;
	const char *bytes;
	size_t size;
};

typedef LIST(struct content) content_list;

static int ask(const char *const *arguments, const char *const *variables, strings input,
	       char separator, strings *items, struct error *err)
{
	struct program git = offline_git(arguments, variables, input);
	struct program_result result;

	*items = (strings){ 0 };
	if (!input.count)
		return 0;
	TRY(confined_git_execute(&git, &result, err));
	*items = text_split(result.output, result.output_size, separator);
	return 0;
}

/* Sorted: those of `revisions` that are here, with all that they reach. */
static int list_objects(const char *option, const char *const *variables, strings revisions,
			strings *objects, struct error *err)
{
	TRY(ask(ARGUMENTS("rev-list", "--objects", "--no-object-names", "--ignore-missing", option,
			  "--stdin"),
		variables, revisions, '\n', objects, err));
	strings_sort_unique(objects);
	return 0;
}

static strings select_among(strings objects, strings sorted, bool wanted)
{
	strings kept = { 0 };

	FOR_EACH (object, objects)
		if (strings_contain(sorted, *object) == wanted)
			APPEND(kept, *object);
	return kept;
}

/* An index comes as a tree, and is searched as a commit on the base. */
static int list_heads(const struct unfiltered *search, strings tips, strings *heads,
		      struct error *err)
{
	strings lines;

	tips = select_among(tips, search->searched, false);
	FOR_EACH (tip, tips)
		*tip = pool_format("%s^{}", *tip);
	TRY(ask(ARGUMENTS("cat-file", "--batch-check=%(objecttype) %(objectname)"), NULL, tips,
		'\n', &lines, err));
	FOR_EACH (line, lines) {
		const char *commit = text_after(*line, "commit ");
		const char *tree = text_after(*line, "tree ");

		if (tree)
			TRY(confined_git_run(ARGUMENTS("commit-tree", "-m", "staged", tree,
						       search->base ? "-p" : NULL, search->base),
					     &commit, err));
		if (commit)
			APPEND(*heads, commit);
	}
	return 0;
}

/* `rules` gets the commits whose attributes may differ from all others'. */
static int list_versions(strings revisions, version_list *versions, strings *rules,
			 struct error *err)
{
	enum { OLD_MODE, NEW_MODE, OLD_OBJECT, NEW_OBJECT };
	const char *commit = NULL;
	strings commits = { 0 };
	strings items;

	TRY(ask(ARGUMENTS("rev-list", "--boundary", "--ignore-missing", "--stdin"), NULL, revisions,
		'\n', &items, err));
	FOR_EACH (line, items) {
		strings *kind = **line == '-' ? rules : &commits;

		APPEND(*kind, *line + (**line == '-'));
	}
	TRY(ask(ARGUMENTS("diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--no-renames"), NULL,
		commits, '\0', &items, err));
	/* Each commit's name, and then ":FIELDS" and the path of each change. */
	for (size_t i = 0; i + 1 < items.count; i++) {
		if (items.items[i][0] != ':') {
			commit = items.items[i];
			continue;
		}

		strings fields = text_words(items.items[i]);
		const char *path = items.items[++i];

		if (commit && text_equal(path_name(path), ".gitattributes"))
			APPEND(*rules, commit);
		if (fields.count > NEW_OBJECT && text_after(fields.items[NEW_MODE], "100"))
			APPEND(*versions,
			       (struct version){ .path = path, .blob = fields.items[NEW_OBJECT] });
	}
	strings_sort_unique(rules);
	return 0;
}

/* A sparse checkout would leave out some of the attributes. */
static struct program on_index(const char *const *arguments)
{
	strings words = { 0 };

	strings_extend(&words, ARGUMENTS("-c", "core.sparseCheckout=false"));
	strings_extend(&words, arguments);
	return offline_git(words.items, ARGUMENTS("GIT_INDEX_FILE=" INDEX), (strings){ 0 });
}

/* Adds to `filtered` by that commit's attributes, and takes from `in_lfs`, as LFS can be given up.
 */
static int apply_rules(const char *commit, strings paths, strings filters, strings *filtered,
		       strings *in_lfs, struct error *err)
{
	struct program read = on_index(ARGUMENTS("read-tree", commit));
	struct program question =
		on_index(ARGUMENTS("check-attr", "--cached", "-z", "--stdin", "filter"));

	unlink(INDEX);
	/* The source may have pruned the base, and then nothing can build on that. */
	if (program_run(&read, NULL, err) < 0)
		return confined_git_object(commit, "commit") ? -1 : 0;
	TRY(drivers_select(question, filters, &paths, err));
	strings_extend(filtered, paths.items);
	strings_sort_unique(filtered);
	return drivers_select(question, text_words("lfs"), in_lfs, err);
}

static int read_objects(strings objects, size_t size_most, content_list *contents,
			struct error *err)
{
	size_t room = READ_MOST;
	struct program_result result;
	strings wanted = { 0 };
	strings lines;

	TRY(ask(ARGUMENTS("cat-file", "--batch-check=%(objectsize) %(objectname)"), NULL, objects,
		'\n', &lines, err));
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

	struct program git = offline_git(ARGUMENTS("cat-file", "--batch=-"), NULL, wanted);
	size_t at = 0;

	TRY(confined_git_execute(&git, &result, err));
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
	*blobs = select_among(*blobs, pointers, false);
	return 0;
}

static void drop_cleaned(strings *blobs)
{
	const char *notes = INNER_GIT "/" FILTER_NOTES;
	strings filters = { 0 };
	strings left = { 0 };

	list_folder(AT_FDCWD, notes, &filters);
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
	strings stores = { 0 };
	strings fetched = { 0 };
	strings found;

	for (size_t i = 0; i < search->worktree->stores.count; i++)
		APPEND(stores, worktree_inner_store(search->worktree, i));
	make_folders(NO_OBJECTS, 0700);
	TRY(list_objects("--missing=allow-any",
			 ARGUMENTS("GIT_OBJECT_DIRECTORY=" NO_OBJECTS,
				   pool_format("GIT_ALTERNATE_OBJECT_DIRECTORIES=%s",
					       text_join(stores, ":"))),
			 *blobs, &found, err));
	*blobs = select_among(*blobs, found, false);
	if (blobs->count && search->fetched.count) {
		strings_extend(&fetched, search->fetched.items);
		strings_extend(&fetched, known.items);
		/* If git cannot list them, none counts as fetched. */
		if (list_objects("--missing=allow-any", NULL, fetched, &found, err) == 0)
			*blobs = select_among(*blobs, found, false);
	}
	TRY(list_objects("--exclude-promisor-objects", NULL, *blobs, &found, err));
	*blobs = select_among(*blobs, found, true);
	return 0;
}

/* The lines of the versions of `paths` that are in order, replaced commits' too. */
static int list_sound_lines(const struct unfiltered *search, strings known, strings paths,
			    strings *lines, struct error *err)
{
	content_list contents = { 0 };
	strings input = { 0 };
	strings objects;

	APPEND(input, "--");
	FOR_EACH (path, paths)
		if (!strchr(*path, '\n'))
			APPEND(input, pool_format(":(literal)%s", *path));
	TRY(ask(ARGUMENTS("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
			  "--filter=object:type=blob", "--filter-provided-objects", VERSIONS_MOST,
			  "--all", "--reflog", "--stdin"),
		NULL, input, '\n', &objects, err));
	strings_sort_unique(&objects);

	strings unsound = objects;

	drop_cleaned(&unsound);
	TRY(drop_stored(search, known, &unsound, err));
	TRY(read_objects(select_among(objects, unsound, false), READ_MOST, &contents, err));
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
		    !select_among(text_split(content->bytes, content->size, '\n'), sound, false)
			     .count)
			APPEND(merged, content->object);
	*blobs = select_among(*blobs, merged, false);
	return 0;
}

static strings blobs_at(version_list versions, strings paths)
{
	strings blobs = { 0 };

	FOR_EACH (version, versions)
		if (strings_contain(paths, version->path))
			APPEND(blobs, version->blob);
	strings_sort_unique(&blobs);
	return blobs;
}

static strings paths_of(version_list versions, const strings *blobs)
{
	strings paths = { 0 };

	FOR_EACH (version, versions)
		if (!blobs || strings_contain(*blobs, version->blob))
			APPEND(paths, version->path);
	strings_sort_unique(&paths);
	return paths;
}

static int judge(struct unfiltered *search, strings known, version_list versions, strings filtered,
		 strings in_lfs, struct error *err)
{
	strings blobs = blobs_at(versions, filtered);
	strings large = blobs_at(versions, in_lfs);
	struct error ignored;

	drop_cleaned(&blobs);
	TRY(drop_pointers(&large, err));
	strings_extend(&blobs, large.items);
	strings_sort_unique(&blobs);
	TRY(drop_stored(search, known, &blobs, err));
	if (blobs.count)
		drop_merged(search, known, paths_of(versions, &blobs), &blobs, &ignored);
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
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, INNER_GIT "/" REFUSED_PATHS, READ_MOST, &size);
	strings paths = text ? text_split(text, size, '\0') : (strings){ 0 };

	strings_sort_unique(&paths);
	return paths;
}

int unfiltered_find(struct unfiltered *search, strings tips, strings known, struct error *err)
{
	const char *config = read_file(AT_FDCWD, INNER_ORIGIN "/config", MIB(64), NULL);
	bool has_lfs = config && strstr(config, "[filter \"lfs\"]");
	version_list versions = { 0 };
	strings revisions = { 0 };
	strings rules = { 0 };
	strings filters;

	TRY(held_back_filters(&filters, err));
	if (!filters.count && !has_lfs)
		return 0;
	TRY(list_heads(search, tips, &revisions, err));
	strings_extend(&revisions, known.items);
	FOR_EACH (tip, search->fetched)
		APPEND(revisions, pool_format("^%s", *tip));
	strings_extend(&rules, ARGUMENTS(search->base));
	TRY(list_versions(revisions, &versions, &rules, err));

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
	strings known = { 0 };
	strings tips = { 0 };
	const char *name;
	json_t *object;

	json_object_foreach (refs, name, object)
		APPEND(tips, json_string_value(object));
	if (worktree->base)
		APPEND(known, pool_format("^%s", worktree->base));
	TRY(unfiltered_find(&search, tips, known, err));
	return search.paths.count ? fail(err, "%s is unfiltered", search.paths.items[0]) : 0;
}
