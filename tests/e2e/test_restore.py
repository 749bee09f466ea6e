"""What was moved aside is listed by `ps`, and `cordon restore` moves it back."""

import os

import pytest

from harness import WAIT, snapshot

MAKE = "echo new >.envrc; git init -q a/b; mkdir .claude; echo new >.claude/x; ln -s /etc/passwd .claude/link"
MADE = [".claude", ".envrc", "a/b/.git"]


def plant(user, script=MAKE):
    return user.task(script, "--in-place", "--name", "t")


def test_ps_names_them_and_one_command_brings_them_back(user):
    assert "'cordon restore t'" in plant(user).stderr
    kept = snapshot(user.state / "tasks/t/aside")
    listing = user.cordon("ps").stderr
    assert ", ".join(MADE) in listing and "'cordon restore t'" in listing and user.ps()["t"]["aside"] == MADE

    said = user.cordon("restore", "t", cwd="/").stderr
    assert said.splitlines() == [f"cordon: restored {user.repo / path}" for path in MADE]
    assert kept.items() <= snapshot(user.repo).items() and user.audit("restore")[0]["paths"] == MADE
    assert not user.ps() and "nothing aside" in user.cordon("restore", "t").stderr
    user.cordon("rm", "t")
    user.task("! touch .envrc 2>&-", "--in-place")
    assert (user.repo / ".envrc").exists()


def test_paths_choose_among_them(ordinary):
    plant(ordinary)
    ordinary.cordon("restore", "t", "a", ordinary.repo / ".claude/x")
    assert (ordinary.repo / "a/b/.git/HEAD").exists() and os.listdir(ordinary.repo / ".claude") == ["x"]
    assert ordinary.ps()["t"]["aside"] == [".claude", ".envrc"]
    assert "--force" in ordinary.cordon("rm", "t", status=125).stderr
    for path, reason in ("../x", "outside"), ("file", "not among"), (".claude/link/x", "not among"):
        assert reason in ordinary.cordon("restore", "t", path, status=125).stderr


def test_nothing_is_overwritten_or_merged_and_no_link_is_followed(ordinary):
    plant(ordinary, MAKE + "; touch sub/.envrc")
    ordinary.sh("ln -s nowhere .envrc; mkdir .claude; mv a ~/a; ln -s ~/a a; rm -r sub")
    result = ordinary.cordon("restore", "t", status=125)
    assert result.stderr.count("move that away") == 3 and ordinary.ps()["t"]["aside"] == MADE
    assert not os.listdir(ordinary.repo / ".claude") and not os.listdir(ordinary.home / "a/b")
    assert not (ordinary.repo / "nowhere").exists() and (ordinary.repo / "sub/.envrc").exists()


@pytest.mark.parametrize("other_owner", [False, True])
def test_they_come_back_from_another_file_system_as_the_workspaces_owners(root, mount, other_owner):
    mount("tmpfs", root.mkdir(root.state), "tmpfs")
    root.state.chmod(0o700)
    root.sh("rm -rf .git" + "; chown -R 54321:54321 ." * other_owner)
    plant(root)
    root.sh("rm -r a")
    root.cordon("restore", "t")
    assert sorted(os.listdir(root.repo)) == [".claude", ".envrc", "a", "file", "sub"]
    assert {path.lstat().st_uid for path in root.repo.rglob("*")} == {root.repo.stat().st_uid}
    assert (root.repo / ".claude/link").is_symlink() and os.stat("/etc/passwd").st_uid == 0
    root.cordon("rm", "t")
    root.check_log()


def test_more_than_the_log_names_come_back_and_no_name_acts_on_the_terminal(ordinary):
    plant(ordinary, "for d in $(seq 120) $(printf '\\033[2J\\377'); do mkdir $d; touch $d/.envrc; done")
    assert "\033" not in ordinary.cordon("ps").stderr + ordinary.cordon("restore", "t").stderr
    assert len(list(ordinary.repo.glob("*/.envrc"))) == ordinary.audit("restore")[0]["count"] == 121


def test_a_task_whose_files_were_taken_by_hand_is_let_go(ordinary):
    plant(ordinary, "touch sub/.envrc")
    (ordinary.state / "tasks/t/aside/sub/.envrc").unlink()
    ordinary.cordon("restore", "t")
    ordinary.cordon("rm", "t")


def test_a_task_that_was_stored_without_findings_is_let_go_too(ordinary):
    plant(ordinary)
    (ordinary.state / "tasks/t/fates.json").unlink()
    with open(ordinary.state / "tasks/t/task.jsonl", "a") as journal:
        journal.write('{"work": "partial", "error": "what was moved aside"}\n')
    ordinary.cordon("restore", "t")
    ordinary.cordon("rm", "t")


def test_nothing_goes_to_a_running_task_or_into_another_folder(ordinary):
    plant(ordinary)
    other = ordinary.start("echo ready; read line", "--in-place")
    assert "another task" in ordinary.cordon("restore", "t", status=125).stderr
    other.communicate("\n", timeout=WAIT)
    ordinary.sh("mv ../repo ../old; mkdir ../repo")
    assert "no longer the folder" in ordinary.cordon("restore", "t", status=125).stderr
    assert not os.listdir(ordinary.repo)
