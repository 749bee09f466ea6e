"""A company's network: its proxy, with a password, and its certificate authority."""

import base64
import socket
import subprocess

import pytest

from harness import UNPROXIED, WAIT, snapshot, wait_until
from isolation import MS_BIND, PRIVATE_HOST, TEST_HOST
from servers import make_certificate, stream_server, web_server

PASSWORD = "s3cret-pw"
TOKEN = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
PROXY = f"http://ada:{PASSWORD}@proxy.test:3128"


@pytest.fixture
def company(ordinary, dns):
    """tinyproxy, which alone can resolve the names under outside.test. Yields its log."""
    folder = ordinary.mkdir(ordinary.folder / "company")
    ordinary.write(folder / "hosts", f"{TEST_HOST} a.outside.test no.outside.test\n")
    ordinary.write(folder / "conf", f'Listen 127.0.0.1\nPort 3128\nLogFile "{folder}/log"\nLogLevel Connect\n'
                   f"BasicAuth ada {PASSWORD}\nConnectPort 443\nConnectPort 25\nMaxClients 50\n")
    dns.addresses["proxy.test"] = ["127.0.0.1"]
    server = ordinary.popen(["unshare", "-rm", "sh", "-c",
                             "mount --bind hosts /etc/hosts; exec tinyproxy -d -c conf"],
                            cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", 3128)) == 0, "the proxy listens")
    yield (folder / "log").read_text
    server.kill()
    server.wait(WAIT)


@pytest.mark.parametrize("way", ["", UNPROXIED], ids=["proxied", "direct"])
def test_a_proxy_with_a_password_is_the_way_out(user, company, site, listen_on_test_host, way):
    tls = make_certificate(user, "a.outside.test")
    with web_server(listen_on_test_host(443), tls), \
            stream_server(listen_on_test_host(25), lambda peer: peer.sendall(b"220 first\n")):
        result = user.task(f"""{way}
            curl -sS -d sent http://a.outside.test/
            curl -sS --cacert certificate https://a.outside.test/
            bash -c 'cat </dev/tcp/a.outside.test/25'
            curl -fs no.outside.test || curl -fs https://b.test || curl -fs -X TRACE a.outside.test ||
                env; cat /proc/1/cmdline /etc/hosts
            """, "--in-place", "--allow", "*.outside.test", "--allow", "a.outside.test:25",
                           "--deny", "no.outside.test", env={"HTTPS_PROXY": PROXY})
    assert result.stdout.startswith("senthello\n220 first\n")
    assert [line.get("chained") for line in user.audit("egress")] == [True] * 3 + [None] * 3
    assert "CONNECT a.outside.test:443" in company() and "POST http://a.outside.test/" in company()
    assert not any(word in company() for word in ("no.outside", "b.test", "TRACE"))
    everything = repr([result, snapshot(user.state), [str(headers) for *_, headers in site.requests]])
    assert PASSWORD not in everything and TOKEN not in everything


def test_a_direct_request_to_the_proxy_keeps_to_its_host(user, company, site):
    result = user.task(f"{UNPROXIED} curl -s -H Host:no.outside.test a.outside.test", "--in-place", "--allow",
                       "*.outside.test", env={"HTTPS_PROXY": PROXY})
    assert "Host header names no.outside.test" in result.stdout and "outside" not in company()


def test_a_password_in_a_flag_or_a_policy_file_stays_outside_too(user, company, site):
    policy = user.write(user.folder / "policy.ini", f"upstream-proxy = {PROXY}\n")
    for flags in (["--upstream-proxy", PROXY], [f"--upstream-proxy={PROXY}"], ["--policy", policy]):
        shown = policy if policy in flags else ""
        result = user.task(f"curl -sS a.outside.test; cat /proc/1/cmdline {shown}", "--in-place",
                           "--allow", "a.outside.test", "--ro", user.folder, *flags,
                           env={"HTTPS_PROXY": "unused.test:1"})
        assert result.stdout.startswith("hello\n") and PASSWORD not in result.stdout
    assert "upstream-proxy = http://proxy.test:3128" in user.audit("start")[0]["policy"]
    misspelt = user.task("true", "--upstream-proxy", PROXY + "x", status=125)
    assert PASSWORD not in repr([misspelt.stderr, snapshot(user.state)])


def test_an_error_page_that_quotes_the_request_does_not_get_in(user):
    def quote(connection):
        request = connection.recv(4096)
        connection.sendall(b"HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\n%s" % (
            407 if b"CONNECT" in request else 503, len(request), request))

    with stream_server(socket.create_server(("127.0.0.1", 0)), quote) as port:
        result = user.task("curl -si a.test; ! curl -si https://a.test", "--in-place", "--allow", "a.test",
                           env={"https_proxy": f"ada:{PASSWORD}@127.0.0.1:{port}"})
    assert result.stdout.startswith("HTTP/1.1 503 No") and "HTTP/1.1 502" in result.stdout
    assert TOKEN not in result.stdout and "check the user and password" in result.stderr


@pytest.mark.parametrize("flags, variables", [
    ([], {"NO_PROXY": "<local>, other.test:1 .inside.test"}), ([], {"no_proxy": "*"}),
    (["--no-proxy", "inside.test"], {}), (["--upstream-proxy", "none"], {}),
    (["--add-host", f"a.inside.test:{TEST_HOST}"], {}),
])
def test_an_exempt_host_is_dialled_directly(user, dns, site, flags, variables):
    dns.addresses["a.inside.test"] = [TEST_HOST]
    assert user.task("curl -sS a.inside.test", "--in-place", "--allow", "a.inside.test", *flags,
                     env={"HTTPS_PROXY": "http://127.0.0.1:9", **variables}).stdout == "hello\n"


def test_the_guard_applies_behind_a_proxy_to_what_resolves_here(user, dns, company):
    dns.addresses["db.test"] = [TEST_HOST, PRIVATE_HOST]
    user.task(f"curl -s --noproxy '' db.test {PRIVATE_HOST} localhost:3128", "--in-place",
              "--egress", "report", env={"HTTPS_PROXY": PROXY})
    assert [decision[3] for decision in user.decisions()] == ["address_guard"] * 3 and "GET" not in company()


def test_names_that_get_no_answer_neither_stall_nor_switch_the_guard_off(ordinary, dns):
    dns.addresses["db.test"] = [PRIVATE_HOST]
    with stream_server(socket.create_server(("127.0.0.1", 0)),
                       lambda peer: peer.recv(999) and peer.sendall(b"HTTP/1.1 204 Fine\r\n\r\n")) as port:
        # This machine's resolver gives up after 3 s, and cordon's has fewer threads than 40.
        result = ordinary.task("""
            curl -sZ --parallel-immediate -w '%{http_code}\\n' http://[1-40].silent.test &
            sleep 0.3; curl -s db.test >&2; wait
            """, "--in-place", "--allow", "*.test", env={
                "https_proxy": f"127.0.0.1:{port}", "RES_OPTIONS": "timeout:3 attempts:1"})
    assert result.stdout == "204\n" * 40
    assert ("db.test", 80, "deny", "address_guard") in ordinary.decisions()


def test_a_websocket_gets_a_tunnel_and_http_proxy_alone_carries_none(user, dns, listen_on_test_host):
    asked = []

    def tunnel(peer):
        asked.append(peer.recv(999))
        peer.sendall(b"HTTP/1.1 200 Fine\r\n\r\n")
        asked.append(peer.recv(999))
        peer.sendall(b"HTTP/1.1 204 Fine\r\n\r\n")

    dns.addresses["a.test"] = [TEST_HOST]
    with stream_server(socket.create_server(("127.0.0.1", 0)), tunnel) as port, \
            web_server(listen_on_test_host(81)):
        user.task(f"{UNPROXIED} curl -sS -H Upgrade:websocket a.test", "--in-place", "--allow", "a.test",
                  env={"https_proxy": f"127.0.0.1:{port}", "http_proxy": "socks5://unusable.test"})
        user.task("curl -sSp a.test:81", "--in-place", "--allow", "a.test:81",
                  env={"http_proxy": f"127.0.0.1:{port}"})
    assert asked[0].startswith(b"CONNECT a.test:80 ") and b"Upgrade:websocket" in asked[1] and len(asked) == 2


def test_a_password_cannot_come_by_way_of_standard_input(user):
    with user.write(user.folder / "policy.ini", f"upstream-proxy = {PROXY}\n").open() as policy:
        result = user.task("cat", "--policy", "/dev/stdin", stdin=policy, status=125)
    assert "standard input" in result.stderr and PASSWORD not in result.stderr


def test_a_proxy_that_is_down_is_not_gone_around(user, dns, site):
    dns.addresses["a.test"] = [TEST_HOST]
    result = user.task("curl -s a.test", "--in-place", "--allow", "a.test",
                       env={"HTTPS_PROXY": "127.0.0.1:9"})
    assert "the upstream proxy cannot be reached" in result.stdout and site.requests == []


def test_a_proxy_of_another_kind_is_named_and_not_used(user):
    result = user.task("true", "--in-place", "--allow", "a.test",
                       env={"HTTPS_PROXY": f"socks5://ada:{PASSWORD}@proxy.test"})
    assert "HTTPS_PROXY: cordon can chain only to an http:// proxy" in result.stderr
    assert PASSWORD not in result.stderr


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_bundle_in_the_home_works_inside_without_the_key_beside_it(user, dns, listen_on_test_host,
                                                                     variable):
    tls = make_certificate(user, "a.test")
    user.sh("mkdir -m 700 ~/ca; cat ~/key certificate >~/ca/all.pem; cp ~/key ~/ca; "
            "ln -s all.pem ~/ca/$(openssl x509 -hash -noout -in certificate).0; rm certificate")
    dns.addresses["a.test"] = [TEST_HOST]
    place = user.home / "ca" if variable.endswith("DIR") else user.home / "ca/all.pem"
    with web_server(listen_on_test_host(443), tls):
        result = user.task(f"curl -sS https://a.test; ! grep -r PRIVATE ${variable}", "--allow", "a.test",
                           env={variable: str(place)})
    assert result.stdout == "hello\n"


def test_a_bundle_that_is_a_link_to_a_secret_brings_nothing_in(user):
    (user.repo / "ca.pem").symlink_to(user.write(user.home / ".ssh/key", "secret"))
    result = user.task("! printenv SSL_CERT_FILE", "--in-place", env={"SSL_CERT_FILE": "ca.pem"})
    assert "has no PEM certificate" in result.stderr


def test_a_bundle_in_sight_keeps_its_path_and_the_policy_has_the_last_word(user, mount):
    make_certificate(user, "a.test")
    mount(user.repo / "certificate", "/etc/shells", flags=MS_BIND)
    result = user.task("echo $SSL_CERT_FILE $PIP_CERT $DENO_CERT", "--in-place", "-e", "PIP_CERT=mine",
                       env={"SSL_CERT_FILE": "/etc/shells", "PIP_CERT": "certificate", "DENO_CERT": "file"})
    assert (result.stdout, result.stderr) == (f"/etc/shells mine {user.repo}/file\n", "")


def test_a_folder_of_certificates_has_one_limit_for_all_its_files(user):
    user.sh("mkdir ~/ca; truncate -s 15M ~/big; for n in $(seq 100); do ln -s ../big ~/ca/00000000.$n; done")
    result = user.task("grep VmHWM /proc/1/status", "--in-place", env={"SSL_CERT_DIR": f"{user.home}/ca"})
    assert "has no PEM certificate" in result.stderr and int(result.stdout.split()[1]) < 300_000
