/* A batch, and what its two runners share: batch.c on this machine, on_slurm.c on a cluster. */
#pragma once

#include "cli/batch/file.h"
#include "cli/batch/ledger.h"
#include "common/json.h"
#include "task/outcome.h"

/* Each job takes two descriptors, of the 1,024 that most users have. */
enum { JOBS_MOST = 500 };

struct worker {
	const struct batch_line *line;
	const char *name;
	pid_t pid; /* 0 for a free place */
	int report;
	int handle;
};

struct batch {
	struct policy_parser parser;
	const char *const *words; /* of the command line */
	size_t jobs;		  /* 0 if -j was not given */
	bool again;
	bool slurm;
	strings sbatch;
	struct state state;
	struct batch_file file;
	struct batch_ledger ledger;
	LIST(struct batch_line) queue;
	size_t inherited; /* the first so many of the queue were left running by an earlier run */
	size_t next;
	struct worker workers[JOBS_MOST];
	size_t running;
	size_t done;
	size_t failed;
	const struct task_outcome *unstarted; /* of the last task whose command never ran */
	int halt;			      /* the exit status, once nothing more is to start */
	bool leaves;
};

/* Reads the policy's layers and the command line. */
int batch_parse(struct batch *batch, const char *const *words, const char **path,
		struct error *err);
/* Runs the queue on this machine. */
void batch_run_here(struct batch *batch);
int batch_run_in_slurm(struct batch *batch, struct error *err);

/* The line's own name, or a new one. */
const char *batch_name_for(const struct batch_line *line);
/* Counts the result, and prints it. */
void batch_tell(struct batch *batch, const struct batch_line *line,
		const struct task_outcome *result);
void batch_halt(struct batch *batch, int status, const char *reason);
void batch_show_progress(const struct batch *batch, bool is_news);

/* worker.c */
struct batch_job {
	const struct batch_file *file;
	const struct batch_line *line;
	const struct policy_parser *parser; /* the batch's own */
	const struct batch_ledger *ledger;
	const char *name;
	bool may_exist;
};

/* For a task whose worker is gone: saves its work, and returns its result; NULL if it never ran. */
struct task_outcome *batch_recover(const struct batch_job *job, const struct state *state,
				   bool remove);
/* Writes the outcome to `report`, as the ledger has it. */
_Noreturn void batch_work(const struct batch_job *job, int report);

/* element.c */
int element_order(const struct batch *batch, const struct batch_line *line, const char *element,
		  struct error *err);
/*
 * Once Slurm is done with it. If it was killed, or its node has failed, its work is saved from
 * here. Returns 1 and the result; or 0 while one of its processes is still at work.
 */
int element_collect(const struct batch *batch, const struct batch_line *line, const char *element,
		    struct task_outcome **result, struct error *err);
void element_forget(const struct batch *batch, const char *element);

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
