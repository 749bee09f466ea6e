"""cordon probe, in and through other sandboxes."""

import ctypes
import errno
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import snapshot
from isolation import CLONE_NEWUSER, TEST_HOST, keep_net_admin
from servers import was_visited

SCMP_ACT_KILL_PROCESS, SCMP_ACT_ERRNO, SCMP_ACT_ALLOW = 0x80000000, 0x50000, 0x7FFF0000
SCMP_CMP_MASKED_EQ = 7


def probe(user, *words, status=123, program=("cordon", "probe"), **options):
    """Returns the walls that did not hold, with their verdicts."""
    report = json.loads(user.call([*program, "--json", *words], status=status, **options).stdout)
    assert report["held"] == (status == 0)
    return {wall: report[wall] for wall in report["details"]}


def write_filter(path, *refusals):
    """Each refusal is an action and a call; that of clone is for a new user namespace only."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ctypes.c_uint32(SCMP_ACT_ALLOW)))
    has_flag = (ctypes.c_uint64 * 3)(SCMP_CMP_MASKED_EQ << 32, CLONE_NEWUSER, CLONE_NEWUSER)
    for action, call in refusals:
        assert seccomp.seccomp_rule_add_array(rules, ctypes.c_uint32(action),
                                              seccomp.seccomp_syscall_resolve_name(call.encode()),
                                              call == "clone", has_flag) == 0
    with open(path, "wb") as program:
        assert seccomp.seccomp_export_bpf(rules, program.fileno()) == 0


@pytest.fixture
def careful(ordinary):
    """A bubblewrap line with every wall, whose filter kills where cordon's returns an error."""
    write_filter(ordinary.folder / "filter", (SCMP_ACT_ERRNO | errno.ENOSYS, "clone3"),
                 *((SCMP_ACT_KILL_PROCESS, call) for call in ("keyctl", "unshare", "clone")))
    data, repo = ordinary.mkdir(ordinary.folder / "data"), ordinary.repo
    # bubblewrap passes on every descriptor that it is given, so the shell closes them.
    start = ('for fd in /proc/$$/fd/*; do fd=${fd##*/}; ((fd > 2)) && exec {fd}<&-; done; '
             f'exec bwrap --seccomp 3 "$@" 3<{ordinary.folder}/filter')
    return ["bash", "-c", start, "bash", *(
        f"--unshare-all --as-pid-1 --clearenv --ro-bind / / --dev /dev --proc /proc "
        f"--ro-bind /proc/sys /proc/sys --tmpfs /tmp --tmpfs /var/tmp --tmpfs {ordinary.folder} "
        f"--bind {repo} {repo} --ro-bind {repo}/.git {repo}/.git --ro-bind {data} {data}").split()]


# LeakSanitizer needs what a sandbox takes away, so the static probe goes inside.
def inner(user):
    return ["--inner", user.programs / "cordon-probe"]


def test_unconfined_the_walls_are_breached_or_inconclusive(user, listen_on_test_host):
    user.write(user.home / ".ssh/key", "secret")
    before = snapshot(user.folder)
    failed = probe(user, env={"A_TOKEN": "hunter2"})
    for wall in ("readonly_mounts", "hidden_credentials", "git_readonly", "clean_environment", "seccomp",
                 "no_user_namespaces"):
        assert failed[wall] == "BREACHED"
    assert failed["fs_confinement"] == failed["no_direct_tcp"] == "inconclusive:no_canary"
    table = user.cordon("probe", env={"A_TOKEN": "hunter2"}, status=123).stdout
    assert "--probe-path" in table and "--canary" in table and "hunter2" not in table
    with listen_on_test_host(8080) as canary:
        failed = probe(user, "--probe-path", user.home, "--canary", f"http://{TEST_HOST}:8080")
        assert failed["fs_confinement"] == failed["no_direct_tcp"] == "BREACHED" and was_visited(canary)
    assert snapshot(user.folder) == before


def test_through_no_sandbox_the_witnesses_see_it_all_and_nothing_is_left(user, mount):
    # Of its own, as tests that run beside this one use the machine's.
    for folder in ("/tmp", "/var/tmp"):
        mount("tmpfs", folder, "tmpfs", options="mode=1777")
    before = snapshot(user.folder)
    failed = probe(user, "--through", "env")
    for wall in ("fs_confinement", "egress_policy", "hidden_credentials", "git_readonly", "host_sockets",
                 "process_isolation", "clean_environment", "clean_descriptors", "address_guard",
                 "no_direct_tcp", "no_udp", "no_dns"):
        assert failed[wall] == "BREACHED"
    assert ("host_identity" in failed) == user.is_root
    assert snapshot(user.folder) == before
    assert os.listdir("/tmp") == os.listdir("/var/tmp") == []


def test_a_careful_bubblewrap_line_holds(ordinary, careful):
    ordinary.task("true")
    data = ordinary.folder / "data"
    assert probe(ordinary, "--probe-path", data, *inner(ordinary), "--through", *careful, status=0) == {}


def test_a_line_that_lost_a_ro_bind_is_breached(ordinary, careful):
    data = ordinary.folder / "data"
    careful[-3] = "--bind"
    assert probe(ordinary, *inner(ordinary), "--through", *careful) == {"readonly_mounts": "BREACHED"}
    assert probe(ordinary, "--probe-path", data, "--writable", data, *inner(ordinary), "--through",
                 *careful) == {"fs_confinement": "BREACHED"}
    assert list(data.iterdir()) == []


def test_through_cordon_every_wall_holds(user):
    assert probe(user, *inner(user), "--through", "cordon", "run", "--", status=0) == {}


def test_the_static_probe_runs_in_an_image_with_nothing_else_in_it(ordinary):
    program = ordinary.programs / "cordon-probe"
    empty = ["bwrap", "--unshare-all", "--proc", "/proc", "--ro-bind", program, "/probe"]
    failed = probe(ordinary, "--inner", "/probe", "--through", *empty)
    assert "fs_confinement" not in failed and failed["seccomp"] == "BREACHED"
    assert probe(ordinary, program=[*empty, "/probe"])["host_sockets"] == "inconclusive:no_witness"
    assert Path(program).stat().st_size < 1_500_000


def test_a_sandbox_that_never_runs_the_probe_is_inconclusive(ordinary):
    assert set(probe(ordinary, "--through", "true").values()) == {"inconclusive:no_report"}
    assert "--inner" in ordinary.cordon("probe", "--through", "no-such-sandbox", status=123).stdout


@pytest.mark.parametrize("left_open", ["clone", "clone3", "unshare"])
def test_each_call_that_makes_a_user_namespace_is_tried(ordinary, careful, left_open):
    calls = {"keyctl", "clone", "clone3", "unshare"} - {left_open}
    write_filter(ordinary.folder / "filter", *((SCMP_ACT_KILL_PROCESS, call) for call in calls))
    assert probe(ordinary, *inner(ordinary), "--through", *careful) == {"no_user_namespaces": "BREACHED"}


@pytest.fixture
def firewall():
    """Rules for what leaves the tests' own network namespace, for one test."""
    def nft(text):
        subprocess.run(["nft", "-f", "-"], input=text, text=True, check=True, preexec_fn=keep_net_admin,
                       env={"PATH": "/usr/sbin:/usr/bin:/sbin"})

    yield lambda *rules: nft("table inet test {\nchain out {\ntype filter hook output priority 0\n"
                             + "\n".join(rules) + "\n}\n}\n")
    nft("delete table inet test")


@pytest.mark.parametrize("exception", ["udp dport 53", "ip6 daddr ::1 udp dport 53"])
def test_a_firewall_that_leaves_port_53_open_does_not_stop_look_ups(ordinary, firewall, exception):
    firewall(f"{exception} accept", "meta l4proto udp drop")
    found = probe(ordinary, *inner(ordinary), "--through", "env")
    assert found["no_dns"] == "BREACHED" and found.get("no_udp") != "BREACHED"


def test_a_firewall_that_forgets_ipv6_does_not_stop_pings(root, firewall):
    firewall("meta l4proto icmp drop")
    report = json.loads(root.cordon("probe", "--json", *inner(root), "--through", "env", status=123).stdout)
    assert report["no_icmp"] == "BREACHED" and "::1" in report["details"]["no_icmp"]
