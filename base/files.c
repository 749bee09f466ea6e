#include "base/files.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* For the git jobs of a root caller, whose filter has no openat2. */
static int open_name_by_name(int folder, const char *path, int flags, mode_t mode)
{
	strings names = text_pieces(path, '/');
	autoclose int at = openat(folder, path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	struct stat about;

	if (!names.count)
		return openat(folder, path, flags | O_CLOEXEC, mode);
	FOR_EACH (name, names) {
		int wanted = name + 1 < names.items + names.count ? O_PATH : flags;
		autoclose int parent = take_fd(&at);

		at = parent < 0 ? -1 : openat(parent, *name, wanted | O_NOFOLLOW | O_CLOEXEC, mode);
		if (at < 0 || fstat(at, &about) < 0)
			return -1;
		if (S_ISLNK(about.st_mode) && !(wanted & O_NOFOLLOW))
			return errno = ELOOP, -1;
	}
	return take_fd(&at);
}

int open_without_links(int folder, const char *path, int flags, mode_t mode)
{
	struct open_how how = {
		.flags = (unsigned)(flags | O_CLOEXEC),
		.mode = mode,
		.resolve = RESOLVE_NO_SYMLINKS,
	};
	int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);

	return fd < 0 && errno == ENOSYS ? open_name_by_name(folder, path, flags, mode) : fd;
}

int open_directory(int folder, const char *path)
{
	return open_without_links(folder, path, O_PATH | O_DIRECTORY, 0);
}

int open_memory_file(const char *bytes, size_t size)
{
	autoclose int file = memfd_create("cordon", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (file < 0 || write_all(file, bytes, size) < 0 || lseek(file, 0, SEEK_SET) < 0)
		return -1;
	return take_fd(&file);
}

int open_sealed_file(const char *bytes, size_t size)
{
	autoclose int file = open_memory_file(bytes, size);

	if (file < 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
		return -1;
	return take_fd(&file);
}

static char *read_into(size_t capacity, int fd, size_t most, size_t *size)
{
	size_t used = 0;
	char *bytes = pool_zeroed(capacity + 1);

	for (;;) {
		if (used == capacity) {
			capacity *= capacity < MIB(1) ? 16 : 2;
			bytes = memcpy(pool_zeroed(capacity + 1), bytes, used);
		}

		ssize_t got = read(fd, bytes + used, capacity - used);

		if (got < 0)
			return NULL;
		if (got == 0)
			break;
		used += (size_t)got;
		if (used > most) {
			errno = EFBIG;
			return NULL;
		}
	}
	if (size)
		*size = used;
	return bytes;
}

char *read_rest(int fd, size_t most, size_t *size)
{
	/* Most files that a launch reads are a line or two. */
	return read_into(511, fd, most, size);
}

static char *read_sized(int fd, const struct stat *about, size_t most, size_t *size)
{
	/* Those of /proc have no size. One byte more, for the read that finds the end. */
	return about->st_size > 0 && (size_t)about->st_size <= most
		       ? read_into((size_t)about->st_size + 1, fd, most, size)
		       : read_rest(fd, most, size);
}

char *read_whole(int fd, size_t most, size_t *size)
{
	struct stat about;

	if (lseek(fd, 0, SEEK_SET) < 0 || fstat(fd, &about) < 0)
		return NULL;
	return read_sized(fd, &about, most, size);
}

char *read_file(int folder, const char *path, size_t most, size_t *size)
{
	autoclose int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return NULL;
	if (!S_ISREG(about.st_mode)) {
		errno = S_ISDIR(about.st_mode) ? EISDIR : EINVAL;
		return NULL;
	}
	return read_sized(fd, &about, most, size);
}

const char *read_link(int folder, const char *path)
{
	char text[PATH_MAX];
	ssize_t length = readlinkat(folder, path, text, sizeof text);

	if (length == sizeof text)
		return errno = ENAMETOOLONG, NULL;
	return length < 0 ? NULL : pool_slice(text, (size_t)length);
}

const char *read_setting(const char *path)
{
	char *text = read_file(AT_FDCWD, path, KIB(64), NULL);

	return text ? text_trim(text) : "";
}

DIR *open_listing(int folder, const char *path)
{
	autoclose int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		take_fd(&fd);
	return listing;
}

const struct dirent *next_entry(DIR *listing)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(listing);
	} while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")));
	return entry;
}

int list_folder(int folder, const char *path, strings *names)
{
	autoclosedir DIR *listing = open_listing(folder, path);

	if (!listing)
		return -1;
	FOR_EACH_ENTRY (entry, listing)
		APPEND(*names, pool_copy(entry->d_name));
	return errno ? -1 : 0;
}

strings names_in(int folder, const char *path)
{
	strings names = { 0 };

	list_folder(folder, path, &names);
	strings_sort_unique(&names);
	return names;
}

mode_t file_mode(int folder, const char *path, int flags)
{
	struct stat about;

	return fstatat(folder, path, &about, flags) < 0 ? 0 : about.st_mode;
}

bool file_exists(int folder, const char *path)
{
	return faccessat(folder, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool are_one_file(int left, int right)
{
	struct stat one;
	struct stat other;

	return fstat(left, &one) == 0 && fstat(right, &other) == 0 && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

int write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);

		TRY(wrote);
		done += (size_t)wrote;
	}
	return 0;
}

int create_file(int folder, const char *path, const char *text)
{
	autoclose int fd = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int replace_file(int folder, const char *path, const char *text)
{
	const char *draft = pool_format("%s.%s", path, random_hex(8));

	if (create_file(folder, draft, text) == 0 && renameat(folder, draft, folder, path) == 0)
		return 0;

	int code = errno;

	unlinkat(folder, draft, 0);
	errno = code;
	return -1;
}

int write_setting(const char *path, const char *text)
{
	autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int make_folders(const char *path, mode_t mode)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT || make_folders(path_parent(path), mode) < 0)
		return -1;
	return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -1;
}

const char *random_hex(size_t length)
{
	unsigned char bytes[64];
	char *hex = pool_zeroed(length + 1);

	/*
	 * Up to 256 bytes, getrandom() cannot fail or fall short on any kernel that cordon runs on.
	 */
	if (length > sizeof bytes || getrandom(bytes, length, 0) != (ssize_t)length)
		abort();
	for (size_t i = 0; i < length; i++)
		hex[i] = TEXT_HEX[bytes[i] & 0xf];
	return hex;
}
