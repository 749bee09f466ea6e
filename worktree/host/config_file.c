#include "worktree/host/config_file.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/plain_config.h"
#include "worktree/host/repository.h"

#include <fnmatch.h>

/* git's own limit. */
enum { INCLUDE_DEPTH_MOST = 10 };

static char *read_as(struct owner owner, const char *path, size_t *size)
{
	ACT_ON_FILES_AS(owner);

	return read_file(AT_FDCWD, path, MIB(1), size);
}

bool config_file_read(struct config_reader reader, const char *path, strings *settings)
{
	size_t size = 0;
	const char *text = read_as(reader.owner, path, &size);
	strings found = { 0 };
	struct error ignored;

	if (!text)
		return errno == ENOENT || errno == ENOTDIR;
	if (strlen(text) == size && plain_config_parse_alone(text, &found)) {
		strings_extend(settings, found.items);
		return true;
	}

	const struct repository none = { .top = reader.top, .owner = reader.owner };
	struct program git = repository_git(
		&none, ARGUMENTS("config", "--no-includes", "-z", "--file=-", "--list"), NULL);

	git.directory = "/";
	git.input = text;
	git.input_size = size;
	git.time_limit = SECONDS(10);
	return repository_list(&git, '\0', settings, &ignored) == 0;
}

static const char *included_by(struct config_reader reader, const char *path, const char *setting)
{
	const char *key = pool_slice(setting, strcspn(setting, "\n"));
	const char *value = text_after(setting + strlen(key), "\n");

	if (!value || !(text_equal(key, "include.path") || !fnmatch("includeif.*.path", key, 0)))
		return NULL;
	if (text_after(value, "~/"))
		return path_join(reader.owner.uid == caller()->id.uid ? caller()->home
								      : user_home(reader.owner.uid),
				 value + 2);
	return value[0] == '/' ? value : path_join(path_parent(path), value);
}

static bool is_listed(strings files, const char *path)
{
	FOR_EACH (file, files)
		if (text_equal(*file, path))
			return true;
	return false;
}

static void add_includes(struct config_reader reader, const char *path, strings settings, int depth,
			 strings *files)
{
	FOR_EACH (setting, settings) {
		const char *spelled = included_by(reader, path, *setting);
		const char *real = spelled ? path_resolve(spelled) : NULL;
		strings inner = { 0 };

		if (!real || is_listed(*files, real))
			continue;
		APPEND(*files, real);
		if (depth < INCLUDE_DEPTH_MOST && config_file_read(reader, real, &inner))
			add_includes(reader, spelled, inner, depth + 1, files);
	}
}

void config_file_includes(struct config_reader reader, const char *path, strings settings,
			  strings *files)
{
	add_includes(reader, path, settings, 1, files);
}
