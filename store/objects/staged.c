#include "store/objects/staged.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/progress.h"
#include "store/objects/layers.h"
#include "store/objects/packer.h"
#include "store/objects/view.h"

#include <sys/stat.h>

enum { CHECKSUM_MOST = 32, ABBREVIATION_LEAST = 4 };

int staged_lend_entries(const struct state *state, const struct worktree *part, strings entries,
			struct error *err)
{
	autounlock struct repo_store store = repo_store_of(state, part);
	strings blobs = { 0 };

	FOR_EACH (entry, entries) {
		const char *object = *entry + strcspn(*entry, " ") + 1;

		if (!text_after(*entry, "000000 ") && !text_after(*entry, "160000 "))
			APPEND(blobs, pool_slice(object, strcspn(object, "\t")));
	}
	return part->lending == LEND_SOURCE ? 0 : view_add_objects(&store, blobs, err);
}

/* With index.skipHash the checksum is zeros, and the time has to tell. */
static const char *identify(const struct worktree *part, int index, const struct stat *about)
{
	uint8_t checksum[CHECKSUM_MOST] = { 0 };
	char text[256] = "";

	if (pread(index, checksum, sizeof checksum, about->st_size - (off_t)sizeof checksum) < 0)
		return random_hex(CHECKSUM_MOST);
	text_append(text, sizeof text, "%s %lld %lld.%ld ", part->base ? part->base : "",
		    (long long)about->st_size, (long long)about->st_mtim.tv_sec,
		    about->st_mtim.tv_nsec);
	for (size_t i = 0; i < sizeof checksum; i++)
		text_append(text, sizeof text, "%02x", checksum[i]);
	return repo_store_digest(text);
}

/* The text of the symlink is the index's identity, and then the name of its pack if it needs one.
 */
static const char *memo_path(const struct repo_store *store)
{
	return pool_format("%s/" STAGED_PREFIX "%s", store->path,
			   repo_store_digest(store->part->source.git_dir));
}

static bool lend_remembered(const struct repo_store *store, const char *identity)
{
	strings words = text_words(read_link(AT_FDCWD, memo_path(store)) ?: "");

	return words.count && text_equal(words.items[0], identity) &&
	       (words.count == 1 || (pack_is_name(words.items[1]) &&
				     view_add_pack(store, words.items[1], IGNORED) == 0));
}

/* By its descriptor, so that it is the very index that the task gets, and the owner can read it. */
static int list_beyond_base(const struct repo_store *store, int index, strings *objects,
			    struct error *err)
{
	const char *base = store->part->base;
	struct program git = packer_git(store,
					ARGUMENTS("rev-list", "--objects", "--no-object-names",
						  "--missing=allow-any", "--single-worktree",
						  "--indexed-objects",
						  base ? pool_format("^%s^{tree}", base) : NULL),
					ARGUMENTS("GIT_INDEX_FILE=/proc/self/fd/0"));

	git.input_fd = index;
	return repository_list(git, '\n', objects, err);
}

static int lend_anew(struct repo_store *store, int index, const char *identity, struct error *err)
{
	strings objects = { 0 };
	struct layers layers;
	struct pack pack;

	TRY(list_beyond_base(store, index, &objects, err));
	TRY(packer_pack_list(store, objects, &pack, err));
	pack_close(&pack);
	if (pack.name)
		TRY(view_add_pack(store, pack.name, err));
	unlink(memo_path(store));
	if (symlink(pool_format("%s %s", identity, pack.name ? pack.name : ""), memo_path(store)) <
	    0)
		return fail_errno(err, "cannot write %s", memo_path(store));
	layers_read(store->path, false, &layers);
	repo_store_sweep(store, layers_packs(&layers));
	return 0;
}

static int lend_index(struct repo_store *store, const char *git_dir, struct error *err)
{
	const struct worktree *part = store->part;
	bool is_copy = !text_equal(git_dir, part->source.git_dir);
	const char *path = path_join(git_dir, "index");
	autoclose int index = open_as(is_copy ? caller()->id : part->source.owner, AT_FDCWD, path,
				      O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat about;

	if (index < 0 && errno == ENOENT)
		return 0;
	if (index < 0 || fstat(index, &about) < 0)
		return fail_errno(err, "cannot read %s", path);

	const char *identity = identify(part, index, &about);

	if (lend_remembered(store, identity))
		return 0;
	TRY(repo_store_lock(store, err));
	/* Root's umask may have shut the owner out. */
	if (is_copy)
		fchmod(index, 0644);
	return lend_remembered(store, identity) ? 0 : lend_anew(store, index, identity, err);
}

/* The commit of "pick COMMIT SUBJECT" or "merge -C COMMIT LABEL", which may be abbreviated. */
static void add_commits_to_do(const struct state_file *file, strings *tips)
{
	FOR_EACH (line, text_split(file->text, file->size, '\n')) {
		strings words = text_words(*line);
		size_t place = words.count > 2 && words.items[1][0] == '-' ? 2 : 1;

		if (**line != '#' && place < words.count &&
		    text_made_of(words.items[place], TEXT_HEX) &&
		    strlen(words.items[place]) >= ABBREVIATION_LEAST)
			APPEND(*tips, words.items[place]);
	}
}

/* Not ORIG_HEAD, nor the REBASE_HEAD of an earlier rebase: they name what was taken back. */
static bool names_what_is_needed(const struct operation *operation, const char *name)
{
	if (text_equal(name, "REBASE_HEAD"))
		return text_after(operation->kind->sign, "rebase-");

	const struct state_kind *kind = state_kind_of(name);

	return kind->rule == STATE_OBJECT || kind->rule == STATE_WORDS ||
	       kind->rule == STATE_REF_LIST ||
	       (kind->rule == STATE_IDENTITY && !strpbrk(name, TEXT_DIGITS)) ||
	       strcasestr(name, "autostash");
}

static strings tips_of_operation(const struct worktree *part)
{
	const struct operation *operation = &part->snapshot.operation;
	strings tips = { 0 };

	FOR_EACH (file, operation->files) {
		strings words = names_what_is_needed(operation, file->name) ? text_words(file->text)
									    : (strings){ 0 };

		FOR_EACH (word, words)
			if (repository_is_object_name(&part->source, *word))
				APPEND(tips, *word);
		if (state_kind_of(file->name)->rule == STATE_TODO)
			add_commits_to_do(file, &tips);
	}
	return tips;
}

int staged_lend_checkout(const struct state *state, const struct worktree *part,
			 const char *git_dir, struct error *err)
{
	autounlock struct repo_store store = repo_store_of(state, part);
	SHOW_PROGRESS("copying what is staged");

	if (part->lending != LEND_SOURCE &&
	    (lend_index(&store, git_dir, err) < 0 ||
	     view_add_history(&store, tips_of_operation(part), err) < 0))
		return fail_within(err, "cannot copy what is staged in %s", part->source.top);
	return 0;
}
