"""The proxy, the resolver and the broker are programs of their own, and hold only what they need."""

import base64
import contextlib
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from harness import LANDLOCK, WAIT, descendants, wait_until
from isolation import TEST_HOST
from servers import make_certificate

HELPERS = ("cordon-proxy", "cordon-resolver", "cordon-broker")
FETCH = "fetch() { curl -so /dev/null -w '%{http_code}\\n' $1; }; "


def by_name(task):
    found = {}
    for pid in descendants(task.pid):
        # The task's own commands come and go.
        with contextlib.suppress(OSError):
            found[Path(f"/proc/{pid}/comm").read_text().strip()] = pid
    return found


def found_in_memory(pid, planted):
    """The names of those planted values of which some form is in the memory of a process."""
    found = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
            # The largest are a sanitizer's.
            if line.split()[1].startswith("rw") and end - start < 1 << 26:
                memory.seek(start)
                data = memory.read(end - start)
                found |= {name for name, forms in planted.items() if any(form in data for form in forms)}
    return found


def test_no_process_that_faces_a_task_holds_a_secret_that_it_does_not_need(root, dns, site):
    values = {name: f"{name}{os.urandom(12).hex()}"
              for name in ("variable", "passed", "brokered", "delivered", "password")}
    planted = {name: [value.encode()] for name, value in values.items()}
    planted["password"].append(base64.b64encode(f"me:{values['password']}".encode()))
    make_certificate(root, "api.test")
    root.write(root.home / ".config/cordon/policy.ini",
               "secret = BROKERED\nsecret = DELIVERED\n[secret DELIVERED]\ndeliver = env\n"
               f"[secret BROKERED]\nhost = api.test\nca = {root.repo}/certificate\n")
    dns.addresses["a.test"] = [TEST_HOST]
    task = root.start(FETCH + "echo ready; fetch a.test; read line", "--in-place", "--allow", "a.test",
                      "-e", f"PASSED={values['passed']}",
                      env={"UNRELATED": values["variable"], "BROKERED": values["brokered"],
                           "DELIVERED": values["delivered"], "no_proxy": "a.test",
                           "https_proxy": f"http://me:{values['password']}@127.0.0.1:9"})
    assert task.stdout.readline() == "200\n"
    processes = by_name(task)
    wait_until(lambda: found_in_memory(processes["cordon-broker"], planted), "the broker has its value")
    needs = {"cordon-proxy": {"password"}, "cordon-resolver": set(), "cordon-broker": {"brokered"},
             "cordon-init": {"passed"}}
    assert {name: found_in_memory(processes[name], planted) for name in needs} == needs
    assert found_in_memory(task.pid, planted) == set(planted)
    for name in HELPERS:
        assert Path(f"/proc/{processes[name]}/environ").read_bytes() == b""
        assert Path(f"/proc/{processes[name]}/cmdline").read_text() == f"{name}\0"
    task.communicate("\n", timeout=WAIT)


def test_the_proxy_gets_the_upstream_password_only_once_a_host_is_allowed(root):
    planted = {"password": [base64.b64encode(b"me:s3cret-pw")]}
    task = root.start("echo ready; read line", "--in-place", "--name", "t",
                      env={"https_proxy": "http://me:s3cret-pw@127.0.0.1:9"})
    proxy = by_name(task)["cordon-proxy"]
    assert not found_in_memory(proxy, planted)
    root.cordon("allow", "t", "a.test")
    assert found_in_memory(proxy, planted)
    task.communicate("\n", timeout=WAIT)


def test_a_small_limit_on_file_size_only_limits_the_rules_that_can_be_added(ordinary, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    task = ordinary.start(FETCH + "echo ready; read line; fetch a.test", "--in-place", "--name", "t",
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))
    refused = ordinary.cordon("allow", "t", *(f"h{n}" for n in range(800)), status=125)
    assert "ulimit -f" in refused.stderr
    ordinary.cordon("allow", "t", *(f"h{n}" for n in range(20)), "a.test")
    assert task.communicate("\n", timeout=WAIT)[0] == "200\n"


def test_the_resolver_is_confined_and_heeds_the_callers_settings(user, dns, site):
    dns.addresses.update({name: [TEST_HOST] for name in ("a.corp.test", "real.test")})
    aliases = user.write(user.home / "aliases", "first real.test\n")
    task = user.start(FETCH + "echo ready; fetch a; fetch first; read line; fetch second", "--in-place",
                      "--allow", "a", "--allow", "first", "--allow", "second",
                      env={"LOCALDOMAIN": "corp.test", "HOSTALIASES": str(aliases)})
    assert [task.stdout.readline(), task.stdout.readline()] == ["200\n"] * 2
    threads = list(Path(f"/proc/{by_name(task)['cordon-resolver']}/task").iterdir())
    assert len(threads) > 1
    for status in ((thread / "status").read_text() for thread in threads):
        assert "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status
        assert "NoNewPrivs:\t1" in status and "Uid:\t0\t" not in status
    # Of the home it sees that one file, and so not another under the same name.
    user.write(user.home / "other", "second real.test\n").rename(aliases)
    assert task.communicate("\n", timeout=WAIT)[0] == ("502\n" if LANDLOCK >= 2 else "200\n")


def test_neither_an_upgrade_nor_a_signal_to_the_whole_job_takes_the_network_away(ordinary, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    folder = shutil.copytree(ordinary.programs, ordinary.folder / "installed", copy_function=os.link)
    ordinary.env["PATH"] = f"{folder}:/usr/bin:/bin"
    task = ordinary.start(FETCH + "echo ready; read line; fetch a.test", "--in-place", "--allow", "a.test")
    (folder / "cordon-resolver").unlink()
    os.kill(by_name(task)["cordon-proxy"], signal.SIGTERM)
    assert task.communicate("\n", timeout=WAIT)[0] == "200\n"
    refused = ordinary.task("true", "--in-place", status=125).stderr
    assert "cordon-resolver" in refused and "install" in refused


@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_started_by_hand_says_so(ordinary, name):
    assert "not by hand" in ordinary.call([name], status=125).stderr
