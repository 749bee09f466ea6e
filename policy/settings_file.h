/*
 * The two kinds of file that people write for cordon: policies (INI) and lists of variables. Line
 * ends, a byte order mark, indentation, quotes and trailing comments do not change what they mean.
 * An error names the file and the line.
 */
#pragma once

#include "base/error.h"

int settings_load(const char *path, const char **loaded, struct error *err);
/* The same from a file that has just been opened; `fd` is -1 if that failed. */
int settings_read_text(int fd, const char *path, int mebibytes, const char **loaded,
		       struct error *err);
/* In lower case, and with "-" for "_". */
const char *settings_normal_key(const char *key);
/* Takes quotes and a trailing comment off a value. A comment starts behind white space. */
int settings_clean_value(const char *raw, const char *comment_marks, const char **value,
			 struct error *err);
