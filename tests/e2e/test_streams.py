"""What passes on a connection, by either way in: whole, unstalled, and under the allowed name."""

import hashlib
import json
import queue
import socket
from pathlib import Path

import pytest

from harness import UNPROXIED, WAIT, proxy_of, wait_until
from isolation import DEAD_HOSTS, TEST_HOST, TEST_HOST_V6
from servers import echo, make_certificate, stream_server, web_server

PRELUDE = """
import hashlib, json, os, socket, ssl, sys, threading, time
def direct(host, port):
    s = socket.create_connection((host, port))
    s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return s
def tunnel(host, port):
    s = direct("127.0.0.1", 61080)
    s.sendall(f"CONNECT {host}:{port} HTTP/1.1\\r\\n\\r\\n".encode())
    assert s.recv(39, socket.MSG_WAITALL).startswith(b"HTTP/1.1 200")
    return s
def rest(s):
    data = b""
    try:
        while more := s.recv(1 << 20):
            data += more
    except ConnectionResetError:
        data += b"<reset>"
    return data
def hello(name):
    context, out = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.MemoryBIO()
    context.check_hostname = False
    try:
        context.wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError:
        return out.read()
def say(s, pieces):
    try:
        for piece in pieces:
            s.sendall(piece)
            time.sleep(0.001)
        s.shutdown(socket.SHUT_WR)
    except OSError:
        return b"<reset>"
    return rest(s)
"""
WAYS = pytest.mark.parametrize("way", ["direct", "tunnel"])


def talk(user, way, serve, program, *flags, **options):
    """Runs the program, in which dial() connects to a server that a.test stands for."""
    with stream_server(socket.create_server(("127.0.0.1", 0)), serve) as port:
        return user.python(f"{PRELUDE}\ndial = lambda: {way}('a.test', {port})\n{program}", "--allow",
                           f"a.test:{port}", "--add-host", "a.test:127.0.0.1", *flags, **options)


def recorder():
    """A server that echoes, and a queue with all that each connection brought it."""
    heard = queue.Queue()

    def serve(connection):
        data = b""
        try:
            while more := connection.recv(1 << 16):
                data += more
            connection.sendall(data)
        finally:
            heard.put(data)

    return serve, lambda: heard.get(timeout=WAIT)


@WAYS
def test_a_server_may_speak_first_and_either_side_may_finish_first(user, way):
    got = queue.Queue()

    def serve(connection):
        connection.sendall(b"220 welcome\r\n")
        if connection.recv(1) == b"l":
            connection.shutdown(socket.SHUT_WR)
        digest = hashlib.sha256(connection.makefile("rb").read()).hexdigest()
        got.put(digest)
        connection.sendall(digest.encode() * 100000)

    result = talk(user, way, serve, """
for first in b"l", b"s":
    s, data = dial(), b"\\0" + os.urandom(30 << 20)
    assert s.recv(99) == b"220 welcome\\r\\n"
    s.sendall(first)
    assert first == b"s" or s.recv(1) == b""
    s.sendall(data)
    s.shutdown(socket.SHUT_WR)
    digest = hashlib.sha256(data).hexdigest()
    assert rest(s) == (digest.encode() * 100000 if first == b"s" else b"")
    print(digest, flush=True)
    time.sleep(0.2)
""")
    assert sorted(result.stdout.split()) == sorted(got.get(timeout=WAIT) for _ in range(2))


@WAYS
def test_other_protocols_are_not_held_back(user, way):
    talk(user, way, echo, r"""
for first in [b"ping", b"G", b"GET key\r\n", b"\n", b"SSH-2.0-x\r\n", b"\x16\1\0\0\1\0", b"A" * 99999]:
    s = dial()
    s.sendall(first)
    assert s.recv(len(first), socket.MSG_WAITALL) == first
""")


def test_streams_that_share_the_pipes_stay_apart_and_urgent_data_stalls_none(user):
    talk(user, "direct", echo, """
def check(number):
    s, data = dial(), bytes([number]) * (8 << 20)
    def send():
        s.sendall(b"\\0" + data)
        s.send(b"!", socket.MSG_OOB)
        s.sendall(data)
        s.shutdown(socket.SHUT_WR)
    threading.Thread(target=send).start()
    return rest(s) == b"\\0" + data + data
from concurrent.futures import ThreadPoolExecutor
assert all(ThreadPoolExecutor(12).map(check, range(12)))
""")


@WAYS
@pytest.mark.parametrize("cut", [
    "[data]", "[data[at:at + 7] for at in range(0, len(data), 7)]",
    "[data[:3] + bytes([0, len(data[at:at + 50])]) + data[at:at + 50] for at in range(5, len(data), 50)]",
], ids=["whole", "in-pieces", "in-records"])
def test_a_tls_hello_must_name_the_allowed_host(ordinary, way, cut):
    serve, heard = recorder()
    result = talk(ordinary, way, serve, f"""
for name in "A.test", "b.test", None:
    data = hello(name)
    pieces = {cut}
    assert say(dial(), pieces) == (b"".join(pieces) if name == "A.test" else b"\\x15\\3\\3\\0\\2\\2\\x31")
""", "--allow", "b.test")
    assert sorted(len(heard()) > 0 for _ in range(3)) == [False, False, True]
    assert [line["detail"] for line in ordinary.audit("egress") if line["reason"] == "name_mismatch"] == [
        "its TLS hello names b.test, not this host", "its TLS hello names nothing, not this host"]
    assert "its TLS hello names b.test, not this host" in result.stderr


def test_a_real_handshake_under_another_name_fails(user, dns, listen_on_test_host):
    tls = make_certificate(user, "a.test", "b.test")
    dns.addresses["a.test"] = [TEST_HOST]
    curl = "curl -sS --cacert certificate --connect-to ::a.test:"
    with web_server(listen_on_test_host(443), tls) as server:
        result = user.task(f"{curl} https://a.test/; {curl} https://b.test/ || echo $?; {UNPROXIED}"
                           f"{curl} https://b.test/ || echo $?", "--in-place", "--allow", "a.test")
    assert result.stdout == "hello\n35\n35\n" and len(server.requests) == 1


@WAYS
@pytest.mark.parametrize("request_", [
    "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n", "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
    "\r\nGET / HTTP/1.1\r\nHost: a.test\r\nhost: b.test\r\n\r\n", "GET\t/\thttp/1.1\nHost: b.test\n\n",
])
def test_a_plain_request_must_name_the_allowed_host(ordinary, way, request_):
    serve, heard = recorder()
    result = talk(ordinary, way, serve, f"""
data = {request_.encode()!r}
print(say(dial(), [data]).decode())
say(dial(), [data[at:at + 1] for at in range(len(data))])
""")
    assert result.stdout.startswith("HTTP/1.1 40") and "cordon: refused a.test:" in result.stdout
    assert all(b"Host" not in heard() for _ in range(2))
    assert [decision[2] for decision in ordinary.decisions()] == ["allow", "deny"] * 2


def test_each_request_on_a_connection_is_checked(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    result = user.python("""
import http.client
connection = http.client.HTTPConnection("a.test")
for host in "a.test", "A.test:80", "b.test":
    try:
        body = iter([b"GET / HTTP/1.1\\r\\nHost: body.test\\r\\n\\r\\n"])
        connection.request("POST", "/", body, {"Host": host})
        print(len(connection.getresponse().read()))
    except ConnectionError:
        print("cut")
""", "--allow", "a.test", "--allow", "b.test")
    assert result.stdout.split() == ["35", "35", "cut"]
    assert [headers["Host"] for _, _, headers in site.requests] == ["a.test", "A.test:80"]


def test_a_websocket_goes_on_after_its_upgrade(user):
    talk(user, "direct", echo, r"""
s = dial()
for data in b"GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\n\r\n", b"\x81\x82maskhi":
    s.sendall(data)
    assert s.recv(len(data), socket.MSG_WAITALL) == data
""")


@pytest.mark.parametrize("rule, host", [
    (TEST_HOST, TEST_HOST), ("203.0.113.77/24", TEST_HOST), (TEST_HOST_V6, f"[{TEST_HOST_V6}]")])
def test_an_allowed_address_is_reached_under_any_name_but_a_denied_one(user, listen_on_test_host, rule, host):
    with web_server(listen_on_test_host(80, host.strip("[]"))):
        result = user.task(f"{UNPROXIED} curl -sSg http://{host}/ -H Host:any.test --next -sSg "
                           f"http://{host}/ -H Host:no.test", "--in-place", "--allow", rule,
                           "--deny", "no.test")
    assert result.stdout == f"hello\ncordon: refused {host}:80 (by the rule --deny no.test)\n"


def test_a_denied_name_cannot_hide_behind_a_bad_port(user, site):
    user.task(f"{UNPROXIED} for port in '' 0 000080; do curl -s {TEST_HOST} -H Host:no.test:$port; done",
              "--in-place", "--allow", TEST_HOST, "--deny", "no.test")
    assert site.requests == [] and [decision[2] for decision in user.decisions()].count("deny") == 3


def test_a_refused_port_is_reset_once_the_client_has_spoken_or_has_waited_a_moment(user):
    user.python(PRELUDE + """
speaking, waiting = direct("a.test", 81), direct("a.test", 81)
speaking.sendall(b"hello")
assert rest(speaking) == rest(waiting) == b"<reset>"
""", "--allow", "a.test")
    assert user.decisions() == [("a.test", 81, "deny", "not_on_allowlist")] * 2


def test_port_0_is_no_port(user, dns):
    user.python(PRELUDE + "say(direct('a.test', 0), [b'x'])", "--allow", "a.test:25", status=None)
    assert user.decisions() == [("a.test", 0, "deny", "bad_request")] and dns.asked == []


def test_a_stream_that_ends_within_a_head_is_reported(user):
    result = talk(user, "direct", echo, 'assert say(dial(), [b"GET / HTTP/1.1\\r\\nHo"]) in b"<reset>"')
    assert "it ended within" in result.stderr


def test_a_client_that_leaves_a_full_connection_frees_the_server(user):
    ended = queue.Queue()

    def serve(connection):
        try:
            echo(connection)
        finally:
            ended.put(True)

    with stream_server(socket.create_server(("127.0.0.1", 0)), serve) as port:
        user.write(user.repo / "fill.py", f"""{PRELUDE}
with direct("localhost", {port}) as s:
    s.settimeout(0.3)
    try:
        while True:
            s.sendall(bytes(1 << 20))
    except TimeoutError:
        pass
""")
        user.start("/usr/bin/python3 fill.py; echo ready; read line", "--in-place", "--host-port", port)
        assert ended.get(timeout=WAIT)


def test_an_address_that_stands_for_no_name_leads_nowhere(user):
    result = user.task(f"{UNPROXIED} curl -s 198.18.9.9", "--in-place", "--allow", "a.test")
    assert "refused 198.18.9.9:80" in result.stdout


def test_the_task_may_listen_on_the_port_that_it_dials(user):
    talk(user, "direct", echo, """
own = socket.create_server(("0.0.0.0", dial().getpeername()[1]))
assert say(dial(), [b"far"]) == b"far"
socket.create_connection(("198.18.0.1", own.getsockname()[1]))
own.accept()
""")


@pytest.mark.parametrize("address", [TEST_HOST, TEST_HOST_V6])
def test_dead_addresses_cause_no_long_stall(ordinary, dns, listen_on_test_host, address):
    dns.addresses["a.test"] = [*DEAD_HOSTS, address]
    with web_server(listen_on_test_host(80, address)):
        # One after the other, at two seconds each, they would take longer.
        assert ordinary.task(f"{UNPROXIED} curl -sS -m 6 a.test", "--in-place", "--allow", "a.test",
                             *[f"--add-host=a.test:{one}" for one in dns.addresses["a.test"]]
                             ).stdout == "hello\n"
        dns.addresses["a.test"] = [DEAD_HOSTS[-1 if address == TEST_HOST else 0], address]
        assert ordinary.task("curl -sS a.test", "--in-place", "--allow", "a.test").stdout == "hello\n"


def test_a_host_that_cannot_be_reached_is_named_in_the_summary(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    result = user.python(PRELUDE + "say(direct('a.test', 22), [b'x'])", "--allow", "a.test:22", status=None)
    assert "allowed, but failed: a.test:22 (cannot be reached: Connection refused)" in result.stderr


def test_a_handshake_has_a_time_limit_and_a_quiet_stream_has_none(ordinary):
    with stream_server(socket.create_server(("127.0.0.1", 0)), echo) as port:
        ordinary.call(["cordon-sabotaged", "run", "--in-place", "--allow", f"hurry.test:{port}", "--add-host",
                       "hurry.test:127.0.0.1", "/usr/bin/python3", "-c", f"""{PRELUDE}
silent, quiet, halting = [direct("hurry.test", {port}) for _ in range(3)]
quiet.sendall(b"ping\\n")
halting.sendall(hello("hurry.test")[:40])
assert rest(direct("127.0.0.1", 61080)).startswith(b"HTTP/1.1 408")
assert rest(direct("127.0.0.1", 53)) == b"" and rest(halting) == b"<reset>"
time.sleep(1.5)
assert say(quiet, [b"pong"]) == b"ping\\npong" and say(silent, [b"pong"]) == b"pong"
"""], env={"SABOTAGE": "hurry"})
    assert [decision[3] for decision in ordinary.decisions()].count("timeout") == 2


def test_past_the_limit_a_connection_is_refused_at_once_and_the_others_go_on(ordinary):
    with stream_server(socket.create_server(("127.0.0.1", 0)), echo) as port:
        result = ordinary.call(["prlimit", "--nofile=256:256", "cordon", "run", "--in-place", "--host-port",
                                port, "/usr/bin/python3", "-c", f"""{PRELUDE}
held = [direct("localhost", {port}) for _ in range(96)]
for s in held:
    s.sendall(b"x")
    assert s.recv(1) == b"x"
print(rest(direct("127.0.0.1", 61080)).decode())
assert say(held[0], [b"still"]) == b"still"
"""])
    assert result.stdout.startswith("HTTP/1.1 503") and "too many connections open" in result.stderr


def test_two_thousand_connections_leave_no_descriptor_behind(ordinary):
    def descriptors():
        """The size of that folder is their number, for anybody to see, since Linux 6.2."""
        return Path(f"/proc/{proxy}/fd").stat().st_size or pytest.skip("this kernel does not tell")

    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        port = listener.getsockname()[1]
        ordinary.write(ordinary.repo / "hold.py", f"""{PRELUDE}
print("ready", flush=True)
input()
held = [direct("a.test", {port}) for _ in range(2000)]
input()
[s.close() for s in held]
input()
""")
        process = ordinary.start("ulimit -n 4096; exec /usr/bin/python3 hold.py", "--in-place", "--allow",
                                 f"a.test:{port}", "--add-host", "a.test:127.0.0.1")
        proxy = proxy_of(process)
        at_rest = descriptors()
        print(file=process.stdin, flush=True)
        wait_until(lambda: descriptors() >= at_rest + 3990, "all are open")
        print(file=process.stdin, flush=True)
    wait_until(lambda: descriptors() <= at_rest, "all are closed")
    process.communicate("\n", timeout=WAIT)
    assert sum(line.get("count", 1) for line in ordinary.audit("egress")) == 2000


def test_queries_that_are_no_names_are_refused_and_logged(user, dns):
    def query(*labels, kind=1):
        body = bytes([0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + b"".join(
            bytes([len(label)]) + label for label in labels) + bytes([0, 0, kind, 0, 1])
        return (len(body).to_bytes(2, "big") + body).hex()

    queries = [query(b"x.a", b"test"), query(b"\033[2J", b"a", b"test"), query(b"x" * 64, b"a", b"test"),
               query(b"2", b"0", b"18", b"198", b"in-addr", b"arpa", kind=12),
               query(b"x", b"a", b"test", kind=16), "ffff"]
    result = user.python(PRELUDE + """
for query in json.load(sys.stdin):
    response = say(direct("127.0.0.1", 53), [bytes.fromhex(query)])
    print("reset" if response == b"<reset>" else f"{response[5] & 15},{response[9]}")
""", "--allow", "*.a.test", feed=json.dumps(queries))
    assert result.stdout.split() == ["3,0", "3,0", "1,0", "3,0", "0,0", "reset"]
    assert [decision[3] for decision in user.decisions()] == ["bad_name"] * 2 + ["bad_request"] * 2
    assert dns.asked == [] and "\033" not in result.stderr


def test_without_tproxy_the_run_says_so_and_the_proxy_variables_still_work(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    result = user.call(["cordon-sabotaged", "run", "--in-place", "--allow", "a.test", "sh", "-c",
                        f"curl -s a.test; {UNPROXIED} curl -s a.test"], env={"SABOTAGE": "tproxy"}, status=7)
    assert result.stdout == "hello\n" and "modprobe nft_tproxy" in result.stderr


def test_closed_connections_do_not_use_up_the_ports_of_a_task(user):
    result = user.python("""
import socket
server = socket.create_server(("198.18.0.1", 0))
for _ in range(6000):
    socket.create_connection(server.getsockname()).close()
    server.accept()[0].close()
print(open("/proc/net/sockstat").read().split(" tw ")[1].split()[0])
""")
    assert int(result.stdout) <= 4096
