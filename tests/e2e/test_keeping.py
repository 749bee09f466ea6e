"""What becomes of a task's folder: what is named, what is slimmed, and what may be deleted."""

import json

import pytest

from harness import wait_until
from test_reaper import amend_journal

BUILD = ("mkdir -p dist node_modules/x dist/__pycache__ ~/.cache ~/.tool; echo built >dist/app; "
         "echo x | tee node_modules/x/i.js dist/__pycache__/a ~/.cache/c ~/.tool/state; ")


def ignoring(user):
    user.sh("printf 'dist/\\nnode_modules/\\ntagged/\\n.env\\n' >.gitignore; "
            "git add .; git commit -qm ignore")
    return user


def age(user, *names, status=0):
    for name in names:
        amend_journal(user, name, finished="2001-01-01T00:00:00Z")
    deeds = json.loads(user.cordon("reap", "--json", status=status).stdout)
    return {deed["name"]: deed["action"] for deed in deeds}


def files_of(user, name):
    folder = user.state / "tasks" / name
    return {str(path.relative_to(folder)) for path in folder.glob("*/**/*") if path.is_file()}


def test_output_is_named_by_the_summary_the_result_ps_and_rm(user):
    ignoring(user)
    said = user.task(BUILD + "echo 1 >~/results.csv", "--name", "t", "--result", user.home / "result").stderr
    assert "2 files" in said and "dist/app, ~/results.csv" in said
    assert not any(word in said for word in ("node_modules", ".cache", ".tool", "pycache"))
    result = json.loads((user.home / "result").read_text())
    assert (result["work"], result["unsaved"]) == ("saved", [])
    assert result["output"] == ["dist/app", "~/results.csv"]
    assert user.ps("--all")["t"]["output"] == user.audit("work")[-1]["output"] == result["output"]
    assert "output" in user.cordon("ps", "--all").stdout
    user.cordon("cp", "t:~/results.csv", user.home)
    assert (user.home / "results.csv").read_text() == "1\n"
    assert "dist/app, ~/results.csv" in user.cordon("rm", "t").stderr and user.folders() == []


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--no-workspace"]])
def test_rm_as_an_option_names_the_output_that_it_deletes(ordinary, flags):
    said = ordinary.task("mkdir ~/out; touch ~/out/a ~/out/b", "--rm", *flags).stderr
    assert "deleted the output" in said and "~/out/" in said and ordinary.folders() == []


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--no-workspace"]])
def test_output_outlasts_a_day_and_a_task_without_any_does_not(ordinary, flags):
    user = ordinary
    user.task("echo 1 >~/results.csv; mkdir ~/.cache; echo x >~/.cache/c", "--name", "out", *flags)
    user.task("mkdir -p ~/.cache ~/empty/too ~/go/pkg; echo x | tee ~/.cache/c ~/.history ~/go/pkg/m",
              "--name", "none", *flags)
    assert age(user, "out", "none") == {"out": "slim", "none": "delete"}
    assert files_of(user, "out") == {"home/results.csv"} and age(user, "out") == {}
    user.cordon("cp", "out:~/results.csv", user.home)


def test_a_slimmed_task_goes_on_from_its_branch_with_its_output_and_home(user):
    ignoring(user)
    user.task(BUILD + "mkdir tagged; "
              "echo 'Signature: 8a477f597d28d172789f06886806bc55' >tagged/CACHEDIR.TAG; "
              "echo private >>$(git rev-parse --git-path info/exclude); echo p >private; "
              "echo a >a; git add a; git commit -qm a; echo b >b", "--name", "t")
    amend_journal(user, "t", finished="2001-01-01T00:00:00Z")
    assert "slim" in user.cordon("reap", "--dry-run").stdout and "worktree/a" in files_of(user, "t")
    assert age(user, "t") == {"t": "slim"} and user.ps("--all")["t"]["slim"]
    assert files_of(user, "t") == {"worktree/dist/app", "worktree/private", "home/.tool/state"}
    assert "+b" in user.cordon("diff", "t").stdout
    assert "on its branch" in user.cordon("cp", "t:a", user.home, status=125).stderr
    user.sh("git switch -q cordon/t; echo mine >mine; git add mine; git commit -qm mine; git switch -q main")
    seen = user.task("git status --short; cat a b mine dist/app ~/.tool/state; echo c >c", "--resume", "t")
    assert seen.stdout.split() == ["a", "b", "mine", "built", "x"]
    assert user.git("diff", "--name-only", "main", "cordon/t").split() == ["a", "b", "c", "mine"]
    assert "+a" in user.cordon("diff", "t").stdout and not user.ps("--all")["t"]["slim"]
    assert not [ref for ref in user.refs() if ref.startswith("refs/cordon")]


def test_a_slimmed_task_gets_its_submodules_back(ordinary):
    user = ignoring(ordinary)
    user.sh("git clone -q . ../home/lib; git -c protocol.file.allow=always submodule -q add ../home/lib lib; "
            "git commit -qm lib")
    user.task("cd lib; echo own >>$(git rev-parse --git-path info/exclude); echo new | tee new own",
              "--name", "t")
    assert age(user, "t") == {"t": "slim"} and files_of(user, "t") == {"worktree/lib/own"}
    user.task("cmp lib/new lib/own; cat lib/new >lib/again", "--resume", "t")
    assert user.git("-C", "lib", "diff", "--name-only", "main", "cordon/t").split() == ["again", "new"]
    assert user.git("-C", "lib", "show", "cordon/t:again") == "new"
    assert user.git("rev-parse", "cordon/t:lib") == user.git("-C", "lib", "rev-parse", "cordon/t")


def test_checking_out_again_overwrites_no_output(ordinary):
    user = ignoring(ordinary)
    user.task(BUILD + "echo a >a", "--name", "t")
    age(user, "t")
    user.sh("git switch -q cordon/t; mkdir dist; echo mine >dist/app; git add -f dist; git commit -qm mine; "
            "git switch -q main")
    assert "dist/app" in user.task("true", "--resume", "t", status=125).stderr
    assert (user.state / "tasks/t/worktree/dist/app").read_text() == "built\n"


def test_resuming_commits_no_output_however_much_there_is(ordinary):
    user = ordinary
    user.task("echo '*.o' >>$(git rev-parse --git-path info/exclude); seq -f %g.o 1100 | xargs touch",
              "--name", "t")
    assert age(user, "t") == {"t": "slim"}
    user.task("true", "--resume", "t")
    assert user.git("diff", "main", "cordon/t") == ""


def test_what_a_filter_strips_outlasts_slimming_and_resuming(ordinary):
    user = ordinary
    user.sh("git config filter.strip.clean 'sed /^out/d'; echo '*.nb filter=strip' >.gitattributes; "
            "git add .; git commit -qm filter")
    user.task("printf 'in\\nout\\n' >a.nb", "--name", "t")
    assert user.git("show", "cordon/t:a.nb") == "in" and age(user, "t") == {"t": "slim"}
    assert user.task("cat a.nb file", "--resume", "t").stdout.split() == ["in", "out", "one"]


@pytest.mark.parametrize("step", [
    "git merge -q --no-edit cordon/t",
    "git merge -q --squash cordon/t; git commit -qm squash; echo later >>lines; git commit -qam later",
    "sed -i 30s/.*/mine/ lines; git commit -qam mine; git merge -q --squash cordon/t; git commit -qm squash",
    "sed -i 30s/.*/mine/ lines; git commit -qam mine; git cherry-pick main~1..cordon/t",
    "git switch -qc up; git merge -q --squash cordon/t; git commit -qm squash; git switch -q main; "
    "git update-ref refs/remotes/origin/main up; git branch -qD up",
    "git branch -qD cordon/t",
], ids=["merge", "squash", "squash-in-a-changed-file", "rebase", "squash-upstream", "deleted"])
def test_a_slimmed_task_goes_once_its_work_is_merged(ordinary, step):
    user = ordinary
    user.sh("seq 30 >lines; git add .; git commit -qm lines")
    user.task("sed -i 1s/.*/task/ lines; git commit -qam one; git rm -q file; echo new >new", "--name", "t")
    # Neither pushing it, nor another task on top of it, nor a part of it, is merging.
    user.sh("git update-ref refs/remotes/origin/cordon/t cordon/t; git branch cordon/next cordon/t; "
            "git branch part cordon/t~")
    assert age(user, "t") == {"t": "slim"} and age(user) == {}
    user.sh("git branch -qD part; " + step)
    assert age(user) == {"t": "delete"} and user.folders() == []


def test_a_branch_that_has_moved_off_the_work_keeps_the_folder_whole(ordinary):
    user = ignoring(ordinary)
    user.task("echo work >work; mkdir node_modules; touch node_modules/x", "--name", "q", "--keep", "1h")
    commit = user.git("rev-parse", "cordon/q")
    user.git("branch", "-f", "cordon/q", "main")
    assert "moved off" in user.cordon("rm", "q", status=125).stderr
    assert age(user, "q") == {"q": "slim"}
    assert "worktree/work" in files_of(user, "q") and "worktree/node_modules/x" not in files_of(user, "q")
    user.sh(f"git merge -q --squash {commit}; git commit -qm squash")
    user.cordon("rm", "q")


def test_keep_bounds_output_and_unmerged_work_but_never_what_is_unsaved(ordinary):
    user = ignoring(ordinary)
    user.write(user.home / "fleet.ini", "keep = 1ms\n")
    user.task(BUILD + "echo a >a", "--name", "short", "--policy", user.home / "fleet.ini")
    user.task(BUILD + "echo a >a", "--name", "long", "--keep", "300d")
    user.task(BUILD + "echo notes >$(git rev-parse --git-dir)/mine.txt", "--name", "odd", "--keep", "1ms")
    assert "dist/app" in user.cordon("reap").stderr and user.folders() == ["long", "odd"]
    assert age(user, "long", "odd") == {"long": "delete", "odd": "slim"}
    assert user.git("show", "cordon/short:a", "cordon/long:a").split() == ["a", "a"]
    assert {"git/mine.txt", "worktree/dist/app", "worktree/file"} <= files_of(user, "odd")
    assert "worktree/node_modules/x/i.js" not in files_of(user, "odd")


def test_what_is_unsaved_is_listed_and_needs_force(user):
    said = user.task("echo notes >$(git rev-parse --git-dir)/mine.txt", "--rm", "--name", "t").stderr
    listed = user.cordon("ps")
    assert ".git/mine.txt" in said and "partial" in listed.stdout and ".git/mine.txt" in listed.stderr
    assert [each["path"] for each in user.ps()["t"]["unsaved"]] == [".git/mine.txt"]
    assert ".git/mine.txt" in user.cordon("rm", "t", status=125).stderr
    user.cordon("rm", "--force", "t")
    assert user.folders() == [] and user.audit("remove")[-1]["forced"]


def test_a_change_that_cannot_be_saved_fails_the_run_and_is_tried_again(ordinary):
    user = ordinary
    said = user.task("echo a >a; echo b >b; chmod 0 b", "--rm", "--name", "t", status=125).stderr
    assert "not saved: b" in said and user.git("show", "cordon/t:a") == "a"
    assert user.ps()["t"]["state"] == "unsaved"
    # A branch that the user has deleted does not come back with each try.
    user.git("branch", "-qm", "cordon/t", "mine")
    user.cordon("reap", status=125)
    assert "refs/heads/cordon/t" not in user.refs() and len(user.audit("work")) == 1
    user.git("branch", "-qm", "mine", "cordon/t")
    (user.state / "tasks/t/worktree/b").chmod(0o644)
    user.cordon("reap")
    assert user.git("show", "cordon/t:a", "cordon/t:b").split() == ["a", "b"] and user.folders() == []


def test_a_folder_that_has_changed_since_is_compared_again(ordinary):
    user = ordinary
    user.task("echo a >a", "--name", "t")
    user.task("true", "--name", "odd")
    tip = user.git("rev-parse", "cordon/t")
    user.write(user.state / "tasks/t/worktree/late", "by hand\n")
    user.write(user.state / "tasks/odd/mystery/file", "by hand\n")
    user.cordon("rm", "t")
    [side] = [ref for ref in user.refs() if "/detached/" in ref]
    assert user.git("show", f"{side}:late") == "by hand" and user.git("rev-parse", "cordon/t") == tip
    assert "mystery/" in user.cordon("rm", "odd", status=125).stderr
    assert age(user, "odd") == {"odd": "slim"} and "mystery/file" in files_of(user, "odd")


def test_a_folder_that_is_moved_in_later_is_saved_too(ordinary):
    user = ordinary
    user.write(user.home / "older/notes", "by hand\n")
    user.task("echo a >a", "--name", "t")
    folder = user.state / "tasks/t"
    wait_until(lambda: user.write(user.home / "now", "1").stat().st_mtime_ns
               > (folder / "fates.json").stat().st_mtime_ns, "the clock ticks")
    (user.home / "older").rename(folder / "worktree/older")
    user.cordon("rm", "t")
    [side] = [ref for ref in user.refs() if "/detached/" in ref]
    assert user.git("show", f"{side}:older/notes") == "by hand"


def test_a_file_that_is_put_into_a_slimmed_task_is_unsaved(ordinary):
    ignoring(ordinary).task(BUILD, "--name", "t")
    age(ordinary, "t")
    ordinary.write(ordinary.state / "tasks/t/worktree/late", "by hand\n")
    assert "late (put there" in ordinary.cordon("rm", "t", status=125).stderr


def test_sorting_and_slimming_follow_no_link_and_print_no_escape(user):
    ignoring(user)
    user.write(user.home / "real/node_modules/mine", "mine\n")
    said = user.task(f"mkdir dist; ln -s {user.home}/real dist/link; ln -s {user.home}/real node_modules; "
                     f"ln -s {user.home}/real ~/.cache; touch ~/\"$(printf 'a\\033[2J')\"; "
                     "mkdir -p ~/ro/__pycache__; touch ~/ro/f; chmod 500 ~/ro", "--name", "t").stderr
    assert "\033" not in said and "a\\x1b" in said
    assert age(user, "t") == {"t": "slim"} and (user.home / "real/node_modules/mine").exists()
