"""Bad input gets one clear line and 125, and leaves nothing behind."""

import os
import re
from pathlib import Path

import pytest

import isolation
from harness import PROJECT, snapshot


def assert_refused(user, words, message, **options):
    folders, repo = user.folders(), snapshot(user.repo)
    result = user.call(words, status=125, **options)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and message in result.stderr
    assert user.folders() == folders
    assert {name: text for name, text in snapshot(user.repo).items() if text is not None} == {
        name: text for name, text in repo.items() if text is not None}


@pytest.mark.parametrize("flags, message", [
    (["--alow", "a.test"], "unknown option --alow; did you mean --allow?"),
    (["-x"], "unknown option -x"),
    (["--ro", "missing"], "--ro 'missing': cannot find it: No such file"),
    (["--hide", "missing"], "--hide 'missing': cannot find it"),
    (["--probe-path", "file"], "not a folder"),
    (["--rw", "sub:relative"], "DEST must be an absolute path"),
    (["--rw", "/"], "the whole file system"),
    (["--rw", "."], "use --in-place"),
    (["--rw", ".git:/g"], "never writable"),
    (["--ro", "sub:/proc/x"], "cordon itself needs"),
    (["--ro", "../state"], "state folder"),
    (["--ro", "sub:/d", "--rw", "sub:/d"], "shared twice"),
    (["--allow", "https://a.test"], "not a URL"),
    (["--deny", "a.test:99999"], "from 1 to 65535"),
    (["--add-host", "a.test"], "NAME:ADDRESS"),
    (["--timeout", "soon"], "such as 90s"),
    (["--from", "nowhere"], "'nowhere' names no commit"),
    (["--from", "--all"], "'--all' names no commit"),
    (["--from", "HEAD", "--in-place"], "drop one"),
    (["--env-file", "missing"], "No such file"),
    (["--policy", "/dev/zero"], "larger than 4 MiB"),
    *[(["--name", name], "letters, digits") for name in ("../x", ".git", "-f", "a b", "a\nb")],
])
def test_a_bad_option_is_refused(user, flags, message):
    user.mkdir(user.state)
    assert_refused(user, ["cordon", "run", *flags, "--", "touch", "marker"], message)


@pytest.mark.parametrize("words, message", [
    ([], "no command given"),
    (["rnu"], "unknown command 'rnu'"),
    (["run"], "no command to run"),
    (["ps", "extra"], "does not take 'extra'"),
    (["probe", "--through"], "--through COMMAND"),
    (["probe", "--targets", "{}"], "not the targets"),
    (["audit", "--kind", "egres"], "the kinds are"),
    (["audit", "--since", "lately"], "how long ago"),
    (["audit", "bisect", "moat"], "no wall 'moat'"),
    (["audit", "verify", "--head", "abc"], "64 hexadecimal digits"),
    (["canary", "serve", "--listen", "a.test:1"], "ADDRESS:PORT"),
    (["drill", "--report", "missing/report"], "cannot write the report"),
    (["run", "--canary", "a.test", "true"], "write http://HOST"),
    (["reap", "--install", "--watch"], "choose one"),
])
def test_a_bad_command_is_refused(ordinary, words, message):
    assert_refused(ordinary, ["cordon", *words], message)


def test_a_taken_name_is_refused_and_its_work_kept(user):
    user.task("touch new", "--name", "branch", "--rm")
    user.task("true", "--name", "folder", "--in-place")
    for name in ("branch", "folder"):
        assert_refused(user, ["cordon", "run", "--name", name, "true"], "taken")


def test_outside_a_repository_the_error_points_to_in_place(user):
    assert_refused(user, ["cordon", "run", "true"], "--in-place", cwd=user.mkdir(user.folder / "d"))


def test_without_user_namespaces_the_error_names_the_switch(ordinary):
    def switch_them_off():
        uid, gid = os.geteuid(), os.getegid()
        isolation.libc.prctl(4, 1)  # PR_SET_DUMPABLE, which a change of user has cleared
        isolation.checked(isolation.libc.unshare(isolation.CLONE_NEWUSER), "unshare")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
        # The limit belongs to the namespace that was just made, not to the machine.
        Path("/proc/sys/user/max_user_namespaces").write_text("0")

    assert_refused(ordinary, ["cordon", "run", "true"], "sysctl user.max_user_namespaces=",
                   preexec_fn=switch_them_off)


def test_under_a_masked_proc_the_error_names_the_container_option(user, mount):
    mount("/dev/null", "/proc/version", flags=isolation.MS_BIND)
    assert_refused(user, ["cordon", "run", "true"], "systempaths=unconfined")


def test_the_manual_has_every_command_and_option_of_the_help(ordinary):
    manual = (PROJECT / "docs/reference.md").read_text()
    commands = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) ", ordinary.cordon("--help").stdout, re.MULTILINE)
    assert "run" in commands
    for command in commands:
        assert f"cordon {command}" in manual
        for option in re.findall(r"^  (?:-\w, )?(--[\w-]+)", ordinary.cordon(*command.split(), "-h").stdout,
                                 re.MULTILINE):
            assert re.search(f"{option}(?![\\w-])", manual), option


def test_a_mistyped_command_gets_the_nearest(ordinary):
    for typed, advice in {
        "mrege": "mean 'cordon merge'?", "rnu -- true": "mean 'cordon run'?", "PS": "mean 'cordon ps'?",
        "snapshto ls": "mean 'cordon snapshot ls'?", "image plul": "mean 'cordon image pull'?",
        "snapshot": "'cordon snapshot create', or", "image everything": "or 'cordon image prune'",
        "claude": "mean 'cordon run --profile claude'?",
        "ls": "mean 'cordon ps'?", "sugg": "mean 'cordon suggest'?", "make": "'cordon run -- make'",
    }.items():
        result = ordinary.cordon(*typed.split(), status=125)
        assert advice in result.stderr, typed
