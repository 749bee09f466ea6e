#include "cli/docker/stored.h"

#include "base/say.h"
#include "base/text.h"
#include "common/patterns.h"

#include <regex.h>

enum { FILTER_MOST = 4096 };

static const char *value_for(const char *filter, const struct criterion *criterion)
{
	return text_after(filter, pool_format("%s=", criterion->key));
}

static int check(const struct criterion *criteria, const char *filter, struct error *err)
{
	strings keys = { 0 };

	if (strlen(filter) > FILTER_MOST)
		return fail(err, "a filter can have at most %d bytes", FILTER_MOST);
	for (const struct criterion *each = criteria; each->key; each++) {
		if (value_for(filter, each))
			return each->check ? each->check(value_for(filter, each), err) : 0;
		APPEND(keys, each->key);
	}
	return fail(err, "write KEY=VALUE, with one of the keys %s", text_join(keys, ", "));
}

int criteria_check(const struct criterion *criteria, strings filters, struct error *err)
{
	FOR_EACH (filter, filters)
		if (check(criteria, *filter, err) < 0)
			return fail_within(err, "--filter '%.200s'", *filter);
	return 0;
}

bool criteria_match(const struct criterion *criteria, strings filters, const void *item)
{
	for (const struct criterion *each = criteria; each->key; each++) {
		size_t given = 0;
		size_t met = 0;

		FOR_EACH (filter, filters) {
			const char *value = value_for(*filter, each);

			given += value != NULL;
			met += value && each->matches(item, value);
		}
		if (met < given && (!met || each->needs_all))
			return false;
	}
	return true;
}

int criterion_check_truth(const char *value, struct error *err)
{
	return flag_read_truth(value, &(bool){ false }, err);
}

bool criterion_is_true(const char *value)
{
	bool truth = false;

	flag_read_truth(value, &truth, IGNORED);
	return truth;
}

int pattern_search(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return -1;

	int found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

bool labels_contain(strings labels, const char *wanted)
{
	FOR_EACH (label, labels) {
		const char *rest = text_after(*label, wanted);

		if (rest && rest[0] == (strchr(wanted, '=') ? '\0' : '='))
			return true;
	}
	return false;
}

json_t *list_or_null(const char *const *texts)
{
	return texts && texts[0] ? json_texts(texts) : json_null();
}

json_t *set_of(strings keys)
{
	json_t *set = keys.count ? json_object() : NULL;

	FOR_EACH (key, keys) {
		json_auto_t *text = json_text(*key);

		json_object_set_new(set, json_string_value(text), json_object());
	}
	return set;
}

json_t *labels_as_json(strings labels)
{
	return labels.count ? json_pairs(labels) : json_null();
}

int docker_inspect_each(const struct docker_request *request, details_finder *find,
			struct error *err)
{
	json_auto_t *all = json_array();
	struct state state;

	TRY(state_open(&state, err));
	FOR_EACH (word, request->operands)
		if (json_array_append_new(all, find(&state, *word, err)) < 0)
			complain_of(err);
	TRY(template_print_details(request->format, all, err));
	return json_array_size(all) == request->operands.count ? 0 : DOCKER_FAILED;
}

/* Scripts pipe the answer in, so it takes no terminal. */
bool docker_may_prune(const struct docker_request *request, const char *what)
{
	char answer[16];

	if (request->force)
		return true;
	printf("This removes %s. Go on? [y/N] ", what);
	fflush(stdout);
	return fgets(answer, sizeof answer, stdin) && name_matches(text_trim(answer), "y Y");
}

const char *docker_size(int64_t bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	double amount = (double)bytes;
	size_t unit = 0;

	for (; amount >= 999.5 && unit + 1 < COUNT(units); unit++)
		amount /= 1000;
	return pool_format("%.3g%s", amount, units[unit]);
}
