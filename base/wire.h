/*
 * How one of cordon's programs hands data to another: as a sealed file in memory, whose format is
 * private to one build.
 *
 * A structure is described once, by a function that names its fields in order. The same function
 * writes and reads, so the two cannot drift apart. Only the named fields travel: no pointer, no
 * padding, and nothing that lies behind the end of a string. Reading is bounded by the input. After
 * the first fault every further call does nothing, and the whole is refused.
 *
 *	static void wire_pair(struct wire *wire, struct pair *pair)
 *	{
 *		WIRE(wire, pair->name);
 *		WIRE_LIST(wire, pair->values, wire_value);
 *	}
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* Of one file. A plan that covers 100,000 paths takes about half of it. */
enum { WIRE_MOST_MIB = 64 };

struct wire {
	bool reading;
	bool failed;
	char *bytes;
	size_t size; /* of the input, or of the room for output */
	size_t at;
};

/* Begins to write a `kind` of file, such as "plan". */
struct wire wire_writer(const char *kind);
/* Ends that. Returns the sealed file, or -1. */
int wire_seal(struct wire *wire, struct error *err);

/* Begins to read all of the file `fd`, wherever its offset is. What is read lies in the pool. */
struct wire wire_reader(const char *kind, int fd);
/* Ends that. Fails unless this build wrote it, as that kind, and all of it was read. */
int wire_finish(const struct wire *wire, struct error *err);

/* For a condition that what was read must meet. */
void wire_require(struct wire *wire, bool condition);
void wire_bytes(struct wire *wire, void *bytes, size_t size);
void wire_flag(struct wire *wire, bool *flag);
/* It may be NULL. */
void wire_text(struct wire *wire, const char **text);
/* A string in an array of `size` bytes. */
void wire_chars(struct wire *wire, char *text, size_t size);
/* Any bytes, or NULL. A NUL follows those that were read. */
void wire_blob(struct wire *wire, const char **bytes, size_t *size);
void wire_strings(struct wire *wire, strings *list);

#define WIRE(wire, field) \
	_Generic(&(field), bool *: wire_flag, const char **: wire_text, strings *: wire_strings)(wire, &(field))

/* An integer or an enum. The cast keeps a structure from compiling, and the product a pointer. */
#define WIRE_NUMBER(wire, field) wire_bytes(wire, &(field), sizeof((__typeof__(field))((field)*1)))

/* A list that is read must start empty. */
#define WIRE_LIST(wire, list, wire_item)                                        \
	do {                                                                    \
		size_t count_ = (list).count;                                   \
                                                                                \
		WIRE_NUMBER(wire, count_);                                      \
		for (size_t i_ = 0; i_ < count_ && !(wire)->failed; i_++) {     \
			if (i_ == (list).count)                                 \
				APPEND(list, (__typeof__(*(list).items)){ 0 }); \
			wire_item(wire, &(list).items[i_]);                     \
		}                                                               \
	} while (0)
