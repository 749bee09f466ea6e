"""Getting to an allowlist: report mode, suggestions, groups and live changes."""

import json
import socket

import pytest

from harness import UNPROXIED, WAIT, WIDE
from isolation import OWN_ADDRESS, OWN_PRIVATE_ADDRESS, PRIVATE_HOST, TEST_HOST
from servers import was_visited, web_server

WAYS = pytest.mark.parametrize("way", ["", UNPROXIED], ids=["proxied", "direct"])


@WAYS
def test_report_mode_lets_public_hosts_through_and_nothing_else(user, dns, site, way):
    dns.addresses.update({"a.test": [TEST_HOST], "no.test": [TEST_HOST], "near.test": ["127.0.0.1"]})
    with socket.create_server(("127.0.0.1", 80)) as inner:
        result = user.task(f"{way} curl -fs a.test {TEST_HOST}; curl -fs no.test || curl -fs near.test || "
                           "! bash -c 'echo >/dev/udp/203.0.113.2/9'", "--in-place", "--egress", "report",
                           "--deny", "no.test")
        assert not was_visited(inner)
    assert result.stdout == "hello\nhello\n" and "no.test" not in dns.asked
    assert [(host, *verdict) for host, _, *verdict in user.decisions()] == [
        ("a.test", "would_deny", "not_on_allowlist"), (TEST_HOST, "would_deny", "not_on_allowlist"),
        ("no.test", "deny", "deny_rule"), ("near.test", "deny", "address_guard")]
    [probe] = user.audit("sandbox_probe")
    assert (probe["egress_policy"], probe["address_guard"]) == ("not_enforced", "held")
    assert "egress_policy not_enforced" in result.stderr
    assert "would have refused a.test:80 (not on the allowlist; add --allow a.test)" in result.stderr


@pytest.mark.parametrize("flags", [["--egress", "report"], ["--allow", "203.0.113.0/24:22"]])
def test_a_canary_whose_address_leads_to_the_proxy_is_not_visited(user, listen_on_test_host, flags):
    with listen_on_test_host(8080) as receiver:
        user.task("true", "--in-place", "--canary", f"http://{TEST_HOST}:8080", *flags)
        assert not was_visited(receiver)


def test_suggestions_make_a_policy_under_which_the_task_works(user, dns, site, listen_on_test_host):
    dns.addresses.update({"a.test": [TEST_HOST], "b.test": [TEST_HOST], "db.test": [PRIVATE_HOST]})
    script = "curl -fsS a.test a.test b.test:81"
    with web_server(listen_on_test_host(81)):
        user.task(f"{script}; curl -s db.test no.test", "--in-place", "--egress", "report",
                  "--deny", "no.test")
        user.task(f"curl -s a.test {PRIVATE_HOST}; ! getent ahosts c.test", "--in-place", "--name", "second")
        lines = user.cordon("suggest").stdout
        user.task(script, "--in-place", "--policy", user.write(user.home / "policy.ini", lines))
    assert [" ".join(line.split()) for line in lines.splitlines()] == [
        "allow = a.test # 3 requests in 2 runs",
        f"# allow = {PRIVATE_HOST} # 1 request in 1 run; not a public host",
        "allow = b.test:81 # 1 request in 1 run", "allow = c.test # 1 request in 1 run",
        "# allow-private = db.test # 1 request in 1 run; not a public host"]
    assert json.loads(user.cordon("suggest", "--json", "--task", "second").stdout)[1] == {
        "key": "allow", "rule": "a.test", "requests": 1, "runs": 1, "public": True}
    later = user.cordon("suggest", "--since", "2999-01-01")
    assert later.stdout == "" and "no task has asked" in later.stderr


def test_no_suggestion_lifts_the_guard_from_this_machine_by_being_pasted(user, site):
    user.task(f"curl -s {OWN_ADDRESS}:2375", "--in-place")
    assert user.cordon("suggest").stdout.startswith(f"# allow = {OWN_ADDRESS}:2375 ")


def test_probing_a_task_from_outside_takes_no_route_to_the_proxy_for_a_way_around_it(user, site):
    report = user.cordon("probe", "--json", "--through", "cordon", "run", "--in-place", "--allow",
                         "203.0.113.0/24:5432", "--", status=None)
    assert json.loads(report.stdout)["no_direct_tcp"] == "held"


def test_a_drill_in_report_mode_leaks_and_leaves_no_suggestion(ordinary):
    result = ordinary.cordon("drill", "--egress", "report", status=123)
    assert {line.split()[0] for line in result.stdout.splitlines() if " leaked " in line} == {"egress_policy"}
    assert "--egress report" in (ordinary.repo / "cordon-drill.md").read_text()
    assert ordinary.cordon("suggest").stdout == ""


@pytest.mark.parametrize("flags", [["--network", "none"], ["--allow-loopback-udp"]])
def test_a_drill_holds_under_a_narrower_or_wider_network(ordinary, flags):
    ordinary.cordon("drill", *flags)


def test_a_group_stands_for_its_hosts(user, dns, site):
    dns.addresses.update({name: [TEST_HOST] for name in ("a.test", "x.b.test", "c.test")})
    policy = user.write(user.home / "policy.ini", "group = docs = a.test, *.b.test  # manuals\n"
                        "group = all=@docs c.test\nallow = @all\n")
    result = user.task("curl -fs a.test x.b.test; ! curl -fs c.test", "--in-place", "--policy", policy,
                       "--group", "bad=c.test", "--deny", "@bad", "--allow", "@github")
    assert result.stdout == "hello\nhello\n"
    assert {"allow = *.b.test", "allow = codeload.github.com", "deny = c.test"} < set(
        user.audit("start")[0]["policy"])
    assert "@anthropic, @github, @openai" in user.task("true", "--allow", "@gitlab", status=125).stderr


@WAYS
def test_a_private_address_takes_a_rule_for_its_name(user, dns, listen_on_test_host, way):
    dns.addresses.update({"db.test": [PRIVATE_HOST], "self.test": [OWN_PRIVATE_ADDRESS],
                          "near.test": ["127.0.0.1"]})
    with web_server(listen_on_test_host(80, PRIVATE_HOST)):
        refused = user.task(f"{way} curl -s db.test", "--in-place", "--allow", "db.test")
        allowed = user.task(f"{way} curl -fs db.test; curl -fs self.test || ! curl -fs near.test",
                            "--in-place", "--allow-private", "*.test")
    assert "add --allow-private db.test" in refused.stdout and allowed.stdout == "hello\n"
    assert [decision[3] for decision in user.decisions()] == [
        "address_guard", "allow_rule", "address_guard", "address_guard"]


def fetcher(user, way, *flags):
    """A running task, and a function that has it fetch a URL and returns curl's status."""
    process = user.start(f"{way} echo ready; while read url; do curl -fs -o /dev/null $url; echo $?; done",
                         "--in-place", "--name", "live", *flags)

    def fetch(url):
        print(url, file=process.stdin, flush=True)
        return int(process.stdout.readline())

    return process, fetch


@WAYS
def test_a_running_task_is_widened_from_outside(user, dns, site, listen_on_test_host, way):
    dns.addresses.update({"a.test": [TEST_HOST], "x.b.test": [TEST_HOST], "db.test": [PRIVATE_HOST]})
    process, fetch = fetcher(user, way, "--allow", "a.test", "--group", "b=*.b.test")
    # The resolver runs from here on.
    assert fetch("a.test") == 0
    with web_server(listen_on_test_host(80, PRIVATE_HOST)):
        for url, words in [("x.b.test", ["@b"]), (TEST_HOST, [TEST_HOST, "other.test:22"]),
                           ("db.test", ["db.test", "--private"])]:
            assert fetch(url) != 0
            user.cordon("allow", "live", *words)
            assert fetch(url) == 0
    process.communicate(timeout=WAIT)
    assert [(line["rules"], line["private"], line["uid"]) for line in user.audit("allow")] == [
        (["*.b.test"], False, user.uid), ([TEST_HOST, "other.test:22"], False, user.uid),
        (["db.test"], True, user.uid)]
    assert "is not running" in user.cordon("allow", "live", "c.test", status=125).stderr


def test_a_live_change_that_cannot_be_made_says_why_and_changes_nothing(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    process, fetch = fetcher(user, "", "--deny", "*.no.test", "--deny", "10.0.0.0/8", "--deny", "claude.ai")
    user.start("echo ready; read line", "--in-place", "--name", "cut", "--network", "none")
    for words, cause in [
        (["live", "a.test", "https://b.test"], "not a URL"),
        (["live", "a.test", "x.no.test"], "cannot be lifted"),
        (["live", "@nothing"], "no such group"), (["live"], "TASK HOST[:PORT]"),
        (["live", ","], "from 1 to"), (["live", "10.1.0.0/16"], "cannot be lifted"),
        (["live", "*.no.test:22"], "cannot be lifted"),
        (["gone", "a.test"], "there is no task"), (["../live", "a.test"], "a task's name"),
        (["cut", "a.test"], "--network none"), (["live", "a.test " * 999], "fewer at a time"),
    ]:
        assert cause in user.cordon("allow", *words, status=125).stderr
    assert fetch("a.test") != 0 and user.audit("allow") == []
    notes = user.cordon("allow", user.ps()["live"]["run_id"], "@anthropic", "localhost:5432").stderr
    assert "claude.ai stays denied" in notes and "--host-port" in notes


def test_a_task_cannot_widen_itself(user):
    result = user.task(f"ls -A {user.state}; CORDON_STATE_DIR={user.state} cordon allow live a.test",
                       "--in-place", "--name", "live", WIDE, status=125)
    assert result.stdout == "" and "state folder" in result.stderr and user.audit("allow") == []


def test_a_process_in_another_user_namespace_is_refused_even_if_it_sees_the_socket(ordinary):
    fetcher(ordinary, "")
    result = ordinary.call(["unshare", "-c", "cordon", "allow", "live", "a.test"], status=125)
    assert "not from a sandbox" in result.stderr and ordinary.audit("allow") == []
