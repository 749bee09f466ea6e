/*
 * One command line of Docker's, on its way to cordon's words. Its flags have the syntax of Go's
 * pflag. Each row of a table says what becomes of its flag, and a flag without a row is refused, so
 * none is lost in silence.
 */
#pragma once

#include "common/json.h"
#include "task/containers/container.h"
#include "task/containers/volumes.h"
#include "task/listing.h"

struct docker_request;
struct policy_parser;

#define MANY SIZE_MAX

typedef int docker_step(struct docker_request *request, struct error *err);

/* A table ends with a row that has no names. */
struct docker_command {
	const char *names; /* with commas between them */
	const char *operands;
	const char *native; /* cordon's command, if there is one */
	const struct docker_flag *flags;
	size_t least; /* operands */
	size_t most;
	/* For a command line that ends in a command, whose flags are not Docker's to read. */
	docker_step *finish;
	docker_step *carry_out;	  /* returns the exit status; NULL to run `native` */
	bool describes_container; /* so it takes cordon's options too, and fails with 125 */
	bool takes_paths;	  /* so an operand can begin with '-' */
	bool has_tasks_status;	  /* so a 125 can be that of the task's command */
};

typedef LIST(struct docker_command) docker_command_list;

struct docker_bind {
	const char *source; /* absolute */
	const char *target;
	bool writable;
	bool creates; /* a missing source becomes a folder */
};

/* As the line had it: one of Docker's with its value, or some of the request's `words`. */
struct given_flag {
	const char *name;
	const char *value; /* NULL for one of cordon's */
	size_t first, count;
};

struct docker_request {
	const struct docker_command *command;
	const struct docker_flag *flag; /* the one that is being read */
	strings words;			/* cordon's options */
	strings operands;
	bool help;
	bool quiet;
	const char *config; /* Docker's own folder, for logins */

	/* run and exec */
	bool interactive;
	bool tty;
	bool detach;
	strings variables; /* of --env, which count over those of any file */

	/* run */
	const char *image;
	bool read_only;
	bool dry_run;
	const char *memory;
	const char *cpu_period, *cpu_quota;
	int64_t log_file_size;
	uint64_t log_files;
	strings exposed, published; /* the inner ports, as "80/tcp" */
	bool publish_all;
	const char *result;
	strings notes; /* on flags that do less than in Docker */
	LIST(struct docker_bind) binds;
	LIST(struct volume_mount) volumes;
	strings volumes_from;
	strings tmpfs; /* the destinations */
	bool has_mirror;
	const char *needs_workspace; /* one of cordon's options that does, or NULL */

	/* run, create and start: see life.h */
	LIST(struct given_flag) given;
	struct container_order order;
	bool attach;
	bool has_streams; /* -a has named some */

	/* cp and export */
	bool follows_link;
	const char *quietly; /* "true" or "false"; NULL unless the flag is given */
	const char *output;

	/* ps, inspect and rm */
	bool all;
	bool latest;
	bool untruncated;
	bool force;
	const char *format;
	strings filters;
	bool with_size;
	const char *last; /* how many */
	const char *type; /* of object */

	/* events */
	const char *since, *until;

	/* images, volumes and logins */
	struct {
		const char *platform, *input, *name, *user, *password;
		bool digests, reads_password, with_volumes;
		strings labels;
	} stored;
};

/* A switch has the value "true" or "false". */
typedef int flag_handler(struct docker_request *request, const char *value, struct error *err);

/* A table ends with a row that has no name. */
struct docker_flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch */
	flag_handler *take;	/* NULL if every value says what is so anyway */
	const char *native;	/* cordon's name for it, if that is another */
	const char *usual;	/* the value that says what a task has anyway */
	const char *refusal;	/* for any other value: why not, and what to do */
	size_t offset;		/* of a field of the request */
};

#define REQUEST_FIELD(name) .offset = offsetof(struct docker_request, name)

/* docker.c */
docker_step docker_run_native;
/* Without -i the input is empty. */
int docker_arrange_input(const struct docker_request *request, struct error *err);

/* flags.c */
flag_handler flag_pass;	       /* to cordon's option */
flag_handler flag_pass_if_set; /* the same, where an empty value stands for none */
flag_handler flag_refuse;      /* but for the usual value */
flag_handler flag_set_switch;  /* a bool */
flag_handler flag_set_text;    /* a const char * */
flag_handler flag_add_text;    /* a list of strings */

/* Adds one of cordon's options. */
void request_add(struct docker_request *request, const char *option, const char *value);
/* The last that the line gives one of Docker's flags, or NULL. */
const char *request_value(const struct docker_request *request, const char *name);
/* In any of Go's spellings. */
int flag_read_truth(const char *text, bool *truth, struct error *err);

/* Reads the words behind the name of the request's command. */
int flags_parse(struct docker_request *request, const char *const *words, struct error *err);
/* Whether the command takes the option of `cordon run` that has this name. */
bool flag_is_native(const struct docker_command *command, const char *name);
/* Whether any value of it is taken, and the name of that value or NULL. */
bool flag_is_offered(const struct docker_flag *flag);
const char *flag_value_shown(const struct docker_flag *flag);
void flags_print(const struct docker_flag *flags);

/* commands.c */
/* Docker's status for a failure of anything but `run`, and but a fault in the flags. */
enum { DOCKER_FAILED = 1 };

extern const struct docker_flag docker_no_flags[], docker_format_flags[], docker_prune_flags[];

docker_command_list docker_commands(void);
/* With `request->help` nothing else is set but the command, which is NULL for Docker's own help. */
int docker_translate(const char *const *words, struct docker_request *request, struct error *err);
/* The options and operands for cordon's command. */
strings docker_words(const struct docker_request *request);
/* Its first name, and what follows that. */
const char *docker_usage(const struct docker_command *command);
void docker_print_help(const struct docker_command *command);

/* run.c */
extern const struct docker_flag docker_run_flags[];

/* Adds what follows from all flags together, and takes the image off the operands. */
docker_step docker_run_finish;

/* exec.c */
extern const struct docker_command docker_exec_commands[];

/* process_flags.c */
flag_handler process_take_env_file, process_take_workdir;
void process_add_flags(struct docker_request *request);

/* publish.c */
flag_handler publish_take_ports, publish_take_exposed;
void publish_add_flags(struct docker_request *request);

/* resource_flags.c */
flag_handler resources_take_gpus, resources_take_log_option, resources_take_storage_option;
docker_step resources_add_flags;

/* life.c */
extern const struct docker_command docker_life_commands[];

/* life_flags.c */
flag_handler life_take_attach, life_take_restart, life_take_sig_proxy, life_take_stop_signal;

/* cp.c */
extern const struct docker_command docker_cp_commands[];

/* queries.c */
extern const struct docker_command docker_query_commands[];

/* images.c */
extern const struct docker_command docker_image_commands[];

/* login.c */
extern const struct docker_command docker_login_commands[];

/* description.c */
/* For the task's record. */
json_t *container_describe(const struct docker_request *request);

/* mounts.c */
flag_handler mounts_take_volume, mounts_take_mount, mounts_take_tmpfs;
bool mounts_have(const struct docker_request *request, const char *target);

/* volumes.c */
extern const struct docker_command docker_volume_commands[];

/* Adds the mounts of the containers that --volumes-from names. `described` is NULL for a new one.
 */
int volumes_inherit(struct docker_request *request, const json_t *described, struct error *err);
/* Those that go with `rm -v`, for volumes_release(). */
strings volumes_of_container(const struct state *state, const char *name);

/* binds.c */
/* Whether `folder` is the checkout `top`, or git tracks something in it. */
typedef bool tracking_test(const char *top, const char *folder);

struct bind_plan {
	const char *checkout; /* of the workspace, or NULL */
	strings missing;      /* folders to make before the run */
	bool is_whole;	      /* all of that checkout is mounted */
	bool guards;	      /* some bind is guarded */
};

/* Adds cordon's options for the binds to the request. */
int binds_plan(struct docker_request *request, tracking_test *is_tracked, struct bind_plan *plan,
	       struct error *err);

/* bind_setup.c */
/* Adds the binds to the request, makes their missing folders, and moves to their checkout. */
docker_step binds_prepare;
/* Once the policy is known: chooses between the folders themselves and a worktree. */
int binds_settle(struct policy_parser *parser, struct error *err);

/* template.c */
int template_fill(const char *template, const json_t *object, const char **text, struct error *err);
/* Whether it can be read, and names only fields that `sample` has. */
int template_check(const char *template, const json_t *sample, struct error *err);

/*
 * Prints a line for each of `rows`. The format can also be "json", "" or "table" (which stand for
 * `usual`), or "table " and a template. `headings` has each field's heading.
 */
int template_print_list(const char *format, const char *usual, const json_t *headings,
			const json_t *rows, struct error *err);
/* Prints the array itself for the formats "" and "json", and otherwise a line for each object. */
int template_print_details(const char *format, const json_t *objects, struct error *err);

/* events.c */
extern const struct docker_command docker_event_commands[];

/* times.c */
/* How long before `now`, Unix seconds, or a date, which is local unless it has a zone. */
bool docker_read_time(const char *text, int64_t now, int64_t *time);
int docker_take_time(const char *text, int64_t *time, struct error *err);
int flag_pass_time(struct docker_request *request, const char *value, struct error *err);

/* system.c */
extern const struct docker_command docker_system_commands[];

/* container.c; the rest is in container.h */
/* Its run id will do as well. */
bool container_has_id(const struct task_row *task, const char *id);
