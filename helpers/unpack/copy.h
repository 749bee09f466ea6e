/* cordon-unpack as one end of a `docker cp`: see helpers/copy_order.h. */
#pragma once

#include "helpers/copy_order.h"

/* What a copy has had so far of the limits in unpack.h, which are those of an image. */
struct copy_tally {
	int64_t entries;
	int64_t bytes;
};

/* Returns the exit status. */
int copy_main(void);

/* confine.c. Afterwards "/" is the order's place, and the process can name nothing else. */
int confine_copier(const struct copy_order *order, int place, struct error *err);

/* Counts one entry, of `size` bytes. */
int copy_count(struct copy_tally *tally, const char *name, int64_t size, struct error *err);
void copy_leave_out(struct copy_report *report, const char *name, const char *why);
/* For a `path` that could not be looked at. The error's code is ENOENT if it is not there. */
int copy_fail_to_find(const char *path, struct error *err);

int copy_pack(const struct copy_order *order, int stream, struct copy_report *report,
	      struct error *err);
int copy_extract(const struct copy_order *order, int stream, struct copy_report *report,
		 struct error *err);
/* Removes the file that is half written. It is safe in a signal handler. */
void copy_drop_draft(void);
