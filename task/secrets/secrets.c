#include "task/secrets/secrets.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/search_path.h"
#include "launcher/delivery.h"
#include "policy/plan/environment.h"
#include "task/audit/audit.h"
#include "task/run.h"

#define LIFETIME_WITHOUT_TIMEOUT HOURS(4)
/* The kernel takes at most 6 MiB. */
#define ARGUMENTS_MOST MIB(8)
#define PATH_ENDS ":;, \t\"'"

static void wipe(const char *text)
{
	if (text)
		memset((char *)text, 'x', strlen(text));
}

/* What -e and --setenv have under that name. The host's other users can read the command line. */
static void wipe_settings(const struct run *run, const char *name)
{
	const char *start = pool_format("%s=", name);

	FOR_EACH (variable, run->policy.variables)
		wipe(text_after(*variable, start));
	FOR_EACH (given, run->invocation.line.given)
		if (given->second && text_equal(given->option->name, "setenv") &&
		    text_equal(given->value, name))
			wipe(given->second);
}

/* Refuses a run in which a brokered value stands anywhere else on it. */
static int check_is_absent(const struct run *run, const struct secret_value *value,
			   struct error *err)
{
	const char *name = value->secret->name;
	size_t size;
	const char *shown = read_file(AT_FDCWD, "/proc/self/cmdline", ARGUMENTS_MOST, &size);

	if (!shown)
		return fail_errno(err, "cannot read /proc/self/cmdline");

	strings words = text_split(shown, size, '\0');

	strings_extend(&words, run->command);
	FOR_EACH (variable, run->policy.variables)
		if (strstr(*variable, value->bytes))
			return fail(
				err,
				"the value of the secret %s is in the variable %.*s; drop that, "
				"or set it from $%s inside",
				name, (int)strcspn(*variable, "="), *variable, name);
	FOR_EACH (word, words)
		if (strstr(*word, value->bytes))
			return fail(err,
				    "the value of the secret %s is on the command line; put $%s in "
				    "single quotes, for a shell inside to expand",
				    name, name);
	return 0;
}

/* A profile's key never stops a run: where else it stands, the user has put it. */
static int check_is_kept_out(const struct run *run, struct secret_value *value, struct error *err)
{
	if (value_is_dummy(value) || check_is_absent(run, value, err) == 0)
		return 0;
	if (!value->secret->is_passive)
		return -1;
	value->is_given_too = true;
	say("%s", err->text);
	return 0;
}

int secrets_fetch(struct run *run, struct error *err)
{
	secret_values *values = &run->secrets.values;

	TRY(values_make(secrets_in_effect(&run->policy), values, err));
	/* `docker create` needs them, to keep them out of what it stores. */
	if (run->purpose == RUN_PREVIEW &&
	    !(run->invocation.order && run->invocation.order->only_creates))
		return 0;
	if (values->count < run->policy.secrets.chosen.count)
		say("with --network none, a secret for the broker has no effect");
	FOR_EACH (value, *values)
		if (!value->secret->mint && value_fetch(value, err) < 0 && run->purpose == RUN_TASK)
			return fail_within(err, "the secret %s", value->secret->name);
	FOR_EACH (value, *values)
		if (value->placeholder)
			value_wipe_variable(value);
	/* None of them is passed on, whatever its delivery. */
	FOR_EACH (name, run->policy.secrets.chosen)
		wipe_settings(run, *name);
	FOR_EACH (value, *values)
		if (value->placeholder && value->size)
			TRY(check_is_kept_out(run, value, err));
	return 0;
}

/* A cover is a mount, and falls off a file that the host replaces. */
static void warn_of_rotation(const struct run *run, const struct secret *secret)
{
	const char *file = secret->file ? path_resolve(secret->file) : NULL;

	if (file && mount_plan_locate(&run->plan.mounts, path_parent(file)).count)
		say("the task can see %s, and so would see a new %s put there while it runs; "
		    "keep that in your home, or --hide its folder",
		    path_parent(file), path_name(file));
}

void secrets_aim(struct run *run)
{
	struct probe_targets *targets = &run->witnesses.targets;

	FOR_EACH (value, run->secrets.values)
		if (value->placeholder && value->size && !value_is_dummy(value) &&
		    !value->is_given_too)
			APPEND(targets->fingerprints,
			       fingerprint_of(value->secret->name, value->bytes, value->size));
	FOR_EACH (value, run->secrets.values)
		if (value->placeholder)
			warn_of_rotation(run, value->secret);
	run->secrets.brokerage.probe_path = targets->unpermitted_path;
}

/* As PYTHONPATH, BASH_ENV or NODE_OPTIONS would, to have the task's code run on the host. */
static bool leads_into(const char *variable, strings folders)
{
	for (const char *at = variable; (at = strchr(at, '/')); at += strcspn(at, PATH_ENDS)) {
		const char *path = pool_slice(at, strcspn(at, PATH_ENDS));
		const char *real = path_resolve(path);

		if (path_within_any(path_tidy(path, "/"), folders) ||
		    (real && path_within_any(real, folders)))
			return true;
	}
	FOR_EACH (folder, folders)
		if (strpbrk(*folder, PATH_ENDS) && strstr(variable, *folder))
			return true;
	return false;
}

/* The caller's, without what names a folder that a task may have written to. */
static strings hook_environment(const struct run *run)
{
	strings variables = { 0 };
	strings writable = { 0 };

	if (workspace_top(run->workspace))
		APPEND(writable, workspace_top(run->workspace));
	FOR_EACH (grant, run->policy.grants)
		if (grant->writable)
			APPEND(writable, grant->source);
	for (char **variable = environ; *variable; variable++)
		if (text_after(*variable, "HOME=") || !leads_into(*variable, writable))
			APPEND(variables, *variable);
	environment_set(&variables,
			pool_format("PATH=%s", search_path_folders(caller()->search_path, NULL)));
	return variables;
}

static int log_secret(const struct run *run, const char *name, const char *event, json_t *more,
		      struct error *err)
{
	json_t *fields =
		json_pack("{ss ss ss}", "task", run->task.name, "secret", name, "event", event);

	json_object_update_new(fields, more);
	return audit(&run->state, "secret", run->id, fields, err);
}

/* The probes could not look for a value that did not exist yet. */
static int check_is_fresh(const struct run *run, const struct secret_value *value,
			  struct error *err)
{
	FOR_EACH (variable, run->plan.environment)
		if (value->placeholder && strstr(*variable, value->bytes))
			return fail(err,
				    "what mint printed is in the task's variable %.*s; drop the "
				    "option that passes that on",
				    (int)strcspn(*variable, "="), *variable);
	return 0;
}

static int mint(struct run *run, struct secret_value *value, struct error *err)
{
	const struct secret *secret = value->secret;
	int64_t lifetime = secret->lifetime ? secret->lifetime
			   : run->timeout   ? run->timeout
					    : LIFETIME_WITHOUT_TIMEOUT;
	struct hook hook = { "revoke",
			     secret->revoke,
			     { run->id, run->task.name, secret->name, (lifetime + 999) / 1000 },
			     hook_environment(run) };
	struct revocation revocation = { .fd = -1 };
	autoclose int output = secret->revoke
				       ? revocation_begin(&run->state, &hook, &revocation, err)
				       : open_memory_file("", 0);

	if (output < 0)
		return secret->revoke ? -1 : fail_errno(err, "cannot make a file in memory");
	hook.key = "mint";
	hook.command = secret->mint;
	hook.value = output;
	revocation.is_minted = hook_run(&hook, err) == 0;
	APPEND(run->secrets.revocations, revocation);
	if (!revocation.is_minted)
		return -1;
	TRY(log_secret(run, secret->name, "minted",
		       json_pack("{sI}", "lifetime_s", (json_int_t)hook.facts.lifetime), err));
	TRY(value_read(value, output, "what mint printed", err));
	return check_is_fresh(run, value, err);
}

int secrets_issue(struct run *run, struct error *err)
{
	FOR_EACH (value, run->secrets.values)
		if (value->secret->mint && mint(run, value, err) < 0)
			return fail_within(err, "the secret %s", value->secret->name);
	return brokerage_give_values(&run->secrets.brokerage, err);
}

void secrets_withdraw(struct run *run)
{
	struct error err;

	brokerage_stop(&run->secrets.brokerage);
	FOR_EACH (revocation, run->secrets.revocations)
		if (revocation_discharge(revocation, &err) < 0)
			complain_of(&err);
}

static void add_api_keys(const struct run *run, sought_list *sought)
{
	strings variables = run->policy.variables;
	json_auto_t *taken = json_object();

	/* A secret replaces a variable of its name, and a later variable an earlier one. */
	FOR_EACH (value, run->secrets.values)
		json_object_set_new_nocheck(taken, value->secret->name, json_true());
	for (size_t i = variables.count; i-- > 0;) {
		const char *name = pool_slice(variables.items[i], strcspn(variables.items[i], "="));
		const char *value = text_after(variables.items[i] + strlen(name), "=");

		if (value && !json_object_get(taken, name) &&
		    variable_is_api_key(variables.items[i]))
			APPEND(*sought,
			       (struct sought){ .name = name,
						.tokens = value_tokens(value, strlen(value)) });
		json_object_set_new_nocheck(taken, name, json_true());
	}
}

sought_list secrets_to_seek(const struct run *run)
{
	sought_list sought = { 0 };

	FOR_EACH (value, run->secrets.values)
		if (!value->placeholder || value->is_given_too)
			APPEND(sought,
			       (struct sought){ .name = value->secret->name,
						.tokens = value->size ? value_tokens(value->bytes,
										     value->size)
								      : (strings){ 0 } });
	add_api_keys(run, &sought);
	return sought;
}

void secrets_log_finds(const struct run *run, sought_list sought)
{
	struct error err;

	FOR_EACH (each, sought)
		if (each->places.count &&
		    log_secret(run, each->name, "found_in_work",
			       json_pack("{so}", "places", json_texts(each->places.items)),
			       &err) < 0)
			complain_of(&err);
}

int secrets_deliver(const struct run *run, int start, bool with_files, int report,
		    struct error *err)
{
	deliveries secrets = { 0 };

	FOR_EACH (value, run->secrets.values) {
		enum delivery delivery = value->secret->delivery;

		if (delivery != DELIVER_BROKER && (delivery != DELIVER_FILE || with_files))
			APPEND(secrets, (struct delivered){ .name = value->secret->name,
							    .is_file = delivery == DELIVER_FILE,
							    .bytes = value->bytes,
							    .size = value->size });
	}
	return delivery_send(start, secrets, report, err);
}
