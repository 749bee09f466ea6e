#include "worktree/host/filter_script.h"

/*
 * The notes are named after blobs. smudged-OUTPUT has the blob that it came from, so an unchanged
 * file needs no filter. as-stored-BLOB could not be smudged, so an edit of it must not be cleaned a
 * second time. cleaned-OUTPUT tells the saving commit that the filter made what was staged.
 *
 * A process filter is spoken to by a git of its own, which converts nothing else.
 */
const char filter_script[] =
	"t=$(mktemp -d) || exit\n"
	"trap 'rm -rf \"$t\"' EXIT\n"
	"name() { git hash-object --no-filters --stdin <\"$t/$1\"; }\n"
	"note() {\n"
	"	[ -d \"$notes\" ] || mkdir -p \"$notes\"\n"
	"	echo \"$2\" >\"$notes/$1\"\n"
	"} 2>/dev/null\n"
	"own() { git --git-dir=\"$t/git\" --work-tree=. -c \"filter.x.process=$process\" \"$@\"; "
	"}\n"
	"[ -z \"$process\" ] || run() (\n"
	"	unset GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY\n"
	"	mkdir -p \"$t/git/objects\" \"$t/git/refs\" \"$t/git/info\"\n"
	"	echo 'ref: refs/heads/x' >\"$t/git/HEAD\"\n"
	"	echo '* filter=x -text -ident !working-tree-encoding' >\"$t/git/info/attributes\"\n"
	"	if [ $step = clean ]; then\n"
	"		blob=$(own -c filter.x.required hash-object -w --path=\"$path\" --stdin) "
	"&&\n"
	"			own cat-file blob \"$blob\"\n"
	"	else\n"
	"		blob=$(own hash-object -w --no-filters --stdin) &&\n"
	"			own cat-file --filters --path=\"$path\" \"$blob\" "
	"2>\"$t/git/said\" &&\n"
	"			[ ! -s \"$t/git/said\" ]\n"
	"	fi\n"
	")\n"
	"apply() {\n"
	"	cat \"$t/in\" 2>/dev/null | run >\"$t/out\" 2>\"$t/said\" && made=$(name out) &&\n"
	"		{ [ $trust = 2 ] || [ ! -s \"$t/said\" ]; }\n"
	"}\n"
	"cat >\"$t/in\" && given=$(name in) || exit\n"
	"if [ $step = smudge ]; then\n"
	"	if apply; then\n"
	"		[ \"$made\" = \"$given\" ] || note \"smudged-$made\" \"$given\"\n"
	"		cat \"$t/out\"\n"
	"	elif [ -z \"$strict\" ]; then\n"
	"		note \"as-stored-$given\" && cat \"$t/in\"\n"
	"	else\n"
	"		cat \"$t/said\" >&2\n"
	"		false\n"
	"	fi\n"
	"	exit\n"
	"fi\n"
	"[ -f \"$notes/smudged-$given\" ] && read -r blob <\"$notes/smudged-$given\" &&\n"
	"	git cat-file blob \"$blob\" 2>/dev/null && exit\n"
	"if [ ! -e \"$notes/as-stored-$(git rev-parse -q --verify \"HEAD:$path\")\" ] && apply &&\n"
	"	{ [ $trust != 0 ] || [ \"$made\" != \"$given\" ]; }; then\n"
	"	note \"cleaned-$made\"\n"
	"	cat \"$t/out\"\n"
	"else\n"
	"	refuse <\"$t/in\" || { cat \"$t/said\" >&2 2>/dev/null; false; }\n"
	"fi\n";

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
