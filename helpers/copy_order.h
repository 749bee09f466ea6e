/*
 * Between cordon and the two ends of a `docker cp`, each a cordon-unpack. One packs a tree into a
 * tar stream, and the other extracts that. Each is shut in before it touches a file: into the
 * mounts of a container, or into one folder of the host. So no link can lead either anywhere else.
 */
#pragma once

#include "base/pool.h"
#include "common/flagged.h"

#include <stdbool.h>
#include <stdint.h>

/* Its one argument. */
#define COPIER_WORD "--copy"

enum {
	COPIER_STREAM_FD = 0, /* which it reads or writes */
	COPIER_REPORT_FD = 1,
	COPIER_ORDER_FD = 3,
	COPIER_PLACE_FD = 4,
};

/* What COPIER_PLACE_FD is, and so what "/" will be. */
enum copy_place {
	PLACE_HOST,	 /* a folder */
	PLACE_CONTAINER, /* a mount namespace */
	PLACE_BARE_ROOT, /* the same, of which only the root and `home` are shown */
};

struct copy_order {
	enum copy_place place;
	bool packs;
	const char *path; /* absolute, and with the "/" or "/." at its end that the user wrote */
	const char *home; /* or NULL */

	/* For packing. */
	const char *name; /* of the top in the stream; "." for its entries, and "" for no prefix */
	bool follows;	  /* a link at `path` */
	bool is_for_host;
	strings withheld;	 /* sorted, each as `name`/... */
	const char *landing;	 /* of the top, within a guarded folder of the host; or NULL */
	struct flag_rules rules; /* of that folder */

	/* For extracting. */
	strings read_only;    /* mounts that are to be made so */
	bool is_users_stream; /* which may be compressed, and has any number of tops */
};

enum { LEFT_OUT_NAMED_MOST = 10 };

struct copy_report {
	int64_t bytes; /* of the stream */
	int64_t left_out;
	char left_out_names[LEFT_OUT_NAMED_MOST][256];
	struct error trouble; /* its status is 0 if there was none */
};

/* Returns a sealed file, or -1. */
int copy_order_write(struct copy_order *order, struct error *err);
int copy_order_read(int fd, struct copy_order *order, struct error *err);

/* Whether a path ends in "/" or "/.", which says that it is a folder's. */
bool copy_path_wants_folder(const char *path);
/* path_tidy() that keeps that end. */
const char *copy_path_tidy(const char *path, const char *base);
/* What the copy of such a path is called in a folder: "." if only its entries go there. */
const char *copy_path_name(const char *path);
