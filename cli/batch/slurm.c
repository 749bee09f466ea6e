/*
 * Slurm's own programs: sbatch, squeue and scancel. An array is known by its name, which is
 * chosen, and so can be written down, before it is submitted.
 */
#include "cli/batch/batch.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "common/search_path.h"

#include <stdio.h>

#define KEPT "CORDON_KEPT_"
#define ANSWER_WAIT MINUTES(2)

/* Without the user's defaults for squeue and scancel, which would hide elements from them. */
static struct program client(const char *const *arguments)
{
	static strings variables;

	if (!variables.count)
		for (char **each = environ; *each; each++)
			if (!text_after(*each, "SQUEUE_") && !text_after(*each, "SCANCEL_"))
				APPEND(variables, *each);
	return (struct program){ arguments, variables.items, .time_limit = ANSWER_WAIT };
}

const char *slurm_element_name(const char *array, size_t index)
{
	return pool_format("%s_%zu", array, index);
}

static strings sbatch_words(const struct slurm_array *array)
{
	strings excluded = CONCAT(array->excluded.items);
	strings words = CONCAT(ARGUMENTS("sbatch"));

	/* Of an option that is given twice the last counts, so ours come behind the user's. */
	FOR_EACH (option, array->options)
		if (text_after(*option, "--exclude="))
			APPEND(excluded, text_after(*option, "--exclude="));
		else
			APPEND(words, *option);
	/* Slurm's own requeueing would run a command twice. */
	strings_extend(&words, ARGUMENTS("--no-requeue", "--parsable", "--output=%x_%a.log",
					 "--error=%x_%a.log"));
	APPEND(words, pool_format("--job-name=%s", array->name));
	APPEND(words, pool_format("--chdir=%s", array->folder));
	APPEND(words, pool_format("--array=0-%zu%s", array->size - 1,
				  array->at_once ? pool_format("%%%zu", array->at_once) : ""));
	if (excluded.count)
		APPEND(words, pool_format("--exclude=%s", text_join(excluded, ",")));
	return CONCAT(words.items, ARGUMENTS("/dev/stdin"), array->command);
}

/*
 * sbatch gets no search path that leads into a workspace, and passes its variables on to the job.
 * The tasks need the caller's, so those travel under other names, and the script puts them back.
 * It is the only shell text: the command reaches it as arguments.
 */
static struct program with_job_script(struct program sbatch)
{
	strings variables = CONCAT(sbatch.environment);
	strings lines = { 0 };

	APPEND(lines, "#!/bin/sh");
	for (const char *const *name = search_path_variables; *name; name++) {
		const char *kept = pool_format(KEPT "%s", *name);

		if (!getenv(*name))
			continue;
		APPEND(variables, pool_format("%s=%s", kept, getenv(*name)));
		APPEND(lines, pool_format("[ -z \"${%s+set}\" ] || export %s=\"$%s\"; unset %s",
					  kept, *name, kept, kept));
	}
	APPEND(lines, "exec \"$@\"\n");
	sbatch.environment = variables.items;
	return program_given(sbatch, text_join(lines, "\n"));
}

int slurm_submit(const struct slurm_array *array, struct error *err)
{
	struct program sbatch = with_job_script(client(sbatch_words(array).items));
	struct program_result result;

	TRY(program_run(sbatch, &result, err));
	if (!text_made_of(pool_slice(result.output, strcspn(result.output, ";\n")), TEXT_DIGITS))
		return fail(err, "sbatch named no job; it says: %s", result.complaint);
	say("submitted %s as the job array %s", text_counted((int64_t)array->size, "task"),
	    text_trim(result.output));
	return 0;
}

/* The answer stays out of the pool, as this is asked for days on end. */
int slurm_list(strings arrays, json_t *queue, struct error *err)
{
	const char *const *words =
		ARGUMENTS("squeue", "--all", "--array", "--noheader", "--format=%j_%K %t",
			  pool_format("--name=%s", text_join(arrays, ",")));
	FILE *lines;
	char element[128];
	char state[8];

	TRY(program_stream(client(words), &lines, err));
	while (fscanf(lines, "%127s %7s", element, state) == 2)
		json_object_set_new(queue, element, json_boolean(text_equal(state, "PD")));
	fclose(lines);
	return 0;
}

int slurm_cancel(strings arrays, bool only_pending, struct error *err)
{
	FOR_EACH (name, arrays) {
		const char *const *words =
			ARGUMENTS("scancel", "--quiet", pool_format("--name=%s", *name),
				  only_pending ? "--state=PENDING" : NULL);

		TRY(program_run(client(words), NULL, err));
	}
	return 0;
}
