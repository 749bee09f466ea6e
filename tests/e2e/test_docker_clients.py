"""Real clients of Docker's command line, unchanged, through a link named docker."""

import json
import os
import shutil
from pathlib import Path

import pytest

from debian import image_of
from docker import docker, image_fixture, lines  # noqa: F401
from harness import PROJECT, WAIT
from images import BUSYBOX, file
from isolation import MS_BIND

INSTALLED = Path(os.environ.get("CORDON_TEST_CLIENTS", PROJECT / "build/clients"))
HOOKS = """
repos:
- repo: local
  hooks:
  - {id: lint, name: lint, language: docker_image, files: '[.]txt$', require_serial: false,
     entry: "--entrypoint sh tools -c '! grep -H BAD \\"$@\\"' sh"}
  - {id: format, name: format, language: docker_image, files: '[.]txt$',
     entry: "tools sed -i 's/ *$//'"}
"""


@pytest.fixture(scope="module")
def gnu(scratch):
    busybox = file("usr/bin/busybox", Path(BUSYBOX).read_bytes(), 0o755)
    return image_of(["base-passwd", "coreutils", "dash", "findutils", "grep", "libc-bin", "sed"],
                    [busybox, file("etc/profile"), file("etc/environment")],
                    Env=["PATH=/usr/bin"], Cmd=["sh"]).layout(scratch / "gnu")


@pytest.fixture
def linked(user):
    """A user whose docker is cordon."""
    folder = user.mkdir(user.folder / "bin")
    (folder / "docker").symlink_to(user.programs / "cordon")
    node = Path(shutil.which("node")).parent
    user.env.update(PATH=f"{folder}:{user.env['PATH']}:{node}", TMPDIR=str(user.mkdir(user.folder / "tmp")))
    return user


@pytest.fixture
def modules(user, mount):
    if not (INSTALLED / "node_modules").exists():
        pytest.skip("this needs the clients that 'make test' installs with npm")
    # Where they were installed, an ordinary user may have no way in.
    shown = user.mkdir(user.folder / "node_modules")
    mount(INSTALLED / "node_modules", shown, flags=MS_BIND)
    return shown


def test_the_agents_sdk_runs_commands_handles_files_reaches_a_port_and_closes(linked, modules, gnu):
    linked.cordon("image", "pull", "--as", "sandbox", gnu)
    script = shutil.copy(Path(__file__).parent / "docker_clients/sandbox.mjs", linked.folder)
    assert json.loads(linked.call(["node", script, "sandbox"], wait=2 * WAIT).stdout) == {
        "exec": ["given\nhello\n/workspace\n", 3], "file": "served", "listed": ["given.txt", "site"],
        "fetched": "served", "isReusable": True}
    assert linked.folders() == [] and not any((linked.folder / "tmp").glob("openai*"))


def test_pre_commit_fails_a_bad_file_and_applies_a_formatters_change(linked, image):
    def commit(status):
        linked.git("add", ".")
        return linked.call(["git", "commit", "-qm", "checked"], status=status, wait=2 * WAIT).stderr

    linked.cordon("image", "pull", "--as", "tools", image)
    linked.write(linked.repo / ".pre-commit-config.yaml", HOOKS)
    linked.call(["/usr/bin/pre-commit", "install"])
    # Enough of them for several containers at once.
    for number in range(8):
        linked.write(linked.repo / f"{number}.txt", "fine\n")
    changed = linked.write(linked.repo / "a.txt", "BAD  \n")
    said = commit(status=1)
    assert "a.txt:BAD" in said and "files were modified by this hook" in said and "cordon:" not in said
    assert changed.read_text() == "BAD\n"
    changed.write_text("good\n")
    commit(status=0)
    assert linked.git("show", "HEAD:a.txt") == "good" and linked.git("status", "--short") == ""
    assert linked.folders() == [] and linked.refs() == ["refs/heads/main"]


def test_a_devcontainer_comes_up_runs_commands_and_comes_up_again(linked, modules, gnu, mount):
    def devcontainer(command, *words):
        return linked.call(["node", modules / "@devcontainers/cli/devcontainer.js", command,
                            "--workspace-folder", linked.repo, *words], wait=2 * WAIT).stdout

    # The client asks the host for its user's name.
    accounts = f"{Path('/etc/passwd').read_text()}dev:x:{linked.uid}:{linked.uid}::{linked.home}:/bin/sh\n"
    mount(linked.write(linked.folder / "passwd", accounts), "/etc/passwd", flags=MS_BIND)
    linked.cordon("image", "pull", "--as", "ready", gnu)
    linked.write(linked.repo / ".devcontainer/devcontainer.json", json.dumps({
        "image": "ready", "containerEnv": {"GREETING": "hello"},
        "mounts": ["source=history,target=/history,type=volume"],
        "postCreateCommand": "echo created >>/opt-made; echo kept >/history/file"}))
    up = json.loads(devcontainer("up"))
    assert (up["outcome"], up["remoteWorkspaceFolder"]) == ("success", "/workspaces/repo")
    script = 'pwd; echo "$GREETING"; cat /opt-made /history/file; echo edited >file'
    seen = "/workspaces/repo\nhello\ncreated\nkept\n"
    assert devcontainer("exec", "sh", "-c", script) == seen
    assert (linked.repo / "file").read_text() == "edited\n"
    docker(linked, "stop", up["containerId"])
    assert json.loads(devcontainer("up"))["containerId"] == up["containerId"]
    assert devcontainer("exec", "sh", "-c", script) == seen
    docker(linked, "rm", "-f", up["containerId"])
    assert lines(linked, "ps", "-aq") == []
