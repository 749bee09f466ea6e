/* What the unpacker tells cordon. If cordon is gone, the unpacker ends. */
#include "helpers/unpack/unpack.h"

#include "base/files.h"

#include <limits.h>
#include <unistd.h>

static int64_t expected;
static int64_t done;

void news_send(enum news_kind kind, int64_t number, const struct error *trouble)
{
	struct unpacker_news news = { kind, number };

	_Static_assert(sizeof news <= PIPE_BUF, "news must arrive whole");
	if (trouble)
		news.trouble = *trouble;
	if (write_all(UNPACKER_NEWS_FD, &news, sizeof news) < 0)
		_exit(STATUS_FAILED);
}

void news_expect(int64_t bytes)
{
	expected = bytes;
	done = 0;
}

void news_advance(int64_t bytes)
{
	int64_t before = done;

	done += bytes;
	if (expected > 0 && done * 100 / expected != before * 100 / expected)
		news_send(NEWS_PERCENT, done * 100 / expected, NULL);
}
