/*
 * Three steps, each skipped when it has nothing to do:
 *
 *	purge	If a ref has gone or moved aside, each layer with a tip that is no longer reachable
 *		is packed anew from the commits of it that still are. The other layers stay.
 *	extend	What is new becomes new layers. The line that HEAD is on is cut at growing depths,
 *		so that an amend or a rebase meets small layers, and never the settled history.
 *	merge	Beyond LAYERS_MOST, two neighbours become one.
 *
 * A higher layer leans only on the parents of its own commits, since git leaves out no trees but
 * theirs. Those stay reachable for as long as it does, so a lower layer can be replaced under it.
 */
#include "store/objects/update.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "store/objects/packer.h"
#include "worktree/lists.h"

#include <sys/param.h>

enum { LAYERS_MOST = 12, GROUPS_MOST = 4 };

/* To pack such a layer again, along with the next, costs less than a process to merge them. */
#define SMALL_BYTES ((int64_t)KIB(16))
/* It is no digest of refs, and no list of packs. */
#define OUTDATED "-"

/* In commits below HEAD, deepest first. */
static const size_t cuts[] = { 256, 64, 16, 4, 1, 0 };

struct update {
	const struct repo_store *store;
	struct layers *layers;
	struct tips tips;  /* of the refs and the base */
	strings reached;   /* both kinds together */
	bool has_left_out; /* some tip of a small layer that was taken in */
};

bool source_is_partial(const struct worktree *part)
{
	return list_has_match(part->snapshot.settings,
			      "extensions.partialclone* remote.*.promisor\n*");
}

static const char *source_packs(const struct worktree *part)
{
	return path_join(part->source.common_dir, "objects/pack");
}

/*
 * As one word, with commas. What a partial clone fetches later comes in promisor packs; a damaged
 * repository may be mended by any.
 */
static const char *list_packs(const struct worktree *part)
{
	ACT_ON_FILES_AS(part->source.owner);
	const char *suffix = source_is_partial(part) ? ".promisor" : ".pack";
	strings packs = { 0 };

	FOR_EACH (name, names_in(AT_FDCWD, source_packs(part))) {
		const char *stem = pool_slice(*name, strcspn(*name, "."));

		if (text_ends_with(*name, suffix) && text_made_of(stem, TEXT_ALPHANUMERIC "-_"))
			APPEND(packs, stem);
	}
	strings_sort_unique(&packs);
	return pool_format(",%s", text_join(packs, ","));
}

void update_survey(struct repo_store *store)
{
	const struct worktree *part = store->part;

	store->shallow = repository_file(&part->source, part->source.common_dir, "shallow") ?: "";
	store->refs_digest =
		repo_store_digest(pool_format("%s%s", part->snapshot.refs, store->shallow));
}

bool update_is_needless(const struct repo_store *store, const struct layers *layers)
{
	const struct worktree *part = store->part;

	FOR_EACH (commit, layers->unnamed)
		if (!text_same(*commit, part->base))
			return false;
	return text_same(layers->refs_digest, store->refs_digest) &&
	       (!part->base || layers_have(layers, layers->all.count, part->base)) &&
	       (!layers->late_packs || text_equal(layers->late_packs, list_packs(part)));
}

static void add_refs(struct update *update, const char *refs)
{
	struct tips tips = { 0 };

	FOR_EACH (line, text_lines(refs)) {
		const char *object = first_word(*line);

		if (strstr(*line, " refs/tags/") || strstr(*line, "/cordon/"))
			APPEND(tips.others, object);
		else
			APPEND(tips.anchors, object);
	}
	strings_sort_unique(&tips.anchors);
	strings_sort_unique(&tips.others);
	update->tips = tips_joined(update->tips, tips);
	update->reached = tips_all(update->tips);
}

static strings known_below(const struct update *update, size_t place)
{
	strings known = { 0 };

	FOR_EACH (layer, update->layers->all)
		if (layer < update->layers->all.items + place)
			strings_extend(&known, layer->tips.anchors.items);
	FOR_EACH (commit, update->tips.anchors)
		if (layers_have(update->layers, place, *commit))
			APPEND(known, *commit);
	return strings_sorted(known);
}

static int pack_tips(struct update *update, struct range range, struct pack *pack,
		     struct error *err)
{
	const struct repo_store *store = update->store;
	struct layers *layers = update->layers;
	autoclosestream FILE *objects = NULL;

	if (!layers->late_packs && !source_is_partial(store->part)) {
		if (packer_pack_range(store, range, pack, err) == 0)
			return 0;
		if (err->status > STATUS_SIGNAL_BASE)
			return -1;
	}
	/* With no layer yet, all that the source has now is about to be packed. */
	if (!layers->late_packs)
		layers->late_packs = layers->all.count ? OUTDATED : list_packs(store->part);
	TRY(packer_walk_objects(store, range, &objects, err));
	return packer_pack_stream(store, objects, pack, err);
}

static strings only_in(const struct pack *pack, strings objects)
{
	strings found = { 0 };

	FOR_EACH (object, objects)
		if (pack_has(pack, *object))
			APPEND(found, *object);
	return found;
}

/* Puts one layer in the place of `count` others, or none if those below have all of it. */
static int replace(struct update *update, size_t place, size_t count, struct tips tips,
		   struct error *err)
{
	struct layers *layers = update->layers;
	struct range range = { .wanted = tips_all(tips), .known = known_below(update, place) };
	struct layer made = { 0 };
	__auto_type old = layers->all;

	if (range.wanted.count)
		TRY(pack_tips(update, range, &made.pack, err));
	/* Not one that the source lacks, nor one that a lower layer has. */
	made.tips = (struct tips){ .anchors = only_in(&made.pack, tips.anchors),
				   .others = only_in(&made.pack, tips.others) };
	layers->all = (__typeof__(old)){ 0 };
	for (size_t i = 0; i <= old.count; i++) {
		if (i == place && made.pack.name)
			APPEND(layers->all, made);
		if (i >= place && i < place + count)
			pack_close(&old.items[i].pack);
		else if (i < old.count)
			APPEND(layers->all, old.items[i]);
	}
	return 0;
}

static void drop_late(struct layers *layers)
{
	pack_close(&layers->late);
	layers->late.name = NULL;
	if (layers->late_packs)
		layers->late_packs = OUTDATED;
}

/* A commit that has got its parents, or lost them, changes what every layer from there on means. */
static void follow_shallow(struct layers *layers, strings shallow)
{
	strings changed = list_without(shallow, layers->shallow);

	strings_extend(&changed, list_without(layers->shallow, shallow).items);
	FOR_EACH (commit, changed)
		if (layers_have(layers, layers->all.count, *commit)) {
			layers_cut(layers, 0);
			drop_late(layers);
		}
	layers->shallow = shallow;
}

/*
 * Quick, and right whenever it says no: mostly a branch has only gone forward. It says yes in
 * error when commits' dates are out of order, or only a tag or a task's branch reaches the old tip.
 */
static bool may_have_lost(const struct update *update, strings gone)
{
	struct range range = { .wanted = gone,
			       .known = list_without(update->reached, update->layers->reached) };
	autoclosestream FILE *lost = NULL;

	strings_extend(&range.known, update->tips.anchors.items);
	return packer_walk(update->store,
			   ARGUMENTS("--objects", "--filter=tree:0", "--max-count=1",
				     "--missing=allow-any"),
			   range, &lost, IGNORED) < 0 ||
	       fgetc(lost) != EOF;
}

/* Whether each tip of each layer is among the reachable `commits`, or is a ref's value. */
static bool *find_clean(const struct update *update, FILE *commits)
{
	const struct layers *layers = update->layers;
	bool *is_clean = pool_zeroed(layers->all.count * sizeof *is_clean);
	char line[STREAM_LINE_MOST];
	struct tips all = { 0 };
	strings found = { 0 };

	FOR_EACH (layer, layers->all)
		all = tips_joined(all, layer->tips);

	strings doubtful = list_without(tips_all(all), update->reached);

	while (stream_line(commits, line)) {
		line[strcspn(line, " ")] = '\0';
		if (strings_contain(doubtful, line))
			APPEND(found, pool_copy(line));
	}
	strings_sort_unique(&found);

	strings lost = list_without(doubtful, found);

	for (size_t i = 0; i < layers->all.count; i++)
		is_clean[i] = !list_among(tips_all(layers->all.items[i].tips), lost).count;
	return is_clean;
}

/* Of the lines "COMMIT PARENT..." about commits in `pack`, those that are no parent of another. */
static strings newest_in(const struct pack *pack, FILE *commits)
{
	char line[STREAM_LINE_MOST];
	strings members = { 0 };

	rewind(commits);
	while (stream_line(commits, line))
		if (pack_has(pack, line))
			APPEND(members, pool_copy(line));
	return list_newest(members);
}

static struct tips what_is_left(const struct update *update, const struct pack *pack, FILE *commits)
{
	strings anchors = list_without(newest_in(pack, commits), update->tips.others);

	return (struct tips){ .anchors = strings_sorted(anchors),
			      .others = only_in(pack, update->tips.others) };
}

/* Every commit is walked, as a walk that stops by dates could take a reachable one for lost. */
static int purge(struct update *update, struct error *err)
{
	struct layers *layers = update->layers;
	autoclosestream FILE *commits = NULL;
	size_t count = layers->all.count;

	TRY(packer_walk(update->store, ARGUMENTS("--parents", "--ignore-missing"),
			(struct range){ .wanted = update->reached }, &commits, err));

	const bool *is_clean = find_clean(update, commits);

	for (size_t i = 0; i < count; i++) {
		/* One that is left empty goes, and the rest move down. */
		size_t place = i - (count - layers->all.count);

		if (is_clean[i])
			continue;
		drop_late(layers);
		TRY(replace(update, place, 1,
			    what_is_left(update, &layers->all.items[place].pack, commits), err));
	}
	return 0;
}

static int purge_if_needed(struct update *update, struct error *err)
{
	struct layers *layers = update->layers;
	const char *refs;

	if (!layers->all.count || !list_without(layers->reached, update->reached).count)
		return 0;
	/* A launch that read the refs after this one may have been here first. Its work is to stay.
	 */
	TRY(repository_refs(&update->store->part->source, &refs, err));
	if (!text_equal(refs, update->store->part->snapshot.refs)) {
		add_refs(update, refs);
		layers->refs_digest = OUTDATED;
	}

	strings gone = list_without(layers->reached, update->reached);

	return gone.count && may_have_lost(update, gone) ? purge(update, err) : 0;
}

static bool is_one_line(struct tips tips)
{
	return tips.anchors.count == 1 && !tips.others.count;
}

/* HEAD's line is kept apart from other branches, so that deleting one of those costs it nothing. */
static int add_layer(struct update *update, struct tips tips, struct error *err)
{
	size_t count = update->layers->all.count;
	const struct layer *top = count ? &update->layers->all.items[count - 1] : NULL;

	if (!top || top->pack.bytes > SMALL_BYTES || is_one_line(top->tips) != is_one_line(tips) ||
	    (is_one_line(tips) && strings_contain(update->reached, top->tips.anchors.items[0])))
		return replace(update, count, 0, tips, err);

	/* Nothing leans on the top, and whichever ref reaches its other tips will bring them back.
	 */
	struct tips kept = { .anchors = list_among(top->tips.anchors, update->reached),
			     .others = list_among(top->tips.others, update->reached) };

	update->has_left_out |= tips_all(kept).count < tips_all(top->tips).count;
	return replace(update, count - 1, 1, tips_joined(kept, tips), err);
}

static int extend_line(struct update *update, const char *head, struct error *err)
{
	struct range range = { .wanted = text_words(head),
			       .known = known_below(update, update->layers->all.count) };
	autoclosestream FILE *commits = NULL;

	TRY(packer_walk(update->store,
			ARGUMENTS("--first-parent", "--ignore-missing",
				  pool_format("--max-count=%zu", cuts[0] + 1)),
			range, &commits, err));

	strings newest = stream_lines(commits);

	for (size_t i = 0, last = SIZE_MAX; newest.count && i < COUNT(cuts); i++) {
		/* The oldest commit is a cut too: a first commit may be most of a repository. */
		size_t depth = MIN(cuts[i], newest.count - 1);

		if (depth != last)
			TRY(add_layer(update,
				      (struct tips){ .anchors = text_words(newest.items[depth]) },
				      err));
		last = depth;
	}
	return 0;
}

static strings not_stored(const struct layers *layers, strings objects)
{
	strings missing = { 0 };

	FOR_EACH (object, objects)
		if (!layers_have(layers, layers->all.count, *object))
			APPEND(missing, *object);
	return missing;
}

/* In groups, so that to delete or rebase one branch is not to pack all the others again. */
static int extend_branches(struct update *update, struct error *err)
{
	strings fresh = not_stored(update->layers, update->tips.anchors);
	size_t each = (fresh.count + GROUPS_MOST - 1) / GROUPS_MOST;

	for (size_t first = 0; first < fresh.count; first += each) {
		strings group = { .items = fresh.items + first,
				  .count = MIN(each, fresh.count - first) };
		struct tips tips = { .anchors = not_stored(update->layers, group) };

		if (tips.anchors.count)
			TRY(add_layer(update, tips, err));
	}
	return 0;
}

static int extend(struct update *update, struct error *err)
{
	const struct layers *layers = update->layers;
	const char *base = update->store->part->base;

	if (base && !layers_have(layers, layers->all.count, base))
		TRY(extend_line(update, base, err));
	TRY(extend_branches(update, err));

	struct tips fresh = { .others = not_stored(layers, update->tips.others) };

	if (fresh.others.count)
		TRY(add_layer(update, fresh, err));
	if (!update->has_left_out)
		return 0;
	fresh = (struct tips){ .anchors = not_stored(layers, update->tips.anchors),
			       .others = not_stored(layers, update->tips.others) };
	return replace(update, layers->all.count, 0, fresh, err);
}

/* Low for small layers of like size, so that a byte is packed again only a few times in all. */
static double cost_of_merging(const struct layer *pair)
{
	double larger = (double)MAX(pair[0].pack.bytes, pair[1].pack.bytes);

	return larger * larger / (double)MIN(pair[0].pack.bytes, pair[1].pack.bytes);
}

/* Or each commit that a task ever started from would stay an anchor, for git to read each time. */
static int drop_ancestors(const struct update *update, size_t place, strings *anchors,
			  struct error *err)
{
	struct range range = { .wanted = *anchors, .known = known_below(update, place) };
	autoclosestream FILE *commits = NULL;
	char line[STREAM_LINE_MOST];
	strings parents = { 0 };

	if (anchors->count < 2)
		return 0;
	TRY(packer_walk(update->store, ARGUMENTS("--parents", "--ignore-missing"), range, &commits,
			err));
	while (stream_line(commits, line))
		strings_extend(&parents, text_words(line + strcspn(line, " ")).items);
	*anchors = list_without(*anchors, strings_sorted(parents));
	return 0;
}

static int merge(struct update *update, struct error *err)
{
	const struct layer *all = update->layers->all.items;
	size_t best = 0;

	for (size_t i = 1; i + 1 < update->layers->all.count; i++)
		if (cost_of_merging(all + i) <= cost_of_merging(all + best))
			best = i;

	struct tips tips = tips_joined(all[best].tips, all[best + 1].tips);

	TRY(drop_ancestors(update, best, &tips.anchors, err));
	return replace(update, best, 2, tips, err);
}

/* Mostly a fetch has brought only what the refs that it moved have put into the layers. */
static bool may_have_latecomers(const struct update *update, const char *packs)
{
	const struct worktree *part = update->store->part;
	strings fresh = list_without(text_words(packs), text_words(update->layers->late_packs));
	ACT_ON_FILES_AS(part->source.owner);

	if (text_equal(update->layers->late_packs, OUTDATED) || !source_is_partial(part))
		return true;
	FOR_EACH (name, fresh) {
		struct pack pack = { .name = *name };

		if (pack_open(&pack, source_packs(part), part->source.object_format) < 0)
			return true;

		const char *objects = pack_list(&pack);

		pack_close(&pack);
		if (not_stored(update->layers, text_words(objects)).count)
			return true;
	}
	return false;
}

static int pack_latecomers(struct update *update, struct error *err)
{
	struct layers *layers = update->layers;
	const char *packs = layers->late_packs ? list_packs(update->store->part) : NULL;
	autoclosestream FILE *objects = NULL;
	char line[STREAM_LINE_MOST];
	strings late = { 0 };

	if (!packs || text_equal(packs, layers->late_packs))
		return 0;
	if (!may_have_latecomers(update, packs)) {
		layers->late_packs = packs;
		return 0;
	}
	TRY(packer_walk(
		update->store,
		ARGUMENTS("--objects", "--no-object-names", "--missing=print", "--ignore-missing"),
		(struct range){ .wanted = update->reached }, &objects, err));

	bool lacks_some = not_stored(layers, update->reached).count;

	while (stream_line(objects, line))
		if (line[0] == '?')
			lacks_some = true;
		else if (!layers_have(layers, layers->all.count, line))
			APPEND(late, pool_copy(line));
	drop_late(layers);
	layers->late_packs = lacks_some || late.count ? packs : NULL;
	return packer_pack_list(update->store, late, &layers->late, err);
}

int update_store(const struct repo_store *store, struct layers *layers, struct error *err)
{
	const struct worktree *part = store->part;
	struct update update = { .store = store, .layers = layers };
	strings ends = text_words(store->shallow);

	layers_read(store->path, true, layers);
	if (!layers_open(store, layers))
		drop_late(layers);
	else if (update_is_needless(store, layers))
		return 0;
	/* First too, as the disk may be full of what a launch that was killed has left. */
	repo_store_sweep(store, layers_packs(layers));
	add_refs(&update, part->snapshot.refs);

	strings base = list_of(part->base);

	layers->refs_digest = store->refs_digest;
	layers->unnamed = list_without(base, update.reached);
	update.tips = tips_joined(update.tips, (struct tips){ .anchors = base });
	update.reached = tips_all(update.tips);
	strings_sort_unique(&ends);
	follow_shallow(layers, ends);
	TRY(purge_if_needed(&update, err));
	TRY(extend(&update, err));
	while (layers->all.count > LAYERS_MOST)
		TRY(merge(&update, err));
	TRY(pack_latecomers(&update, err));
	layers->reached = update.reached;
	TRY(layers_write(store, layers, err));
	repo_store_sweep(store, layers_packs(layers));
	return 0;
}
