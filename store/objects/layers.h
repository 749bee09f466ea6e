/*
 * The layers of a store, oldest first. A layer is one pack with what its tips reach, less what the
 * layers below it have. Two things always hold:
 *
 *	whole	whatever an object of a layer reaches is in that layer or a lower one
 *	clean	each object of a layer is reached by one of that layer's tips
 *
 * So an object that is in any layer needs no packing, and a layer may be lent for as long as all
 * its tips are reachable.
 */
#pragma once

#include "store/objects/repo_store.h"
#include "worktree/host/pack_files.h"

#define LAYERS_FILE "layers"

/* Object names, sorted. */
struct tips {
	/* Commits at which git may stop when it packs a higher layer. */
	strings anchors;
	/* Tags, which may name anything, and tasks' branches, of which there may be thousands. */
	strings others;
};

struct layer {
	struct pack pack;
	struct tips tips;
};

struct layers {
	const char *source; /* its git directory */
	LIST(struct layer) all;
	/* What they were last brought in line with: */
	const char *refs_digest;
	strings unnamed; /* commits that a task started from, and that no ref names */
	strings reached; /* those, and the value of each ref */
	strings shallow;
	/*
	 * If the source lacks objects, as a partial clone does, it can get them while no ref moves.
	 * They are in `late`, as of when the source had `late_packs`. Otherwise that is NULL.
	 */
	const char *late_packs;
	struct pack late;
};

#define autocloselayers __attribute__((cleanup(layers_close)))

/*
 * A file that is missing or damaged, or longer than 256 MiB, gives no layers. Without `whole` there
 * are no tips, `reached` or `shallow`, which grow with the refs.
 */
void layers_read(const char *folder, bool whole, struct layers *layers);
int layers_write(const struct repo_store *store, const struct layers *layers, struct error *err);
/* Opens their packs. At the first that is damaged it drops the rest, and returns false. */
bool layers_open(const struct repo_store *store, struct layers *layers);
void layers_close(struct layers *layers);
/* Leaves the lowest `count`. */
void layers_cut(struct layers *layers, size_t count);
/* Whether one of the lowest `count` has it. */
bool layers_have(const struct layers *layers, size_t count, const char *object);
/* The names of all their packs. */
strings layers_packs(const struct layers *layers);

/* Both lists in one, sorted. */
strings tips_all(struct tips tips);
struct tips tips_joined(struct tips one, struct tips other);
