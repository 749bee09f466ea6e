#include "worktree/config.h"

#include "core/caller.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/drivers.h"

#include <fnmatch.h>
#include <stdlib.h>

/* What gives files and history their meaning. Nothing here names a program or holds a secret. */
static const char *const carried[] = {
	"user.name",
	"user.email",
	"init.defaultbranch",
	"core.autocrlf",
	"core.eol",
	"core.sparsecheckout",
	"core.sparsecheckoutcone",
	"index.sparse",
	"extensions.partialclone",
	"remote.*.url",
	"remote.*.pushurl",
	"remote.pushdefault",
	"remote.*.fetch",
	"remote.*.promisor",
	"remote.*.partialclonefilter",
	"branch.*.remote",
	"branch.*.pushremote",
	"branch.*.merge",
	"submodule.active",
	"submodule.*.active",
	"submodule.*.url",
};

/* What is true of the checkout's file system, and of a conflict that the user's git has left. */
static const char *const carried_in_place[] = {
	"core.filemode",    "core.symlinks",	  "core.ignorecase",
	"core.commentchar", "core.commentstring", "merge.conflictstyle",
};

/* Not carried, but git writes them by itself, and they are no secret. */
static const char *const harmless[] = {
	"core.repositoryformatversion",
	"core.bare",
	"core.logallrefupdates",
	"core.precomposeunicode",
	"core.worktree",
	"core.hookspath",
	"extensions.*",
	"remote.*.mirror",
	"remote.*.tagopt",
	"branch.*.rebase",
	"lfs.repositoryformatversion",
};

/* cordon's own words, whatever the source has for them. */
static const char *const lfs_settings[][2] = {
	{ "filter.lfs.clean", "git-lfs clean -- %f" },
	{ "filter.lfs.smudge", "git-lfs smudge -- %f" },
	{ "filter.lfs.process", "git-lfs filter-process" },
	{ "filter.lfs.required", "true" },
};

const char *url_without_credentials(const char *url)
{
	const char *separator = strstr(url, "://");

	if (!separator)
		return url;

	const char *authority = separator + 3;
	size_t end = strcspn(authority, "/");
	const char *at = memrchr(authority, '@', end);
	const char *colon = memchr(authority, ':', end);

	/* What follows the colon is no port, so it is a password with a slash left unescaped. */
	if (!at && colon && authority[0] != '[' &&
	    colon + 1 + strspn(colon + 1, TEXT_DIGITS) != authority + end)
		at = strrchr(authority, '@');

	const char *host = at ? at + 1 : authority;
	/* Over ssh the user is "git"; over HTTP it is often the token itself. */
	int user = at && text_after(url, "ssh://") ? (int)strcspn(authority, ":@") : 0;

	return pool_format("%.*s%.*s%s%.*s", (int)(authority - url), url, user, authority,
			   user ? "@" : "", (int)strcspn(host, "?#"), host);
}

static const char *quoted(const char *text, size_t length)
{
	char *copy = pool_zeroed(2 * length + 3);
	char *end = copy;

	*end++ = '"';
	for (size_t i = 0; i < length; i++) {
		if (strchr("\"\\\n", text[i]))
			*end++ = '\\';
		*end++ = (char)(text[i] == '\n' ? 'n' : text[i]);
	}
	*end = '"';
	return copy;
}

static void add_setting(strings *lines, const char *key, const char *value)
{
	const char *first = strchr(key, '.');
	const char *last = strrchr(key, '.');

	if (!first || !last)
		return;

	const char *subsection =
		first == last ? ""
			      : pool_format(" %s", quoted(first + 1, (size_t)(last - first - 1)));
	const char *start =
		pool_format("[%.*s%s]\n\t%s = ", (int)(first - key), key, subsection, last + 1);

	/* The later value counts, and `git config` would refuse to change a key that has two. */
	if (!text_after(key, "remote.") && !text_after(key, "branch.") &&
	    !text_after(key, "submodule."))
		FOR_EACH (line, *lines)
			if (text_after(*line, start))
				*line = "";
	APPEND(*lines, pool_format("%s%s\n", start, quoted(value, strlen(value))));
}

static bool is_among(const char *key, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], key, 0) == 0)
			return true;
	return false;
}

static bool is_carried(const char *key, const char *value, const struct config_wishes *wishes)
{
	/* Files that the checkout itself has. Its hooks are the task's to run, behind its walls. */
	if (text_equal(key, "core.hookspath") ||
	    (wishes->in_place && text_equal(key, "core.excludesfile")))
		return value[0] != '~' && wishes->top &&
		       path_within(path_tidy(value, wishes->top), wishes->top);
	return is_among(key, carried, COUNT(carried)) ||
	       (wishes->in_place && is_among(key, carried_in_place, COUNT(carried_in_place)));
}

static bool may_be_url(const char *key)
{
	static const char *const keys[] = { "*.url", "*.pushurl", "*.remote", "*.pushremote",
					    "remote.pushdefault" };

	return is_among(key, keys, COUNT(keys));
}

bool config_is_harmless(strings settings)
{
	const struct config_wishes wishes = { .in_place = true };

	FOR_EACH (setting, settings) {
		const char *key = pool_slice(*setting, strcspn(*setting, "\n"));
		const char *value = (*setting)[strlen(key)] ? *setting + strlen(key) + 1 : "true";

		if (strstr(key, "://") ||
		    !(is_carried(key, value, &wishes) ||
		      is_among(key, harmless, COUNT(harmless))) ||
		    (may_be_url(key) && !text_equal(value, url_without_credentials(value))))
			return false;
	}
	return true;
}

static void add_from_variable(strings *lines, const char *key, const char *name)
{
	const char *value = getenv(name);

	if (value && value[0])
		add_setting(lines, key, value);
}

const char *config_for_task(strings settings, const struct config_wishes *wishes)
{
	const char *object_format = wishes->object_format;
	strings lines = { 0 };

	/* So that a machine with no git identity can commit. */
	add_setting(&lines, "user.name", caller()->name);
	add_setting(&lines, "user.email", caller_stand_in_email());
	if (wishes->ignore_file)
		add_setting(&lines, "core.excludesfile", wishes->ignore_file);
	if (wishes->attributes_file)
		add_setting(&lines, "core.attributesfile", wishes->attributes_file);
	FOR_EACH (setting, settings) {
		size_t length = strcspn(*setting, "\n");
		const char *key = pool_slice(*setting, length);
		const char *value = (*setting)[length] ? *setting + length + 1 : "true";

		/*
		 * New commits are fetched whole, as the source cannot take a task's word that its
		 * remote has the rest. Were the key unset, git's first lazy fetch would set it.
		 */
		if (fnmatch("remote.*.partialclonefilter", key, 0) == 0)
			value = "";
		/*
		 * A partial clone that was fetched from a bare URL has that URL for a remote's
		 * name.
		 */
		if (is_carried(key, value, wishes) && !strstr(key, "://"))
			add_setting(&lines, key,
				    may_be_url(key) ? url_without_credentials(value) : value);
	}
	for (size_t i = 0; wishes->lfs && i < COUNT(lfs_settings); i++)
		add_setting(&lines, lfs_settings[i][0], lfs_settings[i][1]);
	FOR_EACH (name, wishes->refused_filters) {
		add_setting(&lines, pool_format("filter.%s.clean", *name), wishes->refusal);
		add_setting(&lines, pool_format("filter.%s.required", *name), "true");
		/* Files stay as they are stored, but no ciphertext goes into the user's checkout.
		 */
		if (!wishes->in_place || !driver_is_required(settings, *name))
			add_setting(&lines, pool_format("filter.%s.smudge", *name), "cat");
	}
	add_from_variable(&lines, "user.name", "GIT_AUTHOR_NAME");
	add_from_variable(&lines, "user.email", "GIT_AUTHOR_EMAIL");
	add_setting(&lines, "core.repositoryformatversion",
		    text_equal(object_format, "sha1") && !wishes->reftables ? "0" : "1");
	if (!text_equal(object_format, "sha1"))
		add_setting(&lines, "extensions.objectformat", object_format);
	if (wishes->reftables)
		add_setting(&lines, "extensions.refstorage", "reftable");
	add_setting(&lines, "core.bare", wishes->bare ? "true" : "false");
	/* For tags too: by the reflogs, a save tells what was only fetched. */
	add_setting(&lines, "core.logallrefupdates", "always");
	/* A gc in the background would be killed with the task, half-way. */
	add_setting(&lines, "gc.auto", "0");
	add_setting(&lines, "maintenance.auto", "false");
	return text_join(lines, "");
}
