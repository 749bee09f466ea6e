/* The options of a run that shape no wall. They are neither hashed nor shown to the planner. */
#pragma once

#include "common/json.h"
#include "common/options.h"
#include "store/images/image.h"

enum { GRACE_DEFAULT = -2 };

struct invocation {
	struct command_line line;
	const char *name;		 /* NULL for the run id */
	const char *from;		 /* NULL for HEAD */
	const char *resume;		 /* the task to go on in, or NULL for a new one */
	const char *snapshot;		 /* to start from, or NULL */
	const char *fork;		 /* the task to start from, or NULL */
	const struct setup_order *setup; /* if the run is a set-up (task/snapshots/setup.h) */
	enum pull pull;
	const char *entrypoint; /* NULL for the image's own; "" for none */
	bool remove;
	bool quiet;
	enum tristate terminal;
	bool detach;
	bool interactive;
	int64_t log_size;	 /* bytes */
	int64_t keep;		 /* milliseconds; 0 for no bound */
	int64_t stop_grace;	 /* milliseconds; -1 for never, or GRACE_DEFAULT */
	strings labels;		 /* KEY=VALUE; the last of a key counts */
	const char *name_file;	 /* of --cidfile, or NULL */
	const char *policy_file; /* the last --policy, or NULL */
	const char *on_drain;
	const char *on_refuse;
	strings drill_scripts;
	json_t *container; /* as the task's record is to have it; NULL but for `cordon docker` */
	const struct container_order *order; /* likewise: see task/containers/container.h */
	json_t *repeat; /* see cli/repeat.h; NULL leaves a resumed task the one that it has */
};
