/* How much of the disk some trees take, as du counts it: in blocks, and each file once. */
#pragma once

#include "common/json.h"

#include <stdint.h>

struct meter {
	/* A file then counts only with its last name, since deleting fewer frees nothing. */
	bool of_freed;
	json_t *links; /* how often each file with several names has been met */
};

#define autoendmeter __attribute__((cleanup(meter_end)))

/* The bytes that `name` adds. It follows no link, and passes over what it cannot read. */
int64_t meter_add(struct meter *meter, int folder, const char *name);
void meter_end(struct meter *meter);
