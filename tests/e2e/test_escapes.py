"""A running task's escape sequences: what reaches the terminal, and what is left of it afterwards."""

import os
import re
import select

import pytest

from harness import WAIT, wait_until
from terminals import open_screen, sent_to_terminal

STATE = ("#{alternate_on} #{cursor_flag} #{insert_flag} #{keypad_cursor_flag} #{keypad_flag} #{wrap_flag} "
         "#{origin_flag} #{mouse_any_flag} #{mouse_sgr_flag} #{scroll_region_upper} #{scroll_region_lower} "
         "#{pane_title} #{pane_fg} #{pane_bg} #{pane_path} #{pane_tabs} #{window_name}")
MESS = (r"\033[8;31;41m\033(0\033)0\016\0337\033[?1049h\033[3;9r\033[?6;1;1000;1006;1004;2004;2026h"
        r"\033[?7;25l\033[4h\033=\033[3g\033]2;mine\007\033]10;red\007\033]11;red\033\\\033]7;/mine\007up")
SUMMARY = "cordon: 1 flagged path to review: .envrc"


@pytest.fixture
def screen(user, mount):
    yield from open_screen(user, mount)


def state(screen):
    return screen.tmux("display", "-p", STATE)


def run_script(screen, commands, task):
    """From sh, which mends nothing. It ends by showing what was left for it to read."""
    screen.tmux("set", "automatic-rename", "off", ";", "select-pane", "-T", "before")
    screen.user.write(screen.user.repo / "task", f"echo >.envrc; {task}\n")
    screen.user.sh("git add task; git commit -qm task")
    screen.user.write(screen.user.repo / "script", f"echo earlier\n{commands}\necho; echo over\n"
                      'read -r left; echo "left [$left]" | cat -v\n')
    before = state(screen)
    screen.enter("clear; sh script")
    return before


def assert_as_before(screen, before, line=SUMMARY):
    screen.see(".*over$")
    # tmux has answered all queries by now, as it has shown what came after them.
    screen.tmux("set-buffer", "pasted", ";", "paste-buffer", "-p", ";", "send-keys", "Enter")
    assert screen.see(r"left \[(.*)\]")[1] == "pasted"
    assert state(screen) == before
    # With -e, colours and other character sets show as escapes. It carries them over from line to line.
    shown = screen.tmux("capture-pane", "-peJ", "-S", "-")
    start = shown.index(line)
    assert not re.search("[\033\016\017]", shown[start:])
    assert re.findall(r"\033\[(\d+)m", "\033[0m" + shown[:start])[-1] in ("0", "39", "49")
    assert shown[:start].count("\016") == shown[:start].count("\017")


@pytest.mark.parametrize("command", [
    "cordon run sh task", "cordon run --tty=false sh task", "cordon run sh task </dev/null",
    "cordon run sh -c 'sh task >&2' | cat", "cordon run -t sh task </dev/null",
    "cordon run sh -c 'sh task; kill -9 $$'", "cordon run --timeout 2s sh -c 'sh task; exec sleep 99'"])
def test_the_summary_is_readable_and_the_terminal_as_before_whatever_a_task_sent(screen, command):
    before = run_script(screen, command, rf"printf '{MESS}\033[c\033[6n\033Punfinished'")
    assert_as_before(screen, before)
    assert "earlier" in screen.text()


@pytest.mark.parametrize("sent", [
    r"\033]0;unfinished", r"\033_unfinished", r"\033kunfinished", r"\033[3", r"\033(", r"\033",
    r"\033[8m\0337\033[m\0338", r"\033[?6h\0337\033[?6l\0338", r"\033[?6h\033[?1049h\033[?6l",
    r"\033[5;6r\033[?6h", r"\033[?47h", r"\033[?1049h\033c", r"\033[?\0001049h", r"\033[?0001049;;25h",
    r"\033[23t\033]0;a\007" + r"\033[22t" * 20])
def test_no_unfinished_or_roundabout_sequence_outlasts_the_task(screen, sent):
    before = run_script(screen, "cordon run --name t sh task", f"printf '{sent}'")
    assert_as_before(screen, before, "cordon: cordon/t: 1 commit")


def test_the_summary_is_readable_behind_a_program_that_passes_the_output_on(screen, user):
    task = r"printf 'up\n\033[8m\033(0'; until [ -e go ]; do sleep .05; done"
    before = run_script(screen, "cordon run --name t sh task | cat", task)
    screen.see("up")
    user.write(user.state / "tasks/t/worktree/go", "")
    assert_as_before(screen, before, "cordon: 1 flagged")


@pytest.mark.parametrize("command", ["cordon exec t sh task", "cordon exec t sh task </dev/null",
                                     "cordon docker exec -it t sh task"])
def test_exec_leaves_the_terminal_as_before(screen, command):
    before = run_script(screen, f"cordon run -d --name t sleep 99; {command}", rf"printf '{MESS}\033[c\033]'")
    assert_as_before(screen, before, "over")


def test_attach_leaves_the_terminal_as_before_and_brings_the_tasks_modes_back(screen):
    before = run_script(screen, "cordon run -dit --name t sh task; cordon attach t; read x; cordon attach t",
                        rf"read x; printf '{MESS}'; read x; printf '{MESS}\033[c\033P'")
    wait_until(screen.is_raw, "it is attached")
    screen.press("Enter")
    wait_until(lambda: state(screen).startswith("1 0 1 1 1 0 1 1"), "the task has set its modes")
    screen.press("C-p", "C-q")
    screen.see(".*cordon: t goes on")
    assert state(screen) == before
    screen.press("Enter")
    wait_until(lambda: state(screen).startswith("1 0 1 1 1 0 1 1"), "they are back")
    screen.press("Enter")
    assert_as_before(screen, before)


def test_answers_that_come_after_the_task_has_ended_do_not_reach_the_shell(user):
    master, slave = os.openpty()
    with open(master, "r+b", buffering=0) as terminal, open(slave, "rb", buffering=0) as shell:
        process = user.popen(["cordon", "run", "--in-place", "sh", "-c", r"printf '\033[5n\033[c'; exit 3"],
                             stdin=slave, stdout=slave, stderr=slave)
        # As over a slow link: nothing is answered until cordon asks too.
        sent = b""
        while sent.count(b"\033[5n") < 2:
            assert select.select([terminal], [], [], WAIT)[0], sent
            sent += terminal.read(4096)
        terminal.write(b"\033[0n\033[?62c\033[0ntyped")
        assert process.wait(WAIT) == 3
        terminal.write(b"\n")
        assert shell.read(4096).strip() == b"typed"


def test_a_suspended_task_gives_the_terminal_back_until_fg(screen):
    before = state(screen).split()[:11]
    screen.enter(r"""cordon run --in-place sh -c 'printf "\033[?1049h\033[?25lup\n"; read x'""")
    screen.see("up")
    screen.press("C-z")
    screen.see(r"\[1\]\+ +Stopped")
    assert state(screen).split()[:11] == before
    screen.enter("fg")
    wait_until(lambda: state(screen).startswith("1 0"), "the task's modes are back")
    screen.press("Enter")
    assert screen.status() == 0 and state(screen).split()[:11] == before


def test_a_tidy_program_gets_its_answers_and_leaves_the_screen_and_the_cursor_in_place(screen):
    task = (r"printf 'a\n\033[?1049h\033[2;9r\033[7;3H\033[6n'; read -sdR at; printf '\033[r\033[?1049l'; "
            r"printf '\033[32m%s\033[m' ${at#*[}")
    before = run_script(screen, "cordon run -q bash task; printf b", task)
    assert_as_before(screen, before, "over")
    assert screen.text().startswith("earlier\na\n7;3b\nover\n")


@pytest.mark.parametrize("sent, arrives", [
    (r"plain\ttext é\r\n", "plain\ttext é\r\n"),
    (r"\033[?2026h\033[>4;2m\033[5 q", "\033[?2026h\033[>4;2m\033[5 q\033[?2026l\033[0 q\033[>4m"),
    (r"\033[<9u\033[>1u\033[=3u", "\033[>1u\033[=3u\033[<1u"),
    (r"\033[=3u", "\033[>0u\033[=3u\033[<1u"),
    (r"\033[?47h\033[>1u", "\033[?47h\033[>1u\033[<1u\033[?47l"),
    (r"\033]8;;http://a.test\007", "\033]8;;http://a.test\007\033]8;;\033\\"),
    (r"\033]52;c;YQ==\007\033P0;1q#0~\033\\", "\033]52;c;YQ==\007\033P0;1q#0~\033\\"),
    (r"a\033]4;1;red\007\033]50;font\007\033[2h\033[?3h\033[8;1;1t\033%%@\033#6\005\033[6nb", "ab"),
    (r"\302\2338m\2338m", "8m8m")])
def test_only_what_draws_or_can_be_undone_reaches_a_terminal(ordinary, sent, arrives):
    assert sent_to_terminal(ordinary, "run", "-q", "--in-place", "printf", sent) == arrives.encode()


def test_a_control_string_passes_whole_or_not_at_all(ordinary):
    script = r"for n in 1000000 1100000; do printf '\033]52;c;'; head -c $n /dev/zero | tr '\0' A; " \
             r"printf '\007end'; done"
    assert sent_to_terminal(ordinary, "run", "-q", "--in-place", "sh", "-c", script) == (
        b"\033]52;c;" + b"A" * 1000000 + b"\007endend")


def test_pipes_get_every_byte_and_nothing_more(user):
    result = user.task(r"printf '\033[8m\233\033]0;'; printf '\033[?1049h\033[' >&2", "-q", "--in-place")
    assert (result.stdout, result.stderr) == ("\033[8m\udc9b\033]0;", "\033[?1049h\033[")


def test_a_task_cannot_ask_for_the_clipboard(ordinary):
    assert sent_to_terminal(ordinary, "run", "-q", "--in-place", "printf", r"a\033]52;c;?\007b") == b"ab"
