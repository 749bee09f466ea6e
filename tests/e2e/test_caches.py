"""Caches and profiles: what lasts from task to task, and for whom."""

import io
import json
import os
import shutil
import tarfile
import zipfile

from harness import WAIT, snapshot
from isolation import TEST_HOST
from test_real_work import publish

BUILD = """
npm install --silent --no-audit --prefer-offline --registry http://npm.example.com double
node -p 'require("double")(2)'
/usr/bin/python3 -m pip -q wheel --no-index --no-build-isolation -w /tmp ./tiny-1.tar.gz
/usr/bin/python3 -m pip cache list | grep -o tiny-1
RUSTC=/usr/bin/rustc /usr/bin/cargo run -q $OFFLINE
GOPROXY=http://npm.example.com GONOSUMDB=* GOFLAGS=-mod=mod /usr/bin/go list -f {{.Name}} example.com/leaf
ccache cc -c one.c; ccache --print-stats | grep ^direct_cache_hit | cut -f2
"""
BACKEND = """import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy("tiny-1-py3-none-any.whl", folder).rpartition("/")[2]
"""


def archive(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return packed.getvalue()


def listed(user):
    return {(cache["name"], cache["repository"]): cache["bytes"]
            for cache in json.loads(user.cordon("cache", "--json").stdout)}


def names(user):
    return sorted(name for name, _ in listed(user))


def make_project(user, site):
    """It needs one package of each kind."""
    publish(site, "double", "module.exports = n => 2 * n")
    site.pages["/example.com/leaf/@v/v1.0.0.mod"] = b"module example.com/leaf\n"
    site.pages["/example.com/leaf/@v/v1.0.0.info"] = b'{"Version": "v1.0.0"}'
    site.pages["/example.com/leaf/@v/v1.0.0.zip"] = archive(
        {"example.com/leaf@v1.0.0/leaf.go": "package leaf\n"})
    wheel = archive({"tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
                     "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\n"})
    with tarfile.open(user.repo / "tiny-1.tar.gz", "w:gz") as tar:
        for name, data in (("tiny-1-py3-none-any.whl", wheel), ("backend.py", BACKEND.encode()),
                           ("pyproject.toml", b'[build-system]\nrequires = []\n'
                                              b'build-backend = "backend"\nbackend-path = ["."]\n')):
            entry = tarfile.TarInfo(f"tiny-1/{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    crate = user.folder / "crate"
    user.write(crate / "Cargo.toml", '[package]\nname = "leaf"\nversion = "1.0.0"\n')
    user.write(crate / "src/lib.rs", 'pub const NAME: &str = "crate";\n')
    user.sh("git init -q; git add .; git commit -qm leaf", cwd=crate)
    for name, text in {
        "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\n'
                      f'[dependencies]\nleaf = {{ git = "file://{crate}" }}\n',
        "src/main.rs": 'fn main() { println!("{}", leaf::NAME) }\n',
        "go.mod": "module app\nrequire example.com/leaf v1.0.0\n", "package.json": "{}",
        "one.c": "int one;\n", ".gitignore": "node_modules\ntarget\n",
    }.items():
        user.write(user.repo / name, text)
    user.sh("git add -A; git commit -qm project")


def test_real_tools_write_their_caches_and_find_them_warm_only_on_request(ordinary, dns, site):
    dns.addresses["npm.example.com"] = [TEST_HOST]
    make_project(ordinary, site)
    for folder in (".npm/_cacache", ".cache/pip", ".cargo/registry", "go/pkg/mod", ".cache/ccache"):
        ordinary.write(ordinary.home / folder / "own", "the host's")
    ordinary.env["PATH"] += ":" + os.path.dirname(shutil.which("npm"))
    before = snapshot(ordinary.home)
    online = ["--allow", "npm.example.com", "--ro", "../crate"]
    caches = [f"--cache={name}" for name in ("npm", "pip", "cargo", "go", "ccache")]
    built = ["4", "tiny-1", "crate", "leaf"]

    assert ordinary.task(BUILD, *online).stdout.split() == [*built, "0"]
    assert ordinary.task(BUILD, *online, *caches).stdout.split() == [*built, "0"]
    shutil.rmtree(ordinary.folder / "crate")
    warm = ordinary.task(f"find ~/.cache/pip -name '*.whl' | grep -q .; {BUILD}", *caches,
                         "--network", "none", "-e", "OFFLINE=--offline")
    assert warm.stdout.split() == [*built, "1"]
    assert snapshot(ordinary.home) == before
    # Go leaves its modules without write permission.
    ordinary.cordon("cache", "clear")
    assert os.listdir(ordinary.state / "caches") == ["lock"]


def test_temporary_files_and_a_process_pool_need_no_setting(user):
    result = user.task("test -w $(mktemp); test -d $(mktemp -d); /usr/bin/python3 -c "
                       "'import multiprocessing; print(multiprocessing.Pool(2).map(abs, [-1, -2]))'",
                       env={"TMPDIR": str(user.mkdir(user.home / "tmp"))})
    assert result.stdout == "[1, 2]\n"


def test_a_cache_is_one_repositorys_and_holds_nothing_beside_it(user):
    flags = ["--cache", "cargo", "--cache", "own:~/.cache/own"]
    user.sh("git clone -q . ../other; git worktree add -q ../linked")
    user.task("echo kept | tee ~/.cargo/registry/a ~/.cache/own/a ~/.cargo/config.toml", *flags)
    look = "find ~ -type f -size +0 | wc -l"
    for folder, more, count in (("repo", [], 2), ("repo/sub", ["--in-place"], 2), ("linked", [], 2),
                                ("linked", ["--in-place"], 2), ("other", [], 0)):
        assert user.task(look, *flags, *more, cwd=user.folder / folder).stdout == f"{count}\n"
    assert user.task(look).stdout == "0\n"
    assert {path.stat().st_uid for path in user.state.glob("caches/*/*/a")} == {user.uid}

    user.cordon("cache", "clear", "cargo", cwd=user.folder / "linked")
    assert sorted(listed(user)) == [("cargo", f"{user.folder}/other/.git"),
                                    ("own", f"{user.folder}/other/.git"), ("own", f"{user.repo}/.git")]
    assert "no cache 'npm'" in user.cordon("cache", "clear", "npm", status=125).stderr
    user.cordon("cache", "clear", "--all", cwd="/")
    assert listed(user) == {}


def test_what_a_task_leaves_in_a_cache_harms_neither_the_next_nor_the_host(user):
    precious = user.write(user.folder / "precious/file", "x" * 1000000).parent
    user.task(f"cd ~/.cache/pip; ln -s {precious} link; mkfifo fifo; mkdir -p $(seq -s/ 200); "
              "if rmdir ~/.cache/pip || mv ~/.cache/pip ~/moved; then exit 1; fi; chmod 0 1/2 .",
              "--cache", "pip")
    user.task("touch ~/.cache/pip/new", "--cache", "pip")
    refusal = user.task("true", "--cache", "pip", "--ro", "file:~/.cache/pip/link/new", status=125)
    assert "cordon cache clear pip" in refusal.stderr
    assert 0 < listed(user)["pip", f"{user.repo}/.git"] < 1000000
    user.cordon("cache", "clear")
    assert os.listdir(user.state / "caches") == ["lock"] and os.listdir(precious) == ["file"]


def test_tasks_share_a_cache_and_its_locks_and_it_is_not_cleared_under_them(user):
    lock = "flock -n ~/.cargo/.package-cache"
    first = user.start(f"{lock} sh -c 'echo ready; read word'; cat ~/.cargo/git/note", "--cache", "cargo")
    user.task(f"echo hello >~/.cargo/git/note; ! {lock} true", "--cache", "cargo", "--cache", "npm")
    assert "a task is using the cache cargo" in user.cordon("cache", "clear", status=125).stderr
    assert names(user) == ["cargo"]
    assert first.communicate("\n", timeout=WAIT)[0] == "hello\n"
    user.cordon("cache", "clear")
    assert names(user) == []


def test_to_show_a_plan_makes_no_cache(user):
    assert "--cache go" in user.cordon("run", "--dry-run", "--cache", "go").stdout
    answer = user.cordon("why", "--cache", "claude-state", "~/.claude/settings.json").stdout
    assert "read-write (--cache claude-state" in answer
    assert not (user.state / "caches").exists()


def test_a_bad_cache_or_profile_is_refused_with_the_remedy(ordinary):
    ordinary.mkdir(ordinary.home / ".claude")
    for flags, words in (
        (["--cache", "nmp"], "maven, npm"), (["--cache", "../x:~/x"], "small letters"),
        (["--cache", "x:~/../x"], "in the home"), (["--cache", "x:~/"], "in the home"),
        (["--cache", "x:x"], "in the home"), (["--cache", "x:~/" + "x" * 300], "at most 200"),
        (["--cache", "npm:~/x"], "another name"), (["--cache=pip", "--cache=x:~/.cache"], "the cache pip"),
        ([f"--cache=c{n}:~/{n}" for n in range(51)], "at most 50"),
        (["--cache", "pip", "--ro", "~"], "drop one"), (["--profile", "cluade"], "aider, claude, codex"),
        (["--profile", "claude", "--rw", "~/.claude"], "drop one"),
    ):
        assert words in ordinary.task("true", *flags, status=125).stderr


def test_an_agents_state_lasts_and_is_never_the_hosts(user):
    for name in (".claude/settings.json", ".claude/.credentials.json", ".claude.json"):
        user.write(user.home / name, "secret")
    user.write(user.home / ".claude/CLAUDE.md", "notes\n")
    before = snapshot(user.home)
    shared = ["--profile", "claude", "--cache", "claude-state"]
    user.task("echo login >$CLAUDE_CONFIG_DIR/.claude.json; ! grep -r secret ~", *shared)
    assert "kept claude-state" in user.cordon("cache", "clear").stderr
    result = user.task("cat ~/.claude/.claude.json ~/.claude/CLAUDE.md; ! touch ~/.claude/CLAUDE.md",
                       *shared, "--ro", "~/.claude/CLAUDE.md")
    assert result.stdout == "login\nnotes\n" and snapshot(user.home) == before
    user.cordon("cache", "clear", "claude-state")
    assert user.task("ls -A ~/.claude", "--cache", "claude-state").stdout == ""


def test_a_workspace_can_lie_in_an_agents_own_folder(user):
    checkout = user.mkdir(user.home / ".codex/worktrees") / "one"
    user.git("worktree", "add", "-q", checkout)
    user.task("echo two >file", "--profile", "codex", "--name", "t", cwd=checkout)
    assert user.git("show", "cordon/t:file") == "two"


def test_each_profile_gives_its_host_and_its_key_and_shows_them(ordinary, dns, site):
    keys = {"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o", "GEMINI_API_KEY": "g", "OTHER_KEY": "x"}
    for name, host, given in (("claude", "api.anthropic.com", "a"), ("codex", "api.openai.com", "o"),
                              ("gemini", "generativelanguage.googleapis.com", "g"),
                              ("aider", "openrouter.ai", "aog")):
        dns.addresses[host] = [TEST_HOST]
        result = ordinary.task(f"touch ~/.{name}/x; curl -sf {host}; echo ${'$'.join(keys)}",
                               "--profile", name, env=keys)
        assert result.stdout.split() == ["hello", given]
        shown = json.loads(ordinary.cordon("policy", "--json", "--profile", name, env=keys).stdout)
        assert f"profile {name}" in {each["origin"] for each in shown["settings"] if each["key"] == "allow"}
        assert shown["policy"] == ordinary.audit("start")[-1]["policy"]
        assert {f"allow = {host}", f"profile = {name}"} <= set(shown["policy"])


def test_the_users_own_settings_win_over_a_profile(ordinary):
    policy = ordinary.write(ordinary.folder / "policy.ini",
                            "env = ANTHROPIC_API_KEY=dummy\ndeny = claude.ai\nprofile = Claude\n")
    flags = ["--policy", policy, "--profile", "claude"]
    result = ordinary.task("echo $ANTHROPIC_API_KEY", *flags, env={"ANTHROPIC_API_KEY": "a"})
    assert result.stdout == "dummy\n"
    assert "refused" in ordinary.cordon("why", *flags, "claude.ai").stdout
    assert ordinary.cordon("policy", *flags).stdout.count("allow = @anthropic") == 1
