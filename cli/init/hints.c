#include "cli/init/hints.h"

#include "base/rule.h"
#include "base/text.h"

enum { KIND_MOST = 30, NAME_MOST = 64 };

static const char opening[] =
	"\n# The rest is what the repository suggests. Anybody may have written that, so take the\n"
	"# comment mark off only those lines that you agree with.";

static const char *const headings[HINT_KINDS] = {
	[HINT_REGISTRY] = "Hosts that its settings and lock files name:",
	[HINT_GIT] = "Its git remotes and submodules. A task can send data to any host that it may "
		     "reach:",
	[HINT_ADDRESS] =
		"Addresses and ports that it names. They may be this machine's or your network's:",
	[HINT_CACHE] = "Caches for the tools that it uses:",
	[HINT_SETUP] = "Run once and confined, so that every task starts with its dependencies:",
	[HINT_COPY] = "Ignored files, which a task's worktree lacks. They may hold secrets:",
	[HINT_SIBLING] =
		"Dependencies outside the checkout. A task could read all that is in them:",
	[HINT_PROFILE] = "Agents that it has files for:",
};

static const struct {
	const char *name;
	uint16_t port;
} schemes[] = { { "https", 443 }, { "http", 80 }, { "ssh", 22 }, { "git", 9418 } };

bool hint_may_name(const char *name)
{
	return strlen(name) <= NAME_MOST && text_made_of(name, TEXT_ALPHANUMERIC "._-+");
}

void hints_add(hints *found, enum hint_kind kind, const char *setting, const char *origin)
{
	size_t alike = 0;

	FOR_EACH (hint, *found) {
		if (text_equal(hint->setting, setting))
			return;
		alike += hint->kind == kind;
	}
	/* One more than is shown, to know that there are more. */
	if (alike <= KIND_MOST)
		APPEND(*found, (struct hint){ kind, setting, origin });
}

/* 0 for a scheme that is not known. What stands before a "+", as in "git+ssh", does not count. */
static uint16_t usual_port(const char *scheme)
{
	const char *plus = strrchr(scheme, '+');

	for (size_t i = 0; i < COUNT(schemes); i++)
		if (strcasecmp(plus ? plus + 1 : scheme, schemes[i].name) == 0)
			return schemes[i].port;
	return 0;
}

/*
 * An @ further on may end a password with a slash in it, whose start would pass for the host. It is
 * harmless in npm's "/@scope", and in pip's "host.example/project@version".
 */
static bool may_be_password(const char *authority, const char *rest)
{
	const char *at = strchr(rest, '@');

	return at && (at == rest || at[-1] != '/') &&
	       (strchr(authority, ':') || !strchr(authority, '.'));
}

/* What stands for the host in `location`, and the port if that names none. NULL if it is local. */
static const char *find_authority(const char *location, uint16_t *port)
{
	const char *slashes = strstr(location, "://");
	const char *start = slashes ? slashes + 3 : location;
	size_t length = strcspn(start, slashes ? "/?#" : "/:");
	const char *authority = pool_slice(start, length);
	const char *at = strrchr(authority, '@');

	*port = usual_port(slashes ? pool_slice(location, (size_t)(slashes - location)) : "ssh");
	authority = at ? at + 1 : authority;
	if (!*port || (!slashes && (start[length] != ':' || strchr(start + length, '@') ||
				    start[length + 1] == ':')))
		return NULL;
	return may_be_password(authority, start + length) ? NULL : authority;
}

void hints_add_host(hints *found, enum hint_kind kind, const char *location, const char *origin)
{
	uint16_t usual;
	uint16_t port;
	const char *authority = find_authority(location, &usual);
	struct host host;
	size_t length;

	if (!authority || !host_split_port(authority, strlen(authority), &length, &port) ||
	    !host_parse(authority, length, &host))
		return;
	port = port ? port : usual;
	if (host_is_loopback(&host))
		hints_add(found, HINT_ADDRESS, pool_format("host-port = %u", port), origin);
	else
		hints_add(found, host.address.family ? HINT_ADDRESS : kind,
			  pool_format("allow = %s", rule_for(host.name, port).text), origin);
}

static strings lines_of_kind(hints found, enum hint_kind kind, strings present)
{
	strings lines = { 0 };
	size_t count = 0;

	FOR_EACH (hint, found) {
		if (hint->kind != kind)
			continue;
		if (++count > KIND_MOST)
			APPEND(lines, pool_format("# Left out: all but the first %d.", KIND_MOST));
		else if (!texts_contain(present.items, present.count, hint->setting))
			APPEND(lines, pool_format("# %-36s # %s", hint->setting, hint->origin));
	}
	return lines;
}

void hints_write(hints found, strings *lines)
{
	size_t before = lines->count;

	for (enum hint_kind kind = 0; kind < HINT_KINDS; kind++) {
		strings more = lines_of_kind(found, kind, *lines);

		if (!more.count)
			continue;
		if (lines->count == before)
			APPEND(*lines, opening);
		APPEND(*lines, pool_format("\n# %s", headings[kind]));
		strings_extend(lines, more.items);
	}
}
