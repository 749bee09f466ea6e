"""Attaching again to a task with a terminal, under tmux."""

import os
import signal

import pytest

from harness import descendants, wait_until
from snapshots import one_user
from terminals import open_screen

pytestmark = one_user

# As an agent does: it draws only when the width has changed, and asks for kitty's keyboard protocol.
AGENT = r"""
import os, signal, tty
tty.setraw(0)
width = os.get_terminal_size().columns
def draw(*_):
    global width
    if width != (width := os.get_terminal_size().columns):
        os.write(1, f"\033[H\033[2Jframe of {width}\r\n".encode())
signal.signal(signal.SIGWINCH, draw)
os.write(1, b"\033[?1049h\033[>1u" + b"\rspinning" * 40000 + b"\033]52;c;Y29waWVk\a\r\n")
open("drawn", "w").close()
while keys := os.read(0, 100):
    os.write(1, f"{keys!r}\r\n".encode())
"""


@pytest.fixture
def screen(user, mount):
    yield from open_screen(user, mount)


def attach(screen, shown):
    screen.enter("clear; cordon attach t")
    wait_until(screen.is_raw, "it is attached")
    screen.see(shown)


def is_put_back(screen):
    return not screen.is_raw() and screen.tmux("display", "-p", "#{alternate_on}") == "0\n"


@pytest.mark.parametrize("command, shown", [("less file", "one$"),
                                            ("sh -c 'cat file; PS1=in: sh'", "one\nin:")])
def test_the_screen_comes_back(screen, command, shown):
    screen.user.sh(f"TERM=xterm cordon run -dit --name t -- {command}")
    for _ in range(2):
        attach(screen, shown)
        screen.press("C-p", "C-q")
        screen.see("cordon: t goes on")
        assert screen.status() == 0


def test_a_program_that_heeds_only_a_new_size_redraws_and_each_way_out_restores_the_terminal(screen):
    user = screen.user
    user.write(user.repo / "agent.py", AGENT)
    user.sh("stty -F $(tmux -S ../tmux display -p '#{pane_tty}') cols 80; "
            "cordon run -dit --name t --in-place /usr/bin/python3 agent.py")
    wait_until((user.repo / "drawn").exists, "it has drawn")
    screen.tmux("set", "-g", "set-clipboard", "on")
    attach(screen, "frame of 80")
    assert screen.tmux("list-buffers") == ""
    screen.tmux("send-keys", "-l", "\033[112;5ua")
    screen.see(r"b'\\x1b\[112;5u")

    [client] = descendants(screen.pid)
    os.kill(client, signal.SIGTSTP)
    wait_until(lambda: is_put_back(screen), "it is suspended")
    screen.enter("fg")
    screen.see("frame of 80")
    screen.tmux("send-keys", "-l", "\033[112;5u\033[112;5:3u\033[113;5u")
    assert screen.status() == 0 and is_put_back(screen)

    for leave in (lambda: os.kill(descendants(screen.pid)[0], signal.SIGHUP),
                  lambda: user.cordon("kill", "t")):
        attach(screen, "frame of 80")
        leave()
        screen.status()
        assert is_put_back(screen)
