"""What the tests of cordon docker share."""

import pytest

import images
from harness import wait_until

WAITING = "trap 'exit 7' TERM; trap 'exit 8' USR1; echo ready; while :; do sleep 0.02; done"


@pytest.fixture(scope="session", name="image")
def image_fixture(scratch):
    return images.busybox(Env=["PATH=/bin", "FROM=image"], Entrypoint=["env", "VIA=entrypoint"],
                          Cmd=["echo", "default"], User="root").layout(scratch / "docker-image")


@pytest.fixture(name="run")
def run_fixture(image):
    """docker run FLAGS IMAGE sh -ec SCRIPT, where the flags are a text with blanks between them."""
    def run(user, flags, script, **options):
        return docker(user, "run", *flags.split(), image, "sh", "-ec", script, **options)
    return run


def docker(user, *words, **options):
    return user.cordon("docker", *words, **options)


def lines(user, *words, **options):
    return docker(user, *words, **options).stdout.splitlines()


def start(user, run, flags, script=WAITING):
    [name] = run(user, f"-d {flags}", script).stdout.split()
    wait_until(lambda: "ready" in docker(user, "logs", name).stdout, "it is ready")
    return name
