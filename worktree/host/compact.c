#include "worktree/host/compact.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/durable.h"
#include "worktree/host/pack_files.h"
#include "worktree/host/quarantine.h"
#include "worktree/host/refs.h"
#include "worktree/host/shelter.h"

#include <sys/file.h>
#include <sys/stat.h>

enum { PACKS_LEAST = 16, PACKS_MOST = 10000, BACKLOG_FILES = 500, LOOSE_REFS_MOST = 64 };

/* Packs up to the first size are always merged. No more than the second is rewritten at once. */
#define TINY KIB(64)
#define MERGED_MOST MIB(64)
/* git gc takes an older lock for stale too. */
#define LOCK_AGE HOURS(12)

/* The index first: without it git no longer sees the pack. Any other file marks one as special. */
static const char *const plain_endings[] = { ".idx", ".pack", ".rev" };

typedef LIST(struct pack) pack_set;

static const char *in_source(const struct worktree *worktree, const char *name)
{
	return path_join(worktree->source.common_dir, name);
}

static strings list_names(const struct worktree *worktree, const char *folder)
{
	ACT_ON_FILES_AS(worktree->source.owner);

	return names_in(AT_FDCWD, in_source(worktree, folder));
}

static bool is_recent(const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0 && clock_calendar() - SECONDS(about.st_mtime) < LOCK_AGE;
}

/* A gc, git maintenance, or a repack, which has no lock but its drafts. */
static bool is_being_maintained(const struct worktree *worktree)
{
	FOR_EACH (name, list_names(worktree, "objects/pack"))
		if ((text_after(*name, ".tmp-") || text_ends_with(*name, ".lock")) &&
		    is_recent(path_join(in_source(worktree, "objects/pack"), *name)))
			return true;
	return is_recent(in_source(worktree, "gc.pid")) ||
	       is_recent(in_source(worktree, "objects/maintenance.lock"));
}

static bool is_set_to(const struct worktree *worktree, const char *key, const char *value)
{
	return text_same(repository_ask(&worktree->source,
					ARGUMENTS("config", "--type=bool-or-str", "--get", key)),
			 value);
}

static const char *stem_of(const char *name)
{
	return pool_slice(name, strcspn(name, "."));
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
		if (!TEXT_AMONG(*name + strcspn(*name, "."), plain_endings))
			APPEND(stems, stem_of(*name));
	FOR_EACH (layer, layers)
		if (text_ends_with(*layer, ".midx"))
			add_named_in(path_join(in_source(worktree, chain), *layer), &stems);
	add_named_in(in_source(worktree, "objects/pack/multi-pack-index"), &stems);
	add_named_in(in_source(worktree, "objects/info/packs"), &stems);
	return strings_sorted(stems);
}

static int by_size(const void *one, const void *other)
{
	int64_t left = ((const struct pack *)one)->bytes;
	int64_t right = ((const struct pack *)other)->bytes;

	return (left > right) - (left < right);
}

static pack_set list_plain_packs(const struct worktree *worktree, int folder, strings names)
{
	strings special = find_special(worktree, names);
	pack_set packs = { 0 };
	struct stat about;

	FOR_EACH (name, names) {
		const char *stem = stem_of(*name);

		if (text_ends_with(*name, ".idx") &&
		    text_made_of(stem, TEXT_LOWER TEXT_DIGITS "-") && text_after(stem, "pack-") &&
		    !strings_contain(special, stem) &&
		    fstatat(folder, pool_format("%s.pack", stem), &about, AT_SYMLINK_NOFOLLOW) ==
			    0 &&
		    S_ISREG(about.st_mode))
			APPEND(packs, (struct pack){ .name = stem, .bytes = about.st_size });
	}
	SORT(packs, by_size);
	return packs;
}

/* A pack is rewritten only with half as much again, so each byte is copied a few times in all. */
static pack_set choose(pack_set packs)
{
	size_t chosen = 0;
	size_t total = 0;

	for (size_t i = 0; i < packs.count && i < PACKS_MOST; i++) {
		size_t size = (size_t)packs.items[i].bytes;

		if (total + size > MERGED_MOST)
			break;
		if (size <= TINY || size <= 2 * total)
			chosen = i + 1;
		total += size;
	}
	packs.count = chosen;
	return packs;
}

/* Gives the hashes of what it has written, which can be several by pack.packSizeLimit. */
static int write_merged(const struct worktree *worktree, pack_set packs, strings *hashes,
			struct error *err)
{
	strings names = { 0 };

	FOR_EACH (pack, packs)
		APPEND(names, pool_format("%s.pack", pack->name));

	struct program git = refs_fed_git(
		worktree,
		ARGUMENTS("pack-objects", "--stdin-packs", "--quiet", "--window=0",
			  "--delta-base-offset", path_join(quarantine_path(worktree), "pack/pack")),
		names, quarantine_variables(worktree));
	struct program_result result;

	TRY(quarantine_open(worktree, err));
	TRY(program_run(git, &result, err));
	*hashes = strings_sorted(text_split(result.output, result.output_size, '\n'));
	return hashes->count && !is_being_maintained(worktree) ? quarantine_release(worktree, err)
							       : -1;
}

static void delete_merged(const struct worktree *worktree, int folder, pack_set packs,
			  strings hashes)
{
	/* Anew, as somebody may have come to count on one meanwhile. */
	strings special = find_special(worktree, list_names(worktree, "objects/pack"));
	const char *path = in_source(worktree, "objects/pack");
	const char *format = worktree->source.object_format;
	pack_set merged = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	FOR_EACH (hash, hashes) {
		APPEND(merged, (struct pack){ .name = pool_format("pack-%s", *hash) });
		pack_open(&merged.items[merged.count - 1], path, format);
	}
	FOR_EACH (pack, packs) {
		/* If one of them had all the objects, the new pack may have its name. */
		if (strings_contain(special, pack->name) ||
		    strings_contain(hashes, text_after(pack->name, "pack-")) ||
		    pack_open(pack, path, format) < 0)
			continue;
		/* With a damaged .rev file, git copies a part of a pack and reports success. */
		if (pack_is_within(pack, merged.items, merged.count))
			for (size_t i = 0; i < COUNT(plain_endings); i++)
				unlinkat(folder, pool_format("%s%s", pack->name, plain_endings[i]),
					 0);
		pack_close(pack);
	}
	FOR_EACH (pack, merged)
		pack_close(pack);
}

static void merge_packs(const struct worktree *worktree, int folder)
{
	strings names = list_names(worktree, "objects/pack");
	pack_set packs = names.count < 2 * (size_t)PACKS_LEAST
				 ? (pack_set){ 0 }
				 : choose(list_plain_packs(worktree, folder, names));
	strings hashes;

	if (packs.count < PACKS_LEAST || is_being_maintained(worktree) ||
	    is_set_to(worktree, "extensions.preciousObjects", "true"))
		return;
	/* A gc that has begun meanwhile may keep one of the old packs, and delete the new one. */
	if (write_merged(worktree, packs, &hashes, IGNORED) == 0 && !is_being_maintained(worktree))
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
	if (count_loose_refs(worktree) <= LOOSE_REFS_MOST || is_being_maintained(worktree) ||
	    is_set_to(worktree, "gc.packRefs", "false"))
		return;

	struct program git =
		refs_fed_git(worktree, ARGUMENTS("pack-refs", "--all"), (strings){ 0 }, NULL);

	if (shelter_run(worktree->folder, git, IGNORED) == 0)
		durable_ref_tables(&worktree->source, IGNORED);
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
