/*
 * The two values of an option such as --bind, as one text: two words with blanks between them. A
 * word may be in quotes, in which a doubled quote stands for itself. Policy files hold this form.
 */
#pragma once

#include "base/error.h"

struct pair {
	const char *first;
	const char *second;
};

const char *pair_format(const char *first, const char *second);
/* A word that starts with "#" or ";" starts a comment. No error repeats any of the text. */
int pair_parse(const char *text, struct pair *pair, struct error *err);
