"""What the tests of snapshots share."""

import json

import pytest

one_user = pytest.mark.parametrize("user", ["ordinary"], indirect=True)
# A fresh token each time that it runs.
INSTALL = ("mkdir -p node_modules/x dist ~/.tool; cat /proc/sys/kernel/random/uuid >node_modules/x/id; "
           "echo built >dist/app; echo tool >~/.tool/state")
SETUP = ("--setup", INSTALL)


def ignoring(user):
    user.sh("printf 'dist/\\nnode_modules/\\n.env\\n*.o\\n' >.gitignore; git add .; git commit -qm ignore")
    return user


def commit(user, path, text="new"):
    user.write(user.repo / path, text + "\n")
    user.sh("git add -A; git commit -qm more")


def installed(user, *flags, **options):
    """Which run of the set-up a task gets."""
    return user.task("cat node_modules/x/id", "--rm", *SETUP, *flags, **options).stdout


def snapshots(user):
    return json.loads(user.cordon("snapshot", "ls", "--json").stdout)


def layers(user):
    return sorted(user.state.glob("snapshots/layers/*"))


def without_overlays(user, mount):
    """An overlay cannot be the upper layer of another, as in a container."""
    parts = {name: user.mkdir(user.folder / name) for name in ("lowerdir", "upperdir", "workdir")}
    mount("overlay", user.mkdir(user.state), "overlay",
          options=",".join([*(f"{name}={path}" for name, path in parts.items()), "userxattr"]))


@pytest.fixture(params=["overlay", "copy"])
def either(request, ordinary, mount):
    """A user whose tasks lie on the layers, and one whose tasks get a copy."""
    ordinary.method = request.param
    if request.param == "copy":
        without_overlays(ordinary, mount)
    return ignoring(ordinary)
