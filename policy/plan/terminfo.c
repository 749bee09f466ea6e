/*
 * Terminals such as Ghostty and kitty bring their own description, which the system's database and
 * an image's lack. The one for TERM comes in, and nothing else of its folder.
 */
#include "policy/plan/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/string_list.h"
#include "policy/plan/environment.h"
#include "policy/plan/image_files.h"

#include <sys/stat.h>

#define INNER_TERMINFO INNER_RUNTIME "/terminfo"
#define SYSTEM_FOLDERS "/etc/terminfo /lib/terminfo /usr/share/terminfo /usr/lib/terminfo"

/* A compiled one starts with either number, the second if it has 32-bit values (term(5)). */
enum { MAGIC = 0432, WIDE_MAGIC = 01036, DESCRIPTION_MOST = 32768 };

/* In the order of ncurses. */
static strings users_folders(void)
{
	return CONCAT(ARGUMENTS(getenv("TERMINFO")),
		      ARGUMENTS(path_join(caller()->home, ".terminfo")),
		      text_pieces(getenv("TERMINFO_DIRS"), ':').items);
}

/* A link that a task has left must not bring in a file of any other kind. */
static bool is_description(const char *path, struct stat *about)
{
	unsigned char start[2];

	if (stat(path, about) < 0 || !S_ISREG(about->st_mode) || about->st_size > DESCRIPTION_MOST)
		return false;

	autoclose int file = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
	int magic = file >= 0 && read(file, start, 2) == 2 ? start[0] | start[1] << 8 : 0;

	return magic == MAGIC || magic == WIDE_MAGIC;
}

static const char *find_description(strings folders, const char *name, struct stat *about)
{
	/* The second is for file systems that ignore case. */
	const char *const entries[] = { pool_format("%c/%s", name[0], name),
					pool_format("%02x/%s", name[0], name) };

	FOR_EACH (folder, folders) {
		for (size_t i = 0; i < COUNT(entries) && (*folder)[0] == '/'; i++) {
			const char *path = path_join(*folder, entries[i]);
			const char *real = access(path, R_OK) == 0 ? path_resolve(path) : NULL;

			if (real && is_description(real, about))
				return real;
		}
	}
	return NULL;
}

static bool image_describes(const struct image *image, const char *name)
{
	FOR_EACH (folder, text_words(SYSTEM_FOLDERS))
		if (image_read(image->root, pool_format("%s/%c/%s", *folder, name[0], name))[0])
			return true;
	return false;
}

void terminfo_provide(const struct image *image, struct mount_plan *mounts, strings withheld,
		      strings *environment)
{
	const char *name = environment_get(*environment, "TERM");
	struct stat about;

	if (!name || !text_made_of(name, TEXT_ALPHANUMERIC "+-._") || name[0] == '.' ||
	    environment_get(*environment, "TERMINFO"))
		return;

	const char *source = find_description(users_folders(), name, &about);

	if (!source && image && !image_describes(image, name))
		source = find_description(text_words(SYSTEM_FOLDERS), name, &about);
	if (!source || path_within_any(source, withheld))
		return;
	/* Over an image, no place is made for a step that is optional. */
	mount_plan_add(mounts,
		       (struct mount_step){
			       MOUNT_SHARE, pool_format(INNER_TERMINFO "/%c/%s", name[0], name),
			       source, .is_file = true, .optional = !image,
			       .idmapped = caller()->is_root && !(about.st_mode & S_IROTH),
			       .owner = { about.st_uid, about.st_gid },
			       .why = "the description of your terminal" });
	environment_set(environment, "TERMINFO=" INNER_TERMINFO);
}
