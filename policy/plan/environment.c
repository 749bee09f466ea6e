#include "policy/plan/environment.h"

#include "base/inner.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/patterns.h"
#include "common/string_list.h"

#include <stdlib.h>
#include <unistd.h>

/* By name and not as LC_*, since ssh users pass anything at all under that prefix. */
static const char locale_names[] =
	"LANG LANGUAGE TZ LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME "
	"LC_NAME LC_PAPER LC_ADDRESS LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION";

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

const char *environment_get(strings environment, const char *name)
{
	const char *start = pool_format("%s=", name);

	FOR_EACH (variable, environment)
		if (text_after(*variable, start))
			return text_after(*variable, start);
	return NULL;
}

void environment_unset(strings *environment, const char *name)
{
	*environment = strings_not_starting(*environment, pool_format("%s=", name));
}

strings environment_bare(const char *home, const char *user)
{
	return CONCAT(ARGUMENTS(pool_format("PATH=%s", caller()->search_path),
				pool_format("HOME=%s", home), pool_format("USER=%s", user)));
}

void environment_inherit(strings *environment, const char *names)
{
	for (char **variable = environ; *variable; variable++) {
		size_t length = strcspn(*variable, "=");

		if ((*variable)[length] && name_matches(pool_slice(*variable, length), names))
			environment_set(environment, *variable);
	}
}

void environment_add_locale(strings *environment)
{
	environment_inherit(environment, locale_names);
}

void environment_complete(strings *environment, const char *run_id, strings variables)
{
	environment_inherit(environment, "TERM COLORTERM");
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
