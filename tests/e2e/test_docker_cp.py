"""docker cp and docker export: Docker's rules, within what the container sees."""

import io
import os
import pty
import signal
import stat
import subprocess
import tarfile

import pytest

from docker import WAITING, docker, image_fixture, lines, run_fixture, start  # noqa: F401
from harness import WAIT, snapshot, wait_until

TREE = ("mkdir -p /app/sub /app/shut; echo one >/app/file; echo two >/app/sub/file; ln /app/file /app/twin; "
        "ln -s /app/file /app/link; ln -s /app/sub /app/way; touch /app/shut/x; chmod 555 /app/shut; "
        "chmod 751 /app/file; touch -d '2001-01-01 00:00:00' /app/file /app/sub; rm /bin/vi; ")
IN_2001 = 978307200


def cp(user, *words, **options):
    return docker(user, "cp", *words, **{"cwd": user.home, **options})


def refusal(user, *words, **options):
    return cp(user, *words, status=1, **options).stderr


def inside(user, script):
    return lines(user, "exec", "c", "sh", "-ec", script)


def members(user, *words):
    """The entries of the tar stream that a command writes."""
    with open(user.folder / "stream", "wb") as stream:
        docker(user, *words, stdout=stream)
    with tarfile.open(user.folder / "stream") as archive:
        return {entry.name: entry for entry in archive}


def stream_in(user, target, *entries, mode="w", cut=None, **options):
    """Each entry is a name and the fields of its header."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, fields in entries:
            entry = tarfile.TarInfo(name)
            for key, value in fields.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(b"x" * entry.size))
    (user.folder / "stream").write_bytes(buffer.getvalue()[:cut])
    with open(user.folder / "stream", "rb") as stream:
        return cp(user, "-", target, stdin=stream, **options).stderr


def test_a_copy_follows_dockers_rules_both_ways(user, run):
    home = user.home
    start(user, run, "--name c", TREE + WAITING)
    assert cp(user, "c:/app", "new").stderr == ""
    about = (home / "new/file").stat()
    assert (about.st_mode & 0o7777, about.st_mtime, about.st_uid) == (0o751, IN_2001, user.uid)
    assert about.st_nlink == 2
    assert (home / "new/sub").stat().st_mtime == IN_2001
    assert (home / "new/shut").stat().st_mode & 0o777 == 0o555
    assert os.readlink(home / "new/link") == "/app/file"
    cp(user, "c:app/.", "new")
    cp(user, "c:/app/sub", "new/sub")
    cp(user, "c:/app/way/.", "fresh/")
    cp(user, "-L", "c:/app/link", "fresh")
    said = cp(user, "-a", "-q=false", "c:/app/way/file", "./a:b").stderr
    assert said == "Successfully copied 2.05kB to ./a:b\n"
    assert snapshot(home / "new/sub") == {"file": b"two\n", "sub": None, "sub/file": b"two\n"}
    assert snapshot(home / "fresh") == {"file": b"two\n", "link": b"one\n"}

    cp(user, "new", "c:/copy")
    cp(user, "fresh", "c:/app/way")
    cp(user, "fresh/.", "c:/tmp")
    cp(user, "./a:b", "c:/app/link")
    assert inside(user, "echo more >>/copy/file; stat -c '%a %h' /copy/twin; stat -c %Y /copy/sub/sub; "
                  "readlink /copy/link; cat /app/sub/fresh/link /tmp/file /app/file /app/twin") == [
        "751 2", str(IN_2001), "/app/file", "one", "two", "two", "one"]

    for source, target, words in [
            ("c:/none", "x", "Could not find the file /none in container c"),
            ("c:/bin/vi", "x", "Could not find the file"), ("c:/app/file/", "x", "not a directory"),
            ("c:/app/file", "x/", "no such directory"), ("c:/app", "./a:b", "cannot copy directory"),
            ("c:/app", "x/y", f'invalid output path: directory "{home}/x" does not exist'),
            ("gone:/app", "x", "No such container: gone"), ("x", "c:/", f"lstat {home}/x: no such file"),
            ("fresh", "c:/no/where", "Could not find the file /no in container c"),
            ("fresh", "c:/app/file", "cannot copy directory"), ("./a:b", "c:/no/", "no such directory"),
            ("a:b", "c:/", "between containers"), ("new", "x", "at least one container")]:
        assert words in refusal(user, source, target)
    assert not (home / "x").exists()


def test_a_tar_stream_goes_either_way_and_brings_no_device_or_setuid_file(ordinary, run):
    user = ordinary
    start(user, run, "--name c", TREE + "mkfifo /app/fifo; chmod 4755 /app/sub/file; " + WAITING)
    found = members(user, "cp", "c:/app", "-")
    assert found["app/twin"].linkname == "app/file" and found["app/link"].issym() and "app/fifo" not in found
    assert not found["app/sub/file"].mode & stat.S_ISUID
    assert list(members(user, "cp", "c:/app/sub/.", "-")) == [".", "./file"]

    said = stream_in(user, "c:/app", ("way/deep/é", {"size": 3, "mode": 0o6755, "uid": 5}),
                     ("/whiteout", {"type": tarfile.CHRTYPE}), mode="w:gz")
    assert "left out: whiteout" in said
    assert "leads out" in stream_in(user, "c:/app", ("../x", {}), status=1)
    assert "must be a directory" in stream_in(user, "c:/none", ("x", {}), status=1)
    assert "cannot overwrite directory" in stream_in(user, "c:/app", ("sub", {}), status=1)
    assert "limit" in stream_in(user, "c:/app", ("d/" * 300 + "x", {}), status=1)
    assert "damaged" in stream_in(user, "c:/app", ("file", {"size": 5000}), cut=2000, status=1)
    assert inside(user, "stat -c '%a %s' /app/sub/deep/é; cat /app/file; ls -A /app | xargs") == [
        "755 3", "one", "fifo file link shut sub twin way"]
    master, terminal = pty.openpty()
    assert "terminal" in refusal(user, "c:/app", "-", stdout=terminal)
    os.close(master)
    os.close(terminal)


def test_a_copy_has_the_walls_of_the_container_and_no_link_leads_it_out(user, run):
    home, outside = user.home, user.mkdir(user.folder / "outside")
    data, fixed = user.folder / "data", user.write(user.folder / "fixed/file", "fixed").parent
    user.write(outside / "file", "outside")
    user.write(data / ".env", "hidden")
    user.write(data / "shut/key", "hidden")
    user.write(home / "token", "delivered-secret", 0o600)
    user.write(home / ".config/cordon/policy.ini", "[secret TOKEN]\nfrom-file = ~/token\ndeliver = file\n")
    start(user, run, f"--name c -v {data}:/data -v {fixed}:/fixed:ro --hide {data}/.env --hide {data}/shut "
          "--secret TOKEN",
          f"ln -s {outside} /data/out; ln -s /proc/2/root /magic; mkdir -p /a/d /b /g/.git; "
          "touch /a/d/new /g/.git/config; "
          f"ln -s {outside} /b/d; ln -s {outside}/file /b/f; echo task >/a/f; " + WAITING)
    assert inside(user, "cat /run/cordon/secrets/TOKEN") == ["delivered-secret"]
    cp(user, "c:/data", "got")
    assert os.listdir(home / "got") == ["out"]
    assert "is hidden" in refusal(user, "c:/data/.env", "x")
    for path in "/data/out/file", "/proc/2/environ", "/magic/etc/passwd", "/run/cordon/secrets/TOKEN":
        assert "Could not find" in refusal(user, "-L", f"c:{path}", "x")
    found = members(user, "cp", "c:/", "-")
    assert not [name for name in found if name.startswith(("./proc/", "./dev/", "./run/c"))]

    note = user.write(home / "note", "note")
    for path in "/fixed", "/fixed/file", "/data/.env", "/data/shut", "/data/out/new", "/run/cordon", "/proc":
        refusal(user, note, f"c:{path}")
    cp(user, note, "c:/data")
    assert (data / "note").stat().st_uid == user.uid

    # Links that an earlier copy or the task has left on the host.
    cp(user, "c:/b", "twice")
    assert "cannot overwrite non-directory" in refusal(user, "c:/a/.", "twice")
    assert "a task could have made" in refusal(user, "c:/a/f", "twice/f")
    cp(user, "c:/a/f", "twice")
    assert (home / "twice/f").read_text() == "task\n"
    assert "a task could have made" in refusal(user, "c:/a/f", data / "out")
    assert "a task could have made" in refusal(user, data / "out/file", "c:/")
    assert snapshot(outside) == {"file": b"outside"} and snapshot(fixed) == {"file": b"fixed"}

    assert "left out: ./.git" in cp(user, "c:/g/.", user.repo).stderr
    assert user.git("config", "core.bare") == "false"
    assert "never copied" in refusal(user, "c:/g/.git", user.repo)
    assert "is hidden from tasks" in refusal(user, data / ".env", "c:/")
    assert "left out: data/.env" in cp(user, data, "c:/tmp").stderr
    assert inside(user, "ls -A /tmp/data | xargs") == ["note out"]


def test_an_export_is_the_root_without_the_mounts(user, run):
    data = user.write(user.folder / "data/file", "mounted").parent
    start(user, run, f"--name c -v {data}:/root", TREE + "chmod 0 /app/sub/file; " + WAITING)
    found = members(user, "export", "c")
    assert {"bin/busybox", "app/sub/file", "root", "proc"} <= set(found)
    assert not [name for name in found if name.startswith(("proc/", "run/cordon"))]
    assert not {"root/file", "bin/vi"} & set(found)
    docker(user, "container", "export", "-o", "c.tar", "c", cwd=user.home)
    assert (user.home / "c.tar").read_bytes() == (user.folder / "stream").read_bytes()


def state_of(user, name):
    return lines(user, "inspect", "-f", "{{.State.Status}} {{.State.ExitCode}} {{.State.FinishedAt}}", name)


def test_a_container_that_is_created_or_stopped_takes_and_gives_copies_and_stays_as_it_is(user, image):
    home, data = user.home, user.write(user.folder / "data/.env", "hidden").parent
    user.write(home / "in/sub/file", "in\n")
    docker(user, "create", "--name", "c", "-w", "/app", "-v", f"{data}:/data", "--hide", data / ".env",
           "--tmpfs", "/memory", image, "sh", "-ec",
           "echo task >>sub/file; mv sub/file sub/moved; touch sub/new; exit 3")
    before = state_of(user, "c")
    cp(user, "c:/etc/.", "etc")
    cp(user, "in/.", "c:/app/")
    stream_in(user, "c:/data", ("made", {}))
    assert "only while the container runs" in refusal(user, "in", "c:/memory")
    assert state_of(user, "c") == before and (home / "etc/group").exists()
    assert (data / "made").stat().st_uid == user.uid

    assert docker(user, "start", "-a", "c", status=3).stderr == ""
    before = state_of(user, "c")
    both = [user.popen(["cordon", "docker", "cp", f"c:/{name}", home]) for name in ("app", "data")]
    assert [(each.communicate()[1], each.returncode) for each in both] == [("", 0)] * 2
    assert snapshot(home / "app/sub") == {"moved": b"in\ntask\n", "new": b""}
    assert os.listdir(home / "data") == ["made"]
    assert "app/sub/new" in members(user, "export", "c")
    cp(user, "in/sub/file", "c:/app/sub")
    assert state_of(user, "c") == before
    docker(user, "start", "-a", "c", status=3)


def test_a_copy_into_a_checkout_in_place_spares_what_is_protected_in_any_state(ordinary, run):
    user = ordinary
    note, envrc = user.write(user.home / "note", "note"), user.write(user.repo / ".envrc", "mine")
    start(user, run, "--name c --in-place -v .:/work")
    config = (user.repo / ".git/config").read_text()
    for step in "pause", "stop":
        docker(user, step, "c")
        cp(user, note, f"c:/work/{step}")
        refusal(user, note, "c:/work/.envrc")
        # While it runs, this is the task's private one.
        cp(user, note, "c:/work/.git/description", status=0 if step == "pause" else 1)
        assert (user.repo / step).read_text() == "note"
    assert envrc.read_text() == "mine" and (user.repo / ".git/config").read_text() == config
    assert (user.repo / ".git/description").read_text() != "note"


def test_a_copy_holds_a_stopped_container_and_leaves_no_half_file_when_it_is_cut_short(ordinary, run):
    user = ordinary
    data = user.write(user.folder / "data/file", "old").parent
    header = tarfile.TarInfo("file")
    header.size = 1 << 20

    def begin():
        copy = user.popen(["cordon", "docker", "cp", "-", "c:/data"], stdin=subprocess.PIPE)
        os.write(copy.stdin.fileno(), header.tobuf() + bytes(2000))
        wait_until(lambda: len(os.listdir(data)) == 2, "the copy is under way")
        return copy

    start(user, run, f"--name c -v {data}:/data")
    copy = begin()
    docker(user, "stop", "c")
    assert copy.wait(WAIT) == 1 and "has ended meanwhile" in copy.stderr.read()
    before = state_of(user, "c")
    copy = begin()
    copy.kill()
    wait_until(lambda: snapshot(data) == {"file": b"old"}, "the draft is gone")
    copy = begin()
    assert state_of(user, "c") == before
    docker(user, "rm", "c", status=1)
    starting = user.popen(["cordon", "docker", "start", "c"])
    copy.terminate()
    assert copy.wait(WAIT) == 128 + signal.SIGTERM and snapshot(data) == {"file": b"old"}
    assert starting.wait(WAIT) == 0


def test_a_copy_out_brings_nothing_that_the_host_would_run_unless_it_is_named(user, run):
    repo, home = user.repo, user.home
    user.sh("git config core.hooksPath tools/hooks; echo mine >env.sh; ln -s env.sh .envrc")
    run(user, "--name c", "mkdir /x; cd /x; mkdir -p .vscode tools/hooks node_modules/m/.vscode .ssh "
        ".config/cordon; touch .vscode/tasks.json tools/hooks/pre-commit env.sh plain .bashrc .ssh/config "
        ".config/cordon/policy.ini; ln -s tools .github; mkdir /y; ln -s /tmp /y/.config")
    assert "left out: ./.vscode (guarded" in cp(user, "c:/x/.", repo).stderr
    assert (repo / "env.sh").read_text() == "mine\n" and (repo / "node_modules/m/.vscode").is_dir()
    assert (repo / "plain").exists() and not os.listdir(repo / "tools")
    assert not {".vscode", ".github"} & set(os.listdir(repo))
    cp(user, "c:/x/.vscode", repo)
    assert os.listdir(repo / ".vscode") == ["tasks.json"]
    assert cp(user, "c:/x", user.folder).stderr == ""
    cp(user, "c:/y/.", home)
    cp(user, "c:/x/.", home)
    assert not {".bashrc", ".ssh"} & set(os.listdir(home)) and not os.listdir(home / ".config")
    assert not (home / ".config").is_symlink()


@pytest.mark.parametrize("place", ["--in-place", "--in-place=false"])
def test_a_killed_copy_leaves_a_stopped_container_with_a_checkout_as_it_was(ordinary, run, place):
    user, data = ordinary, ordinary.mkdir(ordinary.folder / "data")
    header = tarfile.TarInfo("file")
    header.size = 1 << 20
    run(user, f"--name c {place} -v .:/work -v {data}:/data", "echo run >>/work/runs; exit 3", status=3)
    before = state_of(user, "c")
    copy = user.popen(["cordon", "docker", "cp", "-", "c:/data"], stdin=subprocess.PIPE)
    os.write(copy.stdin.fileno(), header.tobuf() + bytes(2000))
    wait_until(lambda: os.listdir(data), "the copy is under way")
    assert state_of(user, "c") == before
    copy.kill()
    copy.wait()
    user.cordon("reap")
    assert state_of(user, "c") == before
    docker(user, "start", "-a", "c", status=3)
    cp(user, "c:/work/runs", "runs")
    assert (user.home / "runs").read_text() == "run\nrun\n"


def test_a_credential_store_that_is_copied_in_serves_one_run(user, image):
    store = user.home / ".ssh"
    key = user.write(user.folder / "keys/key", "key")
    docker(user, "create", "--name", "c", "-u", "1234", image, "sh", "-c", WAITING)
    cp(user, key.parent, f"c:{store}")
    docker(user, "start", "c")
    inside(user, "until test -L ~/.ssh; do sleep 0.01; done")
    cp(user, key, f"c:{store}/second")
    assert inside(user, "ls ~/.ssh/") == ["key", "second"]
    docker(user, "kill", "c")
    assert "Could not find" in refusal(user, f"c:{store}", "x")
