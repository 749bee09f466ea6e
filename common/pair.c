#include "common/pair.h"

#include "base/text.h"

#define BLANKS " \t"

static const char *quote(const char *word)
{
	if (word[0] && !strpbrk(word, BLANKS "\"'#;"))
		return word;

	char *inside = pool_zeroed(2 * strlen(word) + 1);

	for (char *end = inside; *word; *end++ = *word++)
		if (*word == '"')
			*end++ = '"';
	return pool_format("\"%s\"", inside);
}

const char *pair_format(const char *first, const char *second)
{
	return pool_format("%s %s", quote(first), quote(second));
}

static int read_quoted(const char **text, strings *words, struct error *err)
{
	const char mark = **text;
	const char *at = *text + 1;
	char *word = pool_zeroed(strlen(at) + 1);

	for (char *end = word; *at != mark || *++at == mark; *end++ = *at++)
		if (!*at)
			return fail(err, "the quote is not closed on this line");
	if (*at && !strchr(BLANKS "#;", *at))
		return fail(err, "there is text behind the closing quote");
	APPEND(*words, word);
	*text = at;
	return 0;
}

/* It stops at three, which is one too many. */
static int read_words(const char *text, strings *words, struct error *err)
{
	*words = (strings){ 0 };
	while (*(text += strspn(text, BLANKS)) && !strchr("#;", *text) && words->count < 3) {
		if (*text == '"' || *text == '\'') {
			TRY(read_quoted(&text, words, err));
			continue;
		}
		APPEND(*words, pool_slice(text, strcspn(text, BLANKS)));
		text += strcspn(text, BLANKS);
	}
	return 0;
}

int pair_parse(const char *text, struct pair *pair, struct error *err)
{
	strings words;

	TRY(read_words(text, &words, err));
	/* Any other key's value may be in quotes as a whole. */
	if (words.count == 1)
		TRY(read_words(words.items[0], &words, err));
	if (words.count != 2)
		return fail(err,
			    "write two values with a space between them, and quotes around one "
			    "that is empty or has spaces");
	*pair = (struct pair){ words.items[0], words.items[1] };
	return 0;
}
