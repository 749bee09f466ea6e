#include "worktree/host/filter_command.h"

#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"

#include <ctype.h>
#include <fnmatch.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* What separates the literal words of a script for sed or the like. */
#define SYNTAX " \t\n'\"/|\\()[]{}^$*;,=<>&"

enum { SECRET_LEAST = 6, WORD_MOST = 24 };

/* Programs that need no key. Those that take a script can have a secret in that. */
static const char *const converters =
	"base64 black brotli bunzip2 bzip2 cat clang-format cut dos2unix expand fold gofmt gunzip "
	"gzip head iconv indent jupytext lz4 nb-clean nbstripout nbstripout-fast rev ruff rustfmt "
	"sort tac tail tr true unexpand uniq unix2dos unxz unzstd xmllint xxd xz zcat zstd";
static const char *const editors = "awk gawk grep jq mawk sed";
static const char *const harmless_words = "decode encode filter filter-process process smudge";

static const char *const keyed[] = { "crypt", "annex",	"sops",	     "openssl", "gpg",
				     "vault", "cipher", "strongbox", "keyring", "git-secret" };
static const char *const of_the_host[] = {
	"git config", "~/",   "expanduser",  "environ", "getenv",
	"ENV{",	      "ENV[", "process.env", ".git/",	"git-dir"
};
static const char *const hints[] = { "key",  "pass",	   "secret", "token",
				     "auth", "credential", "redact", "placeholder" };

typedef LIST(strings) command_list;

static bool mentions(const char *text, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasestr(text, words[i]))
			return true;
	return false;
}

/* Without what is in brackets, which is a class of characters. */
static strings literal_words(const char *text)
{
	strings words = { 0 };

	while (*text) {
		size_t length = strcspn(text, SYNTAX);

		if (length)
			APPEND(words, pool_slice(text, length));
		text += length ? length : *text == '[' ? strcspn(text, "] ") : 1;
	}
	return words;
}

bool text_may_hold_token(const char *text)
{
	FOR_EACH (word, literal_words(text))
		if (strlen(*word) >= SECRET_LEAST && !name_matches(*word, converters) &&
		    (strpbrk(*word, TEXT_DIGITS) ||
		     (strlen(*word) > WORD_MOST && text_made_of(*word, TEXT_ALPHANUMERIC))))
			return true;
	return false;
}

/* A variable in capitals that the text does not set comes from the user's environment. */
static bool reads_a_variable(const char *text)
{
	for (const char *at = text; (at = strchr(at, '$')); at++) {
		const char *name = at + 1 + (at[1] == '{');
		int length = (int)strspn(name, CAPITALS TEXT_DIGITS "_");

		if (length > 1 && !islower((unsigned char)name[length]) &&
		    !strstr(text, pool_format("%.*s=", length, name)))
			return true;
	}
	return false;
}

bool filter_text_needs_host(const char *text)
{
	return mentions(text, keyed, COUNT(keyed)) ||
	       mentions(text, of_the_host, COUNT(of_the_host)) || reads_a_variable(text) ||
	       strstr(pool_format(" %s", text), " age ");
}

/* Takes a word off `*text`, as the shell would. One that the shell expands is not plain. */
static const char *take_word(const char **text, bool *is_plain)
{
	char *word = pool_zeroed(strlen(*text) + 1);
	char *end = word;
	const char *at = *text;

	for (char quote = 0; *at && (quote || !strchr(" \t\n|;&()<>", *at)); at++) {
		if (quote != '\'' && (*at == '`' || (*at == '$' && at[1] != '/')))
			*is_plain = false;
		if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = (char)(quote ? 0 : *at);
		else if (*at == '\\' && !quote && at[1])
			*end++ = *++at;
		else
			*end++ = *at;
	}
	*text = at;
	return word;
}

/* It is plain if it is no more than a pipeline. */
static command_list split_commands(const char *text, bool *is_plain)
{
	command_list commands = { 0 };
	strings words = { 0 };

	for (;; text++) {
		if (!strchr(" \t\n|;&()<>", *text))
			APPEND(words, take_word(&text, is_plain));
		if (*text && (strchr("\n;&()<>", *text) || text_after(text, "||")))
			*is_plain = false;
		if (words.count && !(*text && strchr(" \t<>", *text)) &&
		    !(*text == '&' && text[-1] == '>')) {
			APPEND(commands, words);
			words = (strings){ 0 };
		}
		if (!*text)
			return commands;
	}
}

/* Capitals alone are taken for a placeholder, unless they say what it stands for. */
static bool may_be_secret(const char *argument)
{
	const char *value =
		text_after(argument, "--") ? argument + strcspn(argument, "=") : argument;

	FOR_EACH (word, literal_words(value))
		if (strlen(*word) >= SECRET_LEAST && !text_made_of(*word, CAPITALS "_@%") &&
		    !name_matches(*word, harmless_words) && !name_matches(*word, converters))
			return true;
	return mentions(argument, hints, COUNT(hints));
}

static bool names_a_file(const char *word, strings files)
{
	FOR_EACH (file, files)
		if (text_equal(*file, word) || text_ends_with(*file, pool_format("/%s", word)))
			return true;
	return false;
}

static void judge_one(strings words, strings files, bool restores, struct filter_command *judged)
{
	bool is_module = words.count > 2 && !fnmatch("python*", path_name(words.items[0]), 0) &&
			 text_equal(words.items[1], "-m");
	const char *name = is_module ? words.items[2] : path_name(words.items[0]);
	bool is_editor = name_matches(name, editors);
	/* NAME=VALUE in front of a program. */
	bool sets_variable = strchr(words.items[0], '=');

	APPEND(judged->programs, words.items[0]);
	judged->module = is_module ? name : judged->module;
	if (!sets_variable && name_matches(name, converters))
		return;
	if (sets_variable || !is_editor)
		judged->trust = TRUST_NONE;
	for (size_t i = is_module ? 3 : !sets_variable; i < words.count; i++)
		if (!names_a_file(words.items[i], files) &&
		    (text_may_hold_token(words.items[i]) ||
		     ((restores || !is_editor) && may_be_secret(words.items[i]))))
			judged->may_hold_secret = true;
}

struct filter_command filter_command_judge(const char *command, strings files, bool restores)
{
	bool is_plain = true;
	command_list commands = split_commands(command, &is_plain);
	struct filter_command judged = { .trust = !is_plain	       ? TRUST_NONE
						  : commands.count > 1 ? TRUST_PROGRAMS
								       : TRUST_WHOLE };

	FOR_EACH (words, commands)
		judge_one(*words, files, restores, &judged);
	return judged;
}
