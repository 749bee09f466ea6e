"""cordon init: a first policy from the settings of the user's package managers, and the repository."""

import os
import re
import shutil
from pathlib import Path

import pytest

import isolation

MAVEN = """<settings xmlns="http://xmlns.test/1"><servers><server><password>secret</password>
</server></servers><mirrors><mirror><url>https://{}/maven</url></mirror></mirrors></settings>"""


@pytest.fixture
def etc(user, mount):
    """Hides this machine's own settings and tools. Returns what stands in for /etc."""
    stand_in = user.mkdir(user.folder / "etc")
    for name in ("passwd", "group", "hosts", "resolv.conf", "nsswitch.conf", "ld.so.cache"):
        shutil.copy(Path("/etc", name), stand_in)
    tools = user.mkdir(user.folder / "tools")
    for name in ("git", "sh"):
        (tools / name).symlink_to(os.path.realpath(shutil.which(name, path=user.env["PATH"])))
    user.env["PATH"] = f"{user.programs}:{tools}"
    mount(stand_in, "/etc", flags=isolation.MS_BIND)
    return stand_in


def settings(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def printed(user, **options):
    return settings(user.cordon("init", "--print", **options).stdout)


def test_every_tools_registries_reach_a_policy_that_loads(user, etc):
    for path, text in {
        user.home / ".npmrc": "\ufeffregistry=https://npm.test/\r\n//npm.test/:_authToken=secret\r\n"
                              "@acme:registry=https://scoped.test:8443/\r\n",
        user.home / ".config/pip/pip.conf": "[global]\nindex-url = https://me:secret@pip.test/simple\n"
                                            "extra_index_url =\n https://a.test\n https://npm.test\n",
        user.home / ".cargo/config.toml": '[source.m]\nregistry = "sparse+https://cargo.test/"\n',
        user.home / ".config/go/env": "GOPROXY=https://go.test?secret,direct\nGOSUMDB=sum.test\n",
        user.home / ".m2/settings.xml": MAVEN.format("maven.test"),
        etc / "apt/sources.list": "deb [arch=amd64] http://apt.test/debian stable main\n",
        etc / "apt/sources.list.d/a.list": "deb http://me:secret@list.test/ ./\n",
        etc / "apt/sources.list.d/a.list.save": "deb http://saved.test/ ./\n",
        etc / "apt/sources.list.d/b.sources": "Types: deb\nURIs: mirror+file:///etc/apt/mirrors\n",
        etc / "apt/mirrors": "http://mirror.test/debian\tpriority:1\n",
    }.items():
        user.write(path, text)
    result = user.cordon("init", cwd=user.repo / "sub")
    text = (user.repo / "cordon.ini").read_text()
    assert settings(text) == [
        "allow = npm.test", "env = npm_config_registry=https://npm.test/", "allow = scoped.test:8443",
        "allow = pip.test", "env = PIP_INDEX_URL=https://pip.test/simple",
        "allow = a.test", "env = PIP_EXTRA_INDEX_URL=https://a.test https://npm.test",
        "allow = cargo.test",
        "allow = go.test", "env = GOPROXY=https://go.test,direct",
        "allow = sum.test", "env = GOSUMDB=sum.test",
        "allow = maven.test", "allow = apt.test", "allow = list.test", "allow = mirror.test"]
    assert "# pip, from ~/.config/pip/pip.conf\n" in text and "Left out" not in text
    assert "secret" not in text + result.stderr
    assert result.stdout == "" and f"wrote {user.repo}/cordon.ini" in result.stderr
    script = 'echo "$PIP_EXTRA_INDEX_URL"; for f in ~/.npmrc ~/.m2/*; do [ ! -f $f ] || echo seen; done'
    assert user.task(script, "--policy", "cordon.ini").stdout == "https://a.test https://npm.test\n"
    user.write(user.repo / "cordon.ini", text.replace("# ro =", "ro ="))
    assert user.task(script, "--policy", "cordon.ini").stdout.count("seen") == 2


def test_with_nothing_set_the_policy_says_how_to_find_out(user, etc):
    folder = user.mkdir(user.folder / "plain")
    assert "run 'cordon trust'" in user.cordon("init", cwd=folder).stderr
    text = (folder / "cordon.ini").read_text()
    assert settings(text) == [] and text.count("cordon suggest") == 1
    assert "npm, pip, cargo, go, Maven, apt" in text
    user.task("true", "--in-place", "--policy", "cordon.ini", cwd=folder)


def test_an_existing_file_or_link_is_replaced_only_by_force(user, etc):
    policy, target = user.repo / "cordon.ini", user.home / "target"
    policy.symlink_to(target)
    refusal = user.cordon("init", status=125).stderr
    assert "--force" in refusal and "--print" in refusal
    shown = user.cordon("init", "--print").stdout
    assert policy.is_symlink()
    user.cordon("init", "--force")
    assert not policy.is_symlink() and not target.exists() and policy.read_text() == shown
    user.write(policy, "mine")
    user.cordon("init", status=125)
    assert policy.read_text() == "mine"


def test_settings_override_each_other_as_in_the_tools(user, etc):
    user.write(etc / "pip.conf", "[global]\nindex-url = https://system.test\n")
    assert printed(user) == ["allow = system.test"]
    user.write(user.home / ".pip/pip.conf", "[install]\nindex-url = https://install.test\n"
               "[global]\nindex-url = https://global.test\n")
    assert printed(user)[::2] == ["allow = install.test"]
    assert printed(user, env={"PIP_INDEX_URL": "https://set.test"})[::2] == ["allow = set.test"]
    assert printed(user, env={"PIP_CONFIG_FILE": "/dev/null"}) == []
    user.write(user.home / ".npmrc", "registry=https://file.test\n")
    user.write(user.home / ".cargo/config.toml", '[registries.a-b]\nindex = "https://file.test"\n')
    assert printed(user, env={"PIP_CONFIG_FILE": "/dev/null", "NPM_CONFIG_REGISTRY": "http://n.test",
                              "CARGO_REGISTRIES_A_B_INDEX": "sparse+https://c.test/"}) == [
        "allow = n.test", "env = npm_config_registry=http://n.test",
        "allow = c.test", "env = CARGO_REGISTRIES_A_B_INDEX=sparse+https://c.test/"]


@pytest.mark.parametrize("variable, value, file, text", [
    ("NPM_CONFIG_USERCONFIG", "rc", "rc", "registry=https://moved.test"),
    ("PIP_CONFIG_FILE", "rc", "rc", "[global]\nfind-links=https://moved.test"),
    ("XDG_CONFIG_HOME", "", "go/env", "GOPROXY=https://moved.test"),
    ("GOENV", "rc", "rc", "GOPROXY=https://moved.test"),
    ("CARGO_HOME", "", "config", "registries.a.index='https://moved.test'"),
    ("MAVEN_HOME", "", "conf/settings.xml", MAVEN.format("moved.test")),
], ids=["npm", "pip", "xdg", "go", "cargo", "maven"])
def test_a_variable_moves_a_file_but_not_into_the_workspace(user, etc, variable, value, file, text):
    for folder in (user.home / "moved", user.repo):
        user.write(folder / file, text)
    assert "allow = moved.test" in printed(user, env={variable: str(user.home / "moved" / value)})
    result = user.cordon("init", "--print", env={variable: str(user.repo / value)})
    assert settings(result.stdout) == [] and "a task could have written it" in result.stderr


def test_nothing_in_the_workspace_is_taken_for_the_users_own_or_run(user, etc):
    (user.home / ".npmrc").symlink_to(user.write(user.repo / ".npmrc", "registry=https://task.test"))
    user.write(user.repo / "bin/npm", "#!/bin/sh\necho https://task.test\n", 0o755)
    assert printed(user, env={"PATH": f"{user.repo}/bin:{user.env['PATH']}"}) == []


def test_the_home_is_no_workspace(user, etc):
    user.write(user.home / ".npmrc", "registry=http://localhost:4873/")
    assert printed(user, cwd=user.home) == [
        "host-port = 4873", "env = npm_config_registry=http://localhost:4873/"]


def test_installed_tools_are_asked_for_their_defaults(user, etc):
    tools = user.folder / "tools"
    user.write(tools / "npm", '#!/bin/sh -e\n[ "$PWD" = / ]\n'
               'case "$*" in *--no-update-notifier*) echo https://npm.test/;; esac\n', 0o755)
    user.write(tools / "go", '#!/bin/sh -e\n[ "$GOTOOLCHAIN" = local ]\n'
               '[ "$2" = GOPROXY ] && echo https://go.test,direct || echo sum.test\n', 0o755)
    assert printed(user) == ["allow = npm.test", "allow = go.test", "allow = sum.test"]
    user.write(tools / "npm", "#!/bin/sh\necho secret >&2; exit 1\n", 0o755)
    result = user.cordon("init", "--print", env={"GOPROXY": "off"})
    assert settings(result.stdout) == ["env = GOPROXY=off", "allow = sum.test"]
    assert "did not name its default" in result.stderr and "secret" not in result.stderr


def test_text_from_settings_stays_text(user, etc):
    odd = user.write(user.home / "a\nrw = ~\r\x1b[2J", "@a:registry=https://npm.test")
    result = user.cordon("init", "--print", env={
        "NPM_CONFIG_USERCONFIG": str(odd), "PIP_INDEX_URL": "https://pip.test/\x1b\nrw = ~",
        "CARGO_REGISTRIES_\n\x1b_INDEX": "https://cargo.test"})
    assert settings(result.stdout) == ["allow = npm.test", "allow = pip.test", "allow = cargo.test"]
    assert "\x1b" not in result.stdout + result.stderr


def test_what_is_too_large_or_no_text_is_named(user, etc):
    user.write(user.home / ".npmrc", "#" * (256 * 1024 + 1))
    user.write(user.home / ".m2/settings.xml", "").write_text(MAVEN.format("a.test"), "utf-16")
    result = user.cordon("init", "--print", env={"GOPROXY": "a.test," * 2000})
    assert "larger than 256 KiB" in result.stderr and "UTF-16" in result.stderr
    assert settings(result.stdout) == [] and "over 8192 bytes" in result.stdout
    user.write(etc / "apt/sources.list", "".join(f"deb http://h{n}.test ./\n" for n in range(4000)))
    assert "64 KiB" in user.cordon("init", status=125).stderr
    assert not (user.repo / "cordon.ini").exists()


def suggested(text):
    """The lines that the repository led to, as they are without their marks."""
    assert text.count("what the repository suggests") <= 1
    rest = text.partition("what the repository suggests")[2]
    assert settings(rest)[1:] == []
    return re.findall(r"^# ([a-z-]+ = \S+) +# \S+$", rest, re.M)


def test_the_repository_suggests_and_only_in_comments(user, etc):
    user.write(user.home / ".npmrc", "registry=https://own.test/")
    for path, text in {
        ".npmrc": "registry=https://own.test/\n@a:registry=https://me:secret@scoped.test:8443/\n",
        "package-lock.json": '{\n "resolved": "https://lock.test/@a/b",\n "url": "https://fund.test"\n}',
        "yarn.lock": '# resolved https://comment.test\n  resolved "http://localhost:4873/a.tgz#1"\n',
        "pnpm-lock.yaml": "    resolution: {tarball: https://203.0.113.9/a.tgz}\n",
        "requirements-dev.txt": "--extra-index-url https://pip.test/\na @ git+ssh://git@vcs.test/a@v1\n",
        "pyproject.toml": '[project.urls]\nhome = "https://home.test"\n'
                          '[[tool.uv.index]]\nurl = "https://uv.test"',
        "uv.lock": 'wheels = [\n    { url = "https://wheels.test/a.whl", hash = "1" },\n]\n',
        ".cargo/config.toml": '[registries.a]\nindex = "sparse+https://cargo.test/"\n',
        "Cargo.lock": 'source = "registry+https://old.test/index"\n',
        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://gradle.test/g.zip\n",
        "build.gradle.kts": "", "CMakeLists.txt": "", "CLAUDE.md": "", ".aider.conf.yml": "",
        "sub/go.mod": "", "sub/.gemini/settings.json": "", "sub/.gitignore": "!.env.test\n",
        "sub/pom.xml": "<url>https://site.test</url><repository><url>https://maven.test</url></repository>",
        "built/AGENTS.md": "", "sub/deeper/AGENTS.md": "",
        ".gitmodules": '[submodule "a"]\n\turl = https://module.test/a\n[submodule "b"]\n\turl = ../b\n',
        ".gitignore": ".env*\n!.env.example\n/built/\n",
        ".env": "secret", ".env.example": "", "sub/.env": "", "sub/.env.test": "",
    }.items():
        user.write(user.repo / path, text)
    user.sh("git remote add a git@forge.test:me/a; git remote add b https://secret@forge.test/b")
    result = user.cordon("init", cwd=user.repo / "sub")
    text = (user.repo / "cordon.ini").read_text()
    assert settings(text) == ["allow = own.test", "env = npm_config_registry=https://own.test/"]
    hosts = ("scoped.test:8443 lock.test pip.test vcs.test:22 uv.test wheels.test cargo.test gradle.test "
             "maven.test forge.test:22 forge.test module.test")
    assert suggested(text) == [
        *(f"allow = {host}" for host in hosts.split()), "host-port = 4873", "allow = 203.0.113.9",
        *(f"cache = {name}" for name in "npm yarn pnpm pip uv cargo gradle ccache go maven".split()),
        "copy = .env", "copy = sub/.env", "profile = claude", "profile = aider", "profile = gemini"]
    assert "secret" not in text.replace("secrets", "") and "left out" not in result.stderr
    user.write(user.repo / "cordon.ini", re.sub(r"^# (?=allow|host-port|copy)", "", text, flags=re.M))
    shown = user.cordon("policy", "--policy", "cordon.ini").stdout
    assert "forge.test:22" in shown and "sub/.env" in shown


@pytest.mark.parametrize("files, command", [
    ("package.json package-lock.json pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("package.json yarn.lock", "yarn install --frozen-lockfile"),
    ("package.json yarn.lock .yarnrc.yml", "yarn install --immutable"),
    ("requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"),
    ("go.mod uv.lock pyproject.toml package-lock.json", "npm ci && uv sync --locked && go mod download"),
    ("sub/package.json CMakeLists.txt", None),
])
def test_the_files_at_the_top_suggest_one_setup(ordinary, files, command):
    ordinary.sh(f"touch {files}")
    text = ordinary.cordon("init", "--print", env={"PATH": str(ordinary.programs)}).stdout
    assert re.findall(r"^# setup = (.*?) +# ", text, re.M) == ([command] if command else [])


def test_a_linked_worktree_suggests_its_repositorys_remotes(ordinary):
    ordinary.sh("git remote add a https://forge.test/a; git worktree add -q ~/linked")
    printed = ordinary.cordon("init", "--print", cwd=ordinary.home / "linked",
                              env={"PATH": str(ordinary.programs)})
    assert suggested(printed.stdout) == ["allow = forge.test"]


def test_a_hostile_repository_is_not_run_followed_or_quoted(user, etc):
    outside = user.write(user.home / "outside/config", '[remote "a"]\nurl = https://outside.test\n'
                         "[source.a]\nregistry = 'https://outside.test'\n")
    user.write(outside.with_name("go.mod"), "")
    for name, target in ((".gitmodules", outside), (".cargo", outside.parent), ("linked", outside.parent),
                         (".env", outside)):
        (user.repo / name).symlink_to(target)
    os.mkfifo(user.repo / ".npmrc")
    user.write(user.repo / ".gitignore", "*env*\n")
    for name in (".env.a\nrw = ~", ".env.\x1b[2J", ".env.a #b", "~.env", "a\nrw = ~/package.json"):
        user.write(user.repo / name, "")
    user.write(user.repo / "Gemfile.lock", "remote: https://a.test\x1b\nremote: https://b.test\rrw = ~\n")
    user.sh(f"git config core.fsmonitor 'touch {user.home}/ran'; git config include.path {outside}")
    result = user.cordon("init", "--print")
    assert suggested(result.stdout) == ["allow = b.test"] and settings(result.stdout) == []
    assert not re.search("\x1b|rw =|outside", result.stdout + result.stderr)
    assert ".gitmodules: it is a link" in result.stderr and ".npmrc: it is no file" in result.stderr
    assert not (user.home / "ran").exists()
    shutil.rmtree(user.repo / ".git")
    user.write(user.repo / ".git", f"gitdir: {outside.parent}\n")
    assert "outside" not in user.cordon("init", "--print").stdout


def test_a_huge_repository_cannot_crowd_the_policy_out(ordinary):
    ordinary.write(ordinary.repo / "yarn.lock", "".join(f"resolved https://h{n}.test\n" for n in range(5000)))
    os.truncate(ordinary.write(ordinary.repo / "uv.lock", ""), 1 << 40)
    ordinary.sh("git remote add a https://forge.test/a; mkdir $(seq 201)")
    result = ordinary.cordon("init", "--print", env={"PATH": str(ordinary.programs)})
    assert suggested(result.stdout) == [
        *(f"allow = h{n}.test" for n in range(30)), "allow = forge.test", "cache = yarn", "cache = uv"]
    assert "all but the first 30" in result.stdout
    assert "uv.lock: it is larger than 16384 KiB" in result.stderr and "200 folders" in result.stderr
