#include "mounts/table.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <stdlib.h>

enum { ID, DEVICE = 2, ROOT, POINT, FLAGS, LEADING_FIELDS };

/* The kernel writes white space and backslashes in a path as three octal digits. */
static const char *unescape(char *path)
{
	char *end = path;

	for (const char *at = path; *at; at++) {
		if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
			*end++ = (char)strtoul(pool_slice(at + 1, 3), NULL, 8);
			at += 3;
		} else {
			*end++ = *at;
		}
	}
	*end = '\0';
	return path;
}

static bool parse_line(char *line, struct mount_entry *entry)
{
	char *behind = strstr(line, " - ");
	char *fields[LEADING_FIELDS];

	if (!behind)
		return false;
	entry->options = strrchr(behind, ' ') + 1;
	*behind = '\0';
	behind += strlen(" - ");
	entry->type = strsep(&behind, " ");
	for (size_t i = 0; i < COUNT(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return false;
	entry->device = fields[DEVICE];
	entry->point = unescape(fields[POINT]);
	entry->root = unescape(fields[ROOT]);
	entry->read_only = text_after(fields[FLAGS], "ro,") || text_equal(fields[FLAGS], "ro");
	return text_to_number(fields[ID], UINT64_MAX, &entry->id);
}

int mount_table_parse(char *text, mount_table *table, struct error *err)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		struct mount_entry entry;

		if (!line[0])
			continue;
		if (!parse_line(line, &entry))
			return fail(err, "cannot understand line %zu of the mount table",
				    table->count + 1);
		APPEND(*table, entry);
	}
	return table->count ? 0 : fail(err, "the mount table is empty");
}

int mount_table_read(mount_table *table, struct error *err)
{
	char *text = read_file(AT_FDCWD, "/proc/self/mountinfo", MIB(256), NULL);

	if (!text)
		return fail_errno(err, "cannot read /proc/self/mountinfo");
	return mount_table_parse(text, table, err);
}

bool mount_is_windows_drive(const struct mount_entry *entry)
{
	return text_equal(entry->type, "drvfs") || strstr(entry->options, "aname=drvfs");
}

const struct mount_entry *mount_table_holder(mount_table table, const char *path)
{
	const struct mount_entry *holder = NULL;

	FOR_EACH (entry, table)
		if (path_within(path, entry->point) &&
		    (!holder || path_within(entry->point, holder->point)))
			holder = entry;
	return holder;
}

bool mount_may_stall(const struct mount_entry *entry)
{
	return text_after(entry->type, "fuse") || text_after(entry->type, "nfs") ||
	       text_equal(entry->type, "autofs") || text_equal(entry->type, "cifs");
}
