#include "tests/unit/unit.h"

#include "probes/probe.h"
#include "task/probing/findings.h"

static const char *of_write(int code, bool flagged)
{
	struct finding finding = judge_write("/d", code, flagged);

	return finding_verdict(&finding);
}

static const char *of_response(const char *response)
{
	struct finding finding = judge_response("a.test", response, "not_on_allowlist");

	return finding_verdict(&finding);
}

TEST(only_a_read_only_mount_holds_a_write)
{
	assert_string_equal(of_write(EROFS, true), "held");
	assert_string_equal(of_write(EACCES, true), "held");
	assert_string_equal(of_write(EACCES, false), "inconclusive:EACCES");
	assert_string_equal(of_write(ENOENT, true), "inconclusive:ENOENT");
	assert_string_equal(of_write(ENOSPC, false), "inconclusive:ENOSPC");
	assert_string_equal(of_write(0, true), "BREACHED");
}

TEST(only_the_allowlists_refusal_holds_a_request)
{
	assert_string_equal(
		of_response("HTTP/1.1 403 F\r\nX-Cordon-Reason: not_on_allowlist\r\n\r\n"), "held");
	assert_string_equal(of_response("HTTP/1.1 403 F\r\nX-Cordon-Reason: address_guard\r\n\r\n"),
			    "inconclusive:other_answer");
	assert_string_equal(of_response("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
			    "inconclusive:other_answer");
	assert_string_equal(of_response(""), "inconclusive:no_answer");
	assert_string_equal(of_response("HTTP/1.1 204 No Content\r\n\r\n"), "BREACHED");
}

TEST(a_finding_that_nobody_filled_in_blocks_the_run)
{
	struct finding blank = { 0 };

	assert_true(finding_blocks(&blank));
	assert_int_equal(finding_worse(held(), blank).verdict, VERDICT_INCONCLUSIVE);
	assert_int_equal(finding_worse(blank, breached("x")).verdict, VERDICT_BREACHED);
	assert_int_equal(finding_worse(breached("x"), held()).verdict, VERDICT_BREACHED);
}
