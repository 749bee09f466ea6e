"""cordon-walls: a program apart, which is handed a plan and nothing else."""

import re
import socket
import subprocess

import pytest

from harness import PROJECT
from isolation import MS_BIND


def trace(user, calls, *words):
    user.call(["strace", "-f", "-v", "-o", user.home / "trace", "-e", f"trace={calls}", "cordon", "run",
               "--no-workspace", *words], env={"ASAN_OPTIONS": "detect_leaks=0"})
    return (user.home / "trace").read_text()


def test_it_starts_with_no_arguments_or_variables_and_no_child_borrows_memory(user):
    calls = trace(user, "execveat,clone,clone3,vfork", "-e", "GIVEN=value", "true")
    assert re.search(r'execveat\(\d+, "", \["cordon-init"\], \[\]', calls)
    assert "vfork" not in calls and not re.search(r"CLONE_VM(?!.*CLONE_THREAD)", calls)


def test_only_cordon_walls_makes_a_user_namespace_for_the_doctor(ordinary):
    """So AppArmor's grant need not go to cordon itself."""
    ordinary.call(["strace", "-f", "-Y", "-o", ordinary.home / "trace", "-e", "trace=clone,unshare",
                   "cordon", "doctor"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    makers = re.findall(r"^\d+<(.*?)>.*CLONE_NEWUSER", (ordinary.home / "trace").read_text(), re.M)
    assert set(makers) == {"cordon-walls", "cordon-init"}


def test_the_mounts_may_take_more_descriptors_than_the_command_gets(user):
    user.sh("mkdir $(seq 80)")
    hides = " ".join(f"--hide {number}" for number in range(1, 81))
    assert user.sh(f"ulimit -Sn 64; cordon run --in-place {hides} sh -c 'ulimit -Sn'") == "64"


def test_a_person_who_starts_it_is_sent_to_cordon_run(ordinary):
    assert "use 'cordon run'" in ordinary.call(["cordon-walls", "true"], status=125).stderr


def test_what_is_no_plan_is_refused_before_any_namespace(ordinary):
    count = 3 + len(re.findall(r"^\tFD_(?!COUNT)", (PROJECT / "launcher/protocol.h").read_text(), re.M))
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs, open(ordinary.write(ordinary.home / "plan", "no plan")) as plan:
        socket.send_fds(ours, [b"\1" * count], [plan.fileno()] * count)
        ordinary.call(["sh", "-c", "exec cordon-walls 3<&0"], stdin=theirs, status=125)
        theirs.close()
        assert ours.recv(4096) == bytes(4) and b"from one build" in ours.recv(4096)


def test_a_missing_program_is_named_and_nothing_is_left(ordinary):
    ordinary.sh(f"mkdir ~/alone; cp {ordinary.programs}/cordon ~/alone")
    result = ordinary.call([ordinary.home / "alone/cordon", "run", "--no-workspace", "true"], status=125)
    assert "install all of cordon's programs" in result.stderr and ordinary.folders() == []


@pytest.mark.parametrize("folder, header, status", [
    ("mounts", "base/text.h", 0), ("mounts", "common/json.h", 1), ("base", "probes/walls.h", 1),
    ("policy", "task/run.h", 1)])
def test_an_include_that_crosses_a_layer_fails_the_build(tmp_path, folder, header, status):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "a.c").write_text(f'#include "{header}"\n')
    check = subprocess.run([PROJECT / "packaging/check-includes", f"{folder}/a.c"], cwd=tmp_path,
                           capture_output=True)
    assert check.returncode == status


def test_an_optional_share_that_has_gone_since_the_plan_is_left_out(user):
    tool = user.write(user.home / "vanishing/bin/tool", "#!/bin/sh\n", 0o755)
    env = {"PATH": f"{tool.parent}:{user.env['PATH']}"}
    user.task("tool", "--in-place", env=env)
    user.call(["cordon-sabotaged", "run", "--in-place", "test", "!", "-e", tool],
              env={**env, "SABOTAGE": "vanishing"})


def test_no_way_of_mounting_drops_a_restriction_of_its_step(user, mount):
    # With no mount in it, so that an overlay may stand for it.
    for name in ("group", "hosts", "nsswitch.conf", "passwd", "resolv.conf", "withheld"):
        etc = user.write(user.folder / "etc" / name, "").parent
    mount(etc, "/etc", flags=MS_BIND)
    script = 'ls /etc; grep " $HOME " /proc/self/mountinfo'
    *names, home = user.call(["cordon-sabotaged", "run", "--in-place", "sh", "-c", script],
                             env={"SABOTAGE": "noexec-home,part-of-etc"}).stdout.splitlines()
    assert "passwd" in names and "withheld" not in names
    assert "noexec" in home.split()[5]
