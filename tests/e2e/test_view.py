"""The view is an allowlist, and what is secret is out of sight under every name."""

import os
from pathlib import Path

import pytest

from harness import PROJECT, WAIT, WIDE
from isolation import MS_BIND
from test_probes import failed, sabotaged

LOGINS = [".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json",
          ".aider.conf.yml", ".aider/oauth-keys.env"]


def secrets_in(user, *places, flags=(), **options):
    """What a task finds of the files that say "secret"."""
    script = f"echo ran; grep -rsl secret {' '.join(map(str, places))} || true"
    ran, *found = user.task(script, *flags, **options).stdout.split()
    assert ran == "ran"
    return found


@pytest.fixture
def stand_in(user, mount):
    """Puts an empty folder in the place of one of the host's."""
    def make(path):
        if not os.path.isdir(path) or PROJECT.is_relative_to(path) or user.folder.is_relative_to(path):
            pytest.skip(f"this machine has no {path} to spare")
        mount("tmpfs", path, "tmpfs", options="mode=755")
        return Path(path)
    return make


def test_a_task_sees_no_other_project_unless_the_view_is_wide(user):
    other = user.write(user.folder / "other/.env", "secret")
    assert secrets_in(user, other) == []
    assert secrets_in(user, other, flags=[WIDE]) == [str(other)]
    assert secrets_in(user, other, flags=["--ro", other.parent]) == [str(other)]
    assert f"--ro {other} shares it" in user.cordon("why", other).stdout
    assert [record["policy"] for record in user.audit("start")][:2] == [[], ["strict-read = false"]]


def test_of_var_only_what_tools_read_is_there(user):
    assert set(user.task("ls /var").stdout.split()) <= {
        "cache", "db", "guix", "lib", "run", "tmp", "usrlocal"}
    if os.path.exists("/var/lib/dpkg/status"):
        assert user.task("dpkg-query -W dpkg").stdout.strip() == user.sh("dpkg-query -W dpkg")


def test_installed_software_is_there_and_other_folders_of_opt_are_not(root, ordinary, mount):
    mount("tmpfs", "/opt", "tmpfs", options="mode=755")
    opt = Path("/opt")
    root.write(opt / "browser-1/data", "browser\n")
    root.write(opt / "browser-1/run", "#!/bin/sh\ncat /opt/browser/data\n", 0o755)
    (opt / "browser").symlink_to("browser-1")
    ordinary.write(opt / "hostedtoolcache/node/1/x64/data", "node\n")
    ordinary.write(opt / "mine/.env", "secret")
    root.write(opt / "projects/other/.env", "secret")
    for user in (root, ordinary):
        here = user.mkdir(opt / f"projects/{user.uid}")
        shown = user.task("run; cat /opt/hostedtoolcache/*/*/*/data; ! grep -r secret /opt", "--in-place",
                          cwd=here,
                          env={"PATH": f"/opt/browser:{user.env['PATH']}"})
        assert shown.stdout == "browser\nnode\n"
        for option in ("--hide", "--tmpfs"):
            assert user.task("find /opt -type f 2>/dev/null || true", option, "/opt").stdout == ""


def test_a_link_of_the_systems_brings_back_the_toolchain_that_it_leads_to(user, mount):
    cuda = user.folder / "disk/cuda"
    user.write(cuda / "bin/nvcc", '#!/bin/sh\ncat "${0%/*}/../nvvm/version"\n', 0o755)
    user.write(cuda / "nvvm/version", "cuda\n")
    user.write(user.folder / "disk/tool", "#!/bin/sh\necho tool\n", 0o755)
    local = user.mkdir(user.folder / "local/bin").parent
    (local / "cuda").symlink_to(cuda)
    (local / "bin/tool").symlink_to(user.folder / "disk/tool")
    mount(local, "/usr/local", flags=MS_BIND)
    env = {"PATH": f"/usr/local/cuda/bin:{user.env['PATH']}"}
    assert user.task("nvcc; tool", env=env).stdout == "cuda\ntool\n"


@pytest.fixture
def again(user, mount):
    """The user's whole folder once more, as WSL2 has the root."""
    user.write(user.home / "notes", "secret")
    user.write(user.home / ".ssh/key", "secret")
    user.task("true", "-l", "secret")
    mount(user.folder, user.mkdir(user.folder / "mnt/again"), flags=MS_BIND)
    return user.folder / "mnt/again"


@pytest.mark.parametrize("flags", [[], [WIDE], ["--ro", "../mnt"], ["--rw", "../mnt"], ["--ro", "../mnt:/m"]],
                         ids=str)
def test_a_second_mount_shows_neither_home_nor_state_nor_what_is_hidden(user, again, flags):
    hidden = user.write(user.folder / "token", "secret")
    assert secrets_in(user, again, "/m", flags=[*flags, "--hide", hidden]) == []


def test_a_second_mount_is_no_way_to_the_state_or_the_git_directory(user, again):
    assert "state folder" in user.task("true", "--ro", again / "state", status=125).stderr
    assert "never writable" in user.task("true", "--rw", again / "repo/.git", status=125).stderr
    assert "Read-only" in user.task(f"touch {again}/repo/.git/x", "--rw", again, status=1).stderr
    assert secrets_in(user, again, flags=["--ro", again / "home"]) == [f"{again}/home/notes"]


def test_a_second_mount_is_probed(user, again):
    assert failed(sabotaged(user, "other-names", "--ro", "../mnt")) == {
        "hidden_credentials": "BREACHED", "hidden_state": "BREACHED"}


def test_a_part_of_the_home_that_is_mounted_elsewhere_is_hidden_too(user, mount):
    for name in (".ssh", "papers"):
        mount(user.write(user.home / name / "file", "secret").parent, user.mkdir(user.folder / "mnt" / name),
              flags=MS_BIND)
    assert secrets_in(user, "../mnt", flags=["--ro", "../mnt"]) == []
    assert secrets_in(user, "../mnt", flags=["--ro", "../mnt/papers"]) == ["../mnt/papers/file"]


def test_the_homes_of_windows_are_hidden(user, stand_in):
    drive = stand_in("/mnt") / "c"
    user.write(drive / "Users/me/.ssh/key", "secret")
    user.write(drive / "data/file", "secret")
    for flags in ([WIDE], ["--ro", drive]):
        assert secrets_in(user, drive, flags=flags) == [f"{drive}/data/file"]


def test_agents_logins_stay_hidden_in_a_shared_home(user):
    for name in (*LOGINS, ".claude/CLAUDE.md"):
        user.write(user.home / name, "secret")
    for grant in ("~", "~/.claude"):
        assert secrets_in(user, "~", flags=["--ro", grant]) == [f"{user.home}/.claude/CLAUDE.md"]
    assert secrets_in(user, "~", flags=["--ro", "~/.codex/auth.json"]) == [f"{user.home}/.codex/auth.json"]


def test_a_key_that_is_linked_into_a_store_is_hidden_where_it_lies(user):
    (user.mkdir(user.home / ".ssh") / "id").symlink_to(user.write(user.home / "dotfiles/id", "secret"))
    assert secrets_in(user, "~", flags=["--ro", "~"]) == []


def test_a_store_that_a_variable_has_moved_stays_hidden(user):
    moved = user.folder / "moved"
    for name in ("claude/.credentials.json", "codex/auth.json", "gnupg/key", "a.yml", "b.yml",
                 "xdg/gh/hosts.yml",
                 "cargo/credentials.toml", "cargo/other"):
        user.write(moved / name, "secret")
    env = {"CLAUDE_CONFIG_DIR": f"{moved}/claude", "CODEX_HOME": "../moved/codex",
           "GNUPGHOME": f"{moved}/gnupg/",
           "KUBECONFIG": f"{moved}/a.yml:{moved}/b.yml", "XDG_CONFIG_HOME": f"{moved}/xdg",
           "CARGO_HOME": f"{moved}/cargo", "NETRC": "/dev/null", "AZURE_CONFIG_DIR": "/"}
    for flags in ([WIDE], ["--ro", moved], ["--rw", moved]):
        assert secrets_in(user, moved, flags=flags, env=env) == [f"{moved}/cargo/other"]


def test_a_login_during_the_run_does_not_appear_in_a_shared_home(user):
    user.write(user.home / ".claude/CLAUDE.md", "text")
    tasks = [user.start("echo ready; read line; grep -rs secret ~", "--ro", grant) for grant in ("~",
                                                                                                 "~/.claude")]
    for name in (*LOGINS, ".ssh/key"):
        user.write(user.home / name, "secret")
    assert [task.communicate("\n", timeout=WAIT)[0] for task in tasks] == ["", ""]


@pytest.mark.parametrize("mode", [[], ["--in-place"]])
def test_a_linked_worktrees_main_checkout_is_hidden_and_probed(user, mode):
    user.write(user.repo / ".env", "secret")
    user.git("worktree", "add", "-q", "../topic")
    topic = user.folder / "topic"
    for flags in ([WIDE], ["--ro", user.folder]):
        assert secrets_in(user, user.repo, flags=[*mode, *flags], cwd=topic) == []
    assert secrets_in(user, user.repo / ".env", flags=[*mode, "--ro", user.repo], cwd=topic) != []
    user.call(["cordon-sabotaged", "run", *mode, WIDE, "true"], env={"SABOTAGE": "main-checkout"}, cwd=topic,
              status=123)
    assert user.audit("sandbox_probe")[-1]["hidden_credentials"] == "BREACHED"


def test_init_shows_nothing_of_the_command_line(user):
    script = "cat /proc/1/cmdline; echo ready >&2; read line"
    task = user.popen(["cordon", "run", "--name", "t", "--on-drain", "true secret", "-e", "A=secret", "-e",
                       "A=",
                       "sh", "-c", script], stdin=-1)
    assert task.stderr.readline() == "ready\n"
    assert "secret" not in user.cordon("exec", "t", "sh", "-c", "cat /proc/[0-9]*/cmdline").stdout
    assert task.communicate("\n", timeout=WAIT)[0] == "cordon-init\0"


@pytest.mark.parametrize("value, cause", [
    ("{repo}/*.pem", "wildcards"), ("{repo}/key.{{pem,crt}}", "wildcards"), ("$PWD/key.pem", "variables"),
    ("%HOME%/key.pem", "variables"), ("{repo}/key.pem, {repo}/file", "one path"),
    ("{repo}/key.pem {repo}/file", "one path"),
    ("{repo}/key.pem:{repo}/file", "one path"), ("\u201c{repo}/key.pem\u201d", "quotes"),
    ('"{repo}/key.pem', "quote"),
    ("~someone/key.pem", "only ~/"), ("{repo}/key.pem\u200b", "invisible"),
    ("{repo}/my\\ key.pem", "backslash"),
    ("key.pem", "not in each checkout"), ("{repo}/key.pem/", "plain path"),
    ("{repo}/key.pem other", "one path"),
])
def test_a_hide_that_can_never_match_is_refused(ordinary, value, cause):
    ordinary.write(ordinary.repo / "key.pem", "secret")
    ordinary.write(ordinary.home / ".config/cordon/policy.ini",
                   f"hide = {value.format(repo=ordinary.repo)}\n")
    assert cause in ordinary.task("cat key.pem", "--in-place", status=125).stderr


def test_a_hide_of_what_is_merely_missing_or_oddly_named_is_taken(ordinary):
    odd = ordinary.write(ordinary.repo / "a*b, $c", "secret")
    ordinary.write(ordinary.home / ".config/cordon/policy.ini",
                   f"hide = ~/My Papers/old\nhide = ./tokens\nhide = /no/such\nhide = {odd}\n")
    assert secrets_in(ordinary, ".", flags=["--in-place"]) == []


def test_a_hide_of_what_is_missing_counts_in_the_worktree_and_in_a_share(user):
    user.sh("echo secret >token; git add token; git commit -qm token; rm token")
    data = user.mkdir(user.folder / "data")
    user.write(user.home / ".config/cordon/policy.ini", f"hide = {user.repo}/token\nhide = {data}/new/key\n")
    task = user.start(f"echo ready; read line; grep -rs secret . {data}", "--ro", data)
    user.write(data / "new/key", "secret")
    assert task.communicate("\n", timeout=WAIT)[0] == ""


@pytest.mark.parametrize("words", [["run", "{}", "true"], ["exec", "{}", "t", "true"],
                                   ["docker", "run", "{}", "i", "true"],
                                   ["docker", "exec", "{}", "t", "true"]], ids=" ".join)
def test_every_command_distrusts_a_file_of_variables_in_a_checkout(ordinary, words):
    ordinary.write(ordinary.home / "prod/.env", "KEY=secret\n")
    ordinary.sh("echo KEY >names; ln -s ~/prod/.env link; ln -s ~/prod folder")
    for name, cause in (("names", "--env KEY"), ("link", "is a link"), ("folder/.env", "made the link")):
        refused = ordinary.cordon(*(word.format(f"--env-file={name}") for word in words), status=None)
        assert refused.returncode and cause in refused.stderr


@pytest.mark.parametrize("place", ["repo", "plain"])
def test_a_file_of_variables_that_a_task_rewrote_passes_nothing_on(user, place):
    here = user.mkdir(user.folder / place)
    user.write(user.home / "prod.env", "KEY=secret\n")
    for plant, cause in ((f"ln -sf {user.home}/prod.env .env", "link"),
                         ("rm .env; echo KEY >.env", "--env KEY")):
        user.task(plant, "--in-place", cwd=here)
        assert cause in user.task("echo $KEY", "--env-file", here / ".env", env={"KEY": "secret"},
                                  status=125).stderr
    user.write(here / ".env", "KEY=plain\n")
    assert user.task("echo $KEY", "--env-file", here / ".env").stdout == "plain\n"


def test_a_file_of_variables_that_is_the_users_alone_may_pass_theirs_on(user):
    env = {"KEY": "mine"}
    assert user.task("echo $KEY", "--env-file", user.write(user.home / "names", "KEY\n"),
                     env=env).stdout == "mine\n"
    assert user.call(["bash", "-c", "cordon run --env-file <(echo KEY) printenv KEY"],
                     env=env).stdout == "mine\n"
