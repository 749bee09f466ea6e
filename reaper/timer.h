/* The timer that runs `cordon reap` for this state folder: systemd's, or else cron's. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct reap_job {
	const char *name; /* of the units, and the mark on the line in the crontab */
	const char *program;
	const char *state;
	const char *search_path; /* for git */
};

/* Both can be repeated. */
int timer_install(struct error *err);
int timer_uninstall(struct error *err);

enum timer_state {
	TIMER_MISSING,
	TIMER_FOR_ANOTHER, /* it runs another copy of cordon, or one that has moved */
	TIMER_STOPPED,
	TIMER_RUNNING,
	TIMER_IN_CRONTAB, /* nothing tells whether cron itself runs */
};

/* Only looks. */
enum timer_state timer_find(void);

const char *timer_unit_text(void);
const char *timer_service_text(const struct reap_job *job);
/* `table` without the job's line, and with a new one if `wanted`. */
const char *timer_crontab_text(const struct reap_job *job, const char *table, bool wanted);
