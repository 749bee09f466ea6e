"""cordon doctor, and the messages of a launch that the machine does not allow.

Nothing here changes the machine: settings are files mounted over the real ones, and refusals come
from a filter on the one process.
"""

import ctypes
import errno
import json
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

import isolation
from harness import PROJECT, snapshot

SCMP_ACT_ALLOW, SCMP_ACT_ERRNO, SCMP_CMP_EQ, NETLINK_NETFILTER = 0x7FFF0000, 0x50000, 4, 12
APPARMOR_SWITCH = "apparmor_restrict_unprivileged_userns"
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p


def refusing(call, code, *arguments):
    """For preexec_fn: that system call fails, where it starts with these arguments."""
    rules = ctypes.c_void_p(seccomp.seccomp_init(SCMP_ACT_ALLOW))
    tests = [(index | SCMP_CMP_EQ << 32, value, 0) for index, value in arguments]
    assert seccomp.seccomp_rule_add_array(
        rules, SCMP_ACT_ERRNO | code, seccomp.seccomp_syscall_resolve_name(call.encode()), len(tests),
        (ctypes.c_uint64 * 3 * len(tests))(*tests)) == 0
    return lambda: isolation.checked(seccomp.seccomp_load(rules), "seccomp_load")


def examine(user, status, program=("cordon",), **options):
    report = json.loads(user.call([*program, "doctor", "--json"], status=status, **options).stdout)
    assert report["ready"] == (status == 0)
    for check in report["checks"].values():
        assert bool(check["fix"]) == (check["status"] in ("warning", "failed"))
    return report["checks"]


def text_of(check, status):
    assert check["status"] == status, check
    return f"{check['detail']} => {check['fix']}"


def failure(user, name, **options):
    """What that check says, which must be the only one to fail."""
    checks = examine(user, 1, **options)
    assert [failed for failed, check in checks.items() if check["status"] == "failed"] == [name]
    return text_of(checks[name], "failed")


def warning(user, name, **options):
    return text_of(examine(user, 0, **options)[name], "warning")


def refusal(user, **options):
    return user.task("true", status=125, **options).stderr


def stand_in(user, name, script):
    user.write(user.home / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)
    return {"PATH": f"{user.home}/bin:{user.env['PATH']}"}


@pytest.fixture
def sysctl(ordinary, mount):
    """Stands in for /proc/sys/kernel, with /proc whole elsewhere so that it is not masked."""
    folder = ordinary.mkdir(ordinary.folder / "sysctl")
    ordinary.write(folder / "random/boot_id", Path("/proc/sys/kernel/random/boot_id").read_text())
    mount("/proc", ordinary.mkdir(ordinary.home / "proc"), flags=isolation.MS_BIND | isolation.MS_REC)
    isolation.mount("none", ordinary.home / "proc", flags=isolation.MS_PRIVATE | isolation.MS_REC)
    mount(folder, "/proc/sys/kernel", flags=isolation.MS_BIND)
    return lambda name, value: ordinary.write(folder / name, f"{value}\n")


def test_a_sound_machine_passes_and_is_left_as_it_was(user):
    user.write(user.repo / "cordon.ini", "")
    before, mounts = snapshot(user.folder), Path("/proc/self/mountinfo").read_text()
    checks = examine(user, 0)
    assert re.search(r"all 2\d probes held", text_of(checks["walls"], "ok"))
    assert "cordon trust" in text_of(checks["policy"], "warning")
    result = user.cordon("doctor")
    assert result.stdout.endswith("Tasks can start here.\n") and result.stderr == ""
    assert re.findall(r"^([a-z_]+) ", result.stdout, re.M) == list(checks)
    assert snapshot(user.folder) == before and Path("/proc/self/mountinfo").read_text() == mounts
    manual = (PROJECT / "docs/troubleshooting.md").read_text()
    assert re.findall(r"^\| `([a-z_]+)` \|", manual, re.M) == list(checks)


def test_an_old_kernel_is_a_warning(ordinary):
    assert "5.15" in warning(ordinary, "kernel", program=["setarch", "--uname-2.6", "cordon"])


def test_apparmors_restriction_gets_a_profile_for_this_very_program(ordinary, sysctl):
    sysctl(APPARMOR_SWITCH, 1)
    assert "lets this program through" in text_of(examine(ordinary, 0)["apparmor"], "ok")
    # As on Ubuntu: the user namespace is made, but has no capabilities.
    powerless = {"preexec_fn": refusing("unshare", errno.EPERM)}
    for message in (failure(ordinary, "apparmor", **powerless), refusal(ordinary, **powerless)):
        before, commands, after = message.split("`")
        assert "AppArmor restricts" in before and f"sysctl kernel.{APPARMOR_SWITCH}=0" in after
        file, profile, load = ordinary.sh(
            f'sudo() {{ echo "$@"; [ $1 != tee ] || cat; }}; {commands}').splitlines()
        name = re.fullmatch(r"tee /etc/apparmor.d/([\w.-]+)", file)[1]
        assert load == f"apparmor_parser -r /etc/apparmor.d/{name}"
        assert profile == "abi <abi/4.0>, " + " ".join(
            f'profile {name}-{part} "{ordinary.programs}/cordon-{part}" flags=(unconfined) {{ userns, }}'
            for part in ("walls", "unpack"))


def test_a_path_that_would_widen_the_profile_is_not_put_in_one(ordinary, sysctl):
    sysctl(APPARMOR_SWITCH, 1)
    ordinary.sh(f"mkdir ~/'*'; cd {ordinary.programs}; cp cordon cordon-walls ~/'*'")
    message = failure(ordinary, "apparmor", program=[ordinary.home / "*/cordon"],
                      preexec_fn=refusing("unshare", errno.EPERM))
    assert "install cordon as /usr/local/bin/cordon" in message and "*" not in message


@pytest.mark.parametrize("profile, fix", [
    ("docker-default", "profile docker-default.*apparmor=unconfined"),
    ("unprivileged_userns", "apparmor_parser")])
def test_a_containers_apparmor_profile_is_told_from_the_restrictions_own(ordinary, sysctl, profile, fix):
    sysctl(APPARMOR_SWITCH, 1)
    ordinary.write(ordinary.folder / "attr/apparmor/current", f"{profile} (enforce)\n")
    no_mounts = refusing("mount", errno.EACCES)

    def confine():
        isolation.mount(ordinary.folder / "attr", "/proc/self/attr", flags=isolation.MS_BIND)
        if os.geteuid() != ordinary.uid:
            os.setgroups([])
            os.setresgid(*[ordinary.uid] * 3)
            os.setresuid(*[ordinary.uid] * 3)
        no_mounts()

    shown = subprocess.run(["cordon", "doctor"], cwd=ordinary.repo, env=ordinary.env, text=True,
                           capture_output=True, preexec_fn=confine)
    assert shown.returncode == 1 and re.search(f"^apparmor +failed.*\n.*{fix}", shown.stdout, re.M)


def test_user_namespaces_that_are_forbidden_get_the_right_switch(ordinary, sysctl, mount):
    forbidden = {"preexec_fn": refusing("unshare", errno.EPERM)}
    assert "seccomp=unconfined" in failure(ordinary, "user_namespaces", **forbidden)
    assert examine(ordinary, 1, **forbidden)["walls"] == {
        "status": "skipped", "detail": "mend user_namespaces first", "fix": None}
    sysctl("unprivileged_userns_clone", 0)
    assert "unprivileged_userns_clone=1" in failure(ordinary, "user_namespaces", **forbidden)
    mount(sysctl("zero", 0), "/proc/sys/user/max_net_namespaces", flags=isolation.MS_BIND)
    assert "sysctl user.max_net_namespaces=" in failure(
        ordinary, "user_namespaces", preexec_fn=refusing("unshare", errno.ENOSPC))


def test_root_is_not_sent_to_switches_that_spare_root(root, sysctl):
    sysctl(APPARMOR_SWITCH, 1)
    sysctl("unprivileged_userns_clone", 0)
    assert "CAP_SYS_ADMIN" in failure(root, "user_namespaces",
                                      preexec_fn=refusing("unshare", errno.EPERM))


def test_a_masked_proc_is_named_with_the_containers_option(user, mount):
    mount("/dev/null", "/proc/version", flags=isolation.MS_BIND)
    message = failure(user, "mounts")
    assert "/proc/version" in message and "systempaths=unconfined" in message


def test_without_nftables_nothing_starts_and_without_tproxy_less_is_reached(ordinary):
    missing = refusing("socket", errno.EPROTONOSUPPORT, (0, socket.AF_NETLINK), (2, NETLINK_NETFILTER))
    assert "modprobe nf_tables" in failure(ordinary, "nftables", preexec_fn=missing)
    assert "modprobe nft_tproxy" in warning(ordinary, "tproxy", program=["cordon-sabotaged"],
                                            env={"SABOTAGE": "tproxy"})


@pytest.mark.parametrize("code, judge, fix", [
    (errno.ENOSYS, warning, "5.19"), (errno.EOPNOTSUPP, warning, "lsm="),
    (errno.EPERM, failure, "landlock_*")])
def test_landlock_is_a_warning_unless_it_stops_a_launch(ordinary, code, judge, fix):
    assert fix in judge(ordinary, "landlock", preexec_fn=refusing("landlock_create_ruleset", code))


def test_missing_cgroups_are_a_warning(ordinary, mount):
    mount(ordinary.mkdir(ordinary.folder / "cgroups"), "/sys/fs/cgroup", flags=isolation.MS_BIND)
    assert re.search("refused: no cgroups are mounted => .*mount -t cgroup2", warning(ordinary, "cgroups"))


def test_git_must_be_there_and_new_enough(ordinary):
    assert "cannot find git" in failure(ordinary, "git", env={"PATH": str(ordinary.programs)})
    for version in ("2.33.9", "2.4.0", "\033[2J"):
        old = stand_in(ordinary, "git", f"echo 'git version {version}'")
        assert "install git 2.34" in failure(ordinary, "git", env=old)
    assert "\033" not in ordinary.cordon("doctor", env=old, status=1).stdout


def test_a_repository_that_git_refuses_fails_and_a_plain_folder_does_not(ordinary):
    ordinary.write(ordinary.repo / ".git/config", "[broken")
    assert "bad config" in failure(ordinary, "workspace")
    assert "--in-place" in text_of(examine(ordinary, 0, cwd=ordinary.home)["workspace"], "ok")


def test_a_state_folder_that_a_launch_would_refuse_fails(ordinary):
    closed, shared = ordinary.mkdir(ordinary.home / "closed"), ordinary.mkdir(ordinary.home / "shared")
    closed.chmod(0o500)
    shared.chmod(0o1777)
    ordinary.mkdir(ordinary.state / "audit.jsonl")
    for folder, cause in ((closed / "new", "Permission denied"), (shared, "everybody's"),
                          ("/usr", "belongs to user"), (ordinary.repo / "file", "Not a directory"),
                          (ordinary.state, "audit.jsonl")):
        moved = {"CORDON_STATE_DIR": str(folder)}
        assert cause in failure(ordinary, "state", env=moved)
        refusal(ordinary, env=moved)
    assert shared.stat().st_mode & 0o777 == 0o777


@pytest.mark.parametrize("place", ["state", "repo/odd"])
def test_root_learns_which_folder_cannot_be_idmapped(root, mount, place):
    mount("ramfs", root.mkdir(root.folder / place), "ramfs")
    message = failure(root, "idmap")
    assert "ramfs" in message and ("state folder" in message) == (place == "state")


def test_a_policy_file_that_stops_every_run_fails(ordinary):
    own = ordinary.write(ordinary.home / ".config/cordon/policy.ini", "alow = a.test\n")
    assert f"{own}:1" in failure(ordinary, "policy")
    own.unlink()
    ordinary.sh("echo >cordon.ini; cordon trust; echo >>cordon.ini")
    assert "has changed" in failure(ordinary, "policy")


def test_an_open_wall_fails_without_draining_and_a_drain_fails(ordinary):
    sabotage = {"SABOTAGE": "packet-filter"}
    assert "no_udp BREACHED" in failure(ordinary, "walls", program=["cordon-sabotaged"], env=sabotage)
    assert "seccomp: " in failure(ordinary, "walls", preexec_fn=refusing("seccomp", errno.EPERM))
    assert not ordinary.state.exists()
    ordinary.call(["cordon-sabotaged", "run", "true"], env=sabotage, status=123)
    before = snapshot(ordinary.state)
    assert re.search("no_udp.*cordon resume", failure(ordinary, "queue"))
    assert snapshot(ordinary.state) == before


def test_the_reapers_timer_must_run_and_name_this_program(ordinary):
    env = stand_in(ordinary, "systemctl", '[ "$2" != is-active ] || [ ! -e ~/stopped ]')
    stand_in(ordinary, "crontab", "exit 1")
    assert "cordon reap --install" in warning(ordinary, "reaper", env=env)
    ordinary.cordon("reap", "--install", env=env)
    assert "is running" in text_of(examine(ordinary, 0, env=env)["reaper"], "ok")
    assert "another cordon" in warning(ordinary, "reaper", program=["cordon-sabotaged"], env=env)
    last_pass = ordinary.write(ordinary.state / "reaper.json", '{"ts": "2020-01-01T00:00:00.000Z"}')
    assert "last pass" in warning(ordinary, "reaper", env=env)
    ordinary.write(ordinary.home / "stopped", "")
    assert "stopped" in warning(ordinary, "reaper", env=env)
    ordinary.cordon("reap")
    assert "last pass" in text_of(examine(ordinary, 0, env=env)["reaper"], "ok")
    last_pass.write_text(json.dumps({**json.loads(last_pass.read_text()), "troubles": 1}))
    assert "could not reap" in warning(ordinary, "reaper", env=env)


def test_a_line_in_the_crontab_is_found(ordinary):
    stand_in(ordinary, "systemctl", "exit 1")
    env = stand_in(ordinary, "crontab", 'touch ~/table; [ "$1" = -l ] && cat ~/table || cat >~/table')
    ordinary.cordon("reap", "--install", env=env)
    assert "start cron" in warning(ordinary, "reaper", env=env)
    assert "another cordon" in warning(ordinary, "reaper", program=["cordon-sabotaged"], env=env)
