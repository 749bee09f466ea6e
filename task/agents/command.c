#include "task/agents/command.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/string_list.h"
#include "task/agents/parts.h"

#include <ctype.h>
#include <fnmatch.h>

#define ID_WORD "ID"

enum { SIGN_WITHIN = 8 << 20 };

struct search {
	const struct agent *agent;
	const char *newest; /* its name */
	int64_t time;
	int64_t entries_left, bytes_left;
};

static bool sets_it_up(const struct policy *policy, const struct agent *agent)
{
	FOR_EACH (cache, policy->caches)
		if (text_equal(cache->name, pool_format("%s-state", agent->name)))
			return true;
	return texts_contain(policy->profiles.items, policy->profiles.count, agent->name);
}

int agent_choose_command(struct run *run, struct error *err)
{
	const struct agent *agent = run->command[0]
					    ? agent_named(basename(run->command[0]))
					    : agent_by_default(&run->policy, &run->invocation);

	(void)err;
	if (agent && !run->command[0]) {
		run->command = text_words(agent->command).items;
		run->default_agent = agent;
	} else if (agent && !sets_it_up(&run->policy, agent)) {
		say("%s has neither its hosts nor your login here; 'cordon run --profile %s' "
		    "starts it "
		    "ready to work",
		    agent->name, agent->name);
	}
	return 0;
}

static bool has_sign(struct search *search, const struct stack *folder, const char *name)
{
	const char *sign = search->agent->sign;
	autoclose int file =
		sign && search->bytes_left > 0
			? stack_open_file(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY)
			: -1;
	char *bytes = file < 0 ? NULL : malloc(SIGN_WITHIN);
	ssize_t size = bytes ? read(file, bytes, SIGN_WITHIN) : -1;
	bool is_found = size == SIGN_WITHIN ||
			(size > 0 && memmem(bytes, (size_t)size, sign, strlen(sign)));

	free(bytes);
	search->bytes_left -= size;
	return !sign || is_found;
}

static void search_folder(struct search *search, const struct stack *folder,
			  const char *const *patterns)
{
	strings names = { 0 };
	struct stat about;

	stack_list(folder, folder->count, &names);
	FOR_EACH (name, names) {
		autoclosestack struct stack inner = { 0 };

		if (fnmatch(patterns[0], *name, 0) != 0 || --search->entries_left < 0 ||
		    stack_find(folder, *name, &about) < 0)
			continue;

		int64_t time =
			SECONDS(about.st_mtime % INT32_MAX) + about.st_mtim.tv_nsec / 1000000;

		if (patterns[1] && stack_enter(folder, *name, &inner) == 0)
			search_folder(search, &inner, patterns + 1);
		if (!patterns[1] && S_ISREG(about.st_mode) && time >= search->time &&
		    isalnum((unsigned char)**name) && has_sign(search, folder, *name)) {
			search->newest = *name;
			search->time = time;
		}
	}
}

/* One that is older than the set-up came from the repository's cache, and is another task's. */
static const char *find_newest(const struct run *run, const struct agent *agent)
{
	autoclosestack struct stack home = { 0 };
	json_auto_t *given =
		agent_home_open(run, &home) < 0 ? NULL : agent_home_given(&home, agent);
	struct search search = { .agent = agent,
				 .time = json_get_number(given, "since", INT64_MAX),
				 .entries_left = AGENT_FILES_MOST,
				 .bytes_left = 16 * (int64_t)AGENT_BYTES_MOST };

	if (given)
		search_folder(&search, &home, text_pieces(agent->conversations, '/').items);
	return search.newest;
}

int agent_find_conversation(struct run *run, struct error *err)
{
	const struct agent *agent = run->default_agent;

	(void)err;
	if (!agent || !(run->invocation.resume || run->invocation.fork))
		return 0;

	const char *name = agent->conversations ? find_newest(run, agent) : "";
	strings words = CONCAT(run->command);

	if (!name)
		return 0;
	FOR_EACH (word, text_words(agent->continuation))
		APPEND(words,
		       text_equal(*word, ID_WORD) ? pool_slice(name, strcspn(name, ".")) : *word);
	run->command = words.items;
	return 0;
}

const char *agent_routine_host(const struct run *run)
{
	const struct agent *agent = run->command[0] ? agent_named(run->command[0]) : NULL;

	return agent && sets_it_up(&run->policy, agent) && (run->default_agent || !run->command[1])
		       ? agent->routine_host
		       : NULL;
}

bool agent_has_started(const struct agent *agent, const char *const *command)
{
	if (!agent)
		return false;

	strings start = text_words(agent->command);
	strings whole = CONCAT(start.items, text_words(agent->continuation).items);
	size_t count = 0;

	while (command[count] && count < whole.count &&
	       (text_equal(command[count], whole.items[count]) ||
		text_equal(whole.items[count], ID_WORD)))
		count++;
	return !command[count] && (count == start.count || count == whole.count);
}
