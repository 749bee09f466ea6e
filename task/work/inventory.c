#include "task/work/inventory.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/rebuildable.h"
#include "common/trash.h"
#include "common/units.h"
#include "mounts/overlay.h"
#include "policy/plan/plan.h"
#include "task/summary.h"
#include "task/work/copied_in.h"
#include "task/work/fates.h"
#include "task/work/work.h"
#include "worktree/in_place/aside.h"

#include <limits.h>
#include <sys/stat.h>

/* What lies deeper has the fate of the folder that it is in. */
enum { DEPTH_MOST = 128, NAMED_MOST = 100, NAME_SHOWN_MOST = 500 };

/* The files at the top of the folder are cordon's records: no task can make one there. */
static const struct known_path {
	const char *path;
	enum fate fate;
	const char *why;
} known_paths[] = {
	{ "worktree", FATE_UNSAVED, "not compared with the branch" },
	{ "git", FATE_UNSAVED, "not compared with the source" },
	{ "origin", FATE_SAVED },
	{ CANARY_FOLDER, FATE_REBUILDABLE },
	{ TASK_ROOT, FATE_REBUILDABLE },
	{ OVERLAY_WORK, FATE_REBUILDABLE },
	{ ASIDE_FOLDER, FATE_UNSAVED, "moved aside" },
	{ ASIDE_OF_MOUNTS, FATE_UNSAVED, "moved aside" },
	{ TASK_HOME, FATE_OUTPUT },
	{ TASK_HOME "/.cache", FATE_REBUILDABLE },
	{ TASK_HOME "/.bun/install/cache", FATE_REBUILDABLE },
	{ TASK_HOME "/.cargo/git", FATE_REBUILDABLE },
	{ TASK_HOME "/.cargo/registry", FATE_REBUILDABLE },
	{ TASK_HOME "/.local/share/pnpm/store", FATE_REBUILDABLE },
	{ TASK_HOME "/.npm", FATE_REBUILDABLE },
	{ TASK_HOME "/.nuget/packages", FATE_REBUILDABLE },
	{ TASK_HOME "/.yarn/berry/cache", FATE_REBUILDABLE },
	{ TASK_HOME "/go/pkg", FATE_REBUILDABLE },
};

struct entry {
	int folder;
	const char *name;
	const char *path; /* from the top of the task's folder; the walk's buffer */
	int depth;
	bool is_in_output;    /* its folder is output, and may stand for it */
	size_t output_before; /* how many names of output there were when that was entered */
	size_t own_output;    /* and how many when this was met */
	enum fate fate;
	const char *why;
	bool retry;
	bool in_git_dir; /* where a name says nothing: a branch can be called node_modules */
	bool is_copied_in;
	bool is_whole; /* all that is in it has its fate */
	struct stat about;
};

/* The reaper may walk millions of files in one pass, so a walk takes nothing from the pool for
 * each. */
struct walk {
	const json_t *findings;
	json_t *by_path; /* the same, under paths that are not encoded */
	json_t *above;	 /* the folders that have one somewhere below */
	char path[(DEPTH_MOST + 1) * (NAME_MAX + 1) + 1];
	bool enters[FATES]; /* the fates whose folders are looked into in any case */
	/* For each entry that is not looked into. A failure ends the walk. */
	int (*meet)(struct walk *walk, const struct entry *entry);
	int (*leave)(struct walk *walk, const struct entry *entry); /* for each folder that was */
	const struct state *state;
	inventory_visitor *visitor;
	void *context;
	strings copied_in;
	struct underlay underlay;
	const struct stack *worktree, *home; /* as the task sees them, in the walk of a layer */
	struct inventory inventory;
	struct timespec since;
	bool saved_too;
	bool is_container;
	bool is_slimmed; /* all that was saved is gone, so what is in its place is not */
};

static const struct known_path *known_at(const char *path)
{
	for (const struct known_path *known = known_paths; known < known_paths + COUNT(known_paths);
	     known++)
		if (text_equal(known->path, path))
			return known;
	return NULL;
}

static bool is_kept_whole(enum fate fate)
{
	return fate == FATE_OUTPUT || fate == FATE_TOOL_STATE;
}

/* It comes in with the fate of its folder. */
static void sort(const struct walk *walk, struct entry *entry)
{
	/* The job has seen these three, and has no say in the others. */
	bool is_compared = text_after(entry->path, "worktree") || text_after(entry->path, "git") ||
			   text_after(entry->path, TASK_HOME "/");
	const json_t *finding = is_compared ? json_object_get(walk->by_path, entry->path) : NULL;
	const struct known_path *known = known_at(entry->path);

	if (finding) {
		entry->fate = fates_of(finding);
		entry->why = json_string_value(json_object_get(finding, "why"));
		entry->retry = json_get_flag(finding, "retry");
	} else if (known) {
		entry->fate = known->fate;
		entry->why = known->why;
	} else if (entry->depth == 1 && entry->name[0] == '.' &&
		   text_after(entry->path, TASK_HOME "/")) {
		entry->fate = FATE_TOOL_STATE;
	}
	if (entry->fate == FATE_SAVED && walk->is_slimmed) {
		entry->fate = FATE_UNSAVED;
		entry->why = "put there after the task was slimmed";
	}
	if (is_kept_whole(entry->fate) && entry->depth > 0 && !entry->in_git_dir &&
	    (S_ISDIR(entry->about.st_mode) ? is_rebuildable(entry->folder, entry->name)
					   : is_rebuildable_name(entry->name)))
		entry->fate = FATE_REBUILDABLE;
	/* On an overlay it would not be in the folder. */
	if (entry->fate == FATE_OUTPUT && !walk->underlay.has_work &&
	    !S_ISDIR(entry->about.st_mode) && underlay_has_copied(&walk->underlay, &entry->about))
		entry->fate = FATE_REBUILDABLE;
	entry->is_copied_in |= strings_contain(walk->copied_in, entry->path);
	if (entry->is_copied_in &&
	    (entry->fate == FATE_REBUILDABLE || entry->fate == FATE_TOOL_STATE))
		entry->fate = FATE_OUTPUT;
	/* A container starts again with all that it had in its root and its home. */
	if (walk->is_container && entry->fate == FATE_REBUILDABLE &&
	    (text_equal(entry->path, TASK_ROOT) || text_after(entry->path, TASK_HOME "/"))) {
		entry->fate = FATE_TOOL_STATE;
		entry->is_whole = true;
	}
}

static int visit(struct walk *walk, struct entry *entry);

static int visit_within(struct walk *walk, DIR *listing, const struct entry *folder)
{
	char *end = strchr(walk->path, '\0');

	FOR_EACH_ENTRY (found, listing) {
		struct entry entry = *folder;

		stpcpy(stpcpy(end, folder->name ? "/" : ""), found->d_name);
		entry.folder = dirfd(listing);
		entry.name = found->d_name;
		entry.depth++;
		entry.is_whole = false;
		entry.is_in_output = folder->fate == FATE_OUTPUT && folder->depth > 0;
		entry.output_before = folder->own_output;
		entry.own_output = walk->inventory.output.count;
		entry.in_git_dir |= folder->name && text_equal(folder->name, ".git");
		TRY(visit(walk, &entry));
	}
	*end = '\0';
	return 0;
}

static int visit(struct walk *walk, struct entry *entry)
{
	/* In a folder that can be listed but not entered. It then counts as a file. */
	if (fstatat(entry->folder, entry->name, &entry->about, AT_SYMLINK_NOFOLLOW) < 0)
		entry->about = (struct stat){ .st_mode = S_IFREG };
	if (entry->depth == 0 && !S_ISDIR(entry->about.st_mode))
		return 0;
	sort(walk, entry);

	bool enters = S_ISDIR(entry->about.st_mode) && entry->depth < DEPTH_MOST &&
		      ((walk->enters[entry->fate] && !entry->is_whole) ||
		       json_object_get(walk->above, entry->path));
	autoclosedir DIR *listing = enters ? open_listing(entry->folder, entry->name) : NULL;

	if (!listing)
		return walk->meet(walk, entry);
	TRY(visit_within(walk, listing, entry));
	return walk->leave ? walk->leave(walk, entry) : 0;
}

/* `folder` is the task's own, or that of one of its layers. */
static int walk_folder(const struct task *task, int folder, struct walk *walk)
{
	autoclosedir DIR *listing = open_listing(folder, ".");
	json_auto_t *by_path = json_object();
	json_auto_t *above = json_object();
	const struct entry top = { .path = walk->path,
				   .depth = -1,
				   .why = "cordon does not know it" };

	FOR_EACH_MEMBER (key, finding, walk->findings) {
		char *path = pool_copy(text_decode(key));
		char *slash = path;

		json_object_set_nocheck(by_path, path, finding);
		/* Only as deep as the walk goes, or the cost is the square of the length. */
		for (int depth = 0; depth <= DEPTH_MOST && (slash = strchr(slash, '/')); depth++) {
			*slash = '\0';
			json_object_set_new_nocheck(above, path, json_true());
			*slash++ = '/';
		}
	}
	walk->copied_in = copied_in_list(task);
	FOR_EACH (path, walk->copied_in)
		for (const char *end = *path; (end = strchr(end + 1, '/'));)
			json_object_setn_new_nocheck(above, *path, (size_t)(end - *path),
						     json_true());
	walk->by_path = by_path;
	walk->is_slimmed = task->record.slim && task->record.trimmed;
	walk->is_container = task->record.container;
	walk->above = above;
	walk->state = task->state;
	walk->underlay = work_underlay(task);

	int result = listing ? visit_within(walk, listing, &top) : -1;

	walk->by_path = walk->above = NULL;
	return result;
}

static int walk_task(const struct task *task, struct walk *walk)
{
	return walk_folder(task, task->folder, walk);
}

/* For an entry of a layer: whether the task has it still, as it is there. */
static bool shows_through(const struct walk *walk, const struct entry *entry)
{
	POOL_SCOPE;
	const char *in_home = path_below(entry->path, TASK_HOME);
	const char *path = in_home ?: path_below(entry->path, TASK_WORKTREE);
	autoclose int seen = path ? stack_open_file(in_home ? walk->home : walk->worktree, path,
						    O_PATH | O_NOFOLLOW)
				  : -1;
	struct stat about;

	return seen >= 0 && fstat(seen, &about) == 0 && about.st_ino == entry->about.st_ino;
}

static const char *shown(const struct entry *entry)
{
	static const char *const roots[][2] = { { "worktree/", "" },
						{ "git/", ".git/" },
						{ TASK_HOME "/", "~/" },
						{ ASIDE_FOLDER "/", "" } };
	const char *path = pool_format("%.*s%s", NAME_SHOWN_MOST, entry->path,
				       S_ISDIR(entry->about.st_mode) ? "/" : "");

	for (size_t i = 0; i < COUNT(roots); i++) {
		const char *rest = text_after(path, roots[i][0]);

		if (rest && (rest[0] || roots[i][1][0]))
			return pool_format("%s%s", roots[i][1], rest);
	}
	return path;
}

static bool is_empty_folder(const struct entry *entry)
{
	autoclosedir DIR *listing =
		S_ISDIR(entry->about.st_mode) ? open_listing(entry->folder, entry->name) : NULL;

	return listing && !next_entry(listing);
}

static int note_entry(struct walk *walk, const struct entry *entry)
{
	struct inventory *inventory = &walk->inventory;
	mode_t mode = entry->about.st_mode;

	if (S_ISFIFO(mode) || S_ISSOCK(mode) || is_whiteout(&entry->about))
		return 0;
	if (walk->worktree && (entry->fate == FATE_OUTPUT || entry->fate == FATE_UNSAVED) &&
	    !shows_through(walk, entry))
		return 0;
	if (entry->fate == FATE_OUTPUT) {
		if (!entry->is_in_output || inventory->output.count < entry->output_before + 2)
			APPEND(inventory->output, shown(entry));
		inventory->has_tracked_output |= entry->why != NULL;
		inventory->output_files++;
		inventory->output_bytes += entry->about.st_size;
	}
	if (entry->fate == FATE_UNSAVED && !is_empty_folder(entry)) {
		APPEND(inventory->unsaved,
		       (struct unsaved_path){ shown(entry),
					      pool_copy(entry->why ? entry->why : "unknown") });
		inventory->has_failed |= entry->retry;
	}
	return 0;
}

/* A folder of output goes by its own name, unless one name within it says more. */
static int name_folder(struct walk *walk, const struct entry *entry)
{
	strings *output = &walk->inventory.output;

	if (entry->fate != FATE_OUTPUT || entry->depth == 0 ||
	    output->count < entry->own_output + 2)
		return 0;
	output->items[entry->own_output] = shown(entry);
	output->count = entry->own_output + 1;
	output->items[output->count] = NULL;
	return 0;
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct unsaved_path *)left)->path,
		      ((const struct unsaved_path *)right)->path);
}

/* What an earlier task left in a layer is this one's output too, or unsaved here too. */
static void take_layers(const struct task *task, struct walk *walk)
{
	const struct underlay underlay = walk->underlay;
	strings folders = underlay_folders(&underlay, task->path, TASK_WORKTREE);

	for (size_t i = 0; i < folders.count && (int64_t)i < underlay.work_layers; i++) {
		autoclosestack struct stack worktree = { 0 };
		autoclosestack struct stack home = { 0 };
		autoclose int layer = open_directory(AT_FDCWD, path_parent(folders.items[i]));

		underlay_open(&underlay, task->path, TASK_WORKTREE, &worktree);
		underlay_open(&underlay, task->path, TASK_HOME, &home);
		walk->worktree = &worktree;
		walk->home = &home;
		walk_folder(task, layer, walk);
		walk->worktree = walk->home = NULL;
	}
}

struct inventory inventory_take(const struct task *task, const json_t *findings)
{
	struct walk walk = { .findings = findings,
			     .enters = { [FATE_OUTPUT] = true },
			     .meet = note_entry,
			     .leave = name_folder };
	struct inventory *inventory = &walk.inventory;

	if (walk_task(task, &walk) < 0)
		APPEND(inventory->unsaved, (struct unsaved_path){ task->path, "cannot be listed" });
	take_layers(task, &walk);
	strings_sort_unique(&inventory->output);
	SORT(inventory->unsaved, by_path);
	return *inventory;
}

/* Of folders too, as the files of one that is moved in keep their times. */
static int check_age(struct walk *walk, const struct entry *entry)
{
	struct timespec changed = entry->about.st_ctim;
	bool is_later = changed.tv_sec != walk->since.tv_sec
				? changed.tv_sec > walk->since.tv_sec
				: changed.tv_nsec > walk->since.tv_nsec;

	return is_later && entry->fate == FATE_SAVED && !text_after(entry->path, "origin") ? -1 : 0;
}

bool inventory_is_outdated(const struct task *task, const json_t *findings, struct timespec since)
{
	return walk_task(task, &(struct walk){ .findings = findings,
					       .enters = { [FATE_SAVED] = true },
					       .meet = check_age,
					       .leave = check_age,
					       .since = since }) < 0;
}

static int delete_entry(struct walk *walk, const struct entry *entry)
{
	/* A folder that cannot be listed may hold something with another fate. */
	if ((entry->fate != FATE_REBUILDABLE && (entry->fate != FATE_SAVED || !walk->saved_too)) ||
	    json_object_get(walk->above, entry->path))
		return 0;
	if (trash_remove(walk->state, entry->folder, entry->name) == 0)
		return 0;
	/* A task can leave a folder read-only, as Go does with its modules. */
	return errno == EACCES && fchmod(entry->folder, 0700) == 0
		       ? trash_remove(walk->state, entry->folder, entry->name)
		       : -1;
}

static int delete_if_emptied(struct walk *walk, const struct entry *entry)
{
	if (entry->fate == FATE_SAVED && walk->saved_too)
		unlinkat(entry->folder, entry->name, AT_REMOVEDIR);
	return 0;
}

int inventory_sweep(const struct task *task, const json_t *findings, bool saved_too,
		    struct error *err)
{
	struct walk walk = { .findings = findings,
			     .enters = { [FATE_OUTPUT] = true, [FATE_TOOL_STATE] = true },
			     .meet = delete_entry,
			     .leave = delete_if_emptied,
			     .saved_too = saved_too };

	/* Another task's versions would show in their place. */
	if (work_underlay(task).work_layers)
		return 0;
	if (walk_task(task, &walk) < 0)
		return fail_errno(err, "cannot delete %s/%s", task->path, walk.path);
	return 0;
}

static int show_entry(struct walk *walk, const struct entry *entry)
{
	if (!json_object_get(walk->above, entry->path))
		walk->visitor(entry->folder, entry->name, entry->fate, walk->context);
	return 0;
}

void inventory_visit(const struct task *task, const json_t *findings, inventory_visitor *visitor,
		     void *context)
{
	walk_task(task,
		  &(struct walk){ .findings = findings,
				  .enters = { [FATE_OUTPUT] = true, [FATE_TOOL_STATE] = true },
				  .meet = show_entry,
				  .visitor = visitor,
				  .context = context });
}

void inventory_note(const struct inventory *inventory, struct task_record *note)
{
	FOR_EACH (path, inventory->output)
		if (note->output.count < NAMED_MOST)
			APPEND(note->output, *path);
	FOR_EACH (each, inventory->unsaved)
		if (note->unsaved.count < NAMED_MOST)
			APPEND(note->unsaved,
			       (struct unsaved_path){
				       each->path,
				       pool_format("%.*s", NAME_SHOWN_MOST, each->why) });
	note->work = inventory->unsaved.count ? WORK_PARTIAL : WORK_SAVED;
	note->error = inventory->unsaved.count ? inventory_name_unsaved(inventory) : NULL;
	note->failed = inventory->has_failed;
	note->has |= HAS_OUTPUT | HAS_UNSAVED | HAS_FAILURE;
}

const char *inventory_name_output(const struct inventory *inventory)
{
	return pool_format("%s, %s: %s", text_counted(inventory->output_files, "file"),
			   text_from_size(inventory->output_bytes),
			   summary_list(inventory->output));
}

const char *inventory_name_unsaved(const struct inventory *inventory)
{
	strings items = { 0 };
	strings paths = { 0 };

	FOR_EACH (each, inventory->unsaved) {
		bool is_last = each + 1 == inventory->unsaved.items + inventory->unsaved.count;

		APPEND(paths, each->path);
		if (!is_last && text_equal(each[1].why, each->why))
			continue;
		APPEND(items,
		       pool_format("%s (%.*s)", summary_list(paths), NAME_SHOWN_MOST, each->why));
		paths = (strings){ 0 };
	}
	return summary_list(items);
}
