#include "store/images/draft.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "common/progress.h"
#include "common/remove.h"
#include "store/images/store.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#define LOOK_PAUSE 20

static int make_folder(const struct state *state, const char *path, struct error *err)
{
	if (mkdirat(state->folder, path, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s/%s", state->path, path);
	return 0;
}

static int await_turn(struct draft *draft, struct error *err)
{
	SHOW_PROGRESS("waiting for another pull");

	for (;;) {
		TRY(make_folder(draft->state, draft->turn, err));
		draft->lock = store_lock(draft->state, draft->turn, LOCK_EX | LOCK_NB);
		if (draft->lock >= 0)
			return 0;
		if (errno != EWOULDBLOCK && errno != ENOENT)
			return fail_errno(err, "cannot lock %s/%s", draft->state->path,
					  draft->turn);
		if (poll(&(struct pollfd){ .fd = signals_fd(), .events = POLLIN }, 1,
			 clock_until(progress_tick(clock_now() + LOOK_PAUSE))) > 0)
			TRY(signals_check(err));
	}
}

int draft_begin(const struct state *state, const char *key, struct draft *draft, struct error *err)
{
	static const char *const folders[] = { STORE, STORE_IMAGES, STORE_NAMES, STORE_DRAFTS };
	struct error ignored;

	*draft = (struct draft){ state, path_join(STORE_DRAFTS, key), -1 };
	for (size_t i = 0; i < COUNT(folders); i++)
		TRY(make_folder(state, folders[i], err));
	drafts_sweep(state, &ignored);
	TRY(await_turn(draft, err));
	/* A new name each time, as the children of a killed pull can outlive it by a moment. */
	draft->path = path_join(draft->turn, random_hex(8));
	return make_folder(state, draft->path, err);
}

void draft_end(struct draft *draft)
{
	if (draft->lock >= 0)
		remove_tree(draft->state->folder, draft->turn);
	close_fd(&draft->lock);
}

int drafts_sweep(const struct state *state, struct error *err)
{
	strings names = { 0 };
	int result = 0;

	TRY(state_list(state, STORE_DRAFTS, &names, err));
	FOR_EACH (name, names) {
		const char *path = path_join(STORE_DRAFTS, *name);
		autoclose int lock = store_lock(state, path, LOCK_EX | LOCK_NB);

		if (lock >= 0 && remove_tree(state->folder, path) < 0)
			result = fail_errno(err, "cannot remove %s/%s", state->path, path);
	}
	return result;
}
