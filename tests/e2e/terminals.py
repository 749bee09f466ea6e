"""Terminals to run cordon on: bash under tmux, and a bare pty."""

import contextlib
import os
import re
from tty import setraw

from harness import WAIT, descendants, is_alive, wait_until
from isolation import MS_BIND


class Screen:
    def __init__(self, user):
        self.user = user
        self.tmux("new-session", "-d", "-x", "150", "-y", "50", "env PS1='host$ ' bash --norc")
        self.pid = int(self.tmux("display", "-p", "#{pane_pid}"))
        self.see(r"host\$")

    def tmux(self, *words):
        return self.user.call(["tmux", "-f", "/dev/null", "-S", self.user.folder / "tmux", *words],
                              env={"SHELL": "/bin/bash"}).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.tmux("send-keys", "-l", line.replace(";", "; ") + "\r")

    def see(self, pattern):
        """Waits for a line that starts so."""
        try:
            return wait_until(lambda: re.search(f"^(?:{pattern})", self.text(), re.M), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text()}") from None

    def text(self):
        return re.sub(r" +\n", "\n", self.tmux("capture-pane", "-pJ"))

    def status(self):
        """Of the last command, once the host's shell is back."""
        wait_until(lambda: self.text().rstrip().endswith("host$"), "the prompt is back")
        self.enter("s=$?; clear; echo status $s")
        status = int(self.see(r"status (\d+)")[1])
        self.enter("clear")
        wait_until(lambda: self.text().strip() == "host$", "the screen is clear")
        return status

    def is_raw(self):
        tty = self.tmux("display", "-p", "#{pane_tty}").strip()
        return "-isig" in self.user.sh(f"stty -a -F {tty}")


def open_screen(user, mount):
    # tmux wants an account.
    accounts = user.write(user.folder / "passwd", f"me:x:{user.uid}:{user.uid}::{user.home}:/bin/bash\n")
    mount(accounts, "/etc/passwd", flags=MS_BIND)
    made = Screen(user)
    yield made
    processes = [made.pid, *descendants(made.pid)]
    made.tmux("kill-server")
    wait_until(lambda: not any(map(is_alive, processes)), "the terminal's processes have ended")


def sent_to_terminal(user, *words):
    """The bytes themselves, for what tmux does not keep."""
    master, slave = os.openpty()
    setraw(slave)
    process = user.popen(["cordon", *words], stdout=slave, stderr=slave)
    os.close(slave)
    sent = bytearray()
    with open(master, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(65536):
            sent += more
    assert process.wait(WAIT) == 0, sent
    return bytes(sent)
