"""The probes, the drain, and failing closed."""

import itertools
import json
import os
import re
import socket

import pytest

from harness import LANDLOCK, WAIT, WIDE, wait_until

MOUNT_FLAGS = {"fs_confinement", "readonly_mounts"}
# What is taken away, with which flags, and every wall that must then be found breached.
SABOTAGES = [
    ("canary-mount", [], MOUNT_FLAGS),
    ("canary-mount,landlock", [], MOUNT_FLAGS),
    ("usr-mount", [], MOUNT_FLAGS),
    ("seal", [], MOUNT_FLAGS),
    ("proc-sys", [], {"readonly_mounts"}),
    ("allowlist", [], {"egress_policy"}),
    ("name-server", [], {"egress_policy"}),
    ("guard", [], {"address_guard"}),
    ("home", [WIDE], {"hidden_credentials"}),
    ("ssh", ["--ro", "~"], {"hidden_credentials"}),
    ("state", [WIDE], {"hidden_state"}),
    ("git", [], {"git_readonly"}),
    ("sockets,landlock", [], {"host_sockets"}),
    ("unlisted-sockets,landlock", [], {"host_sockets"}),
    ("listings", [], {"lasting_covers"}),
    ("hard-links", [], {"hard_links"}),
    ("strict-read", [], {"hidden_credentials"}),
    ("arguments", [], {"init_privacy"}),
    ("clone-rules", [], {"no_user_namespaces"}),
    ("proc", [], {"process_isolation", "init_privacy", "hidden_credentials"}),
    ("init", [], {"init_privacy"}),
    ("environment", [], {"clean_environment"}),
    ("descriptors", [], {"clean_descriptors"}),
    ("streams", [], {"clean_descriptors"}),
    ("capabilities,init", [], {"no_capabilities", "init_privacy"}),
    ("bounding-set", [], {"no_capabilities"}),
    # Without the flag, only a process with capabilities can load a filter at all.
    ("no-new-privs,capabilities,init", [], {"no_new_privs", "no_capabilities", "init_privacy"}),
    ("seccomp", [], {"seccomp"}),
    ("namespace-rules", [], {"no_user_namespaces"}),
    ("packet-filter", [], {"no_udp", "no_dns"}),
    ("packet-filter", ["--allow-loopback-udp"], {"no_udp", "no_dns"}),
    ("proxied", ["--network", "none"], {"egress_policy", "address_guard"}),
    ("packet-filter,ping-group", [], {"no_udp", "no_dns", "no_icmp"}),
]


def sabotaged(user, parts, *flags):
    """Runs a task with walls or probes broken. It must be blocked; returns the probe record."""
    user.call(["cordon-sabotaged", "run", "--in-place", *flags, "touch", "marker"],
              env={"SABOTAGE": parts}, status=123)
    assert not (user.repo / "marker").exists()
    assert "drained" in user.task("true", status=123).stderr
    record = user.audit("sandbox_probe")[-1]
    assert record["action"] == "queue_drained"
    return record


def failed(record):
    return {wall: verdict for wall, verdict in record.items()
            if verdict == "BREACHED" or str(verdict).startswith("inconclusive")}


def test_each_run_logs_its_verdicts_before_the_command_starts(user):
    process = user.start("echo ready; read line", "--in-place")
    [record] = user.audit("sandbox_probe")
    process.communicate("\n", timeout=WAIT)
    walls = [wall["name"] for wall in json.loads(user.cordon("walls", "--json").stdout)]
    absent = {"hard_links"} | ({"no_setuid"} if not user.is_root else set())
    absent |= {"landlock_rules"} if LANDLOCK < 2 else set()
    assert {wall: record[wall] for wall in walls if record[wall] != "held"} == dict.fromkeys(absent, "absent")
    assert record["landlock"] == (LANDLOCK if LANDLOCK >= 2 else 0)
    tested_apart = {"host_identity", "no_direct_tcp", "no_setuid", "landlock_rules"}
    assert set(walls) == tested_apart.union(*(breached for _, _, breached in SABOTAGES))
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

    user.cordon("resume", "--probe-path", data, "--ro", data)
    user.task("touch marker", "--in-place")


def test_a_probe_path_is_tried_wherever_it_shows(user):
    data = user.mkdir(user.folder / "data")
    user.task("true", "--probe-path", data)
    user.task("true", "--probe-path", data, WIDE)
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


@pytest.mark.parametrize("parts, flags, walls", SABOTAGES, ids=[row[0] for row in SABOTAGES])
def test_a_wall_that_is_taken_away_is_breached(user, parts, flags, walls):
    user.write(user.home / ".ssh/key", "secret")
    os.link(user.repo / "file", user.home / "linked")
    if user.is_root and parts in ("seccomp", "namespace-rules"):
        walls = walls | {"no_setuid"}
    assert failed(sabotaged(user, parts, *flags)) == dict.fromkeys(walls, "BREACHED")
    assert not list(user.folder.rglob(".cordon-canary-*"))


def test_without_a_network_namespace_direct_tcp_is_breached(user):
    assert sabotaged(user, "network")["no_direct_tcp"] == "BREACHED"


def test_a_task_that_is_root_on_the_host_is_breached(root):
    assert sabotaged(root, "identity")["host_identity"] == "BREACHED"


def test_roots_task_without_the_setuid_rule_is_breached(root):
    assert failed(sabotaged(root, "setuid-rules")) == {"no_setuid": "BREACHED"}


@pytest.mark.skipif(LANDLOCK < 2, reason="this kernel has no usable Landlock")
def test_landlock_that_the_kernel_has_and_the_task_lacks_is_breached(user):
    walls = {"landlock_rules", "host_sockets"} if LANDLOCK >= 9 else {"landlock_rules"}
    assert failed(sabotaged(user, "landlock-rules")) == dict.fromkeys(walls, "BREACHED")


def test_a_wall_with_nothing_to_try_is_absent(user):
    user.call(["cordon-sabotaged", "run", "--no-workspace", "true"], env={"SABOTAGE": "landlock"})
    [record] = user.audit("sandbox_probe")
    assert [record[key] for key in ("git_readonly", "landlock_rules", "landlock")] == ["absent", "absent", 0]


@pytest.mark.parametrize("flags", [
    *(["--probe-path", path] for path in ("/proc", "/proc/sys", "/proc/self", "/sys", "/dev", "/dev/pts",
                                          "/run")),
    *(["--hide", path] for path in ("/proc", "/proc/1", "/proc/self", "/proc/sys", "/proc/sys/kernel",
                                    "/proc/net",
                                    "/dev", "/dev/null", "/dev/pts", "/sys", "/run", "/etc", "/tmp", "/var",
                                    ".")),
    *(["--tmpfs", path] for path in ("/run", "/etc", "/var", "/home")),
    *(["--ro", f"sub:{path}"] for path in ("/dev", "/dev/pts", "/sys", "/etc", "/home")),
], ids=" ".join)
def test_a_mistyped_path_refuses_that_launch_at_most(user, flags):
    assert user.cordon("run", "--in-place", *flags, "/bin/true", status=None).returncode in (0, 125)
    user.task("true", "--in-place")


def test_a_connection_of_the_probe_to_itself_is_no_breach(user):
    user.call(["cordon-sabotaged", "run", "--in-place", "true"], env={"SABOTAGE": "self-connection"})


def test_a_file_that_is_saved_during_the_launch_refuses_that_launch_at_most(user):
    env = {"SABOTAGE": "slow-probes"}
    launch = user.popen(["cordon-sabotaged", "run", "--in-place", "--ro", "file", "touch", "marker"], env=env)
    wait_until((user.repo / "sub/probing").exists, "the walls stand")
    user.sh("sed -i s/one/two/ file; rm sub/probing")
    assert "replaced on the host during the launch" in launch.communicate(timeout=WAIT)[1]
    assert launch.returncode == 125 and not (user.repo / "marker").exists()
    user.task("true", "--in-place", "--ro", "file")


def test_writable_objects_are_a_breach_of_the_sources_git(user):
    user.call(["cordon-sabotaged", "run", "true"], env={"SABOTAGE": "objects-mount,landlock"}, status=123)
    assert user.audit("sandbox_probe")[0]["git_readonly"] == "BREACHED"
    assert not list(user.repo.rglob(".cordon-canary-*"))


def test_a_resolver_of_the_host_within_reach_is_a_breach_even_if_granted(user):
    path = user.folder / "nscd"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        user.own(path)
        assert failed(sabotaged(user, "", "--ro", f"{path}:/run/nscd/socket")) == {"no_dns": "BREACHED"}


def test_what_a_policy_may_do_on_purpose_is_no_breach(user):
    user.write(user.home / ".ssh/key", "key")
    user.write(user.home / ".aws/key", "secret")
    (user.home / ".netrc").symlink_to(user.write(user.folder / "netrc", "secret"))
    result = user.task(f"cat ~/.ssh/key {user.folder}/netrc; find ~/.aws /all/.aws -type f", "--ro", "~",
                       "--ro", "~:/all", "--ro", "~/.ssh", "--allow", "127.0.0.0/8", "--deny",
                       "127.0.0.1", "--deny", "*.invalid", "-e", "http_proxy=", "-e", "A_TOKEN=1", WIDE)
    assert result.stdout == "key"
    for home in ("/dev/null", "/run"):
        user.task("true", env={"HOME": home})


@pytest.mark.parametrize("plant", [
    "echo gitdir: /dev/null >.git", "ln -s /dev/zero .git", "mkfifo .git", "mkdir -m 0 .git",
    "echo gitdir: /tmp >.git", "echo gitdir: . >.git",
])
def test_a_task_cannot_drain_the_queue_with_a_git_of_its_making(user, plant):
    plain = user.mkdir(user.folder / "plain")
    for script in (plant, "true"):
        user.task(script, "--in-place", cwd=plain)


def test_root_of_a_rootless_container_is_an_ordinary_user(ordinary):
    assert ordinary.sh("unshare -r cordon run -- sh -c 'id -u; ! cat /proc/1/environ'") == "1000"


@pytest.mark.parametrize("parts, walls", [
    ("canary-mount,landlock", {"fs_confinement"}), ("allowlist", {"egress_policy"}),
    ("guard", {"address_guard"}), ("git", {"git_readonly"}), ("sockets,landlock", {"host_sockets"}),
    ("network,landlock", {"host_sockets", "no_direct_tcp", "no_udp", "no_dns"}),
])
def test_a_witness_overrides_a_probe_that_lies(user, parts, walls):
    assert failed(sabotaged(user, f"{parts},lie")) == dict.fromkeys(walls, "BREACHED")


def test_a_refusal_for_another_reason_is_inconclusive(user):
    assert failed(sabotaged(user, "other-refusal")) == {"egress_policy": "inconclusive:other_answer"}


@pytest.mark.parametrize("parts, wall, cause", [
    ("crash", "hidden_state", "crashed"), ("hang", "hidden_state", "timeout"),
    ("blank", "hidden_state", "silent"), ("garble", "hidden_state", "garbled"),
    ("quit", "fs_confinement", "crashed"),
])
def test_a_probe_that_hangs_crashes_or_says_nothing_is_inconclusive(user, parts, wall, cause):
    assert sabotaged(user, parts)[wall] == f"inconclusive:{cause}"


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


def test_if_the_shared_keyring_is_unusable_a_task_gets_one_of_its_own(ordinary):
    assert with_failure(ordinary, "keyctl", 2).returncode == 0
    trace = (ordinary.home / "trace").read_text()
    assert "KEYCTL_JOIN_SESSION_KEYRING, NULL" in trace.partition("INJECTED")[2]


def launch_traced(user, call, injection, *front, **options):
    user.call(["strace", "-f", "-o", user.home / "trace", "-e", f"trace={call}", "-e",
               f"inject={call}:{injection}", *front, "cordon", "run", "--in-place", "touch", "marker"],
              env={"ASAN_OPTIONS": "detect_leaks=0"}, **options)
    assert (user.repo / "marker").exists() and call in (user.home / "trace").read_text()


def test_root_needs_no_right_to_trace_however_quick_init_is(root):
    launch_traced(root, "setns", "delay_enter=200000", "setpriv", "--bounding-set", "-sys_ptrace")


def test_ctrl_z_cannot_stop_the_setup_process_and_leave_the_supervisor_stuck(user):
    launch_traced(user, "setns", "signal=SIGTSTP", preexec_fn=os.setpgrp)


@pytest.mark.parametrize("call, steps", [
    ("clone", {"worktree", "idmap", "namespaces", "proxy", "mounts"}),
    ("unshare", {"namespaces"}),
    ("setns", {"namespaces", "network"}),
    ("sethostname", {"namespaces"}),
    ("setsid", {"worktree", "descriptors", "mounts"}),
    ("pipe2", {"streams"}),
    ("socketpair", {"worktree", "streams", "namespaces", "proxy", "mounts"}),
    ("listen", {"witnesses", "network", "start"}),
    ("sendmsg", {"namespaces", "network", "proxy", "mounts", "start"}),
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
        # The shared keyring has a fallback, which must fail too.
        result = with_failure(user, call, f"{occurrence}+" if call == "keyctl" else occurrence)
        if "INJECTED" not in (user.home / "trace").read_text():
            break
        assert result.returncode == 125 and not (user.repo / "marker").exists(), result.stderr
        step = user.audit("launch_failed")[-1]["step"]
        assert step in steps and result.stderr.startswith(f"cordon: {step}: ")
        assert result.stderr.count("\n") == 1 and user.folders() == []
    if occurrence == 1 and call.startswith("landlock"):
        pytest.skip("this kernel has no usable Landlock")
    assert occurrence > 1 and result.returncode == 0 and (user.repo / "marker").exists()
