#include "worktree/host/import.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/compact.h"
#include "worktree/host/durable.h"
#include "worktree/host/quarantine.h"
#include "worktree/in_place/follow.h"

#include <unistd.h>

static const char *keep_note(const struct worktree *worktree)
{
	return pool_format("cordon %s", worktree->run_id);
}

void import_let_go(const struct worktree *worktree)
{
	const char *packs = path_join(worktree->source.common_dir, "objects/pack");
	ACT_ON_FILES_AS(worktree->source.owner);

	FOR_EACH (name, names_in(AT_FDCWD, packs)) {
		char *note = text_ends_with(*name, ".keep")
				     ? read_file(AT_FDCWD, path_join(packs, *name), KIB(1), NULL)
				     : NULL;

		if (note && text_equal(text_trim(note), keep_note(worktree)))
			unlink(path_join(packs, *name));
	}
}

/* The header ends with the number of objects. With none, the tips are all old ones. */
static bool has_objects(int pack)
{
	char header[12] = "";

	return pread(pack, header, sizeof header, 0) < 0 || memcmp(header + 8, "\0\0\0", 4) != 0;
}

/* What the pack may count on. To go through all refs takes longer with each task that is saved. */
static const char *known_history(const struct worktree *worktree)
{
	if (worktree->negotiation.round != ROUND_FROM_BASE)
		return "--all";
	if (!worktree->base)
		return NULL;
	return git_kind(worktree)->pins_base ? pool_format("%s/base", worktree_ref_space(worktree))
					     : "HEAD";
}

int import_check_pack(const struct worktree *worktree, int pack, strings tips, const char *known,
		      struct error *err)
{
	const char *const *variables = quarantine_variables(worktree);
	bool partial = quarantine_allows_promises(&worktree->source);
	/* Not a fetch from a bundle, which would skip these checks. */
	struct program index = repository_git(
		&worktree->source,
		ARGUMENTS("index-pack", partial ? "--fsck-objects" : "--strict",
			  pool_format("--keep=%s", keep_note(worktree)), "--stdin", PACK_LIMIT),
		variables);

	index.input_fd = pack;
	index.time_limit = CHECK_WAIT;
	if (has_objects(pack) &&
	    (lseek(pack, 0, SEEK_SET) < 0 || program_run(index, NULL, err) < 0))
		return fail_within(err, "the task's pack was refused");

	struct program walk =
		refs_fed_git(worktree,
			     ARGUMENTS("rev-list", "--objects", "--quiet",
				       partial ? "--missing=allow-promisor" : "--missing=error",
				       "--stdin", "--not", known, "--"),
			     tips, variables);

	if (program_run(walk, NULL, err) < 0)
		return fail_within(err, "the task's history is incomplete");
	return 0;
}

/* In place no pin holds the base. Once HEAD has left it, a gc may be about to prune it. */
static int check_base(const struct worktree *worktree, struct error *err)
{
	if (git_kind(worktree)->pins_base || !worktree->base ||
	    worktree->negotiation.round != ROUND_FROM_BASE)
		return 0;
	return refs_check_ancestor(worktree, worktree->base, "HEAD", err);
}

static int pack_again(struct worktree *part, struct error *err)
{
	TRY(negotiation_advance(&part->negotiation, &part->source, err));
	return IMPORT_AGAIN;
}

/* Returns 1 if the pack is taken, and 0 if it is refused. */
static int take_pack(const struct worktree *worktree, int pack, strings tips, struct error *err)
{
	int taken = quarantine_open(worktree, err);

	if (taken == 0 && check_base(worktree, err) == 0 &&
	    import_check_pack(worktree, pack, tips, known_history(worktree), err) == 0)
		taken = quarantine_release(worktree, err) < 0 ? -1 : 1;
	quarantine_clear(worktree);
	return taken;
}

static int read_side_refs(const struct worktree *worktree, json_t *refs, strings *tips,
			  side_ref_list *side_refs, struct error *err)
{
	FOR_EACH_MEMBER (key, value, refs) {
		const struct side_ref ref = { .name = text_decode(key),
					      .object = json_string_value(value) };

		if (!repository_is_object_name(&worktree->source, ref.object))
			return fail(err, "the task's ref '%.100s' is malformed", ref.name);
		APPEND(*tips, ref.object);
		APPEND(*side_refs, ref);
	}
	return 0;
}

static int read_object(const struct worktree *worktree, const json_t *manifest, const char *field,
		       const char **object, strings *tips, struct error *err)
{
	*object = json_get_text(manifest, field);
	if (*object && !repository_is_object_name(&worktree->source, *object))
		return fail(err, "the manifest of the task's work is malformed");
	if (*object && !text_same(*object, worktree->base))
		APPEND(*tips, *object);
	return 0;
}

static int read_ending(const struct worktree *worktree, const json_t *manifest,
		       struct ending_in_place *ending, strings *tips, struct error *err)
{
	*ending = (struct ending_in_place){ .on = json_get_bytes(manifest, "on"),
					    .refs = json_object_get(manifest, "refs"),
					    .is_altered = json_get_flag(manifest, IS_ALTERED) };
	TRY(read_object(worktree, manifest, "first_tip", &ending->left, tips, err));
	for (int stage = 0; stage < STAGES; stage++) {
		TRY(read_object(worktree, manifest, conflicts_field("began", stage),
				&ending->began.of[stage], tips, err));
		TRY(read_object(worktree, manifest, conflicts_field("staged", stage),
				&ending->staged.of[stage], tips, err));
	}
	FOR_EACH_ELEMENT (named, json_object_get(manifest, "named")) {
		if (!repository_is_object_name(&worktree->source, json_string_value(named)))
			return fail(err, "the manifest of the task's work is malformed");
		APPEND(*tips, json_string_value(named));
	}
	return 0;
}

static bool has_staged(const struct ending_in_place *ending)
{
	for (int stage = 0; stage < STAGES; stage++)
		if (!text_same(ending->began.of[stage], ending->staged.of[stage]))
			return true;
	return false;
}

int worktree_import(struct worktree *part, int pack, json_t *manifest, struct saved_work *saved,
		    struct error *err)
{
	struct worktree own = *part;
	const struct worktree *worktree = &own;
	bool shares_head = git_kind(worktree)->shares_head;
	strings tips = { 0 };
	side_ref_list side_refs = { 0 };
	struct ending_in_place ending;

	*saved = (struct saved_work){
		.commits = json_get_number(manifest, "commits", 0),
		.files = json_get_number(manifest, "files", 0),
		.leftovers = json_get_flag(manifest, "leftovers"),
		.left_behind = json_get_text(manifest, "left_behind"),
		.unfinished = shares_head ? json_get_text(manifest, "unfinished") : NULL,
		.stashed = json_object_get(json_object_get(manifest, "refs"), "stash/0"),
	};
	if (!json_is_object(json_object_get(manifest, "refs")))
		return fail(err, "the manifest of the task's work is malformed");
	if (json_get_flag(manifest, NEEDS_ROUND)) {
		error_set(err, STATUS_FAILED, 0, "the manifest of the task's work is malformed");
		return pack_again(part, err);
	}
	TRY(read_object(worktree, manifest, "head", &saved->commit, &tips, err));

	bool changed = tips.count;

	TRY(read_ending(worktree, manifest, &ending, &tips, err));
	TRY(read_side_refs(worktree, json_object_get(manifest, "refs"), &tips, &side_refs, err));
	saved->side_refs = side_refs.count;
	/* A run that changed nothing has nothing to lose, and does not wait for the disk. */
	own.source.syncs = side_refs.count || ending.left || has_staged(&ending) ||
			   json_array_size(json_object_get(manifest, "named")) ||
			   (changed && !text_same(saved->commit, own.previous));

	int taken = tips.count ? take_pack(worktree, pack, tips, err) : 1;

	if (taken <= 0)
		return taken < 0 ? -1 : pack_again(part, err);
	leaks_in_objects(worktree, tips);
	TRY(refs_keep_replaced(worktree, side_refs, err));
	TRY(refs_keep(worktree, side_refs, err));
	if (shares_head)
		TRY(follow_in_place(worktree, &ending, saved, err));
	else if (changed || (saved->commit && (worktree->named || worktree->previous)))
		TRY(refs_place_head(worktree, saved, err));
	saved->synced = own.source.syncs || saved->staged || saved->switched;
	if (saved->synced)
		TRY(durable_refs(worktree, saved, err));
	import_let_go(worktree);
	if (saved->synced)
		compact_source(worktree);
	return 0;
}
