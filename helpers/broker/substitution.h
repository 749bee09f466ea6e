/*
 * Keeps a value that a server echoes from the task: wherever it stands in a response, as it is or
 * in base64, a URL or JSON, the task sees the placeholder in that form.
 */
#pragma once

#include "helpers/broker/buffer.h"

struct disguise {
	struct disguise *next;
	struct buffer real;
	struct buffer shown;
};

/* Puts one in front of `*list`. */
void disguises_add(struct disguise **list, struct slice real, struct slice shown);
/* The same for each form of a value. */
void disguises_add_forms(struct disguise **list, struct slice value, struct slice placeholder);
/* Frees those in front of `rest`. */
void disguises_drop(struct disguise **list, const struct disguise *rest);

/*
 * Moves bytes from `from` to `to`, disguised. Unless they are the `last`, an end that could be the
 * start of a value stays behind. That goes by its kind of characters and not by what the value is,
 * or a task could have a server send guesses, and watch which are held back.
 */
void disguises_apply(const struct disguise *list, struct buffer *from, struct buffer *to,
		     bool last);
