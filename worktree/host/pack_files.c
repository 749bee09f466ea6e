#include "worktree/host/pack_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "worktree/host/copy.h"

#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/*
 * An index of version 2 has a signature, 256 running counts and the sorted names. Each object has
 * eight more bytes behind those, and at the end are the pack's checksum and the index's own.
 */
#define SIGNATURE "\377tOc\0\0\0\2"
enum { NAMES_AT = 8 + 256 * 4, MORE_FOR_EACH = 8, WIDTH_MOST = 32 };

const char *const pack_suffixes[2] = { ".pack", ".idx" };

static const char *file_of(const char *folder, const char *name, const char *suffix)
{
	return pool_format("%s/%s%s", folder, name, suffix);
}

bool pack_is_name(const char *name)
{
	return text_after(name, "pack-") && text_made_of(text_after(name, "pack-"), TEXT_HEX);
}

static bool fits_its_index(struct pack *pack, int data)
{
	uint8_t checksum[WIDTH_MOST];
	uint32_t count;

	memcpy(&count, pack->index + NAMES_AT - sizeof count, sizeof count);
	pack->count = be32toh(count);
	pack->bytes = lseek(data, 0, SEEK_END);
	return memcmp(pack->index, SIGNATURE, sizeof SIGNATURE - 1) == 0 &&
	       pack->count <= (pack->index_size - NAMES_AT) / (pack->width + MORE_FOR_EACH) &&
	       pread(data, checksum, pack->width, pack->bytes - (off_t)pack->width) ==
		       (ssize_t)pack->width &&
	       memcmp(checksum, pack->index + pack->index_size - 2 * pack->width, pack->width) == 0;
}

int pack_open(struct pack *pack, const char *folder, const char *object_format)
{
	autoclose int data = open(file_of(folder, pack->name, ".pack"), O_RDONLY | O_CLOEXEC);
	autoclose int index = open(file_of(folder, pack->name, ".idx"), O_RDONLY | O_CLOEXEC);
	off_t size = data < 0 || index < 0 ? -1 : lseek(index, 0, SEEK_END);

	TRY(size);
	pack->width = text_equal(object_format, "sha256") ? 32 : 20;
	pack->index_size = (size_t)size;
	if (pack->index_size >= NAMES_AT + 2 * pack->width) {
		void *mapped = mmap(NULL, pack->index_size, PROT_READ, MAP_PRIVATE, index, 0);

		if (mapped == MAP_FAILED)
			return -1;
		pack->index = mapped;
		if (fits_its_index(pack, data))
			return 0;
	}
	pack_close(pack);
	errno = EBADMSG;
	return -1;
}

void pack_close(struct pack *pack)
{
	if (pack->index)
		munmap((void *)pack->index, pack->index_size);
	pack->index = NULL;
	pack->count = 0;
}

static int value_of(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool has_name(const struct pack *pack, const uint8_t *name)
{
	for (size_t low = 0, high = pack->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		int order =
			memcmp(name, pack->index + NAMES_AT + middle * pack->width, pack->width);

		if (order == 0)
			return true;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

bool pack_has(const struct pack *pack, const char *object)
{
	uint8_t name[WIDTH_MOST];

	if (!pack->count || strcspn(object, " ") != 2 * pack->width)
		return false;
	for (size_t i = 0; i < pack->width; i++)
		name[i] = (uint8_t)(16 * value_of(object[2 * i]) + value_of(object[2 * i + 1]));
	return has_name(pack, name);
}

bool pack_is_within(const struct pack *pack, const struct pack *others, size_t count)
{
	for (size_t i = 0; i < pack->count; i++) {
		size_t other = 0;

		while (other < count &&
		       !has_name(&others[other], pack->index + NAMES_AT + i * pack->width))
			other++;
		if (other == count)
			return false;
	}
	return true;
}

const char *pack_list(const struct pack *pack)
{
	char *text = pool_zeroed(pack->count * (2 * pack->width + 1) + 1);
	char *end = text;

	for (size_t i = 0; i < pack->count * pack->width; i++) {
		*end++ = TEXT_HEX[pack->index[NAMES_AT + i] >> 4];
		*end++ = TEXT_HEX[pack->index[NAMES_AT + i] & 15];
		if ((i + 1) % pack->width == 0)
			*end++ = '\n';
	}
	return text;
}

int copy_durably(int from, const char *to)
{
	const char *draft = pool_format("%s.%s", to, random_hex(8));
	autoclose int copy = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	struct stat about;

	if (copy >= 0 && fstat(from, &about) == 0 && copy_data(from, copy, about.st_size) == 0 &&
	    fsync(copy) == 0 && rename(draft, to) == 0)
		return 0;

	int code = errno;

	unlink(draft);
	errno = code;
	return -1;
}

static int link_file(const char *from, const char *to)
{
	if (link(from, to) == 0 || errno == EEXIST)
		return 0;

	bool has_too_many_names = errno == EMLINK;
	autoclose int file = open(from, O_RDONLY | O_CLOEXEC);

	if (file < 0 || copy_durably(file, to) < 0)
		return -1;

	const char *fresh = pool_format("%s.%s", from, random_hex(8));

	/* So that the next 65,000 tasks share this copy. */
	if (has_too_many_names && link(to, fresh) == 0)
		rename(fresh, from);
	return 0;
}

int pack_link(const char *name, const char *from, const char *to)
{
	for (size_t i = 0; i < COUNT(pack_suffixes); i++)
		TRY(link_file(file_of(from, name, pack_suffixes[i]),
			      file_of(to, name, pack_suffixes[i])));
	return 0;
}
