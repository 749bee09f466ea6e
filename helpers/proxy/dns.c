#include "helpers/proxy/dns.h"

#include "base/text.h"

enum {
	FLAG_RESPONSE = 0x8000,
	FLAGS_OPCODE = 0x7800,
	FLAG_RECURSION_DESIRED = 0x0100,
	FLAG_RECURSION_AVAILABLE = 0x0080,
	CLASS_INTERNET = 1,
	LABEL_MOST = 63,
	HEADER_SIZE = 12,
	RECORD_SIZE = 16,
	POINTER_TO_QUESTION = 0xc000 | HEADER_SIZE,
	LIFETIME_SECONDS = 3600, /* a name keeps its address for as long as the task runs */
};

/* A question has no need of a compression pointer, which shows here as too long a label. */
static bool read_name(struct slice *message, struct dns_query *query)
{
	char text[HOST_NAME_MOST];
	struct writer name = { text, sizeof text };
	struct slice label;
	bool plain = true;

	do {
		if (!read_counted(message, 1, &label) || label.size > LABEL_MOST)
			return false;
		plain = plain && !memchr(label.bytes, '.', label.size);
		write_text(&name, name.size && label.size ? "." : "");
		write_slice(&name, label);
	} while (label.size);
	query->named =
		plain && host_parse(text, name.size, &query->host) && !query->host.address.family;
	if (!query->named)
		text_escape(query->host.name, sizeof query->host.name, text, name.size);
	return !name.overflowed;
}

enum dns_code dns_parse_query(struct slice message, struct dns_query *query)
{
	struct slice other_counts;
	uint32_t questions;
	uint32_t class;

	*query = (struct dns_query){ 0 };
	if (!read_number(&message, 2, &query->id) || !read_number(&message, 2, &query->flags) ||
	    !read_number(&message, 2, &questions) || !read_bytes(&message, 6, &other_counts) ||
	    (query->flags & FLAG_RESPONSE) || questions != 1)
		return DNS_MALFORMED;

	struct slice question = message;

	if (!read_name(&message, query) || !read_number(&message, 2, &query->type) ||
	    !read_number(&message, 2, &class))
		return DNS_MALFORMED;
	read_bytes(&question, question.size - message.size, &query->question);
	return (query->flags & FLAGS_OPCODE) || class != CLASS_INTERNET ? DNS_NOT_IMPLEMENTED
									: DNS_FINE;
}

void dns_write_response(const struct dns_query *query, enum dns_code code,
			const struct address *address, struct writer *out)
{
	write_number(out, 2,
		     HEADER_SIZE + (uint32_t)query->question.size + (address ? RECORD_SIZE : 0));
	write_number(out, 2, query->id);
	write_number(out, 2,
		     FLAG_RESPONSE | FLAG_RECURSION_AVAILABLE | code |
			     (query->flags & (FLAGS_OPCODE | FLAG_RECURSION_DESIRED)));
	write_number(out, 2, query->question.size > 0);
	write_number(out, 2, address != NULL);
	write_number(out, 4, 0);
	write_slice(out, query->question);
	if (!address)
		return;
	write_number(out, 2, POINTER_TO_QUESTION);
	write_number(out, 2, DNS_TYPE_A);
	write_number(out, 2, CLASS_INTERNET);
	write_number(out, 4, LIFETIME_SECONDS);
	write_number(out, 2, 4);
	write_slice(out, (struct slice){ (const char *)address->bytes, 4 });
}
