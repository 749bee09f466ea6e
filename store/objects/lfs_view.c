#include "store/objects/lfs_view.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/remove.h"
#include "store/objects/packer.h"
#include "worktree/host/copy.h"
#include "worktree/host/lfs.h"

#include <stdlib.h>
#include <sys/stat.h>

#define LATEST LFS_PREFIX "latest"
#define HOLD "hold"
#define CONTENTS "contents"
#define END "\nend\n"

/* In bytes. Nothing shorter has room for a name. */
enum { POINTER_LEAST = 100 };

struct generation {
	const char *path; /* NULL for none */
	strings packs;
	strings wanted; /* sorted */
	strings absent;
};

static int ask_of(const struct repo_store *store, const char *question, const char *objects,
		  FILE **answer, struct error *err)
{
	struct program git = packer_git(store, ARGUMENTS("cat-file", "--buffer", question), NULL);

	return program_stream(program_given(git, objects), answer, err);
}

static int list_small_blobs(const struct repo_store *store, const struct pack *pack, strings *blobs,
			    struct error *err)
{
	autoclosestream FILE *sizes = NULL;
	char line[STREAM_LINE_MOST];

	TRY(ask_of(store, "--batch-check=%(objecttype) %(objectsize) %(objectname)",
		   pack_list(pack), &sizes, err));
	while (stream_line(sizes, line)) {
		char *rest = line;
		long size =
			text_after(line, "blob ") ? strtol(line + strlen("blob "), &rest, 10) : 0;

		if (size >= POINTER_LEAST && size < LFS_POINTER_MOST)
			APPEND(*blobs, pool_format("%s\n", rest + 1));
	}
	return 0;
}

static int find_pointers(const struct repo_store *store, const struct pack *pack, strings *names,
			 struct error *err)
{
	autoclosestream FILE *texts = NULL;
	char line[STREAM_LINE_MOST];
	strings blobs = { 0 };

	TRY(list_small_blobs(store, pack, &blobs, err));
	if (!blobs.count)
		return 0;
	TRY(ask_of(store, "--batch", text_join(blobs, ""), &texts, err));
	while (stream_line(texts, line)) {
		const char *name = text_after(text_trim(line), "oid sha256:");

		if (name && strlen(name) == LFS_NAME_DIGITS && text_made_of(name, TEXT_HEX))
			APPEND(*names, pool_copy(name));
	}
	return 0;
}

/* The lines of a file, if it was written whole. */
static bool read_lines(const char *path, strings *lines)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, MIB(256), &size);

	if (!text || strlen(text) != size || !text_ends_with(text, END))
		return false;
	*lines = text_split(text, size - strlen(END), '\n');
	return true;
}

/* They are remembered beside the pack, and go with it. */
static int add_pointers(const struct repo_store *store, const struct pack *pack, strings *names,
			struct error *err)
{
	const char *memo = pool_format("%s/%s.lfs", store->path, pack->name);
	strings found = { 0 };

	if (!read_lines(memo, &found)) {
		TRY(find_pointers(store, pack, &found, err));
		replace_file(AT_FDCWD, memo, pool_format("%s" END, text_join(found, "\n")));
	}
	strings_extend(names, found.items);
	return 0;
}

static int open_in_source(const struct worktree *part, const char *name)
{
	const char *folder = path_join(part->source.common_dir, "lfs/objects");
	autoclose int file = open_as(part->source.owner, AT_FDCWD, lfs_path(folder, name),
				     O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return file >= 0 && S_ISREG(file_mode(file, "", AT_EMPTY_PATH)) ? take_fd(&file) : -1;
}

/* Another user's file is copied: a mount shows the task one owner's files as its own. */
static int place_object(int file, const char *path)
{
	struct stat about;

	TRY(make_folders(path_parent(path), 0755));
	if (fstat(file, &about) == 0 && about.st_uid == caller()->id.uid &&
	    (linkat(AT_FDCWD, pool_format("/proc/self/fd/%d", file), AT_FDCWD, path,
		    AT_SYMLINK_FOLLOW) == 0 ||
	     errno == EEXIST))
		return 0;
	return copy_durably(file, path);
}

static bool has_object(const struct generation *generation, const char *name)
{
	return generation->path &&
	       access(lfs_path(path_join(generation->path, "objects"), name), F_OK) == 0;
}

/* Those that neither `earlier` nor the source has become `absent`. */
static int take_objects(const struct repo_store *store, const struct generation *earlier,
			strings names, struct generation *generation, struct error *err)
{
	const char *folder = path_join(generation->path, "objects");

	FOR_EACH (name, names) {
		autoclose int file =
			has_object(earlier, *name)
				? open(lfs_path(path_join(earlier->path, "objects"), *name),
				       O_RDONLY | O_CLOEXEC)
				: open_in_source(store->part, *name);

		if (file < 0) {
			APPEND(generation->absent, *name);
			continue;
		}
		if (place_object(file, lfs_path(folder, *name)) < 0)
			return fail_errno(err, "cannot write %s", lfs_path(folder, *name));
		progress_tick(NO_DEADLINE);
		TRY(signals_check(err));
	}
	return 0;
}

static const char *latest_name(const struct repo_store *store)
{
	return read_link(AT_FDCWD, path_join(store->path, LATEST)) ?: "";
}

static struct generation read_latest(const struct repo_store *store)
{
	enum { PACKS, WANTED, ABSENT, LINES };
	const char *path = pool_format("%s/%s", store->path, latest_name(store));
	const char *hold = read_file(AT_FDCWD, path_join(path, HOLD), KIB(1), NULL);
	strings lines = { 0 };

	if (!hold || !text_ends_with(hold, path_name(path)) ||
	    !read_lines(path_join(path, CONTENTS), &lines) || lines.count != LINES)
		return (struct generation){ 0 };
	return (struct generation){ .path = path,
				    .packs = text_words(lines.items[PACKS]),
				    .wanted = text_words(lines.items[WANTED]),
				    .absent = text_words(lines.items[ABSENT]) };
}

static int write_latest(const struct repo_store *store, const struct generation *generation,
			struct error *err)
{
	const char *latest = path_join(store->path, LATEST);
	const char *text =
		pool_format(" %s\n %s\n %s" END, text_join(generation->packs, " "),
			    text_join(generation->wanted, " "), text_join(generation->absent, " "));

	if (replace_file(AT_FDCWD, path_join(generation->path, CONTENTS), text) < 0 ||
	    symlink(path_name(generation->path), latest) < 0)
		return fail_errno(err, "cannot write %s", latest);
	return 0;
}

static int begin_generation(const struct repo_store *store, struct generation *generation,
			    struct error *err)
{
	generation->path = pool_format("%s/" LFS_PREFIX "%s", store->path, random_hex(16));

	const char *name = pool_format(STORES_FOLDER "/%s/%s", path_name(store->path),
				       path_name(generation->path));

	if (make_folders(path_join(generation->path, "objects"), 0755) < 0 ||
	    create_file(AT_FDCWD, path_join(generation->path, HOLD), name) < 0)
		return fail_errno(err, "cannot make %s", generation->path);
	return 0;
}

static nlink_t count_holds(const char *path)
{
	struct stat about;

	return lstat(path_join(path, HOLD), &about) == 0 ? about.st_nlink - 1 : 0;
}

static int list_wanted(const struct repo_store *store, const struct layers *layers, strings *wanted,
		       struct error *err)
{
	FOR_EACH (layer, layers->all)
		TRY(add_pointers(store, &layer->pack, wanted, err));
	if (layers->late.name)
		TRY(add_pointers(store, &layers->late, wanted, err));
	strings_sort_unique(wanted);
	return 0;
}

/* Those of `names` that it lacks and the source has. The others become `absent`. */
static strings find_arrivals(const struct repo_store *store, strings names, strings *absent)
{
	ACT_ON_FILES_AS(store->part->source.owner);
	autoclose int folder = open(path_join(store->part->source.common_dir, "lfs/objects"),
				    O_PATH | O_DIRECTORY | O_CLOEXEC);
	strings arrivals = { 0 };

	FOR_EACH (name, names)
		if (!file_mode(folder, lfs_path(".", *name), AT_SYMLINK_NOFOLLOW))
			APPEND(*absent, *name);
		else
			APPEND(arrivals, *name);
	return arrivals;
}

static int update_generation(const struct repo_store *store, const struct layers *layers,
			     struct generation *next, struct error *err)
{
	/* ext4 allows a file 65,000 names. */
	enum { HOLDS_MOST = 30000 };
	const struct generation last = read_latest(store);
	nlink_t holds = last.path ? count_holds(last.path) : 0;
	strings lost = { 0 };
	strings sought = { 0 };

	*next = (struct generation){ .path = last.path, .packs = layers_packs(layers) };

	bool is_unchanged =
		last.path && text_equal(text_join(last.packs, " "), text_join(next->packs, " "));

	if (is_unchanged)
		next->wanted = last.wanted;
	else
		TRY(list_wanted(store, layers, &next->wanted, err));
	FOR_EACH (name, last.wanted)
		if (!strings_contain(next->wanted, *name) && !strings_contain(last.absent, *name))
			APPEND(lost, *name);
	FOR_EACH (name, next->wanted)
		if (!strings_contain(last.wanted, *name) || strings_contain(last.absent, *name))
			APPEND(sought, *name);

	strings arrivals = find_arrivals(store, sought, &next->absent);

	if (is_unchanged && !arrivals.count && holds < HOLDS_MOST)
		return 0;
	/* Until it is written anew, so that a kill leaves no object in it that is not accounted
	 * for. */
	unlink(path_join(store->path, LATEST));
	/* What only this task's base reaches is not for the tasks that are running. */
	if (!last.path || holds >= HOLDS_MOST ||
	    (holds && (lost.count || (arrivals.count && layers->unnamed.count)))) {
		TRY(begin_generation(store, next, err));
		next->absent = lost = (strings){ 0 };
		arrivals = next->wanted;
	}
	FOR_EACH (name, lost)
		if (unlink(lfs_path(path_join(next->path, "objects"), *name)) < 0 &&
		    errno != ENOENT)
			return fail_errno(err, "cannot delete an object in %s", next->path);
	TRY(take_objects(store, &last, arrivals, next, err));
	strings_sort_unique(&next->absent);
	TRY(write_latest(store, next, err));
	lfs_view_sweep(store);
	return 0;
}

int lfs_view_lend(const struct repo_store *store, const struct layers *layers, struct error *err)
{
	const char *hold = path_join(worktree_origin(store->part), LFS_HOLD);
	struct generation generation;

	if (!lfs_store(&store->part->source))
		return 0;
	TRY(update_generation(store, layers, &generation, err));
	/* A task that is resumed keeps the one that it has. */
	if (link(path_join(generation.path, HOLD), hold) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s", hold);
	return 0;
}

static int copy_for_task(const struct worktree *part, const char *name)
{
	const char *path = lfs_path("lfs/objects", name);
	autoclose int file = open_in_source(part, name);
	autoclose int git_dir = open_directory(AT_FDCWD, worktree_git_dir(part));

	if (file < 0 || git_dir < 0)
		return 0;

	autoclose int folder = open_parent_beneath(git_dir, path, false);

	/* No link: the task can write here. */
	if (folder < 0 || file_exists(folder, name))
		return folder < 0 ? -1 : 0;
	return copy_durably(file, pool_format("/proc/self/fd/%d/%s", folder, name));
}

static int copy_lacking(const struct worktree *part, const char *lent, strings names,
			struct error *err)
{
	FOR_EACH (name, names)
		if ((!lent || access(lfs_path(lent, *name), F_OK) < 0) &&
		    copy_for_task(part, *name) < 0)
			return fail_errno(err, "cannot copy the Git LFS object %s", *name);
	return 0;
}

int lfs_view_top_up(const struct repo_store *store, const char *lent, struct error *err)
{
	const struct generation latest =
		lfs_store(&store->part->source) ? read_latest(store) : (struct generation){ 0 };

	if (!latest.path || text_same(lent, path_join(latest.path, "objects")))
		return 0;
	return copy_lacking(store->part, lent, latest.wanted, err);
}

int lfs_view_add(const struct repo_store *store, const char *pack_name, struct error *err)
{
	const struct worktree *part = store->part;
	struct pack pack = { .name = pack_name };
	strings names = { 0 };

	if (!lfs_store(&part->source))
		return 0;
	if (pack_open(&pack, store->path, part->source.object_format) < 0)
		return fail_errno(err, "cannot read %s/%s.idx", store->path, pack_name);

	int listed = add_pointers(store, &pack, &names, err);

	pack_close(&pack);
	TRY(listed);
	return copy_lacking(part, lfs_lent(part), names, err);
}

bool lfs_view_sweep(const struct repo_store *store)
{
	const char *latest = latest_name(store);
	bool is_held = false;

	FOR_EACH (name, names_in(AT_FDCWD, store->path)) {
		const char *path = path_join(store->path, *name);

		if (!text_after(*name, LFS_PREFIX) || text_equal(*name, LATEST))
			continue;
		if (count_holds(path))
			is_held = true;
		else if (!text_equal(*name, latest))
			remove_tree(AT_FDCWD, path);
	}
	return is_held;
}
