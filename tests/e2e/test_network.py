"""The network namespace, the packet filter and the proxy."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import WAIT, proxy_of
from isolation import OWN_ADDRESS, TEST_HOST
from servers import make_certificate, was_visited, web_server

ASK = """
import json, os, socket
def ask(request):
    with socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2]))) as s:
        s.sendall(request.encode("latin-1"))
        s.shutdown(socket.SHUT_WR)
        return s.makefile("rb").read().decode("latin-1")
"""


def ask(user, requests, *flags):
    """Sends raw requests to the proxy from inside, and returns the responses."""
    program = ASK + "print(json.dumps([ask(one) for one in json.loads(input())]))"
    return json.loads(user.python(program, *flags, feed=json.dumps(requests)).stdout)


def statuses(user, targets, *flags):
    responses = ask(user, [f"CONNECT {target} HTTP/1.1\r\n\r\n" for target in targets], *flags)
    return [int(response.split()[1]) for response in responses]


def test_an_allowed_name_is_reached_and_any_other_is_refused_with_the_flag(user, dns, site):
    dns.addresses.update({"a.test": [TEST_HOST], "b.test": [TEST_HOST]})
    result = user.task("curl -s http://a.test/x http://b.test/ http://b.test/ http://a.test:81/",
                       "--in-place", "--allow", "a.test")
    assert result.stdout.splitlines()[:2] == [
        "hello", "cordon: refused b.test:80 (not on the allowlist; add --allow b.test)"]
    assert result.stderr == ("cordon: refused b.test:80 (not on the allowlist; add --allow b.test), "
                             "a.test:81 (not on the allowlist; add --allow a.test:81)\n")
    assert user.decisions() == [("a.test", 80, "allow", "allow_rule")] + [
        (host, port, "deny", "not_on_allowlist")
        for host, port in [("b.test", 80), ("b.test", 80), ("a.test", 81)]]
    assert {line["run_id"] for line in user.audit("egress")} == {user.audit("exit")[0]["run_id"]}
    assert [path for _, path, _ in site.requests] == ["/x"] and set(dns.asked) == {"a.test"}


def test_https_passes_through_a_tunnel(user, dns, listen_on_test_host):
    tls = make_certificate(user, "a.test")
    dns.addresses["a.test"] = [TEST_HOST]
    with web_server(listen_on_test_host(443), tls):
        result = user.task("curl -sS --cacert certificate https://a.test/", "--in-place", "--allow",
                           "*.test")
    assert result.stdout == "hello\n"


@pytest.mark.parametrize("way", ["", "-H Transfer-Encoding:chunked", "--proxytunnel"])
def test_large_bodies_pass_both_ways_whole(user, local_site, way):
    user.task(f"head -c 20M /dev/urandom >/tmp/sent; curl -sS {way} -T /tmp/sent "
              f"http://a.test:{local_site.port}/ | cmp - /tmp/sent", "--in-place",
              "--allow", f"a.test:{local_site.port}", "--add-host", "a.test:127.0.0.1")


def test_many_connections_at_once_all_get_through(user, dns, site):
    dns.addresses.update({f"{n}.a.test": [TEST_HOST] for n in range(200)})
    result = user.task("curl -sSZ --parallel-max 200 --parallel-immediate 'http://[0-199].a.test/'",
                       "--in-place", "--allow", "*.a.test")
    assert result.stdout == "hello\n" * 200 and len(user.decisions()) == 200


def test_a_second_request_cannot_ride_on_the_first(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    [response] = ask(user, ["POST http://a.test/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi"
                            "GET http://b.test/smuggled HTTP/1.1\r\nHost: b.test\r\n\r\n"],
                     "--allow", "a.test")
    assert response.endswith("Connection: close\r\n\r\nhi")
    assert [(path, headers["Host"]) for _, path, headers in site.requests] == [("/", "a.test")]


def test_every_spelling_of_a_host_gets_one_verdict(user, dns, site):
    dns.addresses.update({name: [TEST_HOST] for name in ("x.a.test", "no.a.test", "xa.test")})
    spellings = ["3405803778", "0313.0.0161.2", "0xcb.0.0x71.2", "[::ffff:cb00:7102]", TEST_HOST]
    verdicts = {"X.A.Test": 200, "x.a.test.": 200, "NO.a.test.": 403, "xa.test": 403, "a.test": 403,
                "[x.a.test]": 400, **{spelling: 200 for spelling in spellings}}
    assert statuses(user, [f"{host}:80" for host in verdicts], "--allow", "*.a.test", "--deny",
                    "no.a.test", "--allow", TEST_HOST) == list(verdicts.values())
    assert statuses(user, [f"{host}:80" for host in [*spellings, "x.a.test"]], "--allow", "0.0.0.0/0",
                    "--allow", "x.a.test", "--deny", TEST_HOST) == [403] * 6
    assert {host for host, *_ in user.decisions()[-6:-1]} == {TEST_HOST}


def test_a_malformed_name_is_refused_before_any_look_up(user, dns):
    names = [f"x{part}.a.test" for part in ("\0", "\r", "\n", "%2e", "\033[2J", "\xff", '"\\')]
    names.append("x." * 130 + "a.test")
    assert statuses(user, [f"{name}:443" for name in names], "--allow", "*.a.test") == [400] * 8
    assert dns.asked == [] and [line[2] for line in user.decisions()] == ["deny"] * 8
    result = user.python(ASK + "ask('CONNECT \\033[2J:1 HTTP/1.1\\n\\n')")
    assert "\\x1b[2J" in result.stderr and "\033" not in result.stderr


def test_an_endless_head_is_refused(user):
    [response] = ask(user, ["GET http://a.test/ HTTP/1.1\r\n" + "A: b\r\n" * 20000])
    assert response.startswith("HTTP/1.1 400") and "over 64 KiB" in response


@pytest.mark.parametrize("text", [None, "", "# allow = a.test\n; nothing\n"])
def test_an_empty_allowlist_allows_nothing(user, dns, site, text):
    dns.addresses["a.test"] = [TEST_HOST]
    flags = [] if text is None else ["--policy", user.write(user.home / "policy.ini", text)]
    assert statuses(user, ["a.test:80", f"{TEST_HOST}:80", "pinned.test:80"], *flags,
                    "--add-host", f"pinned.test:{TEST_HOST}") == [403] * 3
    assert dns.asked == []


def test_a_policy_file_allows_and_a_malformed_one_stops_the_launch(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    policy = user.write(user.home / "policy.ini", "allow = a.test\n")
    assert statuses(user, ["a.test:80"], "--policy", policy) == [200]
    user.write(policy, "allow = a.test\n\nallow = a.*.test\n")
    assert f"{policy}:3: allow:" in user.task("true", "--policy", policy, status=125).stderr


@pytest.mark.parametrize("address", ["127.0.0.1", OWN_ADDRESS])
def test_an_allowed_name_may_not_lead_to_a_guarded_address(user, dns, site, address):
    dns.addresses["a.test"] = [address]
    with web_server(socket.create_server((address, 0))) as inner:
        target = f"a.test:{inner.port}"
        refused = user.task(f"curl -s {target}", "--in-place", "--allow", target)
        assert inner.requests == [] and user.decisions()[0][2:] == ("deny", "address_guard")
        for flag, value in (("--allow", f"{address}:{inner.port}"), ("--add-host", f"a.test:{address}")):
            assert f"{flag} {value}" in refused.stdout and f"{flag} {value}" in refused.stderr
            assert user.task(f"curl -s {target}", "--in-place", "--allow", target, flag, value
                             ).stdout == "hello\n"


def test_only_the_addresses_that_passed_the_guard_are_dialled(user, dns, site):
    dns.addresses["a.test"] = ["127.0.0.1", TEST_HOST]
    with socket.create_server(("127.0.0.1", 80)) as inner:
        assert user.task("curl -s a.test", "--in-place", "--allow", "a.test").stdout == "hello\n"
        assert not was_visited(inner)


def test_a_dead_address_is_passed_over_and_a_dead_host_explained(user, dns, local_site):
    target = f"a.test:{local_site.port}"
    result = user.task(f"curl -s {target} a.test b.test", "--in-place", "--allow", target, "--allow",
                       "*.test", "--add-host", "a.test:127.0.0.2", "--add-host", "a.test:127.0.0.1")
    assert result.stdout.splitlines() == [
        "hello", "cordon: a.test:80 is allowed, but cannot be reached: Connection refused",
        "cordon: b.test:80 is allowed, but cannot be resolved: Name or service not known"]


def test_there_is_no_way_out_but_the_proxy(user, site, local_site):
    result = user.python(f"""
import errno, socket
print(*[name for _, name in socket.if_nameindex() if name in ("lo", "near")])
for address in [("{TEST_HOST}", 80), ("127.0.0.1", {local_site.port})]:
    print(errno.errorcode[socket.socket().connect_ex(address)])
for family, address in [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")]:
    try:
        socket.socket(family, socket.SOCK_DGRAM).sendto(b"x", (address, 53))
    except OSError as error:
        print(errno.errorcode[error.errno])
own = socket.create_server(("127.0.0.1", 0))
socket.create_connection(own.getsockname())
""")
    assert result.stdout.split() == ["lo", "ENETUNREACH", "ECONNREFUSED", "EPERM", "EPERM"]


def test_the_hosts_resolver_sees_no_query_from_the_task(user, dns):
    path = Path("/run/nscd/socket")
    path.parent.mkdir(exist_ok=True)
    with socket.create_server(str(path), family=socket.AF_UNIX) as nscd:
        try:
            path.chmod(0o666)
            user.task("getent hosts secret.a.test", "--in-place", "--allow", "b.test", status=2)
            assert not was_visited(nscd) and dns.asked == []
            # The same look-up outside does arrive there.
            outside = user.popen(["getent", "hosts", "secret.a.test"], stdout=subprocess.DEVNULL)
            nscd.settimeout(WAIT)
            nscd.accept()[0].close()
            outside.kill()
        finally:
            path.unlink()


def test_the_proxy_is_confined_and_its_death_is_reported(user):
    process = user.start("echo ready; read line; curl -s a.test; echo $?; curl -s --noproxy '*' a.test; "
                         "echo $?", "--in-place", "--allow", "a.test")
    proxy = proxy_of(process)
    status = Path(f"/proc/{proxy}/status").read_text()
    assert "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status
    assert "Uid:\t0\t" not in status
    os.kill(proxy, signal.SIGKILL)
    assert "lost its network" in process.stderr.readline()
    assert process.communicate("\n", timeout=WAIT)[0] == "7\n7\n"
