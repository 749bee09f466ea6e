"""A refusal is heard when it happens: audit --follow, --on-refuse, and the count in ps."""

import json
import signal

from harness import UNPROXIED, WAIT, wait_until
from isolation import TEST_HOST
from test_host_programs import first_on_path, planting, ran


def test_follow_hears_a_running_task_from_before_the_log_and_through_rotations(ordinary):
    user = ordinary
    follower = user.popen(["cordon", "audit", "--follow", "--json", "--refused", "--task", "t"])
    table = user.popen(["cordon", "audit", "-f", "--kind", "egress"])
    assert table.stdout.readline().startswith("TIME")
    task = user.start("echo ready; while read host; do curl -s $host >/dev/null; done", "--name", "t")

    def ask(host):
        print(host, file=task.stdin, flush=True)
        wait_until(lambda: host in [line["host"] for line in user.audit("egress")], "it is logged")

    def heard():
        return json.loads(follower.stdout.readline())["host"]

    ask("a.test")
    assert heard() == "a.test" and "a.test" in table.stdout.readline()
    # Nothing more is written, so only a look at the pipe can end it.
    table.stdout.close()
    assert table.wait(WAIT) == 0
    follower.send_signal(signal.SIGSTOP)
    ask("b.test")
    user.cordon("audit", "rotate")
    ask("c.test")
    user.task("curl -s other.test", "--in-place")
    user.cordon("audit", "rotate")
    ask("d.test")
    follower.send_signal(signal.SIGCONT)
    assert [heard() for _ in range(3)] == ["b.test", "c.test", "d.test"]
    user.cordon("audit", "rotate")
    ask("a.test")
    assert heard() == "a.test" and user.ps()["t"]["refusals"] == 5
    assert user.cordon("audit", "-f", "--until", "0s", "--json", "--refused").stdout.count("\n") == 6
    task.communicate(timeout=WAIT)
    user.task("true", "--resume", "t")
    assert user.ps("--all")["t"]["refusals"] == 0


def test_on_refuse_gets_the_record_once_for_a_host_and_can_allow_it(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    hook = 'cat >>~/records; pwd >~/folder; cordon allow "$CORDON_TASK" "$CORDON_REFUSED"'
    said = user.task(UNPROXIED + "until curl -fs a.test; do :; done", "--name", "t", "--on-refuse", hook,
                     env={"CORDON_STATE_DIR": "../state"})
    [record] = map(json.loads, (user.home / "records").read_text().splitlines())
    assert said.stdout == "hello\n" and record.items() <= user.audit("egress")[0].items()
    assert (record["task"], record["host"], record["decision"]) == ("t", "a.test", "deny")
    assert (user.home / "folder").read_text() == "/\n"
    assert [(line["host"], line["status"]) for line in user.audit("on_refuse")] == [("a.test", 0)]


def test_on_refuse_runs_one_at_a_time_is_capped_and_holds_nothing_up(ordinary):
    user = ordinary
    user.sh("mkfifo ~/gate")
    hook = ("mkdir ~/turn || exit 9; test $CORDON_REFUSED != h1.test || read line <~/gate; "
            "echo $CORDON_REFUSED >>~/told; rmdir ~/turn")
    said = user.task("curl -s http://-x.test 'http://a$b.test' $(seq -f h%g.test 25) >/dev/null; exit 7",
                     "--in-place", "--on-refuse", hook, status=7).stderr
    assert "goes on in the background" in said and "first 20 hosts" in said
    (user.home / "gate").write_text("\n")
    wait_until(lambda: len(user.audit("on_refuse")) == 20, "the command has caught up")
    assert (user.home / "told").read_text().split() == [f"h{number}.test" for number in range(1, 21)]


def test_on_refuse_needs_trust_runs_no_tasks_program_and_its_failure_is_told(ordinary):
    user = ordinary
    share = user.mkdir(user.folder / "share")
    user.task(planting(user, share, "cat"), "--rw", share, "--in-place")
    first_on_path(user, share)
    user.write(user.repo / "cordon.ini", "on-refuse = cat >~/told; echo 'no #pager' >&2; exit 3\n")
    user.task("curl -s a.test", "--in-place")
    assert not (user.home / "told").exists()
    user.cordon("trust")
    said = user.task("curl -s a.test", "--in-place").stderr
    assert "the on-refuse command ended with 3: no #pager" in said
    assert "a.test" in (user.home / "told").read_text() and not ran(user)
