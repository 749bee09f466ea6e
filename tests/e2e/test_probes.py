"""The probes, the drain, and failing closed."""

import itertools
import os
import re

import pytest

from harness import WAIT


def sabotaged(user, parts):
    """Runs a task with walls or probes broken. It must be blocked; returns the probe record."""
    user.call(["cordon-sabotaged", "run", "--in-place", "touch", "marker"],
              env={"SABOTAGE": parts}, status=123)
    assert not (user.repo / "marker").exists()
    assert "drained" in user.task("true", status=123).stderr
    [record] = user.audit("sandbox_probe")
    assert record["action"] == "queue_drained"
    return record


def failed(record):
    return {wall: verdict for wall, verdict in record.items()
            if verdict == "BREACHED" or str(verdict).startswith("inconclusive")}


def test_each_run_logs_its_verdicts_before_the_command_starts(user):
    process = user.start("echo ready; read line", "--in-place")
    [record] = user.audit("sandbox_probe")
    process.communicate("\n", timeout=WAIT)
    assert (record["fs_confinement"], record["egress_policy"]) == ("held", "held")
    assert (record["action"], record["format"]) == ("run", 1)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", record["ts"])
    assert re.fullmatch(r"run-[0-9a-f]{16}", record["run_id"])
    assert re.fullmatch(r"cordon-[\d.]+\+.+", record["runner"])
    assert re.fullmatch(r"[0-9a-f]{16}", record["policy_rev"])
    assert os.uname().release in record["image"]
    assert user.audit("egress") == [] and user.state.stat().st_mode & 0o777 == 0o700


def test_a_share_that_lost_its_ro_blocks_the_run_and_drains_the_queue(user):
    data = user.mkdir(user.folder / "data")
    running = user.start("echo ready; read line", "--in-place", "--name", "running")
    user.task("true", "--probe-path", data, "--ro", data, "--rm")

    result = user.task("echo started; touch marker", "--probe-path", data, "--rw", data, status=123)
    assert result.stdout == "" and "fs_confinement BREACHED" in result.stderr
    assert failed(user.audit("sandbox_probe")[-1]) == {"fs_confinement": "BREACHED"}
    assert list(data.iterdir()) == []
    assert (user.folders(), user.refs()) == (["running"], ["refs/heads/main"])

    refused = user.task("touch marker", "--in-place", status=123)
    assert "fs_confinement was BREACHED" in refused.stderr and "cordon resume" in refused.stderr
    assert not (user.repo / "marker").exists()
    running.communicate("\n", timeout=WAIT)
    assert running.returncode == 0

    user.cordon("resume")
    user.task("touch marker", "--in-place")
    assert user.audit("resume")[0]["uid"] == user.uid


def test_a_probe_path_is_tried_wherever_it_shows(user):
    data = user.mkdir(user.folder / "data")
    user.task("true", "--probe-path", data)
    user.task("true", "--probe-path", data, "--rw", f"{user.folder}:/elsewhere", status=123)


def test_a_probe_path_that_is_merely_closed_proves_nothing(user):
    data = user.mkdir(user.folder / "data")
    data.chmod(0o555)
    user.task("true", "--probe-path", data, "--rw", data, status=123)
    assert failed(user.audit("sandbox_probe")[0]) == {"fs_confinement": "inconclusive:EACCES"}


def test_a_probe_path_out_of_sight_is_misuse_and_no_drain(user):
    for path in (user.mkdir(user.home / "data"), user.home, user.repo / "sub"):
        assert "cannot see" in user.task("true", "--probe-path", path, status=125).stderr
    user.task("true")


@pytest.mark.parametrize("parts, wall", [
    ("canary-mount", "fs_confinement"),
    ("canary-mount,landlock", "fs_confinement"),
    ("usr-mount", "fs_confinement"),
    ("seal", "fs_confinement"),
    ("allowlist", "egress_policy"),
])
def test_a_wall_that_is_taken_away_is_breached(user, parts, wall):
    assert failed(sabotaged(user, parts)) == {wall: "BREACHED"}


@pytest.mark.parametrize("parts, wall", [
    ("canary-mount,landlock", "fs_confinement"), ("allowlist", "egress_policy")])
def test_a_witness_overrides_a_probe_that_lies(user, parts, wall):
    assert failed(sabotaged(user, f"{parts},lie")) == {wall: "BREACHED"}
    assert list((user.state / "canary").iterdir()) == []


def test_a_refusal_for_another_reason_is_inconclusive(user):
    assert failed(sabotaged(user, "other-refusal")) == {"egress_policy": "inconclusive:other_answer"}


def test_a_probe_that_crashes_is_inconclusive(user):
    assert sabotaged(user, "crash")["fs_confinement"] == "inconclusive:crashed"


def test_the_shipped_binary_has_no_switch_for_that(user):
    user.task("true", env={"SABOTAGE": "seal,allowlist,crash"})
    assert b"SABOTAGE" not in (user.programs / "cordon").read_bytes()


def test_nothing_starts_if_the_log_cannot_be_written(user):
    user.mkdir(user.state / "audit.jsonl")
    assert "audit log" in user.task("touch marker", "--in-place", status=125).stderr
    assert not (user.repo / "marker").exists()


def with_failure(user, call, occurrence):
    """Runs the real binary with the nth such system call of each process made to fail."""
    return user.call(
        ["strace", "-f", "-o", user.home / "trace", "-e", f"trace={call}", "-e",
         f"inject={call}:error=EIO:when={occurrence}", "cordon", "run", "--in-place", "--hide", "sub",
         "/bin/sh", "-c", ">marker"], env={"ASAN_OPTIONS": "detect_leaks=0"}, status=None)


@pytest.mark.parametrize("call, steps", [
    ("clone", {"idmap", "namespaces", "proxy"}),
    ("unshare", {"namespaces"}),
    ("sethostname", {"namespaces"}),
    ("setsid", {"descriptors"}),
    ("pipe2", {"streams"}),
    ("socketpair", {"streams", "namespaces", "proxy"}),
    ("listen", {"witnesses"}),
    ("sendmsg", {"network"}),
    ("setresuid", {"identity"}),
    ("keyctl", {"identity"}),
    *[(call, {"mounts", "idmap"}) for call in (
        "mount", "open_tree", "mount_setattr", "move_mount", "fsopen", "fsmount", "pivot_root",
        "umount2")],
    ("capset", {"privileges"}),
    ("landlock_create_ruleset", {"landlock"}),
    ("landlock_add_rule", {"landlock"}),
    ("landlock_restrict_self", {"landlock"}),
    ("seccomp", {"seccomp"}),
    ("epoll_create1", {"proxy"}),
])
def test_when_a_set_up_step_fails_the_command_never_runs(user, call, steps):
    for occurrence in itertools.count(1):
        result = with_failure(user, call, occurrence)
        if "INJECTED" not in (user.home / "trace").read_text():
            break
        assert result.returncode == 125 and not (user.repo / "marker").exists(), result.stderr
        step = user.audit("launch_failed")[-1]["step"]
        assert step in steps and result.stderr.startswith(f"cordon: {step}: ")
        assert result.stderr.count("\n") == 1 and user.folders() == []
    if occurrence == 1 and call.startswith("landlock"):
        pytest.skip("this kernel has no usable Landlock")
    assert occurrence > 1 and result.returncode == 0 and (user.repo / "marker").exists()
