/*
 * Toolchains that live in hidden folders, the home above all. What is on PATH comes back
 * read-only, with the folders that it needs and without the tokens that sit beside them.
 */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "common/string_list.h"
#include "common/writable.h"
#include "policy/plan/environment.h"
#include "policy/plan/venv.h"

#include <sys/stat.h>

#define DATA_HOME ".local/share"

enum { LINKED_PROGRAMS_MOST = 200 };

/* Where people and installers put links to programs. From the home. */
static const char *const link_folders[] = { ".local/bin", "bin", "/usr/local/bin" };

struct search {
	struct retrieval retrieval;
	const char *home;
	strings entries;       /* of PATH */
	const char *workspace; /* NULL if only what is on PATH is wanted */
	strings variables;
};

/* WSL adds Windows' PATH, whose programs cannot run in a task and are slow to list. */
static bool is_on_windows(const struct layout *layout, const char *path)
{
	FOR_EACH (entry, layout->host_mounts)
		if (mount_is_windows_drive(entry) && path_within(path, entry->point))
			return true;
	return false;
}

/* A link of the system's, such as /usr/local/cuda, may lead to what the task does not see. */
static const char *where_it_is_needed(const struct search *search, const char *spelled)
{
	const char *path = retrieval_place(&search->retrieval, spelled);
	const struct mount_step *top = mount_plan_top(&search->retrieval.layout->plan, path);
	const char *real = top && top->is_host_entry && !retrieval_is_due(&search->retrieval, path)
				   ? path_resolve(path)
				   : NULL;

	return real && !path_stray_link(path, search->home) ? real : path;
}

static struct search search_begin(struct layout *layout, const char *search_path, strings withheld)
{
	struct search search = { { layout, withheld, layout->plan.steps.count }, layout->home };

	FOR_EACH (entry, text_pieces(search_path, ':'))
		if ((*entry)[0] == '/' && !is_on_windows(layout, *entry))
			APPEND(search.entries, where_it_is_needed(&search, *entry));
	return search;
}

static bool is_on_path(const struct search *search, const char *folder)
{
	return strings_where(search->entries, path_within, folder).count > 0;
}

/* NULL unless the caller has set it to an absolute path. */
static const char *path_in(const struct search *search, const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;

	return value && value[0] == '/' ? where_it_is_needed(search, value) : NULL;
}

static void pass_path(struct search *search, const char *variable, const char *path)
{
	if (variable && path && retrieval_shows(&search->retrieval, path))
		APPEND(search->variables, pool_format("%s=%s", variable, path));
}

/* NULL if the manager is at its usual place. */
static const char *moved_root(const struct search *search, const struct manager *manager)
{
	const char *named = path_in(search, manager->variable);
	const char *rest = text_after(manager->root, DATA_HOME "/");
	const char *data = rest && !named ? path_in(search, "XDG_DATA_HOME") : NULL;

	return data ? path_join(data, rest) : named;
}

static bool is_in_use(const struct search *search, const struct manager *manager, const char *root)
{
	bool leads_there =
		is_on_path(search, root) ||
		(manager->folder && is_on_path(search, path_join(search->home, manager->folder)));

	if (leads_there || (search->workspace && path_in(search, manager->variable)))
		return access(root, F_OK) == 0;
	return search->workspace && manager->program && access(root, F_OK) == 0 &&
	       path_find_program(manager->program, caller()->search_path);
}

/* The [tools] tables of a mise configuration. Its [env] is where people put tokens. */
static const char *tools_of(const char *toml)
{
	strings kept = { 0 };
	bool in_tools = false;

	FOR_EACH (raw, text_lines(toml)) {
		const char *line = text_trim(pool_copy(*raw));

		if (line[0] == '[')
			in_tools = text_after(line, "[tools]") || text_after(line, "[tools.");
		if (in_tools && line[0] != '#')
			APPEND(kept, pool_format("%s\n", line));
	}
	return text_join(kept, "");
}

/* Collections of dotfiles often keep them without the dot. */
static bool is_named_like(const char *path, const char *name)
{
	const char *last = strchr(name, '/') ? strchr(name, '/') + 1 : name + (name[0] == '.');

	return text_ends_with(path, last);
}

static void copy_version_file(const struct retrieval *retrieval, const char *folder,
			      const char *name)
{
	const char *path = path_join(folder, name);
	const char *text =
		retrieval_is_due(retrieval, path) ? read_file(AT_FDCWD, path, KIB(64), NULL) : NULL;
	const char *real = text ? path_resolve(path) : NULL;

	/* A task may have left a link on the way, in a folder above or among the dotfiles. */
	if (!real || retrieval_withholds(retrieval, real) || !is_named_like(real, name))
		return;
	mount_plan_add(&retrieval->layout->plan,
		       (struct mount_step){ MOUNT_TEXT, path, .optional = true,
					    .text = strstr(name, "mise") ? tools_of(text) : text,
					    .why = "a copy of what chooses a toolchain's version",
					    .change = pool_format("--hide %s hides it",
								  text_shell_word(path)) });
}

/*
 * Files such as .python-version choose a toolchain for all the folders below their own. Those in
 * the home come back, and those between it and `folder`.
 */
static void copy_version_files(const struct retrieval *retrieval, const char *folder,
			       const char *const *names)
{
	const char *home = retrieval->layout->home;

	for (; *names; names++) {
		copy_version_file(retrieval, home, *names);
		for (const char *above = path_parent(folder); path_beneath(above, home);
		     above = path_parent(above))
			copy_version_file(retrieval, above, *names);
	}
}

static void bring_back_manager(struct search *search, const struct manager *manager)
{
	const struct retrieval *retrieval = &search->retrieval;
	const char *moved = moved_root(search, manager);
	const char *root = moved ? moved : path_join(search->home, manager->root);

	if (!is_in_use(search, manager, root))
		return;
	if (retrieval_is_due(retrieval, root)) {
		if (manager->needs[0])
			retrieve_matches(retrieval, root, manager->needs);
		else
			retrieve(retrieval, root);
	}
	pass_path(search, manager->variable, moved);
	copy_version_files(retrieval, search->workspace ? search->workspace : search->home,
			   manager->version_files);
	if (manager->setting)
		APPEND(search->variables, manager->setting);
}

static bool has_any(const char *prefix, const char *const *markers)
{
	for (; *markers; markers++)
		if (access(path_join(prefix, *markers), F_OK) == 0)
			return true;
	return false;
}

static void bring_back_prefix(const struct search *search, const char *prefix)
{
	const struct retrieval *retrieval = &search->retrieval;
	/* Whatever is installed there, its folders belong to every program of the desktop. */
	bool is_common = text_equal(prefix, path_join(search->home, ".local"));

	if (!retrieval_is_due(retrieval, prefix))
		return;
	for (const struct prefix_kind *kind = prefix_kinds; kind->markers[0]; kind++) {
		/* In a project, a task could have made the marker. */
		if (is_common || !has_any(prefix, kind->markers) ||
		    is_in_a_project(prefix, search->home))
			continue;
		retrieve_matches(retrieval, prefix, prefix_parts);
		retrieve_matches(retrieval, prefix, kind->needs);
	}
	for (const char *const *part = prefix_parts; *part; part++)
		retrieve_programs(retrieval, path_join(prefix, *part));
	retrieve_matches(retrieval, prefix, prefix_packages);
}

/* A virtualenv only links to its Python, and without that the system's would run in its place. */
static void bring_back_base_of(const struct search *search, const char *venv)
{
	const char *text = read_file(AT_FDCWD, path_join(venv, VENV_SETTINGS), KIB(64), NULL);

	FOR_EACH (line, text_lines(text)) {
		const char *bin = text_after(*line, "home = /");
		const char *base = bin ? path_parent(retrieval_place(&search->retrieval,
								     text_trim(pool_copy(bin - 1))))
				       : NULL;

		/* A task may have written that file, so it must name a real installation. */
		if (base && retrieval_is_due(&search->retrieval, base) &&
		    retrieval_finds(base, "lib*/python3*/os.py") && !writable_reason(base))
			bring_back_prefix(search, base);
	}
}

static void bring_back_venv_bases(const struct search *search)
{
	FOR_EACH (entry, search->entries)
		bring_back_base_of(search, path_parent(*entry));
	if (path_in(search, "VIRTUAL_ENV"))
		bring_back_base_of(search, path_in(search, "VIRTUAL_ENV"));
	bring_back_base_of(search, path_join(search->workspace, ".venv"));
	bring_back_base_of(search, path_join(search->workspace, "venv"));
}

static bool is_bin(const char *folder)
{
	return text_equal(path_name(folder), "bin") || text_equal(path_name(folder), "condabin");
}

static void bring_back_programs(const struct search *search, const char *folder)
{
	if (!retrieval_is_due(&search->retrieval, folder))
		return;
	if (is_bin(folder))
		bring_back_prefix(search, path_parent(folder));
	retrieve_programs(&search->retrieval, folder);
}

static void bring_back_path(struct search *search)
{
	for (const struct manager *manager = managers; manager->root; manager++)
		bring_back_manager(search, manager);
	FOR_EACH (entry, search->entries)
		bring_back_programs(search, *entry);
}

/* As little as lets it run: a program's own folder in DATA_HOME is where it keeps its login. */
static void bring_back_linked(const struct search *search, const char *program)
{
	const char *folder = path_parent(program);
	struct stat about;

	if (!retrieval_is_due(&search->retrieval, program) ||
	    (!path_beneath(program, search->home) &&
	     path_within_any(program, search->retrieval.layout->private)))
		return;
	/* The link is the user's, but it may lead into what has been a workspace. */
	if (stat(program, &about) < 0 || !S_ISREG(about.st_mode) || !(about.st_mode & S_IXUSR) ||
	    path_stray_link(is_bin(folder) ? folder : program, search->home))
		return;
	if (is_bin(folder))
		bring_back_programs(search, folder);
	else if (path_beneath(path_parent(folder), path_join(search->home, DATA_HOME)))
		retrieve(&search->retrieval, folder);
	else
		retrieve(&search->retrieval, program);
}

static void follow_links(const struct search *search, const char *folder)
{
	/* One that is a link itself may lead to a checkout, where a task could add links. */
	autoclose int fd = open_directory(AT_FDCWD, folder);
	autoclosedir DIR *listing = fd < 0 ? NULL : open_listing(fd, ".");
	const struct dirent *entry;

	for (size_t links = 0;
	     listing && links < LINKED_PROGRAMS_MOST && (entry = next_entry(listing));) {
		bool maybe_link = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
		const char *target = maybe_link ? read_link(fd, entry->d_name) : NULL;

		if (!target)
			continue;
		links++;
		bring_back_linked(search,
				  retrieval_place(&search->retrieval, path_tidy(target, folder)));
	}
}

void toolchains_share(struct layout *layout, const char *search_path, strings withheld)
{
	struct search search = search_begin(layout, search_path, withheld);

	bring_back_path(&search);
}

strings toolchains_provide(struct layout *layout, const char *workspace, strings withheld)
{
	struct search search = search_begin(layout, caller()->search_path, withheld);

	search.workspace = workspace;
	bring_back_path(&search);
	for (const char *const *name = prefix_variables; *name; name++) {
		const char *prefix = path_in(&search, *name);

		if (prefix)
			bring_back_prefix(&search, prefix);
		pass_path(&search, *name, prefix);
	}
	bring_back_venv_bases(&search);
	for (size_t i = 0; i < COUNT(link_folders); i++)
		if (is_on_path(&search, path_tidy(link_folders[i], search.home)))
			follow_links(&search, path_tidy(link_folders[i], search.home));
	for (const char *const *name = path_variables; *name; name++)
		pass_path(&search, *name, path_in(&search, *name));
	environment_inherit(&search.variables, version_variables);
	return search.variables;
}

/* NULL if they are at their usual place. */
static const char *moved_browsers(const struct search *search, const struct browsers *browsers)
{
	const char *named = path_in(search, browsers->variable);
	const char *caches =
		named || !browsers->follows_xdg ? NULL : path_in(search, "XDG_CACHE_HOME");
	const char *moved = caches ? path_join(caches, browsers->root) : named;

	return moved && access(moved, F_OK) == 0 ? moved : NULL;
}

strings toolchains_provide_browsers(struct layout *layout, strings withheld)
{
	struct search search = search_begin(layout, NULL, withheld);

	search.retrieval.of_downloads = true;
	for (const struct browsers *browsers = browser_folders; browsers->root; browsers++) {
		const char *moved = moved_browsers(&search, browsers);
		const char *root =
			moved ?: pool_format("%s/.cache/%s", search.home, browsers->root);

		if (access(root, F_OK) == 0)
			retrieve_matches(&search.retrieval, root, browsers->needs);
		pass_path(&search, browsers->variable, moved);
	}
	for (const char *const *name = browser_programs; *name; name++)
		pass_path(&search, *name, path_in(&search, *name));
	/* For browsers in node_modules. */
	if (text_same(getenv("PLAYWRIGHT_BROWSERS_PATH"), "0"))
		APPEND(search.variables, "PLAYWRIGHT_BROWSERS_PATH=0");
	environment_inherit(&search.variables, browser_switches);
	return search.variables;
}
