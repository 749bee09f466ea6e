/* Confined: the work in the repositories that a task made or cloned, in a checkout or its home. */
#include "worktree/confined/packing.h"

#include "base/files.h"
#include "base/path.h"
#include "base/prefix.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/confined/git.h"
#include "worktree/confined/unfiltered.h"
#include "worktree/conventions.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* For them all, so that they cannot push the task's pack past what the host takes. */
#define BYTES_MOST ((off_t)4 << 30)

enum { NESTED_MOST = 500, NAME_MOST = 1000 };

struct nesting {
	struct packing *packing;
	checkout_list in_output; /* those that were saved */
	strings folders;	 /* that were looked at */
	strings common_dirs;	 /* whose refs are saved */
	off_t bytes;
};

struct ref {
	const char *line; /* "OBJECT NAME" */
	const char *name;
	const char *commit;
	bool is_annotated;
	bool is_own_tag;
	int64_t date;
};

typedef LIST(struct ref) ref_list;

static int list_refs(ref_list *refs, struct error *err)
{
	enum { OBJECT, NAME, DATE, PEELED };
	strings lines;

	/* for-each-ref would pass over one that it cannot read, as in another object format. */
	TRY(confined_run(GIT("rev-list", "--quiet", "--no-walk", "--glob=refs/*"), NULL, err));
	/* With a 0 in front, as a ref to a file has no date. */
	TRY(confined_list(
		GIT("for-each-ref",
		    "--format=%(objectname) %(refname) 0%(creatordate:unix) %(*objectname)"),
		'\n', &lines, err));
	FOR_EACH (line, lines) {
		strings words = text_pieces(*line, ' ');

		if (words.count > DATE)
			APPEND(*refs,
			       (struct ref){
				       .line = pool_format("%s %s", words.items[OBJECT],
							   words.items[NAME]),
				       .name = words.items[NAME],
				       .commit =
					       words.items[words.count > PEELED ? PEELED : OBJECT],
				       .is_annotated = words.count > PEELED,
				       .date = strtoll(words.items[DATE], NULL, 10) });
	}
	return 0;
}

static strings lines_of(const char *folder, const char *name)
{
	return strings_sorted(list_from_file(path_join(folder, name), MIB(64), '\n'));
}

static int64_t time_of(const char *folder, const char *name)
{
	struct stat about;

	return lstat(path_join(folder, name), &about) == 0 ? about.st_mtime : 0;
}

/*
 * git keeps no record of where a tag came from. One is not the task's if it is older than the task,
 * if the last fetch brought it, or if it is packed, as a clone's are, and no newer than the clone.
 */
static void find_own_tags(const struct checkout *nested, ref_list refs)
{
	/* No git command tells whether a ref is packed. One that is missed here is saved. */
	strings packed = lines_of(nested->common_dir, "packed-refs");
	strings last_fetch = lines_of(nested->git_dir, "FETCH_HEAD");
	int64_t began = time_of(INNER_ORIGIN, "config");
	int64_t described = time_of(nested->common_dir, "description");
	/* A git with no templates writes no description. */
	int64_t cloned = described ? described : time_of(nested->common_dir, "objects/info");

	FOR_EACH (ref, refs)
		ref->is_own_tag = text_after(ref->name, "refs/tags/") && ref->date >= began &&
				  !strings_after(last_fetch, first_word(ref->line)) &&
				  (ref->date > cloned || !strings_contain(packed, ref->line));
}

/* The tips of what came from elsewhere. One that was made here was only pushed, maybe to /tmp. */
static strings list_fetched(const struct checkout *nested, ref_list refs,
			    const struct repository *source)
{
	struct reflog log = reflog_read(nested, source);
	strings seen = log.cloned;
	strings branches = { 0 };
	strings lines = lines_of(nested->git_dir, "FETCH_HEAD");

	strings_extend(&lines, lines_of(nested->common_dir, "shallow").items);
	FOR_EACH (line, lines)
		add_leading_object(&seen, source, *line);
	FOR_EACH (ref, refs)
		if (text_after(ref->name, "refs/remotes/"))
			APPEND(seen, ref->commit);
		else if (text_after(ref->name, "refs/heads/"))
			APPEND(branches, ref->commit);
	strings_sort_unique(&branches);
	/* A clone's tags have no namespace of their own. */
	FOR_EACH (ref, refs)
		if (seen.count && text_after(ref->name, "refs/tags/") && !ref->is_own_tag &&
		    !strings_contain(branches, ref->commit))
			APPEND(seen, ref->commit);
	return list_without(seen, log.made);
}

/* Keeps "head" and, with `has_refs`, the refs, if they have a commit that was not fetched. */
static int keep_own_work(struct packing *own, const struct checkout *nested, bool has_refs,
			 struct error *err)
{
	ref_list refs = { 0 };
	strings tips = list_of(own->head);
	strings known = { 0 };
	strings commits;

	TRY(list_refs(&refs, err));
	find_own_tags(nested, refs);

	strings fetched = list_fetched(nested, refs, &own->worktree->source);

	FOR_EACH (ref, refs)
		APPEND(tips, ref->commit);
	TRY(confined_walk(
		GIT("rev-list", "--ignore-missing", "--stdin"),
		list_excluding(list_excluding(tips, fetched), list_of(own->worktree->base)),
		&commits, err));
	strings_sort_unique(&commits);
	FOR_EACH (ref, refs)
		if (fetched.count && !strings_contain(commits, ref->commit) &&
		    !(ref->is_own_tag && ref->is_annotated))
			APPEND(known, ref->line);
	if (own->head && strings_contain(commits, own->head))
		side_refs_keep(own, "head", own->head);
	if (has_refs)
		TRY(side_refs_of_repository(own, "refs", known, err));
	TRY(side_refs_of_checkout(own, nested, err));
	TRY(unfiltered_refuse(own->worktree, own->refs, fetched, err));
	return json_object_size(own->refs) && fetched.count && reroot_is_needed(nested)
		       ? reroot(own, fetched, err)
		       : 0;
}

/* To where the task's pack is made from. */
static int bring_objects(struct nesting *nesting, const struct packing *own, struct error *err)
{
	static const char *const endings[] = { "idx", "rev", "pack" };
	const char *start = INNER_GIT "/objects/pack/pack";
	strings revisions = list_excluding(list_values(own->refs), list_of(own->worktree->base));
	strings hashes;
	struct stat about;

	make_folders(path_parent(start), 0755);
	/* With one thread the pack is the same each time, and a second save adds none. */
	TRY(confined_walk(GIT("pack-objects", "--revs", "--quiet", "--threads=1",
			      "--missing=allow-any", "--delta-base-offset", start),
			  revisions, &hashes, err));
	if (!hashes.count || stat(pool_format("%s-%s.pack", start, hashes.items[0]), &about) < 0)
		return fail(err, "git made no pack");
	if (about.st_size <= BYTES_MOST - nesting->bytes) {
		nesting->bytes += about.st_size;
		return 0;
	}
	for (size_t i = 0; i < COUNT(endings); i++)
		unlink(pool_format("%s-%s.%s", start, hashes.items[0], endings[i]));
	return fail(err, "it is too large");
}

/* "nested/PATH", in which no folder's name can be taken for the home, or for an outer one's ref. */
static const char *ref_space(const char *folder)
{
	static const char taken[] = " head heads tags notes stash detached other ";
	bool is_in_home = path_within(folder, INNER_HOME);
	const char *path = path_below(folder, is_in_home ? INNER_HOME : INNER_WORK);
	strings names = text_pieces(path, '/');
	const char *space = is_in_home ? "nested/" TASK_HOME : "nested";

	FOR_EACH (name, names) {
		bool is_taken = name == names.items && !is_in_home
					? text_equal(*name, TASK_HOME)
					: strstr(taken, pool_format(" %s ", *name)) != NULL;

		space = pool_format("%s/%s%s", space, side_refs_word(*name), is_taken ? "%" : "");
	}
	return strlen(space) > NAME_MOST ? path_join("nested", side_refs_word(space)) : space;
}

static bool is_among(strings list, const char *text)
{
	return texts_contain(list.items, list.count, text);
}

/* Its own worktrees may be where nothing is searched, and must not pass for a tool's state there.
 */
static void add_its_worktrees(struct packing *packing, const char *common_dir)
{
	const char *folder = path_join(common_dir, "worktrees");

	FOR_EACH (name, names_in(AT_FDCWD, folder)) {
		const char *named;
		struct checkout worktree =
			checkout_of_worktree(path_join(folder, *name), packing->order, &named);

		if (!worktree.folder || !text_after(worktree.folder, INNER_HOME "/."))
			continue;
		worktree.common_dir = common_dir;
		worktree.place = CHECKOUT_IN_OUTPUT;
		left_note(&packing->left, worktree.folder, FATE_OUTPUT);
		APPEND(packing->nested, worktree);
	}
}

static int save(struct nesting *nesting, struct checkout *nested, struct error *err)
{
	struct packing *packing = nesting->packing;
	bool has_refs = !is_among(nesting->common_dirs, nested->common_dir);
	const char *lfs = path_join(nested->common_dir, "lfs/objects");
	const char *space = ref_space(nested->folder);
	json_auto_t *refs = json_object();
	struct packing own = { .worktree = packing->worktree, .refs = refs };

	if (has_refs)
		add_its_worktrees(packing, nested->common_dir);
	TRY(further_commit(packing, nested, &own, err));
	TRY(keep_own_work(&own, nested, has_refs, err));
	if (own.has_too_many_refs ||
	    json_object_size(packing->refs) + json_object_size(refs) > SIDE_REFS_MOST)
		return fail(err, "it has too many refs");
	if (json_object_size(refs))
		TRY(bring_objects(nesting, &own, err));
	if (json_object_size(refs) && has_refs && !tree_is_hollow(AT_FDCWD, lfs))
		left_unsaved(&packing->left, lfs, "Git LFS objects of a nested repository");
	/* The branch has only a link to it, which is enough if it is as `git submodule update` left
	 * it. */
	if (nested->linked && (json_object_size(refs) || !same_name(own.head, nested->linked)))
		left_unsaved(&packing->left, nested->folder,
			     nested->linked[0]
				     ? "a changed submodule that the source has not initialised"
				     : "a new submodule");
	FOR_EACH_MEMBER (name, object, refs)
		side_refs_keep(packing, path_join(space, text_decode(name)),
			       json_string_value(object));
	APPEND(nesting->common_dirs, nested->common_dir);
	if (nested->place != CHECKOUT_IN_OUTPUT)
		APPEND(packing->git_dirs, nested->git_dir);
	else
		APPEND(nesting->in_output, *nested);
	return 0;
}

static void give_up(struct packing *packing, const struct checkout *nested, const char *why)
{
	left_unsaved(&packing->left,
		     nested->place == CHECKOUT_APART ? nested->folder
						     : path_join(nested->folder, ".git"),
		     why);
	if (!text_equal(nested->git_dir, INNER_GIT) && nested->place != CHECKOUT_APART)
		left_unsaved(&packing->left, nested->git_dir, why);
}

/* Its objects are not here. Its own job saves those of its worktrees that are in the home. */
static bool is_of_submodule(const struct checkout *nested, const struct git_order *order)
{
	const char *module = path_below(nested->common_dir, INNER_GIT);

	return module && is_among(order->modules, module);
}

static void take(struct nesting *nesting, struct checkout nested)
{
	struct packing *packing = nesting->packing;

	if (is_among(nesting->folders, nested.folder))
		return;
	if (is_of_submodule(&nested, packing->order)) {
		if (!path_within(nested.folder, INNER_HOME))
			left_unsaved(&packing->left, nested.folder, "a submodule in a new place");
	} else if (nesting->folders.count >= NESTED_MOST) {
		give_up(packing, &nested, "there are too many nested repositories");
	} else {
		APPEND(nesting->folders, nested.folder);
		if (save(nesting, &nested, IGNORED) < 0)
			give_up(packing, &nested, "a nested repository that could not be saved");
	}
}

void nested_save(struct packing *packing)
{
	struct nesting nesting = { .packing = packing };
	strings in_home = packing->worktree->number ? (strings){ 0 }
						    : home_folders_to_search(AT_FDCWD, INNER_HOME);

	APPEND(nesting.common_dirs, INNER_GIT);
	FOR_EACH (name, in_home)
		compare_search(packing, path_join(INNER_HOME, *name));
	/* The list grows meanwhile. */
	for (size_t i = 0; i < packing->nested.count; i++)
		take(&nesting, packing->nested.items[i]);
	/* The git directory of a worktree is where its repository is, which may not be in output.
	 */
	FOR_EACH (nested, nesting.in_output)
		if (!text_equal(nested->git_dir, nested->common_dir) &&
		    is_among(packing->git_dirs, nested->common_dir))
			APPEND(packing->git_dirs, nested->git_dir);
}
