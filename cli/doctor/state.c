/* The state folder and its files. These only look: state_open() would make it and set its mode. */
#include "cli/doctor/doctor.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/status.h"
#include "common/caller.h"
#include "policy/layers.h"
#include "reaper/timer.h"
#include "task/audit/audit.h"
#include "task/listing.h"
#include "task/probing/drain.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOVE_IT "set CORDON_STATE_DIR to a folder of your own"
#define INSTALL_IT "run 'cordon reap --install'"

const char *doctor_scratch(struct error *err)
{
	const char *folder = state_location();
	struct stat about;

	while (lstat(folder, &about) < 0 && errno == ENOENT && !text_equal(folder, "/"))
		folder = path_parent(folder);

	const char *real = path_resolve(folder);
	char *scratch = real ? mkdtemp(pool_copy(path_join(real, "cordon-doctor-XXXXXX"))) : NULL;

	if (!scratch)
		error_set(err, STATUS_FAILED, errno, "cannot make a folder in %s", folder);
	return scratch;
}

/* Its folder is -1 if there is none yet. */
static struct state peek_at_state(void)
{
	return (struct state){ state_location(),
			       open(state_location(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), -1 };
}

static const char *find_unusable_part(const struct state *state)
{
	static const struct {
		const char *name;
		mode_t type;
	} parts[] = { { "tasks", S_IFDIR }, { AUDIT_LOG, S_IFREG }, { "audit.head", S_IFREG } };
	struct stat about;

	for (size_t i = 0; i < COUNT(parts); i++)
		if (fstatat(state->folder, parts[i].name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
		    ((about.st_mode & S_IFMT) != parts[i].type ||
		     faccessat(state->folder, parts[i].name, R_OK | W_OK, 0) < 0))
			return path_join(state->path, parts[i].name);
	return NULL;
}

struct diagnosis check_state(void)
{
	autoclosestate struct state state = peek_at_state();
	struct stat about;
	struct error err;
	bool exists = stat(state.path, &about) == 0;

	if (exists && about.st_uid != caller()->id.uid)
		return failure(pool_format("%s belongs to user %u", state.path, about.st_uid),
			       MOVE_IT);
	if (exists && (about.st_mode & S_ISVTX))
		return failure(pool_format("%s is everybody's folder", state.path), MOVE_IT);

	const char *scratch = doctor_scratch(&err);
	const char *part = find_unusable_part(&state);

	if (!scratch || rmdir(scratch) < 0)
		return scratch ? failure(pool_format("cannot remove %s", scratch), MOVE_IT)
			       : failure_from(&err, MOVE_IT);
	if (part)
		return failure(pool_format("%s is of the wrong kind, or not yours to write", part),
			       "move it aside, or make it your own with chown and chmod");
	return healthy(pool_format("%s%s", state.path, exists ? "" : " can be made"));
}

static int read_repositorys(struct policy_parser *parser, struct error *err)
{
	strings candidates = layers_candidates();

	/* That opens the state folder, which is there already if anything is trusted. */
	if (trust_was_ever_given())
		return layers_read_repositorys(parser, err);
	parser->untrusted = candidates.count ? candidates.items[0] : NULL;
	return 0;
}

struct diagnosis check_policy(void)
{
	struct policy_parser parser = parser_defaults();
	struct error err;

	if (layers_read_own(&parser, &err) < 0 || read_repositorys(&parser, &err) < 0 ||
	    policy_check(&parser, &err) < 0)
		return failure_from(&err, "correct that, and see 'cordon policy'");
	if (parser.untrusted)
		return warning(pool_format("%s does not count", parser.untrusted),
			       "read it, and run 'cordon trust'");
	return healthy(parser.policy.layer_files.count ? text_join(parser.policy.layer_files, ", ")
						       : "no file; 'cordon init' writes one");
}

struct diagnosis check_queue(void)
{
	autoclosestate struct state state = peek_at_state();
	json_auto_t *drain = state.folder < 0 ? NULL : drain_record(&state);

	if (!drain)
		return healthy("open");
	return failure(pool_format("drained because %s", drain_cause(drain)),
		       "mend the wall, then run 'cordon resume'");
}

struct diagnosis check_reaper(void)
{
	static const struct {
		const char *found;
		const char *fix; /* if it has made no pass lately */
	} timers[] = {
		[TIMER_MISSING] = { "no timer", INSTALL_IT "; in a container, keep 'cordon reap "
							   "--watch' running" },
		[TIMER_FOR_ANOTHER] = { "the timer names another cordon", INSTALL_IT " again" },
		[TIMER_STOPPED] = { "the timer is stopped", INSTALL_IT " again" },
		[TIMER_RUNNING] = { "the timer is running",
				    "run 'cordon reap' to see what keeps it from a pass" },
		[TIMER_IN_CRONTAB] = { "it is in your crontab",
				       "wait five minutes; if that changes nothing, start cron" },
	};
	autoclosestate struct state state = peek_at_state();
	struct reaper_status reaper = status_of_reaper(&state);
	enum timer_state timer = timer_find();
	const char *last = reaper.last_pass;
	const char *found = pool_format("%s; %s%s", timers[timer].found,
					last ? pool_format("last pass %s ago", listing_age(last))
					     : "no pass yet",
					reaper.by_launch ? ", started by a launch" : "");

	/* Such passes end with the last launch, which is when a hung task needs one. */
	if (reaper.by_launch || (reaper.overdue && (last || timer != TIMER_RUNNING)))
		return warning(found, timers[timer].fix);
	if (reaper.troubles)
		return warning(pool_format("%s, with tasks that it could not reap", found),
			       "run 'cordon reap' to see which, and why");
	return healthy(found);
}
