#include "helpers/broker/message.h"

#include <ctype.h>

enum { HEAD_MOST = 64 << 10 };

static int gather(llhttp_t *parser, struct buffer *to, struct slice bytes)
{
	struct message *message = parser->data;

	/* A trailer is dropped. */
	if (message->stage != MESSAGE_HEAD)
		return 0;
	for (size_t i = 0; i < bytes.size; i++)
		if (iscntrl((unsigned char)bytes.bytes[i]) && bytes.bytes[i] != '\t')
			message->fault = "its head has a control character";
	buffer_add(to, bytes);
	if (buffer_size(&message->line) + buffer_size(&message->fields) > HEAD_MOST)
		message->fault = "its head is over 64 KiB";
	return message->fault ? -1 : 0;
}

static int on_line(llhttp_t *parser, const char *bytes, size_t size)
{
	return gather(parser, &((struct message *)parser->data)->line,
		      (struct slice){ bytes, size });
}

static int on_field(llhttp_t *parser, const char *bytes, size_t size)
{
	return gather(parser, &((struct message *)parser->data)->fields,
		      (struct slice){ bytes, size });
}

static int on_field_end(llhttp_t *parser)
{
	struct message *message = parser->data;

	if (message->stage == MESSAGE_HEAD)
		buffer_add(&message->fields, (struct slice){ "", 1 });
	return 0;
}

static int on_head_end(llhttp_t *parser)
{
	struct message *message = parser->data;

	message->stage = MESSAGE_BODY;
	if (parser->http_major != 1)
		message->fault = "it is not HTTP/1";
	if (message->fault || !message->on_head(message->context))
		return -1;
	return message->has_no_body;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size)
{
	struct message *message = parser->data;

	message->on_body(message->context, (struct slice){ bytes, size });
	return 0;
}

static int on_end(llhttp_t *parser)
{
	((struct message *)parser->data)->stage = MESSAGE_WHOLE;
	return HPE_PAUSED;
}

void message_begin(struct message *message, llhttp_type_t type)
{
	static const llhttp_settings_t handlers = {
		.on_url = on_line,
		.on_status = on_line,
		.on_header_field = on_field,
		.on_header_value = on_field,
		.on_header_field_complete = on_field_end,
		.on_header_value_complete = on_field_end,
		.on_headers_complete = on_head_end,
		.on_body = on_body,
		.on_message_complete = on_end,
	};

	message_free(message);
	*message = (struct message){ .on_head = message->on_head,
				     .on_body = message->on_body,
				     .context = message->context };
	llhttp_init(&message->parser, type, &handlers);
	message->parser.data = message;
}

static void find_fault(struct message *message)
{
	message->stage = MESSAGE_FAULTY;
	if (!message->fault)
		message->fault = llhttp_get_error_reason(&message->parser);
}

void message_feed(struct message *message, struct buffer *input)
{
	struct slice bytes = buffered(input);

	if (!bytes.size || message->stage > MESSAGE_BODY)
		return;
	message->has_begun = true;

	llhttp_errno_t result = llhttp_execute(&message->parser, bytes.bytes, bytes.size);

	if (result == HPE_PAUSED)
		bytes.size = (size_t)(llhttp_get_error_pos(&message->parser) - bytes.bytes);
	else if (result != HPE_OK)
		find_fault(message);
	buffer_drop(input, bytes.size);
}

void message_end(struct message *message)
{
	if (message->stage > MESSAGE_BODY)
		return;
	llhttp_finish(&message->parser);
	if (message->stage == MESSAGE_WHOLE)
		return;
	message->fault = "it ends too soon";
	message->stage = MESSAGE_FAULTY;
}

void message_free(struct message *message)
{
	buffer_free(&message->line);
	buffer_free(&message->fields);
}

bool message_next_field(const struct message *message, struct field *field)
{
	struct slice rest = buffered(&message->fields);
	struct slice name;

	if (field->name) {
		read_bytes(&rest, (size_t)(field->name - rest.bytes), &name);
		read_until(&rest, '\0', &name);
		read_until(&rest, '\0', &name);
	}
	if (!read_until(&rest, '\0', &name) || !read_until(&rest, '\0', &field->value))
		return false;
	*field = (struct field){ name.bytes, slice_trimmed(field->value) };
	return true;
}

size_t message_find(const struct message *message, const char *name, struct slice *value)
{
	size_t count = 0;

	*value = slice_of("");
	for (struct field field = { 0 }; message_next_field(message, &field);)
		if (field_is_among(&field, (const char *[]){ name, NULL })) {
			*value = field.value;
			count++;
		}
	return count;
}

static int fold(char byte)
{
	return byte == '_' ? '-' : tolower((unsigned char)byte);
}

bool field_is_among(const struct field *field, const char *const *names)
{
	for (; *names; names++) {
		size_t at = 0;

		while (field->name[at] && fold(field->name[at]) == fold((*names)[at]))
			at++;
		if (!field->name[at] && !(*names)[at])
			return true;
	}
	return false;
}

bool message_is_plainly_framed(const struct message *message)
{
	struct slice coding;
	size_t codings = message_find(message, "transfer-encoding", &coding);

	if (!codings)
		return !(message->parser.flags & F_CHUNKED);
	return codings == 1 && slice_is(coding, "chunked") && (message->parser.flags & F_CHUNKED) &&
	       message->parser.http_minor > 0 && !message_find(message, "content-length", &coding);
}
