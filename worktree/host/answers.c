#include "worktree/host/answers.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/version.h"
#include "common/remove.h"
#include "common/search_path.h"
#include "common/state.h"

#include <sha2.h>
#include <sys/stat.h>

#define FOLDER "git-answers"
#define TEXT_MOST KIB(64)
/* A process leaves this much of what it finds in the folder, and adds as much at most. */
#define ROOM MIB(32)
#define FILE_COST KIB(4)
#define AGE_MOST DAYS(14)

/* By their names and seals, as in the folder. */
struct held {
	const char *name;
	const char *seal;
	strings answer;
};

static LIST(struct held) held;

static const char *describe(const struct stat *about)
{
	return pool_format("%ju %ju %jd %jd.%ld %jd.%ld", (uintmax_t)about->st_dev,
			   (uintmax_t)about->st_ino, (intmax_t)about->st_size,
			   (intmax_t)about->st_mtime, about->st_mtim.tv_nsec,
			   (intmax_t)about->st_ctime, about->st_ctim.tv_nsec);
}

static const char *nearest_state(const char *path)
{
	struct stat about = { 0 };

	while (stat(path, &about) < 0 && !text_equal(path, "/"))
		path = path_parent(path);
	return describe(&about);
}

/* The kernel stamps files by ticks of up to 10 ms, and some file systems by two seconds. */
static bool is_fresh(struct timespec changed)
{
	return SECONDS(changed.tv_sec) + changed.tv_nsec / 1000000 >=
	       clock_calendar() - (changed.tv_nsec ? 20 : SECONDS(2) + 20);
}

const char *query_watch(struct query *query, const char *path)
{
	ACT_ON_FILES_AS(*query->git.user);
	struct watched_file file = { .path = path, .text = "" };
	struct stat about;
	size_t size = 0;

	if (text_equal(path, "/dev/null"))
		return "";
	if (path[0] != '/') {
		query->is_open_ended = true;
		return "";
	}
	if (stat(path, &about) < 0) {
		query->is_open_ended |= errno != ENOENT && errno != ENOTDIR;
		file.parent_state = nearest_state(path_parent(path));
		APPEND(query->files, file);
		return "";
	}

	/* Opening it makes NFS ask the server, whereas stat() may answer from a cache. */
	autoclose int fd = S_ISREG(about.st_mode) || S_ISDIR(about.st_mode)
				   ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				   : -1;

	query->is_open_ended |= fd < 0 || fstat(fd, &about) < 0;
	query->has_fresh_file |= is_fresh(about.st_ctim);
	file.state = describe(&about);
	file.text = S_ISREG(about.st_mode) && (size_t)about.st_size <= TEXT_MOST
			    ? read_rest(fd, TEXT_MOST, &size)
			    : NULL;
	query->is_open_ended |= file.text && strlen(file.text) != size;
	APPEND(query->files, file);
	return file.text;
}

/* While git ran. A file that came and went has left its mark on the folder. */
static bool any_has_changed(const struct query *query)
{
	ACT_ON_FILES_AS(*query->git.user);

	FOR_EACH (file, query->files)
		if (!text_equal(nearest_state(file->path), file->state ?: file->parent_state))
			return true;
	return false;
}

static void add_text(SHA2_CTX *digest, const char *text)
{
	SHA256Update(digest, (const uint8_t *)(text ?: ""), strlen(text ?: "") + 1);
}

/* The same query has the same name, so a new answer takes the place of the old. */
static const char *name_of(const struct program *git)
{
	SHA2_CTX digest;

	SHA256Init(&digest);
	add_text(&digest, pool_format("%u %zu", git->user->uid, git->input_size));
	SHA256Update(&digest, (const uint8_t *)(git->input ?: ""), git->input_size);
	for (const char *const *word = git->arguments; *word; word++)
		add_text(&digest, *word);
	return SHA256End(&digest, pool_zeroed(SHA256_DIGEST_STRING_LENGTH));
}

static const char *seal_of(const struct query *query, const char *name, strings answer)
{
	SHA2_CTX digest;

	SHA256Init(&digest);
	/* Another build may keep other settings. */
	add_text(&digest, pool_format(VERSION " " COMMIT " %s %zu", name, answer.count));
	for (const char *const *variable = query->git.environment; *variable; variable++)
		if (text_after(*variable, "GIT_") || text_after(*variable, "HOME=") ||
		    text_after(*variable, "XDG_CONFIG_HOME="))
			add_text(&digest, *variable);
	FOR_EACH (file, query->files) {
		add_text(&digest, file->path);
		add_text(&digest, file->state);
		add_text(&digest, file->text);
	}
	FOR_EACH (item, answer)
		add_text(&digest, *item);
	return SHA256End(&digest, pool_zeroed(SHA256_DIGEST_STRING_LENGTH));
}

/* It makes no state folder, as a dry run must not, and takes none that others can write. */
static int open_folder(bool make)
{
	autoclose int state = open(state_location(), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat about;

	if (state < 0 || fstat(state, &about) < 0 || about.st_uid != caller()->id.uid ||
	    (about.st_mode & 0077))
		return -1;
	if (make)
		mkdirat(state, FOLDER, 0700);
	return open_directory(state, FOLDER);
}

bool answer_recall(struct query *query, strings *answer)
{
	const char *name = name_of(&query->git);
	size_t size = 0;

	query_watch(query, search_path_find("git", query->git.search_path ?: caller()->search_path,
					    IGNORED)
				   ?: "");
	if (query->is_open_ended)
		return false;
	FOR_EACH (each, held)
		if (text_equal(each->name, name) &&
		    text_equal(each->seal, seal_of(query, name, each->answer))) {
			strings_extend(answer, each->answer.items);
			return true;
		}

	/* The file is the seal and the items, each ended by a NUL. */
	autoclose int folder = open_folder(false);
	const char *seal = folder < 0 ? NULL : read_file(folder, name, ROOM, &size);

	if (!seal || strlen(seal) >= size)
		return false;

	strings items = text_split(seal + strlen(seal), size - strlen(seal), '\0');

	if (!text_equal(seal, seal_of(query, name, items)))
		return false;
	strings_extend(answer, items.items);
	return true;
}

/* Deletes what is old, and whatever goes beyond ROOM. */
static void sweep(int folder)
{
	size_t used = 0;
	struct stat about;

	FOR_EACH (name, names_in(folder, ".")) {
		if (fstatat(folder, *name, &about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		size_t size = (size_t)about.st_size + FILE_COST;

		if (SECONDS(about.st_mtime) < clock_calendar() - AGE_MOST || size > ROOM - used)
			remove_tree(folder, *name);
		else
			used += size;
	}
}

static void store(struct held kept)
{
	static size_t added;
	autoclose int folder = open_folder(true);
	struct program content = { 0 };

	program_feed(&content, CONCAT(ARGUMENTS(kept.seal), kept.answer.items));
	if (folder < 0 || content.input_size + FILE_COST > ROOM - added)
		return;
	if (!added)
		sweep(folder);
	added += content.input_size + FILE_COST;
	remove_tree(folder, kept.name);

	autoclose int file =
		open_without_links(folder, kept.name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (file >= 0)
		write_all(file, content.input, content.input_size);
}

void answer_keep(const struct query *query, strings answer, bool may_store)
{
	if (query->is_open_ended || query->has_fresh_file || any_has_changed(query))
		return;

	struct held kept = { .name = name_of(&query->git), .answer = answer };

	UNSHARE(kept.answer);
	kept.seal = seal_of(query, kept.name, answer);
	APPEND(held, kept);
	if (may_store)
		store(kept);
}
