"""What a task's worktree gets besides the commit: --dirty and --copy."""

import pytest

from harness import snapshot
from isolation import MS_BIND

DIRT = ("echo staged >file; git add file; echo later >file; git rm -q sub/file; echo x >sub; "
        "mkdir -p 'a b/c'; "
        "echo new >'a b/c/d'; ln -s /etc/passwd link; printf '#!/bin/sh' >run; chmod +x run; "
        "echo .env >.gitignore; echo secret >.env")


def test_uncommitted_changes_are_left_out_with_a_note(user):
    user.sh("echo more >>file; touch new")
    result = user.task("git status --short; cat file")
    assert result.stdout == "one\n" and "2 uncommitted changes were left out; --dirty" in result.stderr
    assert "left out" not in user.task("true", "--from", "main").stderr


def test_dirty_carries_them_in_as_they_are(user):
    user.sh(DIRT)
    before = snapshot(user.repo)
    look = "git status --short -uall; git diff; git diff --cached; readlink link; test -x run"
    result = user.task(f"{look}; test ! -e .env", "--dirty", "--name", "t")
    assert {name: text for name, text in snapshot(user.repo).items() if name in before} == before
    assert result.stdout.strip() == user.sh(look) and "left out" not in result.stderr
    assert user.git("show", "cordon/t:file", "cordon/t:a b/c/d").split() == ["later", "new"]


def test_dirty_brings_nothing_that_is_hidden_or_ignored(user):
    user.write(user.home / ".config/git/ignore", "*.key\n")
    user.sh("echo secret | tee a.key hidden file; git rm -qf --cached file; echo /file >.gitignore; "
            "git init -q nested; echo secret >nested/x")
    result = user.task("! grep -rs secret .", "--dirty", "--hide", "hidden", "--name", "t")
    assert "nested/ is a repository of its own" in result.stderr
    assert user.git("ls-tree", "--name-only", "cordon/t").split() == [".gitignore", "sub"]


def test_copy_brings_an_ignored_file_that_does_not_come_home(user):
    user.write(user.home / ".config/git/ignore", ".env\nd*\n")
    user.sh("echo secret >.env; mkdir -p 'sub/d[1]'; echo deep >'sub/d[1]/x'; echo no >'sub/d[1]/hidden'")
    result = user.task("cat ../.env d*/*; echo changed >../.env; git status --short", "--copy", "../.env",
                       "--copy", "d[1]", "--hide", "d[1]/hidden", cwd=user.repo / "sub")
    assert result.stdout == "secret\ndeep\n" and "no changes" in result.stderr
    assert (user.repo / ".env").read_text() == "secret\n"


@pytest.mark.parametrize("flags, complaint", [
    (["--copy", "missing"], "cannot find"),
    (["--copy", "~/.gitconfig"], "--ro shares"),
    (["--copy", ".git/config"], "no file of the checkout"),
    (["--copy", "out/.gitconfig"], "behind the link"),
    (["--copy", "file", "--hide", "file"], "hidden"),
    (["--dirty", "--from", "main"], "drop --from"),
])
def test_what_cannot_be_carried_is_refused(ordinary, flags, complaint):
    (ordinary.repo / "out").symlink_to(ordinary.home)
    assert complaint in ordinary.task("true", *flags, status=125).stderr
    assert ordinary.folders() == [] and ordinary.refs() == ["refs/heads/main"]


def test_what_is_ignored_within_a_copy_stays_ignored(ordinary):
    ordinary.write(ordinary.home / ".config/git/ignore", "*.key\nbuild\n")
    ordinary.sh("mkdir -p build/deep; touch sub/a.key build/deep/b")
    result = ordinary.task("ls sub/a.key build/deep/b", "--copy", "sub", "--copy", "build/deep/b",
                           "--hide", ordinary.folder)
    assert "no changes" in result.stderr


def test_root_carries_nothing_that_the_owner_could_not_read(root, ordinary):
    root.write(ordinary.repo / "roots", "secret", 0o600)
    assert "cannot read it" in root.task("test ! -e roots", "--dirty", cwd=ordinary.repo).stderr


def build(user):
    user.write(user.repo / "Makefile", "out/a: a.c\n\tcp a.c $@\nout/all: lib/*.h\n\tcat $^ >$@\n")
    user.sh("mkdir out lib; echo out >.gitignore; echo 1 | tee a.c >lib/one.h; "
            "touch -d 2001-01-01 a.c lib/*; git add .; git commit -qm sources; "
            "make -s out/a out/all; touch -d 2002-01-01 out/*")


@pytest.mark.parametrize("change, flags, stale", [
    ("echo more >>file; touch notes.txt", [], []),
    ("echo 2 >a.c; git commit -qam pulled", [], ["a"]),
    ("echo 2 >a.c", ["--dirty"], ["a"]),
    ("echo 2 >a.c; make -s", ["--dirty"], []),
    ("echo 2 >a.c; make -s", [], ["a"]),
    ("echo 2 >a.c; git commit -qam later; make -s; touch -d tomorrow out/a", ["--from", "HEAD~"], ["a"]),
    ("echo 2 >lib/two.h; make -s out/all", [], ["all"]),
])
def test_a_copied_build_is_stale_just_where_it_does_not_fit_the_checkout(ordinary, change, flags, stale):
    build(ordinary)
    ordinary.sh(change)
    result = ordinary.task("for name in a all; do make -q out/$name 2>/dev/null || echo $name; done; "
                           "git diff-files --quiet lib", "--copy", "out", *flags)
    assert result.stdout.split() == stale


@pytest.mark.parametrize("flags", [["--dirty"], ["--copy", "sub"]])
def test_a_credential_store_is_not_carried_under_a_second_name(user, mount, flags):
    store = user.write(user.home / ".ssh/id", "secret").parent
    mount(store, user.mkdir(user.repo / "sub/keys"), flags=MS_BIND)
    user.task("! grep -rs secret .", "--name", "t", *flags)
    assert "keys" not in user.git("ls-tree", "-r", "cordon/t")
