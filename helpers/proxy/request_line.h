/*
 * Whether the first line of a stream is one that a server could take for an HTTP request. It is as
 * lenient as servers are, since what it lets go is never looked at again, and it keeps no byte.
 */
#pragma once

#include "helpers/proxy/reader.h"

enum line_kind { LINE_UNDECIDED, LINE_REQUEST, LINE_OTHER };

/* Starts zeroed, at the line's first byte that is not blank. */
struct request_line {
	unsigned word;	 /* 0 for the method, 1 for the target, and so on */
	uint64_t length; /* of that word so far */
	uint64_t last;	 /* its last eight bytes, in lower case */
	bool gets;	 /* the method is GET, which needs no version behind its target */
	bool has_path;	 /* the target is a path, "*" or a URL */
};

/* What some server takes for a space. */
bool line_is_blank(char byte);
/* Reads on. On the web's own ports, a method and a path are enough. */
enum line_kind request_line_read(struct request_line *line, struct slice bytes, bool web_port);
