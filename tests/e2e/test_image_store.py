"""References, and a store that stays sound whatever happens to a pull."""

import fcntl
import gzip
import json
import os
import re
import shutil
import signal
from pathlib import Path

import images
from harness import WAIT, descendants, is_alive, wait_until
from image_store import Screen, assert_refused, contents, listed, names, pull, stored, unpacked
from image_store import scratch  # noqa: F401
from images import ARCHITECTURE, Image, Index, file, symlink

FOREIGN = "s390x"
HALVES = Image([file("first", "1"), symlink("middle", "first"), file("second", "2")])
WHOLE = {"first": "1", "middle": "-> first", "second": "2"}
# The leak checker cannot work under a tracer.
TRACED = {"ASAN_OPTIONS": "detect_leaks=0"}


def saying(text, **config):
    return Image([file("says", text)], **config)


def says(root):
    return (root / "says").read_text()


def test_each_kind_of_source_is_taken_by_its_prefix_or_detected(user):
    def compressed(image, path, compression):
        return images.write(path, images.COMPRESSORS[compression](image.docker_archive(path).read_bytes()))

    makers = {"oci:": Image.layout, "oci-archive:": Image.oci_archive,
              "docker-archive:": Image.docker_archive}
    for prefix, make in makers.items():
        for form in (prefix, "./"):
            make(saying(prefix + form), user.repo / prefix[:-1])
            assert says(pull(user, form + prefix[:-1])) == prefix + form
    for compression in ("gzip", "zstd"):
        root = pull(user, compressed(saying(compression), user.folder / "saved", compression))
        assert contents(root) == {"says": compression}


def test_archives_as_other_programs_write_them(ordinary):
    image = Image([file("twice", "x")], [file("says", "y")], [file("twice", "x")])
    layout = image.layout(ordinary.folder / "layout")
    for kind in ("oci-archive", "docker-archive"):
        ordinary.call(["skopeo", "copy", f"oci:{layout}", f"{kind}:{kind}"])
    listing = [{"Config": images.blob_path(image.config), "Layers": list(map(images.blob_path, image.blobs))}]
    hybrid = {**images.layout_files({"v": image}), "index.json": '{"manifests": null}',
              "manifest.json": json.dumps(listing)}
    images.write(ordinary.repo / "hybrid", images.tar(file(*item) for item in hybrid.items()))
    for name in ("oci-archive", "docker-archive", "hybrid"):
        assert contents(pull(ordinary, f"./{name}")) == {"twice": "x", "says": "y"}
        ordinary.cordon("image", "rm", f"./{name}")


def test_a_plain_folder_is_not_copied(user):
    assert user.cordon("image", "pull", "./sub").stdout == f"folder:{user.repo}/sub\n"
    assert not (user.state / "images").exists()


def test_what_is_no_image_is_refused_with_the_reason(ordinary):
    os.mkfifo(ordinary.repo / "fifo")
    images.write(ordinary.repo / "root.tar", images.tar([file("etc/passwd")]))
    whole = Image([file("noise", os.urandom(50_000))]).oci_archive(ordinary.repo / "cut.tar").read_bytes()
    images.write(ordinary.repo / "cut.tar", whole[:30_000])
    images.write(ordinary.repo / "cut.tar.gz", gzip.compress(whole)[:30_000])
    for reference, words in [
        ("./missing", "No such file"), ("./file", "no tar file"), ("./fifo", "no regular file"),
        ("./root.tar", "unpack it and name the folder"), ("./cut.tar", "truncated"),
        ("./cut.tar.gz", "damaged"),
        ("oci:sub", "no OCI layout"), ("oci:file", "oci-archive:"), ("docker-archive:sub", "no archive"),
        ("sha256:" + "0" * 64, "the store has no image"), ("Upper", "lower-case"),
    ]:
        assert_refused(ordinary, reference, words)


def test_a_tag_picks_one_image_of_several(ordinary):
    shared = [file("shared")]
    both = {"app:one": Image(shared, [file("says", "1")]), "app:two": Image(shared, [file("says", "2")])}
    for prefix, make in {"oci": images.layout, "docker-archive": images.docker_archive}.items():
        path = make(ordinary.folder / prefix, both)
        assert contents(pull(ordinary, f"{prefix}:{path}:app:two")) == {"shared": "", "says": "2"}
        assert_refused(ordinary, path, "several images", "app:one, app:two")
        assert_refused(ordinary, f"{prefix}:{path}:app:three", "no image with that tag", "app:one, app:two")


def test_another_platform_is_taken_only_when_asked_for(ordinary):
    foreign = saying("foreign", architecture=FOREIGN)
    both = images.layout(ordinary.folder / "both", {"v": Index(foreign, saying("own"))})
    assert says(pull(ordinary, both)) == "own"
    assert says(pull(ordinary, both, "--platform", f"linux/{FOREIGN}")) == "foreign"
    assert_refused(ordinary, both, f"it is for linux/{ARCHITECTURE}, linux/{FOREIGN}",
                   flags=["--platform=mips"])
    assert_refused(ordinary, foreign.layout(ordinary.folder / "one"), f"--platform linux/{FOREIGN}")
    assert_refused(ordinary, saying("", system="windows").layout(ordinary.folder / "one"), "for windows/")
    assert {image["platform"] for image in listed(ordinary)} == {f"linux/{ARCHITECTURE}", f"linux/{FOREIGN}"}


def test_the_configuration_is_hostile_data(ordinary):
    root = unpacked(ordinary, saying(
        "", Env=["A=1", "BARE", "=x", "NUL=a\0b", 7, "EMPTY="], Entrypoint="init", Cmd=["", "a"],
        WorkingDir="a/../../b/", User="", StopSignal=None))
    record = json.loads((root.parent / "image.json").read_text())
    assert (record["environment"], record["entrypoint"], record["command"], record["directory"]) == (
        ["A=1", "EMPTY="], ["init"], ["", "a"], "/b")
    assert "user" not in record and "stop_signal" not in record
    path = ordinary.folder / "layout"
    for config in ({"Cmd": ["a\0b"]}, {"User": 0}, {"Entrypoint": [["a"]]}):
        assert_refused(ordinary, saying("", **config).layout(path), f"its {next(iter(config))} is")
    assert "\x1b" not in assert_refused(ordinary, saying("", architecture="\x1b[2J").layout(path), r"\x1b[2J")
    twice = saying("")
    twice.config = twice.config[:-1] + b', "config": {}}'
    assert_refused(ordinary, twice.layout(path), "duplicate object key")
    (path / "index.json").write_text('{"manifests": [{"digest": "sha256:../../../../etc/passwd"}]}')
    assert_refused(ordinary, path, "is no SHA-256 digest")


def test_one_image_is_stored_once_and_goes_with_its_last_name(user):
    archive = saying("x").oci_archive(user.folder / "image.tar")
    root = pull(user, archive, "--as", "app")
    first = root.stat()
    assert pull(user, archive, "--as", "app:two") == root and os.path.samestat(first, root.stat())
    assert_refused(user, archive, "cannot be called", flags=["--as", "app@sha256:" + "0" * 64])
    archive.unlink()
    user.cordon("image", "prune")
    assert [line.split()[:2] for line in user.cordon("image", "ls").stdout.splitlines()] == [
        ["NAME", "DIGEST"], ["app:latest", root.parent.name[:12]], ["app:two", root.parent.name[:12]]]
    user.cordon("image", "rm", "docker://app")
    assert names(user) == ["app:two"] and says(root) == "x"
    assert "has no image app" in user.cordon("image", "rm", "app", "app:two", status=125).stderr
    assert stored(user) == []


def test_prune_takes_what_nothing_names(user):
    old = pull(user, saying("old").layout(user.folder / "layout"))
    new = pull(user, saying("new").layout(user.folder / "layout"))
    pull(user, gone := saying("gone").oci_archive(user.folder / "gone.tar"))
    pull(user, changed := saying("changed").oci_archive(user.folder / "changed.tar"))
    gone.unlink()
    saying("since").oci_archive(changed)
    assert says(old) == "old"
    assert "removed 3 images" in user.cordon("image", "prune").stderr
    assert [image["root"] for image in listed(user)] == [str(new)]
    user.cordon("image", "prune", "--all")
    assert stored(user) == []


def test_an_image_in_use_is_not_removed(user):
    root = unpacked(user, saying("x"))
    lock = os.open(root.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    assert "a task is using it" in user.cordon("image", "rm", user.folder / "layout", status=125).stderr
    assert "kept" in user.cordon("image", "prune", "--all").stderr
    assert [(image["in_use"], len(image["names"])) for image in listed(user)] == [(True, 1)]
    os.close(lock)
    user.cordon("image", "rm", root.parent.name[:6])
    assert stored(user) == []


def test_a_damaged_record_is_named_and_can_be_removed(ordinary):
    root = unpacked(ordinary, saying("x"))
    (root.parent / "image.json").write_text('{"format": 2}')
    assert_refused(ordinary, ordinary.folder / "layout", f"cordon image rm {root.parent.name[:12]}")
    assert "damaged" in ordinary.cordon("image", "ls").stdout
    ordinary.cordon("image", "rm", root.parent.name[:12])
    assert says(pull(ordinary, ordinary.folder / "layout")) == "x"


def test_a_full_disk_leaves_nothing_behind(root, mount):
    mount("tmpfs", root.mkdir(root.state), "tmpfs", options="size=1m,mode=700")
    assert_refused(root, Image([file("large", bytes(2 << 20))]).layout(root.folder / "layout"),
                   "No space left", "cordon image prune")
    assert says(unpacked(root, saying("small"))) == "small"


def start_traced(user, *flags, **options):
    """Starts a pull of HALVES under strace, and returns it with its log."""
    layout, log = user.folder / "halves", user.write(user.folder / f"trace{len(user.started)}", "")
    if not layout.exists():
        HALVES.layout(layout)
    words = ["strace", "-o", log, *flags, "cordon", "image", "pull", layout]
    return user.popen(words, env=TRACED, **options), log


def start_frozen(user, **options):
    """A pull that has stopped half-way through its layer, with the pids of cordon and the unpacker."""
    tracer, log = start_traced(user, "-f", "-e", "trace=/^symlink", "-e", "inject=/^symlink:signal=STOP",
                               **options)
    wait_until(lambda: "stopped by SIGSTOP" in log.read_text(), "the unpacker has stopped")
    return tracer, *descendants(tracer.pid)


def test_an_unchanged_source_starts_no_process_and_writes_nothing(user):
    pull(user, HALVES.layout(user.folder / "halves"))
    tracer, log = start_traced(user, "-e", "trace=%process,%file,fsync,syncfs")
    assert tracer.communicate(timeout=WAIT)[0] == HALVES.digest + "\n"
    assert "index.json" in (calls := log.read_text())
    assert not re.findall(r"^(?:clone|v?fork|fsync|syncfs|rename|mkdir.*images)|O_CREAT|/blobs", calls, re.M)


def test_the_unpacker_has_only_the_new_root_and_no_privilege(user):
    tracer, _, unpacker = start_frozen(user)
    own = Path(f"/proc/{unpacker}")
    status = dict(line.split(":\t", 1) for line in (own / "status").read_text().splitlines())
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")} == {0}
    filters = int(Path("/proc/self/status").read_text().partition("Seccomp_filters:")[2].split()[0])
    assert (status["NoNewPrivs"], int(status["Seccomp_filters"])) == ("1", filters + 1)
    assert (own / "uid_map").read_text().split() == [str(user.uid), str(user.uid), "1"]
    [only] = [line.split() for line in (own / "mountinfo").read_text().splitlines()]
    assert only[3].endswith("/image/root") and only[4] == "/"
    assert {"nosuid", "nodev", "noexec"} <= set(only[5].split(","))
    assert f"Max file size {128 << 30}" in " ".join((own / "limits").read_text().split())
    os.kill(unpacker, signal.SIGCONT)
    assert tracer.wait(WAIT) == 0


def test_a_slow_pull_shows_how_far_it_is_and_leaves_no_trace(ordinary):
    with Screen() as screen:
        tracer, _, unpacker = start_frozen(ordinary, stderr=screen.other_end)
        screen.await_text(rb"\rcordon: unpacking the image, \d+ s, \d+%")
        os.kill(unpacker, signal.SIGCONT)
        assert tracer.communicate(timeout=WAIT)[0] == HALVES.digest + "\n"
        screen.await_text(rb"\r +\r$")


def test_pulls_of_one_image_take_turns_and_unpack_it_once(user):
    first, _, unpacker = start_frozen(user)
    second, log = start_traced(user, "-f", "-e", "trace=flock,/^symlink")
    wait_until(lambda: log.read_text().count("EAGAIN") > 1, "the second pull waits")
    user.cordon("image", "prune", "--all")
    os.kill(unpacker, signal.SIGCONT)
    assert [process.communicate(timeout=WAIT)[0] for process in (first, second)] == [HALVES.digest + "\n"] * 2
    assert "symlink" not in log.read_text()
    assert [contents(image["root"]) for image in listed(user)] == [WHOLE]


def test_two_names_that_race_for_one_image_share_it(ordinary):
    first, _, unpacker = start_frozen(ordinary)
    root = pull(ordinary, ordinary.folder / "halves", "--as", "other")
    os.kill(unpacker, signal.SIGCONT)
    assert first.wait(WAIT) == 0
    assert [len(image["names"]) for image in listed(ordinary)] == [2] and contents(root) == WHOLE


def test_a_pull_that_is_ended_half_way_leaves_no_image_and_no_process(user):
    endings = [(0, signal.SIGTERM, 143), (1, signal.SIGKILL, 125), (0, signal.SIGKILL, -9)]
    for victim, number, status in endings:
        tracer, *pids = start_frozen(user)
        os.kill(pids[victim], number)
        assert tracer.wait(WAIT) == status and not is_alive(pids[1])
        assert listed(user) == [] and bool(stored(user)) == (status == -9)
    user.cordon("image", "prune")
    assert stored(user) == []


def test_sigkill_at_each_step_leaves_the_image_whole_or_absent(ordinary):
    steps = [("/^mkdir", 7), *(("fsync", turn) for turn in range(1, 6)), ("/^rename", 1), ("/^rename", 2)]
    for call, turn in steps:
        tracer, _ = start_traced(ordinary, "-e", f"inject={call}:signal=KILL:when={turn}")
        assert tracer.wait(WAIT) == -signal.SIGKILL, (call, turn)
        assert all(contents(image["root"]) == WHOLE for image in listed(ordinary))
        assert contents(pull(ordinary, ordinary.folder / "halves")) == WHOLE
        assert not any(ordinary.state.glob("images/drafts/*"))
        shutil.rmtree(ordinary.state / "images")


def test_a_missing_program_is_named_with_the_fix(ordinary):
    alone = shutil.copy(ordinary.programs / "cordon", ordinary.mkdir(ordinary.folder / "alone"))
    shutil.copy(ordinary.programs / "cordon-git-job", Path(alone).parent)
    bare = {"PATH": str(Path(alone).parent)}
    assert_refused(ordinary, "127.0.0.1:1/app", "apt install skopeo", env=bare)
    assert_refused(ordinary, HALVES.layout(ordinary.folder / "layout"), "install it beside cordon", env=bare)
    assert "not by hand" in ordinary.call(["cordon-unpack"], status=125).stderr
