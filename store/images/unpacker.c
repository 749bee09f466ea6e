#include "store/images/unpacker.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/version.h"
#include "common/program.h"
#include "common/progress.h"
#include "store/images/digest.h"
#include "store/images/protocol.h"

#include <signal.h>

#define DESCRIPTION_MOST MIB(24)
/* Sizes are only shown, but they are added up. */
#define ROOT_MOST (INT64_C(1) << 44)

static int explain_end(struct unpacker *unpacker, struct error *err)
{
	kill(unpacker->pid, SIGKILL);

	int status = process_wait(unpacker->pid);
	const char *complaint = program_complaint(unpacker->errors);

	unpacker->pid = 0;
	return fail(err, UNPACKER_PROGRAM " ended with status %d%s%s", status,
		    complaint[0] ? ": " : "", complaint);
}

static int pass_on(const struct error *trouble, struct error *err)
{
	error_set(err, STATUS_FAILED, 0, "%.*s", (int)sizeof trouble->text - 1, trouble->text);
	if (trouble->code == ENOSPC || trouble->code == EDQUOT)
		return fail_advising(err, "'cordon image prune' makes room in the state folder");
	return -1;
}

static int await_news(struct unpacker *unpacker, enum news_kind kind, struct unpacker_news *news,
		      struct error *err)
{
	for (;;) {
		int ready = progress_wait(unpacker->news, NO_DEADLINE);

		if (ready < 0)
			return fail_errno(err, "cannot wait for " UNPACKER_PROGRAM);
		TRY(signals_check(err));
		if (!ready)
			continue;
		if (read(unpacker->news, news, sizeof *news) != (ssize_t)sizeof *news)
			return explain_end(unpacker, err);
		if (news->kind == kind)
			return 0;
		if (news->kind != NEWS_PERCENT)
			return pass_on(&news->trouble, err);
		progress_percent((int)(news->number % 101));
	}
}

static int start_unpacker(const struct unpack_order *order, struct unpacker *unpacker,
			  struct error *err)
{
	const char *program = program_beside(UNPACKER_PROGRAM, err);
	const char *arguments[ORDER_END + 1] = {
		UNPACKER_PROGRAM,
		[ORDER_RUNNER] = RUNNER,
		[ORDER_FORM] = order->form,
		[ORDER_SOURCE] = order->source,
		[ORDER_TAG] = order->tag ? order->tag : "",
		[ORDER_PLATFORM] = order->platform,
		[ORDER_ROOT] = order->root,
	};
	int ends[2];

	if (!program)
		return -1;
	if (access(program, X_OK) < 0) {
		error_set(err, STATUS_FAILED, errno, "cannot run %s", program);
		return fail_advising(err, "install it beside cordon");
	}
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start " UNPACKER_PROGRAM);

	autoclose int its_end = ends[1];

	unpacker->news = ends[0];
	if ((unpacker->description = open_memory_file("", 0)) < 0 ||
	    (unpacker->errors = open_memory_file("", 0)) < 0)
		return fail_errno(err, "cannot start " UNPACKER_PROGRAM);

	struct spawn start = {
		.file = program,
		.arguments = arguments,
		DESCRIPTORS([UNPACKER_DESCRIPTION_FD] = unpacker->description,
			    [UNPACKER_NEWS_FD] = its_end, [STDERR_FILENO] = unpacker->errors),
		.is_quoted = true,
		.death_signal = SIGKILL,
	};

	unpacker->pid = spawn(&start, err);
	return unpacker->pid < 0 ? -1 : 0;
}

int unpacker_start(const struct unpack_order *order, struct unpacker *unpacker,
		   json_t **description, struct error *err)
{
	struct unpacker_news news;

	TRY(start_unpacker(order, unpacker, err));
	TRY(await_news(unpacker, NEWS_DESCRIBED, &news, err));

	const char *text = read_whole(unpacker->description, DESCRIPTION_MOST, NULL);

	*description = text ? json_loads(text, 0, NULL) : NULL;
	if (!digest_is_valid(json_peek_text(*description, "digest")))
		return fail(err, UNPACKER_PROGRAM " did not describe the image");
	return 0;
}

int unpacker_finish(struct unpacker *unpacker, int64_t *bytes, struct error *err)
{
	struct unpacker_news news;

	TRY(await_news(unpacker, NEWS_DONE, &news, err));
	/* Nothing may still have a hand in the root when it goes into the store. */
	process_end(&unpacker->pid);
	*bytes = news.number < 0 || news.number > ROOT_MOST ? 0 : news.number;
	return 0;
}

void unpacker_end(struct unpacker *unpacker)
{
	process_end(&unpacker->pid);
	close_fd(&unpacker->news);
	close_fd(&unpacker->description);
	close_fd(&unpacker->errors);
}
