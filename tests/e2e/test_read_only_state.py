"""A state folder whose disk has gone read-only still gives up all that it holds."""

import pytest

import isolation
from harness import wait_until

MS_RDONLY, MS_REMOUNT = 1, 32
READERS = [["ps", "--all", "--json"], ["diff", "t"], ["logs", "t"], ["inspect", "t"], ["status", "--json"],
           ["audit"], ["audit", "verify"], ["wait", "t"]]


@pytest.fixture(params=["mount", "modes"])
def freeze(request, user, mount):
    def by_mount():
        user.state.chmod(0o755)
        mount(user.state, user.state, flags=isolation.MS_BIND)
        isolation.mount(user.state, user.state, flags=isolation.MS_BIND | MS_REMOUNT | MS_RDONLY)

    def by_modes():
        user.call(["chmod", "-R", "a-w", user.state])
        # Modes alone do not hold root back.
        if user.is_root:
            by_mount()

    return by_mount if request.param == "mount" else by_modes


def test_commands_that_only_read_work_and_the_others_say_why_not(user, freeze):
    user.task("echo work >new; echo printed", "--detach", "--name", "t")
    user.cordon("wait", "t")
    wait_until(lambda: not user.ps("--all")["t"]["pid"], "the supervisor has gone")
    before = [user.cordon(*words).stdout for words in READERS]
    freeze()
    assert [user.cordon(*words).stdout for words in READERS] == before
    user.cordon("cp", "t:new", user.home)
    assert (user.home / "new").read_text() == "work\n"
    assert "make the state folder writable" in user.cordon("rm", "t", status=125).stderr
    assert user.folders() == ["t"]


def test_a_log_that_was_never_written_reads_as_empty(user, freeze):
    user.cordon("ps")
    freeze()
    assert "no record" in user.cordon("audit", "verify").stderr
