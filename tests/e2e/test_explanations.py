"""cordon why and --dry-run, held against what a real task finds."""

import pytest

from harness import snapshot

TRY = """for path; do
    if [ ! -s "$path" ]; then echo hidden; elif [ -w "$path" ]; then echo read-write; else echo read-only; fi
done"""


@pytest.mark.parametrize("mode", [[], ["--in-place"]])
def test_what_why_says_of_a_path_is_what_a_task_finds(user, mode):
    user.write(user.repo / "cordon.ini", "hide = sub\n")
    user.sh("git add . && git commit -qm policy && cordon trust")
    paths = {user.repo / "file": "worktree" if not mode else "--in-place", user.repo / "sub/file": "--hide",
             user.repo / ".git/HEAD": "private git directory",
             user.write(user.repo / ".envrc", "text"): "--unprotect", "/etc/hosts": "written by cordon",
             "/bin/sh": "the host's files", user.state / "audit.head": "state folder"}
    for name, why in [("home/.aws/config", "--ro"), ("home/notes", "kept with the task"),
                      ("home/data/set", "--rw"), ("home/tools/bin/notes", "--ro"), ("other/file", "--ro")]:
        paths[user.write(user.folder / name, "text")] = why
    paths[user.write(user.home / "tools/bin/cc", "#!/bin/sh\n", 0o755)] = "toolchain"
    if not mode:
        del paths[user.repo / ".git/HEAD"], paths[user.repo / ".envrc"]
    flags = [*mode, "--rw", "~/data"]
    env = {"PATH": f"{user.env['PATH']}:{user.home}/tools/bin"}
    found = user.cordon("run", *flags, "sh", "-c", TRY, "try", *paths, env=env).stdout.split()
    for (path, why), truth in zip(paths.items(), found, strict=True):
        answer = user.cordon("why", *flags, path, env=env).stdout
        assert f": {truth} (" in answer.replace("private", "hidden") and why in answer, answer


def test_a_path_that_shows_elsewhere_is_named_there_too(user):
    data = user.mkdir(user.home / "data")
    first, second = user.cordon("why", "--ro", "~/data:/data", "~/data/new").stdout.splitlines()
    assert first.startswith(f"{data}/new: private") and second.startswith("and at /data/new: read-only (--ro")


@pytest.mark.parametrize("words, answer", [
    ("--allow *.a.test https://X.a.test/path?q", "x.a.test:443: allowed, if its address passes the guard "
     "(--allow *.a.test)"),
    ("--allow a.test a.test:22", "a.test:22: refused (not on the allowlist; add --allow a.test:22)"),
    ("--allow a.test --add-host a.test:192.0.2.1 --deny 192.0.2.0/24 a.test",
     "refused (by the rule --deny 192"),
    ("--egress report a.test", "let through by --egress report"),
    ("--egress report 10.0.0.1", "refused (10.0.0.1 is guarded as private"),
    ("--host-port 5432 localhost:5432", "allowed (--host-port 5432)"),
    ("localhost:5432", "the task's own (each task has its own loopback); --host-port 5432 leads"),
    ("--allow a.test --network none a.test", "refused (--network none)"),
])
def test_why_judges_a_host_and_looks_nothing_up(ordinary, dns, words, answer):
    assert answer in ordinary.cordon("why", *words.split()).stdout and dns.asked == []


def test_a_dry_run_prints_the_plan_without_a_secret_and_changes_nothing(user):
    before = snapshot(user.repo)
    plan = user.cordon("run", "--dry-run", "--name", "plan", "--allow", "a.test", "-e", "TOKEN=secret",
                       "touch",
                       "a\033b", env={"https_proxy": "me:secret@proxy.test:1"}).stdout
    rows = [" ".join(line.split()) for line in plan.splitlines()]
    assert {"allow = a.test", "by way of http://proxy.test:1", "/usr read-only the host's files"} < set(rows)
    assert f"{user.repo} read-write the task's own worktree" in "\n".join(rows) and "cordon/plan" in plan
    assert "TOKEN" in plan and "secret" not in plan and "\033" not in plan
    assert (snapshot(user.repo), user.folders(), user.audit("start")) == (before, [], [])
