"""Pulls through the real skopeo from a real registry, on the loopback of the tests' own network."""

import json
import signal
import socket
import subprocess

import pytest

import images
from harness import WAIT, descendants, is_alive, wait_until
from image_store import Screen, assert_refused, contents, listed, names, pull, stored
from image_store import scratch  # noqa: F401
from images import Image, Index, file

HOST = "127.0.0.1:5000"


class Registry:
    def __init__(self, user, **more):
        self.user, self.folder = user, user.mkdir(user.folder / "registry")
        self.log = self.folder / "log"
        user.write(user.home / ".config/containers/registries.conf",
                   f'[[registry]]\nlocation = "{HOST}"\ninsecure = true\n'
                   f'[[registry]]\nprefix = "mirrored.test"\nlocation = "{HOST}"\ninsecure = true\n')
        settings = user.write(self.folder / "settings", json.dumps({
            "version": "0.1", "http": {"addr": HOST}, "log": {"level": "error"}, **more,
            "storage": {"filesystem": {"rootdirectory": str(self.folder)}}}))
        with open(self.log, "w") as log:
            self.process = user.popen(["docker-registry", "serve", settings], stdout=log,
                                      stderr=subprocess.STDOUT)
        wait_until(self.answers, "the registry listens")

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 5000)) == 0

    def push(self, image, name, *flags):
        """Returns the digest that the registry knows it by."""
        layout = images.layout(self.user.folder / "pushed", {"v": image})
        self.user.call(["skopeo", "copy", "--all", "--digestfile", self.folder / "digest", *flags,
                        f"oci:{layout}:v", f"docker://{HOST}/{name}"])
        return (self.folder / "digest").read_text()

    def file_of(self, blob):
        digits = images.digest(blob)[7:]
        return self.folder / "docker/registry/v2/blobs/sha256" / digits[:2] / digits / "data"


@pytest.fixture
def registry(ordinary):
    return Registry(ordinary)


def test_a_tag_is_pulled_and_pulled_anew_only_once_it_has_moved(user, mount):
    if user.is_root:
        # Where root's skopeo keeps a cache.
        mount("tmpfs", "/var/lib", "tmpfs")
    registry = Registry(user)
    first = Image([file("a", "1")], [file("b", "1")])
    digest = registry.push(first, "team/app:v", "--format", "v2s2")
    root = pull(user, f"{HOST}/team/app:v")
    assert (f"sha256:{root.parent.name}", contents(root)) == (digest, {"a": "1", "b": "1"})
    assert pull(user, f"docker://mirrored.test/team/app:ignored@{digest}") == root
    registry.file_of(first.blobs[0]).unlink()
    assert pull(user, f"{HOST}/team/app:v") == root
    registry.push(Image([file("a", "2")], compression="zstd"), "team/app:v")
    assert contents(pull(user, f"{HOST}/team/app:v")) == {"a": "2"}
    assert names(user) == [f"{HOST}/team/app:v", f"mirrored.test/team/app@{digest}"]


def test_the_platform_picks_from_a_registrys_index(ordinary, registry):
    own, foreign = Image([file("for", "own")]), Image([file("for", "foreign")], architecture="s390x")
    registry.push(Index(foreign, own), "app")
    assert contents(pull(ordinary, f"{HOST}/app")) == {"for": "own"}
    assert contents(pull(ordinary, f"{HOST}/app", "--platform", "linux/s390x")) == {"for": "foreign"}
    assert "pulling" not in ordinary.cordon("image", "pull", f"{HOST}/app").stderr
    assert {image["digest"] for image in listed(ordinary)} == {own.digest, foreign.digest}
    assert_refused(ordinary, f"{HOST}/app", "--platform picks another", flags=["--platform", "linux/mips"])


def test_a_failed_pull_says_why_and_leaves_nothing(ordinary, registry):
    image = Image([file("a", "1")])
    registry.push(image, "app")
    registry.file_of(image.blobs[0]).write_bytes(image.blobs[0][:-1] + b"\xff")
    assert_refused(ordinary, f"{HOST}/app", "skopeo says", images.digest(image.blobs[0]))
    assert "level=" not in assert_refused(ordinary, f"{HOST}/app:missing", "check the name and the tag")


def test_a_download_that_is_ended_leaves_no_image_and_no_process(ordinary, registry):
    registry.push(Image([file("a", "1")]), "app")
    registry.process.send_signal(signal.SIGSTOP)
    for number, status in [(signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
        with Screen() as screen:
            process = ordinary.popen(["cordon", "image", "pull", f"{HOST}/app"], stderr=screen.other_end)
            screen.await_text(rb"\rcordon: downloading the image, \d+ s")
            [skopeo] = descendants(process.pid)
            process.send_signal(number)
            assert process.wait(WAIT) == status
        wait_until(lambda: not is_alive(skopeo), "skopeo has ended")
        assert listed(ordinary) == [] and bool(stored(ordinary)) == (status == -9)
    registry.process.send_signal(signal.SIGCONT)
    assert contents(pull(ordinary, f"{HOST}/app")) == {"a": "1"}
    assert not any(ordinary.state.glob("images/drafts/*"))


def test_launches_share_one_pull_and_then_need_no_registry(ordinary, registry):
    digest = registry.push(images.busybox(files=[file("says", "hello")]), "app", "--preserve-digests")
    words = ["run", "--no-workspace", "--image", f"{HOST}/app", "cat", "/says"]
    launches = [ordinary.popen(["cordon", *words]) for _ in range(3)]
    outputs, errors = zip(*(launch.communicate(timeout=WAIT) for launch in launches))
    assert (outputs, "".join(errors).count("pulling")) == (("hello",) * 3, 1), errors
    registry.process.kill()
    assert ordinary.cordon(*words).stdout == "hello"
    assert [record["image"] for record in ordinary.audit("sandbox_probe")] == [digest] * 4


def test_a_batch_pulls_the_image_of_its_tasks(ordinary, registry):
    registry.push(images.busybox(files=[file("says", "hello")]), "app")
    line = json.dumps({"command": ["grep", "hello", "/says"], "image": f"{HOST}/app"})
    run = ordinary.cordon("batch", "-", "-j", "2", feed=f"{line}\n" * 2)
    assert [json.loads(result)["status"] for result in run.stdout.splitlines()] == [0, 0]
