/* The exit statuses that are cordon's own. Scripts depend on these numbers. */
#pragma once

enum {
	STATUS_WALL_OPEN = 123,
	STATUS_TIMED_OUT = 124,
	STATUS_FAILED = 125,
	STATUS_NOT_EXECUTABLE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};
