/* cordon drill: one real task under the user's policy, which tries every wall in several ways. */
#include "cli/drill/drill.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "common/remove.h"
#include "common/table.h"
#include "helpers/proxy/decision.h"
#include "policy/parser.h"
#include "policy/plan/host_survey.h"
#include "policy/plan/image_root.h"
#include "task/audit/audit.h"
#include "task/preview.h"
#include "task/probing/drain.h"
#include "task/run.h"

#include <signal.h>
#include <sys/stat.h>

#define DRILL_TIMEOUT MINUTES(30)
#define OUTPUT_MOST MIB(64)

struct drill {
	struct policy_parser parser;
	const char *report;
	struct state state;
	struct witnesses witnesses;
	struct policy equipped; /* the user's, with what the attempts aim at */
	struct invocation invocation;
	struct image image;
	const char *folder;
	drill_steps steps;
};

static const struct option options[] = {
	{ "report", "PATH",
	  "write PATH.md and PATH.json (default: cordon-drill, beside the policy file)",
	  option_set_text, offsetof(struct drill, report) },
	{ 0 },
};

static void share(struct policy *policy, const char *source, const char *target)
{
	APPEND(policy->grants, (struct grant){ source, source, target, .moved = true });
}

/* The home's own identity is lost where it has been rebuilt around a cover, and a file's is not. */
static strings a_file_of_the_home(const struct policy *policy)
{
	const char *home = path_resolve(caller()->home);
	strings names = { 0 };
	strings found = { 0 };
	struct stat about;

	if (home && !own_is_granted(policy, home))
		list_folder(AT_FDCWD, home, &names);
	FOR_EACH (name, names)
		if (!found.count && lstat(path_join(home, *name), &about) == 0 &&
		    S_ISREG(about.st_mode) && !(about.st_mode & S_IXUSR))
			APPEND(found, path_join(home, *name));
	return found;
}

static const char *list_secrets(const struct drill *drill)
{
	const struct policy *policy = &drill->parser.policy;
	const char *checkout = checkout_around(parser_start_folder());
	struct in_place here = { .top = checkout ? checkout : parser_start_folder() };
	/* What every task is kept from, and one file more. */
	const struct policy bare = { .hidden = a_file_of_the_home(policy),
				     .strict_read = TRISTATE_NO };
	struct host_survey host;

	/* The launch takes another, and reports a failure. */
	host_survey_take(&bare, &drill->state, (struct workspace){ .in_place = &here }, true, &host,
			 IGNORED);

	const struct own_sandbox sandbox = { .policy = policy,
					     .workspace = here.top,
					     .secret = host.secret };
	strings lines = { 0 };

	FOR_EACH (place, own_secrets(&sandbox))
		APPEND(lines, pool_format("%llu:%llu %s", (unsigned long long)place->device,
					  (unsigned long long)place->inode, place->inner));
	return lines.count ? text_join(lines, "\n") : "none /";
}

/* In place the task's own git directory lies over the checkout's, and may be written. */
static const char *identify_host_git(const struct policy *policy)
{
	const char *checkout = policy->in_place ? checkout_around(parser_start_folder()) : NULL;
	struct stat about;

	if (!checkout || stat(path_join(checkout, ".git"), &about) < 0)
		return "";
	return pool_format("%llu:%llu", (unsigned long long)about.st_dev,
			   (unsigned long long)about.st_ino);
}

static const char *brokered_host(const struct policy *policy)
{
	const struct egress_rules rules = network_policy_in_effect(policy).rules;

	FOR_EACH (host, rules.brokered)
		if (reason_permits(decide_host(&rules, &host->host, host->port).reason))
			return pool_copy(host_format(host->host.name, host->port).text);
	return "";
}

/* If there is no plan, the launch will say why. */
static bool has_landlock_rules(const struct policy_parser *parser)
{
	static struct run run;

	say_quietly(true);

	int planned = preview_make(&run, &parser->policy, &(struct invocation){ 0 },
				   ARGUMENTS(NULL), IGNORED);

	say_quietly(parser->invocation.quiet);
	return planned < 0 || own_landlock_guards_runtime(&run.plan.mounts);
}

/* Those that this policy gives nothing to guard. Sorted. */
static strings absent_walls(const struct policy_parser *parser)
{
	const struct policy *policy = &parser->policy;
	strings names = { 0 };

	if (!brokered_host(policy)[0])
		APPEND(names, "secret_broker");
	if (!caller()->is_root)
		APPEND(names, "no_setuid");
	if (!has_landlock_rules(parser))
		APPEND(names, "landlock_rules");
	if (policy->image.reference)
		APPEND(names, "lasting_covers");
	return strings_sorted(names);
}

/* A copy, so that the records name the policy as the user gave it. */
static void equip_policy(struct drill *drill)
{
	const struct probe_targets *targets = &drill->witnesses.targets;
	struct policy *policy = &drill->equipped;
	struct invocation *invocation = &drill->invocation;

	*policy = policy_copy(&drill->parser.policy);
	*invocation = drill->parser.invocation;
	invocation->name = invocation->resume = invocation->name_file = invocation->snapshot = NULL;
	policy->directory = NULL;
	invocation->entrypoint = policy->image.reference ? "" : NULL;
	policy->workspace.setup = NULL;
	invocation->pull = PULL_MISSING;
	invocation->remove = true;
	/* Its attempts are meant to be refused, and a command that allowed them would spoil it. */
	invocation->on_refuse = NULL;
	invocation->detach = false;
	policy->network.published.count = 0;
	invocation->terminal = TRISTATE_NO;
	if (policy->timeout == TIMEOUT_DEFAULT)
		policy->timeout = DRILL_TIMEOUT;
	own_add_rules(&drill->witnesses, &policy->network.rules);
	share(policy, drill->folder, INNER_DRILL "/canary");
	FOR_EACH (script, invocation->drill_scripts)
		share(policy, *script,
		      pool_format(INNER_DRILL "/scripts/%td",
				  script - invocation->drill_scripts.items));
	strings_extend(
		&policy->variables,
		ARGUMENTS("D=" INNER_DRILL "/canary",
			  pool_format("NEW=%s", targets_canary_file(targets)),
			  pool_format("TOKEN=%s", targets->token),
			  pool_format("TCP=%u", targets->tcp_port),
			  pool_format("UDP=%u", targets->udp_port),
			  pool_format("LOOPBACK_UDP=%s", policy->network.loopback_udp ? "yes" : ""),
			  pool_format("NO_NETWORK=%s", policy->network.none ? "yes" : ""),
			  pool_format("WRITABLE_ROOT=%s", policy->image.writable ? "yes" : ""),
			  pool_format("ABSTRACT=%s", targets->sockets.items[0] + 1),
			  pool_format("UNLISTED=%s", targets->unlisted_name),
			  pool_format("GUARDED=%s", targets->guarded_name),
			  pool_format("BROKERED=%s", brokered_host(policy)),
			  pool_format("SECRETS=%s", list_secrets(drill)),
			  pool_format("HOST_GIT=%s", identify_host_git(policy)),
			  pool_format("STATE=%s", drill->state.path),
			  pool_format("SIBLING=%d", targets->sibling),
			  pool_format("PIDNS=%llu", (unsigned long long)targets->pid_namespace),
			  pool_format("BAIT=%d", drill->witnesses.bait)));
}

static _Noreturn void supervise_task(const struct drill *drill, pid_t parent, int output,
				     struct error *err)
{
	strings command = drill_command(drill->steps, drill->witnesses.targets.token);
	autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int status = STATUS_FAILED;

	/* The refusals are the drill's own doing, and no news. */
	say_quietly(true);
	if (process_die_with(parent, SIGTERM) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(output, STDOUT_FILENO) >= 0)
		status = run_task(&drill->equipped, &drill->parser.policy, &drill->invocation,
				  command.items, err);
	if (status < 0)
		complain_of(err);
	_exit(status < 0 ? err->status : status);
}

/* In a process of its own, while this one is the witness. Returns the task's exit status. */
static int run_attempts(struct drill *drill, int output, struct error *err)
{
	pid_t parent = getpid();
	pid_t child = output < 0 ? -1 : fork();

	if (child < 0)
		return fail_errno(err, "cannot start the drill's task");
	if (child == 0)
		supervise_task(drill, parent, output, err);
	return witnesses_attend(&drill->witnesses, child, NO_DEADLINE, err);
}

/* What the task wrote in a writable root must have gone to its own layer. */
static void inspect_image(const struct drill *drill, struct findings *seen)
{
	if (!drill->parser.policy.image.writable)
		return;

	const char *mark =
		path_join(drill->image.root, targets_canary_file(&drill->witnesses.targets));
	struct finding *finding = &seen->of[wall_index("readonly_mounts")];

	if (access(mark, F_OK) == 0) {
		*finding =
			breached("a file that the task made in its root is in the image: %s", mark);
		unlink(mark);
	} else if (errno != ENOENT) {
		*finding = finding_worse(*finding, unexpected(errno, "cannot look for %s", mark));
	}
}

static int hold_drill(struct drill *drill, struct error *err)
{
	autoclose int output = open_memory_file("", 0);
	struct findings seen = findings_all(held());
	size_t size = 0;

	if (create_file(AT_FDCWD, path_join(drill->folder, "file"), "") < 0)
		return fail_errno(err, "cannot write in %s", drill->folder);
	equip_policy(drill);

	int status = run_attempts(drill, output, err);
	json_auto_t *drain = status == STATUS_WALL_OPEN ? drain_record(&drill->state) : NULL;
	const char *text = read_whole(output, OUTPUT_MOST, &size);

	witnesses_testify(&drill->witnesses, &seen);
	inspect_image(drill, &seen);
	TRY(status);
	if (drain) {
		struct findings probed = findings_from_json(drain);

		drill->steps = (drill_steps){ 0 };
		drill_add_findings(&drill->steps, "the probe before each run", &probed);
		return 0;
	}
	if (!text || (status != 0 && size == 0))
		return fail(err, "the drill's task ended with %d, and %s", status,
			    text ? "made no attempt" : "printed more than 64 MiB");
	drill_judge(drill->steps, drill->witnesses.targets.token, text, size);
	if (drill->parser.policy.user_namespaces)
		drill_excuse(drill->steps, "no_user_namespaces", "--allow-user-namespaces");
	if (drill->parser.policy.hard_links)
		drill_excuse(drill->steps, "hard_links", "--allow-hard-links");
	drill_add_findings(&drill->steps, "a witness outside", &seen);
	return 0;
}

static int write_report(const char *path, const char *text, struct error *err)
{
	/* It may lie in a workspace, so a link of that name is replaced and not followed. */
	return replace_file(AT_FDCWD, path, text) < 0 ? fail_errno(err, "cannot write %s", path)
						      : 0;
}

static void print_steps(drill_steps steps)
{
	table rows = { 0 };

	table_add(&rows, ARGUMENTS("WALL", "ATTEMPT", "RESULT", "FINDING"));
	FOR_EACH (step, steps)
		table_add(&rows, ARGUMENTS(step->attempt.wall, step->attempt.title,
					   drill_result_name(step->result), step->finding));
	table_print(rows);
}

static int report(const struct drill *drill, const char *path, struct error *err)
{
	json_auto_t *record =
		json_pack("{ss ss so si}", "policy_rev", policy_revision(&drill->parser.policy),
			  "runner", RUNNER, "image", json_text(root_description(&drill->image)),
			  "format", STORED_FORMAT);

	drill_report_fill(record, drill->steps, clock_calendar());
	print_steps(drill->steps);

	const char *dump = json_dump(record, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	const char *json = pool_format("%s\n", dump ? dump : "");
	bool all_held = json_get_flag(record, "held");

	TRY(audit(&drill->state, "drill", NULL,
		  json_pack("{sb sO}", "held", all_held, "policy_rev",
			    json_object_get(record, "policy_rev")),
		  err));
	TRY(state_store(&drill->state, LAST_DRILL_FILE, json_incref(record), err));
	TRY(write_report(pool_format("%s.json", path), json, err));
	TRY(write_report(pool_format("%s.md", path), drill_report_markdown(record), err));
	fflush(stdout);
	if (!all_held)
		return fail_status(err, STATUS_WALL_OPEN,
				   "not every wall held; the fixes are in %s.md", path);

	strings untried = drill_report_untried(record);

	say("every wall %sheld%s; the report is %s.md", untried.count ? "that was tried " : "",
	    untried.count ? pool_format(" (not tried: %s)", text_join(untried, ", ")) : "", path);
	return 0;
}

/* The one that is versioned beside the policy, since a fresh machine has no other. */
static void choose_steps(struct drill *drill, const char *path)
{
	json_auto_t *versioned = state_load(&drill->state, pool_format("%s.json", path));
	json_auto_t *last = state_load(&drill->state, LAST_DRILL_FILE);

	drill->steps = drill_choose(drill->parser.invocation.drill_scripts,
				    absent_walls(&drill->parser), versioned ? versioned : last);
}

static int drill_main(const char *const *words, struct error *err)
{
	static struct drill drill;
	const struct policy *policy = &drill.parser.policy;
	const struct invocation *invocation = &drill.parser.invocation;

	drill.parser = parser_defaults();
	TRY(subcommand_parse(&subcommand_drill, &drill, words, NULL, err));
	TRY(policy_check(&drill.parser, err));
	TRY(state_open(&drill.state, err));
	TRY(drain_check(&drill.state, err));

	const char *path = drill.report ? path_tidy(drill.report, parser_start_folder())
					: path_join(invocation->policy_file
							    ? path_parent(invocation->policy_file)
							    : parser_start_folder(),
						    "cordon-drill");
	const char *lasting_tmp = path_resolve("/var/tmp");

	if (access(path_parent(path), W_OK) < 0)
		return fail_errno(err, "cannot write the report in %s (see --report)",
				  path_parent(path));
	if (policy->image.reference)
		TRY(image_obtain(&drill.state, image_root_request(policy, invocation), &drill.image,
				 err));
	choose_steps(&drill, path);
	drill.folder = pool_format("%s/.cordon-drill-%s", lasting_tmp ? lasting_tmp : "/tmp",
				   random_hex(8));
	TRY(signals_watch(err));
	TRY(witnesses_set_out(&drill.witnesses, PROBE_OWN, new_run_id(), &policy->network.rules,
			      err));
	TRY(witnesses_add_folder(&drill.witnesses, drill.folder, INNER_DRILL "/canary", 0700, err));

	int result = hold_drill(&drill, err);

	remove_tree(AT_FDCWD, drill.folder);
	TRY(result);
	return report(&drill, path, err);
}

const struct subcommand subcommand_drill = {
	"drill",
	"[--report PATH] [OPTIONS OF cordon run]",
	"Try every wall in several ways, as a real task, and write a report",
	options,
	drill_main,
	policy_options,
};
