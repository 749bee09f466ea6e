"""What `make install` writes. tests/package tries it in systems of its own, and in the shells."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import BUILD
from harness import PROJECT


def make(*words):
    """With the programs as they are built."""
    return subprocess.run(["make", "-s", f"BUILD={BUILD}", "-o", "all", "-o", BUILD / "describe", *words],
                          cwd=PROJECT, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def prefix(scratch):
    path = scratch / "100% a prefix"
    assert make("install", f"PREFIX={path}").returncode == 0
    return path


def complete(user, prefix, line):
    kind, *found = user.call([prefix / "share/cordon/complete", *line.split(" ")]).stdout.splitlines()
    return sorted(row.split("\t")[0] for row in found) if kind == "words" else kind


def test_the_man_page_and_the_completions_have_the_options_of_the_help(ordinary, prefix):
    page = re.sub(r"\\&|\\f.|\\(?=-)", "", (prefix / "share/man/man1/cordon.1").read_text())
    shared, *parts = re.split(r'^\.SS "cordon (.*)"$', page, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2]))
    commands = re.findall(r"^  ([a-z-]+(?: [a-z]+)?) ", ordinary.cordon("--help").stdout, re.MULTILINE)
    assert list(sections) == commands
    for command in set(commands) - {"docker"}:
        shown = ordinary.cordon(*command.split(), "-h").stdout
        flags = re.findall(r"^  ((?:-\w, )?--[\w-]+)", shown, re.MULTILINE)
        described = sections[command] + (shared if "--seccomp" in flags else "")
        assert set(flags) == set(re.findall(r"^\.TP\n((?:-\w, )?--[\w-]+)", described, re.MULTILINE))
        assert complete(ordinary, prefix, f"{command} -") == sorted(", ".join([*flags, "--help"]).split(", "))


def test_the_man_page_and_the_completions_have_dockers_commands_and_flags(ordinary, prefix):
    page = re.sub(r"\\&|\\f.|\\(?=[- ])", "", (prefix / "share/man/man1/cordon.1").read_text())
    entries = re.findall(r"^\.TP\ndocker (.*)\n((?:\[.*\n)*)", page, re.MULTILINE)
    usages = re.findall(r"^  (.*)", ordinary.cordon("docker", "--help").stdout, re.MULTILINE)
    assert [usage for usage, _ in entries] == usages and len(usages) > 10
    for usage, described in entries[:5]:
        command = re.match(r"[a-z ]*", usage)[0].strip()
        shown = ordinary.cordon("docker", *command.split(), "--help").stdout
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", shown, re.MULTILINE)
        assert re.findall(r"^\[(?:-\w\|)?(--[\w-]+)", described, re.MULTILINE) == flags
        assert set(flags) <= set(complete(ordinary, prefix, f"docker {command} -"))


def test_the_policys_man_page_has_keys_and_no_mere_flags(prefix):
    page = (prefix / "share/man/man5/cordon.ini.5").read_text().replace("\\-", "-")
    keys = set(re.findall(r"^\\fB\\&([\w-]+)\\fR = ", page, re.MULTILINE))
    assert {"allow", "in-place", "from-env", "permit"} <= keys and not {"detach", "policy"} & keys


def test_completion_follows_the_command_line(ordinary, prefix):
    ordinary.task("true", "--name", "first")
    for line, expected in {
        "diff ": ["first"], "diff --stat ": ["first"], "diff first ": "files", "rm first ": ["first"],
        "cp ": ["first:"], "cp first:file ": "files", "cp ./": "files", "cp file f": ["first:"],
        "checkout first ": "folders",
        "logs -fn 5 ": ["first"], "logs -fn ": [], "logs -n5 ": ["first"], "audit --task ": ["first"],
        "run --resume ": ["first"], "run --egress ": ["enforce", "report"], "run --policy=": "files",
        "run --bind a ": "files", "run --bind a b ": "command 5", "run --name ls ": "command 4",
        "run --rm ls --": "command 3", "run -- -": "command 3", "exec -it first ": "command 4",
        "run --on-drain ": "files", "image ": ["ls", "prune", "pull", "rm"], "cache ": ["clear"],
        "ps ": [], "docker stop ": ["first"], "docker container logs -f ": ["first"],
        "docker run --pull ": ["always", "missing", "never"], "docker run -it i ": "command 5",
    }.items():
        assert complete(ordinary, prefix, line) == expected, line
    ordinary.write(ordinary.home / ".config/cordon/policy.ini", "[secret TOKEN]\nfrom-env = TOKEN\n")
    ordinary.cordon("snapshot", "create", "first", "kept")
    for line, value in {
        "run --snapshot ": "kept", "snapshot rm ": "kept", "run --secret ": "TOKEN", "run --from=": "main",
        "run --allow ": "@github", "run -de ": "HOME", "run --ulimit ": "nofile", "kill -s ": "HUP",
        "audit bisect ": "fs_confinement", "run --upstream-proxy ": "none", "run --timeout ": "1h",
        "run --profile ": "opencode", "login ": "claude", "run --cache ": "npm",
        "docker ": "container", "docker image ": "pull", "docker run --allow ": "@github",
    }.items():
        assert value in complete(ordinary, prefix, line), line
    kinds = re.findall(r'"kind": {"const": "(\w+)"', (PROJECT / "docs/audit.schema.json").read_text())
    assert complete(ordinary, prefix, "audit --kind ") == sorted(kinds)
    assert {"run", "image", "canary"} <= set(complete(ordinary, prefix, ""))


def test_the_shipped_units_are_those_that_reap_writes_and_doctor_knows_them(ordinary, prefix):
    systemctl = ordinary.write(ordinary.home / "bin/systemctl",
                               '#!/bin/sh\n[ "$2" != is-active ] || [ -e ~/running ]\n', 0o755)
    ordinary.write(ordinary.home / "bin/crontab", "#!/bin/sh\nexit 1\n", 0o755)
    env = {"PATH": f"{prefix}/bin:{systemctl.parent}:/usr/bin", "CORDON_STATE_DIR": ""}

    def reaper():
        return json.loads(ordinary.cordon("doctor", "--json", env=env).stdout)["checks"]["reaper"]["detail"]

    assert "no timer" in reaper()
    ordinary.write(ordinary.home / "running", "")
    assert "the timer is running" in reaper()
    ordinary.cordon("reap", "--install", env=env)
    for manager in ("user", "system"):
        for unit in ("cordon-reap.service", "cordon-reap.timer"):
            shipped = (prefix / "lib/systemd" / manager / unit).read_text()
            written = (ordinary.home / ".config/systemd/user" / unit).read_text()
            assert shipped.replace("%h", str(ordinary.home)) == written


def test_a_staged_installation_names_its_prefix_and_uninstall_leaves_no_file(scratch):
    stage = Path(tempfile.mkdtemp(dir=scratch))
    assert make("install", f"DESTDIR={stage}", "PREFIX=/opt/c").returncode == 0
    assert "mint = /opt/c/share/cordon/recipes/vault " in (
        stage / "opt/c/share/cordon/recipes/vault.ini").read_text()
    for path in stage.glob("opt/c/[ls]*/**/*"):
        assert path.is_dir() or not re.search(f"@[A-Z_]+@|{stage}", path.read_text()), path
    assert make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/c").returncode == 0
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize("path", ["/opt/$$HOME", "/opt/*", "~/.local"])
def test_a_prefix_that_cannot_be_quoted_installs_nothing(scratch, path):
    stage = Path(tempfile.mkdtemp(dir=scratch))
    refused = make("install", f"DESTDIR={stage}/", f"PREFIX={path}")
    assert refused.returncode and "PREFIX must be" in refused.stderr and not any(stage.iterdir())
