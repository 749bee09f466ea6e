#include "cli/provenance.h"

#include "base/text.h"
#include "policy/worktree_include.h"

struct setting {
	const struct option *option;
	const char *section; /* NULL, or a name that each section has its own copy of */
	const char *value;
	const char *origin;
};

static LIST(struct setting) taken;

static void note(const struct option *option, const char *section, const char *value,
		 const char *origin)
{
	if (section || option == &worktree_include_line ||
	    (options_find(policy_options, option->name) && !option->flag_only))
		APPEND(taken, (struct setting){ option, section, value, origin });
}

void provenance_begin(void)
{
	taken.count = 0;
	options_observe(note);
}

static bool replaces(const struct setting *later, const struct setting *setting)
{
	if (later->section != setting->section)
		return later->section && setting->section &&
		       text_equal(later->section, setting->section);
	return !setting->option->repeats && text_equal(later->option->name, setting->option->name);
}

static bool is_replaced(const struct setting *setting)
{
	for (const struct setting *later = setting + 1;
	     (setting->section || !setting->option->repeats) && later < taken.items + taken.count;
	     later++)
		if (replaces(later, setting))
			return true;
	return false;
}

static const char *shown_key(const struct setting *setting)
{
	return setting->section ? pool_format(SECRET_KEY_PREFIX "%s.%s", setting->section,
					      setting->option->name)
				: setting->option->name;
}

static const char *shown_value(const struct setting *setting, const struct policy *policy,
			       bool with_values)
{
	const struct option *option = setting->option;
	const char *mark = option->masked_from && !with_values
				   ? strchr(setting->value, option->masked_from)
				   : NULL;

	/* Its normal form has no password. */
	if (option->secret && option->print)
		return option->print((const char *)policy + option->offset);
	return mark ? pool_format("%.*s...", (int)(mark + 1 - setting->value), setting->value)
		    : setting->value;
}

json_t *provenance_of(const struct policy *policy, bool with_values)
{
	json_t *settings = json_array();

	FOR_EACH (setting, taken)
		if (!is_replaced(setting))
			json_array_append_new(
				settings,
				json_pack("{ss so so}", "key", shown_key(setting), "value",
					  json_text(shown_value(setting, policy, with_values)),
					  "origin", json_text(setting->origin)));
	return settings;
}

void provenance_print(const json_t *settings)
{
	FOR_EACH_ELEMENT (setting, settings)
		printf("%-47s # %s\n",
		       text_printable(pool_format("%s = %s", json_peek_text(setting, "key"),
						  json_peek_text(setting, "value"))),
		       text_printable(json_peek_text(setting, "origin")));
}
