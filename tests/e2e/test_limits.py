"""Limits, and the account of what a task used. `make test-vm` has those that need systemd."""

import contextlib
import json
import os
import re
import socket
import tempfile
from pathlib import Path

import pytest

import isolation
from conftest import make_user
from harness import UNPROXIED, WAIT

MIB = 1 << 20
ALL_LIMITS = ("--memory", "256m", "--cpus", "1.5", "--pids-limit", "50")
# Prints how many processes it came to have, itself included.
BREEDER = 'i=1; trap "echo \\$i" EXIT; while [ $i -lt 30 ]; do sleep 60 & i=$((i + 1)); done'


def hog(mib):
    return f"dd if=/dev/zero of=/dev/null bs={mib}M count=1 status=none"


def usage(user):
    return user.audit("exit")[-1]["usage"]


def cgroups_of(pid):
    """The folder for each controller of version 1."""
    lines = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    return {name: Path("/sys/fs/cgroup", name, path[1:]).resolve()
            for _, names, path in lines for name in names.split(",")}


class Caller:
    """Cgroups for cordon to be called from, beneath those of the test."""

    def __init__(self, own):
        made = {parent: Path(tempfile.mkdtemp(dir=parent, prefix="test-")) for parent in set(own.values())}
        self.folders = {name: made[parent] for name, parent in own.items()}

    def enter(self):
        for folder in self.folders.values():
            (folder / "tasks").write_text("0")

    def children(self):
        return [path for folder in set(self.folders.values()) for path in folder.iterdir() if path.is_dir()]


@pytest.fixture
def caller(root):
    own = {name: cgroups_of("self").get(name) for name in ("memory", "cpu", "cpuacct", "pids")}
    if not all(folder and os.access(folder, os.W_OK) for folder in own.values()):
        pytest.skip("this needs cgroups of version 1; 'make test-vm' covers version 2")
    made = Caller(own)
    yield made
    root.end_processes()
    left = made.children()
    root.cordon("reap")
    for folder in [*made.children(), *set(made.folders.values())]:
        folder.rmdir()
    assert not left


def limited(root, caller, script, *flags, **options):
    return root.task(script, "--in-place", *flags, preexec_fn=caller.enter, **options)


def test_a_task_that_outgrows_its_memory_is_killed_and_told_why(root, caller):
    result = limited(root, caller, f"exec {hog(100)}", "-m", "48m", "--quiet", "--result", "~/result",
                     status=137)
    assert "out of memory, and the kernel killed it; its limit is 48m, which --memory" in result.stderr
    assert root.audit("exit")[0]["cause"] == "out_of_memory"
    assert 40 * MIB < usage(root)["peak_memory_bytes"] <= 49 * MIB
    told = json.loads((root.home / "result").read_text())
    assert (told["cause"], told["command_status"]) == ("out_of_memory", 137)


def test_a_kill_for_memory_of_another_process_is_in_the_summary(root, caller):
    result = limited(root, caller, f"{hog(100)} || true", "--memory", "48m")
    assert "the kernel killed 1 process" in result.stderr
    assert (root.audit("exit")[0]["cause"], usage(root)["oom_kills"]) == ("exited", 1)


def test_another_kill_is_not_taken_for_want_of_memory(root, caller):
    assert "memory" not in limited(root, caller, "kill -KILL $$", "--memory", "48m", status=137).stderr
    assert root.audit("exit")[0]["cause"] == "exited"


def test_files_in_memory_count_against_the_limit(root, caller):
    limited(root, caller, "exec head -c 100M /dev/zero >/tmp/file", "--memory", "48m", status=137)


def test_a_busy_task_gets_no_more_cpu_than_its_limit(root, caller):
    limited(root, caller, "timeout 0.6 sh -c 'while :; do :; done' || true", "--cpus", "0.2")
    # The set-up is in the CPU time alone. A busy machine only makes the share smaller.
    assert 0 < usage(root)["cpu_ms"] < usage(root)["wall_ms"] * 0.2 + 200


@pytest.mark.parametrize("most", [1, 7])
def test_a_task_has_as_many_processes_as_its_limit_and_no_more(root, caller, most):
    result = limited(root, caller, BREEDER, "--pids-limit", most, status=2)
    assert result.stdout == f"{most}\n"
    assert f"its limit is {most}, which --pids-limit raises" in result.stderr


def test_the_limits_bind_a_detached_task_and_what_exec_adds_to_it(root, caller):
    root.cordon("run", "-d", "--name", "t", "--memory", "48m", "sleep", "100", preexec_fn=caller.enter)
    root.cordon("exec", "t", *hog(100).split(), status=137)
    root.cordon("stop", "t")
    assert usage(root)["oom_kills"] == 1


def test_the_limits_of_the_caller_still_bind(root, caller):
    for file in ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes"):
        with contextlib.suppress(FileNotFoundError), open(caller.folders["memory"] / file, "r+") as limit:
            limit.write("150M")
    (caller.folders["cpu"] / "cpu.cfs_quota_us").write_text("100000")
    result = limited(root, caller, f"exec {hog(300)}", "--memory", "1g", "--cpus", "2", status=137)
    assert "a limit around cordon" in result.stderr


def test_a_reap_removes_the_cgroups_of_a_supervisor_that_was_killed(root, caller):
    root.write(root.folder / "limits.ini", "memory = 256MB\ncpus = 1.5\npids-limit = 50\n")
    supervisor = root.start("echo ready; read _", "--policy", root.folder / "limits.ini",
                            preexec_fn=caller.enter)
    [start] = root.audit("start")
    assert start["limits"].items() >= {"memory_bytes": 256 * MIB, "millicpus": 1500, "pids": 50}.items()
    made = {name: folder / f"cordon-{start['run_id']}" for name, folder in caller.folders.items()}
    assert (made["cpu"] / "cpu.cfs_quota_us").read_text() == "150000\n"
    with_and_without_swap = made["memory"].glob("memory.[lm]*imit_in_bytes")
    assert {int(path.read_text()) for path in with_and_without_swap} == {256 * MIB}
    supervisor.kill()
    supervisor.wait(WAIT)
    assert set(caller.children()) == set(made.values())
    root.cordon("reap")
    assert not caller.children()


def test_one_limit_that_cannot_be_set_takes_the_others_back(root, caller):
    def enter():
        for name in ("memory", "cpu"):
            (caller.folders[name] / "tasks").write_text("0")

    isolation.mount("tmpfs", "/sys/fs/cgroup/pids", "tmpfs")
    try:
        result = root.task("touch ran", "--in-place", *ALL_LIMITS, preexec_fn=enter, status=125)
    finally:
        isolation.unmount("/sys/fs/cgroup/pids")
    assert "the pids controller is not mounted" in result.stderr
    assert not caller.children() and not root.folders() and not (root.repo / "ran").exists()


def test_a_task_without_limits_gets_no_cgroup(root, caller):
    root.start("echo ready; read _", "--in-place", "--memory", "0", "--cpus", "0", "--pids-limit", "-1",
               preexec_fn=caller.enter).communicate("\n", timeout=WAIT)
    assert "cgroup" not in next(root.state.glob("tasks/*/task.jsonl")).read_text()


def cgroups_check(user, **options):
    return json.loads(user.cordon("doctor", "--json", **options).stdout)["checks"]["cgroups"]


def test_the_doctor_tries_the_limits(root, caller):
    assert cgroups_check(root, preexec_fn=caller.enter)["status"] == "ok"


def test_an_ordinary_user_is_refused_limits_of_version_1_with_the_fix(ordinary, caller):
    result = ordinary.task("touch ran", "--in-place", "--cpus", "1", status=125)
    assert re.search("cannot enforce cpus = 1: .*unified_cgroup_hierarchy=1", result.stderr)
    assert ordinary.audit("launch_failed")[0]["step"] == "limits"
    assert not ordinary.folders() and not (ordinary.repo / "ran").exists()
    check = cgroups_check(ordinary)
    assert "--memory, --cpus, --pids-limit would be refused" in check["detail"]
    assert check["status"] == "warning" and check["fix"] in result.stderr


def test_folders_that_only_look_like_cgroups_enforce_nothing(ordinary, mount):
    top = ordinary.mkdir(ordinary.folder / "cgroups")
    ordinary.write(top / "cgroup.controllers", "cpu memory pids\n")
    ordinary.mkdir(top / "pids")
    mount(top, "/sys/fs/cgroup", flags=isolation.MS_BIND)
    assert "no cgroups are mounted" in ordinary.task("true", "--pids-limit", "9", status=125).stderr


def test_without_a_cgroup_processes_are_capped(user):
    shown = user.task("grep processes /proc/self/limits", "--in-place").stdout
    assert all(0 < int(cap) <= 16384 for cap in shown.split()[2:4])


@pytest.fixture
def loner(root, scratch):
    """An ordinary user with no processes but this test's, whatever other tests are running."""
    yield from make_user(scratch, (1 << 30) + os.getpid())


def test_that_cap_is_half_of_the_callers_and_counts_the_task_alone(root, loner):
    for _ in range(12):
        loner.popen(["sleep", "60"])
    for user in (loner, root):
        result = user.call(["prlimit", "--nproc=40", "cordon", "run", "--in-place", "sh", "-c", BREEDER],
                           status=2)
        assert result.stdout == "19\n"


def test_folders_in_memory_are_capped_in_size_and_in_files(ordinary):
    shown = ordinary.task("stat -fc '%S %b %c' /tmp /var/tmp /dev/shm /more", "--in-place",
                          "--tmpfs", "/more").stdout
    [(block, blocks, files)] = {tuple(map(int, line.split())) for line in shown.splitlines()}
    assert blocks == pytest.approx(os.sysconf("SC_PHYS_PAGES") / 4, rel=0.01)
    assert files == pytest.approx(block * blocks / 8192, abs=1)


def test_without_a_cgroup_the_exit_record_has_time_and_memory(ordinary):
    ordinary.python("import time\nheld = b'x' * (64 << 20)\nwhile time.process_time() < 0.1: pass")
    used = usage(ordinary)
    assert used["cpu_ms"] >= 98 and 64 * MIB < used["peak_memory_bytes"] < 256 * MIB
    assert (used["bytes_sent"], used["bytes_received"]) == (0, 0)


@pytest.mark.parametrize("way", ["curl", "curl --proxytunnel", UNPROXIED + "curl"])
def test_the_exit_record_counts_the_bytes_that_were_relayed(ordinary, site, way):
    site.pages["/big"] = bytes(3 * MIB)
    ordinary.task(f"head -c 1M /dev/zero >/tmp/up; {way} -so /dev/null -T /tmp/up http://site.test/big; "
                  "curl -so /dev/null http://refused.test/ || true", "--in-place", "--allow", "site.test",
                  "--add-host", f"site.test:{isolation.TEST_HOST}")
    assert MIB < usage(ordinary)["bytes_sent"] < MIB + 300
    assert 3 * MIB < usage(ordinary)["bytes_received"] < 3 * MIB + 300


def test_bytes_through_a_published_port_are_counted_from_the_tasks_side(ordinary):
    server = ("import socket; s = socket.create_server(('127.0.0.1', 8000)); print('ready', flush=True); "
              "c = s.accept()[0]; c.recv(3, socket.MSG_WAITALL); c.sendall(bytes(500)); c.recv(1)")
    task = ordinary.start(f'exec /usr/bin/python3 -c "{server}"', "--in-place", "-p", "18471:8000")
    with socket.create_connection(("127.0.0.1", 18471)) as client:
        client.sendall(b"ask")
        assert len(client.recv(500, socket.MSG_WAITALL)) == 500
    task.communicate(timeout=WAIT)
    assert (usage(ordinary)["bytes_sent"], usage(ordinary)["bytes_received"]) == (500, 3)
