#include "mounts/listing.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/tree.h"

#include <limits.h>
#include <sys/stat.h>

/* A folder of the share, and the one that stands for it. */
struct folder {
	int hosts;
	int own;
	const char *path; /* inside */
};

/* The names in `folder` that are covered, or else that lead to a cover that wants this. Sorted. */
static strings names_of_covers(const struct mount_plan *plan, const char *folder, bool deeper)
{
	strings names = { 0 };

	FOR_EACH (step, plan->steps) {
		const char *rest = (deeper ? step->listed_from != NULL : step->must_last)
					   ? path_below(step->target, folder)
					   : NULL;

		if (rest && rest[0] && (strchr(rest + 1, '/') != NULL) == deeper)
			APPEND(names, pool_slice(rest + 1, strcspn(rest + 1, "/")));
	}
	strings_sort_unique(&names);
	return names;
}

/* Fails for a folder that is closed to the task, or too large. */
static int read_names(int folder, strings *names)
{
	autoclosedir DIR *listing = open_listing(folder, ".");
	const struct dirent *entry;

	while (listing && names->count <= LISTING_ENTRIES_MOST && (entry = next_entry(listing)))
		APPEND(*names, pool_copy(entry->d_name));
	return listing && !errno && names->count <= LISTING_ENTRIES_MOST ? 0 : -1;
}

static int copy_link(struct folder folder, const char *name)
{
	char text[PATH_MAX] = "";

	TRY(readlinkat(folder.hosts, name, text, sizeof text - 1));
	return symlinkat(text, folder.own, name);
}

static int mount_back(struct folder folder, const char *name)
{
	autoclose int tree = tree_clone_entry(folder.hosts, name);

	return tree < 0 ? -1 : tree_attach(tree, folder.own, name);
}

static int fill(const struct mount_plan *plan, struct folder folder, strings names);

static int descend(const struct mount_plan *plan, struct folder parent, const char *name)
{
	autoclose int hosts = open_directory(parent.hosts, name);
	autoclose int own = open_directory(parent.own, name);
	const struct folder folder = { .hosts = hosts,
				       .own = own,
				       .path = path_join(parent.path, name) };
	strings names = { 0 };

	if (hosts < 0 || own < 0)
		return -1;
	return read_names(hosts, &names) < 0 ? mount_back(parent, name) : fill(plan, folder, names);
}

enum treatment { MOUNTED_BACK, COVERED, ON_THE_WAY };

static int add_entry(const struct mount_plan *plan, struct folder folder, const char *name,
		     enum treatment treatment)
{
	struct statx about;

	TRY(look_without_waiting(folder.hosts, name, STATX_TYPE, &about));
	if (S_ISLNK(about.stx_mode) && treatment != COVERED)
		return copy_link(folder, name);
	TRY(S_ISDIR(about.stx_mode) ? mkdirat(folder.own, name, 0755)
				    : mknodat(folder.own, name, S_IFREG | 0444, 0));
	/* A cover on top of a mount of the host's file would come off with that file. */
	if (treatment == COVERED)
		return 0;
	return treatment == ON_THE_WAY && S_ISDIR(about.stx_mode) ? descend(plan, folder, name)
								  : mount_back(folder, name);
}

static int fill(const struct mount_plan *plan, struct folder folder, strings names)
{
	strings covered = names_of_covers(plan, folder.path, false);
	strings on_the_way = names_of_covers(plan, folder.path, true);

	FOR_EACH (name, names) {
		enum treatment treatment = strings_contain(covered, *name)	? COVERED
					   : strings_contain(on_the_way, *name) ? ON_THE_WAY
										: MOUNTED_BACK;

		/* It may be gone by now, or be another user's FUSE mount. */
		if (add_entry(plan, folder, *name, treatment) < 0 && errno != ENOENT &&
		    errno != EACCES && errno != ENOTCONN && errno != ESTALE)
			return -1;
	}
	return 0;
}

bool listing_is_needed(const struct mount_step *share)
{
	return share->kind == MOUNT_SHARE && !share->writable && !share->is_file &&
	       (share->holds_covers || share->only.count);
}

int listing_lay(const struct mount_plan *plan, const struct mount_step *share, int tree, int tmpfs)
{
	strings names = share->only;

	if (!names.count && read_names(tree, &names) < 0)
		return 0;
	TRY(tree_attach(tmpfs, tree, ""));
	TRY(fill(plan, (struct folder){ .hosts = tree, .own = tmpfs, .path = share->target },
		 names));
	return 1;
}

int listing_make_overlay(const struct mount_step *share, int empty)
{
	/* An overlay that cannot be written needs two layers. */
	const char *options[] = { "lowerdir",
				  pool_format("%s:/proc/self/fd/%d", share->source, empty), "xino",
				  "off", NULL };

	return share->may_overlay && !share->holds_hides && !share->only.count
		       ? tree_create("overlay", options, TREE_SEALED)
		       : -1;
}
