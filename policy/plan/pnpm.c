/*
 * pnpm notes in node_modules which store that was installed from, and changes nothing there with
 * any other. So where the task has the host's node_modules, it gets a store of its own at the path
 * of the host's. What it installs then suits the host's pnpm too.
 */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/lines.h"
#include "policy/plan/environment.h"
#include "store/cache_store.h"

#include <limits.h>
#include <sys/stat.h>

#define NOTES "node_modules/.modules.yaml"
#define NOTES_MOST MIB(32)

const char *pnpm_noted_store(const char *notes)
{
	for (struct lines lines = lines_of_text(notes); lines_next(&lines);) {
		/* It is YAML, or from pnpm 10 JSON. */
		const char *key = lines.text + strspn(lines.text, " \"");
		const char *rest = text_after(key, "storeDir");
		const char *value = rest ? rest + strspn(rest, "\"': ") : "";

		/* It ends with the version of the store's format, which pnpm adds itself. */
		if (value[0] == '/')
			return path_parent(
				path_tidy(pool_slice(value, strcspn(value, "\"'\r\n")), "/"));
	}
	return NULL;
}

static bool read_notes(struct workspace workspace, const char *folder, char store[PATH_MAX])
{
	POOL_SCOPE;
	autoclose int file = workspace_open_file(workspace, path_join(folder, NOTES));
	const char *notes = file < 0 ? NULL : read_whole(file, NOTES_MOST, &(size_t){ 0 });
	const char *noted = notes ? pnpm_noted_store(notes) : NULL;

	if (noted)
		text_copy(store, PATH_MAX, noted);
	return noted;
}

/* Where the host's pnpm would install from, unless it is told otherwise. */
static const char *usual_store(const char *top)
{
	const char *own = getenv("PNPM_HOME");
	const char *data = getenv("XDG_DATA_HOME");
	const char *store = own && own[0] == '/' ? path_tidy("store", own)
			    : data && data[0] == '/'
				    ? path_tidy("pnpm/store", data)
				    : path_tidy(".local/share/pnpm/store", caller()->home);
	struct stat there;
	struct stat here;

	/* It needs one that hard links reach. */
	return stat(store, &there) == 0 && stat(top, &here) == 0 && there.st_dev == here.st_dev
		       ? store
		       : NULL;
}

static const char *find_store(struct workspace workspace)
{
	const char *top = workspace_top(workspace);
	char noted[PATH_MAX];

	if (read_notes(workspace, top, noted) ||
	    (path_beneath(caller()->directory, top) &&
	     read_notes(workspace, caller()->directory, noted)))
		return pool_copy(noted);
	return workspace.in_place && file_exists(AT_FDCWD, path_join(top, "pnpm-lock.yaml"))
		       ? usual_store(top)
		       : NULL;
}

/* The store of --cache pnpm, or else an empty one. */
static struct mount_step own_store(const struct plan_request *request, const struct layout *layout,
				   const char *place, strings environment)
{
	const char *kept = environment_get(environment, "pnpm_config_store_dir");
	const struct mount_step *cache = kept ? mount_plan_top(&layout->plan, kept) : NULL;

	if (cache && cache->source &&
	    (request->unmade ||
	     cache_store_make_point(cache->source, path_below(kept, cache->target), true) == 0)) {
		struct mount_step step = *cache;

		step.source = path_moved(kept, cache->target, cache->source);
		step.target = place;
		return step;
	}
	return (struct mount_step){ MOUNT_SCRATCH,
				    place,
				    .writable = true,
				    .mode = 0755,
				    .why = "an empty store for pnpm, in the place of the host's",
				    .change = "--cache pnpm keeps it" };
}

void pnpm_provide_store(const struct plan_request *request, struct layout *layout, strings withheld,
			strings *environment)
{
	const struct retrieval retrieval = { layout, withheld, layout->plan.steps.count, true };
	const char *store =
		workspace_top(request->workspace) ? find_store(request->workspace) : NULL;

	if (!store || !retrieval_finds(store, "v[0-9]*/files"))
		return;

	const char *place = retrieval_place(&retrieval, store);
	const struct mount_step *top = mount_plan_top(&layout->plan, place);
	bool is_shown = top && top->kind == MOUNT_SHARE;
	bool is_granted = is_shown && !top->optional;

	/* A task may have written the note. So it can do no more than cover a real store. */
	if (is_shown && !is_granted && !retrieval_finds(store, "v[0-9]*/files/[0-9a-f][0-9a-f]"))
		return;

	struct mount_step step = own_store(request, layout, place, *environment);
	bool is_toolchains = is_shown && !top->is_host_entry;

	if (retrieval_withholds(&retrieval, place) || path_holds_any(place, layout->private) ||
	    (top && !is_shown && top->kind != MOUNT_SCRATCH && top->kind != MOUNT_FOLDER) ||
	    (is_granted && !top->writable) || (is_shown && !text_same(path_resolve(place), place)))
		return;
	/* In the task's home, which is on a disk, pnpm can make an empty one itself. */
	if (!is_granted && !(top && top->writable && step.kind == MOUNT_SCRATCH))
		mount_plan_add(&layout->plan, step);
	/* Globally installed programs are links to there. */
	if (is_toolchains && step.kind == MOUNT_SCRATCH)
		retrieve_matches(&retrieval, place, ARGUMENTS("v[0-9]*/links"));
	environment_set(environment, pool_format("npm_config_store_dir=%s", store));
	environment_set(environment, pool_format("pnpm_config_store_dir=%s", store));
}
