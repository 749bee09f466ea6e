#include "worktree/host/source_hooks.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/remove.h"
#include "common/string_list.h"
#include "worktree/host/carry.h"
#include "worktree/host/config.h"
#include "worktree/host/copies.h"
#include "worktree/host/copy.h"
#include "worktree/host/private_dir.h"
#include "worktree/lists.h"

#include <sys/stat.h>
#include <unistd.h>

/* Both in the outermost origin/. The second has the name of a hook for commits, for each part. */
#define LENT "hooks"
#define OF_COMMITS "hook-of-commits-%zu"

enum { FILES_MOST = 1000, DEPTH_MOST = 4 };

static const char *const of_commits[] = { "pre-commit", "prepare-commit-msg", "commit-msg",
					  "pre-merge-commit", "post-commit" };
static const char *const others[] = { "applypatch-msg",	      "post-applypatch",   "post-checkout",
				      "post-merge",	      "post-index-change", "post-rewrite",
				      "pre-applypatch",	      "pre-push",	   "pre-rebase",
				      "reference-transaction" };

struct hooks {
	const struct worktree *part;
	strings settings;
	strings withheld;
	const char *folder;
	bool is_in_checkout;
	size_t copied;
};

static bool is_hook(const struct hooks *hooks, const char *name)
{
	ACT_ON_FILES_AS(hooks->part->source.owner);
	mode_t mode = file_mode(AT_FDCWD, path_join(hooks->folder, name), 0);

	return S_ISREG(mode) && (mode & S_IXUSR);
}

static bool has_any_hook(const struct hooks *hooks)
{
	for (size_t i = 0; i < COUNT(of_commits); i++)
		if (is_hook(hooks, of_commits[i]))
			return true;
	for (size_t i = 0; i < COUNT(others); i++)
		if (is_hook(hooks, others[i]))
			return true;
	return false;
}

/* The hooks that `git lfs install` writes check no commit. */
static bool is_of_lfs(const struct hooks *hooks, const char *name)
{
	const char *text = repository_file(&hooks->part->source, hooks->folder, name);

	return text && text_ends_with(text, pool_format("\ngit lfs %s \"$@\"\n", name));
}

/* Without following a link, as a task may have had the checkout. */
static bool task_has(const struct hooks *hooks, const char *name)
{
	const struct worktree *part = hooks->part;

	if (!hooks->is_in_checkout)
		return false;

	const char *path = path_tidy(name, hooks->folder);
	autoclose int fd = git_kind(part)->has_own_files
				   ? worktree_open_file(part, path_below(path, part->source.top),
							O_PATH | O_NOFOLLOW)
				   : open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);

	return fd >= 0;
}

static bool is_configured(strings settings, const char *event)
{
	const char *ending = pool_format(".event\n%s", event);

	FOR_EACH (setting, settings) {
		if (!text_after(*setting, "hook.") || !text_ends_with(*setting, ending))
			continue;

		const char *enabled = pool_format(
			"%.*s.enabled", (int)(strlen(*setting) - strlen(ending)), *setting);

		if (!settings_value(settings, enabled) || settings_flag(settings, enabled))
			return true;
	}
	return false;
}

/* One that the task's git does not run unless it is lent; NULL if there is none. */
static const char *hook_of_commits(const struct hooks *hooks)
{
	for (size_t i = 0; i < COUNT(of_commits); i++) {
		const char *name = of_commits[i];

		if (is_configured(hooks->settings, name) ||
		    (is_hook(hooks, name) && !task_has(hooks, name) && !is_of_lfs(hooks, name)))
			return name;
	}
	return NULL;
}

/* A link could lead to any file of the user's, so only one to a program is followed. */
static int open_to_copy(const struct hooks *hooks, const char *path, struct stat *about)
{
	ACT_ON_FILES_AS(hooks->part->source.owner);
	const char *real = path_resolve(path);

	if (!real || path_within_any(real, hooks->withheld) || stat(real, about) < 0)
		return -1;
	if (S_ISDIR(about->st_mode) ? !text_equal(real, path)
				    : !S_ISREG(about->st_mode) || (!text_equal(real, path) &&
								   !(about->st_mode & S_IXUSR)))
		return -1;
	return open_without_links(AT_FDCWD, real, O_RDONLY | O_NONBLOCK, 0);
}

static int copy_hooks(struct hooks *hooks, const char *path, const char *target, int depth,
		      struct error *err)
{
	struct stat about;
	strings names = { 0 };
	autoclose int from = open_to_copy(hooks, path, &about);

	if (from < 0)
		return 0;
	if (++hooks->copied > FILES_MOST)
		return fail(err, "%s has over %d files; give the hooks a folder of their own",
			    hooks->folder, FILES_MOST);
	if (S_ISREG(about.st_mode)) {
		autoclose int to =
			open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, about.st_mode & 0755);

		return to < 0 || copy_data(from, to, about.st_size) < 0
			       ? fail_errno(err, "cannot copy %s", path)
			       : 0;
	}
	if (mkdir(target, 0755) < 0 || list_folder(from, ".", &names) < 0)
		return fail_errno(err, "cannot copy %s", path);
	FOR_EACH (name, names)
		if (depth < DEPTH_MOST && (*name)[0] != '.' && !text_ends_with(*name, ".sample"))
			TRY(copy_hooks(hooks, path_join(path, *name), path_join(target, *name),
				       depth + 1, err));
	return 0;
}

/* Such as husky's, which are ignored, and find the committed ones by their own path. */
static int bring_into_checkout(const struct worktree *worktree, const struct hooks *hooks,
			       struct error *err)
{
	strings folder = list_of(hooks->folder);

	TRY(carry_check(worktree, hooks->folder, hooks->withheld, err));
	TRY(carry_path(worktree, hooks->folder, NULL, hooks->withheld, NULL, err));
	TRY(copies_record(worktree, folder, NULL, err));
	return carry_rules(worktree, folder, folder, err);
}

/* The committed hooks of husky 8 and earlier fail without this ignored script beside them. */
static int bring_husky(const struct worktree *worktree, const struct hooks *hooks,
		       struct error *err)
{
	const char *helpers = path_join(hooks->folder, "_");
	strings withheld = CONCAT(hooks->withheld.items, worktree->terms.hidden.items);
	const char *script = path_join(helpers, "husky.sh");
	autoclose int file = hooks->is_in_checkout && git_kind(hooks->part)->has_own_files
				     ? open_without_links(AT_FDCWD, script, O_PATH, 0)
				     : -1;

	if (file < 0 || !S_ISREG(file_mode(file, "", AT_EMPTY_PATH)) || !task_has(hooks, ".") ||
	    task_has(hooks, "_") || carry_check(worktree, script, withheld, IGNORED) < 0)
		return 0;
	TRY(carry_path(worktree, script, NULL, withheld, NULL, err));
	return carry_rules(worktree, (strings){ 0 }, list_of(helpers), err);
}

static int lend(const struct worktree *worktree, struct hooks *hooks, bool is_new,
		struct error *err)
{
	size_t number = hooks->part->number;
	const char *place = pool_format("%s/" LENT "/%zu", worktree_origin(worktree), number);
	const char *real = has_any_hook(hooks) ? path_resolve(hooks->folder) : NULL;
	strings settings = { 0 };

	if (make_folders(place, 0755) < 0)
		return fail_errno(err, "cannot make %s", place);
	FOR_EACH (setting, hooks->settings)
		if (text_after(*setting, "hook."))
			APPEND(settings, *setting);
	if (real && hooks->is_in_checkout && is_new && !task_has(hooks, ".")) {
		TRY(bring_into_checkout(worktree, hooks, err));
	} else if (real && !task_has(hooks, ".")) {
		TRY(copy_hooks(hooks, real, path_join(place, "hooks"), 0, err));
		APPEND(settings, pool_format("core.hookspath\n" INNER_HOOKS "/%zu/hooks", number));
	}
	return put_file(place, "config", config_text(settings), err);
}

static int find(const struct worktree *part, strings withheld, struct hooks *hooks,
		struct error *err)
{
	const struct repository *source = &part->source;

	*hooks = (struct hooks){ .part = part,
				 .settings = part->snapshot.settings,
				 .withheld = withheld,
				 .folder = path_join(source->common_dir, "hooks") };
	if (!part->snapshot.refs)
		TRY(repository_settings(source, &hooks->settings, NULL, err));

	const char *named = settings_value(hooks->settings, "core.hookspath");

	if (!named)
		return 0;
	hooks->is_in_checkout = config_hooks_are_in_checkout(named, source->top);
	hooks->folder = text_after(named, "~/") ? path_tidy(named + 2, repository_home(source))
						: path_tidy(named, source->top);
	return 0;
}

static const char *note_of(const struct worktree *worktree, const struct worktree *part)
{
	return pool_format("%s/" OF_COMMITS, worktree_origin(worktree), part->number);
}

int source_hooks_prepare(const struct worktree *worktree, bool wanted, strings withheld,
			 struct error *err)
{
	const char *origin = worktree_origin(worktree);
	/* A task that is resumed has no snapshot. */
	bool is_new = worktree->snapshot.refs != NULL;

	if (!is_new && remove_tree(AT_FDCWD, path_join(origin, LENT)) < 0)
		return fail_errno(err, "cannot clear %s/" LENT, origin);
	FOR_EACH_PART (part, worktree) {
		const char *note = note_of(worktree, part);
		struct hooks hooks;

		TRY(find(part, withheld, &hooks, err));

		const char *name = hook_of_commits(&hooks);

		if (!is_new)
			unlink(note);
		TRY(put_file(origin, path_name(note), name, err));
		if (is_new)
			TRY(bring_husky(worktree, &hooks, err));
		if (wanted && lend(worktree, &hooks, is_new, err) < 0)
			return fail_within(err, "--hooks");
	}
	return 0;
}

const char *source_hooks_folder(const struct worktree *worktree)
{
	const char *folder = path_join(worktree_origin(worktree), LENT);

	return access(folder, F_OK) == 0 ? folder : NULL;
}

const char *source_hooks_setting(const struct worktree *part)
{
	return pool_format("include.path\n" INNER_HOOKS "/%zu/config", part->number);
}

static bool has_committed(const struct worktree *part, const struct saved_work *saved)
{
	if (part->previous && saved->commit)
		return !text_equal(saved->commit, part->previous);
	return saved->commits || saved->first_tip;
}

void source_hooks_tell(const struct worktree *worktree, const struct saved_work *saved)
{
	FOR_EACH_PART (part, worktree) {
		const struct saved_work *own = saved ? &saved[part->number] : NULL;
		const char *name =
			own && has_committed(part, own)
				? read_file(AT_FDCWD, note_of(worktree, part), KIB(1), NULL)
				: NULL;
		bool were_lent = name && source_hooks_folder(worktree);

		if (!name || (were_lent && !own->leftovers))
			continue;
		if (were_lent || (own->leftovers && own->commits == 1))
			say("what was left uncommitted was saved without your git hooks, such as "
			    "%s%s",
			    name,
			    were_lent ? "" : "; --hooks runs them for the task's own commits");
		else
			say("the task committed without your git hooks, such as %s; --hooks runs "
			    "them "
			    "inside",
			    name);
		return;
	}
}
