/*
 * The package registries that the caller's tools use. They come from variables, from the user's and
 * the system's files, and from the tools themselves; never from the workspace, where a task may
 * have written. What is found can still hold credentials, so it is for registry_policy() alone.
 */
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/init/formats.h"
#include "cli/init/init.h"
#include "common/program.h"
#include "common/search_path.h"
#include "policy/plan/managers.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILE_MOST_KIB = 256, RANK_VARIABLE = 2 };
#define ANSWER_TIME SECONDS(10)

/* A setting that names registries. */
struct key {
	const char *pattern;
	const char *variable;	     /* "" for whichever one the user set */
	const char *const *question; /* prints the tool's default */
};

struct finding {
	struct tool_setting setting;
	const struct key *key;
	const char *origin;
	enum registry_scope scope;
};

struct search {
	const struct tool *tool;
	const char *workspace;
	LIST(struct finding) findings;
};

struct tool {
	struct registry_tool about;
	void (*read_files)(struct search *search); /* the one that counts most, last */
	const char *prefix;			   /* of the variables that stand for keys */
	struct key keys[4];
};

static void add(struct search *search, struct tool_setting setting, const char *origin,
		enum registry_scope scope)
{
	for (const struct key *key = search->tool->keys; key->pattern; key++)
		if (setting.words.count && fnmatch(key->pattern, setting.key, 0) == 0)
			APPEND(search->findings, (struct finding){ setting, key, origin, scope });
}

/* Each folder on the way counts, since a task's link can lead out of the workspace again. */
static bool is_in_workspace(const struct search *search, const char *path)
{
	for (; search->workspace && !text_equal(path, "/"); path = path_parent(path)) {
		const char *real = path_resolve(path);

		if (real && path_within(real, search->workspace))
			return true;
	}
	return false;
}

static const char *absolute(const char *path)
{
	return text_after(path, "~/") ? path_tidy(path + 2, caller()->home)
				      : path_tidy(path, caller()->directory);
}

static void read_settings(struct search *search, const char *spelled, format_reader *reader,
			  enum registry_scope scope)
{
	const char *path = absolute(spelled);
	const char *in_home = path_moved(path, caller()->home, "~");
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, KIB(FILE_MOST_KIB), &size);
	tool_settings settings = { 0 };

	if (!text && (errno == ENOENT || errno == ENOTDIR || text_equal(path, "/dev/null")))
		return;
	if (!text && errno == EFBIG)
		complain("left out %s: it is larger than %d KiB", path, FILE_MOST_KIB);
	else if (!text)
		complain("left out %s: %s", path,
			 errno == EINVAL ? "it is no file" : strerror(errno));
	else if (is_in_workspace(search, path))
		complain("left out %s: a task could have written it", path);
	else if (strlen(text) != size)
		complain("left out %s: it has NUL bytes; save it as UTF-8, not UTF-16", path);
	else
		settings = reader(text);
	FOR_EACH (setting, settings)
		add(search, *setting, in_home ? in_home : path, scope);
}

static const char *variable_or(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && value[0] ? value : otherwise;
}

static const char *in_config_home(const char *name)
{
	return path_join(variable_or("XDG_CONFIG_HOME", "~/.config"), name);
}

static void read_npm(struct search *search)
{
	const char *global = variable_or("NPM_CONFIG_GLOBALCONFIG", "/etc/npmrc");
	const char *own = variable_or("NPM_CONFIG_USERCONFIG", "~/.npmrc");

	global = variable_or("npm_config_globalconfig", global);
	read_settings(search, global, format_pairs,
		      text_equal(global, "/etc/npmrc") ? SCOPE_SYSTEM : SCOPE_USER_FILE);
	read_settings(search, variable_or("npm_config_userconfig", own), format_pairs,
		      SCOPE_USER_FILE);
}

static void read_pip(struct search *search)
{
	const char *named = variable_or("PIP_CONFIG_FILE", "");
	const char *shared = variable_or("XDG_CONFIG_DIRS", "/etc/xdg");

	if (text_equal(named, "/dev/null"))
		return;
	FOR_EACH (folder, text_pieces(shared, ':'))
		read_settings(search, path_join(*folder, "pip/pip.conf"), format_pip,
			      text_equal(*folder, "/etc/xdg") ? SCOPE_SYSTEM : SCOPE_USER_FILE);
	read_settings(search, "/etc/pip.conf", format_pip, SCOPE_SYSTEM);
	if (access(named, F_OK) == 0) {
		read_settings(search, named, format_pip, SCOPE_USER_FILE);
		return;
	}
	read_settings(search, "~/.pip/pip.conf", format_pip, SCOPE_USER_FILE);
	read_settings(search, in_config_home("pip/pip.conf"), format_pip, SCOPE_USER_FILE);
}

static void read_cargo(struct search *search)
{
	const char *old = absolute(path_join(variable_or("CARGO_HOME", "~/.cargo"), "config"));

	read_settings(search, access(old, F_OK) == 0 ? old : pool_format("%s.toml", old),
		      format_toml, SCOPE_USER_FILE);
}

static void read_go(struct search *search)
{
	const char *path = variable_or("GOENV", in_config_home("go/env"));

	if (!text_equal(path, "off"))
		read_settings(search, path, format_pairs, SCOPE_USER_FILE);
}

static void read_maven(struct search *search)
{
	const char *home = variable_or("MAVEN_HOME", NULL);

	read_settings(search,
		      home ? path_join(home, "conf/settings.xml") : "/etc/maven/settings.xml",
		      format_maven, SCOPE_SYSTEM);
	read_settings(search, "~/.m2/settings.xml", format_maven, SCOPE_USER_FILE);
}

static void read_each(struct search *search, const char *pattern, format_reader *reader)
{
	glob_t files = { 0 };

	if (glob(pattern, 0, NULL, &files) == 0)
		for (size_t i = 0; i < files.gl_pathc; i++)
			read_settings(search, files.gl_pathv[i], reader, SCOPE_SYSTEM);
	globfree(&files);
}

static void read_apt(struct search *search)
{
	strings lists = { 0 };

	read_settings(search, "/etc/apt/sources.list", format_apt_list, SCOPE_SYSTEM);
	read_each(search, "/etc/apt/sources.list.d/*.list", format_apt_list);
	read_each(search, "/etc/apt/sources.list.d/*.sources", format_apt_stanzas);
	FOR_EACH (finding, search->findings) {
		const char *list = text_after(finding->setting.words.items[0], "mirror+file:");

		if (list)
			APPEND(lists, list);
	}
	strings_sort_unique(&lists);
	FOR_EACH (list, lists)
		read_settings(search, *list, format_apt_mirrors, SCOPE_SYSTEM);
}

/* clang-format off */
static const struct tool tools[] = {
	{ { "npm", "~/.npmrc" }, read_npm, "npm_config_", {
		/* Or npm would ask the registry for a newer npm, and leave a log in the home. */
		{ "registry", "npm_config_registry",
		  ARGUMENTS("npm", "config", "get", "registry", "--userconfig=/dev/null",
			    "--no-update-notifier", "--logs-max=0") },
		{ "@*:registry" } } },
	{ { "pip", "~/.config/pip/pip.conf" }, read_pip, "PIP_", {
		{ "index-url", "PIP_INDEX_URL" },
		{ "extra-index-url", "PIP_EXTRA_INDEX_URL" },
		{ "find-links", "PIP_FIND_LINKS" } } },
	{ { "cargo", "~/.cargo/config.toml" }, read_cargo, "CARGO_", {
		{ "registries-*-index", "" },
		{ "source-*-registry" } } },
	{ { "go", "~/.config/go/env" }, read_go, "", {
		{ "goproxy", "GOPROXY", ARGUMENTS("go", "env", "GOPROXY") },
		{ "gosumdb", "GOSUMDB", ARGUMENTS("go", "env", "GOSUMDB") } } },
	{ { "Maven", "~/.m2/settings.xml" }, read_maven, NULL, { { "" } } },
	{ { "apt" }, read_apt, NULL, { { "" } } },
};
/* clang-format on */

static void read_variables(struct search *search)
{
	const char *prefix = search->tool->prefix;

	for (char **variable = environ; prefix && *variable; variable++) {
		const char *name = pool_slice(*variable, strcspn(*variable, "="));
		size_t skip = strlen(prefix);
		/* npm alone takes its variables in any letter case. */
		bool fits = text_after(prefix, "npm")
				    ? strncasecmp(name, prefix, skip) == 0
				    : text_after(name, prefix) && !strpbrk(name, TEXT_LOWER);

		if (fits)
			add(search,
			    (struct tool_setting){ format_key(name + skip, strlen(name) - skip),
						   format_words(variable_or(name, "")),
						   RANK_VARIABLE },
			    name, SCOPE_VARIABLE);
	}
}

/* The caller's, without the folders in which a task could have left a program. */
static const char *trusted_search_path(const struct search *search)
{
	strings trusted = { 0 };

	FOR_EACH (folder, text_pieces(caller()->search_path, ':'))
		if ((*folder)[0] == '/' && !is_in_workspace(search, path_tidy(*folder, "/")) &&
		    !is_in_a_project(*folder, caller()->home))
			APPEND(trusted, *folder);
	return text_join(trusted, ":");
}

static void ask_default(struct search *search, const struct key *key)
{
	const char *folders = trusted_search_path(search);
	const char *file = search_path_find(key->question[0], folders, IGNORED);
	struct program_result result;

	if (!file || is_in_workspace(search, file) || is_in_a_project(file, caller()->home))
		return;

	const struct program program = {
		.arguments = CONCAT(ARGUMENTS(file), key->question + 1).items,
		/* No settings, so that no toolchain is fetched and no telemetry is sent. */
		.environment = ARGUMENTS(pool_format("PATH=%s", folders),
					 pool_format("HOME=%s", caller()->home),
					 "XDG_CONFIG_HOME=/dev/null", "GOENV=off",
					 "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0"),
		.directory = "/",
		.time_limit = ANSWER_TIME,
	};

	/* Its own words are not shown, as they could quote a credential. */
	if (program_run(program, &result, IGNORED) < 0 || result.output_size > KIB(FILE_MOST_KIB))
		complain("%s did not name its default registry", file);
	else
		add(search, (struct tool_setting){ key->pattern, format_words(result.output) },
		    "its own default", SCOPE_SYSTEM);
}

static bool is_set(const struct search *search, const struct key *key)
{
	FOR_EACH (finding, search->findings)
		if (finding->key == key)
			return true;
	return false;
}

static bool is_overridden(const struct search *search, const struct finding *finding)
{
	const struct tool_setting *own = &finding->setting;

	FOR_EACH (other, search->findings)
		if (own->key[0] && text_equal(other->setting.key, own->key) &&
		    (other->setting.rank == own->rank ? other > finding
						      : other->setting.rank > own->rank))
			return true;
	return false;
}

static void find_for_tool(struct search *search, registries *found)
{
	const struct tool *tool = search->tool;

	tool->read_files(search);
	read_variables(search);
	for (const struct key *key = tool->keys; key->pattern; key++)
		if (key->question && !is_set(search, key))
			ask_default(search, key);
	if (!search->findings.count)
		APPEND(*found, (struct registry){ &tool->about });
	FOR_EACH (finding, search->findings) {
		const char *variable = finding->key->variable;

		if (variable && !variable[0])
			variable = finding->scope == SCOPE_VARIABLE ? finding->origin : NULL;
		if (!is_overridden(search, finding))
			APPEND(*found, (struct registry){ &tool->about, finding->origin,
							  finding->scope, variable,
							  text_join(finding->setting.words, " ") });
	}
}

registries registries_find(const char *workspace)
{
	registries found = { 0 };

	for (size_t i = 0; i < COUNT(tools); i++)
		find_for_tool(&(struct search){ &tools[i], workspace }, &found);
	return found;
}
