/*
 * Slurm's own programs: sbatch, squeue and scancel. An array is known by its name, which is
 * chosen, and so can be written down, before it is submitted.
 */
#pragma once

#include "common/json.h"

/* What Slurm's default MaxArraySize allows. */
enum { SLURM_ARRAY_MOST = 1000 };

struct slurm_array {
	const char *name;
	size_t size;
	size_t at_once;	    /* 0 for no limit */
	strings options;    /* the user's, for sbatch */
	strings excluded;   /* nodes */
	const char *folder; /* where each element starts, and leaves ELEMENT.log */
	const char *const *command;
};

/* ARRAY_INDEX, by which an element is known. */
const char *slurm_element_name(const char *array, size_t index);
int slurm_submit(const struct slurm_array *array, struct error *err);
/* Gives `queue` a key for each element that has not ended, with whether it is still to start. */
int slurm_list(strings arrays, json_t *queue, struct error *err);
int slurm_cancel(strings arrays, bool only_pending, struct error *err);
