"""Patterns for --copy, and a checkout's .worktreeinclude."""

import json
import re

import pytest

from gits import new_git  # noqa: F401
from test_keeping import age

LIST = "find . -name .git -prune -o ! -type d -print | cut -c3-"


def make(user, names, ignored=""):
    user.write(user.repo / ".git/info/exclude", ignored.replace(" ", "\n"))
    for name in names.split():
        user.write(user.repo / name, "")


def brought(user, *flags, **options):
    """The files of a task's worktree that are not in its commit."""
    result = user.task(f"cd {user.repo}; {LIST}", *flags, **options)
    tracked = user.git("ls-files", "--recurse-submodules").split("\n")
    return sorted(set(result.stdout.splitlines()) - set(tracked))


def policy(user, *flags):
    return json.loads(user.cordon("policy", "--json", *flags).stdout)


def test_a_pattern_brings_what_it_matches_and_that_stays_ignored(user):
    make(user, "node_modules/a/node_modules/b sub/node_modules/c new/x/node_modules/d new/notes "
         ".env .env.local sub/.env out/a.so out/deep/b.so out/c.o", "node_modules .env* out")
    flags = ["--copy", "**/node_modules", "--copy", ".env*", "--copy", "out/**/*.so",
             "--copy", "node_modules/a", "--copy", "**/node_modules/a"]
    assert brought(user, *flags) == [".env", ".env.local", "new/x/node_modules/d",
                                     "node_modules/a/node_modules/b", "out/a.so", "out/deep/b.so",
                                     "sub/node_modules/c"]
    assert user.refs() == ["refs/heads/main"]


def test_a_pattern_starts_in_the_current_folder_and_brings_nothing_tracked(ordinary):
    make(ordinary, "file.top sub/file.new sub/dir.d/a sub/plain.d")
    ordinary.write(ordinary.repo / "sub/file", "changed")
    result = ordinary.task("cat file; ls", "--copy", "fil*", "--copy", "*.d/", cwd=ordinary.repo / "sub")
    assert result.stdout.split() == ["two", "dir.d", "file", "file.new"]
    assert ordinary.task("cat sub/file; ls sub/plain.d", "--copy", "su?").stdout == "two\nsub/plain.d\n"


def test_what_exists_is_no_pattern(ordinary):
    make(ordinary, "a*b axb [id]/x.local i/y.local")
    assert brought(ordinary, "--copy", "a*b", "--copy", "[id]/*.local") == ["[id]/x.local", "a*b"]


def test_a_search_stays_out_of_links_repositories_and_hidden_or_ignored_folders(user):
    make(user, "new/key new/nested/key new/hidden/key ignored/key hidden/key", "ignored")
    user.write(user.home / "outside/key", "")
    user.sh("git init -q new/nested; touch .git/key new/nested/.git/key; "
            "ln -s ~/outside link; ln -s ~/outside new/link")
    hides = ["--hide", "hidden", "--hide", "new/hidden"]
    assert brought(user, "--copy", "**/key", *hides) == ["new/key"]
    assert brought(user, "--copy", "*/key", "--copy", "*/*/**/key", *hides) == [
        "ignored/key", "new/key", "new/nested/key"]


def test_a_pattern_reaches_into_submodules(ordinary):
    ordinary.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib deps/lib; "
                "git commit -qm lib; echo node_modules >>.git/modules/deps/lib/info/exclude")
    make(ordinary, "deps/lib/sub/node_modules/a")
    assert brought(ordinary, "--copy", "**/node_modules") == ["deps/lib/sub/node_modules/a"]
    assert ordinary.refs() == ["refs/heads/main"]


@pytest.mark.parametrize("pattern, complaint", [
    ("fil*", "matches no untracked or ignored path"),
    ("../rep*", "matches no untracked or ignored path"),
    ("out/.git*", "behind the link"),
    ("*/" * 60 + "a", "at most 60 folders deep"),
], ids=["tracked", "the checkout", "link", "deep"])
def test_a_useless_pattern_is_refused(ordinary, pattern, complaint):
    (ordinary.repo / "out").symlink_to(ordinary.home)
    assert complaint in ordinary.task("true", "--copy", pattern, status=125).stderr
    assert ordinary.folders() == [] and ordinary.refs() == ["refs/heads/main"]


def test_too_many_matches_are_refused(ordinary):
    ordinary.sh("mkdir many; cd many; seq 10001 | xargs touch")
    assert "the limit is 10000" in ordinary.task("true", "--copy", "many/*", status=125).stderr


def test_a_layers_pattern_need_not_match_and_stays_a_pattern(ordinary):
    ordinary.write(ordinary.repo / "cordon.ini", "copy = packages/*/dist\n")
    ordinary.cordon("trust")
    before = policy(ordinary)
    assert brought(ordinary) == []
    make(ordinary, "packages/a/dist/x packages/a/other")
    assert brought(ordinary, cwd=ordinary.repo / "sub") == ["packages/a/dist/x"]
    line = f"copy = {ordinary.repo}/packages/*/dist"
    assert policy(ordinary) == before and before["policy"] == [line]
    assert line in ordinary.task("true", "--dry-run").stdout


@pytest.mark.parametrize("named", ["*.new", "a.new"])
def test_a_task_that_is_checked_out_again_keeps_its_own_files(ordinary, named):
    make(ordinary, "a.new node_modules/a gone.local", "node_modules *.local")
    flags = ["--copy", named, "--copy", "**/node_modules", "--copy", "*.local"]
    ordinary.task("echo mine >a.new; rm gone.local", "--name", "t", *flags)
    ordinary.sh("rm gone.local")
    assert age(ordinary, "t") == {"t": "slim"}
    assert ordinary.task("cat a.new; ls node_modules", "--resume", "t", *flags).stdout == "mine\na\n"


def test_a_worktreeinclude_counts_only_as_it_was_trusted(user):
    make(user, ".env key", ".env key")
    include = user.write(user.repo / ".worktreeinclude", ".env\n")

    def note(*flags):
        return [line for line in user.task("true", *flags).stderr.splitlines() if "'cordon trust'" in line]

    assert brought(user) == [] and len(note()) == 1 and note("--in-place") == []
    assert user.cordon("trust", cwd=user.repo / "sub").stdout.split() == [
        "worktreeinclude", "=", ".env", "#", f"{include}:1"]
    assert brought(user) == [".env"] and note() == []
    assert policy(user)["policy"] == [f"worktreeinclude = {user.repo}/**/.env"]
    assert policy(user, "--policy", "/dev/null")["policy"] == []
    user.write(include, ".env\nkey\n")
    assert brought(user) == [] and "has changed" in note()[0]
    user.write(include, ".env\n")
    user.cordon("trust", "--revoke")
    assert policy(user)["policy"] == []
    assert [(line["file"], bool(line["sha256"])) for line in user.audit("trust")] == [
        (str(include), True), (str(include), False)]


def test_trust_covers_both_files_and_a_worktreeinclude_may_go(ordinary):
    ordinary.sh("echo 'timeout = 1h' >cordon.ini; echo .env >.worktreeinclude")
    assert re.findall(r"^\S+", ordinary.cordon("trust").stdout, re.M) == ["timeout", "worktreeinclude"]
    assert len(policy(ordinary)["policy"]) == 2
    ordinary.sh("rm .worktreeinclude")
    assert ordinary.cordon("policy").stderr == ""
    ordinary.cordon("trust")
    assert ordinary.cordon("trust", "--revoke").stderr.count("no longer counts") == 2


def check_syntax(user):
    make(user, ".env sub/.env .env.prod .env.new top sub/top mixed/a.key mixed/plain #odd certs/a certs/ca "
         "cache/.env dir/x sub/dir .venv/lib/a", ".env .env.prod top *.key \\#odd certs cache dir")
    user.write(user.repo / ".venv/.gitignore", "*\n")
    lines = ["\ufeff.env*  ", "# top", "", "!.env.prod # never", "/top\t", "  mixed/", "\\#odd", "certs",
             "!certs/ca", "dir/", ".venv", "file"]
    user.write(user.repo / ".worktreeinclude", "\r\n".join(lines))
    user.cordon("trust")
    assert brought(user) == ["#odd", ".env", ".venv/.gitignore", ".venv/lib/a", "certs/a", "dir/x",
                             "mixed/a.key", "sub/.env", "top"]


def test_a_worktreeinclude_brings_only_what_git_ignores_too(ordinary):
    check_syntax(ordinary)


@pytest.mark.parametrize("user", ["ordinary"], indirect=True)
def test_newer_gits_list_the_same(user, new_git):  # noqa: F811
    check_syntax(user)


@pytest.mark.parametrize("script, complaint", [
    ("ln -s ~/.gitconfig $f", "is a link or no file"),
    ("mkfifo $f", "is a link or no file"),
    (r"printf 'a\0' >$f", "not UTF-16"),
    (r"printf 'a\n../b' >$f", ".worktreeinclude:2: a pattern cannot have .."),
    ("seq 501 >$f", ".worktreeinclude:501: a policy can have at most 500"),
])
def test_a_faulty_worktreeinclude_is_not_trusted_and_stops_no_run(ordinary, script, complaint):
    ordinary.sh(f"f=.worktreeinclude; {script}")
    result = ordinary.cordon("trust", status=125)
    assert complaint in result.stderr and result.stdout == ""
    assert "does not count" in ordinary.cordon("policy").stderr


def test_a_task_that_is_checked_out_again_gets_the_ignored_files_of_a_tracked_folder(ordinary):
    make(ordinary, "conf/a.local conf/deep/b.local", "*.local")
    ordinary.sh("touch conf/kept conf/dropped; git add conf; git commit -qm conf")
    ordinary.task("echo mine >conf/kept; rm conf/dropped", "--name", "t", "--copy", "conf")
    assert age(ordinary, "t") == {"t": "slim"}
    again = ordinary.task("cat conf/kept; find conf -type f | sort", "--resume", "t", "--copy", "conf")
    assert again.stdout.split() == ["mine", "conf/a.local", "conf/deep/b.local", "conf/kept"]
