"""Covers stay on, or come back, when the host replaces the name that they are on."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from harness import WAIT, WIDE, descendants, is_watcher, wait_until
from isolation import MS_BIND

# As sed and most editors save; as vim and Emacs do; and as a checkout does.
SAVES = {
    "rename": "sed -i s/one/two/ {0}",
    "backup": "mv {0} {0}~; echo two >{0}",
    "anew": "rm {0}; sleep 0.2; echo two >{0}",
}


def restored(user):
    return [Path(record["path"]).name for record in user.audit("cover") if record["action"] == "restored"]


def watcher_of(task):
    [watcher] = filter(is_watcher, descendants(task.pid))
    return watcher


def go_on(task):
    return task.communicate("\n", timeout=WAIT)


@pytest.mark.parametrize("kind, flags", [("overlay", []), ("tmpfs", []), ("tmpfs", ["--hide", "/etc/token"])],
                         ids=str)
def test_the_generated_files_survive_the_hosts_replacing_its_own(user, mount, kind, flags):
    etc = user.mkdir(user.folder / "etc")
    for name in ("passwd", "group", "hosts", "nsswitch.conf", "resolv.conf", "ld.so.cache"):
        shutil.copy(Path("/etc", name), etc)
    mount(etc, "/etc", flags=MS_BIND)
    user.write(etc / "token", "one\n")
    # As in a container, where an overlay cannot be had.
    if kind == "tmpfs" and not flags:
        mount("tmpfs", user.mkdir(Path("/etc/mounted")), "tmpfs")
    assert user.task("stat -f -c %T /etc", *flags).stdout.startswith(kind)
    look = "(cd /etc; cat passwd group hosts resolv.conf nsswitch.conf token)"
    task = user.start(f"{look} >/tmp/before; echo ready; read line; {look} | cmp - /tmp/before && echo same",
                      *flags)
    for path in [path for path in etc.iterdir() if path.is_file()]:
        Path(shutil.copy(path, etc / "new")).rename(path)
    assert go_on(task)[0] == "same\n" and user.audit("cover") == []


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_covers_in_a_read_only_share_never_come_off(user, save):
    for name in (".npmrc", "a/b/token", ".ssh/key", "a/other", "live/old"):
        user.write(user.home / name, "one\n")
    task = user.start("echo ready; read line; cd; cat .npmrc* a/b/token* .ssh/* a/other live/new",
                      "--ro", "~", "--hide", "~/a/b/token")
    user.sh("cd; " + "; ".join(save.format(name) for name in (".npmrc", "a/b/token"))
            + "; mv .ssh old; mkdir .ssh; echo two >.ssh/key; mv a/b a/c; mkdir a/b; echo two >a/b/token; "
            "echo live >live/new")
    assert go_on(task)[0] == "one\nlive\n" and user.audit("cover") == []


def test_a_folder_too_large_to_rebuild_is_watched(ordinary):
    data = ordinary.write(ordinary.folder / "data/token", "one\n").parent
    ordinary.sh("seq 5001 | xargs touch", cwd=data)
    task = ordinary.start(f"echo ready; read line; cat {data}/token", "--ro", data, "--hide", data / "token")
    ordinary.sh("sed -i s/one/two/ token", cwd=data)
    wait_until(lambda: restored(ordinary) == ["token"], "the cover is back")
    assert go_on(task)[0] == ""


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_covers_in_the_workspace_are_put_back_each_time(user, save):
    names = [".env", "sub/file", ".envrc"]
    for name in names:
        user.write(user.repo / name, "one\n")
    task = user.start("echo ready; read line; cat .env; echo task >sub/file; echo task >.envrc; echo done",
                      "--in-place", "--hide", ".env", "--ro", "sub/file")
    for count, name in enumerate([*names, ".env"], 1):
        user.sh(save.format(name))
        wait_until(lambda: len(restored(user)) == count, "the cover is back")
    output, messages = go_on(task)
    assert output == "done\n" and messages.count("Read-only") == 2 and task.returncode == 0
    assert f"{user.repo}/.env was replaced on the host" in messages
    assert (user.repo / "sub/file").read_text() == "two\n" and restored(user) == [".env", "file", ".envrc",
                                                                                  ".env"]


def test_a_cover_comes_back_when_a_folder_above_it_is_replaced(user):
    user.write(user.repo / "conf/prod/token", "one\n")
    task = user.start("echo ready; read line; cat conf/prod/token; "
                      "! mv conf moved && touch conf/new && echo done",
                      "--in-place", "--hide", "conf/prod/token")
    user.sh("cp -r conf new; mv conf old; mv new conf")
    wait_until(lambda: "token" in restored(user), "the cover is back")
    user.sh("sed -i s/one/two/ conf/prod/token")
    wait_until(lambda: restored(user).count("token") == 2, "the cover is back again")
    assert go_on(task)[0] == "done\n"


HOLDS = {
    "open": "held = open('.env')",
    "mapped": "fd = os.open('.env', 0); libc.mmap(0, 1, 1, 1, fd, 0); os.close(fd)",
    "in flight": "fd = os.open('.env', 0); ends = socket.socketpair(); "
                 "socket.send_fds(ends[0], [b'x'], [fd]); os.close(fd)",
    "in secret": "libc.prctl(4, 0, 0, 0, 0); held = open('.env')",
    "linked": "os.link('.env', 'mine')",
}


@pytest.mark.parametrize("hold", HOLDS.values(), ids=HOLDS)
def test_a_task_that_got_hold_of_the_file_is_ended_and_nothing_drains(user, hold):
    user.write(user.repo / ".env", "one\n")
    user.write(user.repo / "hold.py",
               "import ctypes, os, socket\nlibc = ctypes.CDLL(None)\nprint('ready', flush=True)\n"
               f"input()\n{hold}\nopen('held', 'w').close()\ninput()\nprint('went on')\n")
    task = user.start("exec /usr/bin/python3 hold.py", "--in-place", "--hide", ".env", "--name", "t")
    # With the watcher held up, the task is sure to be first.
    watcher = watcher_of(task)
    user.sh(f"kill -STOP {watcher}; sed -i s/one/two/ .env")
    task.stdin.write("\n")
    task.stdin.flush()
    wait_until((user.repo / "held").exists, "the task holds the file")
    user.sh(f"kill -CONT {watcher}")
    assert task.wait(WAIT) == 125
    output, messages = task.communicate()
    assert output == "" and "the task was ended, as" in messages and ".env was replaced" in messages
    assert [record["action"] for record in user.audit("cover")] == ["ended"]
    user.task("true", "--in-place")


def test_a_traced_process_ends_the_run_however_long_its_programs_path(ordinary):
    """The kernel does not tell such a path, as it does not tell that of cordon's own processes."""
    ordinary.write(ordinary.repo / ".env", "one\n")
    ordinary.write(ordinary.repo / "traced.py", """import ctypes, os, shutil, sys
if len(sys.argv) == 1:
    script = os.path.abspath("traced.py")
    for name in ["/tmp"] + 17 * [250 * "d"]:
        os.makedirs(name, exist_ok=True)
        os.chdir(name)
    os.execv(shutil.copy(sys.executable, "./python"), [sys.executable, script, "again"])
os.chdir("/")
if os.fork():
    os.wait()
assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0  # PTRACE_TRACEME
print("ready", flush=True)
input()
""")
    task = ordinary.start("exec /usr/bin/python3 traced.py", "--in-place", "--hide", ".env")
    ordinary.sh("sed -i s/one/two/ .env")
    assert task.wait(WAIT) == 125 and "cannot be stopped" in task.communicate()[1]


def test_a_mount_that_cannot_be_made_again_ends_the_run(user):
    task = user.start("echo ready; read line", "--in-place", "--tmpfs", user.repo / "sub")
    user.sh("mv sub old; mkdir sub")
    assert task.wait(WAIT) == 125 and "cannot be put back" in task.communicate()[1]


def test_threads_vfork_and_other_commands_go_on_after_a_pause(user):
    user.write(user.repo / ".env", "one\n")
    user.write(user.repo / "busy.py", """import os, subprocess, threading
def work():
    while not os.path.exists("stop"):
        subprocess.run("true", check=True)
threads = [threading.Thread(target=work) for _ in range(4)]
[thread.start() for thread in threads]
print("ready", flush=True)
""")
    task = user.start("exec /usr/bin/python3 busy.py", "--in-place", "--hide", ".env", "--name", "t")
    joined = user.popen(["cordon", "exec", "-i", "t", "sh", "-c",
                        "echo ready; read line; cat .env; echo done"], stdin=-1)
    assert joined.stdout.readline() == "ready\n"
    for count in range(1, 6):
        user.sh("sed -i s/one/two/ .env")
        wait_until(lambda: len(restored(user)) == count, "the cover is back")
    assert go_on(joined)[0] == "done\n"
    (user.repo / "stop").touch()
    assert "Traceback" not in task.communicate(timeout=WAIT)[1] and task.returncode == 0


def test_what_the_task_itself_does_around_a_cover_is_no_event(user):
    user.write(user.repo / "sub/.envrc", "one\n")
    user.write(user.repo / ".env", "one\n")
    user.task("for n in $(seq 200); do touch $n; rm $n; done; "
              "mv sub moved; mkdir sub; touch sub/.envrc; sleep 0.2",
              "--in-place", "--hide", ".env")
    assert user.audit("cover") == []


def test_a_task_that_shuts_the_folder_does_not_blind_the_watch(ordinary):
    ordinary.write(ordinary.repo / "conf/token", "one\n")
    task = ordinary.start("chmod 0 conf; touch event; echo ready; read line; chmod 755 conf; cat conf/token",
                          "--in-place", "--hide", "conf/token")
    ordinary.sh("chmod 700 conf; sed -i s/one/two/ conf/token")
    wait_until(lambda: restored(ordinary) == ["token"], "the cover is back")
    assert go_on(task)[0] == "" and task.returncode == 0


@pytest.mark.parametrize("shut", ["a", "a/b"])
def test_a_cover_is_not_passed_over_in_a_shut_folder_that_the_task_could_open(root, ordinary, shut):
    """init can enter any folder of the user's, but for those of a group that is not mapped."""
    data = ordinary.mkdir(ordinary.folder / "data")
    path, shut = ordinary.mkdir(data / "a/b") / "socket", data / shut
    words = ["cordon-sabotaged", "run", "--in-place", "--rw", data, "sh", "-ec",
             f"chmod 700 {shut}; test ! -S {path}"]
    with socket.create_server(str(path), family=socket.AF_UNIX):
        shut.chmod(0)
        ordinary.call(words, env={"SABOTAGE": "landlock"})
        shut.chmod(0)
        os.chown(shut, -1, ordinary.uid + 1)
        assert "chmod u+x" in ordinary.call(words, env={"SABOTAGE": "landlock"}, status=125).stderr


def test_a_cover_is_passed_over_in_another_users_shut_folder(root, ordinary):
    theirs = ordinary.mkdir(root.repo / "theirs")
    theirs.chmod(0o700)
    with socket.create_server(str(theirs / "socket"), family=socket.AF_UNIX):
        root.task("! chmod 755 theirs && ! test -e theirs/socket", "--in-place")


@pytest.mark.parametrize("link, to, shut", [(None, None, "home/.cargo"),
                                            ("home/.aws", "data/a/gh", "data/a"),
                                            ("home/.aws", "data/a/gh", "data"),
                                            ("home/.ssh/key", "data/a/gh/token", "data/a")])
def test_a_task_cannot_shut_a_folder_for_the_next_to_find_a_store_uncovered(ordinary, link, to, shut):
    shut, share = ordinary.folder / shut, ordinary.folder / shut.split("/")[0]
    token = ordinary.write(share / ("a/gh/token" if link else ".cargo/credentials.toml"), "secret")
    if link:
        ordinary.mkdir((ordinary.folder / link).parent)
        (ordinary.folder / link).symlink_to(ordinary.folder / to)
    assert ordinary.task(f"cat {token} || true; chmod 0 {shut}", "--rw", share).stdout == ""
    result = ordinary.task(f"chmod 700 {shut}; cat {token}", "--rw", share, status=None)
    assert (result.stdout, result.returncode) == ("", 125) and f"chmod u+x {shut}" in result.stderr
    ordinary.task("true")


def test_covers_come_back_while_the_supervisor_is_suspended(user):
    user.write(user.repo / ".env", "one\n")
    task = user.start("eval $(ssh-agent) >/dev/null; echo ready; read line; cat .env", "--in-place", "--hide",
                      ".env")
    mounts = Path(f"/proc/{descendants(task.pid)[-1]}/mountinfo")
    user.sh(f"kill -STOP {task.pid}; sed -i s/one/two/ .env")
    wait_until(lambda: f" {user.repo}/.env " in mounts.read_text(), "the cover is back")
    user.sh(f"kill -CONT {task.pid}")
    assert go_on(task)[0] == "" and task.returncode == 0 and restored(user) == [".env"]


def test_a_task_does_not_outlive_its_watcher(user):
    task = user.start("echo ready; read line", "--in-place")
    user.sh(f"kill -KILL {watcher_of(task)}")
    assert task.wait(WAIT) == 125 and "watcher of its covers is gone" in task.communicate()[1]


def test_a_task_in_its_own_worktree_needs_no_watcher(user):
    task = user.start("echo ready; read line", "--ro",
                      user.write(user.home / ".codex/auth.json", "one").parent)
    assert not any(map(is_watcher, descendants(task.pid)))
    go_on(task)


@pytest.mark.parametrize("flags", [[WIDE], ["--ro", ".."]], ids=str)
def test_the_folder_around_the_home_and_the_state_stays_live(user, flags):
    task = user.start("echo ready; read line; cat ../new", *flags)
    user.write(user.folder / "new", "live\n")
    assert go_on(task)[0] == "live\n"
