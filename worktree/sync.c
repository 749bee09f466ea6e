#include "worktree/sync.h"

#include "base/files.h"
#include "base/path.h"
#include "worktree/lists.h"

#define UPSTREAMS "upstreams"
#define NO_BASE "none"

struct upstreams upstreams_read(const char *origin)
{
	strings lines = list_from_file(path_join(origin, UPSTREAMS), MIB(1), '\n');

	if (!lines.count)
		return (struct upstreams){ 0 };
	return (struct upstreams){ text_equal(lines.items[0], NO_BASE) ? NULL : lines.items[0],
				   CONCAT(lines.items + 1) };
}

int upstreams_write(const char *origin, struct upstreams upstreams)
{
	return replace_file(AT_FDCWD, path_join(origin, UPSTREAMS),
			    pool_format("%s\n%s", upstreams.first_base ?: NO_BASE,
					text_join(upstreams.tips, "\n")));
}

/*
 * A script, because only a process in its own sandbox can change the files of a running task.
 *
 * If the user has built on the commit that saved what was uncommitted, that becomes a commit in the
 * task too, also if they have only reworded it. If both have gone on, the merge is made in a spare
 * index, from the commit that the user saw, so that no conflict reaches the files. A fast-forward
 * keeps uncommitted changes, and refuses to overwrite any.
 */
static const char take_script[] =
	"previous=$1 theirs=$2\n"
	"git() {\n"
	"	command git -c core.hooksPath=/dev/null -c core.fsmonitor= -c gc.auto=0 \\\n"
	"		-c maintenance.auto=false -c submodule.recurse=false \\\n"
	"		-c core.splitIndex=false \"$@\"\n"
	"}\n"
	"has() { git merge-base --is-ancestor \"$2\" \"$1\"; }\n"
	"exec >/dev/null 2>&1\n"
	"cd \"$(git rev-parse --show-toplevel)\"\n"
	"if has HEAD \"$theirs\"; then exit; fi\n"
	"git symbolic-ref HEAD\n"
	"for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-apply sequencer; do\n"
	"	[ ! -e " INNER_GIT "/$state ]\n"
	"done\n"
	"ours=$(git rev-parse --verify HEAD) || ours=\n"
	"if git diff-tree --quiet -r \"$previous\" \"$theirs\" && has \"$theirs\" \"$ours\"; then\n"
	"	git reset -q \"$theirs\"\n"
	"	exit\n"
	"elif ! has \"$theirs\" \"$previous\"; then\n"
	"	has \"$theirs\" \"$ours\"\n"
	"elif [ \"$(git rev-parse --verify \"$previous^\")\" = \"$ours\" ]; then\n"
	"	git reset -q \"$previous\"\n"
	"	ours=$previous\n"
	"fi\n"
	"if ! has \"$theirs\" \"$ours\"; then\n"
	"	t=$(mktemp -d)\n"
	"	trap 'rm -rf \"$t\"' EXIT\n"
	"	git diff-tree -p --binary --full-index \"$previous\" \"$theirs\" >\"$t/patch\"\n"
	"	tree=$(export GIT_INDEX_FILE=\"$t/index\" && git read-tree \"$ours\" &&\n"
	"		{ [ ! -s \"$t/patch\" ] ||\n"
	"			git apply --cached --3way --whitespace=nowarn \"$t/patch\" >&2; } "
	"&&\n"
	"		git write-tree)\n"
	"	theirs=$(git commit-tree -p \"$ours\" -p \"$theirs\" \\\n"
	"		-m \"Merge the commits that were added to the task's branch\" \"$tree\")\n"
	"fi\n"
	"git merge -q --ff-only --no-squash --no-autostash --no-overwrite-ignore \\\n"
	"	--no-verify-signatures \"$theirs\"\n";

const char *const *sync_take_command(const char *previous, const char *theirs)
{
	return CONCAT(ARGUMENTS("sh", "-ec", take_script, "cordon-sync", previous, theirs)).items;
}
