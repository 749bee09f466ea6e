/*
 * Registries as the text of a policy file. A URL is taken apart and only checked pieces are written
 * again, so no user, password or query gets through, and no setting can add a line of its own.
 */
#include "base/text.h"
#include "cli/init/init.h"
#include "common/patterns.h"
#include "policy/parser.h"

enum { VALUE_MOST = 8192 };

#define LOCAL_PLACES "/* .* ~* file:* mirror+file:* cdrom:*"
#define PATH_CHARACTERS TEXT_ALPHANUMERIC "/-._~%+=:"

static const char opening[] =
	"# It counts after 'cordon trust'. The keys are the long options of 'cordon run'.\n"
	"# URLs here have no user, password or query, but look for tokens in their paths.\n"
	"# A registry whose name resolves to a private address needs allow-private, not allow.\n"
	"\n"
	"# A group of hosts:\n"
	"# allow = @github";

static const char closing[] =
	"# To learn what else a task needs: 'cordon run --egress report', then 'cordon suggest'.";

struct draft {
	strings lines;
	strings seen; /* settings appear once in all, and comments once under a heading */
	const struct registry *from;
	const char *heading; /* the last one written */
};

/* The line goes under a heading that names its origin. */
static void add_line(struct draft *draft, const char *line)
{
	const char *heading = pool_format("\n# %s, from %s", draft->from->tool->name,
					  text_printable(draft->from->origin));
	const char *identity = line[0] == '#' ? pool_format("%s%s", heading, line) : line;

	if (texts_contain(draft->seen.items, draft->seen.count, identity))
		return;
	if (!text_equal(heading, draft->heading))
		APPEND(draft->lines, heading);
	draft->heading = heading;
	APPEND(draft->seen, identity);
	APPEND(draft->lines, line);
}

/* The policy's own options judge each value, so that the file always loads. */
static void add_setting(struct draft *draft, const char *key, const char *value)
{
	const struct option *option = options_find(policy_options, key);
	struct policy_parser trial = parser_defaults();
	struct error err;

	if (option_apply(option, &trial, value, &err) < 0)
		add_line(draft, pool_format("# Left out: %s: %s", key, text_printable(err.text)));
	else
		add_line(draft, pool_format("%s = %s", key, value));
}

static void allow(struct draft *draft, const struct url *url)
{
	const char *name = url->host.name;

	if (name_matches(name, "localhost 127.0.0.1 ::1"))
		add_setting(draft, "host-port", pool_format("%u", url->port));
	else
		add_setting(draft, "allow", rule_for(name, url->port).text);
}

/* Allows the URL's host. Returns the URL as a task may have it, or NULL if it cannot. */
static const char *take_url(struct draft *draft, const char *word)
{
	/* What the tool speaks over HTTP can stand in front, as in "sparse+https". */
	int kind = word[strspn(word, TEXT_LOWER)] == '+' ? (int)strspn(word, TEXT_LOWER) + 1 : 0;
	const char *slashes = strstr(word, "://");
	const char *path = slashes ? slashes + 3 + strcspn(slashes + 3, "/?#") : NULL;
	struct url url;

	if (name_matches(word, LOCAL_PLACES))
		return NULL;
	/* With an @ further on, what looks like the host may be the start of a password. */
	if (!path || strchr(path, '@') ||
	    url_parse(pool_slice(word + kind, (size_t)(path - word - kind)), &url, IGNORED) < 0) {
		add_line(draft, "# Left out: something that is no plain http or https URL.");
		return NULL;
	}
	allow(draft, &url);
	path = pool_slice(path, strcspn(path, "?#"));
	if (path[0] && !text_made_of(path, PATH_CHARACTERS))
		return NULL;
	return pool_format(
		"%.*shttp%s://%s%s", kind, word, url.tls ? "s" : "",
		host_format(url.host.name, url.port == (url.tls ? 443 : 80) ? 0 : url.port).text,
		path);
}

static const char *take_proxy(struct draft *draft, const char *word)
{
	if (name_matches(word, "direct off"))
		return word;
	return take_url(draft, strstr(word, ":/") ? word : pool_format("https://%s", word));
}

/* Takes each word of a list, and puts the list together again if all of them can be passed on. */
static const char *take_list(struct draft *draft, const char *rest, const char *separators,
			     const char *(*take)(struct draft *draft, const char *word))
{
	strings pieces = { 0 };
	bool whole = true;

	for (rest += strspn(rest, separators); *rest;) {
		size_t length = strcspn(rest, separators);
		size_t gap = strspn(rest + length, separators);
		const char *next = rest + length + gap;
		/* An @ ahead of the next URL: this separator is in the middle of a password. */
		bool torn = next[strcspn(next, "@")] && !memmem(next, strcspn(next, "@"), "://", 3);
		const char *taken = take(draft, torn ? "" : pool_slice(rest, length));

		if (torn)
			return NULL;
		whole = whole && taken;
		if (taken)
			APPEND(pieces, pool_format("%s%.*s", taken, (int)gap, rest + length));
		rest = next;
	}
	return whole ? text_join(pieces, "") : NULL;
}

/* "off", or NAME[+PUBLIC KEY] [URL]. With no URL, the name is the host. */
static const char *take_checksum_database(struct draft *draft, const char *value)
{
	const char *name = pool_slice(value, strcspn(value, " "));
	const char *given = text_after(value + strlen(name), " ");
	const char *where = given ? given : pool_slice(name, strcspn(name, "+"));
	const char *url =
		take_proxy(draft, text_made_of(name, TEXT_ALPHANUMERIC "/-._+=") ? where : "");

	if (!url)
		return NULL;
	return given ? pool_format("%s %s", name, url) : name;
}

static const char *take_value(struct draft *draft, const char *variable, const char *value)
{
	if (strlen(value) > VALUE_MOST) {
		add_line(draft, pool_format("# Left out: a value of over %d bytes.", VALUE_MOST));
		return NULL;
	}
	if (text_equal(variable, "GOSUMDB"))
		return take_checksum_database(draft, value);
	if (text_equal(variable, "GOPROXY"))
		return take_list(draft, value, ",| ", take_proxy);
	return take_list(draft, value, " ", take_url);
}

static void offer_file(struct draft *draft)
{
	const char *file = text_printable(draft->from->origin);
	const char *usual = draft->from->tool->usual_file;

	add_line(draft,
		 pool_format("# Tasks do not see this file. It may hold credentials; to share it:\n"
			     "# ro = %s",
			     text_equal(file, usual) ? file : pool_format("%s:%s", file, usual)));
}

static void take_registry(struct draft *draft, const struct registry *registry)
{
	const char *variable = registry->variable ? registry->variable : "";

	draft->from = registry;

	const char *value = take_value(draft, variable, registry->value);

	if (registry->scope == SCOPE_SYSTEM)
		return;
	if (value && variable[0])
		add_setting(draft, "env", pool_format("%s=%s", variable, value));
	else if (registry->scope == SCOPE_USER_FILE)
		offer_file(draft);
	else
		add_line(draft, "# Tasks do not get this variable. It may hold credentials.");
}

const char *registry_policy(registries found, hints suggested)
{
	struct draft draft = { .heading = "" };
	strings unknown = { 0 };

	APPEND(draft.lines, opening);
	FOR_EACH (registry, found) {
		if (registry->origin)
			take_registry(&draft, registry);
		else
			APPEND(unknown, registry->tool->name);
	}
	APPEND(draft.lines, "");
	if (unknown.count)
		APPEND(draft.lines,
		       pool_format("# No registry is set for %s.", text_join(unknown, ", ")));
	APPEND(draft.lines, closing);
	hints_write(suggested, &draft.lines);
	APPEND(draft.lines, "");
	return text_join(draft.lines, "\n");
}
