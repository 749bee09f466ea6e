#include "worktree/in_place/listings.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "common/process_id.h"
#include "worktree/host/copy.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#define FOLDER "listings"
#define FILE_MOST MIB(256)

/* Workspaces share this many files, so that nothing has to clear any away. */
enum { FILES = 64, WORTH_KEEPING = 1000 };

static size_t padded(const char *heading)
{
	return (strlen(heading) | (sizeof(uint64_t) - 1)) + 1;
}

struct kept_listings listings_parse(const char *file, size_t size, const char *heading)
{
	size_t start = padded(heading) + sizeof(uint64_t);
	uint64_t count;

	/* With two NULs at the end, no list can run past it. */
	if (size < start + 2 || file[size - 1] || file[size - 2] || !text_equal(file, heading))
		return (struct kept_listings){ 0 };
	memcpy(&count, file + padded(heading), sizeof count);
	if (count > (size - start) / sizeof(struct listing_key))
		return (struct kept_listings){ 0 };

	size_t lists = start + count * sizeof(struct listing_key);

	return (struct kept_listings){ (const void *)(file + start), count, file + lists,
				       size - lists };
}

static int by_inode(const void *left, const void *right)
{
	const struct listing_key *one = left;
	const struct listing_key *other = right;

	return (one->inode > other->inode) - (one->inode < other->inode);
}

static struct listing_key key_of(const struct stat *folder, size_t place)
{
	return (struct listing_key){ folder->st_ino,
				     { folder->st_ctim.tv_sec, folder->st_ctim.tv_nsec },
				     place };
}

static bool is_name(const char *name)
{
	return name[0] && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

const char *listings_find(struct kept_listings kept, const struct stat *folder)
{
	const struct listing_key wanted = key_of(folder, 0);
	const struct listing_key *key =
		kept.count ? bsearch(&wanted, kept.keys, kept.count, sizeof wanted, by_inode)
			   : NULL;

	if (!key || memcmp(key->changed, wanted.changed, sizeof wanted.changed) != 0 ||
	    key->place >= kept.size)
		return NULL;
	for (const char *entry = kept.lists + key->place; *entry; entry += strlen(entry) + 1)
		if (!is_name(entry + 1))
			return NULL;
	return kept.lists + key->place;
}

static const char *file_name(const struct listings *listings)
{
	return pool_format(FOLDER "/%u", (unsigned)(listings->top.st_ino % FILES));
}

/* A restart can tear the file and renumber the devices; another build may seek other names. */
static const char *heading_of(const struct listings *listings)
{
	return pool_format(RUNNER " %s %llu %s", process_realm(),
			   (unsigned long long)listings->top.st_dev,
			   text_join(listings->rules.added, "\n"));
}

static void load(struct listings *listings)
{
	autoclose int fd = open_without_links(listings->state->folder, file_name(listings),
					      O_RDONLY | O_NONBLOCK, 0);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0 || (size_t)about.st_size > FILE_MOST)
		return;

	void *file = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (file == MAP_FAILED)
		return;
	listings->file = file;
	listings->file_size = (size_t)about.st_size;
	listings->kept = listings_parse(file, listings->file_size, heading_of(listings));
}

bool keeps_true_times(int file)
{
	struct statfs about;

	return fstatfs(file, &about) == 0 &&
	       (about.f_type == EXT4_SUPER_MAGIC || about.f_type == XFS_SUPER_MAGIC ||
		about.f_type == BTRFS_SUPER_MAGIC || about.f_type == TMPFS_MAGIC);
}

static bool begin_growing(struct growing *growing)
{
	growing->stream = open_memstream(&growing->bytes, &growing->size);
	return growing->stream;
}

int listings_open(struct listings *listings, const struct state *state, const char *top,
		  struct flag_rules rules)
{
	autoclose int folder = open(top, O_PATH | O_CLOEXEC);

	flag_sieve_make(&listings->sieve, rules);
	listings->rules = rules;
	listings->began = clock_calendar();
	if (state && keeps_true_times(folder) && lstat(top, &listings->top) == 0) {
		listings->state = state;
		load(listings);
	}
	return begin_growing(&listings->keys) && begin_growing(&listings->lists) ? 0 : -1;
}

static void add_key(struct listings *listings, const struct stat *folder, long place)
{
	const struct listing_key key = key_of(folder, (size_t)place);

	fwrite(&key, sizeof key, 1, listings->keys.stream);
}

const char *listings_recall(struct listings *listings, const struct stat *folder)
{
	const char *list = folder->st_dev == listings->top.st_dev
				   ? listings_find(listings->kept, folder)
				   : NULL;
	const char *end = list;

	if (!list)
		return NULL;
	while (*end)
		end += strlen(end) + 1;
	add_key(listings, folder, ftell(listings->lists.stream));
	fwrite(list, 1, (size_t)(end - list) + 1, listings->lists.stream);
	return list;
}

static bool could_count(const struct listings *listings, const char *name)
{
	return strcasecmp(name, ".git") == 0 || name_hints_at_a_git_directory(name) ||
	       flag_sieve_passes(&listings->sieve, name);
}

static int type_of(DIR *folder, const struct dirent *entry)
{
	int type = entry->d_type;

	if (type == DT_UNKNOWN)
		type = (int)IFTODT(file_mode(dirfd(folder), entry->d_name, AT_SYMLINK_NOFOLLOW));
	return type == DT_DIR || type == DT_LNK ? type : DT_REG;
}

/* The names in it depend on whether its key is there. */
static bool may_be_encrypted(int folder)
{
	struct statx about;

	return statx(folder, "", AT_EMPTY_PATH, 0, &about) < 0 ||
	       (about.stx_attributes & STATX_ATTR_ENCRYPTED);
}

const char *listings_read(struct listings *listings, DIR *folder)
{
	FILE *lists = listings->lists.stream;
	long place = ftell(lists);
	const struct dirent *entry;
	size_t entries = 0;
	struct stat about;

	/* By the descriptor and first, so that whatever happens meanwhile only spoils the key. */
	if (place < 0 || fstat(dirfd(folder), &about) < 0)
		return NULL;
	for (; (entry = next_entry(folder)); entries++) {
		int type = type_of(folder, entry);

		if (type != DT_REG || could_count(listings, entry->d_name))
			fprintf(lists, "%c%s%c", type, entry->d_name, '\0');
	}
	if (errno || fputc('\0', lists) == EOF || fflush(lists) != 0 || ferror(lists))
		return NULL;
	if (listings->state && about.st_dev == listings->top.st_dev &&
	    about.st_ctime < (listings->began - CTIME_MARGIN) / SECONDS(1) &&
	    !may_be_encrypted(dirfd(folder))) {
		add_key(listings, &about, place);
		listings->to_spare += entries;
	}
	return listings->lists.bytes + place;
}

static bool is_whole(const struct growing *growing)
{
	return fflush(growing->stream) == 0 && !ferror(growing->stream);
}

static int write_file(int fd, struct listings *listings)
{
	const char *heading = heading_of(listings);
	const struct growing *keys = &listings->keys;
	uint64_t count = keys->size / sizeof(struct listing_key);

	qsort(keys->bytes, count, sizeof(struct listing_key), by_inode);
	TRY(write_all(fd, memcpy(pool_zeroed(padded(heading)), heading, strlen(heading)),
		      padded(heading)));
	TRY(write_all(fd, &count, sizeof count));
	TRY(write_all(fd, keys->bytes, keys->size));
	TRY(write_all(fd, listings->lists.bytes, listings->lists.size));
	return write_all(fd, "", 1);
}

void listings_keep(struct listings *listings)
{
	if (!listings->state || listings->to_spare < WORTH_KEEPING || !is_whole(&listings->keys) ||
	    !is_whole(&listings->lists) || listings->keys.size + listings->lists.size > FILE_MOST)
		return;

	int state = listings->state->folder;

	mkdirat(state, FOLDER, 0700);

	/* It gets its name when it is whole, so that a kill leaves nothing. */
	autoclose int fd = open_without_links(state, FOLDER, O_TMPFILE | O_WRONLY, 0600);

	if (fd < 0 || write_file(fd, listings) < 0)
		return;
	unlinkat(state, file_name(listings), 0);
	if (linkat(AT_FDCWD, pool_format("/proc/self/fd/%d", fd), state, file_name(listings),
		   AT_SYMLINK_FOLLOW) == 0)
		listings->to_spare = 0;
}

static void end_growing(struct growing *growing)
{
	if (growing->stream)
		fclose(growing->stream);
	free(growing->bytes);
}

void listings_close(struct listings *listings)
{
	if (listings->file)
		munmap(listings->file, listings->file_size);
	end_growing(&listings->keys);
	end_growing(&listings->lists);
}
