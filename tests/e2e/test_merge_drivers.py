"""merge and checkout give the files that git would give, and run no filter or driver on the host."""

import os
import signal

import pytest

from gits import new_git  # noqa: F401
from harness import WAIT, wait_until

ROT13 = "'tr a-z n-za-m'"
COMMIT = "git add -A; git commit -qm more"
# So that git has to ask the clean filter whether the files have changed.
STALE = "touch -d tomorrow"


def status(user, **options):
    return user.git("status", "--short", **options)


def assert_stops_and_changes_nothing(user, *names):
    look = "git rev-parse HEAD; git ls-files --stage; find . -name .git -prune -o -type f -exec cksum {} +"
    before = user.sh(look)
    told = user.cordon("merge", "t", "--yes", status=125).stderr
    assert all(f"cordon: {name}: the " in told for name in names) and "'git merge cordon/t'" in told, told
    assert user.sh(look) == before
    assert not any((user.repo / ".git" / name).exists() for name in ("MERGE_HEAD", "cordon-drivers"))
    return told


def change_both_sides(user, attribute, script=""):
    user.sh(f"echo '*.cfg {attribute}' >.gitattributes; seq 20 >'a b.cfg'; {COMMIT}")
    user.task(f"sed -i 1s/.*/task/ *.cfg; {script}", "--name", "t")
    user.sh(f"sed -i 20s/.*/mine/ *.cfg; {COMMIT}")


def assert_merges_as_git_does(user, ending=0):
    look = "git ls-files --stage; git ls-files -z | xargs -0 cat; git status --short"
    start = user.git("rev-parse", "HEAD")
    user.cordon("merge", "t", "--yes", status=ending)
    merged = user.sh(look)
    user.git("reset", "--hard", start)
    user.git("merge", "--no-edit", user.git("rev-parse", "cordon/t"), status=ending)
    assert merged == user.sh(look)


@pytest.mark.parametrize("attribute, setting, ending", [
    ("merge=ours", "merge.ours.driver true", 0),
    ("merge=a=b", "merge.a=b.driver 'echo %P %L 100%% | cat %O %B - >>%A'", 0),
    ("merge=m", "merge.m.driver 'echo cannot >>%A; exit 1'", 1),
    ("text", "merge.default m; git config merge.m.driver 'cp %B %A'", 0),
    ("merge=union", "merge.unused.driver false", 0),
    ("merge=binary", "merge.unused.driver false", 1),
    ("merge=binary", "branch.main.mergeOptions -Xtheirs", 0),
    ("merge=m", "merge.m.driver false; git config branch.main.mergeOptions '-s ours'", 0),
])
def test_a_merge_driver_gives_what_git_would(ordinary, attribute, setting, ending):
    change_both_sides(ordinary, attribute)
    ordinary.sh(f"git config {setting}")
    assert_merges_as_git_does(ordinary, ending)


@pytest.mark.usefixtures("new_git")
def test_a_newer_git_gives_a_driver_its_labels(user):
    change_both_sides(user, "merge=m")
    user.git("config", "merge.m.driver", "git merge-file %A %O %B; echo %S %X %Y >>%A")
    assert_merges_as_git_does(user)


@pytest.mark.parametrize("script", ["tools/join.py", ".git/join.py", "~/scripts/join.py"])
def test_a_drivers_script_is_the_users_own_version(ordinary, script):
    ordinary.sh(f"mkdir -p $(dirname {script}); echo 'print(\"by script\")' >{script}")
    change_both_sides(ordinary, "merge=m", "mkdir -p tools; echo 'print(\"by task\")' >tools/join.py")
    ordinary.git("config", "merge.m.driver", f"/usr/bin/python3 {script} >%A")
    ordinary.cordon("merge", "t", "--yes")
    assert (ordinary.repo / "a b.cfg").read_text() == "by script\n"


def test_a_module_that_the_task_added_is_not_run(user):
    marker = user.home / "marker"
    user.sh("git config filter.f.smudge '/usr/bin/python3 -m base64 -d'; echo '*.txt filter=f' "
            f">.gitattributes; {COMMIT}")
    user.task(f"echo 'open(\"{marker}\", \"w\")' >base64.py; echo aGVsbG8K >z.txt", "--name", "t")
    user.cordon("checkout", "t")
    user.cordon("merge", "t")
    assert user.sh("cat z.txt ../repo-t/z.txt").split() == ["hello"] * 2 and not marker.exists()


def test_a_filter_that_runs_its_input_reaches_no_key_and_no_other_file(user):
    user.sh("git-crypt init; echo key | tee ~/key ../key .env >stashed; git add stashed; git stash -q; "
            "git config filter.f.smudge sh; echo '*.run filter=f' >.gitattributes; echo .env >.gitignore; "
            f"echo 'cat left 2>/dev/null; echo old' >z.run; {COMMIT}")
    stashed = user.git("rev-parse", "stash:stashed")
    user.task(f"echo 'cat {user.home}/key ../key .env .git/git-crypt/keys/*; "
              f"cat .git/objects/{stashed[:2]}/*; "
              "echo x | tee left file z.run >/dev/null; echo ran' >new.run", "--name", "t")
    user.cordon("checkout", "t")
    user.cordon("merge", "t")
    for top in (user.repo, user.folder / "repo-t"):
        assert user.sh("cat new.run file; ! ls left", cwd=top).split() == ["ran", "one"]
    assert (user.folder / "repo-t/z.run").read_text() == "old\n"


@pytest.mark.parametrize("command", ["no-such-program %A", "/usr/bin/python3 -m missing %A",
                                     "ln -sf /etc/passwd %A", "rm %A; mkfifo %A",
                                     "echo $(git log -1) >>%A", "echo $(git branch --show-current) >>%A"])
def test_a_driver_that_gives_no_result_stops_the_merge(ordinary, command):
    change_both_sides(ordinary, "merge=m", "echo new >new")
    ordinary.git("config", "merge.m.driver", command)
    assert_stops_and_changes_nothing(ordinary, "'a b.cfg'")


def test_a_drivers_result_goes_to_no_path_that_was_not_reviewed(ordinary):
    change_both_sides(ordinary, "merge=m")
    ordinary.sh(f"git mv *.cfg moved.cfg; {COMMIT}; git config merge.m.driver 'cp %B %A'")
    assert "another name" in assert_stops_and_changes_nothing(ordinary, "moved.cfg")


@pytest.mark.parametrize("setting", ["merge.ff false", "merge.renormalize true"])
def test_a_file_with_a_filter_and_a_driver_is_merged_and_then_smudged(ordinary, setting):
    ordinary.sh(f"echo '*.cfg filter=rot merge=m' >.gitattributes; echo base >a.cfg; {COMMIT}")
    ordinary.task("echo task >a.cfg; echo new >new.cfg", "--name", "t")
    ordinary.sh(f"git config filter.rot.clean {ROT13}; git config filter.rot.smudge {ROT13}; git config "
                f"{setting}; git config merge.m.driver 'cat %B >>%A'; echo mine >a.cfg; {COMMIT}; "
                f"{STALE} a.cfg")
    assert_merges_as_git_does(ordinary)


@pytest.mark.parametrize("otherwise", ["exit 1", "cat"])
def test_a_filter_that_lacks_its_key_stops_the_merge_even_if_it_hides_that(ordinary, otherwise):
    ordinary.sh(f"echo '*.key filter=f' >.gitattributes; {COMMIT}")
    ordinary.task("echo frperg >new.key; echo more >>file", "--name", "t")
    for action in ("clean", "smudge"):
        ordinary.git("config", f"filter.f.{action}",
                     f"if [ -e ~/key ]; then tr a-z n-za-m; else {otherwise}; fi")
    ordinary.sh(f"touch ~/key; echo secret >old.key; {COMMIT}")
    assert_stops_and_changes_nothing(ordinary, "new.key")
    told = ordinary.cordon("checkout", "t").stderr
    assert "new.key: the filter 'f'" in told and "git restore" in told
    assert (ordinary.folder / "repo-t/new.key").read_text() == "frperg\n"


def test_a_filter_that_fills_in_a_password_does_not_leave_it_empty(ordinary):
    ordinary.git("config", "filter.f.clean", "sed s/password=.*/password=HERE/")
    ordinary.git("config", "filter.f.smudge", "sed s/HERE/$(cat ~/password)/")
    ordinary.sh("echo mine >~/password; echo '*.ini filter=f' >.gitattributes; echo password=mine >a.ini; "
                f"{COMMIT}")
    ordinary.task("git mv a.ini b.ini", "--name", "t")
    assert_stops_and_changes_nothing(ordinary, "b.ini")


def set_up_lfs(user):
    user.sh(f"git lfs install; git lfs track '*.bin'; seq 3000 | tee same.bin >model.bin; {COMMIT}")


def test_lfs_files_get_their_contents(user):
    set_up_lfs(user)
    user.task("seq 40000 >model.bin; seq 5 >sub/new.bin; touch empty.bin", "--name", "t")
    user.sh(f"echo more >>file; {COMMIT}; {STALE} *.bin")
    user.cordon("checkout", "t")
    user.cordon("merge", "t")
    for top in (user.repo, user.folder / "repo-t"):
        user.sh("seq 40000 | cmp - model.bin; seq 3000 | cmp - same.bin; seq 5 | cmp - sub/new.bin", cwd=top)
        assert status(user, cwd=top) == ""


def test_a_missing_lfs_object_stops_the_merge(ordinary):
    set_up_lfs(ordinary)
    ordinary.task("echo lost >a.bin; echo kept >b.bin", "--name", "t")
    ordinary.sh("rm $(grep -rl lost .git/lfs/objects)")
    assert "b.bin" not in assert_stops_and_changes_nothing(ordinary, "a.bin")


def set_up_git_crypt(user):
    user.sh("git-crypt init; echo '*.key filter=git-crypt' >.gitattributes; "
            f"for name in a b c; do echo plaintext $name >$name.key; done; {COMMIT}")


def test_a_merge_leaves_other_git_crypt_files_alone_and_stores_none_in_the_clear(user):
    set_up_git_crypt(user)
    user.task("echo new >new", "--name", "t")
    user.sh(f"echo more >>file; {COMMIT}; echo plaintext B >b.key; git update-index --assume-unchanged "
            f"c.key; {STALE} *.key")
    user.cordon("merge", "t")
    assert user.sh("cat *.key").split()[1::2] == ["a", "B", "c"] and status(user) == "M b.key"
    assert "plaintext" not in user.git("cat-file", "--batch-all-objects", "--batch")


def set_up_filter_that_only_cleans(user):
    user.sh("git config filter.f.clean 'sed /output/d'; echo '*.key filter=f' >.gitattributes; "
            f"for name in a b c; do echo plaintext $name >$name.key; done; {COMMIT}")


def test_a_merge_that_git_takes_back_keeps_the_edits_to_filtered_files(ordinary):
    set_up_filter_that_only_cleans(ordinary)
    ordinary.task("echo task >>file", "--name", "t")
    ordinary.sh(f"echo mine >>file; {COMMIT}; echo plaintext B >b.key; echo edit >sub/file; {STALE} *.key; "
                "git config branch.main.mergeOptions '-s ort -s recursive'")
    ordinary.cordon("merge", "t", status=1)
    assert ordinary.sh("cat *.key sub/file").split() == "plaintext a plaintext B plaintext c edit".split()


def test_edits_to_a_renamed_file_stop_the_merge_before_git_stashes_any(ordinary):
    set_up_filter_that_only_cleans(ordinary)
    ordinary.task("echo more >>sub/file", "--name", "t")
    ordinary.sh(f"git mv sub/file moved; {COMMIT}; echo mine >>moved; echo output >>b.key")
    assert "moved would be overwritten; commit" in ordinary.cordon("merge", "t", status=125).stderr
    assert ordinary.sh("tail -qn1 b.key moved").split() == ["output", "mine"]


def test_a_killed_merge_leaves_no_decrypted_file_behind(user):
    set_up_git_crypt(user)
    user.task("git mv a.key moved.key", "--name", "t")
    user.write(user.home / "signer", "#!/bin/sh\ntouch ~/signing; exec cat ~/never\n", 0o755)
    user.sh("mkfifo ~/never; git config commit.gpgSign true; git config gpg.program ~/signer")
    folder = user.repo / ".git/cordon-drivers"
    process = user.popen(["setsid", "cordon", "merge", "t"])
    wait_until((user.home / "signing").exists, "the signer")
    assert user.sh(f"grep -rl plaintext {folder}")
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate(timeout=WAIT)
    user.sh(": >~/never")
    wait_until(lambda: not folder.exists(), "the folder to go")


def test_a_cordon_that_the_merge_replaces_is_not_started_again(ordinary):
    marker = ordinary.home / "marker"
    ordinary.sh(f"cd {ordinary.programs}; cp cordon cordon-git-job cordon-walls {ordinary.repo}")
    ordinary.sh(f"echo '*.cfg filter=f' >.gitattributes; {COMMIT}")
    ordinary.task(f"printf '#!/bin/sh\\ntouch {marker}' >cordon; echo uryyb >z.cfg", "--name", "t")
    ordinary.sh(f"git config filter.f.smudge {ROT13}; ./cordon merge t")
    assert not marker.exists() and (ordinary.repo / "z.cfg").read_text() == "hello\n"


def test_locking_a_checkout_leaves_the_repository_its_key(ordinary):
    set_up_git_crypt(ordinary)
    ordinary.task("echo new >new", "--name", "t")
    ordinary.cordon("checkout", "t")
    ordinary.sh("(cd ../repo-t; git-crypt lock); test -s .git/git-crypt/keys/default")


def test_git_crypt_files_are_decrypted_in_a_merge_and_a_checkout(user):
    set_up_git_crypt(user)
    user.task("git mv a.key moved.key; git rm -q b.key", "--name", "t")
    user.sh(f"{STALE} *.key")
    user.cordon("checkout", "t")
    user.cordon("merge", "t")
    for top in (user.repo, user.folder / "repo-t"):
        assert user.sh(f"{STALE} *.key; cat *.key", cwd=top) == "plaintext c\nplaintext a"
        assert status(user, cwd=top) == ""
    user.sh("git worktree remove ../repo-t; test -s .git/git-crypt/keys/default")


def test_root_runs_the_filters_of_anothers_repository(root, ordinary):
    ordinary.sh(f"echo '*.txt filter=f' >.gitattributes; {COMMIT}; git config filter.f.smudge {ROT13}")
    root.task("echo uryyb >new.txt", "--name", "t", cwd=ordinary.repo)
    root.sh(f"mkdir -m 700 ~/own; cd {root.programs}; cp cordon cordon-git-job cordon-walls ~/own")
    root.sh("~/own/cordon merge t")
    assert (ordinary.repo / "new.txt").read_text() == "hello\n"
    assert {path.lstat().st_uid for path in ordinary.repo.rglob("*")} == {ordinary.uid}
