"""A file that gives privilege to whoever runs it keeps its contents, in any writable share."""

import os
import struct

from test_probes import MOUNT_FLAGS, failed, sabotaged

# cap_net_raw=ep
CAPABILITY = struct.pack("<5I", 0x2000001, 1 << 13, 0, 0, 0)
# Unlike write(), this leaves the mode and the capability as they are.
WRITE_BY_MAPPING = """import mmap
for path in %r:
    try:
        with open(path, "r+b") as file:
            mmap.mmap(file.fileno(), 0)[:3] = b"new"
        print("written")
    except OSError as error:
        print(error.strerror)
"""
READ_ONLY = "Read-only file system"


def write_by_mapping(user, paths, *flags):
    return user.python(WRITE_BY_MAPPING % [str(path) for path in paths], *flags).stdout.splitlines()


def program(user, path, mode, capability=False):
    """Holds text, and so does nothing if it is run."""
    user.write(path, "old").chmod(mode)
    if capability:
        os.setxattr(path, "security.capability", CAPABILITY)
    return path


def test_roots_task_cannot_change_one_under_any_name(root):
    data = root.folder / "data"
    files = [program(root, root.repo / "sub/setuid", 0o4755), program(root, root.repo / "setgid", 0o2644),
             program(root, data / "a/capable", 0o755, capability=True),
             program(root, data / "capable", 0o610, capability=True),
             program(root, root.folder / "alone", 0o4755)]
    os.link(files[0], root.repo / "linked")
    names = [*files, "linked", "/again/a/capable", "/mirror/setuid"]
    assert write_by_mapping(root, [*names, "sub/file"], "--rw", data, "--rw", f"{data}:/again",
                            "--rw", files[-1], "--mirror", "sub:/mirror") == [READ_ONLY] * 8 + ["written"]
    assert {file.read_text() for file in files} == {"old"}
    root.task("! mv sub other && ! ln linked more", "--in-place")


def test_an_ordinary_task_can_change_only_those_that_it_could_have_made(root, ordinary):
    own = program(ordinary, ordinary.repo / "own", 0o6755)
    capable = program(ordinary, ordinary.repo / "capable", 0o755, capability=True)
    theirs = program(root, ordinary.repo / "theirs", 0o4666)
    of_a_group = program(ordinary, ordinary.repo / "group", 0o644)
    os.chown(of_a_group, -1, ordinary.uid + 1)
    of_a_group.chmod(0o2755)
    assert write_by_mapping(ordinary, [own, capable, theirs, of_a_group]) == ["written"] + [READ_ONLY] * 3


def test_one_that_is_left_writable_is_a_breach(root):
    program(root, root.repo / "setuid", 0o4755)
    assert failed(sabotaged(root, "privileged-files")) == dict.fromkeys(MOUNT_FLAGS, "BREACHED")


def test_past_the_limit_the_launch_is_refused(root):
    for number in range(500):
        program(root, root.repo / f"many/{number}", 0o4755)
    assert "500 files" in root.task("! touch many/499", "--in-place").stderr
    program(root, root.repo / "many/500", 0o4755)
    assert "more than 500" in root.task("true", "--in-place", status=125).stderr
    root.task("true", "--in-place", "--ro", "many")
    assert "setuid" in root.task("touch many/0", "--in-place", "--allow-hard-links").stderr


def test_one_that_is_too_deep_to_protect_refuses_the_launch(root):
    program(root, root.folder.joinpath("data", *["d" * 250] * 10, "setuid"), 0o4755)
    assert "too deep" in root.task("true", "--in-place", "--rw", "../data", status=125).stderr
