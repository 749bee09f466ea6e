"""--socket, --device, --allow-user-namespaces, --strict-read, and bubblewrap's spellings."""

import json
import os
import socket
import stat
import tempfile
from pathlib import Path

import pytest

import isolation
from servers import was_visited
from test_files import LANDLOCK, connect_to, unix_server
from test_probes import failed, sabotaged

NESTING = "--allow-user-namespaces"


@pytest.fixture
def run_folder():
    """In the tests' own /run, which is a tmpfs."""
    with tempfile.TemporaryDirectory(dir="/run") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def dev(run_folder, mount):
    """A /dev of the test's own, in which each device of a GPU is /dev/zero."""
    for name in ("pts", "shm", "dri"):
        (run_folder / name).mkdir()
    devices = {name: name for name in ("null", "zero", "full", "random", "urandom", "tty")}
    devices.update(dict.fromkeys(("dri/card0", "dri/renderD128", "kfd", "nvidiactl"), "zero"))
    mount(run_folder, run_folder, flags=isolation.MS_BIND)
    isolation.mount("none", run_folder, flags=isolation.MS_PRIVATE)
    for name, real in devices.items():
        (run_folder / name).touch()
        isolation.mount(f"/dev/{real}", run_folder / name, flags=isolation.MS_BIND)
    mount(run_folder, "/dev", flags=isolation.MS_BIND | isolation.MS_REC)
    return Path("/dev")


def test_a_socket_in_run_is_shared_alone(user, run_folder):
    shared, other = run_folder / "shared", run_folder / "other"
    with unix_server(user, shared) as server, unix_server(user, other) as neighbour:
        shared.chmod(0o600)
        assert f"--socket {shared} shares it" in user.cordon("why", shared).stdout
        assert f"reachable (--socket {shared})" in user.cordon("why", "--socket", shared, shared).stdout
        program = f"{connect_to(shared)}; {connect_to('/tmp/s')}; print('in'); {connect_to(other)}"
        result = user.python(program, "--socket", shared, "--socket", f"{shared}:/tmp/s", status=1)
        assert result.stdout == "in\n" and was_visited(server) and not was_visited(neighbour)


def test_root_shares_a_socket_that_cannot_be_idmapped_if_anybody_may_use_it(root, mount):
    mount("ramfs", root.mkdir(root.folder / "odd"), "ramfs")
    path = root.folder / "odd/socket"
    with unix_server(root, path) as server:
        root.python(connect_to(path), "--socket", path)
        assert was_visited(server)
        path.chmod(0o600)
        assert "on ramfs: give it the mode 666" in root.task("true", "--socket", path, status=125).stderr


def test_tmux_and_multiprocessing_reach_the_sockets_that_they_make(user):
    user.write(user.repo / "pool.py", """import multiprocessing
if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    with context.Manager() as manager, context.Pool(1) as pool:
        print(pool.map(abs, manager.list([-1])))
""")
    result = user.task("tmux -f /dev/null new-session -d -s inner cat; tmux ls -F '#S'; "
                       "/usr/bin/python3 pool.py", "--in-place")
    assert result.stdout == "inner\n[1]\n"


def test_an_abstract_socket_works_inside_and_the_hosts_is_out_of_reach(ordinary):
    name = f"\0{ordinary.folder}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        assert "Connection refused" in ordinary.python(connect_to(name), status=1).stderr
        ordinary.python(f"import socket; own = socket.socket(socket.AF_UNIX); own.bind({name!r}); "
                        f"own.listen(); {connect_to(name)}")
        assert not was_visited(server)


def test_a_host_fifo_takes_writes_when_it_is_granted(user):
    fifo = user.folder / "fifo"
    os.mkfifo(fifo, 0o600)
    with open(os.open(user.own(fifo), os.O_RDONLY | os.O_NONBLOCK)) as reader:
        if LANDLOCK >= 2:
            user.task(f"echo refused >{fifo}", "--in-place", "--ro", fifo, status=2)
        user.task(f"echo granted >{fifo}", "--in-place", "--rw", fifo)
        assert reader.read() == "granted\n"


def test_the_gpus_are_shared_without_the_screens(user, dev):
    script = "ls /dev/dri/* /dev/kfd /dev/nvidia*; echo >/dev/dri/renderD128"
    assert user.task(script, "--in-place", "--device", "gpu").stdout.split() == [
        "/dev/dri/renderD128", "/dev/kfd", "/dev/nvidiactl"]
    assert user.task("ls /dev/dri; head -c2 /dev/dri/card0", "--in-place", "--device",
                     "/dev/dri").stdout == "card0\nrenderD128\n\0\0"
    assert "--device /dev/kfd shares it" in user.cordon("why", "/dev/kfd").stdout
    assert "read-write (--device /dev/kfd)" in user.cordon("why", "--device", "gpu", "/dev/kfd").stdout


def test_a_machine_with_no_gpu_refuses_the_flag_but_not_the_users_layer(ordinary, dev):
    for name in ("dri/renderD128", "kfd", "nvidiactl"):
        isolation.unmount(dev / name)
    assert "load the GPU's driver" in ordinary.cordon("policy", "--device", "gpu", status=125).stderr
    ordinary.write(ordinary.home / ".config/cordon/policy.ini", "device = gpu\n")
    assert json.loads(ordinary.cordon("policy", "--json").stdout)["policy"] == []


def test_roots_task_opens_a_device_that_is_closed_to_other_users(root, ordinary, dev):
    os.mknod(dev / "closed", stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)
    assert root.task("head -c1 /dev/closed; ! chmod 666 /dev/closed", "--in-place", "--device",
                     "/dev/closed").stdout == "\0"
    assert (dev / "closed").stat().st_uid == 0
    assert "join the group" in ordinary.task("true", "--device", "/dev/closed", status=125).stderr
    os.mknod(dev / "dri/disk", stat.S_IFBLK, os.makedev(60, 0))
    assert "/dev/dri/disk: it is a block" in root.task("true", "--device", "/dev/dri", status=125).stderr


# What Chromium's sandbox does, and then what root of such a namespace must still be refused.
BROWSER = """
import ctypes, errno, os, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *arguments):
    if getattr(libc, name)(*arguments):
        raise OSError(ctypes.get_errno(), name)
def refusal(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
NEWNS, NEWUSER, NEWPID, NEWNET = 0x20000, 0x10000000, 0x20000000, 0x40000000
uid, gid = os.getuid(), os.getgid()
call("unshare", NEWUSER | NEWPID | NEWNET)
for name, text in ("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), ("gid_map", f"0 {gid} 1"):
    with open(f"/proc/self/{name}", "w") as file:
        file.write(text)
if os.fork():
    sys.exit(os.wait()[1] != 0)
print(os.getpid(), os.getuid(), socket.if_nameindex()[0][1])
print(refusal(call, "unshare", NEWNS), refusal(call, "umount2", b"sub", 2), os.listdir("sub"),
      refusal(open, "/run/cordon/objects/0/new", "a"), refusal(open, "/proc/1/environ"),
      refusal(socket.socket, socket.AF_INET, socket.SOCK_RAW, 1))
print(refusal(os.chmod, "file", 0o4644),
      refusal(os.setxattr, "file", "security.capability", b"\\0\\0\\0\\2" + bytes(16)))
os.chroot("/proc/self/fdinfo")
"""


def test_nested_namespaces_serve_a_browser_and_lift_no_other_wall(user):
    assert "PermissionError" in user.python(BROWSER, status=1).stderr
    result = user.python(BROWSER, NESTING, "--hide", "sub")
    assert result.stdout.splitlines() == ["1 0 lo", "EPERM EPERM [] EROFS EACCES EPERM",
                                          "EPERM ENOTSUP" if user.is_root else "None None"]
    assert "no_user_namespaces not_enforced" in result.stderr
    record = user.audit("sandbox_probe")[-1]
    assert [wall for wall, verdict in record.items() if verdict == "not_enforced"] == ["no_user_namespaces"]
    assert "not_enforced (--allow-user" in user.cordon("why", NESTING, "no_user_namespaces").stdout


def test_the_probes_notice_when_nesting_would_open_mounts(ordinary):
    assert failed(sabotaged(ordinary, "namespace-rules", NESTING)) == {"seccomp": "BREACHED"}


def test_the_probes_notice_when_nesting_would_open_file_capabilities(root):
    assert failed(sabotaged(root, "attribute-rules", NESTING)) == dict.fromkeys(["seccomp", "no_setuid"],
                                                                                "BREACHED")


def test_a_drill_tells_a_lifted_wall_from_a_leak(ordinary):
    result = ordinary.cordon("drill", NESTING, "--strict-read", "--chdir", "/tmp")
    assert "not tried: no_user_namespaces" in result.stderr
    walls = {wall["name"]: wall["result"] for wall in json.loads(ordinary.cordon("walls", "--json").stdout)}
    assert walls.pop("no_user_namespaces") == "not_enforced" and set(walls.values()) - {None} == {"held"}


def test_strict_read_shows_the_system_grants_toolchains_and_certificates(user):
    other = user.write(user.folder / "other/file", "other\n")
    user.write(user.folder / "data/file", "data\n")
    user.write(user.folder / "kit/bin/tool", "#!/bin/sh\necho tool\n", 0o755)
    pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    env = {"PATH": f"{user.folder}/kit/bin:{user.env['PATH']}",
           "SSL_CERT_FILE": str(user.write(user.folder / "other/ca.pem", pem))}
    result = user.task("ls ..; cat ../data/file; tool; git log --format=%s; cat $SSL_CERT_FILE; "
                       "test ! -e /var/log", "--strict-read", "--ro", "../data", env=env)
    assert result.stdout == "data\nhome\nkit\nrepo\n" "data\ntool\nstart\n" + pem
    assert f"hidden (--strict-read); --ro {other}" in user.cordon("why", "--strict-read", other).stdout


def test_strict_read_opens_no_file_of_roots_in_a_toolchain(root):
    secret = root.write(root.folder / "kit/bin/secret", "#!/bin/sh\n# secret\n", 0o700)
    result = root.task(f"cat {secret}", "--in-place", "--strict-read", status=1,
                       env={"PATH": f"{secret.parent}:{root.env['PATH']}"})
    assert "Permission denied" in result.stderr


def test_a_probe_finds_what_strict_read_should_have_left_out(ordinary):
    assert failed(sabotaged(ordinary, "strict-read", "--strict-read")) == {"hidden_credentials": "BREACHED"}
    ordinary.call(["cordon-sabotaged", "resume"], env={"SABOTAGE": "strict-read"}, status=123)
    ordinary.cordon("resume")


def test_a_command_line_for_bubblewrap_works(user):
    source = user.write(user.home / "a: b/file", "text\n").parent
    user.write(user.folder / "covered/file", "covered")
    habits = ("--ro-bind / / --ro-bind /usr /usr --ro-bind /lib /lib --ro-bind /etc /etc --tmpfs /tmp "
              "--ro-bind /etc/resolv.conf /etc/resolv.conf --ro-bind /bin/sh /bin/sh --tmpfs /run").split()
    result = user.task(
        f"cat file; echo \"$A\"; ! touch new || exit; touch /out/new /run/new {user.repo}/build/new; "
        f"ls {user.folder}/covered; stat -c %a /tmp; grep -o use-vc /etc/resolv.conf; test ! -r /etc/shadow",
        *habits, "--ro-bind", source, "/in: c", "--bind", source, "/out", "--tmpfs", user.folder / "covered",
        "--tmpfs", "build", "--setenv", "A", "-x 'y\" z:=", "--chdir", "/in: c", "--name", "t")
    assert result.stdout == "text\n-x 'y\" z:=\n1777\nuse-vc\n"
    assert (source / "new").stat().st_uid == user.uid and user.git("diff", "main", "cordon/t") == ""


def test_each_opt_in_is_a_key_that_is_shown_and_logged(ordinary):
    path = ordinary.folder / "socket"
    ordinary.write(ordinary.repo / "p.ini", "\n".join([
        "socket = ../socket:/s", "device = /dev/zero", "ro-bind = sub '/a b'", "tmpfs = /t", "chdir = /t",
        "strict-read = yes", "allow-user-namespaces = yes", "setenv = A hunter2"]))
    with unix_server(ordinary, path):
        assert ordinary.task("pwd; echo $A", "--in-place", "--policy", "p.ini").stdout == "/t\nhunter2\n"
        shown = ordinary.cordon("policy", "--policy", "p.ini").stdout
        plan = ordinary.cordon("run", "--dry-run", "--policy", "p.ini").stdout
    assert ordinary.audit("start")[0]["policy"] == [
        "in-place = true", f"socket = {path}:/s", "device = /dev/zero", f"ro = {ordinary.repo}/sub:/a b",
        "tmpfs = /t", "chdir = /t", "strict-read = true", "allow-user-namespaces = true", "env = A"]
    assert "setenv = A ..." in shown and "p.ini:8" in shown
    for option in ("--socket", "--device", "--ro-bind", "--tmpfs /t", "--strict-read", NESTING):
        assert option in plan
    assert "hunter2" not in shown + plan + (ordinary.state / "audit.jsonl").read_text()


def test_bad_opt_ins_are_refused_with_the_cause(ordinary):
    for flags, cause in {
        "--socket file": "--socket 'file': that is no socket",
        "--socket @name": "listen on a path",
        "--device /dev/tty": "it is a terminal",
        "--device file": "it is no device",
        "--device sub": "no device in that folder",
        "--bind / /": "whole file system",
        "--bind sub sub/relative": "DEST must be an absolute path",
        "--bind .git /git": "--bind '",
        "--tmpfs /": "--strict-read",
        "--tmpfs /proc": "has its own",
        "--tmpfs .": "cover the workspace",
        "--tmpfs missing": "placeholder",
        "--tmpfs /t --ro sub:/t": "both --tmpfs and --ro",
        "--chdir /missing": "cannot start in /missing",
    }.items():
        assert cause in ordinary.task("true", "--in-place", *flags.split(), status=125).stderr
