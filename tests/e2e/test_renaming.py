"""A folder of an overlay's lower layer can be renamed, as in any other file system."""

import os
import textwrap
from pathlib import Path

import pytest

from harness import LANDLOCK, descendants

PRELUDE = """
import ctypes, errno, os, stat, struct
libc = ctypes.CDLL(None, use_errno=True)
NOREPLACE, EXCHANGE = 1, 2
os.chdir("/top")

def rename(old, new, flags=0):
    failed = libc.renameat2(-100, old.encode(), -100, new.encode(), flags)
    return errno.errorcode[ctypes.get_errno()] if failed else "done"

def describe(path):
    about = os.lstat(path)
    inside = None
    if stat.S_ISDIR(about.st_mode):
        inside = [(name, os.getxattr(path, name)) for name in os.listxattr(path)], {
            name: describe(f"{path}/{name}") for name in os.listdir(path)}
    elif stat.S_ISREG(about.st_mode):
        inside = open(path, "rb").read()
    elif stat.S_ISLNK(about.st_mode):
        inside = os.readlink(path)
    return about.st_mode, about.st_mtime_ns, inside

def born(path):
    '''Changes when a file is copied up, or moved in any way.'''
    return os.lstat(path).st_ctime_ns

def listen():
    allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
    return libc.syscall({"x86_64": 317, "aarch64": 277}[os.uname().machine], 1, 8,
                        struct.pack("HP", 1, ctypes.addressof(allow)))
"""
NO_LEFTOVER = """
assert not [name for _, names, _ in os.walk("/top") for name in names if name.startswith(".cordon-move.")]
"""


def lower(user, script):
    """Flags for a writable root with the host's programs, and with what `script` makes in /top."""
    root = user.mkdir(user.folder / "root")
    user.sh("for name in bin lib lib64; do ln -s usr/$name $name; done; mkdir top; cd top\n"
            "each() { for name; do mkdir -p $name; echo $name >$name/file; done; }\n" + script, cwd=root)
    return ["--no-workspace", "--image", root, "--writable-root", "--ro-bind", "/usr", "/usr"]


def python(program):
    return ["/usr/bin/python3", "-Sc", PRELUDE + textwrap.dedent(program) + NO_LEFTOVER]


def run(user, program, *flags, **options):
    return user.cordon("run", *flags, "--", *python(program), **options)


def init_of(supervisor):
    [init] = [pid for pid in descendants(supervisor.pid)
              if f"NSpid:\t{pid}\t1\n" in Path(f"/proc/{pid}/status").read_text()]
    return init


@pytest.mark.parametrize("more", [[], ["-u", "0"], ["--allow-user-namespaces"],
                                  ["-u", "0", "--allow-user-namespaces"]], ids=" ".join)
def test_a_renamed_folder_is_what_it_was(user, more):
    flags = lower(user, """
        each a a/b/c a/sealed/in a/changed; mkdir a/empty; mkfifo a/fifo; ln -s ../nowhere a/b/link
        ln a/file a/b/c/second; ln a/file a/sealed/third; ln a/file outside
        chmod 1750 a/b; chmod 444 a/sealed/in/file; chmod 555 a/sealed/in a/sealed a""")
    if not (user.is_root and "--allow-user-namespaces" in more):
        os.setxattr(user.folder / "root/top/a/b", "user.note", b"kept\0")
    run(user, """
        os.unlink("a/changed/file")
        os.mkdir("a/changed/own", 0o500)
        log = open("a/changed/log", "wb", 0)
        before = describe("a")
        os.rename("a", "z")
        assert describe("z") == before and sorted(os.listdir()) == ["outside", "z"]
        assert os.path.samefile("z/file", "z/b/c/second") and os.path.samefile("z/file", "z/sealed/third")
        log.write(b"later")
        assert open("z/changed/log").read() == "later" and os.getcwd() == "/top"
        """, *flags, *more)


def test_every_way_to_name_a_folder_works(user):
    flags = lower(user, "each a b c d/in e f g h i j k closed/in; mkdir empty; ln -s /top link; echo 1 >one")
    run(user, """
        top, inner = os.open("/top", os.O_PATH), os.open("d", os.O_RDONLY)
        os.rename("/top/a//", "a2/")
        os.rename("link/b", "d/../b2")
        os.rename(f"/proc/self/fd/{top}/c", "empty")
        os.rename("in", "d2", src_dir_fd=inner, dst_dir_fd=top)
        assert rename("e", "e2", NOREPLACE) == rename("f", "g", EXCHANGE) == "done"
        assert rename("one", "h", EXCHANGE) == "done" and open("h").read() == "1\\n"
        os.rename("i", "j/i")
        os.rename("j", "j2")
        os.mkdir("own")
        os.rename("k", "own/k")
        os.chmod("closed/in", 0)
        os.rename("closed", "open")
        assert os.stat("open/in").st_mode == stat.S_IFDIR
        found = [open(f"{name}/file").read() for name in "a2 b2 empty d2 e2 f g one j2/i j2 own/k".split()]
        assert "".join(found).split() == "a b c d/in e g f h i j k".split()
        """, *flags)


def test_a_rename_that_must_fail_copies_nothing(user):
    flags = lower(user, "each a/in b holder holder/in/mounted; ln -s a link; touch plain")
    run(user, """
        files = "a/in/file", "holder/file"
        before = list(map(born, files))
        for old, new, flags, answer in [
                ("a", "/dev/shm/a", 0, "EXDEV"), ("a", "missing/a", 0, "ENOENT"),
                ("a", "plain", 0, "ENOTDIR"),
                ("a", "b", NOREPLACE, "EEXIST"), ("a", "new", EXCHANGE, "ENOENT"), ("a", "new", 64, "EINVAL"),
                ("a", "a/in/a", 0, "EINVAL"), ("a/in", "a", 0, "ENOTEMPTY"), ("a/.", "new", 0, "EBUSY"),
                ("a/in/..", "new", 0, "EBUSY"), ("link/", "new", 0, "ENOTDIR"), ("a", "a", 0, "done"),
                ("", "new", 0, "ENOENT"), ("a", "", 0, "ENOENT"), ("/", "new", 0, "EBUSY"),
                ("holder", "new", 0, "EXDEV"), ("holder/in/mounted", "new", 0, "EBUSY")]:
            assert rename(old, new, flags) == answer, (old, new, rename(old, new, flags))
        assert libc.rename(None, None) < 0 and ctypes.get_errno() == errno.EFAULT
        assert list(map(born, files)) == before
        """, *flags, "--tmpfs", "/top/holder/in/mounted")


def test_renaming_a_folder_of_the_tasks_own_makes_no_other_name(ordinary, mount):
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs", options=f"mode=700,uid={ordinary.uid}")
    run(ordinary, """
        os.mkdir("own")
        watch = libc.inotify_init()
        libc.inotify_add_watch(watch, b".", 0x3c0)
        os.rename("own", "new")
        assert len(os.read(watch, 4096)) == 2 * 32
        """, *lower(ordinary, ""))


@pytest.mark.parametrize("room, script", [
    ("size=16m", "for n in 1 3 5; do head -c 6M /dev/zero | tr '\\0' x >a/$n/big; done"),
    ("nr_inodes=1500", "cd a/3/in; seq 1500 | xargs touch"),
    ("size=16m", "each a/3/$(yes d | head -200 | tr '\\n' /)")], ids=["bytes", "inodes", "depth"])
def test_a_move_that_fails_is_undone(ordinary, mount, room, script):
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs", options=f"{room},mode=700,uid={ordinary.uid}")
    flags = lower(ordinary, f"each a a/1/in a/2 a/3/in a/4 a/5/in; ln a/file a/2/link; ({script}); "
                            "chmod 555 a a/*")
    run(ordinary, """
        before, first = describe("a"), born("a")
        assert rename("a", "z") == "EXDEV"
        assert describe("a") == before and born("a") != first
        """, *flags)


def test_a_setgid_folder_is_renamed_and_roots_task_still_sets_no_such_bit(user):
    run(user, f"""
        os.rename("a", "z")
        os.chmod("z/file", 0o6755)
        modes = [stat.S_IMODE(os.stat(path).st_mode) for path in ("z", "z/file")]
        assert modes == {[0o555, 0o755] if user.is_root else [0o2555, 0o6755]}
        assert listen() < 0 and ctypes.get_errno() == errno.EBUSY
        """, *lower(user, "each a; chmod 2555 a"), "-u", "0")


@pytest.mark.skipif(LANDLOCK < 2, reason="the kernel has no Landlock that allows renames")
def test_a_process_that_has_confined_itself_stays_confined(ordinary):
    run(ordinary, """
        removing_folders = libc.syscall(444, struct.pack("Q", 1 << 4), 8, 0)
        assert libc.syscall(446, removing_folders, 0) == 0
        assert rename("a", "z") == "EACCES" and os.listdir("a") == ["file"]
        """, *lower(ordinary, "each a"))


def test_a_process_in_a_user_namespace_of_its_own_renames_too(user):
    run(user, "assert libc.unshare(0x10000000) == 0; os.rename('a', 'z')", *lower(user, "each a"),
        "--allow-user-namespaces")


def test_a_task_with_no_writable_overlay_is_under_no_listener(user):
    flags = lower(user, "")
    flags.remove("--writable-root")
    run(user, "assert listen() >= 0", *flags)


def test_under_anothers_listener_renames_pass_as_they_are(user):
    outer = PRELUDE.replace('os.chdir("/top")', "") + textwrap.dedent("""
        import subprocess, sys
        assert libc.prctl(38, 1, 0, 0, 0) == 0 and listen() >= 0
        sys.exit(subprocess.call(sys.argv[1:]))""")
    flags = [*lower(user, "each a"), "-u", "0"]
    user.call(["/usr/bin/python3", "-c", outer, "cordon", "run", *flags, *python(f"""
        assert rename("a/file", "file") == "done" and rename("a", "z") == "EXDEV"
        assert libc.chmod(b"file", 0o4755) == {-1 if user.is_root else 0}
        """)])


def test_execs_rename_too_and_init_keeps_nothing_of_it(ordinary):
    flags = lower(ordinary, "seq 150 | xargs mkdir")
    init = init_of(ordinary.start("echo ready; read line", "--name", "t", *flags))

    def weigh_after(numbers):
        ordinary.cordon("exec", "t", *python(f"for n in {numbers}: os.rename(str(n), f'new{{n}}')"))
        return int(Path(f"/proc/{init}/status").read_text().partition("RssAnon:")[2].split()[0])

    warm = weigh_after(range(1, 20))
    # Each reads the mount table, which alone would leave over 4 KiB. A sanitizer holds freed memory back.
    assert weigh_after(range(20, 150)) - warm < 200 or os.environ.get("SANITIZED_RUN")
