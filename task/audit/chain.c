#include "task/audit/chain.h"

#include "base/text.h"

#include <inttypes.h>
#include <sha2.h>
#include <stdlib.h>

#define FIRST_FIELD ",\"first\":true"
#define NUMBER_FIELD ",\"seq\":"
#define PREVIOUS_FIELD ",\"prev\":\""
#define HASH_FIELD ",\"hash\":\""
#define UNHASHED_SIZE (sizeof HASH_FIELD - 1 + CHAIN_DIGITS + 2)

struct link chain_start(void)
{
	struct link start = { 0 };

	memset(start.hash, '0', CHAIN_DIGITS);
	return start;
}

char *chain_extend(struct link *link, const json_t *record, bool opens_file)
{
	char *text = json_dumps(record, JSON_ONE_LINE);
	size_t size = text ? strlen(text) : 0;
	size_t room = size + CHAIN_TAIL_MOST + 2;
	char *line = size ? realloc(text, room) : NULL;

	if (!line) {
		free(text);
		errno = ENOMEM;
		return NULL;
	}
	line[size - 1] = '\0';
	link->number++;
	link->opens_file = opens_file;
	memcpy(link->previous, link->hash, sizeof link->previous);
	text_append(line, room, "%s" NUMBER_FIELD "%" PRIu64 PREVIOUS_FIELD "%s\"",
		    opens_file ? FIRST_FIELD : "", link->number, link->previous);
	SHA256Data((const uint8_t *)line, strlen(line), link->hash);
	text_append(line, room, HASH_FIELD "%s\"}\n", link->hash);
	return line;
}

/* Each of these takes something off the end of `text`. */
static bool take_word(char *text, const char *word)
{
	if (!text_ends_with(text, word))
		return false;
	text[strlen(text) - strlen(word)] = '\0';
	return true;
}

static bool take_hash(char *text, const char *field, char hash[CHAIN_DIGITS + 1])
{
	if (!take_word(text, "\"") || strlen(text) < CHAIN_DIGITS)
		return false;
	text_copy(hash, CHAIN_DIGITS + 1, text + strlen(text) - CHAIN_DIGITS);
	return text_made_of(hash, TEXT_HEX) && take_word(text, hash) && take_word(text, field);
}

static bool take_number(char *text, uint64_t *number)
{
	char *colon = strrchr(text, ':');

	if (!colon || !text_to_number(colon + 1, INT64_MAX, number))
		return false;
	colon[1] = '\0';
	return take_word(text, NUMBER_FIELD);
}

bool chain_read(const char *line, size_t size, struct link *link)
{
	char tail[CHAIN_TAIL_MOST + 1] = "";
	size_t taken = size < CHAIN_TAIL_MOST ? size : CHAIN_TAIL_MOST;

	memcpy(tail, line + size - taken, taken);
	if (strlen(tail) != taken || !take_word(tail, "}") ||
	    !take_hash(tail, HASH_FIELD, link->hash) ||
	    !take_hash(tail, PREVIOUS_FIELD, link->previous) || !take_number(tail, &link->number))
		return false;
	link->opens_file = text_ends_with(tail, FIRST_FIELD);
	return true;
}

bool chain_is_intact(const char *line, size_t size, const struct link *link)
{
	char hash[SHA256_DIGEST_STRING_LENGTH];

	return size > UNHASHED_SIZE &&
	       text_equal(SHA256Data((const uint8_t *)line, size - UNHASHED_SIZE, hash),
			  link->hash);
}
