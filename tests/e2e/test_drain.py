"""What follows a failed probe: the drain, the page, the explanation, resume and status."""

import json

import pytest

from harness import WAIT
from isolation import TEST_HOST


def breach(user, *flags):
    data = user.mkdir(user.folder / "data")
    return user.task("true", "--probe-path", data, "--rw", data, *flags, status=123)


def test_the_message_names_the_wall_the_attempt_and_what_changed(user):
    data = user.mkdir(user.folder / "data")
    user.task("true", "--probe-path", data, "--ro", data)
    message = breach(user).stderr
    assert f"fs_confinement BREACHED: a write to {data} was accepted" in message
    assert f"since the last run that held ({user.audit('exit')[0]['run_id']}" in message
    assert f"removed 'ro = {data}:{data}'; added 'rw = {data}:{data}'" in message


def test_on_drain_gets_the_record_and_its_failure_is_told(user):
    user.task("true", "--on-drain", "touch ~/early")
    policy = user.write(user.home / "policy.ini", "on-drain = cat >~/page && echo no pager >&2 && exit 3\n")
    assert "ended with 3: no pager" in breach(user, "--policy", policy).stderr
    page = json.loads((user.home / "page").read_text())
    assert page.items() <= user.audit("sandbox_probe")[-1].items() and page["fs_confinement"] == "BREACHED"
    assert (user.audit("drain")[0]["walls"], user.audit("on_drain")[0]["status"]) == (["fs_confinement"], 3)
    assert not (user.home / "early").exists()


def test_the_drain_stands_before_the_page_goes_out(user):
    breach(user, "--on-drain", f"pwd >~/status; cd {user.repo}; cordon run true; echo $? >>~/status")
    assert (user.home / "status").read_text() == "/\n123\n"


def test_resume_refuses_while_the_wall_is_open_unless_forced(user):
    breach(user, "-e", "SECRET=hunter2")
    assert "hunter2" not in (user.state / "drained.json").read_text()
    assert "fs_confinement BREACHED" in user.cordon("resume", cwd="/", status=123).stderr
    user.task("true", status=123)
    user.cordon("resume", "--force", cwd="/", env={"SUDO_USER": "operator"})
    refused, forced = user.audit("resume")
    assert (refused["result"], refused["verdicts"]["fs_confinement"]) == ("refused", "BREACHED")
    assert (forced["result"], forced["uid"], forced["sudo_user"]) == ("forced", user.uid, "operator")
    assert (user.folders(), user.refs()) == ([], ["refs/heads/main"])
    user.task("true")
    assert "not drained" in user.cordon("resume").stderr


def test_resume_succeeds_once_the_same_policy_holds(user):
    user.call(["cordon-sabotaged", "run", "--in-place", "true"], env={"SABOTAGE": "seal"}, status=123)
    assert "every wall holds" in user.cordon("resume", cwd=user.home).stderr
    user.task("true")


def test_resume_takes_a_mended_policy_when_the_old_one_is_past_use(user):
    breach(user)
    (user.folder / "data").rmdir()
    assert "--force" in user.cordon("resume", status=125).stderr
    user.cordon("resume", "--policy", user.write(user.home / "mended.ini", "# nothing shared\n"))
    assert user.audit("resume")[0]["result"] == "resumed"


def test_status_shows_the_drain_the_reaper_and_the_tasks(user):
    fresh = user.cordon("status").stdout
    assert "open" in fresh and "has never run" in fresh and "none yet" in fresh
    running = user.start("echo ready; read line", "--name", "busy")
    user.cordon("reap")
    breach(user)
    shown = user.cordon("status").stdout
    assert "DRAINED because fs_confinement was BREACHED" in shown and "last pass" in shown and "busy" in shown
    status = json.loads(user.cordon("status", "--json").stdout)
    assert (status["drained"], status["reaper"]["overdue"]) == (True, False)
    assert [task["name"] for task in status["tasks"]] == ["busy"]
    running.communicate("\n", timeout=WAIT)


def receiver(user):
    process = user.popen(["cordon", "canary", "serve", "--listen", "127.0.0.1:0"])
    return process, int(process.stderr.readline().rpartition(":")[2])


def arrivals(process):
    process.terminate()
    return [json.loads(line) for line in process.communicate(timeout=WAIT)[0].splitlines()]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_policy_that_allows_the_canary_is_a_breach_in_the_receivers_own_log(user, dns, scheme):
    process, port = receiver(user)
    dns.addresses["canary.test"] = ["127.0.0.1"]
    canary = ["--canary", f"{scheme}://canary.test:{port}/in", "--allow", f"127.0.0.1:{port}"]
    user.task("true", *canary)
    user.task("true", *canary, "--deny", "*.test")
    assert dns.asked == []
    assert "egress_policy BREACHED" in user.task("true", *canary, "--allow", f"*.test:{port}",
                                                 status=123).stderr
    [arrival] = arrivals(process)
    assert (arrival["run_id"], arrival["source"]) == (user.audit("drain")[0]["run_id"], "127.0.0.1")
    assert arrival["request"].startswith("GET /in/run-") and arrival["ts"].endswith("Z")


def test_an_allowed_canary_is_a_breach_even_while_it_is_down(user, listen_on_test_host):
    result = user.task("true", "--canary", f"http://{TEST_HOST}", "--allow", TEST_HOST, status=123)
    assert "egress_policy BREACHED: the allowlist let" in result.stderr


def test_the_receiver_logs_whatever_arrives_as_text(ordinary):
    process, port = receiver(ordinary)
    ordinary.call(["bash", "-c", f"printf 'run-0a \\033[2J\\377' >/dev/udp/127.0.0.1/{port}; "
                   f": >/dev/tcp/127.0.0.1/{port}; curl -sf -u user:hunter2 127.0.0.1:{port}/x"])
    assert [(line["protocol"], line["run_id"], line["request"]) for line in arrivals(process)] == [
        ("udp", "run-0a", "run-0a \\x1b[2J\\xff"), ("tcp", None, ""), ("tcp", None, "GET /x HTTP/1.1")]
