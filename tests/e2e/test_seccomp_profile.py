"""--seccomp: a profile in Docker's format, on top of cordon's own filter."""

import hashlib
import json
import re

import pytest

from harness import PROJECT

NO_MKDIR = {"defaultAction": "SCMP_ACT_ALLOW",
            "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO", "errnoRet": 28}]}


def write(user, profile, folder=None):
    return user.write((folder or user.folder) / "profile.json", json.dumps(profile))


def test_a_profile_binds_the_command_and_its_execs_but_not_the_saving_of_work(user):
    script = "mkdir new 2>said; echo ready; cat"
    process = user.start(script, "--name", "t", "--seccomp", write(user, NO_MKDIR))
    assert "No space left" in user.cordon("exec", "t", "mkdir", "/tmp/new", status=1).stderr
    process.communicate("")
    assert "No space left" in user.git("show", "cordon/t:said")


def test_a_profile_holds_without_landlock(ordinary):
    result = ordinary.call(["cordon-sabotaged", "run", "--seccomp", write(ordinary, NO_MKDIR), "mkdir", "x"],
                           env={"SABOTAGE": "landlock"}, status=1)
    assert "No space left" in result.stderr


def test_a_profile_cannot_give_back_what_cordon_refuses(user):
    profile = write(user, {"defaultAction": "SCMP_ACT_ALLOW",
                           "syscalls": [{"name": "unshare", "action": "SCMP_ACT_ALLOW"}]})
    assert "not permitted" in user.task("unshare -U true", "--seccomp", profile, status=1).stderr


def test_an_allowlist_from_before_clone3_runs_threads_and_needs_nothing_for_the_probes(ordinary):
    rules = (PROJECT / "seccomp/rules.c").read_text().partition("task_calls[] = {")[2].partition("};")[0]
    left_out = re.compile("socket|pidfd_.*|landlock_.*|close_range|openat2|faccessat2|epoll_pwait2")
    names = [name for name in " ".join(re.findall('"(.*)"', rules)).split() if not left_out.fullmatch(name)]
    profile = write(ordinary, {"defaultAction": "SCMP_ACT_ERRNO",
                               "syscalls": [{"names": names, "action": "SCMP_ACT_ALLOW"}]})
    result = ordinary.python("import socket, threading\n"
                             "thread = threading.Thread(target=print, args=['thread'])\n"
                             "thread.start(); thread.join(); socket.socket()", "--seccomp", profile, status=1)
    assert result.stdout == "thread\n" and "PermissionError" in result.stderr


def test_the_log_has_the_hash_of_the_profile_which_the_task_cannot_change(user):
    profile = write(user, NO_MKDIR, user.repo)
    digest = hashlib.sha256(profile.read_bytes()).hexdigest()
    user.task("! echo {} >profile.json && ! rm profile.json", "--in-place", "--seccomp", "profile.json")
    user.task("mkdir new", "--seccomp", write(user, {"defaultAction": "SCMP_ACT_ALLOW"}, user.repo),
              "--in-place")
    first, second = user.audit("start")
    assert f"seccomp = {profile} sha256:{digest}" in first["policy"]
    assert first["policy_rev"] != second["policy_rev"]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_bad_profile_is_refused_and_nothing_runs(ordinary, flags):
    profile = write(ordinary, {**NO_MKDIR, "listener\x1bPath": "/x"})
    result = ordinary.task("echo ran", "--seccomp", profile, *flags, status=125)
    assert f"{profile}: the key 'listener\\x1bPath'" in result.stderr
    assert (result.stdout, ordinary.folders(), ordinary.refs()) == ("", [], ["refs/heads/main"])
    assert "No such file" in ordinary.task("true", "--seccomp", "gone.json", *flags, status=125).stderr
