#include "tests/unit/unit.h"

#include "base/url.h"
#include "task/audit/chain.h"

#include <stdlib.h>

static const char *extended(struct link *link, const char *text, bool opens_file)
{
	json_auto_t *record = json_pack("{ss}", "text", text);
	char *line = chain_extend(link, record, opens_file);
	const char *copy = text_trim(pool_copy(line));

	free(line);
	return copy;
}

TEST(a_line_of_the_chain_reads_back_and_no_byte_of_it_can_change)
{
	struct link head = chain_start();
	struct link first;
	struct link second;
	const char *one = extended(&head, "a", true);
	char *two = pool_copy(extended(&head, "\",\"first\":true", false));
	size_t size = strlen(two);

	assert_true(chain_read(one, strlen(one), &first) && first.opens_file);
	assert_true(chain_read(two, size, &second) && !second.opens_file);
	assert_int_equal(second.number, 2);
	assert_string_equal(second.previous, first.hash);
	assert_true(chain_is_intact(two, size, &second));
	for (size_t i = 0; i < size; i++) {
		assert_false(chain_read(two, i, &second));
		two[i] ^= 1;
		assert_false(chain_read(two, size, &second) && chain_is_intact(two, size, &second));
		two[i] ^= 1;
	}
}

TEST(a_url_gives_its_parts_and_never_shows_its_password)
{
	static const char *const bad[] = {
		"a.test",	   "ftp://a.test",	"http://",
		"http://a.test:0", "http://a.test/a b", "http://u:hunter2@a.test/\r\n"
	};
	struct error err;
	struct url url;

	assert_int_equal(url_parse("HTTPS://user:p%40ss@[::1]/in/", &url, &err), 0);
	assert_string_equal(url.text, "https://[::1]:443/in");
	assert_string_equal(url_authorization(&url), "Proxy-Authorization: Basic dXNlcjpwQHNz\r\n");
	assert_int_equal(url_parse("http://a@h.test", &url, &err), 0);
	assert_string_equal(url_authorization(&url), "Proxy-Authorization: Basic YTo=\r\n");
	for (size_t i = 0; i < COUNT(bad); i++) {
		assert_int_equal(url_parse(bad[i], &url, &err), -1);
		assert_null(strstr(err.text, "hunter2"));
	}
}
