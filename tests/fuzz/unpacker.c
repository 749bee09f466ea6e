/* The news of an unpacker that a layer has taken over. */
#include "tests/fuzz/fuzz.h"

#include "store/images/protocol.h"
#include "store/images/unpacker.h"

static void fuzz(struct slice input)
{
	struct unpacker unpacker = UNPACKER_NONE;
	struct unpacker_news news;
	autoclose int sender = -1;
	struct error err;
	int64_t bytes;

	assert(channel_open(&sender, &unpacker.news) == 0);
	for (int i = 0; i < 3 && read_message(&input, &news, sizeof news); i++)
		assert(channel_send(sender, &news, sizeof news) == 0);
	/* Without last words, the unpacker would be killed and waited for. */
	news = (struct unpacker_news){ NEWS_DONE };
	assert(channel_send(sender, &news, sizeof news) == 0);
	if (unpacker_finish(&unpacker, &bytes, &err) < 0)
		assert(err.status == STATUS_FAILED && memchr(err.text, '\0', sizeof err.text));
	else
		assert(bytes >= 0 && bytes < INT64_MAX / 100000);
	unpacker_end(&unpacker);
}
