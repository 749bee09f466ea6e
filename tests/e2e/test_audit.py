"""The audit log: its chain, its bounds, and the commands that read it."""

import hashlib
import json
import random
import resource
import time

import jsonschema
import pytest

from harness import SCHEMA, WAIT
from isolation import TEST_HOST


def verify(user, *flags, status=0):
    return json.loads(user.cordon("audit", "verify", "--json", *flags, status=status).stdout)


def shown(user, *flags):
    return [json.loads(line) for line in user.cordon("audit", "--json", *flags).stdout.splitlines()]


def rehashed(line, **changes):
    """A line as somebody who knows the format would forge it."""
    record = {**json.loads(line), **changes}
    del record["hash"]
    start = json.dumps(record, separators=(",", ":"))[:-1]
    return f'{start},"hash":"{hashlib.sha256(start.encode()).hexdigest()}"}}\n'


def test_a_tasks_records_have_the_names_of_variables_and_no_value(user):
    user.task("curl -s a.test >new", "--name", "t", "-e", "KEY=hunter2", "--timeout", "5m")
    records = shown(user)
    assert [record["kind"] for record in records] == ["start", "sandbox_probe", "egress", "exit", "work"]
    assert (records[0]["command"][0], records[0]["variables"]) == ("sh", ["KEY"])
    assert records[0]["policy"] == ["env = KEY", "timeout = 5m"]
    assert records[0]["limits"] == {"timeout_ms": 300000}
    assert not any(b"hunter2" in path.read_bytes() for path in user.state.rglob("*") if path.is_file())
    assert user.cordon("audit", "verify").stdout == records[-1]["hash"] + "\n"
    for wrong in ({"fs_confinement": "fine"}, {"action": "skip"}, {"hash": "0"}):
        with pytest.raises(jsonschema.ValidationError):
            SCHEMA.validate({**records[1], **wrong})


@pytest.mark.parametrize("tamper, fault", [
    (lambda lines: [*lines[:2], lines[2].replace('"status":0', '"status":1'), *lines[3:]],
     ":3: it does not match"),
    (lambda lines: [*lines[:2], rehashed(lines[2], status=1), *lines[3:]], ":4: it does not follow"),
    (lambda lines: [*lines[:-1], rehashed(lines[-1], status=1)], "last record is not"),
    (lambda lines: lines[:2] + lines[3:], ":3: record 4 follows record 2"),
    (lambda lines: lines[1:], ":1: the file's first records"),
    (lambda lines: lines[:-1], "last lines were removed"),
    (lambda lines: [], "last lines were removed"),
    (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], ":2: record 3 follows record 1"),
    (lambda lines: [lines[0], "{}\n", *lines[1:]], ":2: it is no record"),
], ids=["edited", "forged", "last-forged", "removed", "first", "last", "all", "reordered", "added"])
def test_verify_finds_what_was_done_to_the_log(ordinary, tamper, fault):
    for _ in range(2):
        ordinary.task("true", "--in-place")
    log = ordinary.state / "audit.jsonl"
    log.write_text("".join(tamper(log.read_text().splitlines(keepends=True))))
    ordinary.log_is_damaged = True
    assert fault in verify(ordinary, status=1)["fault"]


def test_only_a_head_kept_elsewhere_shows_a_log_that_was_started_anew(ordinary):
    ordinary.task("true", "--in-place")
    head = verify(ordinary)["head"]
    ordinary.task("true", "--in-place")
    assert verify(ordinary, "--head", head)["last"] == 6
    ordinary.sh("rm $CORDON_STATE_DIR/audit.*")
    ordinary.task("true", "--in-place")
    assert verify(ordinary)["whole"] and not verify(ordinary, "--head", head, status=1)["whole"]


def test_the_chain_stays_whole_under_200_writers_and_rotation(user):
    writers = [user.popen(["cordon", "run", "--in-place", "true"], stdout=None) for _ in range(200)]
    for number in range(3):
        user.cordon("audit", "rotate")
        # As logrotate does it, with no lock.
        user.sh(f"cd $CORDON_STATE_DIR; mv audit.jsonl audit.jsonl.{9 - number} 2>/dev/null || true")
    assert [writer.communicate(timeout=3 * WAIT)[1] for writer in writers] == [""] * 200
    assert {writer.returncode for writer in writers} == {0}
    assert (verify(user)["first"], verify(user)["last"], len(shown(user, "--kind", "exit"))) == (1, 600, 200)


def test_a_missing_rotated_file_shows_unless_it_was_the_oldest(ordinary):
    rotated = []
    for _ in range(3):
        ordinary.task("true", "--in-place")
        rotated.append(ordinary.cordon("audit", "rotate").stdout.strip())
    ordinary.sh(f"mv {rotated[1]} ~")
    assert "record 7 follows record 3" in verify(ordinary, status=1)["fault"]
    ordinary.sh(f"gzip {rotated[0]}")
    assert verify(ordinary)["first"] == 7


def test_a_write_that_was_cut_short_costs_only_itself(user):
    user.task("true", "--in-place")
    log = user.state / "audit.jsonl"
    limit = log.stat().st_size + 50
    user.task("touch marker", "--in-place", status=125, env={"ASAN_OPTIONS": "detect_leaks=0"},
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert log.stat().st_size == limit and not (user.repo / "marker").exists()
    assert verify(user)["last"] == 3
    user.task("true", "--in-place")
    assert verify(user)["last"] == 6


def test_a_kill_between_the_log_and_its_head_leaves_the_chain_whole(user):
    for rotate in (False, True):
        user.call(["strace", "-o", "/dev/null", "-e", "inject=pwrite64:signal=KILL:when=1", "cordon", "run",
                   "--in-place", "true"], status=None)
        if rotate:
            user.cordon("audit", "rotate")
        user.task("true", "--in-place")
    assert [record["kind"] for record in shown(user)] == ["start", "start", "sandbox_probe", "exit"] * 2
    assert verify(user)["last"] == 8


def test_writers_that_are_killed_at_random_leave_the_chain_whole(ordinary):
    moments = random.Random(3)
    for _ in range(30):
        # A record of many pages, which the kernel does not write in one piece.
        writer = ordinary.popen(["cordon", "run", "--in-place", "true", *["\1" * 100000] * 4])
        time.sleep(moments.uniform(0, 0.06))
        writer.kill()
        writer.communicate(timeout=WAIT)
    ordinary.task("true", "--in-place")
    assert verify(ordinary)["whole"] and shown(ordinary, "--kind", "exit")


def test_a_flood_of_denials_is_counted_and_hides_no_other_line(ordinary, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    result = ordinary.task("curl -s 'http://same.test/[1-3000]' 'http://[1-3000].test/' >/dev/null; "
                           "curl -s a.test", "--in-place", "--allow", "a.test", wait=3 * WAIT)
    lines = ordinary.audit("egress")
    refused = [line for line in lines if line["decision"] == "deny"]
    assert sum(line.get("count", 1) for line in refused) == 6000 and len(refused) < 2050
    assert sum(line.get("count", 1) for line in refused if line["host"] == "same.test") == 3000
    assert [line["host"] for line in lines if line["decision"] == "allow"] == ["a.test"]
    assert result.stderr.count("\n") == 1 and "and more: see 'cordon audit" in result.stderr


def test_audit_filters_by_every_kind_of_the_schema(ordinary):
    ordinary.task("true", "--in-place")
    kinds = [rule["if"]["properties"]["kind"]["const"] for rule in SCHEMA.schema["allOf"]]
    assert [kind for kind in kinds if shown(ordinary, "--kind", kind)] == ["start", "sandbox_probe", "exit"]


def test_audit_filters_by_task_kind_and_time_and_shows_text_as_text(ordinary):
    ordinary.task("curl -s a.test # \033[2J", "--in-place", "--name", "one")
    time.sleep(0.01)
    ordinary.task("true", "--in-place", "--name", "two")
    second = ordinary.audit("start")[1]
    for flags in (["--task", "two"], ["--task", second["run_id"]], ["--since", second["ts"]]):
        assert [record["task"] for record in shown(ordinary, *flags)] == ["two"] * 3
    assert {record["task"] for record in shown(ordinary, "--until", second["ts"])} == {"one"}
    assert len(shown(ordinary, "--since", "1h", "--kind", "egress")) == 1
    assert shown(ordinary, "--until", "2001-01-01") == []
    table = ordinary.cordon("audit").stdout
    assert "host=a.test port=80 decision=deny" in table and "\033" not in table


def test_bisect_shows_the_last_held_and_first_failed_and_what_changed(user):
    data = user.mkdir(user.folder / "data")
    for flag, status in [("--ro", 0), ("--ro", 0), ("--rw", 123), ("--rw", 123)]:
        user.task("true", "--in-place", "--probe-path", data, flag, data, status=status)
        user.cordon("resume", "--force")
    ids = [record["run_id"] for record in user.audit("sandbox_probe")]
    turn = json.loads(user.cordon("audit", "bisect", "fs_confinement", "--json").stdout)["fs_confinement"]
    assert (turn["last_held"]["run_id"], turn["first_failed"]["run_id"]) == (ids[1], ids[2])
    assert set(turn["changes"]) == {"policy_rev", "policy", "plan_rev", "plan"}
    text = user.cordon("audit", "bisect").stdout
    assert ids[1] in text and ids[2] in text and f"added 'rw = {data}:{data}'" in text
    assert "no failure of seccomp" in user.cordon("audit", "bisect", "seccomp").stderr


def test_the_logs_of_several_nodes_are_merged_by_time_and_each_is_verified(ordinary):
    user = ordinary
    assert "no node has a log" in user.cordon("audit", "--nodes", status=125).stderr
    folders = {"n1": user.state / "slurm-nodes/n1", "n2": user.state / "slurm-nodes/n2",
               "far": user.folder / "far"}
    order = ["n2", "far", "n1", "n2"]
    for turn, node in enumerate(order):
        state = {"CORDON_STATE_DIR": str(folders[node])}
        user.task("true", "--in-place", "--name", f"t{turn}", env=state)
        if turn == 0:
            user.cordon("audit", "rotate", env=state)
    every = ["--nodes", "--node", f"far={folders['far']}"]
    records = [json.loads(line) for line in user.cordon("audit", *every, "--json").stdout.splitlines()]
    assert [(record["node"], record["task"]) for record in records] == [
        (node, f"t{turn}") for turn, node in enumerate(order) for _ in range(3)]
    table = user.cordon("audit", "--node", "n2", "--kind", "exit", "--task", "t3").stdout.splitlines()
    assert [row.split()[:4:3] for row in table] == [["NODE", "TASK"], ["n2", "t3"]]

    heads = {record["node"]: record["hash"] for record in records}
    assert user.cordon("audit", "verify", *every).stdout == "".join(f"{heads[n]}  {n}\n" for n in folders)
    user.cordon("audit", "verify", "--node", "n1", "--head", heads["n2"], status=1)
    log = folders["n1"] / "audit.jsonl"
    log.write_text(log.read_text().replace('"t2"', '"tx"', 1))
    run = user.cordon("audit", "verify", *every, "--json", status=1)
    assert [report["whole"] for report in json.loads(run.stdout).values()] == [False, True, True]
    assert "log of n1 is not whole" in run.stderr

    for flags, complaint in [(["--node", "n3"], "cannot open"), (["--node", "../x"], "write NAME"),
                             (["--node", "x=."], "no state folder"), (["--nodes", "--node=n1"], "two logs"),
                             (["--nodes", "--head", heads["n1"]], "one chain")]:
        assert complaint in user.cordon("audit", "verify", *flags, status=125).stderr
