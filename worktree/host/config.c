#include "worktree/host/config.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/pair.h"
#include "common/patterns.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_command.h"

#include <fnmatch.h>
#include <stdlib.h>

/* In the place of a setting or a credential, so that its file does not pass for harmless. */
#define LEFT_OUT "cordon.leftout"

enum reach {
	TASK = 1,
	SAVING = 2,
	IN_PLACE = 4,
	BOTH = TASK | SAVING,
};

enum value {
	PLAIN,
	URL,	 /* loses its credentials */
	REWRITE, /* has a URL in its key too */
	WORDS,	 /* left out if it may hold a token */
	ALIAS,	 /* left out if it runs a program, or has credentials */
};

/* All that a task's git has of the user's settings. Nothing here names a program or a file. */
static const struct carried {
	const char *section;
	const char *names;
	enum reach reach;
	enum value value;
} carried[] = {
	/* What gives files and history their meaning. */
	{ "user", "name email", BOTH },
	{ "author", "name email", BOTH },
	{ "committer", "name email", BOTH },
	{ "init", "defaultbranch", BOTH },
	{ "core", "autocrlf eol sparsecheckout sparsecheckoutcone", BOTH },
	{ "index", "sparse", BOTH },
	{ "filter.nbstripout", "extrakeys keepmetadatakeys", BOTH },
	{ "extensions", "partialclone", BOTH },
	{ "remote.*", "fetch promisor partialclonefilter", BOTH },
	{ "remote.*", "url pushurl", BOTH, URL },
	{ "submodule", "active", BOTH },
	{ "submodule.*", "active", BOTH },
	{ "submodule.*", "url", BOTH, URL },
	/* Where history comes from and goes. */
	{ "url.*", "insteadof pushinsteadof", TASK, REWRITE },
	{ "remote", "pushdefault", BOTH, URL },
	{ "remote.*", "push tagopt prune prunetags skipfetchall followremotehead", TASK },
	{ "branch.*", "remote pushremote", BOTH, URL },
	{ "branch.*", "merge", BOTH },
	{ "branch.*", "rebase", TASK },
	{ "branch", "autosetupmerge autosetuprebase sort", TASK },
	{ "checkout", "defaultremote guess", TASK },
	{ "fetch", "prune prunetags all recursesubmodules", TASK },
	{ "pull", "rebase ff autostash", TASK },
	{ "push", "default autosetupremote followtags recursesubmodules useforceifincludes", TASK },
	{ "push", "pushoption", TASK, WORDS },
	{ "submodule", "recurse", TASK },
	/* How the commands behave. */
	{ "alias", "*", TASK, ALIAS },
	{ "alias.*", "command", TASK, ALIAS },
	{ "merge",
	  "ff log conflictstyle autostash renames renamelimit directoryrenames renormalize stat "
	  "defaulttoupstream suppressdest",
	  TASK },
	{ "rebase",
	  "autosquash autostash updaterefs rebasemerges forkpoint missingcommitscheck stat backend "
	  "abbreviatecommands instructionformat reschedulefailedexec",
	  TASK },
	{ "rerere", "enabled autoupdate", TASK },
	{ "commit", "cleanup verbose status", TASK },
	{ "revert", "reference", TASK },
	{ "am", "threeway keepcr", TASK },
	{ "apply", "whitespace ignorewhitespace", TASK },
	{ "core", "whitespace safecrlf abbrev quotepath commentchar commentstring", TASK },
	{ "i18n", "commitencoding logoutputencoding", TASK },
	{ "diff",
	  "algorithm context interhunkcontext renames renamelimit indentheuristic mnemonicprefix "
	  "noprefix srcprefix dstprefix relative submodule colormoved colormovedws wordregex "
	  "wserrorhighlight",
	  TASK },
	{ "diff.*", "xfuncname wordregex binary algorithm", TASK },
	{ "status", "short branch showstash showuntrackedfiles relativepaths submodulesummary",
	  TASK },
	{ "log", "date decorate follow abbrevcommit mailmap", TASK },
	{ "format", "pretty signoff subjectprefix", TASK },
	{ "pretty", "*", TASK },
	{ "grep", "linenumber column patterntype extendedregexp fullname", TASK },
	{ "stash", "showpatch showstat showincludeuntracked", TASK },
	{ "tag", "sort", TASK },
	{ "color", "ui", TASK },
	{ "advice", "*", TASK },
	/* What is true of the checkout's file system. */
	{ "core", "filemode symlinks ignorecase", IN_PLACE },
};

/* Not carried, but git writes them by itself, and they are no secret. */
static const char harmless[] =
	"core.repositoryformatversion core.bare core.logallrefupdates core.precomposeunicode "
	"core.worktree core.hookspath extensions.* remote.*.mirror lfs.repositoryformatversion";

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

static const char *setting_start(const char *key)
{
	const char *first = strchrnul(key, '.');
	const char *last = *first ? strrchr(key, '.') : first;
	const char *subsection =
		first == last ? ""
			      : pool_format(" %s", quoted(first + 1, (size_t)(last - first - 1)));

	return pool_format("[%.*s%s]\n\t%s = ", (int)(first - key), key, subsection,
			   *last ? last + 1 : "");
}

static bool takes_many_values(const char *key)
{
	return name_matches(
		key,
		"remote.* branch.* submodule.* url.* hook.* push.pushoption merge.suppressdest");
}

static void add_setting(strings *lines, const char *key, const char *value)
{
	const char *start = setting_start(key);

	/* The later value counts, and `git config` would refuse to change a key that has two. */
	if (!takes_many_values(key))
		FOR_EACH (line, *lines)
			if (text_after(*line, start))
				*line = "";
	APPEND(*lines, pool_format("%s%s\n", start, quoted(value, strlen(value))));
}

static struct pair split_setting(const char *setting)
{
	size_t length = strcspn(setting, "\n");

	return (struct pair){ pool_slice(setting, length),
			      setting[length] ? setting + length + 1 : "true" };
}

const char *config_text(strings settings)
{
	strings lines = { 0 };

	FOR_EACH (setting, settings)
		add_setting(&lines, split_setting(*setting).first, split_setting(*setting).second);
	return text_join(lines, "");
}

static const struct carried *find_row(const char *key)
{
	const char *dot = strrchr(key, '.');
	const char *section = dot ? pool_slice(key, (size_t)(dot - key)) : "";

	for (const struct carried *row = carried; row < carried + COUNT(carried); row++)
		if (dot && name_matches(section, row->section) && name_matches(dot + 1, row->names))
			return row;
	return NULL;
}

bool config_carries(const char *key)
{
	return find_row(key) != NULL;
}

/* An option in front of its command could give git any setting, and so any program or key. */
static bool is_plain_alias(const char *value)
{
	strings words = text_pieces(value, ' ');

	if (!words.count || strchr("!\"'", words.items[0][0]))
		return false;
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		const char *key = pool_slice(word, strcspn(word, "="));
		const struct carried *row = find_row(key);

		if (!text_equal(word, url_without_credentials(word)) ||
		    (i && text_equal(words.items[i - 1], "-c") && key[0] != '-' &&
		     strchr(key, '.') && !(row && row->value == PLAIN)) ||
		    ((strcasestr(word, "token") || strcasestr(word, "password") ||
		      strcasestr(word, "secret")) &&
		     strchr(word, '=')))
			return false;
	}
	return true;
}

static const char *host_of(const char *url)
{
	const char *start = strstr(url, "://") ? strstr(url, "://") + 3 : url;
	const char *at = memchr(start, '@', strcspn(start, "/"));

	start = at ? at + 1 : start;
	return pool_slice(start, strcspn(start, ":/"));
}

/*
 * One from https to ssh on the same host only chooses the user's key, which a task lacks. It would
 * take from the task what it can do over https.
 */
static bool only_chooses_key(const char *base, const char *prefix)
{
	return text_after(prefix, "https://") &&
	       (text_after(base, "ssh://") || !strstr(base, "://")) &&
	       text_equal(host_of(base), host_of(prefix));
}

static const char *rewritten_to(const char *key)
{
	const char *start = key + strlen("url.");

	return pool_slice(start, (size_t)(strrchr(key, '.') - start));
}

static bool is_useful_rewrite(struct pair setting, const struct config_options *options)
{
	const char *base = rewritten_to(setting.first);
	bool works_over_https =
		options->may_have_token || text_ends_with(setting.first, ".insteadof");

	/* "https://user:TOKEN@" for "https://" leaves nothing to do. */
	return !text_equal(base, setting.second) &&
	       !(works_over_https && only_chooses_key(base, setting.second));
}

/* Takes the credentials out of a setting of that row. Returns false if nothing can be kept. */
static bool clean(const struct carried *row, struct pair *setting)
{
	if (row->value == REWRITE)
		setting->first = pool_format("url.%s%s",
					     url_without_credentials(rewritten_to(setting->first)),
					     strrchr(setting->first, '.'));
	if (row->value == REWRITE || row->value == URL)
		setting->second = url_without_credentials(setting->second);
	return (row->value != ALIAS || is_plain_alias(setting->second)) &&
	       (row->value != WORDS || !text_may_hold_token(setting->second));
}

bool config_hooks_are_in_checkout(const char *value, const char *top)
{
	const char *path = top && value[0] != '~' ? path_tidy(value, top) : NULL;

	return path && path_within(path, top) && !path_within(path, path_join(top, ".git"));
}

/* Returns whether it is carried, and changes it to what is. */
static bool carry(struct pair *setting, const struct config_options *options)
{
	const char *key = setting->first;
	const char *value = setting->second;
	const struct carried *row = find_row(key);
	unsigned reach = (options->for_saving ? SAVING : TASK) | (options->in_place ? IN_PLACE : 0);

	/* Files that the checkout itself has. Its hooks are the task's to run, behind its walls. */
	if (text_equal(key, "core.hookspath") ||
	    (options->in_place && text_equal(key, "core.excludesfile")))
		return config_hooks_are_in_checkout(value, options->top);
	if (!row || !(row->reach & reach) || !clean(row, setting))
		return false;
	/* A partial clone that was fetched from a bare URL has that URL for a remote's name. */
	return row->value == REWRITE ? is_useful_rewrite(*setting, options) : !strstr(key, "://");
}

bool config_is_command(const char *key)
{
	static const char keys[] =
		"core.alternaterefscommand core.askpass core.editor core.fsmonitor core.gitproxy "
		"core.pager core.sshcommand credential*.helper diff.*.command diff.*.textconv "
		"diff.external difftool.*.cmd filter.*.clean filter.*.process filter.*.smudge "
		"gc.recentobjectshook gpg.ssh.defaultkeycommand hook.*.command "
		"interactive.difffilter merge.*.driver mergetool.*.cmd pager.* sequence.editor "
		"submodule.*.update trailer.*.cmd trailer.*.command";

	return name_matches(key, keys);
}

/* A program with nothing but switches and well-known words. Any other word may be a password. */
static bool is_bare_command(const char *command)
{
	strings words = text_pieces(command, ' ');

	FOR_EACH (word, words)
		if (word == words.items
			    ? !text_made_of(*word, TEXT_ALPHANUMERIC "!~/._+-")
			    : fnmatch("@(--*([a-z-])|[-%]?|-[A-Z][A-Z]?([A-Z])|--timeout=+([0-9])|"
				      "clean|smudge|filter-process|auth|git-credential)",
				      *word, FNM_EXTMATCH) != 0)
			return false;
	return true;
}

bool config_reduce(strings settings, strings *used)
{
	static const char by_value[] =
		"core.attributesfile core.excludesfile include.path includeif.*.path "
		"filter.*.required filter.*.cordon submodule.*.gitdir";
	static const char by_name[] = "filter.* gpg.*";
	bool has_no_secret = true;

	FOR_EACH (each, settings) {
		const struct pair given = split_setting(*each);
		const char *key = given.first;
		const struct carried *row = find_row(key);
		bool is_command = config_is_command(key) || text_after(key, "hook.");
		struct pair setting = given;

		if (row ? !clean(row, &setting)
			: !is_command && !name_matches(key, by_value) &&
				    !name_matches(key, harmless)) {
			bool is_named = name_matches(key, by_name) && !strstr(key, "://");

			APPEND(*used, is_named ? key : LEFT_OUT);
			continue;
		}
		if (text_equal(setting.first, key) && text_equal(setting.second, given.second))
			APPEND(*used, *each);
		else
			strings_extend(used, ARGUMENTS(pool_format("%s\n%s", setting.first,
								   setting.second),
						       LEFT_OUT));
		has_no_secret &= (!is_command || is_bare_command(given.second)) &&
				 ((row && row->value == REWRITE) ||
				  text_equal(key, url_without_credentials(key)));
	}
	return has_no_secret;
}

bool config_is_harmless(strings settings)
{
	const struct config_options options = { .in_place = true };

	FOR_EACH (each, settings) {
		const struct pair given = split_setting(*each);
		struct pair setting = given;

		if (carry(&setting, &options)
			    ? !text_equal(setting.first, given.first) ||
				      !text_equal(setting.second, given.second)
			    : strstr(given.first, "://") || !name_matches(given.first, harmless))
			return false;
	}
	return true;
}

static void add_carried(strings *lines, strings settings, const struct config_options *options)
{
	static const char *const variables[][3] = {
		{ "GIT_AUTHOR_NAME", "user.name", "author.name" },
		{ "GIT_AUTHOR_EMAIL", "user.email", "author.email" },
	};

	FOR_EACH (each, settings) {
		struct pair setting = split_setting(*each);

		/*
		 * New commits are fetched whole, as the source cannot take a task's word that its
		 * remote has the rest. Were the key unset, git's first lazy fetch would set it.
		 */
		if (name_matches(setting.first, "remote.*.partialclonefilter"))
			setting.second = "";
		if (carry(&setting, options))
			add_setting(lines, setting.first, setting.second);
	}
	for (size_t i = 0; i < COUNT(variables); i++) {
		const char *value = getenv(variables[i][0]);

		if (value && value[0])
			add_setting(lines, variables[i][1], value);
		if (value && value[0] && settings_value(settings, variables[i][2]))
			add_setting(lines, variables[i][2], value);
	}
}

const char *config_for_any_repository(strings settings)
{
	strings general = { 0 };
	strings lines = { 0 };

	/* The repository's own copy has the last word, and would give these a second value. */
	FOR_EACH (setting, settings)
		if (!takes_many_values(split_setting(*setting).first) ||
		    text_after(*setting, "url."))
			APPEND(general, *setting);
	add_carried(&lines, general, &(struct config_options){ .may_have_token = true });
	return text_join(lines, "");
}

const char *config_for_task(strings settings, const struct config_options *options)
{
	const char *object_format = options->object_format;
	strings lines = { 0 };

	/* So that a machine with no git identity can commit. */
	add_setting(&lines, "user.name", caller()->name);
	add_setting(&lines, "user.email", caller_stand_in_email());
	if (options->ignore_file)
		add_setting(&lines, "core.excludesfile", options->ignore_file);
	if (options->attributes_file)
		add_setting(&lines, "core.attributesfile", options->attributes_file);
	add_carried(&lines, settings, options);
	for (size_t i = 0; options->lfs && i < COUNT(lfs_settings); i++)
		add_setting(&lines, lfs_settings[i][0], lfs_settings[i][1]);
	FOR_EACH (name, options->refused_filters) {
		add_setting(&lines, pool_format("filter.%s.clean", *name), options->refusal);
		add_setting(&lines, pool_format("filter.%s.required", *name), "true");
		/* Files stay as they are stored, but no ciphertext goes into the user's checkout.
		 */
		if (!options->in_place || !driver_is_required(settings, *name))
			add_setting(&lines, pool_format("filter.%s.smudge", *name), "cat");
	}
	add_setting(&lines, "core.repositoryformatversion",
		    text_equal(object_format, "sha1") && !options->reftables ? "0" : "1");
	if (!text_equal(object_format, "sha1"))
		add_setting(&lines, "extensions.objectformat", object_format);
	if (options->reftables)
		add_setting(&lines, "extensions.refstorage", "reftable");
	add_setting(&lines, "core.bare", options->bare ? "true" : "false");
	/* For tags too: by the reflogs, a save tells what was only fetched. */
	add_setting(&lines, "core.logallrefupdates", "always");
	/* A gc in the background would be killed with the task, half-way. */
	add_setting(&lines, "gc.auto", "0");
	add_setting(&lines, "maintenance.auto", "false");
	APPEND(lines, config_text(options->more));
	return text_join(lines, "");
}
