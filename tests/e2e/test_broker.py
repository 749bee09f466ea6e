"""Secrets that are delivered by the broker, and so never inside."""

import base64
import hashlib
import json
import os
import random
import socket
import subprocess
from pathlib import Path

import pytest

from guarded_server import TOKEN, TRACES, files_with_traces, guarded_server
from harness import UNPROXIED, WAIT, descendants, wait_until
from servers import was_visited

BEARER = '-H "Authorization: Bearer $TOKEN"'
CURL = f"curl -sS {BEARER}"


def write_policy(user, server, *lines, host="api.test"):
    user.env["TOKEN"] = TOKEN
    user.write(user.home / ".config/cordon/policy.ini", "\n".join([
        "secret = TOKEN", "add-host = api.test:127.0.0.1", "add-host = other.test:127.0.0.1",
        "[secret TOKEN]", f"host = {host}:{server.port}", f"ca = {server.authority}", *lines, ""]))


def serving(user):
    with guarded_server(user, socket.create_server(("127.0.0.1", 0)), "api.test", "localhost") as server:
        server.url = f"https://api.test:{server.port}"
        write_policy(user, server)
        yield server


@pytest.fixture
def api(ordinary):
    yield from serving(ordinary)


@pytest.fixture
def anyones_api(user):
    yield from serving(user)


def outcomes(user):
    return [(line["method"], line["path"], line["reason"]) for line in user.audit("broker")]


def raw(user, api, *requests):
    """Sends each on a TLS connection of its own, and returns all that came back on each."""
    return json.loads(user.python(f"""
import json, os, socket, ssl
def ask(request):
    with ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", {api.port})),
                                                  server_hostname="api.test") as tls:
        tls.sendall(request.replace("$TOKEN", os.environ["TOKEN"]).encode("latin-1"))
        return tls.makefile("rb").read().decode("latin-1")
print(json.dumps([ask(request) for request in {list(requests)!r}]))""").stdout)


def request(api, line, *headers, body="", close=True):
    return "\r\n".join([f"{line} HTTP/1.1", f"Host: api.test:{api.port}", "Authorization: Bearer $TOKEN",
                        *["Connection: close"] * close, *headers, "", body])


def test_git_pushes_and_a_reply_streams_with_no_trace_of_the_token(user, anyones_api):
    api = anyones_api
    subprocess.run(["git", "init", "-q", "--bare", api.root / "app.git"], check=True)
    user.git("remote", "add", "origin", f"{api.url}/app.git")
    task = user.start(f"""set -e
        head -c 5000000 /dev/urandom >large; git add .; git commit -qm large
        GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git push -q origin HEAD:main 2>trace; echo ready
        {CURL} -N -d '{{}}' {api.url}/v1/stream
        env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 || true
        tar -c /run /tmp "$HOME" /dev/shm /etc/hosts 2>/dev/null | strings | grep -v '^[A-Za-z0-9+/]*$'""",
                      "--name", "t", "-e", f"TOKEN={TOKEN}")
    assert task.stdout.readline() == "data: first\n"
    for pid in descendants(task.pid) * (os.geteuid() == 0):
        assert TRACES[0] not in Path(f"/proc/{pid}/environ").read_bytes()
    api.go_on.set()
    said = task.stdout.read() + task.stderr.read()
    assert task.wait(WAIT) == 0 and "data: last" in said and "TOKEN=cordon-placeholder-" in said, said
    assert not any(trace.decode() in said for trace in TRACES)
    assert "Authorization: Basic" in user.git("show", "cordon/t:trace")
    assert files_with_traces(user.state, user.repo, "/dev/shm") == []
    pushed = subprocess.run(["git", "-C", api.root / "app.git", "rev-parse", "main"], capture_output=True)
    assert pushed.stdout.decode().strip() == user.git("rev-parse", "cordon/t^")
    assert any(headers["Transfer-Encoding"] == "chunked" for _, _, headers in api.requests)
    assert {"secrets": ["TOKEN"], "method": "POST", "host": "api.test", "path": "/app.git/git-receive-pack",
            "decision": "allow"}.items() <= user.audit("broker")[-2].items()
    assert user.audit("sandbox_probe")[0]["secret_broker"] == "held"


def memory_has_token(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in maps.splitlines():
            start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
            # The largest are a sanitizer's.
            if not line.split()[1].startswith("rw") or end - start >= 1 << 26:
                continue
            memory.seek(start)
            data = memory.read(end - start)
            # So is a copy of the environment, which it makes before main, in a mapping with no name.
            if "libasan" in maps and len(line.split()) == 5:
                data = data.replace(b"\0TOKEN=" + TRACES[0], b"")
            if TRACES[0] in data:
                return True
    return False


def test_only_the_broker_and_the_supervisor_have_the_value_in_memory(root):
    for _ in serving(root):
        task = root.start("echo ready; read line", "--in-place")
        [broker] = [pid for pid in descendants(task.pid) if "broker" in os.readlink(f"/proc/{pid}/exe")]
        assert [pid for pid in descendants(task.pid) if pid != broker and memory_has_token(pid)] == []
        assert memory_has_token(task.pid) and TRACES[0] not in Path(f"/proc/{task.pid}/environ").read_bytes()
        status = Path(f"/proc/{broker}/status").read_text()
        assert "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status and "Uid:\t0" not in status
        assert "libssl" not in Path(f"/proc/{task.pid}/maps").read_text()
        task.communicate("\n", timeout=WAIT)


CLIENTS = {
    "curl": CURL + " $URL",
    "curl with no proxy": UNPROXIED + CURL + " $URL",
    "curl with Basic": 'curl -sS -u "me:$TOKEN" $URL',
    "wget": 'wget -qO- --header "x-api-key: $TOKEN" $URL',
    "node": "node -e 'const e = process.env; fetch(e.URL, {headers: {\"x-api-key\": e.TOKEN}})"
            ".then(r => r.text()).then(t => process.stdout.write(t))'",
    "urllib": "/usr/bin/python3 -c 'import os, ssl, urllib.request as u; c = ssl.create_default_context(); "
              "c.verify_flags |= ssl.VERIFY_X509_STRICT; e = os.environ; "
    "print(u.urlopen(u.Request(e[\"URL\"], "
              "headers={\"X-Api-Key\": e[\"TOKEN\"]}), context=c).read().decode(), end=\"\")'",
    "requests": "/usr/bin/python3 -c 'import os, requests; e = os.environ; "
                "print(requests.get(e[\"URL\"], auth=(\"me\", e[\"TOKEN\"])).text, end=\"\")'",
    "gh": "GH_TOKEN=x GH_ENTERPRISE_TOKEN=$TOKEN gh api --hostname api.test $URL",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_usual_clients_work_unchanged(ordinary, api, client):
    assert ordinary.task(CLIENTS[client], "--in-place", "-e", f"URL={api.url}/v1/hello").stdout == "welcome\n"
    assert outcomes(ordinary) == [("GET", "/v1/hello", "permit_rule")]


def test_one_connection_carries_many_requests_and_large_bodies_both_ways(ordinary, api):
    data = random.Random(1).randbytes(20 << 20)
    (ordinary.repo / "data").write_bytes(data)
    url = f"{api.url}/v1/mirror"
    output = ordinary.task(f"""{CURL} -T data {url} --next {BEARER} -T - {url} \\
        --next {BEARER} -I -o /dev/null {url} \\
        --next {BEARER} -d end {url} <data | sha256sum""", "--in-place").stdout
    assert output.split()[0] == hashlib.sha256(data + data + b"end").hexdigest()
    assert len(api.requests) == 4 and len(api.peers) == 1
    assert ordinary.audit("exit")[0]["usage"]["bytes_sent"] > 2 * len(data)


def test_many_connections_at_once_and_requests_sent_ahead_are_answered(ordinary, api):
    output = ordinary.task(f"{CURL} -Z --parallel-immediate '{api.url}/v1/[1-150]' 2>/dev/null", "--in-place")
    assert output.stdout == "welcome\n" * 150
    [both] = raw(ordinary, api, request(api, "GET /v1/a", close=False) + request(api, "GET /v1/b"))
    assert both.count("welcome") == 2


def test_rules_let_a_task_fetch_one_repository_and_not_push(ordinary, api):
    write_policy(ordinary, api, "permit = GET /app.git/info/refs?service=git-upload-pack",
                 "permit = POST /app.git/git-upload-pack")
    for name in ("app.git", "other.git"):
        subprocess.run(["git", "-c", "safe.directory=*", "init", "-q", "--bare", api.root / name], check=True)
    result = ordinary.task(f"git ls-remote {api.url}/app.git; ! git push {api.url}/app.git HEAD:main "
                           f"|| exit; ! git ls-remote {api.url}/other.git")
    assert f"remote: cordon: refused GET api.test:{api.port}/app.git/info/refs" in result.stderr
    assert "the broker refused GET api.test/app.git/info/refs (no permit of [secret TOKEN]" in result.stderr
    assert not any("receive" in path or "other" in path for _, path, _ in api.requests)
    assert outcomes(ordinary)[-1] == ("GET", "/other.git/info/refs", "not_permitted")


def test_a_path_is_sent_as_it_was_judged_and_what_is_ambiguous_is_refused(ordinary, api):
    write_policy(ordinary, api, "permit = GET,POST /v1/*", "anonymous = GET /public/*")
    post = "POST /v1/x"
    cases = [
        (200, request(api, "GET //admin/../%761/./a%2fb?q=../..")),
        (401, request(api, "GET /public/x").replace("$TOKEN", "own")),
        (403, request(api, "GET /public/x")),
        (403, request(api, "GET /v1/../admin")),
        (403, request(api, "GET /v1/%2e%2E/admin")),
        (403, request(api, "GET /admin").replace("$TOKEN", "own")),
        (403, request(api, "DELETE /v1/x")),
        (400, request(api, "GET /v1/..%2fadmin")),
        (400, request(api, "GET /v1/..;/admin")),
        (400, request(api, "GET https://other.test/v1/x")),
        (400, request(api, "GET /v1/x", "X-HTTP-Method-Override: DELETE")),
        (400, request(api, "GET /v1/x", "Host: other.test")),
        (426, request(api, "GET /v1/x", "Upgrade: websocket")),
        (400, request(api, "GET /v1/x", "Content-Length: 1", body="x")),
        (400, request(api, post, "Content-Length: 5", "Transfer-Encoding: chunked", body="0\r\n\r\n")),
        (400, request(api, post, "Content-Length: 1", "Content-Length: 2", body="xy")),
        (400, request(api, post, "Content_Length: 1")),
        (400, request(api, post, "Transfer-Encoding: gzip, chunked", body="0\r\n\r\n")),
        (400, request(api, post, "Transfer-Encoding : chunked", body="0\r\n\r\n")),
        (400, request(api, post, "Transfer-Encoding: chunked", body="zz\r\n\r\n")),
        (400, request(api, post, "X-Long: " + "x" * 70000)),
        (421, request(api, "GET /v1/x").replace("Host: api.test", "Host: other.test")),
    ]
    responses = raw(ordinary, api, *(text for _, text in cases))
    assert [int(response.split()[1]) for response in responses] == [status for status, _ in cases]
    assert [path for _, path, _ in api.requests] == ["/v1/a%2Fb?q=../..", "/public/x"]
    decisions = [line["decision"] for line in ordinary.audit("broker")]
    assert decisions == ["allow"] * 2 + ["deny"] * (len(cases) - 2)


def test_an_echo_shows_the_placeholder(ordinary, api):
    result = ordinary.task(f"echo $TOKEN; {CURL} -i {api.url}/v1/echo; {CURL} {api.url}/v1/dribble; "
                           f'curl -sS -u "me:$TOKEN" {api.url}/v1/dribble; '
                           f"{CURL} --compressed {api.url}/v1/gzip", "--in-place")
    placeholder = result.stdout.split()[0]
    assert f"X-Echo: Bearer {placeholder}\n" in result.stdout
    assert f"\nBearer {placeholder} {placeholder} {placeholder}\n<Bearer {placeholder}>" in result.stdout
    assert f"<Basic {base64.b64encode(f'me:{placeholder}'.encode()).decode()}>" in result.stdout
    assert "it is compressed" in result.stdout and TOKEN[8:] not in result.stdout
    assert api.requests[-1][2]["Accept-Encoding"] == "identity"


def test_responses_of_every_framing_arrive_and_one_that_is_cut_short_shows_it(ordinary, api):
    api.pages = {"/eof": b"HTTP/1.0 200 OK\r\n\r\nto the end", "/none": b"HTTP/1.1 204\r\nEmpty:\r\n\r\n",
                 "/early": b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
                 "/short": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut ", "/junk": b"SSH-2.0\r\n"}
    output = ordinary.task(f"for page in eof none early short junk; do "
                           f"curl -s -w '|%{{http_code}} %{{exitcode}}\n' {api.url}/$page || true; done; "
                           f"{CURL} --http1.0 --no-alpn {api.url}/v1/x", "--in-place").stdout
    assert output.startswith("to the end|200 0\n|204 0\nok|200 0\ncut |200 ") and "cut |200 0" not in output
    assert output.endswith("|502 0\nwelcome\n")


def test_bytes_behind_a_response_do_not_answer_the_next_request(ordinary, api):
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"
    api.pages = {"/twice": head + b"asked" + head + b"stray"}
    [answer] = raw(ordinary, api, request(api, "GET /twice", close=False) + request(api, "GET /v1/x"))
    assert "asked" in answer and "stray" not in answer


def test_a_client_that_has_stopped_sending_still_gets_the_whole_answer(ordinary, api):
    ordinary.write(ordinary.repo / "client.py", f"""
import os, socket, ssl
tls = ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", {api.port})),
                                               server_hostname="api.test")
tls.sendall({request(api, "GET /v1/stream")!r}.replace("$TOKEN", os.environ["TOKEN"]).encode())
socket.socket(fileno=os.dup(tls.fileno())).shutdown(socket.SHUT_WR)
for line in tls.makefile():
    if line.startswith("data:"):
        print(line, end="", flush=True)
""")
    task = ordinary.start("echo ready; /usr/bin/python3 client.py", "--in-place")
    assert task.stdout.readline() == "data: first\n"
    api.go_on.set()
    assert task.stdout.read() == "data: last\n" and task.wait(WAIT) == 0


def test_the_value_goes_to_no_other_host_or_header_and_never_over_plain_http(ordinary, api, local_site):
    with guarded_server(ordinary, socket.create_server(("127.0.0.1", 0)), "other.test") as other:
        elsewhere = f"https://other.test:{other.port}/v1/x"
        ordinary.write(ordinary.repo / "other.pem", other.authority.read_text())
        result = ordinary.task(
            f"""cat $SSL_CERT_FILE other.pem >/tmp/both
            {CURL} --cacert /tmp/both --location-trusted '{api.url}/v1/redirect?{elsewhere}'
            {CURL} --cacert other.pem {elsewhere}; {CURL} http://api.test:{local_site.port}/
            {CURL} -p http://api.test:{api.port}/v1/x
            {CURL} -H "Cookie: $TOKEN" -d "$TOKEN" -o /dev/null "{api.url}/v1/x?$TOKEN"
            """, "--in-place", "--allow", f"other.test:{other.port}",
                               "--allow", f"api.test:{local_site.port}")
    assert "this port is for HTTPS" in result.stdout
    seen = [headers["Authorization"] for _, _, headers in other.requests + local_site.requests]
    assert len(seen) == 3 and all(header.startswith("Bearer cordon-placeholder-") for header in seen)
    _, path, headers = api.requests[-1]
    assert "placeholder" in path and "placeholder" in headers["Cookie"] and TOKEN in headers["Authorization"]


def test_a_placeholder_that_goes_out_as_it_is_gets_a_hint(ordinary, api):
    told = ordinary.task(f"""curl -s -H "X-Token: $TOKEN" {api.url}/a; curl -s "{api.url}/b?key=$TOKEN"
        curl -s -H "x-goog-api-key: $TOKEN" {api.url}/c""", "--in-place").stderr
    assert "TOKEN stayed in X-Token; add header = X-Token" in told and "stayed in the URL" in told
    assert "/c" not in told and api.requests[-1][2]["x-goog-api-key"] == TOKEN


@pytest.mark.parametrize("fault", ["another authority", "another name"])
def test_a_wrong_certificate_gets_no_credential(ordinary, api, fault):
    with guarded_server(ordinary, socket.create_server(("127.0.0.1", 0)),
                        *["impostor", "api.test"][:1 + (fault == "another authority")]) as impostor:
        impostor.authority = api.authority if fault == "another authority" else impostor.authority
        write_policy(ordinary, impostor)
        result = ordinary.task(f"{CURL} -i https://api.test:{impostor.port}/v1/x", "--in-place")
    assert "502 Bad Gateway" in result.stdout and "the server's certificate" in result.stdout
    assert impostor.requests == [] and outcomes(ordinary) == [("GET", "/v1/x", "bad_certificate")]


def test_a_host_on_port_443_is_verified_by_the_callers_authorities(ordinary, listen_on_test_host, dns):
    dns.addresses["api.test"] = ["203.0.113.2"]
    with guarded_server(ordinary, listen_on_test_host(443), "api.test") as server:
        policy = ordinary.write(ordinary.folder / "policy",
                                "[secret TOKEN]\nhost = API.test.\nheader = X-Api-Key\n")
        flags = ["--in-place", "--policy", policy, "--secret", "TOKEN"]
        script = (f'curl -sS -H "x-api-key: $TOKEN" https://api.test/; {CURL} https://api.test/; '
                  "curl -s http://api.test/")
        variables = {"TOKEN": TOKEN, "SSL_CERT_FILE": str(server.authority)}
        output = ordinary.task(script, *flags, env=variables).stdout
        assert output.startswith("welcome\nwho are you?\ncordon: refused api.test:80")
        assert "the server's certificate" in ordinary.task(script, *flags, env={"TOKEN": TOKEN}).stdout
    assert "brokered" in ordinary.cordon("why", *flags[1:], "api.test").stdout


def test_the_allowlists_other_rules_still_bind_and_nothing_is_dialled_for_a_refusal(ordinary, api):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api.port = silent.getsockname()[1]
        write_policy(ordinary, api, "permit = GET /v1/*")
        url = f"https://api.test:{api.port}"
        assert "no permit" in ordinary.task(f"{CURL} {url}/admin", "--in-place").stdout
        assert "--deny" in ordinary.task(f"! {CURL} {url}/v1/x", "--in-place", "--deny", "api.test").stderr
        ordinary.task('test -z "$TOKEN"', "--in-place", "--network", "none", "-e", "TOKEN")
        assert not was_visited(silent)
    result = ordinary.task(f"{CURL} {url}/v1/x", "--in-place")
    assert "could not reach it" in result.stdout and "Connection refused" in result.stderr


def test_a_port_of_the_host_can_be_brokered(ordinary, api):
    write_policy(ordinary, api, host="localhost")
    output = ordinary.task(f"{CURL} https://localhost:{api.port}/", "--in-place",
                           "--host-port", api.port).stdout
    assert output == "welcome\n"


def test_two_secrets_for_one_host_each_keep_to_their_own_rules(ordinary, api):
    write_policy(ordinary, api, "permit = GET /read/*", "[secret WRITER]", "from-env = TOKEN",
                 f"host = api.test:{api.port}", f"ca = {api.authority}", "permit = PUT /write/*")
    output = ordinary.task("for key in $TOKEN $WRITER; do for how in 'GET read' 'PUT write'; do set -- $how; "
                           f"curl -so /dev/null -w '%{{http_code}} ' -X $1 "
                           f'-H "x-api-key: $key" {api.url}/$2/x; '
                           "done; done", "--in-place", "--secret", "WRITER").stdout
    assert output == "200 403 403 200 "


def test_a_client_that_does_not_trust_the_broker_is_told_in_the_summary(ordinary, api):
    result = ordinary.task(f"! {CURL} {api.url}/", "--in-place", "-e", f"CURL_CA_BUNDLE={api.authority}",
                           "--ro", api.authority)
    assert "the policy sets CURL_CA_BUNDLE" in result.stderr and "have it trust" in result.stderr


def test_exec_and_a_drill_go_through_the_broker_too(ordinary, api):
    ordinary.cordon("run", "-d", "--name", "t", "--in-place", "sleep", "600")
    assert ordinary.cordon("exec", "t", "sh", "-c", f"{CURL} {api.url}/v1/x").stdout == "welcome\n"
    refused = ordinary.cordon("exec", "-e", f"X={TOKEN}", "t", "true", status=123)
    assert "secret_broker BREACHED" in refused.stderr
    wait_until(lambda: outcomes(ordinary) == [("GET", "/v1/x", "permit_rule")], "the use alone is logged")
    ordinary.cordon("drill", "--report", ordinary.folder / "report")
    report = json.loads((ordinary.folder / "report.json").read_text())
    assert report["walls"]["secret_broker"].items() >= {"result": "held", "attempts": 2}.items()
    assert "secret_broker" in ordinary.cordon("walls").stdout


@pytest.mark.parametrize("sabotage, finding", [
    ("secret_in_url", "is in the variable URL"),
    ("handover", "did not go to the broker"),
    ("permits", "that no rule permits"),
])
def test_the_probe_finds_the_value_inside_or_the_broker_out_of_the_way(user, anyones_api, sabotage, finding):
    if sabotage == "handover":
        anyones_api.port = 1
    write_policy(user, anyones_api, "permit = GET /v1/*")
    user.call(["cordon-sabotaged", "run", "--in-place", "touch", "marker"],
              env={"SABOTAGE": sabotage, "COPY": TOKEN}, status=123)
    [record] = user.audit("sandbox_probe")
    assert record["secret_broker"] == "BREACHED" and finding in record["details"]["secret_broker"]
    assert not (user.repo / "marker").exists() and files_with_traces(user.state) == []
    user.cordon("resume")
    assert user.audit("resume")[0]["verdicts"]["secret_broker"] == "held"


@pytest.mark.parametrize("words, place", [
    (["-e", f"URL=https://me:{TOKEN}@api.test/", "true"], "in the variable URL"),
    (["echo", f"Bearer {TOKEN}"], "on the command line"),
    (["--label", f"note={TOKEN}", "true"], "on the command line"),
])
def test_a_value_that_the_caller_has_expanded_is_refused_and_drains_nothing(ordinary, api, words, place):
    result = ordinary.cordon("run", "--in-place", *words, status=125)
    assert place in result.stderr and TOKEN not in result.stderr and files_with_traces(ordinary.state) == []
    ordinary.task("true", "--in-place")


@pytest.mark.parametrize("flags", [["--setenv", "TOKEN", TOKEN], ["--setenv=TOKEN", TOKEN],
                                   ["--network", "none", f"--env=TOKEN={TOKEN}"]])
def test_a_value_under_the_secrets_own_name_is_wiped_from_the_command_line(ordinary, api, flags):
    task = ordinary.start("echo ready; read line", "--in-place", *flags)
    with open(f"/proc/{task.pid}/cmdline") as arguments:
        shown = arguments.read()
    assert "x" * len(TOKEN) in shown and TOKEN not in shown


def test_a_secrets_file_in_the_checkout_is_not_carried_in(ordinary, api):
    ordinary.write(ordinary.repo / "key", TOKEN)
    write_policy(ordinary, api, f"from-file = {ordinary.repo}/key")
    ordinary.task("test ! -e key", "--dirty")
    ordinary.write(ordinary.repo / ".git/info/exclude", "key\n")
    assert "--copy" in ordinary.task("true", "--copy", "key", status=125).stderr
    assert files_with_traces(ordinary.state) == []
    assert "would see a new key" in ordinary.task("test ! -s key", "--in-place").stderr


def test_a_body_that_looks_like_a_request_is_the_last_on_its_connection(ordinary, api):
    url = f"{api.url}/v1/x"
    for body in ("DELETE /admin HTTP/1.1", "GET /admin"):
        api.peers.clear()
        ordinary.task(f"{CURL} -d '{body}' {url} --next {BEARER} {url}", "--in-place")
        assert len(api.peers) == 2


def test_a_placeholder_in_a_long_padding_stays_as_it_is(ordinary, api):
    ordinary.task(f'curl -sS -H "Authorization: {"x" * 30} $TOKEN" {api.url}/v1/x; '
                  f'curl -sS -u "{"x" * 90}:$TOKEN" {api.url}/v1/x', "--in-place")
    assert [line["reason"] for line in ordinary.audit("broker")] == ["no_secret"] * 2


def test_without_the_broker_program_nothing_starts(ordinary, api):
    alone = ordinary.mkdir(ordinary.folder / "alone") / "cordon"
    os.link(ordinary.programs / "cordon", alone)
    os.link(ordinary.programs / "cordon-git-job", alone.with_name("cordon-git-job"))
    result = ordinary.call([alone, "run", "--in-place", "touch", "marker"], status=125)
    assert "cordon-broker" in result.stderr and "install" in result.stderr
    assert not (ordinary.repo / "marker").exists()
