"""The keys that a profile passes on, which go through the broker."""

import json
import socket

import pytest

from guarded_server import TOKEN, GuardedHandler, files_with_traces, guarded_server
from images import busybox
from isolation import MS_BIND, TEST_HOST
from servers import web_server

PLACEHOLDER = "cordon-placeholder-"
ASK = 'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" '
VENDORS = {"ANTHROPIC_API_KEY": "api.anthropic.com", "OPENAI_API_KEY": "api.openai.com",
           "GEMINI_API_KEY": "generativelanguage.googleapis.com", "OPENROUTER_API_KEY": "openrouter.ai"}


@pytest.fixture
def plain():
    """A model server with no TLS, on the host's loopback."""
    with web_server(socket.create_server(("127.0.0.1", 0))) as server:
        server.RequestHandlerClass, server.token, server.peers = GuardedHandler, TOKEN, set()
        yield server


def serving(user, listener, *names):
    user.env["ANTHROPIC_API_KEY"] = TOKEN
    with guarded_server(user, listener, *names) as server:
        # All that an agent on Node needs, behind a company's authority.
        user.env["NODE_EXTRA_CA_CERTS"] = str(server.authority)
        yield server


@pytest.fixture
def vendor(user, dns, listen_on_test_host):
    dns.addresses.update({host: [TEST_HOST] for host in VENDORS.values()})
    yield from serving(user, listen_on_test_host(443), *VENDORS.values())


@pytest.fixture
def gateway(ordinary):
    yield from serving(ordinary, socket.create_server(("127.0.0.1", 0)), "gateway.test")


def test_each_key_reaches_its_own_vendor_and_never_the_task(user, vendor):
    keys = {name: f"{TOKEN}-{name}" for name in VENDORS} | {"ANTHROPIC_API_KEY": TOKEN}
    result = user.task(f"""{ASK} https://api.anthropic.com/v1/echo
        curl -s -H "Authorization: Bearer $OPENAI_API_KEY" https://api.openai.com/v1/x
        curl -s -H "x-goog-api-key: $GEMINI_API_KEY" https://generativelanguage.googleapis.com/x
        curl -s "https://generativelanguage.googleapis.com/x?a=1&key=$GEMINI_API_KEY&alt=sse"
        curl -s -H "Authorization: Bearer $OPENAI_API_KEY" https://openrouter.ai/x
        curl -s -w '%{{http_code}}' -H 'Connection: Upgrade' -H 'Upgrade: websocket' \\
            https://api.openai.com/v1/x
        env >variables; cat variables /proc/[0-9]*/environ 2>&1 || true""",
                       "--profile", "aider", "--name", "t", env=keys)
    anthropic, openai, google, query, other = (headers for _, _, headers in vendor.requests)
    assert anthropic["x-api-key"] == TOKEN and openai["Authorization"] == f"Bearer {keys['OPENAI_API_KEY']}"
    assert google["x-goog-api-key"] == query["x-goog-api-key"] == keys["GEMINI_API_KEY"]
    assert vendor.requests[3][1] == "/x?a=1&alt=sse" and PLACEHOLDER in other["Authorization"]
    assert "WebSocket)\n426" in result.stdout and "WebSocket" not in result.stderr
    assert "OPENAI_API_KEY stayed in Authorization; it is not for this host" in result.stderr
    assert TOKEN[8:] not in result.stdout + result.stderr and not files_with_traces(user.state)
    assert user.audit("sandbox_probe")[0]["secret_broker"] == "held"
    shown = json.loads(user.cordon("policy", "--json", "--profile", "aider",
                                   env={name: "another-value-1234" for name in keys}).stdout)
    assert shown["policy_rev"] == user.audit("start")[0]["policy_rev"]
    assert {"key": "secret", "value": "OPENAI_API_KEY", "origin": "profile aider"} in shown["settings"]
    user.cordon("merge", "t")


def test_a_base_url_gets_the_key_below_its_path_once_its_host_is_allowed(ordinary, gateway):
    origin = f"https://gateway.test:{gateway.port}"
    ordinary.env["ANTHROPIC_BASE_URL"] = f"{origin}/team/a:b/"
    task = ordinary.start(f"""{ASK} $ANTHROPIC_BASE_URL 2>/dev/null || echo ready; read line
        {ASK} ${{ANTHROPIC_BASE_URL}}v1/messages; {ASK} {origin}/team/a:c/v1/messages
        curl -s {origin}/hello""",
                          "--profile", "claude", "--add-host", "gateway.test:127.0.0.1", "--name", "t")
    assert gateway.requests == []
    ordinary.cordon("allow", "t", f"gateway.test:{gateway.port}")
    ordinary.cordon("exec", "t", "true")
    welcome, refusal, anonymous = task.communicate("\n")[0].splitlines()
    assert (welcome, anonymous) == ("welcome", "who are you?") and "no permit" in refusal


def test_a_server_with_no_tls_gets_the_key_that_the_task_lacks(user, plain, dns, site):
    dns.addresses["gateway.test"] = [TEST_HOST]
    user.env.update(ANTHROPIC_API_KEY=TOKEN, ANTHROPIC_BASE_URL=f"http://127.0.0.1:{plain.port}")
    result = user.task(f"""{ASK} $ANTHROPIC_BASE_URL/v1/echo; {ASK} --noproxy '' $ANTHROPIC_BASE_URL/v1/x
        head -c 300000 /dev/zero | {ASK} --http2 --data-binary @- localhost:{plain.port}/v1/x | wc -c""",
                       "--profile", "claude", "--deny", "@anthropic", "--host-port", plain.port)
    assert result.stdout.startswith(f" {PLACEHOLDER}") and result.stdout.endswith("\nwelcome\n300000\n")
    for base in "http://gateway.test/v1", f"http://{TEST_HOST}":
        result = user.task(f"echo $ANTHROPIC_API_KEY; {ASK} -d body {base}/v1/x; "
                           f"{ASK} --noproxy '*' {base}/v1/x",
                           "--profile", "claude", "--allow", "gateway.test", "--allow", TEST_HOST,
                           env={"ANTHROPIC_BASE_URL": base})
        assert result.stdout.startswith(PLACEHOLDER) and result.stdout.endswith("\nbodyhello\n")
    assert [headers["x-api-key"] for _, _, headers in site.requests] == [TOKEN] * 4


def test_a_base_url_in_the_agents_options_counts_and_one_in_its_prompt_does_not(ordinary, plain):
    base = f"http://127.0.0.1:{plain.port}/v1"
    script = f'curl -s -H "Authorization: Bearer $OPENAI_API_KEY" {base}/x'
    for words, answer in [(["-c", f'model_providers.own={{base_url="{base}",name="own"}}'], "welcome\n"),
                          ([f"--openai-api-base={base}"], "welcome\n"),
                          ([f"openai_base_url={base}"], "who are you?\n")]:
        assert ordinary.cordon("run", "--profile", "codex", "--host-port", plain.port, "--", "sh", "-c",
                               script, *words, env={"OPENAI_API_KEY": TOKEN}).stdout == answer


@pytest.mark.parametrize("profile, key, path, text", [
    ("claude", "ANTHROPIC_API_KEY", ".claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "@"}}'),
    ("codex", "OPENAI_API_KEY", ".codex/config.toml",
     "[model_providers.own]\nbase_url = '@'\nenv_key = 'OPENAI_API_KEY'"),
    ("opencode", "DEEPSEEK_API_KEY", ".config/opencode/opencode.json",
     '{"provider": {"deepseek": {"options": {"baseURL": "@"}}}}')], ids=["claude", "codex", "opencode"])
def test_a_base_url_counts_in_the_users_settings_only(ordinary, plain, profile, key, path, text):
    def answer(*flags):
        return ordinary.task(f"""echo a >a; url=$(grep -o 'http://[^"]*' ~/{path})
                                 curl -sH "Authorization: Bearer ${key}" $url""",
                             "--profile", profile, "--host-port", plain.port, *flags, env={key: TOKEN})

    own = ordinary.write(ordinary.home / path,
                         text.replace("@", f"http://127.0.0.1:{plain.port}/v1/{'0a' * 16}"))
    assert answer("--name", "t").stdout == "welcome\n"
    own.rename(ordinary.repo / "settings")
    own.symlink_to(ordinary.repo / "settings")
    linked = answer("--resume", "t")
    assert linked.stdout == "who are you?\n" and "export it too" in linked.stderr


def test_an_env_file_that_a_task_could_have_written_leads_no_key_anywhere(ordinary, plain):
    base = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{plain.port}"}
    ordinary.env["ANTHROPIC_API_KEY"] = TOKEN
    for folder, env, is_sent in [(ordinary.repo, {}, False), (ordinary.repo, base, True),
                                 (ordinary.home, {}, True)]:
        file = ordinary.write(folder / ".env", f"ANTHROPIC_BASE_URL={base['ANTHROPIC_BASE_URL']}\n")
        result = ordinary.task(f"{ASK} $ANTHROPIC_BASE_URL/v1/x", "--profile", "claude", "--env-file", file,
                               "--host-port", plain.port, env=env)
        assert (result.stdout == "welcome\n") == is_sent != ("export the variable" in result.stderr)


@pytest.mark.parametrize("profile, path, login", [
    ("codex", ".codex", {"auth_mode": "apikey", "OPENAI_API_KEY": TOKEN}),
    ("opencode", ".local/share/opencode", {"openai": {"type": "api", "key": TOKEN},
                                           "other": {"type": "oauth", "access": "a", "refresh": "r"}})])
def test_a_key_that_an_agent_was_logged_in_with_is_brokered_too(ordinary, plain, profile, path, login):
    ordinary.cordon("login", profile, "--", "sh", "-c", f"cat >~/{path}/auth.json", feed=json.dumps(login))
    ordinary.env["OPENAI_BASE_URL"] = base = f"http://127.0.0.1:{plain.port}"
    result = ordinary.task(f"""curl -sH "Authorization: Bearer $OPENAI_API_KEY" {base}/v1/x
        env | tee made; cat /proc/[0-9]*/environ /run/cordon/agents/*/login/* || true""",
                           "--profile", profile, "--host-port", plain.port, "--name", "t")
    assert result.stdout.startswith("welcome\n") and TOKEN not in result.stdout
    assert ordinary.cordon("run", "--resume", "t").stdout.startswith("welcome\n")
    assert not files_with_traces(ordinary.state / "tasks")
    ordinary.task('test -z "$OPENAI_API_KEY"', "--profile", profile, "-e", "OPENAI_API_KEY=")


def test_what_the_user_says_of_a_key_wins(ordinary):
    def key(*flags, value=TOKEN):
        return ordinary.task('printf %s "$ANTHROPIC_API_KEY"', "--in-place", "--profile", "claude", *flags,
                             env={"ANTHROPIC_API_KEY": value})

    own = ordinary.write(ordinary.folder / "own.ini", "[secret ANTHROPIC_API_KEY]\ndeliver = env\n")
    assert key("--policy", own).stdout == key(value="another-key-1234").stdout != ""
    assert key().stdout.startswith(PLACEHOLDER)
    assert key("-e", "ANTHROPIC_API_KEY=").stdout == ""
    assert key("-e", "ANTHROPIC_API_KEY").stdout == TOKEN
    assert key("--policy", own, "--secret", "ANTHROPIC_API_KEY").stdout == TOKEN
    assert key("--network", "none").stdout == "no-network"
    assert "is in the variable COPY" in key("-e", f"COPY={TOKEN}").stderr
    garbled = key(value="two\nlines of it")
    assert garbled.stdout == "" and "not one line" in garbled.stderr


def test_a_key_in_the_command_is_brokered_too_and_not_logged(ordinary, plain):
    base = f"http://127.0.0.1:{plain.port}"
    ordinary.env.update(ANTHROPIC_API_KEY=TOKEN, ANTHROPIC_BASE_URL=base)
    result = ordinary.task(f"echo {TOKEN} | tee made; curl -sH 'x-api-key: {TOKEN}' {base}/v1/x",
                           "--profile", "claude", "--host-port", plain.port, "--name", "t")
    assert ordinary.cordon("run", "--resume", "t").stdout == result.stdout
    assert result.stdout.startswith(PLACEHOLDER) and result.stdout.endswith("\nwelcome\n")
    assert "on the command line" not in result.stderr and not files_with_traces(ordinary.state)


def test_a_profiles_key_gets_no_further_than_a_secret_of_that_host(ordinary, gateway):
    origin = f"https://gateway.test:{gateway.port}"
    own = ordinary.write(ordinary.folder / "own.ini", f"""[secret OWN]
        host = gateway.test:{gateway.port}\nca = {gateway.authority}\npermit = GET /v1/*\n""")
    result = ordinary.task(f"{ASK} {origin}/v1/x; {ASK} {origin}/admin; curl -s {origin}/admin",
                           "--policy", own, "--secret", "OWN", "--profile", "claude",
                           "--add-host", "gateway.test:127.0.0.1",
                           env={"OWN": "a-token-of-its-own", "ANTHROPIC_BASE_URL": origin})
    assert result.stdout.startswith("welcome\n") and result.stdout.count("no permit") == 2


def test_a_dummy_key_stays_a_word_like_any_other(ordinary, plain):
    plain.token = "ollama"
    result = ordinary.task(f"{ASK} -d 'use ollama' $ANTHROPIC_BASE_URL/v1/x", "--profile", "claude",
                           "--host-port", plain.port,
                           env={"ANTHROPIC_API_KEY": "ollama", "ANTHROPIC_MODEL": "ollama/small",
                                "ANTHROPIC_BASE_URL": f"http://localhost:{plain.port}"})
    assert result.stdout == "use ollama" and "ANTHROPIC" not in result.stderr


def test_the_users_own_authorities_count_on_both_sides_of_the_broker(ordinary, gateway):
    origin, authority = f"https://gateway.test:{gateway.port}", ordinary.env.pop("NODE_EXTRA_CA_CERTS")
    flags = ["--profile", "claude", "--add-host", "gateway.test:127.0.0.1", "--allow", origin[8:],
             "-e", f"ANTHROPIC_BASE_URL={origin}"]
    assert "NODE_EXTRA_CA_CERTS names who vouches" in ordinary.task(f"{ASK} {origin}/x", *flags).stdout
    result = ordinary.task(f"{ASK} {origin}/x; grep -c BEGIN $CURL_CA_BUNDLE", *flags,
                           "--ro", authority, "-e", f"CURL_CA_BUNDLE={authority}")
    assert result.stdout == "welcome\n2\n"
    (ordinary.repo / "link.pem").symlink_to(unseen := ordinary.home / "unseen.pem")
    ordinary.write(unseen, gateway.authority.read_text().replace("-\n", "-\nUNSEEN\n", 1))
    ordinary.task("! grep UNSEEN $CURL_CA_BUNDLE $PIP_CERT", "--profile", "claude", "--in-place",
                  "-e", f"CURL_CA_BUNDLE={unseen}", "-e", f"PIP_CERT={ordinary.repo}/link.pem")


def test_a_system_with_only_fedoras_bundle_has_its_authorities_trusted(ordinary, gateway, mount):
    origin, etc = f"https://gateway.test:{gateway.port}", ordinary.folder / "etc"
    ordinary.sh(f"mkdir {etc}; cd /etc; cp -L passwd group hosts resolv.conf nsswitch.conf {etc}")
    ordinary.write(etc / "pki/ca-trust/extracted/pem/tls-ca-bundle.pem", gateway.authority.read_text())
    mount(etc, "/etc", flags=MS_BIND)
    own = ordinary.write(ordinary.folder / "own.ini", f"[secret ANTHROPIC_API_KEY]\nhost = {origin[8:]}\n")
    result = ordinary.task(f"{ASK} {origin}/x; grep -c BEGIN $SSL_CERT_FILE", "--policy", own,
                           "--secret", "ANTHROPIC_API_KEY", "--add-host", "gateway.test:127.0.0.1")
    assert result.stdout == "welcome\n2\n"


def test_a_key_stops_no_image_or_dry_run_and_a_failure_points_to_it(ordinary, local_site):
    ordinary.env.update(ANTHROPIC_API_KEY=TOKEN, SSL_CERT_FILE="/missing", ANTHROPIC_BASE_URL="no URL")
    busybox().layout(ordinary.folder / "image")
    result = ordinary.task("echo $ANTHROPIC_API_KEY", "--profile", "claude",
                           "--image", ordinary.folder / "image")
    assert result.stdout.startswith(PLACEHOLDER)
    assert TOKEN not in ordinary.cordon("run", "--dry-run", "--profile", "claude").stdout
    assert "a profile's key" in ordinary.cordon("why", "--profile", "claude", "api.anthropic.com").stdout
    result = ordinary.task(f"{ASK} localhost:{local_site.port}; false", "--profile", "claude",
                           "--host-port", local_site.port, status=1)
    assert "hand the key in with -e ANTHROPIC_API_KEY" in result.stderr


def test_a_drain_under_a_profile_is_probed_again_with_the_broker_and_without_the_key(ordinary):
    data = ordinary.mkdir(ordinary.folder / "data")
    ordinary.task("true", "--profile", "claude", "--probe-path", data, "--rw", data, status=123,
                  env={"ANTHROPIC_API_KEY": TOKEN, "ANTHROPIC_BASE_URL": "http://localhost:4000/v1"})
    ordinary.cordon("resume", status=123)
    assert ordinary.audit("resume")[0]["verdicts"]["secret_broker"] == "held"
    assert not files_with_traces(ordinary.state)
