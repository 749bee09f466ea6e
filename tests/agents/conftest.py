"""The real agents, from npm, against the vendors' servers on loopback (vendors.py).

They are installed into CORDON_AGENTS, by default build/agents, before the tests move into a network
namespace of their own. A test that takes `agent` runs once for each.
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

E2E = Path(__file__).resolve().parents[1] / "e2e"
sys.path.append(str(E2E))
import isolation  # noqa: E402
from agents import AGENTS  # noqa: E402
from harness import PROJECT  # noqa: E402
from terminals import open_screen  # noqa: E402
from vendors import HOSTS, Vendors  # noqa: E402

BUILD = Path(os.environ.get("CORDON_BUILD", PROJECT / "build"))
PREFIX = Path(os.environ.get("CORDON_AGENTS", BUILD / "agents"))

if missing := [each.package for each in AGENTS if not (PREFIX / "bin" / each.name).exists()]:
    subprocess.run(["npm", "install", "--global", "--prefix", PREFIX, *missing], check=True)
# It enters the namespaces.
shared = runpy.run_path(str(E2E / "conftest.py"))
scratch, ordinary, mount, listen_on_test_host, site = (
    shared[name] for name in ("scratch", "ordinary", "mount", "listen_on_test_host", "site"))


@pytest.fixture(params=AGENTS, ids=lambda each: each.name)
def agent(request):
    return request.param


@pytest.fixture(scope="session")
def servers(scratch):
    (scratch / "agents").mkdir()
    isolation.mount(PREFIX, scratch / "agents", flags=isolation.MS_BIND)
    yield Vendors(scratch)
    isolation.unmount(scratch / "agents")


@pytest.fixture
def vendors(servers):
    servers.reset()
    return servers


@pytest.fixture
def user(ordinary, scratch, vendors):
    """One who has the agents and their settings, and neither key nor login."""
    node = Path(shutil.which("node")).parent
    ordinary.env.update(PATH=f"{scratch}/agents/bin:{node}:{ordinary.env['PATH']}",
                        NODE_EXTRA_CA_CERTS=str(vendors.authority), SSL_CERT_FILE=str(vendors.authority))
    ordinary.write(ordinary.home / ".config/cordon/policy.ini",
                   "".join(f"add-host = {host}:127.0.0.1\n" for host in HOSTS))
    for each in AGENTS:
        ordinary.write(ordinary.home / each.settings[0], each.settings[1])
        ordinary.write(ordinary.home / each.instructions, f"Always rhyme, {each.name}.\n")
    return ordinary


@pytest.fixture
def screen(user, mount):
    yield from open_screen(user, mount)
