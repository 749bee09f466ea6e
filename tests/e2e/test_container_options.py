"""The options that a container has too, and that need no image."""

import json
import time

import pytest

from images import busybox


def test_the_command_has_the_user_and_the_host_name_that_were_asked_for(user):
    result = user.task("id -un; id -u; id -g; hostname; getent hosts box.test; touch new",
                       "--in-place", "--user", "0", "--hostname", "box.test")
    assert result.stdout.split() == ["root", "0", "0", "box.test", "127.0.1.1", "box.test"]
    assert (user.repo / "new").stat().st_uid == user.uid
    assert user.task("id -u; id -g", "--in-place", "-u", "7:8").stdout.split() == ["7", "8"]


MODES = """
import ctypes, errno, os
os.mkdir("folder", 0)
os.chmod("folder", 0o3770)
a, b, c = (os.open(f"folder/{name}", os.O_CREAT, 0) for name in "abc")
os.fchmod(a, 0o4751)
os.chmod("b", 0o6752, dir_fd=os.open("folder", os.O_PATH))
os.chmod(f"/proc/self/fd/{c}", 0o2753)
os.chmod(os.path.abspath("file"), 0o4754)
libc = ctypes.CDLL(None, use_errno=True)
for path in (b"missing", b"", b"/usr/bin/env", b"a" * 5000, ctypes.c_void_p(8)):
    print(libc.chmod(path, 0o4755), errno.errorcode[ctypes.get_errno()])
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
print(libc.syscall(seccomp, 1, 8, None), errno.errorcode[ctypes.get_errno()])
"""


@pytest.mark.parametrize("flags", [[], ["--allow-user-namespaces"]])
def test_roots_task_as_uid_0_gets_the_modes_it_sets_without_their_setuid_and_setgid(root, flags):
    result = root.python(MODES, "--user", "0", *flags)
    names = ["folder", "folder/a", "folder/b", "folder/c", "file"]
    assert [(root.repo / name).stat().st_mode & 0o7777 for name in names] == [0o1770, *range(0o751, 0o755)]
    assert result.stdout.replace("-1", "").split() == [
        "ENOENT", "ENOENT", "EROFS", "ENAMETOOLONG", "EFAULT", "EBUSY"]


def test_resource_limits_bind_the_command_and_its_execs_and_fail_no_probe(user):
    user.cordon("run", "-d", "--name", "t", "--in-place", "--ulimit", "nofile=5:20", "--ulimit", "core=0",
                "--ulimit", "nproc=1000", "sleep", "60")
    shown = user.cordon("exec", "t", "cat", "/proc/self/limits").stdout
    rows = {line[4:26].strip(): line[26:].split()[:2] for line in shown.splitlines()}
    assert [rows["open files"], rows["core file size"], rows["processes"]] == [
        ["5", "20"], ["0", "0"], ["1000", "1000"]]


def test_a_limit_above_the_callers_own_is_refused(ordinary):
    result = ordinary.task("touch marker", "--in-place", "--ulimit", "nofile=-1", status=125)
    assert "above your own hard limit" in result.stderr and not (ordinary.repo / "marker").exists()


def test_shared_memory_has_its_size(ordinary):
    ordinary.task("head -c 1M /dev/zero >/dev/shm/a; ! echo b >/dev/shm/b || exit; echo c >/tmp/c",
                  "--in-place", "--shm-size", "1m")


def test_a_tmpfs_has_its_size_and_may_run_no_programs(ordinary):
    ordinary.task("cp /bin/true /tmp; ! /tmp/true || exit; cp /bin/true /a:b; /a:b/true; "
                  "head -c 1M /dev/zero >/c/a; ! echo b >/c/b", "--in-place",
                  "--tmpfs", "/tmp:noexec", "--tmpfs", "/a:b", "--tmpfs", "/c:size=1m,noexec")


def test_labels_and_the_name_file_are_kept(ordinary):
    path = ordinary.folder / "id"
    labels = ["-l", "a=1", "-l", "b", "-l", "a=\x1b="]
    name = ordinary.cordon("run", "-d", "--cidfile", path, *labels, "true").stdout
    assert path.read_text() == name.strip()
    assert ordinary.ps("--all")[name.strip()]["labels"] == {"a": "\x1b=", "b": ""}
    assert "exists" in ordinary.task("true", "--cidfile", path, status=125).stderr
    assert path.read_text() == name.strip() and len(ordinary.folders()) == 1


def test_stop_waits_as_long_as_the_task_asked(ordinary):
    ordinary.start("trap '' TERM; echo ready; sleep 60", "--in-place", "--name", "t", "--stop-timeout", "0.1")
    began = time.monotonic()
    assert json.loads(ordinary.cordon("stop", "--json", "t").stdout)[0]["status"] == 137
    assert time.monotonic() - began < 9.9


def test_with_no_workspace_nothing_of_the_callers_can_be_written(user):
    result = user.task(f"pwd; ! touch {user.repo}/new", "--no-workspace", "--name", "t")
    assert result.stdout == f"{user.home}\n" and user.refs() == ["refs/heads/main"]
    [task] = json.loads(user.cordon("inspect", "t").stdout)
    assert (task["workspace"], task["in_place"], task["state"]) == (None, False, "finished")
    assert "no workspace" in user.cordon("diff", "t", status=125).stderr
    user.cordon("rm", "t")
    user.task("true", "--no-workspace", "--rm", cwd="/")


@pytest.mark.parametrize("place", [[], ["--in-place"]])
def test_a_mirror_has_the_workspace_with_all_that_guards_it(user, place):
    user.write(user.repo / ".envrc", "")
    user.task("cd /work; echo new >new; git add new; git commit -qm new; test ! -s sub/file; "
              "test ! -s /part/file; ! mv .git moved" + (" && ! echo >>.envrc" if place else ""),
              "--name", "t", "--mirror", ".:/work", "--mirror", "sub:/part", "--hide", "sub/file", *place)
    assert user.git("show", "HEAD:new" if place else "cordon/t:new") == "new"


def test_under_an_image_a_mirror_is_the_workspaces_only_place(ordinary):
    result = ordinary.task(f"pwd; test ! -e {ordinary.repo}; echo new >/work/new", "--name", "t",
                           "--mirror", "sub:/work", "--image", busybox().layout(ordinary.folder / "image"))
    assert result.stdout == "/\n" and ordinary.git("show", "cordon/t:sub/new") == "new"


def test_a_mirror_above_the_workspaces_own_path_keeps_its_hides(ordinary):
    ordinary.write(ordinary.repo / "repo/secret", "secret")
    ordinary.task(f"cd {ordinary.folder}; test -s file -a ! -s repo/secret", "--in-place",
                  "--hide", "repo/secret", "--mirror", f".:{ordinary.folder}",
                  "--image", busybox().layout(ordinary.folder / "image"), env={"HOME": "/nowhere"})


@pytest.mark.parametrize("flags, reason", [
    (["--in-place", "--mirror", ".git/hooks:/hooks"], "hidden, guarded or covered"),
    (["--hide", "sub", "--mirror", "sub:/work"], "hidden, guarded or covered"),
    (["--mirror", "../home:/work"], "not in the workspace"),
    (["--mirror", ".:/run"], "cordon itself needs"),
    (["--mirror", "file:/file"], "mirror its folder"),
    (["--mirror", "."], "PATH:DEST"),
    (["--mirror", ".:/a", "--ro", "sub:/a"], "both --mirror and --ro"),
    (["--no-workspace", "--in-place"], "need a workspace"),
    (["--writable-root"], "needs --image"),
    (["--entrypoint", "sh"], "needs --image"),
    (["--tmpfs", "/a:size=big"], "size=64m"),
    (["--pull", "often"], "missing, always or never"),
    (["--user", "a:b:c"], "USER:GROUP"),
    (["--user", "4294967295"], "USER:GROUP"),
    (["--hostname", "a\nb"], "letters, digits"),
    (["--ulimit", "nofile=9:8"], "above the hard"),
    (["--ulimit", "files=9"], "nofile"),
    (["--label", "=a"], "KEY=VALUE"),
])
def test_misuse_is_refused_with_its_reason(ordinary, flags, reason):
    assert reason in ordinary.task("true", *flags, status=125).stderr and ordinary.folders() == []
