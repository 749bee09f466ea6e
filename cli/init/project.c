/*
 * Looks at a repository, which is hostile: nothing is run, git included; no link is followed; and
 * only so much is read, at the top and one folder down.
 */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/init/formats.h"
#include "cli/init/init.h"
#include "common/patterns.h"
#include "policy/plan/siblings.h"
#include "policy/plan/venv.h"
#include "worktree/host/config_file.h"

#include <sys/stat.h>

enum { ENTRIES_MOST = 5000, FOLDERS_MOST = 200, FILES_MOST = 1000 };

enum file_kind { FILE_PARSED, FILE_SCANNED, FILE_OF_PATTERNS, FILE_KINDS };

/* For one file, and for all of its kind. Parsing can take a hundred times a file's size. */
static const struct {
	size_t one;
	size_t all;
} limits[FILE_KINDS] = {
	[FILE_PARSED] = { KIB(256), MIB(4) },
	[FILE_SCANNED] = { MIB(16), MIB(64) },
	[FILE_OF_PATTERNS] = { KIB(64), MIB(4) },
};

/* A file that tells which tool is used, and perhaps which hosts. */
struct sign {
	const char *names; /* patterns; those with a slash are plain paths */
	const char *setting;
	format_reader *reader;
	/* With a reader, the patterns of its keys; without, what precedes a URL on its line. */
	const char *keys;
};

/* clang-format off */
static const struct sign signs[] = {
	{ ".npmrc", NULL, format_pairs, "registry @*:registry" },
	{ "package.json", "cache = npm" },
	{ "package-lock.json npm-shrinkwrap.json", "cache = npm", NULL, "\"resolved\"" },
	{ ".yarnrc .yarnrc.yml", "cache = yarn", NULL, "registry npmRegistryServer" },
	{ "yarn.lock", "cache = yarn", NULL, "resolved" },
	{ "pnpm-lock.yaml pnpm-workspace.yaml", "cache = pnpm", NULL, "tarball:" },
	{ "requirements*.txt", "cache = pip", NULL, "-i -f git+ @" },
	{ "pyproject.toml Pipfile", "cache = pip", format_toml, "*tool-uv-*url *source-url" },
	{ "setup.py", "cache = pip" },
	{ "uv.toml", "cache = uv", format_toml, "*index-url" },
	{ "uv.lock", "cache = uv", NULL, "registry url git" },
	{ ".cargo/config.toml .cargo/config", NULL, format_toml, "registries-*-index source-*-registry" },
	{ "Cargo.toml", "cache = cargo", format_toml, "*dependencies-*-git patch-*-git" },
	/* Not "registry+", which names the usual registry by an index that cargo no longer fetches. */
	{ "Cargo.lock", "cache = cargo", NULL, "\"sparse+ \"git+" },
	{ "go.mod go.work", "cache = go" },
	{ "pom.xml", "cache = maven", format_maven, "*" },
	{ ".mvn/wrapper/maven-wrapper.properties", NULL, NULL, "distributionUrl" },
	{ "build.gradle* settings.gradle*", "cache = gradle", NULL, "uri( maven" },
	{ "gradle/wrapper/gradle-wrapper.properties", NULL, NULL, "distributionUrl" },
	{ "Gemfile.lock", NULL, NULL, "remote:" },
	{ "CMakeLists.txt meson.build configure.ac", "cache = ccache" },
	{ "CLAUDE.md .claude", "profile = claude" },
	{ "AGENTS.md .codex", "profile = codex" },
	{ "GEMINI.md .gemini", "profile = gemini" },
	{ "opencode.json* .opencode", "profile = opencode" },
	{ ".aider*", "profile = aider" },
};
/* clang-format on */

/* Local settings, unlike the other things that get ignored, cannot be built again. */
static const char worth_copying[] =
	".env .env.* *.env .dev.vars .npmrc local.properties *.local *.local.*";

struct survey {
	hints found;
	size_t bytes_read[FILE_KINDS];
	size_t files_read;
	size_t folders_entered;
	bool cut_short;
	const char *ignored; /* the patterns at the top */
};

struct folder {
	int fd;
	const char *prefix; /* "" for the top, else "NAME/" */
	const char *ignored;
};

static const char *why_unread(int code, size_t most)
{
	if (code == EFBIG)
		return pool_format("it is larger than %zu KiB", most / KIB(1));
	if (code == ELOOP)
		return "it is a link, or lies behind one";
	return code == EINVAL ? "it is no file" : strerror(code);
}

static const char *read_plain_file(int folder, const char *path, size_t most, size_t *size)
{
	/* By O_PATH first, as merely opening a device can have an effect. */
	autoclose int place = open_without_links(folder, path, O_PATH, 0);
	struct stat about;

	if (place < 0 || fstat(place, &about) < 0)
		return NULL;
	errno = S_ISREG(about.st_mode) ? EFBIG : EINVAL;
	if (!S_ISREG(about.st_mode) || (size_t)about.st_size > most)
		return NULL;
	return read_file(AT_FDCWD, pool_format("/proc/self/fd/%d", place), most, size);
}

/* "" if there is no such file, or it is left out. */
static const char *read_text(struct survey *survey, const struct folder *folder, const char *path,
			     enum file_kind kind)
{
	if (survey->bytes_read[kind] >= limits[kind].all || survey->files_read >= FILES_MOST) {
		survey->cut_short = true;
		return "";
	}

	size_t size = 0;
	const char *text = read_plain_file(folder->fd, path, limits[kind].one, &size);
	int code = errno;

	if (!text && (code == ENOENT || code == ENOTDIR))
		return "";
	survey->files_read++;
	survey->bytes_read[kind] += size;
	if (!text)
		complain("left out %s%s: %s", folder->prefix, path,
			 why_unread(code, limits[kind].one));
	return text ? text : "";
}

static void take_hosts(struct survey *survey, const struct folder *folder, const char *path,
		       const struct sign *sign, enum hint_kind kind)
{
	const char *origin = pool_format("%s%s", folder->prefix, path);
	const char *text =
		read_text(survey, folder, path, sign->reader ? FILE_PARSED : FILE_SCANNED);
	tool_settings settings =
		sign->reader ? sign->reader(text) : format_urls(text, text_words(sign->keys));

	FOR_EACH (setting, settings)
		if (!sign->reader || name_matches(setting->key, sign->keys))
			FOR_EACH (word, setting->words)
				if (kind == HINT_GIT || strstr(*word, "://"))
					hints_add_host(&survey->found, kind, *word, origin);
}

static void take_file(struct survey *survey, const struct folder *folder, const char *path,
		      const struct sign *sign)
{
	if (sign->setting)
		hints_add(&survey->found,
			  text_after(sign->setting, "cache") ? HINT_CACHE : HINT_PROFILE,
			  sign->setting, pool_format("%s%s", folder->prefix, path));
	if (sign->keys)
		take_hosts(survey, folder, path, sign, HINT_REGISTRY);
}

static void take_sign(struct survey *survey, const struct folder *folder, strings entries,
		      const struct sign *sign)
{
	FOR_EACH (pattern, text_words(sign->names))
		if (strchr(*pattern, '/'))
			take_file(survey, folder, *pattern, sign);
	FOR_EACH (entry, entries)
		if (name_matches(*entry, sign->names))
			take_file(survey, folder, *entry, sign);
}

static strings list_entries(struct survey *survey, const struct folder *folder)
{
	autoclosedir DIR *listing = open_listing(folder->fd, ".");
	strings names = { 0 };
	size_t seen = 0;

	FOR_EACH_ENTRY (entry, listing) {
		if (seen++ == ENTRIES_MOST) {
			survey->cut_short = true;
			break;
		}
		if (hint_may_name(entry->d_name))
			APPEND(names, pool_copy(entry->d_name));
	}
	return strings_sorted(names);
}

static void take_ignored_files(struct survey *survey, const struct folder *folder, strings entries)
{
	FOR_EACH (name, entries) {
		if (!name_matches(*name, worth_copying) ||
		    !S_ISREG(file_mode(folder->fd, *name, AT_SYMLINK_NOFOLLOW)))
			continue;
		if (survey->files_read++ >= FILES_MOST) {
			survey->cut_short = true;
			return;
		}

		const char *path = pool_format("%s%s", folder->prefix, *name);

		if (ignored_by(folder->ignored, *name, false,
			       ignored_by(survey->ignored, path, false, false)))
			hints_add(&survey->found, HINT_COPY, pool_format("copy = %s", path),
				  "ignored");
	}
}

static void take_venvs(struct survey *survey, const struct folder *folder, strings entries)
{
	FOR_EACH (name, entries)
		if (name_matches(*name, ".venv venv env .env") &&
		    S_ISDIR(file_mode(folder->fd, *name, AT_SYMLINK_NOFOLLOW)) &&
		    file_exists(folder->fd, pool_format("%s/" VENV_SETTINGS, *name)))
			hints_add(&survey->found, HINT_COPY,
				  pool_format("copy = %s%s", folder->prefix, *name),
				  "a virtualenv that tasks can install into");
}

static void take_siblings(struct survey *survey, const char *top)
{
	FOR_EACH (sibling, siblings_find(top, top)) {
		const char *path = sibling_from(top, sibling->path);
		bool is_plain = true;

		FOR_EACH (name, text_pieces(pool_format("%s/%s", path, sibling->manifest), '/'))
			is_plain &= hint_may_name(*name);
		if (is_plain)
			hints_add(&survey->found, HINT_SIBLING, pool_format("ro = %s", path),
				  sibling->manifest);
	}
}

static strings take_folder(struct survey *survey, const struct folder *folder)
{
	strings entries = list_entries(survey, folder);

	for (size_t i = 0; i < COUNT(signs); i++)
		take_sign(survey, folder, entries, &signs[i]);
	take_ignored_files(survey, folder, entries);
	take_venvs(survey, folder, entries);
	return entries;
}

static void take_subfolder(struct survey *survey, const struct folder *top, const char *name)
{
	if (name[0] == '.' || !S_ISDIR(file_mode(top->fd, name, AT_SYMLINK_NOFOLLOW)))
		return;
	if (survey->folders_entered++ >= FOLDERS_MOST) {
		survey->cut_short = true;
		return;
	}

	autoclose int fd = open_directory(top->fd, name);
	struct folder folder = { fd, pool_format("%s/", name) };

	if (fd < 0 || ignored_by(survey->ignored, name, true, false))
		return;
	folder.ignored = read_text(survey, &folder, ".gitignore", FILE_OF_PATTERNS);
	take_folder(survey, &folder);
}

/* Of remotes and submodules. It follows no include. */
static tool_settings git_urls(const char *text)
{
	strings settings = { 0 };
	tool_settings found = { 0 };

	config_text_read((struct config_reader){ .owner = caller()->id }, text, strlen(text),
			 &settings);
	FOR_EACH (setting, settings) {
		const char *url = strstr(*setting, ".url\n");

		if (url)
			APPEND(found, (struct tool_setting){
					      .key = "url",
					      .words = format_words(strchr(url, '\n') + 1) });
	}
	return found;
}

static void take_git(struct survey *survey, const struct folder *top, const char *git_dir)
{
	static const struct sign remotes = { .reader = git_urls, .keys = "url" };
	autoclose int fd = open_directory(top->fd, git_dir ? git_dir : ".git");
	const struct folder git = { fd, ".git/" };

	survey->ignored = "";
	if (fd >= 0) {
		take_hosts(survey, &git, "config", &remotes, HINT_GIT);
		survey->ignored = read_text(survey, &git, "info/exclude", FILE_OF_PATTERNS);
	}
	take_hosts(survey, top, ".gitmodules", &remotes, HINT_GIT);
	survey->ignored = pool_format("%s\n%s", survey->ignored,
				      read_text(survey, top, ".gitignore", FILE_OF_PATTERNS));
}

strings project_tool_files(void)
{
	strings patterns = installers_files();

	for (size_t i = 0; i < COUNT(signs); i++)
		if (!signs[i].setting || !text_after(signs[i].setting, "profile"))
			strings_extend(&patterns, text_words(signs[i].names).items);
	return patterns;
}

hints project_survey(const char *top, const char *git_dir)
{
	autoclose int fd = open_directory(AT_FDCWD, top);
	const struct folder folder = { fd, "", "" };
	struct survey survey = { 0 };

	if (fd < 0) {
		complain("left out %s: %s", top, strerror(errno));
		return survey.found;
	}
	take_git(&survey, &folder, git_dir);

	strings names = take_folder(&survey, &folder);

	installers_suggest(names, &survey.found);
	FOR_EACH (name, names)
		take_subfolder(&survey, &folder, *name);
	take_siblings(&survey, top);
	if (survey.cut_short)
		complain("looked at a part of %s only: it has over %d folders, over %d entries in "
			 "one, or too many settings and lock files",
			 top, FOLDERS_MOST, ENTRIES_MOST);
	return survey.found;
}
