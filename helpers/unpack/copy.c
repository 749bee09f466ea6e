#include "helpers/unpack/copy.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "helpers/unpack/unpack.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int copy_count(struct copy_tally *tally, const char *name, int64_t size, struct error *err)
{
	if (++tally->entries > ENTRIES_MOST)
		return fail(err, "the copy has more than the limit of %d entries", ENTRIES_MOST);
	if (strlen(name) >= PATH_MAX || path_depth(name) > DEPTH_MOST)
		return fail(err, "%.300s is over the limit of %d bytes a path, or %d folders", name,
			    PATH_MAX - 1, DEPTH_MOST);
	if (size < 0 || size > GIB(UNPACKED_GIB_MOST) - tally->bytes)
		return fail(err, "with %.300s the copy is over the limit of %d GiB", name,
			    UNPACKED_GIB_MOST);
	tally->bytes += size;
	return 0;
}

void copy_leave_out(struct copy_report *report, const char *name, const char *why)
{
	if (report->left_out < LEFT_OUT_NAMED_MOST)
		snprintf(report->left_out_names[report->left_out], sizeof *report->left_out_names,
			 "%.150s (%s)", name, why);
	report->left_out++;
}

int copy_fail_to_find(const char *path, struct error *err)
{
	if (errno == ENOTDIR)
		return fail(err, "%.1000s: not a directory", path);
	if (errno != ENOENT)
		return fail_errno(err, "cannot look at %.1000s", path);
	error_set(err, STATUS_FAILED, 0, "Could not find the file %.1000s", path);
	err->code = ENOENT;
	return -1;
}

static void give_up(int number)
{
	copy_drop_draft();
	_exit(STATUS_SIGNAL_BASE + number);
}

static int copy(struct copy_report *report, struct error *err)
{
	struct copy_order order = { 0 };
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	signal(SIGPIPE, SIG_IGN);
	TRY(copy_order_read(COPIER_ORDER_FD, &order, err));
	if (confine_copier(&order, COPIER_PLACE_FD, err) < 0) {
		/* Or it could pass for a path that is missing. */
		err->code = 0;
		return -1;
	}
	return (order.packs ? copy_pack : copy_extract)(&order, COPIER_STREAM_FD, report, err);
}

int copy_main(void)
{
	static struct copy_report report;
	struct error err = { 0 };

	if (copy(&report, &err) < 0)
		report.trouble = err;
	copy_drop_draft();
	return write_all(COPIER_REPORT_FD, &report, sizeof report) < 0 ? STATUS_FAILED : 0;
}
