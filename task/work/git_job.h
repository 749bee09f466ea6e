/* Runs an errand of worktree/confined/confined.h in a sandbox of its own. */
#pragma once

#include "common/state.h"
#include "task/sandbox.h"
#include "worktree/confined/confined.h"

struct helper {
	const struct errand *errand;
	struct sandbox sandbox;
	int output;
	int complaints;
};

#define HELPER_NONE ((struct helper){ NULL, SANDBOX_NONE, -1, -1 })
#define autodismiss __attribute__((cleanup(errand_dismiss)))

/* Returns once its walls stand, so that the caller can work meanwhile. `pack` can be -1. */
int errand_begin(const struct errand *errand, const struct state *state, int pack,
		 struct helper *helper, struct error *err);
int errand_await_checkout(struct helper *helper, struct error *err);
void errand_dismiss(struct helper *helper);

/* `manifest` is the caller's to free, and NULL if it is no JSON. */
int errand_pack(const struct errand *errand, const struct state *state, int pack, json_t **manifest,
		struct error *err);
