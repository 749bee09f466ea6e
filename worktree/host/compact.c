#include "worktree/host/compact.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/durable.h"
#include "worktree/host/quarantine.h"
#include "worktree/host/refs.h"
#include "worktree/host/shelter.h"

#include <endian.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { PACKS_LEAST = 16, PACKS_MOST = 10000, BACKLOG_FILES = 500, LOOSE_REFS_MOST = 64 };

/* Packs up to the first size are always merged. No more than the second is rewritten at once. */
#define TINY KIB(64)
#define MERGED_MOST MIB(64)
#define INDEX_MOST (4 * MERGED_MOST)
/* git gc takes an older lock for stale too. */
#define LOCK_AGE HOURS(12)

/* The index first: without it git no longer sees the pack. Any other file marks one as special. */
static const char *const plain_endings[] = { ".idx", ".pack", ".rev" };

struct pack {
	const char *stem;
	size_t size;
};

typedef LIST(struct pack) pack_list;

/* Of an object. */
struct name {
	uint8_t start[20];
};

typedef LIST(struct name) name_list;

static const char *in_source(const struct worktree *worktree, const char *name)
{
	return path_join(worktree->source.common_dir, name);
}

static strings list_names(const struct worktree *worktree, const char *folder)
{
	strings names = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	list_folder(AT_FDCWD, in_source(worktree, folder), &names);
	return names;
}

static bool is_recent(const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0 && clock_calendar() - SECONDS(about.st_mtime) < LOCK_AGE;
}

/* A gc, git maintenance, or a repack, which has no lock but its drafts. */
static bool is_being_maintained(const struct worktree *worktree)
{
	strings names = list_names(worktree, "objects/pack");

	FOR_EACH (name, names)
		if ((text_after(*name, ".tmp-") || text_ends_with(*name, ".lock")) &&
		    is_recent(path_join(in_source(worktree, "objects/pack"), *name)))
			return true;
	return is_recent(in_source(worktree, "gc.pid")) ||
	       is_recent(in_source(worktree, "objects/maintenance.lock"));
}

static bool is_set_to(const struct worktree *worktree, const char *key, const char *value)
{
	struct program git = repository_git(
		&worktree->source, ARGUMENTS("config", "--type=bool-or-str", "--get", key), NULL);
	strings answer = { 0 };
	struct error ignored;

	return repository_list(&git, '\n', &answer, &ignored) == 0 && answer.count &&
	       text_equal(answer.items[0], value);
}

static const char *stem_of(const char *name)
{
	return pool_slice(name, strcspn(name, "."));
}

static bool is_plain(const char *name)
{
	for (size_t i = 0; i < COUNT(plain_endings); i++)
		if (text_equal(name + strcspn(name, "."), plain_endings[i]))
			return true;
	return false;
}

/* A multi-pack index has the names of its packs near its start, each ended by a NUL. */
static void add_named_in(const char *path, strings *stems)
{
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char *start = fd < 0 ? NULL : pool_zeroed(MIB(4) + 1);
	ssize_t size = start ? read(fd, start, MIB(4)) : 0;

	for (const char *at = start;
	     size > 0 && (at = memmem(at, (size_t)(start + size - at), "pack-", strlen("pack-")));
	     at++)
		APPEND(*stems, stem_of(at));
}

/* Those with a .keep, .promisor or the like, and those that a file of git's counts on. */
static strings find_special(const struct worktree *worktree, strings names)
{
	const char *chain = "objects/pack/multi-pack-index.d";
	strings layers = list_names(worktree, chain);
	strings stems = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	FOR_EACH (name, names)
		if (!is_plain(*name))
			APPEND(stems, stem_of(*name));
	FOR_EACH (layer, layers)
		if (text_ends_with(*layer, ".midx"))
			add_named_in(path_join(in_source(worktree, chain), *layer), &stems);
	add_named_in(in_source(worktree, "objects/pack/multi-pack-index"), &stems);
	add_named_in(in_source(worktree, "objects/info/packs"), &stems);
	strings_sort_unique(&stems);
	return stems;
}

static int by_size(const void *one, const void *other)
{
	size_t left = ((const struct pack *)one)->size;
	size_t right = ((const struct pack *)other)->size;

	return (left > right) - (left < right);
}

static pack_list list_plain_packs(const struct worktree *worktree, int folder, strings names)
{
	strings special = find_special(worktree, names);
	pack_list packs = { 0 };
	struct stat about;

	FOR_EACH (name, names) {
		const char *stem = stem_of(*name);

		if (text_ends_with(*name, ".idx") &&
		    text_made_of(stem, TEXT_LOWER TEXT_DIGITS "-") && text_after(stem, "pack-") &&
		    !strings_contain(special, stem) &&
		    fstatat(folder, pool_format("%s.pack", stem), &about, AT_SYMLINK_NOFOLLOW) ==
			    0 &&
		    S_ISREG(about.st_mode))
			APPEND(packs, (struct pack){ .stem = stem, .size = (size_t)about.st_size });
	}
	if (packs.count)
		qsort(packs.items, packs.count, sizeof *packs.items, by_size);
	return packs;
}

/* A pack is rewritten only with half as much again, so each byte is copied a few times in all. */
static pack_list choose(pack_list packs)
{
	size_t chosen = 0;
	size_t total = 0;

	for (size_t i = 0;
	     i < packs.count && i < PACKS_MOST && total + packs.items[i].size <= MERGED_MOST; i++) {
		if (packs.items[i].size <= TINY || packs.items[i].size <= 2 * total)
			chosen = i + 1;
		total += packs.items[i].size;
	}
	packs.count = chosen;
	return packs;
}

/* Gives the hashes of what it has written, which can be several by pack.packSizeLimit. */
static int write_merged(const struct worktree *worktree, pack_list packs, strings *hashes,
			struct error *err)
{
	strings names = { 0 };

	FOR_EACH (pack, packs)
		APPEND(names, pool_format("%s.pack", pack->stem));

	struct program git = refs_fed_git(
		worktree,
		ARGUMENTS("pack-objects", "--stdin-packs", "--quiet", "--window=0",
			  "--delta-base-offset", path_join(quarantine_path(worktree), "pack/pack")),
		names, quarantine_variables(worktree));
	struct program_result result;

	TRY(quarantine_open(worktree, err));
	TRY(program_run(&git, &result, err));
	*hashes = text_split(result.output, result.output_size, '\n');
	strings_sort_unique(hashes);
	return hashes->count && !is_being_maintained(worktree) ? quarantine_release(worktree, err)
							       : -1;
}

/* Adds the start of each name in a pack's index, which has to be of today's format, version 2. */
static bool list_objects(const struct worktree *worktree, int folder, const char *stem,
			 name_list *objects)
{
	enum { NAMES_AT = 8 + 256 * 4 };
	size_t width = text_equal(worktree->source.object_format, "sha256") ? 32 : 20;
	size_t size = 0;
	const char *index = read_file(folder, pool_format("%s.idx", stem), INDEX_MOST, &size);
	struct name name;
	uint32_t count;

	if (!index || size < NAMES_AT || memcmp(index, "\377tOc\0\0\0\2", 8) != 0)
		return false;
	memcpy(&count, index + NAMES_AT - sizeof count, sizeof count);
	if (be32toh(count) > (size - NAMES_AT) / width)
		return false;
	for (size_t i = 0; i < be32toh(count); i++) {
		memcpy(&name, index + NAMES_AT + i * width, sizeof name);
		APPEND(*objects, name);
	}
	return true;
}

static int by_name(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct name));
}

/* With a damaged .rev file, git copies a part of a pack and reports success. */
static bool is_copied(const struct worktree *worktree, int folder, const char *stem,
		      name_list copied)
{
	name_list objects = { 0 };

	if (!list_objects(worktree, folder, stem, &objects))
		return false;
	FOR_EACH (object, objects)
		if (!bsearch(object, copied.items, copied.count, sizeof *object, by_name))
			return false;
	return true;
}

static void delete_merged(const struct worktree *worktree, int folder, pack_list packs,
			  strings hashes)
{
	/* Anew, as somebody may have come to count on one meanwhile. */
	strings special = find_special(worktree, list_names(worktree, "objects/pack"));
	name_list copied = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	FOR_EACH (hash, hashes)
		list_objects(worktree, folder, pool_format("pack-%s", *hash), &copied);
	if (!copied.count)
		return;
	qsort(copied.items, copied.count, sizeof *copied.items, by_name);
	FOR_EACH (pack, packs) {
		/* If one of them had all the objects, the new pack may have its name. */
		if (strings_contain(special, pack->stem) ||
		    strings_contain(hashes, text_after(pack->stem, "pack-")) ||
		    !is_copied(worktree, folder, pack->stem, copied))
			continue;
		for (size_t i = 0; i < COUNT(plain_endings); i++)
			unlinkat(folder, pool_format("%s%s", pack->stem, plain_endings[i]), 0);
	}
}

static void merge_packs(const struct worktree *worktree, int folder)
{
	strings names = list_names(worktree, "objects/pack");
	pack_list packs = names.count < 2 * (size_t)PACKS_LEAST
				  ? (pack_list){ 0 }
				  : choose(list_plain_packs(worktree, folder, names));
	struct error ignored;
	strings hashes;

	if (packs.count < PACKS_LEAST || is_being_maintained(worktree) ||
	    is_set_to(worktree, "extensions.preciousObjects", "true"))
		return;
	/* A gc that has begun meanwhile may keep one of the old packs, and delete the new one. */
	if (write_merged(worktree, packs, &hashes, &ignored) == 0 && !is_being_maintained(worktree))
		delete_merged(worktree, folder, packs, hashes);
	quarantine_clear(worktree);
}

/* Not the pins of running tasks, which will go by themselves. */
static size_t count_loose_refs(const struct worktree *worktree)
{
	strings spaces = list_names(worktree, "refs/cordon");
	size_t count = list_names(worktree, "refs/heads/cordon").count;

	if (spaces.count > LOOSE_REFS_MOST)
		FOR_EACH (space, spaces)
			count += !is_recent(
				in_source(worktree, pool_format("refs/cordon/%s/base", *space)));
	return count;
}

static void pack_refs(const struct worktree *worktree)
{
	struct error ignored;

	if (count_loose_refs(worktree) <= LOOSE_REFS_MOST || is_being_maintained(worktree) ||
	    is_set_to(worktree, "gc.packRefs", "false"))
		return;

	struct program git =
		refs_fed_git(worktree, ARGUMENTS("pack-refs", "--all"), (strings){ 0 }, NULL);

	if (shelter_run(worktree->folder, &git, &ignored) == 0)
		durable_ref_tables(&worktree->source, &ignored);
}

/* Two that merged at once might each delete what the other has just made. */
static int lock_packs(const struct worktree *worktree)
{
	int folder = open(in_source(worktree, "objects/pack"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0)
		close_fd(&folder);
	return folder;
}

void compact_source(const struct worktree *worktree)
{
	autoclose int folder = lock_packs(worktree);
	struct worktree own = *worktree;

	if (folder < 0)
		return;
	own.source.syncs = true;
	merge_packs(&own, folder);
	pack_refs(&own);
}

void compact_backlog(const struct worktree *worktree)
{
	if (list_names(worktree, "objects/pack").count > BACKLOG_FILES)
		compact_source(worktree);
}
