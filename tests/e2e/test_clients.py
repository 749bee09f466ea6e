"""Real programs that know of no proxy, against real servers."""

import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import UNPROXIED
from isolation import MS_BIND, TEST_HOST
from servers import make_certificate, stream_server, web_server

JAVA = """
import java.net.URI;
import java.net.http.*;
class Fetch {
    public static void main(String[] urls) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(urls[0])).build();
        var response = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.print(response.body());
    }
}
"""
MUSL = r"""
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    struct addrinfo *found;
    char reply[999] = "";
    int fd = socket(AF_INET, SOCK_STREAM, 0), size = 0, got;
    if (getaddrinfo(words[1], words[2], NULL, &found) || connect(fd, found->ai_addr, found->ai_addrlen))
        return 1;
    write(fd, "GET / HTTP/1.0\r\n\r\n", 18);
    while ((got = read(fd, reply + size, sizeof reply - 1 - size)) > 0)
        size += got;
    return size == 0 || fputs(strstr(reply, "\r\n\r\n") + 4, stdout) < 0;
}
"""
NODE = "node -e 'fetch(process.argv[1]).then(r => r.text()).then(text => process.stdout.write(text))'"
PYTHON = ("/usr/bin/python3 -c 'import sys, urllib.request as r; "
          "sys.stdout.buffer.write(r.urlopen(sys.argv[1]).read())'")


@pytest.mark.parametrize("client", ["curl -fsS", NODE, PYTHON], ids=["curl", "node", "python"])
def test_a_client_reaches_an_allowed_name_and_no_other(user, dns, site, listen_on_test_host, client):
    tls = make_certificate(user, "x.a.test")
    dns.addresses.update({name: [TEST_HOST] for name in ("x.a.test", "b.test")})
    trust = {name: str(user.repo / "certificate") for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")}
    with web_server(listen_on_test_host(443), tls), web_server(listen_on_test_host(81)) as other:
        result = user.task(
            f"{UNPROXIED} {client} http://x.a.test/; {client} https://x.a.test/; "
            f"{client} http://b.test/ || echo refused; {client} http://x.a.test:81/ | grep . || echo refused",
            "--in-place", "--allow", "*.a.test", env=trust)
    assert result.stdout == "hello\nhello\nrefused\nrefused\n"
    assert user.decisions() == [
        ("x.a.test", 80, "allow", "allow_rule"), ("x.a.test", 443, "allow", "allow_rule"),
        ("b.test", 0, "deny", "not_on_allowlist"), ("x.a.test", 81, "deny", "not_on_allowlist")]
    assert ("refused b.test (not on the allowlist; add --allow b.test, with :PORT unless that is 80 or "
            "443), x.a.test:81 (not on the allowlist; add --allow x.a.test:81)\n") in result.stderr
    assert set(dns.asked) == {"x.a.test"} and other.requests == [] and "dropped" not in result.stderr


def test_java_reaches_an_allowed_name_and_no_other(ordinary, dns, site):
    ordinary.write(ordinary.repo / "Fetch.java", JAVA)
    dns.addresses["x.a.test"] = [TEST_HOST]
    result = ordinary.task("javac Fetch.java; java Fetch http://x.a.test/; ! java Fetch http://b.test/",
                           "--in-place", "--allow", "*.a.test")
    assert result.stdout == "hello\n" and set(dns.asked) == {"x.a.test"}
    assert [decision[:3] for decision in ordinary.decisions()] == [("x.a.test", 80, "allow"),
                                                                   ("b.test", 0, "deny")]


def test_a_static_musl_client_reaches_an_exact_name_and_fails_at_once_on_another(user, dns, site):
    user.write(user.repo / "fetch.c", MUSL)
    user.sh("musl-gcc -static -w -o fetch fetch.c")
    dns.addresses["a.test"] = [TEST_HOST]
    # Left to itself, musl would wait five seconds for an answer over UDP.
    result = user.task("./fetch a.test 80; ./fetch a.test 81 || timeout 4 ./fetch b.test 80 || echo $?",
                       "--in-place", "--allow", "a.test")
    assert result.stdout == "hello\n1\n" and site.requests[0][2]["Host"] == "a.test"


def test_nodes_own_resolver_gets_an_address_that_is_not_the_real_one(user, dns):
    script = ("const dns = require('dns').promises; dns.resolve4('x.a.test').then(console.log)"
              ".then(() => dns.resolveTxt('b.test')).catch(error => console.log(error.code))")
    result = user.cordon("run", "--in-place", "--allow", "*.a.test", "node", "-e", script)
    assert result.stdout == "[ '198.18.0.2' ]\nENOTFOUND\n" and dns.asked == []


def test_git_clones_over_https(user, dns, listen_on_test_host):
    tls = make_certificate(user, "a.test")
    user.sh("git clone -q --bare . ~/served && git -C ~/served update-server-info")
    dns.addresses["a.test"] = [TEST_HOST]
    with web_server(listen_on_test_host(443), tls) as server:
        server.pages = {f"/{path.relative_to(user.home)}": path.read_bytes()
                        for path in (user.home / "served").rglob("*") if path.is_file()}
        result = user.task(f"{UNPROXIED} git clone -q https://a.test/served /tmp/it; cat /tmp/it/file; "
                           "! git ls-remote https://b.test/served", "--allow", "a.test",
                           env={"GIT_SSL_CAINFO": str(user.repo / "certificate")})
    assert result.stdout == "one\n" and "Could not resolve host: b.test" in result.stderr


def test_git_clones_and_pushes_over_ssh(ordinary, dns, listen_on_test_host, mount):
    user = ordinary
    accounts = user.write(user.folder / "passwd", f"git:x:{user.uid}:{user.uid}::{user.home}:/bin/sh\n")
    mount(accounts, Path("/etc/passwd"), flags=MS_BIND)
    user.sh("ssh-keygen -qt ed25519 -N '' -f key; mkdir -m 700 ~/.ssh; cp key.pub ~/.ssh/authorized_keys; "
            "dropbearkey -t ed25519 -f ~/host-key; git clone -q --bare . ~/served")

    def serve(connection):
        user.popen(["/usr/sbin/dropbear", "-i", "-s", "-r", user.home / "host-key"], stdin=connection,
                   stdout=connection, stderr=subprocess.DEVNULL).wait()

    dns.addresses["a.test"] = [TEST_HOST]
    ssh = f"ssh -i {user.repo}/key -o StrictHostKeyChecking=no -o BatchMode=yes"
    with stream_server(listen_on_test_host(22), serve):
        user.task("git clone -q git@a.test:served /tmp/it; git -C /tmp/it push -q origin HEAD:pushed; "
                  "git ls-remote git@b.test:served || ! git ls-remote ssh://git@a.test:2222/served",
                  "--in-place", "--allow", "a.test:22", "-e", f"GIT_SSH_COMMAND={ssh}")
    assert user.git("-C", user.home / "served", "rev-parse", "pushed") == user.git("rev-parse", "HEAD")
    assert [decision[:3] for decision in user.decisions()] == [
        ("a.test", 22, "allow"), ("a.test", 22, "allow"), ("b.test", 0, "deny"), ("a.test", 2222, "deny")]


def test_psql_gets_through_its_handshake(ordinary, dns, listen_on_test_host):
    def turn_away(connection):
        """PostgreSQL's way to decline encryption, and then to refuse a user."""
        while len(connection.recv(4096)) == 8:
            connection.sendall(b"N")
        fields = b"SFATAL\0C28000\0Mthe server heard you\0\0"
        connection.sendall(b"E" + struct.pack(">I", 4 + len(fields)) + fields)
        connection.shutdown(socket.SHUT_WR)
        time.sleep(1)

    dns.addresses["db.test"] = [TEST_HOST]
    with stream_server(listen_on_test_host(5432), turn_away):
        result = ordinary.task("psql -h db.test", "--in-place", "--allow", "db.test:5432", status=2)
    assert "the server heard you" in result.stderr
