"""plan_rev, and the trace that drift from PATH or the host leaves."""
import json
import os

import pytest


def revisions(user):
    return [record["plan_rev"] for record in user.audit("sandbox_probe")]


def lines_of(user, revision):
    return (user.state / "plans" / revision).read_text().splitlines()


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_runs_of_one_policy_have_one_plan_without_their_values(user, flags):
    for word in ("first-value", "second-value"):
        user.task(f"true {word}", *flags, "--name", word, "--allow", "a.test", "-e", f"TOKEN={word}")
    first, second = revisions(user)
    assert lines_of(user, first) == lines_of(user, second) and os.listdir(user.state / "plans") == [first]
    assert "variable TOKEN" in lines_of(user, first) and "-value" not in str(lines_of(user, first))


def test_a_drain_and_bisect_show_what_path_and_the_host_changed(ordinary, mount):
    user = ordinary
    data, tools = user.mkdir(user.folder / "data/sub").parent, user.home / "tools/bin"
    user.write(tools / "tool", "#!/bin/sh\n", 0o755)
    flags = ["--in-place", "--ro", data]
    user.task("true", *flags)
    mount("tmpfs", data / "sub", "tmpfs")
    drained = user.call(["cordon-sabotaged", "run", *flags, "true"], status=123,
                        env={"PATH": f"{tools}:{user.env['PATH']}", "SABOTAGE": "seccomp"})
    added = [f"host mount {data}/sub tmpfs rw", f"share {tools}"]
    assert all(f"plan added '{line}" in drained.stderr for line in added), drained.stderr

    def changes():
        return json.loads(user.cordon("audit", "bisect", "seccomp", "--json").stdout)["seccomp"]["changes"]

    assert set(changes()) == {"plan_rev", "plan"} and added[0] in changes()["plan"]["added"]
    assert f"plan added '{added[0]}'" in user.cordon("audit", "bisect").stdout
    (user.state / "plans" / revisions(user)[0]).write_text("forged\n")
    assert set(changes()) == {"plan_rev"}

    # As a log from before there was a plan_rev.
    log = user.state / "audit.jsonl"
    log.write_text(log.read_text().replace('"plan_rev"', '"other"', 1))
    user.log_is_damaged = True
    assert changes() == {}


def test_the_plans_that_were_used_longest_ago_go(ordinary):
    plans = ordinary.state / "plans"
    ordinary.task("true", "--in-place")
    [used] = revisions(ordinary)
    for number in range(255):
        os.utime(ordinary.write(plans / f"{number:016x}", ""), (number + 1, number + 1))
    (plans / used).write_text("")
    os.utime(plans / used, (0, 0))
    ordinary.task("true", "--in-place")
    assert set(os.listdir(plans)) == {used, *(f"{number:016x}" for number in range(63, 255))}
    assert lines_of(ordinary, used)
    os.utime(plans / used, (0, 0))
    ordinary.task("true", "--in-place")
    assert (plans / used).stat().st_mtime > 0


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_dry_run_lists_the_mounts_and_limits_that_a_run_gets(ordinary, flags):
    flags = [*flags, "--cache", "go", "--tmpfs", "/scratch", "--ulimit", "nofile=64:128"]
    summary, _, table = ordinary.cordon("run", "--dry-run", *flags).stdout.partition("\nPATH ")
    ordinary.task("true", *flags)
    words = [line.split() for line in lines_of(ordinary, revisions(ordinary)[0])]
    assert "ulimit = nofile=64:128" in summary and ["ulimit", "nofile=64:128"] in words
    kinds = "share scratch folder hide pin device proc sys devpts file link".split()
    # Only a launch searches the shares for sockets to cover.
    assert {row.split()[0] for row in table.splitlines()[1:]} == {
        line[1] for line in words if line[0] in kinds and not line[1].startswith("/run/cordon/canary/")}
