#include "store/objects/packer.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/remove.h"
#include "worktree/host/quarantine.h"
#include "worktree/host/stores.h"
#include "worktree/lists.h"

/* Whatever the user has set: one pack with a plain index, both on the disk before git ends. */
static const char *const pack_settings[] = {
	"pack.packSizeLimit=0",	  "pack.indexVersion=2",	   "pack.writeReverseIndex=false",
	"pack.usePathWalk=false", "core.fsync=pack,pack-metadata", "core.fsyncMethod=fsync",
};

/*
 * Stored deltas are copied, and no new ones are sought. With bitmaps, git would leave out all that
 * any known commit reaches, and a layer would then lean on branches that it does not descend from.
 */
static const char *const pack_options[] = {
	"pack-objects",		 "--quiet",
	"--non-empty",		 "--window=0",
	"--compression=1",	 "--delta-base-offset",
	"--no-use-bitmap-index", NULL,
};

struct program packer_git(const struct repo_store *store, const char *const *arguments,
			  const char *const *variables)
{
	strings all = CONCAT(ARGUMENTS("GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null/none"),
			     variables);
	struct program git = repository_git_knowing(
		&store->part->source, store->part->snapshot.settings, arguments, all.items);

	git.interruptible = true;
	return git;
}

int packer_walk(const struct repo_store *store, const char *const *options, struct range range,
		FILE **output, struct error *err)
{
	strings words = CONCAT(ARGUMENTS("rev-list"), options, ARGUMENTS("--stdin"));
	struct program git = packer_git(store, words.items, NULL);

	return program_stream(git_given(git, list_excluding(range.wanted, range.known)), output,
			      err);
}

int packer_walk_objects(const struct repo_store *store, struct range range, FILE **output,
			struct error *err)
{
	return packer_walk(store,
			   ARGUMENTS("--objects", "--no-object-names", "--missing=allow-any",
				     "--ignore-missing"),
			   range, output, err);
}

static bool is_anothers(const struct repo_store *store)
{
	return store->part->source.owner.uid != caller()->id.uid;
}

/*
 * Another user's git cannot reach root's state folder. It writes to the source, under a name that
 * git gc clears away after a crash.
 */
static const char *draft_folder(const struct repo_store *store)
{
	if (is_anothers(store))
		return pool_format("%s/objects/tmp_objdir-cordon-store-%s",
				   store->part->source.common_dir, repo_store_digest(store->path));
	return pool_format("%s/draft.%s", store->path, random_hex(8));
}

static void clear_draft(const struct repo_store *store, const char *draft)
{
	ACT_ON_FILES_AS(store->part->source.owner);

	remove_tree(AT_FDCWD, draft);
}

static int take_file(const struct repo_store *store, const char *from, const char *to)
{
	if (!is_anothers(store))
		return rename(from, to);

	autoclose int file = open_as(store->part->source.owner, AT_FDCWD, from,
				     O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return file < 0 ? -1 : copy_durably(file, to);
}

static int take_pack(const struct repo_store *store, const char *draft, const char *hash,
		     struct pack *pack, struct error *err)
{
	const char *name = pool_format("pack-%s", hash);

	if (!pack_is_name(name))
		return fail(err, "git names no pack that it has made");
	for (size_t i = 0; i < COUNT(pack_suffixes); i++) {
		const char *file = pool_format("%s%s", name, pack_suffixes[i]);

		if (take_file(store, pool_format("%s/pack/%s", draft, file),
			      path_join(store->path, file)) < 0)
			return fail_errno(err, "cannot write %s/%s", store->path, file);
	}
	pack->name = name;
	if (pack_open(pack, store->path, store->part->source.object_format) < 0)
		return fail_errno(err, "cannot read %s/%s.idx", store->path, name);
	return 0;
}

/* `fed` has the input: revisions, or else objects. */
static int write_draft(const struct repo_store *store, const char *draft, const struct program *fed,
		       bool revisions, struct pack *pack, struct error *err)
{
	const struct repository *source = &store->part->source;
	struct program_result result;
	strings words = { 0 };

	for (size_t i = 0; i < COUNT(pack_settings); i++)
		strings_extend(&words, ARGUMENTS("-c", pack_settings[i]));
	strings_extend(&words, pack_options);
	if (revisions)
		APPEND(words, "--revs");
	APPEND(words, path_join(draft, "pack/pack"));

	struct program git = packer_git(store, words.items,
					ARGUMENTS(pool_format("GIT_OBJECT_DIRECTORY=%s", draft)));

	git.input = fed->input;
	git.input_size = fed->input_size;
	git.input_fd = fed->input_fd;
	/*
	 * git writes a pack in its object folder and then renames it, which fails across file
	 * systems. So the draft is its object folder, and the source's is an alternate.
	 */
	TRY(quarantine_make(source, draft, text_join(repository_stores(source), "\n"), err));
	TRY(program_run(git, &result, err));
	return result.output_size ? take_pack(store, draft, text_trim(result.output), pack, err)
				  : 0;
}

static int make_pack(const struct repo_store *store, const struct program *fed, bool revisions,
		     struct pack *pack, struct error *err)
{
	const char *draft = draft_folder(store);

	*pack = (struct pack){ 0 };
	clear_draft(store, draft);

	int result = write_draft(store, draft, fed, revisions, pack, err);

	clear_draft(store, draft);
	return result;
}

int packer_pack_range(const struct repo_store *store, struct range range, struct pack *pack,
		      struct error *err)
{
	struct program fed =
		git_given((struct program){ 0 }, list_excluding(range.wanted, range.known));

	return make_pack(store, &fed, true, pack, err);
}

int packer_pack_stream(const struct repo_store *store, FILE *objects, struct pack *pack,
		       struct error *err)
{
	return make_pack(store, &(struct program){ .input_fd = fileno(objects) }, false, pack, err);
}

int packer_pack_list(const struct repo_store *store, strings objects, struct pack *pack,
		     struct error *err)
{
	struct program fed = git_given((struct program){ 0 }, objects);

	*pack = (struct pack){ 0 };
	return objects.count ? make_pack(store, &fed, false, pack, err) : 0;
}

char *stream_line(FILE *stream, char line[STREAM_LINE_MOST])
{
	return line_read(stream, line, STREAM_LINE_MOST) < 0 ? NULL : line;
}

strings stream_lines(FILE *stream)
{
	char line[STREAM_LINE_MOST];
	strings lines = { 0 };

	while (stream_line(stream, line))
		APPEND(lines, pool_copy(line));
	return lines;
}

void stream_release(FILE **stream)
{
	if (*stream)
		fclose(*stream);
	*stream = NULL;
}
