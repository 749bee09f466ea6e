"""A task on a terminal, as a person meets it: in bash, under tmux."""

import os
import shlex
import signal

import pytest

from harness import descendants, process_fields, wait_until
from terminals import open_screen

REPORTER = """
import os, signal, sys
for number in signal.SIGINT, signal.SIGWINCH, signal.SIGCONT:
    signal.signal(number, lambda got, _: os.write(1, f"{signal.Signals(got).name} {size()}\\n".encode()))
size = lambda: "x".join(map(str, os.get_terminal_size()))
print("up", size(), flush=True)
for line in sys.stdin:
    os.write(1, f"heard {line}".encode())
"""


@pytest.fixture
def screen(user, mount):
    user.write(user.repo / "reporter.py", REPORTER)
    yield from open_screen(user, mount)


def test_keys_and_resizes_reach_a_program_as_without_a_sandbox(screen):
    screen.enter("cordon run --in-place /usr/bin/python3 reporter.py")
    screen.see("up 150x")
    screen.press("C-c")
    screen.see(r"\^CSIGINT")
    screen.tmux("resize-window", "-x", "120", "-y", "40")
    screen.see("SIGWINCH 120x")
    screen.press("a", "b", "BSpace", "c", "Enter")
    screen.see("ac\nheard ac")
    screen.press("C-d")
    assert screen.status() == 0


def test_ctrl_z_suspends_the_task_and_fg_takes_it_up_again(screen):
    screen.enter("cordon run --in-place /usr/bin/python3 reporter.py")
    screen.see("up")
    screen.press("C-z")
    screen.see(r"\[1\]\+ +Stopped")
    assert not screen.is_raw() and process_fields(descendants(screen.pid)[-1])[0] == b"T"
    screen.tmux("resize-window", "-x", "100", "-y", "40")
    screen.enter("fg")
    screen.see("SIGCONT 100x")
    screen.enter("again")
    screen.see("heard again")
    screen.press("C-d")
    assert screen.status() == 0


def test_a_task_in_the_background_leaves_the_keys_to_the_shell(screen):
    screen.enter("cordon run --in-place sh -c 'echo; echo up; read line; echo heard $line' &")
    screen.see("up")
    screen.enter("clear; echo $((6 * 7))")
    screen.see("42")
    screen.enter("fg")
    wait_until(screen.is_raw, "the task has the terminal")
    screen.enter("mine")
    screen.see("mine\nheard mine")
    assert screen.status() == 0


def test_a_shell_inside_has_job_control_and_its_work_comes_home(screen, user):
    screen.enter("SHELL=/bin/bash cordon shell --name typed")
    screen.see(r".*@cordon")
    screen.enter("clear; tty; sh -c 'echo sleeping; exec sleep 99'")
    screen.see("/dev/pts/0\nsleeping")
    screen.press("C-z")
    screen.see(r"\[1\]\+ +Stopped")
    screen.enter("kill -9 %1; wait; less file")
    screen.see("one")
    screen.press("q")
    screen.enter("read -s -p 'word: ' word </dev/tty; echo $word >typed; exit 7")
    screen.see("word:")
    screen.enter("hush")
    screen.see(".*cordon: cordon/typed: 1 commit")
    assert "hush" not in screen.text() and screen.status() == 7
    assert user.git("show", "cordon/typed:typed") == "hush"


@pytest.mark.parametrize("ending, status", [
    ("exit 3", 3), ("kill -SEGV $$", 139), ("exec sleep 99", 124), ("exec missing", 127)])
def test_the_modes_are_put_back_however_the_task_ends(screen, user, ending, status):
    # From sh, since bash would mend them itself.
    task = shlex.quote(f"stty raw -echo; {ending}")
    user.write(user.repo / "script", f"stty -g >before; cordon run --in-place --timeout 1s sh -c {task}\n"
               "status=$?; stty -g >after; echo done; exit $status\n")
    screen.enter("sh script")
    screen.see(".*done")
    assert screen.status() == status
    assert (user.repo / "before").read_text() == (user.repo / "after").read_text()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_modes_are_put_back_when_cordon_is_told_to_stop(screen, user, number):
    user.write(user.repo / "script", "stty -g >before; cordon run --in-place sh -c 'echo up; exec sleep 99'\n"
               "status=$?; stty -g >after; echo done; exit $status\n")
    screen.enter("sh script")
    screen.see("up")
    [task] = user.ps().values()
    os.kill(task["pid"], number)
    screen.see("done")
    assert screen.status() == 128 + number
    assert (user.repo / "before").read_text() == (user.repo / "after").read_text()


@pytest.mark.parametrize("shell, trap", [("sh", ""), ("bash", ""), ("sh", "trap 'exit 1' INT; ")])
def test_ctrl_c_that_ends_the_command_ends_the_script_too(screen, user, shell, trap):
    task = shlex.quote(f"{trap}echo up; sleep 99 & wait")
    user.write(user.repo / "script", f"cordon run --in-place sh -c {task}\ntouch went-on\n")
    screen.enter(f"{shell} script")
    screen.see("up")
    screen.press("C-c")
    assert screen.status() == 130 and not (user.repo / "went-on").exists()


def test_a_task_cannot_suspend_its_supervisor_unasked(screen, user):
    user.write(user.repo / "script", r"printf '\033[6n'; read -sdR; echo answered; kill -STOP $$; sleep 99")
    screen.enter("cordon run --in-place --timeout 2s bash script")
    screen.see("cordon: the task was stopped after 2s")
    assert "answered" in screen.text() and "Stopped" not in screen.text() and screen.status() == 124


def test_a_suspended_task_still_meets_its_timeout(screen, user):
    screen.enter("cordon run --in-place --timeout 4s sh -c 'echo up; exec sleep 99'")
    screen.see("up")
    screen.press("C-z")
    screen.see(r"\[1\]\+ +Stopped")
    assert wait_until(lambda: user.audit("exit"), "the task has ended")[0]["cause"] == "timed_out"


@pytest.mark.parametrize("outputs", ["", ">/dev/null 2>&1"])
def test_input_may_come_from_dev_tty(screen, outputs):
    screen.enter(f"cordon run --in-place sh -c 'echo up >/dev/tty; read n; exit $n' </dev/tty {outputs}")
    screen.see("up")
    screen.enter("0")
    screen.see("0")
    assert screen.status() == 0


def test_an_end_of_input_that_was_typed_ahead_arrives(screen, user):
    screen.enter("clear; echo ready; until [ -e go ]; do sleep .05; done; cordon run --in-place wc -c")
    screen.see("ready")
    screen.press("a", "b", "Enter", "C-d")
    screen.see("ab")
    user.write(user.repo / "go", "")
    screen.see("3")
    assert screen.status() == 0


def test_tasks_that_overlap_leave_the_modes_as_they_were(screen, user):
    user.write(user.repo / "script", """
        stty -g >before
        first='echo >/dev/tty; until [ -e second ]; do sleep .05; done'
        (cordon run --in-place sh -c "$first" </dev/tty >/dev/null; touch gone) &
        until stty -a | grep -q -- -isig; do sleep .05; done
        cordon run --in-place sh -c 'sleep .2; touch second; until [ -e gone ]; do sleep .05; done'
        stty -g >after; echo done""")
    screen.enter("sh script")
    screen.see(" *done")
    assert (user.repo / "before").read_text() == (user.repo / "after").read_text()


def test_a_task_that_outlives_its_terminal_does_not_hang_on_it(screen, user):
    task = "touch up; while echo more; do :; done"
    user.write(user.repo / "script", f"trap '' HUP; cordon run --in-place sh -c '{task}'")
    screen.tmux("new-window", "sh script")
    wait_until((user.repo / "up").exists, "the task runs")
    screen.tmux("kill-window")
    assert wait_until(lambda: user.audit("exit"), "the task has ended")[0]["cause"] != "timed_out"


def test_streams_that_are_redirected_stay_apart_and_exact(screen, user):
    report = "for fd in 0 1 2; do [ -t $fd ] && t=$t$fd; done; echo on $t; echo err >&2"
    user.write(user.repo / "script", f"""
        cordon run --in-place sh -c '{report}' >to-file
        cordon run --in-place sh -c '{report}' | cat >to-pipe
        cordon run --in-place -t sh -c '{report}' 2>errors | cat >forced
        cordon run --in-place --tty=false sh -c '{report}' >refused
        cordon run --in-place sh -c '{report}' </dev/null >no-input
        echo done""")
    screen.enter("sh script")
    screen.see("done")
    assert [(user.repo / name).read_bytes() for name in (
        "to-file", "to-pipe", "forced", "errors", "refused", "no-input")] == [
        b"on 02\n", b"on\n", b"on 0\n", b"err\n", b"on\n", b"on\n"]


def test_all_of_a_long_output_arrives_before_the_prompt(screen):
    screen.enter("cordon run --in-place seq 100000")
    screen.see(r"99999\n100000\nhost\$")


def test_the_callers_terminal_inside_is_a_breach(screen, user):
    screen.enter("SABOTAGE=streams cordon-sabotaged run --in-place true")
    screen.see("cordon: clean_descriptors BREACHED")
    assert screen.status() == 123 and not screen.is_raw()


def test_a_terminal_that_closes_ends_the_task_and_its_work_is_saved(screen, user):
    screen.tmux("new-window", "cordon run --name closed sh -c 'echo kept >file; echo up; exec sleep 99'")
    screen.see("up")
    screen.tmux("kill-window")
    wait_until(lambda: user.audit("work"), "the work is saved")
    assert user.git("show", "cordon/closed:file") == "kept"


def test_without_a_terminal_the_shell_reads_its_input_and_tty_is_refused(user):
    result = user.cordon("shell", "--in-place", feed="echo $SHELL", env={"SHELL": "/gone"})
    assert result.stdout == "/bin/sh\n"
    assert "needs a terminal" in user.task("true", "--tty", feed="", status=125).stderr
    assert user.task("test -t 1 && echo shown", "--tty").stdout == "shown\n"


def test_a_detached_shell_can_be_attached_to_left_and_entered_beside(screen):
    screen.enter("cordon run -dit --in-place --name t -- env PS1='task$ ' bash --norc")
    assert screen.status() == 0
    screen.enter("cordon attach t")
    wait_until(screen.is_raw, "it is attached")
    screen.enter("kept=yes; stty size")
    screen.see("50 150")
    screen.press("C-p", "C-q")
    screen.see(".*cordon: t goes on")
    assert screen.status() == 0 and not screen.is_raw()

    screen.enter("cordon exec t python3 reporter.py")
    screen.see("up 150x50")
    screen.press("C-c")
    screen.see(".*SIGINT")
    screen.press("C-d")
    assert screen.status() == 0

    screen.enter("cordon attach t")
    wait_until(screen.is_raw, "it is attached")
    screen.enter("test $kept = yes && exit 4")
    assert screen.status() == 4
