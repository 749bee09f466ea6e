#include "policy/plan/environment.h"

#include "base/inner.h"
#include "base/text.h"
#include "common/caller.h"

#include <stdlib.h>
#include <unistd.h>

static const char *const terminal_settings[] = { "TERM=", "COLORTERM=" };
static const char *const locale_settings[] = { "LANG=", "LANGUAGE=", "TZ=" };

/* By name and not as LC_*, since ssh users pass anything at all under that prefix. */
static const char *const locale_categories[] = {
	"ALL=",	 "COLLATE=", "CTYPE=",	 "MESSAGES=",  "MONETARY=",    "NUMERIC=",	  "TIME=",
	"NAME=", "PAPER=",   "ADDRESS=", "TELEPHONE=", "MEASUREMENT=", "IDENTIFICATION=",
};

static const char *const proxy_names[] = { "http_proxy", "https_proxy", "HTTP_PROXY",
					   "HTTPS_PROXY" };

void environment_set(strings *environment, const char *variable)
{
	size_t name = strcspn(variable, "=") + 1;

	FOR_EACH (present, *environment) {
		if (strncmp(*present, variable, name) == 0) {
			*present = variable;
			return;
		}
	}
	APPEND(*environment, variable);
}

void environment_unset(strings *environment, const char *name)
{
	const char *start = pool_format("%s=", name);
	strings others = { 0 };

	FOR_EACH (present, *environment)
		if (!text_after(*present, start))
			APPEND(others, *present);
	*environment = others;
}

strings environment_bare(const char *home, const char *user)
{
	strings environment = { 0 };

	APPEND(environment, pool_format("PATH=%s", caller()->search_path));
	APPEND(environment, pool_format("HOME=%s", home));
	APPEND(environment, pool_format("USER=%s", user));
	return environment;
}

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; text && i < count; i++)
		if (text_after(text, prefixes[i]))
			return true;
	return false;
}

void environment_add_locale(strings *environment)
{
	for (char **variable = environ; *variable; variable++)
		if (starts_with_any(*variable, locale_settings, COUNT(locale_settings)) ||
		    starts_with_any(text_after(*variable, "LC_"), locale_categories,
				    COUNT(locale_categories)))
			environment_set(environment, *variable);
}

void environment_complete(strings *environment, const char *run_id, strings variables)
{
	for (char **variable = environ; *variable; variable++)
		if (starts_with_any(*variable, terminal_settings, COUNT(terminal_settings)))
			environment_set(environment, *variable);
	APPEND(*environment, pool_format("CORDON_RUN_ID=%s", run_id));
	FOR_EACH (variable, variables)
		environment_set(environment, *variable);
}

void environment_add_proxy(strings *environment)
{
	for (size_t i = 0; i < COUNT(proxy_names); i++)
		environment_set(environment,
				pool_format("%s=http://127.0.0.1:%d", proxy_names[i], PROXY_PORT));
	/* The task's own loopback, where its own servers listen. */
	environment_set(environment, "no_proxy=localhost,127.0.0.1,::1");
	environment_set(environment, "NO_PROXY=localhost,127.0.0.1,::1");
}

void environment_translate(strings *environment, strings translated, strings given)
{
	FOR_EACH (variable, translated) {
		const char *name = pool_slice(*variable, strcspn(*variable, "="));
		const char *callers = getenv(name);
		const char *own = NULL;

		FOR_EACH (each, given)
			if (text_after(*each, pool_format("%s=", name)))
				own = *each + strlen(name) + 1;
		if (!own || (callers && text_equal(own, callers)))
			environment_set(environment, *variable);
	}
}
