#include "cli/docker/filters.h"

#include "base/text.h"
#include "cli/docker/containers.h"
#include "cli/docker/flags.h"

#include <regex.h>

#define STATES "created running exited dead paused restarting removing"

enum { FILTER_MOST = 4096 };

/* Returns -1 for a pattern that is none. */
static int search(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return -1;

	int found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

/* Docker's names start with a slash, and scripts match them either way. */
static bool has_name(const struct task_row *task, const char *pattern)
{
	return search(pattern, task->name) > 0 ||
	       search(pattern, pool_format("/%s", task->name)) > 0;
}

static bool has_label(const struct task_row *task, const char *label)
{
	size_t length = strcspn(label, "=");
	const char *value = json_get_text(task->record.labels, pool_slice(label, length));

	return value && (!label[length] || text_equal(value, label + length + 1));
}

static bool has_state(const struct task_row *task, const char *state)
{
	return text_equal(container_state(task), state);
}

static bool has_image(const struct task_row *task, const char *image)
{
	const char *own = task->record.image ?: "";

	return text_equal(own, image) || text_equal(own, pool_format("%s:latest", image)) ||
	       text_equal(pool_format("%s:latest", own), image);
}

static const struct kind {
	const char *key;
	bool (*matches)(const struct task_row *task, const char *value);
	bool needs_all;
} kinds[] = {
	{ "ancestor", has_image }, { "id", container_has_id }, { "label", has_label, true },
	{ "name", has_name },	   { "status", has_state },
};

static const char *value_for(const char *filter, const char *key)
{
	return text_after(filter, pool_format("%s=", key));
}

static int check(const char *filter, struct error *err)
{
	const char *pattern = value_for(filter, "name");
	const char *state = value_for(filter, "status");
	strings keys = { 0 };

	if (strlen(filter) > FILTER_MOST)
		return fail(err, "a filter can have at most %d bytes", FILTER_MOST);
	if (pattern && search(pattern, "") < 0)
		return fail(err, "write a POSIX extended regular expression");
	if (state && !flag_is_among(state, STATES))
		return fail(err, "write created, running, exited or dead");
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (value_for(filter, kinds[i].key))
			return 0;
		APPEND(keys, kinds[i].key);
	}
	return fail(err, "write KEY=VALUE, with one of the keys %s", text_join(keys, ", "));
}

int filters_check(strings filters, struct error *err)
{
	FOR_EACH (filter, filters)
		if (check(*filter, err) < 0)
			return fail_within(err, "--filter '%.200s'", *filter);
	return 0;
}

bool filters_have(strings filters, const char *key)
{
	FOR_EACH (filter, filters)
		if (value_for(*filter, key))
			return true;
	return false;
}

static bool matches_kind(const struct kind *kind, strings filters, const struct task_row *task)
{
	size_t given = 0;
	size_t met = 0;

	FOR_EACH (filter, filters) {
		const char *value = value_for(*filter, kind->key);

		given += value != NULL;
		met += value && kind->matches(task, value);
	}
	return met == given || (met && !kind->needs_all);
}

bool filters_match(strings filters, const struct task_row *task)
{
	for (size_t i = 0; i < COUNT(kinds); i++)
		if (!matches_kind(&kinds[i], filters, task))
			return false;
	return true;
}
