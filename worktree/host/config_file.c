#include "worktree/host/config_file.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/search_path.h"
#include "worktree/host/config.h"
#include "worktree/host/repository.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

/* git's own limit. */
enum { INCLUDE_DEPTH_MOST = 10 };
/* It ends a loop of includes too. */
enum { WATCHED_MOST = 100 };

const char *config_home(struct owner owner)
{
	return owner.uid == caller()->id.uid ? caller()->home : user_home(owner.uid);
}

const char *config_path(struct owner owner, const char *folder, const char *value)
{
	if (text_after(value, "~/"))
		return path_join(config_home(owner), value + 2);
	return value[0] == '/' ? value : path_join(folder, value);
}

strings config_files_of_user(struct owner owner)
{
	/* Another user's git has none of the caller's variables. */
	bool is_caller = owner.uid == caller()->id.uid;
	const char *folder = is_caller ? getenv("XDG_CONFIG_HOME") : NULL;
	const char *const paths[] = {
		"/etc/gitconfig",
		path_join(folder && folder[0] ? folder : path_join(config_home(owner), ".config"),
			  "git/config"),
		path_join(config_home(owner), ".gitconfig"),
		is_caller ? getenv("GIT_CONFIG_SYSTEM") : NULL,
		is_caller ? getenv("GIT_CONFIG_GLOBAL") : NULL,
	};
	strings files = { 0 };

	for (size_t i = 0; i < COUNT(paths); i++)
		if (paths[i] && paths[i][0])
			APPEND(files, paths[i]);
	return files;
}

static struct program git_for_text(const struct repository *none, const char *text, size_t size)
{
	struct program git = repository_git_reading(
		none, ARGUMENTS("config", "--no-includes", "-z", "--file=-", "--list"));

	/* So that no other file has a say, not even by being broken. */
	git_change_variables(&git, "GIT_CONFIG_",
			     ARGUMENTS("GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
				       "GIT_DIR=/dev/null"));
	/* A launch in a plain folder needs no git on the caller's PATH. */
	git.search_path = pool_format("%s:" SEARCH_PATH_SYSTEM, caller()->search_path);
	git.directory = "/";
	git.input = text;
	git.input_size = size;
	git.time_limit = SECONDS(10);
	return git;
}

bool config_text_list(struct config_reader reader, const char *text, size_t size, strings *settings)
{
	const struct repository none = { .top = reader.top, .owner = reader.owner };
	struct program_result all;

	if (size && program_run(git_for_text(&none, text, size), &all, IGNORED) < 0)
		return false;
	*settings = size ? text_split(all.output, all.output_size, '\0') : (strings){ 0 };
	return true;
}

bool config_text_read(struct config_reader reader, const char *text, size_t size, strings *settings)
{
	const struct repository none = { .top = reader.top, .owner = reader.owner };
	struct query query = { .git = git_for_text(&none, text, size) };
	strings answer = { 0 };
	struct program_result all;

	if (size && !answer_recall(&query, &answer)) {
		if (program_run(query.git, &all, IGNORED) < 0)
			return false;

		bool may_store =
			config_reduce(text_split(all.output, all.output_size, '\0'), &answer);

		answer_keep(&query, answer, may_store);
	}
	strings_extend(settings, answer.items);
	return true;
}

bool config_file_read(struct config_reader reader, const char *path, strings *settings)
{
	size_t size = 0;
	const char *text = read_file_as(reader.owner, path, MIB(1), &size);

	return text ? config_text_read(reader, text, size, settings)
		    : errno == ENOENT || errno == ENOTDIR;
}

const char *config_included_by(struct config_reader reader, const char *path, const char *setting)
{
	const char *key = setting_key(setting);
	const char *value = text_after(setting + strlen(key), "\n");

	if (!value || !(text_equal(key, "include.path") || !fnmatch("includeif.*.path", key, 0)))
		return NULL;
	return config_path(reader.owner, path_parent(path), value);
}

/* Git expands ~USER, %(prefix) and :(optional), and matches a condition's ~ and . by real paths. */
static bool depends_on_more(struct config_reader reader, const char *setting)
{
	const char *value = strchr(setting, '\n') + 1;
	const char *home = config_home(reader.owner);

	return (strchr("~%:", value[0]) && !text_after(value, "~/")) || strstr(setting, ":./") ||
	       (strstr(setting, ":~") &&
		(!strstr(setting, ":~/") || !text_equal(path_resolve(home) ?: "", home)));
}

bool config_files_watch(struct query *query, struct config_reader reader, strings files)
{
	size_t given = files.count;

	for (size_t i = 0; i < files.count && !query->is_open_ended; i++) {
		const char *path = files.items[i];
		const char *text = query_watch(query, path);
		strings settings = { 0 };

		/* A section's name has no escapes, so a file without the word includes nothing. */
		query->is_open_ended |= !text || i >= WATCHED_MOST ||
					(strcasestr(text, "include") &&
					 !config_text_read(reader, text, strlen(text), &settings));
		FOR_EACH (setting, settings) {
			const char *included = config_included_by(reader, path, *setting);

			if (included)
				APPEND(files, included);
			query->is_open_ended |= included && depends_on_more(reader, *setting);
		}
	}
	return files.count > given;
}

/* Takes "= VALUE" off `*text`, and gives the value without its quotes, escapes and comment. */
static const char *take_value(const char **text)
{
	char value[PATH_MAX] = "";
	size_t length = 0;
	const char *at = *text + 1;

	for (bool is_quoted = false; !strchr(is_quoted ? "\n" : "\n#;", *at); at++) {
		if (*at == '"') {
			is_quoted = !is_quoted;
			continue;
		}
		at += *at == '\\' && at[1];
		if (*at != '\n' && length < sizeof value - 1)
			value[length++] = *at;
	}
	*text = at;
	return pool_copy(text_trim(value));
}

/* Any key named "path" counts, in whatever section: to cover a file too many leaks nothing. */
static strings guess_includes(const char *text)
{
	strings settings = { 0 };

	for (const char *at = text; (at = strcasestr(at, "path"));) {
		bool starts_key = at > text && strchr("] \t\n", at[-1]);

		at += strlen("path");
		at += strspn(at, " \t");
		if (starts_key && *at == '=')
			APPEND(settings, pool_format("include.path\n%s", take_value(&at)));
	}
	return settings;
}

static void add_includes(struct config_reader reader, const char *path, int depth, strings *files)
{
	size_t size = 0;
	const char *text = read_file_as(reader.owner, path, MIB(1), &size);
	strings settings = { 0 };

	if (!text || depth == INCLUDE_DEPTH_MOST ||
	    (strlen(text) == size && !strcasestr(text, "include")))
		return;
	/* There may be no git, or the file may be damaged. What it includes is secret all the same.
	 */
	if (!config_text_read(reader, text, size, &settings))
		settings = guess_includes(text);
	FOR_EACH (setting, settings) {
		const char *spelled = config_included_by(reader, path, *setting);
		const char *real = spelled ? path_resolve(spelled) : NULL;

		if (!real || texts_contain(files->items, files->count, real))
			continue;
		APPEND(*files, real);
		add_includes(reader, spelled, depth + 1, files);
	}
}

void config_file_includes(struct config_reader reader, const char *path, strings *files)
{
	add_includes(reader, path, 0, files);
}
