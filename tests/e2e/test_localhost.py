"""Published ports, the host's ports, UDP on loopback, and no network at all."""

import socket
import subprocess
import urllib.request

import pytest

from harness import WAIT, wait_until
from isolation import OWN_ADDRESS, TEST_HOST
from servers import was_visited, web_server

UDP = """
import errno, socket
def send(address, listen=True):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    server, client = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
    server.bind(("", 0))
    client.connect((address, server.getsockname()[1]))
    if not listen:
        server.close()
    try:
        client.send(b"arrived")
        print((server if listen else client).recv(9).decode())
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def serve_inside(user, address, port, *flags):
    program = f"""
import http.server as h, socket
h.HTTPServer.address_family = socket.getaddrinfo('{address}', 0)[0][0]
server = h.HTTPServer(('{address}', {port}), h.SimpleHTTPRequestHandler)
print('ready', flush=True)
server.serve_forever()
"""
    return user.start(f'exec /usr/bin/python3 -c "{program}"', "--in-place", *flags)


def fetch(host):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{host}/file") as response:
        return response.read()


def is_closed(address, port):
    with socket.socket() as caller:
        return caller.connect_ex((address, port)) != 0


def stop(process):
    process.terminate()
    process.communicate(timeout=WAIT)


@pytest.mark.parametrize("address, port", [("127.0.0.1", 3000), ("::1", 3000), ("0.0.0.0", 80)])
def test_a_server_inside_is_reached_on_its_published_port_alone(user, site, address, port):
    process = serve_inside(user, address, port, "-p", f"8080:{port}", "--publish",
                           f"{OWN_ADDRESS}:8081:{port}/tcp")
    assert fetch("127.0.0.1:8080") == fetch("[::1]:8080") == fetch(f"{OWN_ADDRESS}:8081") == b"one\n"
    assert is_closed(OWN_ADDRESS, 8080) and is_closed("127.0.0.1", 8081) and is_closed("127.0.0.1", port)
    stop(process)
    assert is_closed("127.0.0.1", 8080) and user.decisions() == []


def test_knocking_at_a_published_port_before_its_server_is_up_does_no_harm(user):
    process = user.popen(["cordon", "run", "-p", "8080:3000", "-p", "8080:3000", "-p", "0.0.0.0:8081:3000",
                          "-p", "[::]:8081:3000", "--quiet", "cat"], stdin=subprocess.PIPE)
    # From the moment that it listens, which is before the checkout and the probes.
    wait_until(lambda: not is_closed("127.0.0.1", 8080), "the port listens")
    for _ in range(300):
        with pytest.raises(ConnectionResetError), socket.create_connection(("127.0.0.1", 8080)) as caller:
            caller.recv(1)
    assert process.communicate("", timeout=WAIT)[1] == "" and process.returncode == 0


def test_a_port_that_is_taken_stops_the_launch(user):
    with socket.create_server(("127.0.0.1", 8080)):
        result = user.task("touch marker", "-p", "8080:80", status=125)
    assert "publish: cannot listen on 127.0.0.1:8080: Address already in use" in result.stderr
    assert user.folders() == []


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_hosts_loopback_is_reached_port_by_port(user, local_site, address):
    family = socket.getaddrinfo(address, 0)[0][0]
    with web_server(socket.create_server((address, 0), family=family)) as granted:
        port = granted.port
        result = user.task(f"""
            curl -sSg localhost:{port} 127.0.0.1:{port} [::1]:{port}
            curl -sS --noproxy '' localhost:{port}
            curl -fs localhost:{local_site.port} || ! curl -fs --noproxy '' localhost:{local_site.port}
            """, "--in-place", "--host-port", port)
    assert result.stdout == "hello\n" * 4 and local_site.requests == []
    assert user.decisions() == [("localhost", port, "allow", "host_port")] * 4 + [
        ("localhost", local_site.port, "deny", "not_on_allowlist")]
    assert f"add --host-port {local_site.port}" in result.stderr


@pytest.mark.parametrize("rule", ["localhost", "127.0.0.0/8"])
def test_a_deny_rule_outweighs_a_host_port(user, local_site, rule):
    user.task(f"! curl -fs localhost:{local_site.port}", "--in-place", "--host-port", local_site.port,
              "--deny", rule)
    assert local_site.requests == [] and {decision[3] for decision in user.decisions()} == {"deny_rule"}


def test_udp_is_dropped_and_counted(user):
    result = user.python(UDP + "for to in '127.0.0.1', '::1', '198.18.0.2': send(to)", "--allow", "a.test")
    assert result.stdout.split() == ["EPERM"] * 3 and user.audit("exit")[0]["dropped_packets"] == 3
    assert "dropped 3 UDP or ICMP packets" in result.stderr and "--allow-loopback-udp" in result.stderr


def test_udp_can_be_allowed_on_the_tasks_own_loopback_and_no_further(user):
    result = user.python(UDP + f"""
for to in '127.0.0.1', '::1', '198.18.0.1', '198.18.0.2', '{TEST_HOST}': send(to)
for to in '127.0.0.1', '::1': send(to, listen=False)
""", "--allow-loopback-udp", "--allow", TEST_HOST)
    assert result.stdout.split() == ["arrived"] * 3 + ["EPERM"] * 2 + ["ECONNREFUSED"] * 2
    assert user.audit("exit")[0]["dropped_packets"] == 2
    assert {user.audit("sandbox_probe")[0][wall] for wall in ("no_udp", "no_dns", "no_icmp")} == {"held"}


def test_network_none_outweighs_every_other_option(user, dns, listen_on_test_host, local_site):
    dns.addresses["a.test"] = [TEST_HOST]
    with listen_on_test_host(80) as far:
        result = user.task(f"""
            env | grep -i _proxy || curl -s -x 127.0.0.1:61080 a.test || echo $?
            for to in a.test {TEST_HOST} localhost:{local_site.port}; do curl -s $to || echo $?; done
            """, "--in-place", "--allow", "a.test", "--allow", TEST_HOST, "--egress", "report",
                           "--host-port", local_site.port, "--network", "none")
        assert not was_visited(far)
    assert result.stdout.split() == ["7", "6", "7", "7"] and "have no effect" in result.stderr
    assert user.audit("sandbox_probe")[0]["egress_policy"] == "held" and dns.asked == []


def test_a_request_to_the_proxy_for_localhost_reaches_the_task_and_never_the_host(user):
    with socket.create_server(("127.0.0.1", 0)) as hosts:
        port = hosts.getsockname()[1]
        ask = f"curl -s --noproxy '' -o /dev/null -w '%{{http_code}} ' http://localhost:{port}/file"
        result = user.task(f"{ask}; busybox httpd -p {port}; {ask}; ! {ask} --proxytunnel", "--in-place")
        assert result.stdout.split() == ["403", "200", "000"] and not was_visited(hosts)
    assert {decision[2] for decision in user.decisions()} == {"deny"}
    assert user.audit("exit")[0]["usage"]["bytes_sent"] == 0
