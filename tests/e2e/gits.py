"""Gits that are newer than the distribution's. `make test` installs them if micromamba is there."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import PROJECT
from isolation import MS_BIND

INSTALLED = Path(os.environ.get("CORDON_TEST_GITS", PROJECT / "build/gits"))


def version_of(git):
    return tuple(map(int, subprocess.check_output([git, "version"], text=True).split()[2].split(".")[:2]))


@pytest.fixture(params=["2.54", "current"])
def new_git(request, user, mount):
    """Puts a git with hooks in its configuration first on the user's PATH."""
    prefix = INSTALLED / request.param
    if not (prefix / "conda-meta/complete").exists():
        if request.param == "current" and version_of("/usr/bin/git") >= (2, 54):
            return
        pytest.skip(f"this needs git {request.param}; 'make test' installs it if micromamba is on PATH")
    # Where it was installed, an ordinary user may have no way in.
    shown = user.mkdir(user.home / "conda")
    mount(prefix, shown, flags=MS_BIND)
    user.env.update(PATH=f"{shown}/bin:{user.env['PATH']}", GIT_EXEC_PATH=f"{shown}/libexec/git-core")
    assert version_of(shown / "bin/git") >= (2, 54)
