#include "worktree/import.h"

#include "core/cleanup.h"

#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/durable.h"
#include "worktree/follow.h"
#include "worktree/refs.h"

#include <stdio.h>

#define PACK_MOST "17179869184" /* 16 GiB */

/* Named as git names its own, so that its gc clears away one that a crash left. */
static const char *quarantine_name(const struct worktree *worktree)
{
	return pool_format("tmp_objdir-cordon-%s", worktree->run_id);
}

static const char *objects_folder(const struct worktree *worktree)
{
	return path_join(worktree->source.common_dir, "objects");
}

const char *import_quarantine(const struct worktree *worktree)
{
	return path_join(objects_folder(worktree), quarantine_name(worktree));
}

static void clear_quarantine(const struct worktree *worktree)
{
	ACT_ON_FILES_AS(worktree->source.owner);

	remove_tree(AT_FDCWD, import_quarantine(worktree));
}

static int open_quarantine(const struct worktree *worktree, struct error *err)
{
	const char *quarantine = import_quarantine(worktree);

	clear_quarantine(worktree);
	ACT_ON_FILES_AS(worktree->source.owner);

	if (make_folders(path_join(quarantine, "pack"), 0700) < 0 ||
	    make_folders(path_join(quarantine, "info"), 0700) < 0 ||
	    create_file(AT_FDCWD, path_join(quarantine, "info/alternates"), "..\n") < 0)
		return fail_errno(err, "cannot make %s", quarantine);
	return 0;
}

static const char *keep_note(const struct worktree *worktree)
{
	return pool_format("cordon %s", worktree->run_id);
}

void import_let_go(const struct worktree *worktree)
{
	const char *packs = path_join(objects_folder(worktree), "pack");
	strings names = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	list_folder(AT_FDCWD, packs, &names);
	FOR_EACH (name, names) {
		char *note = text_ends_with(*name, ".keep")
				     ? read_file(AT_FDCWD, path_join(packs, *name), KIB(1), NULL)
				     : NULL;

		if (note && text_equal(text_trim(note), keep_note(worktree)))
			unlink(path_join(packs, *name));
	}
}

static int release_quarantine(const struct worktree *worktree, struct error *err)
{
	/*
	 * The .keep first, or a repack would drop a pack that no ref names yet. The index last: git
	 * takes a pack for present as soon as it sees that.
	 */
	static const char *const order[] = { ".keep", ".pack", ".rev", ".idx" };
	const char *from = path_join(import_quarantine(worktree), "pack");
	const char *to = path_join(objects_folder(worktree), "pack");
	strings names = { 0 };
	ACT_ON_FILES_AS(worktree->source.owner);

	if (list_folder(AT_FDCWD, from, &names) < 0 || make_folders(to, 0777) < 0)
		return fail_errno(err, "cannot move the pack to %s", to);
	/* git has done so too, unless core.fsync tells it not to. */
	if (worktree->source.syncs && durable_tree(from) < 0)
		return fail_errno(err, "cannot write %s to the disk", from);
	for (size_t i = 0; i < COUNT(order); i++)
		FOR_EACH (name, names) {
			const char *place = path_join(to, *name);

			/* Another's .keep does as well, and is not ours to take over. */
			if (!text_ends_with(*name, order[i]) ||
			    (i == 0 && access(place, F_OK) == 0))
				continue;
			if (rename(path_join(from, *name), place) < 0)
				return fail_errno(err, "cannot move the pack to %s", to);
		}
	/* With no new pack too: an attempt that was killed may have got as far as this. */
	if (worktree->source.syncs && durable_path(objects_folder(worktree), to) < 0)
		return fail_errno(err, "cannot write %s to the disk", to);
	return 0;
}

/* The header ends with the number of objects. With none, the tips are all old ones. */
static bool has_objects(int pack)
{
	char header[12] = "";

	return pread(pack, header, sizeof header, 0) < 0 || memcmp(header + 8, "\0\0\0", 4) != 0;
}

static bool is_partial_clone(const struct worktree *worktree)
{
	strings names = { 0 };

	list_folder(AT_FDCWD, path_join(objects_folder(worktree), "pack"), &names);
	FOR_EACH (name, names)
		if (text_ends_with(*name, ".promisor"))
			return true;
	return false;
}

static int check_pack(const struct worktree *worktree, int pack, strings tips, struct error *err)
{
	/* A ref that is deleted as git lists it looks broken. Without it, only more is checked. */
	const char *const *variables =
		ARGUMENTS(pool_format("GIT_OBJECT_DIRECTORY=%s", import_quarantine(worktree)),
			  "GIT_NO_REPLACE_OBJECTS=1", "GIT_REF_PARANOIA=0");
	/* There, a sound tree may name blobs that the remote has promised and never sent. */
	bool partial = is_partial_clone(worktree);
	/* Not a fetch from a bundle, which would skip these checks. */
	struct program index =
		repository_git(&worktree->source,
			       ARGUMENTS("index-pack", partial ? "--fsck-objects" : "--strict",
					 pool_format("--keep=%s", keep_note(worktree)), "--stdin",
					 "--max-input-size=" PACK_MOST),
			       variables);

	index.input_fd = pack;
	index.time_limit = CHECK_WAIT;
	if (has_objects(pack) &&
	    (lseek(pack, 0, SEEK_SET) < 0 || program_run(&index, NULL, err) < 0))
		return fail_within(err, "the task's pack was refused");
	if (refs_git(worktree,
		     ARGUMENTS("rev-list", "--objects", "--quiet",
			       partial ? "--missing=allow-promisor" : "--missing=error", "--stdin",
			       "--not", "--all"),
		     tips, variables, err) < 0)
		return fail_within(err, "the task's history is incomplete");
	return 0;
}

static int take_pack(const struct worktree *worktree, int pack, strings tips, struct error *err)
{
	bool taken = open_quarantine(worktree, err) == 0 &&
		     check_pack(worktree, pack, tips, err) == 0 &&
		     release_quarantine(worktree, err) == 0;

	clear_quarantine(worktree);
	return taken ? 0 : -1;
}

/* git checks the rest; this keeps a name inside its place and inside one line of git's input. */
static bool is_side_ref_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ')
			return false;
	return !strstr(name, "..") && (text_after(name, "heads/") || text_after(name, "tags/") ||
				       text_after(name, "notes/") || text_after(name, "stash/") ||
				       text_after(name, "detached/"));
}

static int read_side_refs(const struct worktree *worktree, json_t *refs, strings *tips,
			  strings *updates, struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach (refs, key, value) {
		const char *name = text_decode(key);
		const char *object = json_string_value(value);

		if (!is_side_ref_name(name) ||
		    !repository_is_object_name(&worktree->source, object))
			return fail(err, "the task's ref '%.100s' is malformed", name);
		APPEND(*tips, object);
		APPEND(*updates,
		       pool_format("update %s/%s %s", worktree_ref_space(worktree), name, object));
	}
	return 0;
}

static int read_object(const struct worktree *worktree, const json_t *manifest, const char *field,
		       const char **object, strings *tips, struct error *err)
{
	*object = json_get_text(manifest, field);
	if (*object && !repository_is_object_name(&worktree->source, *object))
		return fail(err, "the manifest of the task's work is malformed");
	if (*object && !(worktree->base && text_equal(*object, worktree->base)))
		APPEND(*tips, *object);
	return 0;
}

static int read_ending(const struct worktree *worktree, const json_t *manifest,
		       struct ending_in_place *ending, strings *tips, struct error *err)
{
	size_t index;
	json_t *named;

	*ending = (struct ending_in_place){ .on = json_get_bytes(manifest, "on"),
					    .refs = json_object_get(manifest, "refs") };
	TRY(read_object(worktree, manifest, "first_tip", &ending->left, tips, err));
	for (int stage = 0; stage < STAGES; stage++) {
		TRY(read_object(worktree, manifest, conflicts_field("began", stage),
				&ending->began.of[stage], tips, err));
		TRY(read_object(worktree, manifest, conflicts_field("staged", stage),
				&ending->staged.of[stage], tips, err));
	}
	json_array_foreach (json_object_get(manifest, "named"), index, named) {
		if (!repository_is_object_name(&worktree->source, json_string_value(named)))
			return fail(err, "the manifest of the task's work is malformed");
		APPEND(*tips, json_string_value(named));
	}
	return 0;
}

static bool has_staged(const struct ending_in_place *ending)
{
	for (int stage = 0; stage < STAGES; stage++) {
		const char *began = ending->began.of[stage];
		const char *staged = ending->staged.of[stage];

		if (began && staged ? !text_equal(began, staged) : began != staged)
			return true;
	}
	return false;
}

int worktree_import(const struct worktree *part, int pack, json_t *manifest,
		    struct saved_work *saved, struct error *err)
{
	struct worktree own = *part;
	const struct worktree *worktree = &own;
	strings tips = { 0 };
	strings updates = { 0 };
	struct ending_in_place ending;

	*saved = (struct saved_work){
		.commits = json_get_number(manifest, "commits", 0),
		.files = json_get_number(manifest, "files", 0),
		.leftovers = json_get_flag(manifest, "leftovers"),
		.left_behind = json_get_text(manifest, "left_behind"),
		.unfinished = worktree->in_place ? json_get_text(manifest, "unfinished") : NULL,
		.stashed = json_object_get(json_object_get(manifest, "refs"), "stash/0"),
	};
	if (!json_is_object(json_object_get(manifest, "refs")))
		return fail(err, "the manifest of the task's work is malformed");
	TRY(read_object(worktree, manifest, "head", &saved->commit, &tips, err));

	bool changed = tips.count;

	TRY(read_ending(worktree, manifest, &ending, &tips, err));
	TRY(read_side_refs(worktree, json_object_get(manifest, "refs"), &tips, &updates, err));
	saved->side_refs = updates.count;
	/* A run that changed nothing has nothing to lose, and does not wait for the disk. */
	own.source.syncs = updates.count || ending.left || has_staged(&ending) ||
			   json_array_size(json_object_get(manifest, "named")) ||
			   (changed && !(own.previous && text_equal(saved->commit, own.previous)));
	if (tips.count)
		TRY(take_pack(worktree, pack, tips, err));
	leaks_in_objects(worktree, tips);
	TRY(refs_update(worktree, updates, err));
	if (worktree->in_place)
		TRY(follow_in_place(worktree, &ending, saved, err));
	else if (changed || (saved->commit && (worktree->named || worktree->previous)))
		TRY(refs_place_head(worktree, saved, err));
	saved->synced = own.source.syncs || saved->staged || saved->switched;
	if (saved->synced)
		TRY(durable_refs(worktree, saved, err));
	import_let_go(worktree);
	return 0;
}
