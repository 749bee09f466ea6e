#include "policy/plan/toolchain_stamp.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/file_clock.h"
#include "common/patterns.h"
#include "policy/plan/parts.h"

#include <sys/stat.h>

/* They update themselves nearly every day, and build nothing. */
#define AGENTS "cordon cordon-* aider claude codex gemini opencode"

/* A folder's own time says too much: pyenv changes that of its shims for each new shell. */
static void stamp_file(int folder, const char *name, const char *label, strings *lines)
{
	struct stat about;

	if (fstatat(folder, name, &about, AT_NO_AUTOMOUNT) < 0)
		return;
	if (S_ISDIR(about.st_mode) && fstatat(folder, path_join(name, "bin"), &about, 0) < 0)
		about = (struct stat){ 0 };
	APPEND(*lines, pool_format("%s %s %lld %lld", label, name, (long long)about.st_size,
				   (long long)nanoseconds_of(about.st_mtim)));
}

static void stamp_folder(const char *path, strings *lines)
{
	struct stat about = { 0 };

	lstat(path, &about);
	APPEND(*lines, pool_format("%s %lld", path, (long long)nanoseconds_of(about.st_mtim)));
}

static void stamp_within(const char *path, strings *lines)
{
	/* They have thousands of files, which a package manager replaces and never rewrites. */
	if (name_matches(path, "/bin /sbin /usr/bin /usr/sbin")) {
		stamp_folder(path, lines);
		stamp_folder("/etc/alternatives", lines);
		return;
	}

	autoclosedir DIR *listing = open_listing(AT_FDCWD, path);

	if (!listing && !name_matches(path_name(path), AGENTS))
		stamp_file(AT_FDCWD, path, "file", lines);
	FOR_EACH_ENTRY (entry, listing)
		if (entry->d_name[0] != '.' && !name_matches(entry->d_name, AGENTS))
			stamp_file(dirfd(listing), entry->d_name, path, lines);
}

static strings folders_on_path(const struct policy *policy, const struct layout *layout)
{
	const char *search_path = caller()->search_path;
	strings folders = { 0 };

	FOR_EACH (variable, policy->variables)
		search_path = text_after(*variable, "PATH=") ?: search_path;
	FOR_EACH (entry, text_pieces(search_path, ':')) {
		const char *real = (*entry)[0] == '/' ? path_resolve(*entry) : NULL;
		bool is_shown = real && mount_plan_locate(&layout->plan, real).count;

		FOR_EACH (grant, policy->grants)
			is_shown |= real && path_within(real, grant->source);
		if (is_shown && !texts_contain(folders.items, folders.count, real))
			APPEND(folders, real);
	}
	return folders;
}

int toolchain_stamp(const struct policy *policy, const struct state *state,
		    struct workspace workspace, const struct image *image, strings *lines,
		    struct error *err)
{
	struct host_survey host;
	struct layout layout;

	if (image && image->is_folder)
		FOR_EACH (name, text_words("bin etc lib usr/bin usr/lib usr/local/bin"))
			stamp_folder(path_join(image->root, *name), lines);
	if (image)
		return 0;
	TRY(host_survey_take(policy, state, workspace, true, &host, err));
	TRY(layout_begin(&layout, err));
	if (policy->strict_read != TRISTATE_NO)
		layout_narrow(&layout, host.installed);
	layout_know_host(&layout, host.mounts, host.secret.homes);

	size_t first = layout.plan.steps.count;
	const char *top = workspace_top(workspace);
	strings withheld =
		CONCAT(host.secret.secrets.items, host.secret.state.items, ARGUMENTS(top));
	strings stamps = toolchains_provide(&layout, top, withheld);
	strings folders = folders_on_path(policy, &layout);

	/* The task's own worktree is there. */
	FOR_EACH (folder, folders)
		if (!path_within(*folder, top))
			APPEND(*lines, *folder);
	for (size_t i = first; i < layout.plan.steps.count; i++) {
		const struct mount_step *step = &layout.plan.steps.items[i];

		if (step->kind == MOUNT_SHARE)
			APPEND(folders, step->source);
		else if (step->text)
			APPEND(stamps, pool_format("%s %s", step->target, step->text));
	}
	FOR_EACH (folder, strings_sorted(folders))
		if (!path_within(*folder, top))
			stamp_within(*folder, &stamps);
	strings_extend(lines, strings_sorted(stamps).items);
	return 0;
}
