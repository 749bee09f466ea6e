/*
 * The two kinds of file that people write for cordon: policies (INI) and lists of variables. Line
 * ends, a byte order mark, indentation, quotes and trailing comments do not change what they mean.
 * An error names the file and the line.
 */
#pragma once

#include "common/options.h"

int settings_load(const char *path, const char **loaded, struct error *err);
/* The same from a file that has just been opened; `fd` is -1 if that failed. */
int settings_read_text(int fd, const char *path, int mebibytes, const char **loaded,
		       struct error *err);
/* In lower case, and with "-" for "_". */
const char *settings_normal_key(const char *key);
/* A kind of section, [KIND NAME], whose keys set fields of their own. */
struct section {
	const char *kind;
	const struct option *keys;
	int (*open)(void *settings, const char *name, void **fields, struct error *err);
	int (*close)(void *settings, void *fields, struct error *err);
};

/* Each key above the first section is an option of `table`. */
int settings_take_ini(const char *path, const char *text, const struct option *table,
		      const struct section *section, void *settings, struct error *err);
/* Each line goes to `option` as NAME or NAME=VALUE. */
int settings_read_variables(const char *path, const struct option *option, void *settings,
			    struct error *err);
