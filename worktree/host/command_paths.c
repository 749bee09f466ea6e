#include "worktree/host/command_paths.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"

#include <sys/stat.h>

/* They run their argument. */
#define INTERPRETERS ". bash dash env exec node perl php python* ruby source sh zsh"
#define QUOTES "'\""
#define BETWEEN_COMMANDS ";&|()`\n"
#define BETWEEN_WORDS " \t<>=" QUOTES

struct reading {
	const char *top;
	const char *home;
	strings paths;
};

static strings split_at_any(const char *text, const char *separators)
{
	strings pieces = { 0 };

	for (size_t length; *(text += strspn(text, separators)); text += length) {
		length = strcspn(text, separators);
		APPEND(pieces, pool_slice(text, length));
	}
	return pieces;
}

/* Any variable but HOME is taken for the top, as $PWD and $GIT_WORK_TREE are. */
static const char *locate(const struct reading *reading, const char *word)
{
	const char *slash = strchr(word, '/');

	if (text_after(word, "~/") || text_after(word, "$HOME/") || text_after(word, "${HOME}/"))
		return path_join(reading->home, slash + 1);
	if (word[0] == '$' && slash)
		return path_join(reading->top, slash + 1);
	return word[0] == '/' ? word : path_join(reading->top, word);
}

/* A folder, as in "ruff check .", is what the command works on, and so may a missing word be. */
static void take_word(struct reading *reading, const char *word, bool is_run)
{
	const char *path = locate(reading, word);
	mode_t mode = file_mode(AT_FDCWD, path, 0);
	/* What is left of "$(git rev-parse --show-toplevel)/script". */
	const char *beneath = word[0] == '/' ? path_join(reading->top, word + 1) : NULL;

	if (S_ISREG(mode) || (is_run && !S_ISDIR(mode) && !strpbrk(word, "*?")))
		APPEND(reading->paths, path);
	if (beneath && S_ISREG(file_mode(AT_FDCWD, beneath, 0)))
		APPEND(reading->paths, beneath);
}

static void take_command(struct reading *reading, const char *command)
{
	strings words = split_at_any(command, BETWEEN_WORDS);

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		/* A first word with no slash is looked up on PATH. */
		if (i == 0 && strchr(word, '/'))
			take_word(reading, word, true);
		else if (i > 0)
			take_word(reading, word,
				  word[0] != '-' && name_matches(path_name(words.items[i - 1]),
								 INTERPRETERS));
	}
}

strings command_paths(const char *command, const char *top, const char *home)
{
	struct reading reading = { .top = top, .home = home };

	FOR_EACH (each, split_at_any(command, BETWEEN_COMMANDS))
		take_command(&reading, *each);
	/* For a path with a space in it. */
	FOR_EACH (piece, split_at_any(command, QUOTES))
		if (strchr(*piece, ' '))
			take_word(&reading, *piece, false);
	return reading.paths;
}
