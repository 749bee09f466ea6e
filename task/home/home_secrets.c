#include "task/home/home_secrets.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "task/home/scratch_view.h"

#include <sys/stat.h>

enum {
	/* Settings and logs are small and lie near the top, and caches do neither. */
	DEPTH_MOST = 3,
	FILE_BYTES_MOST = 1 << 20,
	BYTES_MOST = 64 << 20,
	ENTRIES_MOST = 10000,
	/* A shorter value, such as "postgres", may be in a file by chance. */
	TOKEN_LEAST = 12,
};

struct search {
	sought_list sought;
	int home;
	strings folders; /* shallowest first */
	int64_t entries_left;
	int64_t bytes_left;
};

/* Returns its name. The task is gone, so the file is still a plain one. */
static const char *find_secret(const struct search *search, int folder, const char *name)
{
	autoclose int file = scratch_open(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	char *bytes = file < 0 ? NULL : malloc(FILE_BYTES_MOST);
	ssize_t size = bytes ? read(file, bytes, FILE_BYTES_MOST) : -1;
	const char *found = NULL;

	FOR_EACH (sought, search->sought)
		FOR_EACH (token, sought->tokens)
			if (size > 0 && strlen(*token) >= TOKEN_LEAST &&
			    memmem(bytes, (size_t)size, *token, strlen(*token)))
				found = sought->name;
	free(bytes);
	return found;
}

static void search_file(const struct search *search, int folder, const char *path)
{
	const char *secret = find_secret(search, folder, path_name(path));

	if (secret && text_after(path, "./.") && unlinkat(folder, path_name(path), 0) == 0)
		say("deleted ~%s from the task's home, as it held the secret %s", path + 1, secret);
	else if (secret)
		complain("the value of the secret %s is in ~%s, which is kept with the task",
			 secret, path + 1);
}

/* A checkout is work, which the git job saves and searches. */
static void search_folder(struct search *search, const char *path, int depth)
{
	autoclose int folder = scratch_open(search->home, path, O_PATH | O_DIRECTORY);
	bool is_checkout = depth > 1 && faccessat(folder, ".git", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	autoclosedir DIR *listing = folder < 0 || is_checkout ? NULL : open_listing(folder, ".");
	const struct dirent *entry;
	struct stat about;

	while (listing && search->entries_left-- > 0 && (entry = next_entry(listing))) {
		const char *inner = pool_format("%s/%s", path, entry->d_name);

		if (fstatat(folder, entry->d_name, &about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(about.st_mode) && depth < DEPTH_MOST &&
		    !text_equal(entry->d_name, ".git"))
			APPEND(search->folders, inner);
		if (S_ISREG(about.st_mode) && about.st_size <= FILE_BYTES_MOST &&
		    (search->bytes_left -= about.st_size) >= 0)
			search_file(search, folder, inner);
	}
}

void home_secrets_remove(const struct task *task, sought_list sought)
{
	autoclose int home =
		sought.count ? scratch_open(task->folder, TASK_HOME, O_PATH | O_DIRECTORY) : -1;
	struct search search = { .sought = sought,
				 .home = home,
				 .entries_left = ENTRIES_MOST,
				 .bytes_left = BYTES_MOST };

	if (home >= 0)
		APPEND(search.folders, ".");
	for (size_t i = 0; i < search.folders.count && search.entries_left > 0; i++) {
		const char *path = search.folders.items[i];

		search_folder(&search, path, (int)text_split(path, strlen(path), '/').count);
	}
}
