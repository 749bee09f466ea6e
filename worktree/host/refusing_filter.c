#include "worktree/host/refusing_filter.h"

/*
 * git also cleans a file merely to see whether it has changed, so three kinds must pass: one that
 * is as git checked it out, such a one that was moved, and a copy that nobody has edited. What is
 * printed is always a blob that git has already, and never the input.
 */
const char refusing_filter_script[] =
	"given=$(git hash-object --no-filters --stdin) || exit\n"
	"for place in :0 :2 :3 HEAD; do\n"
	"	known=$(git cat-file --filters \"$place:$1\" 2>/dev/null |\n"
	"		git hash-object --no-filters --stdin)\n"
	"	[ \"$given\" = \"$known\" ] && git cat-file blob \"$place:$1\" 2>/dev/null && "
	"exit\n"
	"done\n"
	"case $(git --no-literal-pathspecs ls-files --stage -- . ':(exclude,attr:!filter)' \\\n"
	"	':(exclude,attr:-filter)') in\n"
	"*\" $given \"*) exec git cat-file blob \"$given\" ;;\n"
	"esac\n"
	"grep -Fqsx -e \"$given $1\" \"${0%/*}/" COPIED_IN_CLEAR "\" &&\n"
	"	git cat-file blob \":0:$1\" 2>/dev/null && exit\n"
	"mkdir -p \"${0%/*}/" FILTER_NOTES "\" &&\n"
	"	printf '%s\\0' \"$1\" >>\"${0%/*}/" REFUSED_PATHS "\"\n"
	"printf 'cordon: %s needs a filter that only the host has; add it there\\n' \"$1\" >&2\n"
	"exit 1\n";
