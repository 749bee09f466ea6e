"""In place, a protected path stays if it is the user's for certain, and never if the task had a hand."""

import json
import os
import signal
import time

import pytest

from harness import WAIT, descendants, is_watcher, wait_until

OBEY = 'echo ready; while read -r line; do eval "$line"; echo $?; done'
# One process that runs a line of Python at a time.
EDITOR = "import os, sys\nfor line in sys.stdin: exec(line); print(0, flush=True)"
DRAFT = "open('draft', 'w').write('mine')"
RENAME = "os.rename('draft', '.envrc')"


def order(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()
    assert process.stdout.readline() == "0\n", line


def after_a_tick(user):
    """Waits until new files are stamped later than all that has happened."""
    now, probe = time.time_ns() + 1_000_000, user.folder / "tick"
    wait_until(lambda: probe.touch() or probe.stat().st_ctime_ns > now, "the clock has moved")


def start(user, *flags, name="t", **options):
    task = user.start(OBEY, "--in-place", "--name", name, *flags, **options)
    after_a_tick(user)
    return task


def with_envrc(user, *flags):
    user.sh("echo old >.envrc; git add .; git commit -qm envrc")
    return start(user, *flags)


def await_cover(task):
    while "covered again" not in (line := task.stderr.readline()):
        assert line


def watcher_of(task):
    [watcher] = filter(is_watcher, descendants(task.pid))
    return watcher


def finish(user, task):
    """Returns what was moved aside."""
    task.communicate("", timeout=WAIT)
    assert task.returncode == 0
    return user.ps("--all")["t"]["aside"]


def journal(user, name="t"):
    return user.state / "tasks" / name / "task.jsonl"


def crash(user, task, name="t"):
    task.kill()
    task.communicate(timeout=WAIT)
    wait_until(lambda: "processes_gone" in journal(user, name).read_text(), "the task's end is noted")
    after_a_tick(user)


@pytest.mark.parametrize("save", [
    "sed -i s/.*/mine/ .envrc",
    "echo mine >draft; mv draft .envrc",
    "/usr/bin/python3 -c \"import os; os.rename('.envrc', 'old~'); open('.envrc', 'w').write('mine')\"",
    "git update-index --cacheinfo 100644,$(echo mine | git hash-object -w --stdin),.envrc; "
    "git checkout-index -f .envrc",
], ids=["sed", "mv", "backup", "git"])
def test_a_file_that_the_user_saves_during_the_run_stays(user, save):
    task = with_envrc(user)
    for _ in range(2):
        user.sh(save)
        await_cover(task)
        order(task, "! (echo planted >>.envrc) 2>&-; touch sub/busy")
        after_a_tick(user)
    assert finish(user, task) == [] and (user.repo / ".envrc").read_text().strip() == "mine"


def test_it_stays_under_a_mirror_and_after_a_crash(ordinary):
    task = with_envrc(ordinary, "--mirror", ".:/app")
    ordinary.sh("sed -i s/old/mine/ .envrc")
    await_cover(task)
    crash(ordinary, task)
    ordinary.cordon("reap")
    assert (ordinary.repo / ".envrc").read_text() == "mine\n"


def test_it_stays_though_two_tasks_run_there(ordinary):
    task = with_envrc(ordinary)
    other = start(ordinary, name="u")
    ordinary.sh("sed -i s/old/mine/ .envrc")
    for process in task, other:
        await_cover(process)
    other.communicate("", timeout=WAIT)
    assert finish(ordinary, task) == [] and (ordinary.repo / ".envrc").read_text() == "mine\n"


TOUCHES = ["echo planted >>FILE",
           "echo planted >own; mv own FILE",
           "rm FILE; echo planted >FILE",
           "chmod +x FILE",
           "/usr/bin/python3 -c \"import os; os.truncate('FILE', 2)\"",
           "ln FILE second; echo planted >>second; rm second",
           "ln FILE sub/second; echo planted >>sub/second; rm sub/second",
           "mkdir new; ln FILE new/second; echo planted >>new/second; rm new/second",
           "mkdir new; ln FILE new/second; echo planted >>new/second; rm -r new"]


@pytest.mark.parametrize("touch", TOUCHES)
@pytest.mark.parametrize("file", ["draft", ".envrc"])
def test_a_save_that_the_task_had_a_hand_in_is_moved_aside(ordinary, file, touch):
    task = with_envrc(ordinary)
    editor = ordinary.popen(["/usr/bin/python3", "-c", EDITOR], stdin=-1)
    watcher = watcher_of(task)
    # This keeps the window open, in which the new file has no cover.
    os.kill(watcher, signal.SIGSTOP)
    try:
        order(editor, DRAFT if file == "draft" else f"{DRAFT}; {RENAME}")
        order(task, touch.replace("FILE", file))
        if file == "draft":
            order(editor, RENAME)
    finally:
        os.kill(watcher, signal.SIGCONT)
    await_cover(task)
    # What is made from that file is no better.
    after_a_tick(ordinary)
    if touch == TOUCHES[0]:
        ordinary.sh("sed -i s/mine/again/ .envrc")
        await_cover(task)
    assert finish(ordinary, task) == [".envrc"] and not (ordinary.repo / ".envrc").exists()


def test_a_file_that_the_task_puts_where_the_user_removed_one_is_moved_aside(ordinary):
    task = with_envrc(ordinary)
    ordinary.sh("rm .envrc")
    order(task, "echo planted >draft; mv draft .envrc")
    await_cover(task)
    assert finish(ordinary, task) == [".envrc"]


def test_no_save_is_believed_of_a_task_that_may_make_namespaces(ordinary):
    task = with_envrc(ordinary, "--allow-user-namespaces")
    ordinary.sh("sed -i s/old/mine/ .envrc")
    await_cover(task)
    assert finish(ordinary, task) == [".envrc"]


@pytest.mark.parametrize("prepare", ["", "rm -rf .git"], ids=["checkout", "folder"])
def test_what_the_user_makes_after_a_crash_stays_and_what_the_task_made_does_not(user, prepare):
    user.sh(prepare)
    task = start(user)
    order(task, "mkdir -p a node_modules/b; touch -d tomorrow a/.envrc node_modules/b/.envrc script")
    crash(user, task)
    user.sh("echo mine >.envrc; git init -q tools; touch a/.envrc; mv a moved; mv node_modules/b .; "
            "mv script sub/.envrc")
    user.cordon("reap")
    assert user.ps()["t"]["aside"] == ["b/.envrc", "moved/.envrc", "sub/.envrc"]
    assert (user.repo / ".envrc").exists() and (user.repo / "tools/.git").exists()


@pytest.mark.parametrize("date", ["now", "tomorrow"])
def test_another_launch_that_copies_a_hard_link_does_not_make_it_the_users(ordinary, date):
    task = start(ordinary)
    order(task, f"touch -d {date} sub/.envrc; ln sub/.envrc second")
    crash(ordinary, task)
    ordinary.sh("touch ../state/reaper.nudged")
    ordinary.task("true", "--no-workspace", "--rw", ordinary.repo / "sub")
    assert (ordinary.repo / "second").stat().st_nlink == 1
    ordinary.cordon("reap")
    assert ordinary.ps()["t"]["aside"] == ["sub/.envrc"]


def test_a_later_task_takes_that_for_the_users_and_answers_for_its_own(ordinary):
    crash(ordinary, start(ordinary, name="old"), "old")
    ordinary.sh("echo mine >.envrc")
    task = start(ordinary)
    order(task, "touch sub/.envrc")
    ordinary.cordon("reap")
    assert finish(ordinary, task) == ["sub/.envrc"] and (ordinary.repo / ".envrc").exists()


def test_what_the_user_makes_while_the_supervisor_is_suspended_past_the_end_stays(ordinary):
    task = ordinary.start("echo ready; until test -e go; do sleep .01; done", "--in-place", "--name", "t")
    task.send_signal(signal.SIGSTOP)
    ordinary.sh("touch go")
    wait_until(lambda: "processes_gone" in journal(ordinary).read_text(), "the task's end is noted")
    after_a_tick(ordinary)
    ordinary.sh("touch .envrc")
    task.send_signal(signal.SIGCONT)
    assert finish(ordinary, task) == []


@pytest.mark.parametrize("change, aside", [("", [".envrc"]), ("boot", [".envrc"]), ("boot since", [])])
def test_with_no_note_of_the_end_only_a_reboot_since_the_start_tells(ordinary, change, aside):
    task = start(ordinary)
    crash(ordinary, task)
    lines = [json.loads(line) for line in journal(ordinary).read_text().splitlines()]
    if "boot" in change:
        lines[0]["realm"] = "another-boot/1"
    if "since" in change:
        lines[0]["in_place"]["protection"]["since"] = 1000
    journal(ordinary).write_text("".join(json.dumps(line) + "\n" for line in lines
                                         if "processes_gone" not in line))
    ordinary.sh("touch .envrc")
    ordinary.cordon("reap")
    assert ordinary.ps("--all")["t"]["aside"] == aside
