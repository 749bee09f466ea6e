#include "worktree/in_place/configured.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "worktree/host/command_paths.h"
#include "worktree/host/config.h"
#include "worktree/host/config_file.h"
#include "worktree/lists.h"

#define PATH_KEYS "^core\\.hookspath$|^include(if\\..*)?\\.path$|^gpg\\.(.*\\.)?program$"

static void add_if_inside(strings tops, const char *path, strings *inside)
{
	FOR_EACH (top, tops) {
		const char *rest = path_below(path, *top);

		if (rest)
			APPEND(*inside, rest[0] ? rest + 1 : "*");
	}
}

/* Each link on the way to `path`, and where it ends: a task can make what is missing there. */
static const char *add_steps(strings tops, const char *path, const char *folder, strings *inside)
{
	struct walk walk = { .folder = folder, .rest = path };

	while (walk_next(&walk))
		if (walk_read_link(&walk))
			add_if_inside(tops, walk.step, inside);
	if (!walk.has_looped)
		add_if_inside(tops, walk.folder, inside);
	return walk.folder;
}

/* Each setting is two items: where it is from, and "KEY\nVALUE". Overridden ones are there too. */
static int list_paths(const struct repository *source, strings *items, struct error *err)
{
	return repository_list(HOST_GIT(source, "config", "-z", "--show-origin", "--type=path",
					"--get-regexp", PATH_KEYS),
			       '\0', items, err);
}

static void add_hooks(strings tops, const char *spelled, strings *inside)
{
	FOR_EACH (top, tops) {
		const char *folder = spelled[0] == '/' ? spelled : path_join(*top, spelled);
		autoclosedir DIR *listing = open_listing(AT_FDCWD, path_join(folder, "."));
		const char *real = add_steps(tops, folder, "/", inside);
		/* Each hook of husky 9 runs the script of its name in the folder above. */
		bool is_huskys = text_ends_with(real, "/_");

		FOR_EACH_ENTRY (entry, listing) {
			add_steps(tops, entry->d_name, real, inside);
			if (is_huskys && entry->d_name[0] != '.')
				add_steps(tops, entry->d_name, path_parent(real), inside);
		}
	}
}

static void add_commands(const struct repository *source, strings settings, strings *inside)
{
	strings tops = repository_tops(source);

	FOR_EACH (setting, settings) {
		const char *value = strchr(*setting, '\n');

		if (!value || !config_is_command(setting_key(*setting)))
			continue;
		FOR_EACH (path, command_paths(value + 1 + (value[1] == '!'), source->top,
					      repository_home(source)))
			add_steps(tops, *path, "/", inside);
	}
}

int configured_find(const struct repository *source, const strings *known, strings *inside,
		    struct error *err)
{
	strings tops = repository_tops(source);
	strings settings = known ? *known : (strings){ 0 };
	strings items = { 0 };

	if (!known)
		TRY(repository_settings(source, &settings, NULL, err));
	add_commands(source, settings, inside);
	/* With dotfiles in a repository, the user's own settings are a link into its checkout. */
	FOR_EACH (file, config_files_of_user(source->owner))
		add_steps(tops, *file, source->top, inside);
	if (list_has_match(settings, "core.hookspath* include* gpg.*"))
		TRY(list_paths(source, &items, err));
	add_hooks(tops, path_join(source->common_dir, "hooks"), inside);
	for (size_t i = 0; i + 1 < items.count; i += 2) {
		const char *file = text_after(items.items[i], "file:");
		const char *setting = items.items[i + 1];
		const char *value = strchr(setting, '\n');

		if (!value || !*++value)
			continue;
		if (text_after(setting, "core."))
			add_hooks(tops, value, inside);
		else if (text_after(setting, "include") && file && value[0] != '/')
			add_steps(tops, path_join(path_parent(file), value), source->git_dir,
				  inside);
		else if (strchr(value, '/'))
			add_steps(tops, value, source->top, inside);
	}
	return 0;
}

void configured_follow(const char *top, const char *path, strings *inside)
{
	add_steps((strings){ &top, 1 }, path, top, inside);
}
