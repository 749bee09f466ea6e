#include "task/agents/furnish.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/child.h"
#include "common/fate.h"
#include "common/string_list.h"
#include "task/agents/parts.h"

#define NOTE_START "<!-- cordon -->\n"
#define NOTE_END "<!-- /cordon -->\n"
#define NOTE_TEXT                                                                                  \
	NOTE_START                                                                                 \
	"You are running in a cordon sandbox, as the task %s. You can write only to the working "  \
	"directory, the home and /tmp. There is no sudo, and the user's own files and "            \
	"credentials are not here.\n"                                                              \
	"The network is an allowlist. If a host is refused, do not look for a way round: ask the " \
	"user to run `cordon allow %s HOST` in another terminal, and then try again.\n" NOTE_END

/* In the place of the agent's login: what has been named already. */
#define TOLD_FILE "left-out.json"

enum { NAMED_MOST = 40 };

/* The file keeps its time, by which a later change of the user's is known. */
static int add_note(const struct furnishing *work, const char *path, bool makes, struct error *err)
{
	const char *name = work->run->task.name;
	const struct stat about = agent_home_look(&work->home, path);
	const char *text = agent_home_read(&work->home, path, NULL);
	const char *start = text ? strstr(text, NOTE_START) : NULL;
	const char *end = start ? strstr(start, NOTE_END) : NULL;

	if (!text && (about.st_mode || !makes))
		return 0;

	const char *own = end ? pool_format("%.*s%s", (int)(start - text), text, end + strlen(NOTE_END))
			      : text ?: "";
	const char *noted =
		pool_format("%s%s" NOTE_TEXT, own, own[0] && !text_ends_with(own, "\n") ? "\n" : "",
			    name, name);

	if (text_same(noted, text))
		return 0;
	return agent_home_put(
		work, path, (struct new_file){ noted, .mode = 0600, .time = &about.st_mtim }, err);
}

static int link_login(const struct furnishing *work, bool has_login, struct error *err)
{
	const struct agent *agent = work->agent;
	const char *path = path_join(agent->folder, agent->login.file);
	const char *target =
		has_login ? pool_format(INNER_AGENTS "/%s/login/%s", agent->name, agent->login.file)
		: agent_has_key(&work->run->policy, agent->api_keys) ? agent->key_file
								     : NULL;
	autoclose int parent = agent_home_parent(work, path);

	if (parent < 0 || (!target && !S_ISLNK(agent_home_look(&work->home, path).st_mode)))
		return 0;
	/* The task may have made its folder read-only. */
	chmod(pool_format("/proc/self/fd/%d", parent),
	      (file_mode(parent, "", AT_EMPTY_PATH) & ACCESSPERMS) | S_IRWXU);
	if (stack_remove(&work->home, path) < 0)
		return fail_errno(err, "cannot remove ~/%s in the task's home", path);
	if (!target)
		return 0;
	/* A whiteout, over a snapshot's link. */
	unlinkat(parent, agent->login.file, 0);
	if (symlinkat(target, parent, agent->login.file) < 0)
		return fail_errno(err, "cannot make ~/%s in the task's home", path);
	return 0;
}

static void tell_once(const struct furnishing *work)
{
	const struct run *run = work->run;
	const char *name = pool_format(AGENTS_FOLDER "/%s/" TOLD_FILE, work->agent->name);

	if (!work->left_out.count || run->invocation.quiet)
		return;

	json_auto_t *record = state_load(&run->state, name);
	strings told = strings_sorted(json_get_byte_list(record, "told"));
	strings news = { 0 };

	FOR_EACH (item, strings_sorted(work->left_out))
		if (!strings_contain(told, *item))
			APPEND(news, *item);
	if (!news.count)
		return;
	state_store(&run->state, name,
		    json_pack("{so}", "told", json_byte_list(CONCAT(told.items, news.items))),
		    IGNORED);
	say("%s gets your instructions and settings, but for: %.3000s%s", work->agent->name,
	    text_join((strings){ news.items, news.count < NAMED_MOST ? news.count : NAMED_MOST },
		      ", "),
	    news.count > NAMED_MOST ? pool_format(", and more (see %s/%s)", run->state.path, name)
				    : "");
}

static int furnish(struct furnishing *work, struct error *err)
{
	const struct run *run = work->run;
	const struct agent *agent = work->agent;
	bool is_login_run = run->policy.login_home;
	bool has_login =
		login_choose(&run->state, agent, &run->policy, workspace_identity(run->workspace))
			.agent;
	json_auto_t *given = agent_home_given(&work->home, agent);

	if (!given && !is_login_run)
		TRY(old_state_copy(work, err));
	if (!given)
		given = json_pack("{sI}", "since", (json_int_t)clock_calendar());
	for (size_t i = 0; i < COUNT(agent->documents) && agent->documents[i].path; i++)
		TRY(settings_write(work, &agent->documents[i], has_login || is_login_run, given,
				   err));
	if (agent->needed_folder)
		close_fd(&(int){ agent_home_parent(work, path_join(agent->needed_folder, "x")) });
	if (is_login_run)
		return 0;
	TRY(users_files_copy(work, err));

	strings notes = text_words(agent->notes);

	FOR_EACH (path, notes)
		TRY(add_note(work, *path, path == notes.items, err));
	TRY(link_login(work, has_login, err));
	tell_once(work);
	return agent_home_put(work, path_join(agent->folder, GIVEN_FILE),
			      (struct new_file){ json_line(given) ?: "{}", .mode = 0600 }, err);
}

static int furnish_all(const struct run *run, agent_list agents, struct error *err)
{
	const char *home = run->policy.login_home ?: path_join(run->task.path, TASK_HOME);
	struct furnishing work = { .run = run, .host_home = home };

	if (agent_home_open(run, &work.home) < 0)
		return fail_errno(err, "cannot open %s", work.host_home);
	FOR_EACH (agent, agents) {
		work.agent = *agent;
		work.left_out = (strings){ 0 };
		if (furnish(&work, err) < 0)
			return fail_within(err, "--profile %s", (*agent)->name);
	}
	return 0;
}

int agents_furnish(struct run *run, struct error *err)
{
	agent_list agents = agents_to_set_up(&run->policy);

	/* So that the supervisor keeps neither the user's tokens nor the memory. */
	return agents.count ? IN_CHILD("the agent's set-up", furnish_all(run, agents, err), err)
			    : 0;
}
