#include "task/snapshots/setup_reuse.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/manifests.h"
#include "common/path_pattern.h"
#include "common/patterns.h"
#include "policy/plan/toolchain_stamp.h"
#include "worktree/git_order.h"
#include "worktree/host/changes.h"
#include "worktree/host/given_paths.h"
#include "worktree/host/user_rules.h"
#include "worktree/lists.h"

#define SHELL_SEPARATORS " \t\n\"'`;&|()<>="

/* What decides how git writes a checkout's files, and which it ignores. */
static void describe_checkout(const struct worktree *part, strings *lines)
{
	const struct repository *source = &part->source;

	strings_extend(
		lines,
		ARGUMENTS(pool_format("checkout %s", part->place),
			  user_rules_for_attributes(part).text ?: "",
			  user_rules_to_ignore(part).text ?: "",
			  repository_file(source, source->common_dir, "info/exclude") ?: "",
			  repository_file(source, source->common_dir, "info/attributes") ?: "",
			  repository_file(source, source->git_dir, "info/sparse-checkout") ?: ""));
	FOR_EACH (setting, part->snapshot.settings)
		if (name_matches(setting_key(*setting), "core.autocrlf core.eol core.symlinks "
							"core.filemode core.sparsecheckout* "
							"core.ignorecase index.* filter.*"))
			APPEND(*lines, *setting);
}

int setup_key(const struct policy *policy, const struct state *state,
	      const struct worktree *worktree, const struct image *image, const char **key,
	      struct error *err)
{
	const struct repository *source = &worktree->source;
	struct policy timeless = *policy;

	/* A set-up that has ended in time is the same under any. */
	timeless.timeout = TIMEOUT_DEFAULT;
	timeless.idle_timeout = 0;

	/* The variables' values too, or one task's token or mode could be built into another's. */
	strings lines = CONCAT(ARGUMENTS(source->top, source->common_dir,
					 pool_format("%lld", (long long)source->inode),
					 image ? image->digest : "the host"),
			       policy_describe(&timeless).items, policy->variables.items);

	FOR_EACH_PART (part, worktree)
		describe_checkout(part, &lines);
	TRY(toolchain_stamp(policy, state, (struct workspace){ .worktree = worktree }, image,
			    &lines, err));
	FOR_EACH (line, lines)
		*line = pool_format("%zu %s", strlen(*line), *line);
	*key = text_join(lines, "\n");
	return 0;
}

/* As in a .gitignore: with no slash it is a name at any depth, and a folder stands for all in it.
 */
static bool key_matches(const char *key, const char *path)
{
	const char *tidy = path_tidy(key, "/") + 1;
	bool is_name = !strchr(tidy, '/') && !text_after(key, "./");
	pattern_state state = PATTERN_AT_ROOT;
	struct path_pattern pattern;

	if (path_pattern_make("/", is_name ? path_join("**", tidy) : tidy, &pattern, IGNORED) < 0)
		return true;
	FOR_EACH (name, text_pieces(path, '/')) {
		state = path_pattern_step(&pattern, state, *name, false);
		if (path_pattern_matches(&pattern, state, true))
			return true;
	}
	return false;
}

/* Those that could be paths of the checkout, such as that of a script. */
static strings words_of(const char *command)
{
	strings words = { 0 };

	for (size_t length; *command; command += length + !length) {
		length = strcspn(command, SHELL_SEPARATORS);
		if (length)
			APPEND(words, path_tidy(pool_slice(command, length), "/") + 1);
	}
	return strings_sorted(words);
}

static bool is_key_file(const struct workspace_policy *asked, const char *path)
{
	POOL_SCOPE;

	/* These change what becomes of files that have not changed themselves. */
	if (name_matches(basename(path), ".gitattributes .gitignore .gitmodules"))
		return true;
	FOR_EACH (key, asked->setup_keys)
		if (key_matches(*key, path))
			return true;
	return !asked->setup_keys.count && is_manifest(path);
}

/* A submodule that has moved may have any file changed. If git cannot tell, one has. */
static bool has_key_changed(const struct workspace_policy *asked, const struct worktree *worktree,
			    const char *commit)
{
	strings named = words_of(asked->setup);
	strings entries = { 0 };

	if (changes_as_entries(&worktree->source, commit, worktree->base, &entries, IGNORED) < 0)
		return true;
	FOR_EACH (entry, entries)
		if (text_after(*entry, "160000 ") || strings_contain(named, entry_path(*entry)) ||
		    is_key_file(asked, entry_path(*entry)))
			return true;
	return false;
}

void setup_check_patterns(const struct policy *policy, const struct worktree *worktree)
{
	strings entries = { 0 };

	if (policy->workspace.setup_keys.count && worktree->base)
		changes_as_entries(&worktree->source, NULL, worktree->base, &entries, IGNORED);
	FOR_EACH (key, policy->workspace.setup_keys) {
		bool is_found = false;

		FOR_EACH (entry, entries) {
			POOL_SCOPE;

			is_found = is_found || key_matches(*key, entry_path(*entry));
		}
		if (!is_found)
			complain("--setup-key '%s' matches no committed file, and only those count",
				 *key);
	}
}

/* `refs` is as in packed-refs. */
static const char *tip_of(const char *refs, const char *ref)
{
	const char *end = strstr(refs, pool_format(" %s\n", ref));
	const char *start = end;

	while (start && start > refs && start[-1] != '\n')
		start--;
	return end ? pool_slice(start, (size_t)(end - start)) : NULL;
}

/* Here and at origin. Another remote's branch of that name may be a stranger's. */
static strings tips_of(const char *refs, const char *branch)
{
	return strings_sorted(
		CONCAT(ARGUMENTS(tip_of(refs, pool_format("refs/heads/%s", branch))),
		       ARGUMENTS(tip_of(refs, pool_format("refs/remotes/origin/%s", branch)))));
}

static const char *default_branch(const struct repository *source, const char *refs)
{
	const char *head = NULL;

	if (tip_of(refs, "refs/remotes/origin/HEAD"))
		repository_symbolic_ref(source, "refs/remotes/origin/HEAD", &head, IGNORED);
	if (head && text_after(head, "refs/remotes/origin/"))
		return text_after(head, "refs/remotes/origin/");

	strings present = { 0 };

	FOR_EACH (name, text_words("main master trunk"))
		if (tips_of(refs, *name).count)
			APPEND(present, *name);
	/* Of two, one may be a stranger's that was checked out under its own name. */
	return present.count == 1 ? present.items[0] : NULL;
}

enum ancestry { IS_ANCESTOR, IS_NO_ANCESTOR, NO_TELLING };

static enum ancestry ancestry(const struct repository *source, const char *commit, strings tips)
{
	enum ancestry found = IS_NO_ANCESTOR;
	struct program_result result;

	if (texts_contain(tips.items, tips.count, commit))
		return IS_ANCESTOR;
	FOR_EACH (tip, tips) {
		struct program git = repository_git_reading(
			source, ARGUMENTS("merge-base", "--is-ancestor", commit, *tip));

		if (program_try(git, &result, IGNORED) < 0 || result.status > 1)
			found = NO_TELLING;
		else if (result.status == 0)
			return IS_ANCESTOR;
	}
	return found;
}

const char *setup_default_branch(const struct worktree *worktree)
{
	const char *refs = worktree->snapshot.refs;
	const char *branch = default_branch(&worktree->source, refs);

	return branch && worktree->base &&
			       ancestry(&worktree->source, worktree->base, tips_of(refs, branch)) ==
				       IS_ANCESTOR
		       ? branch
		       : NULL;
}

static const char *commit_of(const struct snapshot_record *record)
{
	return json_get_text(record->worktree, "base");
}

/* Where git cannot tell, as of a commit that it has pruned, it counts as merged. */
static bool is_merged_into(const struct snapshot_record *record, const struct repository *source,
			   const char *refs, const char *branch)
{
	return branch && commit_of(record) && !text_same(record->default_branch, branch) &&
	       ancestry(source, commit_of(record), tips_of(refs, branch)) != IS_NO_ANCESTOR;
}

bool setup_is_merged(const struct snapshot_record *record)
{
	struct worktree made_from = { .folder = record->name };
	const struct repository *source = &made_from.source;
	const char *refs;

	return !record->default_branch &&
	       worktree_from_fact(record->worktree, &made_from, IGNORED) == 0 &&
	       repository_refs(source, &refs, IGNORED) == 0 &&
	       is_merged_into(record, source, refs, default_branch(source, refs));
}

/* It has a pointer where a new checkout would have the file. */
static bool lacks_lfs_object(const struct state *state, const struct snapshot_record *record,
			     const struct worktree *worktree)
{
	const char *layer = layer_path(state, record->layers.items[0]);

	FOR_EACH_PART (part, worktree)
		FOR_EACH (id,
			  given_paths_read(layer_start_file(layer, part->number, SETUP_POINTERS)))
			if (strlen(*id) > 4 && text_made_of(*id, TEXT_HEX) &&
			    file_exists(AT_FDCWD,
					pool_format("%s/lfs/objects/%.2s/%.2s/%s",
						    part->source.common_dir, *id, *id + 2, *id)))
				return true;
	return false;
}

bool setup_find(const struct policy *policy, const struct state *state,
		const struct worktree *worktree, const char *key, struct snapshot_record *found)
{
	const struct repository *source = &worktree->source;
	const char *refs = worktree->snapshot.refs;
	const char *branch = default_branch(source, refs);

	FOR_EACH (record, snapshots_read(state, snapshot_prefix(SNAPSHOT_SETUP, key))) {
		const char *commit = commit_of(record);

		if (!text_same(commit, worktree->base) &&
		    (!branch || !commit || !worktree->base ||
		     ancestry(source, commit, list_of(worktree->base)) != IS_ANCESTOR ||
		     has_key_changed(&policy->workspace, worktree, commit)))
			continue;
		if (is_merged_into(record, source, refs, branch) ||
		    lacks_lfs_object(state, record, worktree)) {
			snapshot_drop(state, record->name, IGNORED);
		} else if (snapshot_hold(state, record)) {
			*found = *record;
			return true;
		}
	}
	return false;
}
