"""What the save finds when it compares a task's folder with what it packed."""

import json

import pytest

from test_all_work import PUT, ignore, side_refs


def sorted_out(user, script, *flags, status=0):
    """The task's output and its unsaved paths."""
    user.task(script, "--name", "t", "--result", user.home / "result", *flags, status=status)
    result = json.loads((user.home / "result").read_text())
    return sorted(result["output"]), sorted(each["path"] for each in result["unsaved"])


def test_files_that_git_gives_up_on_cost_no_other(ordinary):
    ordinary.write(ordinary.repo / ".gitattributes", "*.ps1 text working-tree-encoding=UTF-16\n")
    ordinary.sh("git add .; git commit -qm attributes")
    assert sorted_out(ordinary, "for n in 1 2; do echo $n | tee $n.c $n.ps1; done; echo more >>file; "
                      "rm sub/file", status=125) == ([], ["1.ps1", "2.ps1"])
    assert ordinary.git("diff", "--name-only", "main", "cordon/t").split() == [
        "1.c", "2.c", "file", "sub/file"]


def test_what_git_passes_over_without_failing_is_unsaved(ordinary):
    unsaved = sorted_out(ordinary, "echo more >>sub/file; chmod 444 sub; mkdir -p shut x/.git; "
                         "echo 1 | tee shut/a x/.git/a; chmod 0 shut", status=125)[1]
    assert [path.rstrip("/") for path in unsaved] == ["shut", "sub", "x/.git"]


def test_ignored_paths_are_output_unless_a_tool_makes_them_again(user):
    ignore(user, "*.log", "target", "empty", ".worktrees")
    assert sorted_out(user, "mkdir -p target empty/x .venv/bin ':(a)'; echo '*' >.venv/.gitignore; "
                      "echo Signature: 8a477f597d28d172789f06886806bc55 >target/CACHEDIR.TAG; "
                      "git worktree add -q .worktrees/a; git worktree add -q ~/b; "
                      "echo 1 | tee .venv/bin/python ':(a)/1.log' .worktrees/a/2.log ~/b/3.log ~/b/new"
                      ) == ([".worktrees/a/2.log", ":(a)/1.log", "~/b/3.log"], [])


def test_a_copy_is_unsaved_only_once_it_is_edited(ordinary):
    ignore(ordinary, "data", "node_modules")
    ordinary.sh("mkdir data node_modules; echo 1 | tee data/touched data/edited node_modules/a; "
                "truncate -s 2M data/large data/large-edited")
    assert sorted_out(ordinary, "touch data/touched; echo 2 | tee data/edited data/new node_modules/a; "
                      "echo 2 1<>data/large-edited", "--copy", "data", "--copy", "node_modules"
                      ) == (["data/new"], ["data/edited", "data/large-edited"])


def test_only_unknown_data_in_a_git_directory_is_unsaved(ordinary):
    assert sorted_out(ordinary, PUT + "put a; git gc -q; git lfs install --local >/dev/null; "
                      "git init -q lib; (cd lib; put b; echo 1 >.git/notes); cd $(git rev-parse --git-dir); "
                      "echo 1 | tee gitk.cache info/mine hooks/pre-commit"
                      ) == ([], [".git/hooks/pre-commit", ".git/info/mine", "lib/.git/notes"])


def test_in_place_data_deep_in_the_git_directory_is_unsaved_and_can_be_taken(ordinary):
    assert sorted_out(ordinary, "echo 1 >.git/info/mine", "--in-place", "--rm") == ([], [".git/info/mine"])
    ordinary.cordon("cp", "t:.git/info/mine", ordinary.home)
    assert (ordinary.home / "mine").read_text() == "1\n"


def test_a_virtual_environment_with_work_in_it_is_output(ordinary):
    assert sorted_out(ordinary, "/usr/bin/python3 -m venv --without-pip ~/env ~/work; echo 1 >~/work/score; "
                      "mkdir -p .husky/_; echo '*' | tee .husky/_/.gitignore .husky/_/husky.sh; "
                      "mkdir $(git rev-parse --git-dir)/subtree-cache; "
                      "echo 1 >$(git rev-parse --git-dir)/subtree-cache/1") == (["~/work/"], [])


@pytest.mark.parametrize("then, unsaved", [
    ("true", []), ("echo edit >lib/file", ["lib/"]), ("git -C lib checkout -q HEAD~", ["lib/"])])
def test_a_submodule_that_the_task_initialises_is_unsaved_only_if_it_changes(ordinary, then, unsaved):
    submodule = "git -c protocol.file.allow=always submodule --quiet"
    ordinary.sh(f"git clone -q . ../up; git -C ../up commit -qm more --allow-empty; "
                f"{submodule} add $PWD/../up lib; git commit -qm lib; "
                f"{submodule} deinit lib; rm -rf .git/modules")
    assert sorted_out(ordinary, f"{submodule} update --init; {then}", "--ro", ordinary.folder / "up"
                      ) == ([], unsaved)


def test_a_nested_repository_that_cannot_be_saved_is_kept(ordinary):
    unsaved = sorted_out(ordinary, PUT + "git init -q --object-format=sha256 lib; cd lib; put a")[1]
    assert [path.rstrip("/") for path in unsaved] == ["lib/.git"] and side_refs(ordinary) == {}
    assert ordinary.git("show", "cordon/t:lib/a") == "a"


def test_a_flood_of_findings_gives_way_to_their_folder(ordinary):
    ignore(ordinary, "*.log")
    deep = "/".join(["d" * 250] * 12)
    output, unsaved = sorted_out(ordinary, f"mkdir -p {deep}; cd {deep}; seq -f %g.log 3000 | xargs touch")
    assert len(output) == 1 and output[0].startswith("d" * 100) and unsaved == []
