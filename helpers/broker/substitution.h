/*
 * Keeps a value that a server echoes from the task: wherever it stands in a response, as it is or
 * in base64, a URL or JSON, the task sees the placeholder in that form.
 */
#pragma once

#include "helpers/broker/buffer.h"

struct substitution {
	struct substitution *next;
	struct buffer real;
	struct buffer shown;
};

/* Puts one in front of `*list`. */
void substitutions_add(struct substitution **list, struct slice real, struct slice shown);
/* The same for each form of a value. */
void substitutions_add_forms(struct substitution **list, struct slice value,
			     struct slice placeholder);
/* Frees those in front of `rest`. */
void substitutions_drop(struct substitution **list, const struct substitution *rest);

/*
 * Moves bytes from `from` to `to`, substituted. Unless they are the `last`, an end that could be
 * the start of a value stays behind. That goes by its kind of characters and not by what the value
 * is, or a task could have a server send guesses, and watch which are held back.
 */
void substitutions_apply(const struct substitution *list, struct buffer *from, struct buffer *to,
			 bool last);
