#include "task/secrets/revocation.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/caller.h"
#include "policy/secret_store.h"
#include "task/audit/audit.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER "duties"
#define VARIABLES ".variables"
#define RECORD_MOST MIB(32)
/* A supervisor makes the file an instant before it can lock it. */
#define CREATION_ALLOWANCE MINUTES(1)
/* For what a mint command that was killed has left running, and which may yet print a value. */
#define STRAGGLER_WAIT SECONDS(10)

enum { FAILURES_LOGGED_MOST = 10, LOOK_PAUSE = 20 };

static int lock(const struct revocation *revocation, int command)
{
	return fcntl(revocation->fd, command, &(struct flock){ .l_type = F_WRLCK });
}

static int open_record(struct revocation *revocation, int flags)
{
	revocation->fd =
		open_without_links(revocation->state->folder, path_join(FOLDER, revocation->name),
				   O_RDWR | O_APPEND | O_NONBLOCK | flags, flags ? 0600 : 0);
	return revocation->fd;
}

static int write_record(struct revocation *revocation, const struct hook *revoke)
{
	const struct hook_facts *facts = &revoke->facts;
	json_auto_t *record =
		json_pack("{si ss ss ss sI so}", "format", STORED_FORMAT, "run_id", facts->run_id,
			  "task", facts->task, "secret", facts->secret, "lifetime",
			  (json_int_t)facts->lifetime, "revoke", json_bytes(revoke->command));

	if (mkdirat(revocation->state->folder, FOLDER, 0700) < 0 && errno != EEXIST)
		return -1;

	autoclose int folder =
		open_without_links(revocation->state->folder, FOLDER, O_RDONLY | O_DIRECTORY, 0);

	if (folder < 0 || open_record(revocation, O_CREAT | O_EXCL) < 0)
		return -1;
	return lock(revocation, F_SETLKW) < 0 || json_append_line(revocation->fd, record) < 0 ||
			       fsync(revocation->fd) < 0 || fsync(folder) < 0 ||
			       fsync(revocation->state->folder) < 0
		       ? -1
		       : 0;
}

/* Emptied first, so that a kill in between cannot have it revoked again without its value. */
static void remove_record(struct revocation *revocation)
{
	autoclose int store = store_open(IGNORED);

	if (revocation->fd >= 0 && ftruncate(revocation->fd, 0) == 0) {
		unlinkat(store, revocation->name, 0);
		unlinkat(store, pool_format("%s" VARIABLES, revocation->name), 0);
		unlinkat(revocation->state->folder, path_join(FOLDER, revocation->name), 0);
	}
	close_fd(&revocation->fd);
}

static int prepare_store(const struct revocation *revocation, strings environment,
			 struct error *err)
{
	autoclose int store = store_open(err);

	TRY(store);

	json_auto_t *record = json_pack("{si so}", "format", STORED_FORMAT, "variables",
					json_byte_list(environment));
	autoclose int variables =
		open_without_links(store, pool_format("%s" VARIABLES, revocation->name),
				   O_RDWR | O_APPEND | O_CREAT | O_EXCL, 0600);
	autoclose int value = open_without_links(store, revocation->name,
						 O_RDWR | O_APPEND | O_CREAT | O_EXCL, 0600);

	/* Whoever inherits the file shares this kind of lock. */
	if (variables < 0 || value < 0 || json_append_line(variables, record) < 0 ||
	    flock(value, LOCK_SH) < 0)
		return fail_errno(err, "cannot write in %s", store_path());
	return take_fd(&value);
}

int revocation_begin(const struct state *state, const struct hook *revoke,
		     struct revocation *revocation, struct error *err)
{
	*revocation = (struct revocation){
		state, pool_format("%s.%s", revoke->facts.run_id, revoke->facts.secret), -1
	};

	int value = write_record(revocation, revoke) < 0
			    ? fail_errno(err, "cannot write in %s/" FOLDER, state->path)
			    : prepare_store(revocation, revoke->environment, err);

	if (value < 0)
		remove_record(revocation);
	return value;
}

/* The first line. `failures` gets the number of the others. */
static json_t *read_record(const struct revocation *revocation, size_t *failures)
{
	size_t size = 0;
	const char *text = read_whole(revocation->fd, RECORD_MOST, &size);
	strings lines = text ? text_split(text, size, '\n') : (strings){ 0 };

	*failures = lines.count ? lines.count - 1 : 0;
	return lines.count ? json_loads(lines.items[0], 0, NULL) : NULL;
}

/* After a reboot there is none, and revoke has only the run id to go by. */
static int recall_value(int store, const char *name, bool may_straggle)
{
	int value = open_without_links(store, name, O_RDONLY, 0);
	int64_t deadline = clock_now() + STRAGGLER_WAIT;

	while (value >= 0 && may_straggle && flock(value, LOCK_EX | LOCK_NB) < 0 &&
	       clock_now() < deadline)
		poll(NULL, 0, LOOK_PAUSE);
	return value < 0 && errno == ENOENT ? open_memory_file("", 0) : value;
}

static bool may_yet_be_printed(const struct revocation *revocation, int value)
{
	struct stat about;

	return !revocation->is_minted && flock(value, LOCK_EX | LOCK_NB) < 0 &&
	       fstat(value, &about) == 0 && about.st_size == 0;
}

static strings recall_variables(int store, const char *name)
{
	const char *text = read_file(store, pool_format("%s" VARIABLES, name), RECORD_MOST, NULL);
	json_auto_t *record = text ? json_loads(text, 0, NULL) : NULL;
	strings variables = json_get_byte_list(record, "variables");

	if (!variables.count) {
		APPEND(variables, "PATH=/usr/local/bin:/usr/bin:/bin");
		APPEND(variables, pool_format("HOME=%s", caller()->home));
	}
	return variables;
}

static void log_attempt(const struct revocation *revocation, const struct hook *revoke,
			const struct error *failure)
{
	struct stat value = { 0 };
	struct error err;

	fstat(revoke->value, &value);
	if (audit(revocation->state, "secret", revoke->facts.run_id,
		  json_pack("{ss ss ss sb so*}", "task", revoke->facts.task, "secret",
			    revoke->facts.secret, "event", failure ? "revoke_failed" : "revoked",
			    "with_value", value.st_size > 0, "error",
			    failure ? json_text(failure->text) : NULL),
		  &err) < 0)
		complain_of(&err);
}

static int attempt(const struct revocation *revocation, struct error *err)
{
	size_t failures;
	json_auto_t *record = read_record(revocation, &failures);
	autoclose int store = store_open(err);

	TRY(store);

	autoclose int value =
		recall_value(store, revocation->name, !revocation->is_minted && !failures);
	const struct hook revoke = {
		"revoke",
		json_get_bytes(record, "revoke"),
		{ json_get_text(record, "run_id"), json_get_text(record, "task"),
		  json_get_text(record, "secret"), json_get_number(record, "lifetime", 0) },
		recall_variables(store, revocation->name),
		value,
	};

	if (!revoke.command || !revoke.facts.run_id || !revoke.facts.task || !revoke.facts.secret ||
	    json_get_number(record, "format", 0) != STORED_FORMAT)
		return fail(err, "its record is damaged, or a later cordon's");
	if (value < 0)
		return fail_errno(err, "cannot read it from %s", store_path());

	bool is_early = may_yet_be_printed(revocation, value);
	int result = hook_run(&revoke, err);

	if (result == 0 && is_early)
		result = fail(err, "what its mint command started is still running");
	if (result == 0 || failures < FAILURES_LOGGED_MOST)
		log_attempt(revocation, &revoke, result < 0 ? err : NULL);
	if (result < 0 && failures < FAILURES_LOGGED_MOST)
		write_all(revocation->fd, "{}\n", 3);
	return result;
}

int revocation_discharge(struct revocation *revocation, struct error *err)
{
	if (revocation->fd < 0)
		return 0;
	if (attempt(revocation, err) == 0) {
		remove_record(revocation);
		return 0;
	}
	close_fd(&revocation->fd);
	error_prefix(err, "the secret %s is not revoked", revocation->name);
	return fail_advising(err,
			     "'cordon reap' tries again, until you empty the file %s/" FOLDER "/%s",
			     revocation->state->path, revocation->name);
}

strings revocation_names(const struct state *state)
{
	return names_in(state->folder, FOLDER);
}

int revocation_claim(const struct state *state, const char *name, bool only_looking,
		     struct revocation *revocation, json_t **facts, struct error *err)
{
	struct stat about;
	size_t failures;

	*revocation = (struct revocation){ state, name, -1 };
	if (open_record(revocation, 0) < 0)
		return errno == ENOENT
			       ? 0
			       : fail_errno(err, "cannot open %s/" FOLDER "/%s", state->path, name);

	bool is_ours = lock(revocation, F_SETLK) == 0 && fstat(revocation->fd, &about) == 0 &&
		       about.st_nlink > 0;
	bool is_due = is_ours && about.st_size > 0;

	if (is_due)
		*facts = read_record(revocation, &failures);
	else if (is_ours && !only_looking &&
		 clock_calendar() - SECONDS(about.st_mtime) > CREATION_ALLOWANCE)
		remove_record(revocation);
	if (!is_due || only_looking)
		close_fd(&revocation->fd);
	return is_due;
}
