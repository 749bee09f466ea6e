#include "worktree/in_place/protection.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/string_list.h"
#include "worktree/in_place/configured.h"
#include "worktree/in_place/listings.h"

#include <sys/stat.h>

enum { PROTECTED_MOST = 2000, LINK_DEPTH_MOST = 4 };

/* What a link or a .git file means depends on where it is. A folder may be moved with its parent.
 */
const char *protected_identity(int folder, const char *name, const char *path)
{
	struct statx about = { 0 };

	statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_INO | STATX_BTIME, &about);

	bool is_pointer = S_ISLNK(about.stx_mode) ||
			  (S_ISREG(about.stx_mode) && strcasecmp(path_name(path), ".git") == 0);

	/* With its birth, since a number that has been freed is the next to be given out. */
	return pool_format("%llu %lld.%u %s", (unsigned long long)about.stx_ino,
			   (long long)about.stx_btime.tv_sec, about.stx_btime.tv_nsec,
			   is_pointer ? path : path_name(path));
}

static int64_t milliseconds(struct statx_timestamp stamp)
{
	return SECONDS(stamp.tv_sec) + stamp.tv_nsec / 1000000;
}

/*
 * No task can set a birth time, and no rename of the file or of a folder above it changes one. The
 * kernel's stamp is never ahead of the clock, unless that has been put back.
 */
static bool is_born_after(int64_t moment, int folder, const char *name)
{
	autoclose int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statx about;

	if (!keeps_true_times(file) ||
	    statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &about) < 0 ||
	    !(about.stx_mask & STATX_BTIME))
		return false;

	int64_t birth = milliseconds(about.stx_btime);
	int64_t written = milliseconds(about.stx_mtime);

	/* Else it is a copy of an older one, such as another launch makes of a hard link. */
	return birth > moment && birth <= clock_calendar() && written >= birth &&
	       written <= milliseconds(about.stx_ctime);
}

bool protection_can_be_made(const struct protection *protection, const char *path)
{
	FOR_EACH (folder, protection->mounted)
		if (path_beneath(path, *folder))
			return true;
	return !protection->mounted.count;
}

bool protection_is_too_young(const struct protection *protection, int folder, const char *name)
{
	return protection->until && is_born_after(protection->until, folder, name);
}

bool protection_knows(const struct protection *protection, int folder, const char *name,
		      const char *path)
{
	return (protection->had_git && text_equal(path, path_join(protection->top, ".git"))) ||
	       strings_contain(protection->known, protected_identity(folder, name, path)) ||
	       protection_is_too_young(protection, folder, name);
}

/* Adds what the entry, or a link in it, leads to. Of a repository only two parts run anything. */
static void follow_links(struct protection *protection, int parent, const char *path, int depth)
{
	const char *name = path_name(path);
	mode_t mode = file_mode(parent, name, AT_SYMLINK_NOFOLLOW);
	strings names = { 0 };

	if (S_ISLNK(mode))
		configured_follow(protection->top, path, &protection->anchored);
	if (!S_ISDIR(mode) || depth >= LINK_DEPTH_MOST || protection_passes_over(name))
		return;

	autoclose int folder = open_directory(parent, name);

	if (strcasecmp(name, ".git") == 0)
		names = text_words("config hooks");
	else
		list_folder(folder, ".", &names);
	FOR_EACH (inner, names)
		follow_links(protection, folder, path_join(path, *inner), depth + 1);
}

static int note(void *context, const struct protected *entry, struct error *err)
{
	struct protection *protection = context;
	const char *path = path_join(protection->top, entry->path);

	if (protection->paths.count >= PROTECTED_MOST)
		return fail(err,
			    "%s has over %d paths that would be read-only, such as %.500s; "
			    "--unprotect some, or start in a smaller folder",
			    protection->top, PROTECTED_MOST, entry->path);
	APPEND(protection->paths, entry->path);
	APPEND(protection->known, protected_identity(entry->folder, entry->name, path));
	if (!entry->leads_into_packages)
		follow_links(protection, entry->folder, path, 0);
	return 0;
}

int protection_survey(struct protection *protection, struct error *err)
{
	int64_t now = clock_calendar();

	protection->since = 0;
	protection->paths = protection->git_dirs = protection->unsearched = protection->users_gits =
		(strings){ 0 };
	protection->top_identity = protected_identity(AT_FDCWD, protection->top, protection->top);
	TRY(protection_walk(protection, note, protection, err));
	protection->since = now;
	strings_sort_unique(&protection->paths);
	strings_sort_unique(&protection->known);
	strings_sort_unique(&protection->repositories);
	return 0;
}

json_t *protection_fact(const struct protection *protection)
{
	json_t *fact = json_pack("{so so sb so* so so sI so}", "top", json_bytes(protection->top),
				 "top_identity", json_bytes(protection->top_identity), "had_git",
				 protection->had_git, "flags", flag_rules_fact(protection->rules),
				 "anchored", json_byte_list(protection->anchored), "skipped",
				 json_byte_list(protection->skipped), "since",
				 (json_int_t)protection->since, "known",
				 json_byte_list(protection->known));

	if (protection->mounted.count)
		json_object_update_new(
			fact, json_pack("{so so}", "mounted", json_byte_list(protection->mounted),
					"repositories", json_byte_list(protection->repositories)));
	return fact;
}

struct protection protection_from_fact(const json_t *fact)
{
	return (struct protection){
		.top = json_get_bytes(fact, "top"),
		.rules = flag_rules_from_fact(json_object_get(fact, "flags")),
		.anchored = json_get_byte_list(fact, "anchored"),
		.skipped = json_get_byte_list(fact, "skipped"),
		.since = json_get_number(fact, "since", 1),
		.top_identity = json_get_bytes(fact, "top_identity"),
		.had_git = json_get_flag(fact, "had_git"),
		.known = strings_sorted(json_get_byte_list(fact, "known")),
		.mounted = json_get_byte_list(fact, "mounted"),
		.repositories = strings_sorted(json_get_byte_list(fact, "repositories")),
		.until = json_get_number(fact, "until", 0),
	};
}

bool protection_watches(const struct protection *protection, const char *path)
{
	const char *folder = pool_format("%s/", path_parent(path_join("/", path)));
	bool is_suspect =
		strcasecmp(path_name(path), ".git") == 0 ||
		flag_of(pool_format("%s/", path), protection->rules) == FLAG_CONFIGURATION;

	/* Of a repository there, makers.h knows. */
	if (protection->mounted.count &&
	    (text_equal(path_name(path_join("/", path)), ".git") ||
	     !protection_can_be_made(protection, path_join(protection->top, path))))
		return false;
	return is_suspect && flag_of(folder, protection->rules) != FLAG_CONFIGURATION &&
	       !flag_is_lifted(path, protection->rules) &&
	       !path_within_any(path_join(protection->top, path), protection->skipped);
}
