"""The recipes and their example policies, against servers that stand in for the vendors.

The servers live on the test host under the vendors' names, and check each request as its vendor
documents it. What they take exception to fails the test.
"""

import base64
import contextlib
import hashlib
import hmac
import json
import re
import secrets
import shutil
import subprocess
import time
import traceback
from urllib.parse import parse_qsl

import pytest

from harness import PROJECT
from isolation import TEST_HOST
from servers import Handler, make_certificate, web_server

INSTALLED = "/usr/local/share/cordon/recipes"
BUCKET = "example-bucket.s3.eu-west-1.amazonaws.com"
ROLE = "arn:aws:iam::123456789012:role/cordon-task"
VAULT = "--address https://vault.example.com:8200"
APP = "--app Iv23example --key ~/.keys/github-app.pem"
SCOPE = "--repository acme/widgets --permission contents=read"
# In a task: prints the status of a request.
STATUS = "status() { curl -s -o /dev/null -w '%{http_code}\\n' \"$@\"; }; "


class VendorHandler(Handler):
    def do_GET(self):
        vendor, self.body = self.server.vendor, self.read_body()
        vendor.requests.append(f"{self.command} {self.path}")
        try:
            status, reply, *headers = vendor.outage or vendor.answer(self)
        except Exception:
            vendor.objections.append(traceback.format_exc())
            status, reply, headers = 400, b"", []
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for header in [*headers, ("Content-Length", str(len(reply)))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_PUT = do_DELETE = do_GET


class Vendor:
    port = 443

    def __init__(self, user):
        self.user, self.outage = user, None
        self.requests, self.objections, self.asked_for, self.issued, self.live = [], [], [], [], set()

    def issue(self, prefix, asked_for):
        token = prefix + secrets.token_hex(18)
        self.asked_for.append(asked_for)
        self.issued.append(token)
        self.live.add(token)
        return token


def from_base64url(text):
    assert re.fullmatch(r"[\w-]+", text)
    return base64.urlsafe_b64decode(text + "==")


class GitHub(Vendor):
    names = ["github.com", "api.github.com", "github.example.com"]

    def check_jwt(self, jwt):
        header, claims, signature = jwt.split(".")
        (self.user.folder / "signature").write_bytes(from_base64url(signature))
        subprocess.run(["openssl", "dgst", "-sha256", "-prverify", self.user.home / ".keys/github-app.pem",
                        "-signature", self.user.folder / "signature"],
                       input=f"{header}.{claims}".encode(), check=True, capture_output=True)
        assert json.loads(from_base64url(header)) == {"alg": "RS256", "typ": "JWT"}
        claims = json.loads(from_base64url(claims))
        assert claims["iss"] == "Iv23example"
        assert claims["iat"] + 60 <= time.time() < claims["exp"] <= time.time() + 600

    def answer(self, request):
        if request.headers["Host"] == "github.com":
            return self.git(request)
        prefix = "/api/v3" if request.headers["Host"] == "github.example.com" else ""
        assert request.path.startswith(prefix) and request.headers["User-Agent"]
        line = f"{request.command} {request.path.removeprefix(prefix)}"
        bearer = re.sub("^(Bearer|token) ", "", request.headers["Authorization"])
        if "/installation" in line:
            assert request.headers["Authorization"].startswith("Bearer ")
            assert request.headers["Accept"] == "application/vnd.github+json"
            assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        if re.fullmatch("GET /repos/.*/installation", line):
            self.check_jwt(bearer)
            return (200, {"id": 42}) if "/acme/" in line else (404, {"message": "Not Found"})
        if line == "POST /app/installations/42/access_tokens":
            self.check_jwt(bearer)
            return 201, {"token": self.issue("ghs_", json.loads(request.body))}
        if bearer not in self.live:
            return 401, {"message": "Bad credentials"}
        if line == "DELETE /installation/token":
            self.live.remove(bearer)
            return 204, b""
        return 200, {}

    def git(self, request):
        if request.headers["Authorization"] not in [
                "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
                for token in self.live]:
            return 401, b"", ("WWW-Authenticate", 'Basic realm="GitHub"')
        path, _, query = request.path.partition("?")
        output = self.user.popen(["git", "http-backend"], stdin=subprocess.PIPE, env={
            "GIT_PROJECT_ROOT": str(self.user.folder / "hub"), "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "app", "REQUEST_METHOD": request.command, "PATH_INFO": path,
            "QUERY_STRING": query, "CONTENT_TYPE": request.headers["Content-Type"] or ""})
        output.stdin.buffer.write(request.body)
        output.stdin.close()
        head, _, body = output.stdout.buffer.read().partition(b"\r\n\r\n")
        return 200, body, *[line.split(": ", 1) for line in head.decode().split("\r\n")]


class Vault(Vendor):
    """Its refusals are worded as those of a real server."""
    names, port = ["vault.example.com"], 8200
    PARENT = "hvs.parent"
    DEAD = 403, {"errors": ["2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n"]}
    FORBIDDEN = 403, {"errors": ["1 error occurred:\n\t* permission denied\n\n"]}
    namespace, overruled = None, {}

    def answer(self, request):
        line, token = f"{request.command} {request.path}", request.headers["X-Vault-Token"]
        assert request.headers["X-Vault-Namespace"] == self.namespace
        if line.startswith("POST /v1/auth/token/create") and token == self.PARENT:
            asked = json.loads(request.body)
            return 200, {"auth": {
                "client_token": self.issue("hvs.", asked), "policies": ["default", *asked["policies"]],
                "lease_duration": int(asked["ttl"][:-1]), "token_type": "service", **self.overruled}}
        if token not in self.live:
            return self.DEAD
        if line == "POST /v1/auth/token/revoke-self":
            self.live.remove(token)
            return 204, b""
        return 200, {"data": {"data": {"password": "swordfish"}}}


class Aws(Vendor):
    names = ["sts.eu-west-1.amazonaws.com", BUCKET]
    SESSION_ID, SESSION_KEY = "ASIAEXAMPLESESSION00", "session/key+0"

    @staticmethod
    def check_signature(request, service, key_id, key):
        """Signature Version 4, of a request with no query."""
        signer, scope, names, signature = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
            request.headers["Authorization"]).groups()
        assert signer == key_id and scope.endswith(f"/eu-west-1/{service}/aws4_request")
        headers = [f"{name}:{request.headers[name]}" for name in names.split(";")]
        canonical = "\n".join([request.command, request.path, "", *headers, "", names,
                               hashlib.sha256(request.body).hexdigest()])
        text = "\n".join(["AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], scope,
                          hashlib.sha256(canonical.encode()).hexdigest()])
        digest = f"AWS4{key}".encode()
        for part in [*scope.split("/"), text]:
            digest = hmac.digest(digest, part.encode(), "sha256")
        assert digest.hex() == signature

    def answer(self, request):
        if request.headers["Host"] == BUCKET:
            self.check_signature(request, "s3", self.SESSION_ID, self.SESSION_KEY)
            assert request.headers["X-Amz-Security-Token"] in self.live
            return 200, b"contents\n"
        self.check_signature(request, "sts", "AKIAEXAMPLECALLER000", "callers-key")
        asked = dict(parse_qsl(request.body.decode()))
        assert (asked.pop("Action"), asked.pop("Version")) == ("AssumeRole", "2011-06-15")
        return 200, f"""<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
            <AssumeRoleResult><Credentials><AccessKeyId>{self.SESSION_ID}</AccessKeyId>
            <SecretAccessKey>{self.SESSION_KEY}</SecretAccessKey>
            <SessionToken>{self.issue("Fwo/+=", asked)}</SessionToken>
            <Expiration>2099-01-01T00:00:00Z</Expiration>
            </Credentials></AssumeRoleResult></AssumeRoleResponse>""".encode()


class Models(Vendor):
    names = ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"]

    def answer(self, request):
        key = request.headers["x-api-key"] or request.headers["x-goog-api-key"]
        shown = request.headers["Host"], key, request.headers["Authorization"]
        assert shown in [("api.anthropic.com", "sk-ant-real", None), (self.names[2], "AIza-real", None),
                         ("api.openai.com", None, "Bearer sk-real")]
        return 200, {}


@pytest.fixture
def caller(ordinary):
    """With a copy of the recipes, since the checkout may be out of this user's reach."""
    shutil.copytree(PROJECT / "packaging/recipes", ordinary.folder / "recipes")
    return ordinary


@pytest.fixture
def serve(caller, dns, listen_on_test_host):
    with contextlib.ExitStack() as stack:
        def start(kind):
            vendor = kind(caller)
            tls = make_certificate(caller, *kind.names)
            # A hook is given no variable that leads into the workspace.
            caller.env["SSL_CERT_FILE"] = str(shutil.copy(caller.repo / "certificate", caller.folder))
            dns.addresses.update({name: [TEST_HOST] for name in kind.names})
            server = stack.enter_context(web_server(listen_on_test_host(kind.port), tls))
            server.RequestHandlerClass, server.vendor = VendorHandler, vendor
            stack.callback(lambda: vendor.objections and pytest.fail("\n".join(vendor.objections)))
            return vendor

        yield start


@pytest.fixture(scope="module")
def app_key():
    return subprocess.run(["openssl", "genrsa", "2048"], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def github(caller, serve, app_key):
    caller.write(caller.home / ".keys/github-app.pem", app_key, 0o600)
    return serve(GitHub)


@pytest.fixture
def vault(caller, serve):
    caller.write(caller.home / ".vault-token", Vault.PARENT, 0o600)
    return serve(Vault)


@pytest.fixture
def aws(caller, serve):
    vendor = serve(Aws)
    caller.write(caller.home / ".aws/credentials", "[default]\naws_access_key_id = AKIAEXAMPLECALLER000\n"
                 "aws_secret_access_key = callers-key\n", 0o600)
    caller.env.update(AWS_CA_BUNDLE=caller.env["SSL_CERT_FILE"], AWS_EC2_METADATA_DISABLED="true")
    return vendor


def recipe(user, line, before="", **options):
    """Runs a recipe as cordon does."""
    return user.call(["sh", "-c", f"{before} {user.folder}/recipes/{line}"], cwd="/", **options)


def example(user, name, *changes):
    """The flags for an example policy, filled in as a user would."""
    text = (PROJECT / "packaging/recipes" / name).read_text().replace(INSTALLED, str(user.folder / "recipes"))
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
        assert count, pattern
    return "--policy", user.write(user.home / name, text)


def github_example(user, *changes):
    user.sh("git clone -q --bare . ../hub/acme/widgets.git")
    return *example(user, "github-app.ini", ("OWNER/REPO", "acme/widgets"), ("CLIENT_ID", "Iv23example"),
                    *changes), "--secret", "GH_TOKEN"


def run_id(user):
    [run] = {line["run_id"] for line in user.audit("egress")}
    return run


def test_github_example_reaches_one_repository_and_revokes_its_token(caller, github):
    result = caller.task(STATUS + """
        git clone -q https://github.com/acme/widgets /tmp/clone
        git push -q https://github.com/acme/widgets.git HEAD:refs/heads/pushed
        api() { status -X "$1" -H "Authorization: Bearer $GH_TOKEN" "https://api.github.com/repos/$2"; }
        api GET acme/widgets; api POST acme/widgets/pulls; api DELETE acme/widgets; api GET acme/widgets2
        status https://github.com/acme/other.git/info/refs
        api GET '../repositories/7/issues?page=2'; api POST ../repositories/7/issues
        env >&2""", *github_example(caller))
    assert result.stdout.split() == ["200", "200", "403", "403", "403", "200", "403"]
    assert caller.git("-C", "../hub/acme/widgets.git", "rev-parse", "pushed")
    assert github.asked_for == [
        {"repositories": ["widgets"], "permissions": {"contents": "write", "pull_requests": "write"}}]
    assert github.issued[0] not in result.stderr
    assert not github.live


def test_github_example_can_be_cut_down_to_fetching(caller, github):
    flags = github_example(caller, (r"^# To fetch only.*\n(permit.*\n){3}", ""), ("=write", "=read"),
                           ("^# anonymous", "anonymous"))
    result = caller.task(STATUS + """
        git clone -q https://github.com/acme/widgets.git /tmp/clone
        git push -q https://github.com/acme/widgets HEAD:refs/heads/pushed || echo refused
        status -X PUT -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/repos/acme/widgets/topics
        public='https://github.com/a/b/info/refs?service=git-upload-pack'
        status "$public"; status -u "x-access-token:$GH_TOKEN" "$public"
        """, *flags)
    assert result.stdout.split() == ["refused", "403", "401", "403"]
    assert set(github.asked_for[0]["permissions"].values()) == {"read"}


def test_github_app_serves_several_repositories_of_an_enterprise_server(caller, github):
    server = f"--api https://github.example.com/api/v3/ --ca {caller.env.pop('SSL_CERT_FILE')}"
    result = recipe(caller, f"github-app mint {APP} {SCOPE} --repository acme/b.js {server}",
                    env={"CORDON_LIFETIME": "14400"})
    assert result.stdout == github.issued[0] + "\n"
    assert "will expire after 3600 s" in result.stderr
    assert github.asked_for == [{"repositories": ["widgets", "b.js"], "permissions": {"contents": "read"}}]
    recipe(caller, f"github-app revoke {server}", feed=result.stdout)
    assert not github.live


def test_github_app_says_why_it_has_no_token(caller, github):
    for options, reason in [
            (f"{APP} --repository other/x --permission contents=read", "on other/x: HTTP 404: Not Found"),
            (f"{APP} {SCOPE} --key ~/.gitconfig", "cannot sign with"),
            (f"{APP} {SCOPE} --key ~/missing", "cannot read")]:
        result = recipe(caller, f"github-app mint {options}", status=1)
        assert reason in result.stderr and not result.stdout


def test_vault_example_reads_one_path_and_revokes_its_token(caller, vault):
    result = caller.task(STATUS + """
        ask() { status -X "$1" -H "X-Vault-Token: $VAULT_TOKEN" "$VAULT_ADDR/v1/$2"; }
        ask GET secret/data/myapp/db; ask GET secret/data/other; ask POST auth/token/create
        ask GET sys/internal/ui/mounts/secret; ask GET sys/internal/ui/mounts/secrets
        env >&2""", *example(caller, "vault.ini"), "--secret", "VAULT_TOKEN")
    assert result.stdout.split() == ["200", "403", "403", "200", "403"]
    assert vault.asked_for == [{
        "policies": ["myapp"], "type": "service", "ttl": "3600s", "explicit_max_ttl": "3600s",
        "renewable": False, "display_name": run_id(caller), "meta": {"cordon_run_id": run_id(caller)}}]
    assert vault.issued[0] not in result.stderr and Vault.PARENT not in result.stderr
    assert not vault.live


def test_vault_takes_the_parent_from_a_file_before_the_variable(caller, vault):
    mint, stale = f"vault mint {VAULT} --policy a", {"VAULT_TOKEN": "hvs.stale"}
    assert "invalid token" in recipe(caller, mint, env=stale, status=1).stderr
    recipe(caller, f"{mint} --token-file ~/.vault-token", env=stale)
    assert "more than one word" in recipe(caller, f"{mint} --token-file ~/.gitconfig", status=1).stderr
    (caller.home / ".vault-token").unlink()
    assert "no parent token" in recipe(caller, mint, status=1).stderr


def test_vault_uses_a_role_and_a_namespace(caller, vault):
    vault.namespace, vault.overruled = "team/a", {"lease_duration": 60}
    result = recipe(caller, f"vault mint {VAULT} --namespace team/a --role ci --policy a --policy b")
    assert "will expire after 60 s" in result.stderr
    recipe(caller, f"vault revoke {VAULT} --namespace team/a", feed=result.stdout)
    assert vault.requests == ["POST /v1/auth/token/create/ci", "POST /v1/auth/token/revoke-self"]
    assert vault.asked_for[0]["policies"] == ["a", "b"]


def test_vault_hands_out_no_token_that_it_could_not_revoke(caller, vault):
    vault.overruled = {"policies": ["a"]}
    result = recipe(caller, f"vault mint {VAULT} --policy a", status=1)
    assert "'default'" in result.stderr and not result.stdout


def test_vault_tells_a_dead_token_from_a_refused_one(caller, vault):
    for vault.outage, status in [(Vault.FORBIDDEN, 1), ((403, {"errors": ["permission denied"]}), 0)]:
        recipe(caller, f"vault revoke {VAULT}", feed="hvs.child", status=status)


@pytest.fixture(params=["github", "vault"])
def revocable(request):
    """A vendor, and the lines that mint and revoke there."""
    return request.getfixturevalue(request.param), *{
        "github": (f"github-app mint {APP} {SCOPE}", "github-app revoke"),
        "vault": (f"vault mint {VAULT} --policy a", f"vault revoke {VAULT}")}[request.param]


def test_revoke_succeeds_only_once_the_token_is_dead(caller, dns, revocable):
    vendor, mint, revoke = revocable
    token = recipe(caller, mint).stdout.strip()
    for vendor.outage in [(503, {"message": "busy"}), (403, f"<p>{token}</p>".encode()), (200, b""),
                          (307, b"", ("Location", "/elsewhere"))]:
        result = recipe(caller, revoke, feed=token, status=1)
        assert f"HTTP {vendor.outage[0]}" in result.stderr and token not in result.stderr
    vendor.outage = None
    assert recipe(caller, revoke, feed=token).stderr == ""
    assert not vendor.live
    assert "already" in recipe(caller, revoke, feed=token).stderr
    dns.addresses.clear()
    assert "no answer" in recipe(caller, revoke, feed=token, status=1).stderr


def test_revoke_without_a_token_asks_nobody(caller, revocable):
    vendor, _, revoke = revocable
    result = recipe(caller, revoke, before='env -i PATH="$PATH" HOME="$HOME"')
    assert "no token to revoke" in result.stderr
    assert not vendor.requests


def test_mint_prints_nothing_after_a_bad_answer(caller, revocable):
    vendor, mint, _ = revocable
    for vendor.outage in [(500, b""), (200, b""), (200, b"<html>"), (200, {"id": 42})]:
        assert recipe(caller, mint, status=1).stdout == ""
    vendor.outage = None
    del caller.env["SSL_CERT_FILE"]
    assert "certificate" in recipe(caller, mint, status=1).stderr


def test_no_secret_is_an_argument_or_goes_to_a_file(caller, revocable):
    vendor, mint, revoke = revocable
    caller.write(caller.home / ".curlrc", f"trace = {caller.home}/trace\n")
    strace = "strace -f --seccomp-bpf -qq -v -s 9999 -e trace=execve,openat"
    exported = dict.fromkeys(["token", "jwt", "body", "answer", "credential"], "")
    minted = recipe(caller, mint, before=strace, env=exported)
    calls = minted.stderr + recipe(caller, revoke, before=strace, env=exported, feed=minted.stdout).stderr
    assert '["curl"' in calls
    assert not re.search(rf"{vendor.issued[0]}|{Vault.PARENT}|eyJ[\w-]+\.eyJ", calls)
    assert not [line for line in calls.splitlines() if "O_CREAT" in line and "/dev/null" not in line]


def test_aws_example_gives_the_task_a_session_that_signs_requests(caller, aws):
    result = caller.task("""
        aws s3api get-object --bucket example-bucket --key notes /tmp/notes >/dev/null
        cat /tmp/notes "$AWS_SHARED_CREDENTIALS_FILE" """, *example(caller, "aws-sts.ini"),
                         "--secret", "AWS_SHARED_CREDENTIALS_FILE", "--env", "AWS_EC2_METADATA_DISABLED=true")
    assert result.stdout.splitlines() == [
        "contents", "[default]", f"aws_access_key_id = {Aws.SESSION_ID}",
        f"aws_secret_access_key = {Aws.SESSION_KEY}", f"aws_session_token = {aws.issued[0]}"]
    assert aws.asked_for == [{"RoleArn": ROLE, "RoleSessionName": run_id(caller), "DurationSeconds": "3600"}]


def test_aws_sts_passes_on_a_session_policy(caller, aws):
    policy = '{"Version": "2012-10-17", "Statement": []}'
    caller.write(caller.home / "a policy", policy)
    caller.sh("sed -i s/default/work/ ~/.aws/credentials")
    recipe(caller, f"aws-sts mint --role {ROLE} --region eu-west-1 --profile work --external-id ticket "
           "--policy ~/'a policy'", env={"CORDON_RUN_ID": "run-1f", "CORDON_LIFETIME": "1000"})
    assert aws.asked_for == [{"RoleArn": ROLE, "RoleSessionName": "run-1f", "DurationSeconds": "1000",
                              "Policy": policy, "ExternalId": "ticket"}]


def test_aws_sts_prints_nothing_when_it_is_refused(caller, aws):
    aws.outage = 403, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    result = recipe(caller, f"aws-sts mint --role {ROLE} --region eu-west-1", status=1)
    assert "AccessDenied" in result.stderr and not result.stdout


def test_aws_sts_asks_for_a_duration_that_sts_takes(caller):
    """The real program takes a good part of a second to start, so one that only listens stands in."""
    caller.write(caller.home / "bin/aws", '#!/bin/sh\necho "$*" >&2\necho ASIAEXAMPLESESSION00 a b\n', 0o755)
    for lifetime, options, seconds in [(1, "", 900), (14400, "", 3600), (14400, "--max-seconds 43200", 14400),
                                       (86400, "--max-seconds 43200", 43200)]:
        result = recipe(caller, f"aws-sts mint --role {ROLE} {options}",
                        before=f"PATH=~/bin:$PATH CORDON_LIFETIME={lifetime}")
        assert f"--duration-seconds {seconds} " in result.stderr
        assert ("will expire" in result.stderr) == (seconds < lifetime)


def test_model_keys_work_for_inference_only(caller, serve):
    models = serve(Models)
    caller.write(caller.home / ".keys/openai", "sk-real\n", 0o600)
    flags = example(caller, "model-key.ini", ("^# (from-file.*openai)", r"\1"))
    result = caller.task(STATUS + """
        anthropic() { status -X "$1" -H "x-api-key: $ANTHROPIC_API_KEY" "https://api.anthropic.com/v1/$2"; }
        openai() { status -X "$1" -H "Authorization: Bearer $OPENAI_API_KEY" "https://api.openai.com/v1/$2"; }
        anthropic POST 'messages?beta=true'; anthropic POST messages/count_tokens
        openai POST responses; openai POST chat/completions; openai GET models
        google() { status -X POST -H "x-goog-api-key: $GEMINI_API_KEY" "$GOOGLE/v1beta/$1"; }
        google 'models/gemini-2.5-flash:streamGenerateContent?alt=sse'
        OPENAI_API_KEY=$CODEX_API_KEY openai POST responses
        google files; anthropic POST files; anthropic POST messages/batches
        openai POST files; openai GET chat/completions; openai DELETE models/tuned
        env >&2""", *flags, "--secret", "ANTHROPIC_API_KEY", "--secret", "OPENAI_API_KEY",
                         "--secret", "CODEX_API_KEY", "--secret", "GEMINI_API_KEY",
                         "-e", f"GOOGLE=https://{Models.names[2]}",
                         env={"ANTHROPIC_API_KEY": "sk-ant-real", "GEMINI_API_KEY": "AIza-real"})
    assert result.stdout.split() == ["200"] * 7 + ["403"] * 6
    assert len(models.requests) == 7
    assert "sk-ant-real" not in result.stderr and "sk-real" not in result.stderr


def test_bad_arguments_are_refused_with_the_usage(caller, dns):
    for line, reason in [
            ("github-app", "one of: mint revoke"),
            ("github-app 'mint revoke'", "no action"),
            ("github-app mint --app", "--app needs a value"),
            ("github-app mint --colour red", "no option --colour"),
            (f"github-app mint {SCOPE}", "needs --app"),
            (f"github-app mint {APP} --repository a/b", "needs --permission"),
            (f"github-app mint {APP} --permission contents=read", "needs --repository"),
            ("github-app mint --repository widgets", "OWNER/NAME"),
            ("github-app mint --repository a/b --repository c/d", "cannot cover a and c"),
            ("github-app mint --permission contents", "NAME=read"),
            ("github-app mint --app '1\n\"'", "a client ID"),
            ("github-app revoke --api http://github.example.com", "https://"),
            ("vault revoke", "needs --address"),
            (f"vault mint {VAULT}", "needs --policy"),
            (f"vault mint {VAULT} --policy ' '", "one name"),
            (f"vault mint {VAULT} --policy a --role ../create-orphan", "one name"),
            ("aws-sts revoke", "STS cannot end one session"),
            ("aws-sts mint", "needs --role"),
            ("aws-sts mint --role admin", "ACCOUNT:role/NAME"),
            ("aws-sts mint --max-seconds 1h", "a number of seconds"),
            ("aws-sts mint --max-seconds 43201", "from 900 to 43200")]:
        result = recipe(caller, line, status=2)
        assert reason in result.stderr and "Usage: " in result.stderr and not result.stdout, line
    assert not dns.asked
    assert recipe(caller, "vault --help").stdout.startswith("Usage: vault mint")
