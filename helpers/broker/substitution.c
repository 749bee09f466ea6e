#include "helpers/broker/substitution.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define TOKEN_CHARACTERS TEXT_ALPHANUMERIC "+/=_.~%:\\-"

void substitutions_add(struct substitution **list, struct slice real, struct slice shown)
{
	struct substitution *substitution = calloc(1, sizeof *substitution);

	if (!substitution)
		_exit(STATUS_FAILED);
	buffer_add(&substitution->real, real);
	buffer_add(&substitution->shown, shown);
	substitution->next = *list;
	*list = substitution;
}

void substitutions_drop(struct substitution **list, const struct substitution *rest)
{
	while (*list && *list != rest) {
		struct substitution *first = *list;

		*list = first->next;
		buffer_free(&first->real);
		buffer_free(&first->shown);
		free(first);
	}
}

/* The characters that depend on `text` alone, where `offset` other bytes come before it. */
static struct slice within_base64(struct buffer *encoded, struct slice text, size_t offset)
{
	autobuffer struct buffer shifted = { 0 };
	size_t first = (8 * offset + 5) / 6;

	buffer_add(&shifted, (struct slice){ "..", offset });
	buffer_add(&shifted, text);
	buffer_add_base64(encoded, buffered(&shifted));
	return (struct slice){ buffered(encoded).bytes + first,
			       8 * (offset + text.size) / 6 - first };
}

/* The ways of the usual libraries: URLs, and then JSON. */
static const struct escape {
	const char *kept;    /* of a URL, besides letters and digits */
	const char *coded;   /* of JSON */
	const char *slashed; /* likewise */
	bool is_lower;
} escapes[] = {
	{ .kept = "-._~" },
	{ .kept = "-._~/" },
	{ .kept = "-._~", .is_lower = true },
	{ .coded = "", .slashed = "\"\\" },
	{ .coded = "", .slashed = "\"\\/" },
	{ .coded = "\"&'+<>`", .slashed = "\\" },
	{ .coded = "&<>", .slashed = "\"\\", .is_lower = true },
	{ .coded = "&'<=>", .slashed = "\"\\", .is_lower = true },
};

static void add_escaped(struct buffer *to, const struct escape *escape, char byte)
{
	if (escape->kept ? !isalnum((unsigned char)byte) && !strchr(escape->kept, byte)
			 : strchr(escape->coded, byte) != NULL)
		buffer_format(to, escape->is_lower ? "%s%02x" : "%s%02X",
			      escape->kept ? "%" : "\\u00", (unsigned char)byte);
	else
		buffer_format(to, escape->slashed && strchr(escape->slashed, byte) ? "\\%c" : "%c",
			      byte);
}

void substitutions_add_forms(struct substitution **list, struct slice value,
			     struct slice placeholder)
{
	autobuffer struct buffer padded = { 0 };

	/* Or what follows it in base64 would decode to nonsense. */
	buffer_add(&padded, placeholder);
	while (buffer_size(&padded) % 3 != value.size % 3)
		buffer_add(&padded, slice_of("-"));
	for (size_t offset = 0; offset < 3; offset++) {
		autobuffer struct buffer real = { 0 };
		autobuffer struct buffer shown = { 0 };

		substitutions_add(list, within_base64(&real, value, offset),
				  within_base64(&shown, buffered(&padded), offset));
	}
	for (size_t i = 0; i < COUNT(escapes); i++) {
		autobuffer struct buffer real = { 0 };

		for (size_t at = 0; at < value.size; at++)
			add_escaped(&real, &escapes[i], value.bytes[at]);
		if (buffer_size(&real) != value.size)
			substitutions_add(list, buffered(&real), placeholder);
	}
	substitutions_add(list, value, placeholder);
}

/* The one that starts first, and of those the longest. */
static const struct substitution *find_first(const struct substitution *list, struct slice bytes,
					     size_t *offset)
{
	const struct substitution *first = NULL;

	for (; list; list = list->next) {
		struct slice real = buffered(&list->real);
		size_t reach = first && *offset + real.size < bytes.size ? *offset + real.size
									 : bytes.size;
		const char *found = memmem(bytes.bytes, reach, real.bytes, real.size);

		if (found && (!first || found < bytes.bytes + *offset ||
			      real.size > buffer_size(&first->real))) {
			first = list;
			*offset = (size_t)(found - bytes.bytes);
		}
	}
	return first;
}

static size_t count_doubtful(const struct substitution *list, struct slice bytes)
{
	bool are_tokens = true;
	size_t longest = 0;
	size_t count = 0;

	for (; list; list = list->next) {
		are_tokens &= strspn(buffered(&list->real).bytes, TOKEN_CHARACTERS) ==
			      buffer_size(&list->real);
		longest = buffer_size(&list->real) > longest ? buffer_size(&list->real) : longest;
	}
	for (; count < bytes.size && count + 1 < longest; count++) {
		char byte = bytes.bytes[bytes.size - count - 1];

		if (iscntrl((unsigned char)byte) || (are_tokens && !strchr(TOKEN_CHARACTERS, byte)))
			break;
	}
	return count;
}

void substitutions_apply(const struct substitution *list, struct buffer *from, struct buffer *to,
			 bool last)
{
	struct slice rest = buffered(from);
	size_t doubtful = last ? 0 : count_doubtful(list, rest);
	const struct substitution *found;
	struct slice taken;
	size_t offset = 0;

	/* One that starts in the doubtful end may be part of a longer one. */
	while ((found = find_first(list, rest, &offset)) && offset + doubtful < rest.size) {
		read_bytes(&rest, offset, &taken);
		buffer_add(to, taken);
		buffer_add(to, buffered(&found->shown));
		read_bytes(&rest, buffer_size(&found->real), &taken);
	}
	read_bytes(&rest, rest.size > doubtful ? rest.size - doubtful : 0, &taken);
	buffer_add(to, taken);
	buffer_drop(from, buffer_size(from) - rest.size);
}
