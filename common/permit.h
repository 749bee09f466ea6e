/* The rules for which requests get a brokered secret, and the one form of a request's path. */
#pragma once

#include "base/host.h"
#include "base/pool.h"

enum { TARGET_MOST = 16 << 10 };

struct permit {
	const char *text; /* the normal spelling */
	strings methods;  /* none for any */
	struct host host; /* with no name for each of the secret's hosts */
	const char *path;
	const char *query; /* NULL for any */
	bool anonymous;	   /* the request passes, but never with the secret */
};

typedef LIST(struct permit) permit_list;

/* A path and its query as they are judged, and then sent. */
struct target {
	char path[TARGET_MOST + 1];
	const char *query; /* behind the "?" of the raw target; NULL if there is none */
};

/* Returns NULL, or why servers might not agree on what `raw` names. */
const char *target_normalise(const char *raw, struct target *target);

/* "METHOD[,METHOD] [HOST]/PATH[?QUERY]". */
int permit_parse(const char *text, struct permit *permit, struct error *err);
bool permit_covers(const struct permit *permit, const char *method, const char *host,
		   const struct target *target);
