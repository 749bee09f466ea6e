"""In place, no git configuration of the user's is in sight, and every repository can still be read."""

import pytest

from harness import WAIT, snapshot

# Sets the repository in the current folder up with a token wherever git keeps one.
PLANT = """plant() (
    cd "$1"; git config remote.origin.url https://me:TOKEN-url@git.test/r
    git config http.extraheader 'Authorization: TOKEN-header'
    git config extensions.worktreeConfig true; git config --worktree http.cookie TOKEN-worktree
    dir=$(git rev-parse --absolute-git-dir); echo 'x https://TOKEN-fetch@git.test/r' >$dir/FETCH_HEAD
    git update-ref --create-reflog -m 'pull https://TOKEN-log@git.test/r' HEAD HEAD
    cp $(git rev-parse --git-path config) $dir/config.bak
); """
SEARCH = "grep -rsaho 'TOKEN-[a-z]*' . /run/cordon $(git rev-parse --git-common-dir 2>&-) || true; "
BISECT = "for n in 1 2 3; do git commit -qm $n --allow-empty; done; git bisect start HEAD HEAD~3 >/dev/null; "
SUBMODULE = "git -c protocol.file.allow=always submodule -q add"


def in_place(user, script, *flags, **options):
    return user.task(script, "--in-place", *flags, **options)


@pytest.mark.parametrize("where", [".", "sub", "../linked"])
def test_a_bisection_can_be_read_without_the_credentials(user, where):
    user.sh(PLANT + "git worktree add -q ../linked; plant .; plant ../linked")
    folder = user.repo / where
    user.sh("cd ./$(git rev-parse --show-cdup); " + BISECT + "echo more >>file", cwd=folder)
    script = ("git log --oneline; git status | sed 1d; git diff; "
              "git -C ./$(git rev-parse --show-cdup) bisect log; ")
    result = in_place(user, script + SEARCH + "cd ..; " + SEARCH, cwd=folder)
    assert result.stdout.strip() == user.sh(script, cwd=folder) and "a bisection" in result.stderr


def test_a_submodule_can_be_read_during_a_bisection(user):
    user.sh(PLANT + f"git clone -q . ../lib; {SUBMODULE} ../lib deps/lib; git commit -qm lib; "
            "plant deps/lib; " + BISECT)
    assert in_place(user, SEARCH + "git status -s; git -C deps/lib log --format=%s").stdout == "start\n"


@pytest.mark.parametrize("damage", ["git config core.repositoryformatversion 9", "echo [ >>.git/config",
                                    "git symbolic-ref HEAD refs/tags/odd", "rm .git/HEAD"])
def test_a_repository_that_cannot_be_committed_to_shows_no_credentials(user, damage):
    user.sh(PLANT + "plant .; " + damage)
    result = in_place(user, SEARCH)
    assert result.stdout == "" and "not commit" in result.stderr


@pytest.mark.parametrize("prepare, path", [
    ("git clone -q . vendor/x", "vendor/x"),
    ("git clone -q --bare . mirror.git", "mirror.git"),
    ("git clone -q . .claude/plugins/x", ".claude/plugins/x"),
    ("git clone -q . node_modules/@scope/x", "node_modules/@scope/x"),
    ("git clone -q --separate-git-dir data . x", "x"),
    ("git clone -q . x; git -C x worktree add -q ../y", "y"),
    (f"git clone -q . x; cd x; {SUBMODULE} $OLDPWD a/lib; cd ..", "x/a/lib"),
    ("git init -q --object-format=sha256 x; git -C x commit -qm start --allow-empty", "x"),
])
def test_a_nested_repository_can_be_read_without_its_credentials(user, prepare, path):
    user.sh(f"{PLANT} {prepare}; plant {path}")
    before = snapshot(user.repo)
    script = f"cd {path}; git log --format=%s; git rev-parse --is-bare-repository; git status -s 2>&- || :; "
    result = in_place(user, SEARCH + "cd /mnt; " + SEARCH + f"cd {user.repo}; {script}",
                      "--ro", f"{user.repo}:/mnt")
    assert result.stdout.strip() == user.sh(script) and snapshot(user.repo) == before


def test_a_configuration_that_is_written_during_the_run_stays_out_of_sight(user):
    user.sh("git clone -q . x; git clone -q --bare . y.git; " + BISECT)
    process = user.start("echo ready; read line; " + SEARCH + "git -C x remote", "--in-place")
    user.sh(PLANT + "plant .; plant x; plant y.git")
    assert process.communicate("\n", timeout=WAIT)[0] == "origin\n"


@pytest.mark.parametrize("include", [
    "git config include.path ../conf/first",
    "git config includeIf.onbranch:later.path $PWD/conf/first",
    "git config --global include.path $PWD/conf/first",
    "git init -q x; git -C x config include.path ../../conf/first; echo x >.git/info/exclude",
    "git add conf; git commit -qm conf; git config include.path ../conf/first",
])
def test_a_file_that_the_configuration_includes_is_hidden_and_not_committed(user, include):
    user.write(user.repo / "conf/first", "[include]\npath = second\n")
    second = user.write(user.repo / "conf/second", "")
    user.sh(include)
    second.write_text("[http]\nextraheader = TOKEN-included\n")
    assert in_place(user, SEARCH + "touch new; git add -A; git commit -qm all").stdout == ""
    assert user.git("show", "--format=", "--name-only") == "new"


@pytest.mark.parametrize("damage, git", [("", "exit 127"), ("", "exit 1"), ("[", 'exec /usr/bin/git "$@"')])
def test_an_included_file_is_hidden_where_git_cannot_name_it(ordinary, damage, git):
    ordinary.write(ordinary.repo / "conf/first", '[Include]PATH = "sec#"\\\nond ; a comment\n')
    ordinary.write(ordinary.repo / "conf/sec#ond", "[http]\nextraheader = TOKEN-included\n")
    ordinary.sh(f"git config include.path ../../conf/first; echo '{damage}' >>.git/config; "
                "mv .git sub")
    programs = ordinary.write(ordinary.home / "programs/git", f"#!/bin/sh\n{git}\n", 0o755).parent
    script = SEARCH + "cat conf/first file"
    result = in_place(ordinary, script, env={"PATH": f"{programs}:{ordinary.env['PATH']}"})
    assert result.stdout == (ordinary.repo / "file").read_text()


def test_a_committed_repository_or_include_is_a_file_like_any_other(ordinary):
    ordinary.sh("git clone -q --bare . fixture.git; git config -f shared alias.st status; git add -A; "
                "git commit -qm fixtures; git config include.path ../shared")
    script = "git status -s; cat shared fixture.git/config fixture.git/description"
    assert in_place(ordinary, script).stdout.strip() == ordinary.sh(script)
    ordinary.sh(PLANT + "plant fixture.git")
    assert in_place(ordinary, SEARCH + "git status -s").stdout == ""


@pytest.mark.parametrize("pattern", [".git", "*"])
def test_an_unprotected_repository_can_be_written_but_its_credentials_not_read(user, pattern):
    user.sh("git clone -q . x; git clone -q . plain; git -C x config http.extraheader TOKEN-header")
    result = in_place(user, SEARCH + "git -C x commit -qm task --allow-empty; git -C plain config a.b c",
                      "--unprotect", pattern)
    assert result.stdout == "" and user.git("-C", "x", "log", "-1", "--format=%s") == "task"
    assert user.git("-C", "plain", "config", "a.b") == "c"


@pytest.mark.parametrize("trick", ["mkdir node_modules; mv -T a node_modules/a", "chmod 0 a", "chmod 400 a"])
def test_a_task_cannot_put_a_repository_where_the_next_would_see_it(ordinary, trick):
    ordinary.sh(PLANT + "git clone -q . a/b/x; plant a/b/x")
    in_place(ordinary, trick, status=None)
    assert in_place(ordinary, "chmod 755 a 2>&- || :; " + SEARCH).stdout == ""
    ordinary.sh("chmod 755 a")


def test_a_stand_in_shows_nothing_that_is_hidden_or_behind_a_link(user):
    user.write(user.home / "private/config", '[remote "TOKEN-name"]\nurl = x\n')
    user.sh("git clone -q . x; git clone -q . y; git init -q z; rm -r z/.git/objects z/.git/config; "
            "ln -s ~/private z/.git/objects; ln -s ~/private/config z/.git/config")
    result = in_place(user, SEARCH + "ls -A x; ls z/.git/objects/ 2>&- || :; cat y/.git/index 2>&- || :",
                      "--hide", "x", "--hide", "y/.git/index")
    assert result.stdout == ""


def test_a_grant_that_names_a_git_directory_shows_it(ordinary):
    ordinary.sh(PLANT + "git clone -q . x; plant x")
    assert "TOKEN-header" in in_place(ordinary, SEARCH, "--ro", "x/.git").stdout


def test_many_nested_repositories_fit_a_low_limit_on_open_files(user):
    user.sh("git clone -q . ../x; for n in $(seq 60); do cp -r ../x $n; done")
    assert user.sh("ulimit -Sn 64; cordon run --in-place git -C 60 log --format=%s") == "start"


def test_a_task_cannot_pass_a_repository_off_as_committed(ordinary):
    ordinary.sh(PLANT + "git clone -q --bare . x.git; plant x.git")
    in_place(ordinary, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),x.git")
    assert "x.git" in ordinary.git("ls-files") and in_place(ordinary, SEARCH).stdout == ""


def test_a_task_cannot_disguise_an_unprotected_repository(ordinary):
    ordinary.sh("git clone -q --bare . x.git; git -C x.git config http.extraheader TOKEN-header")
    assert "x.git is read-only" in in_place(ordinary, "! rm x.git/HEAD", "--unprotect", ".git").stderr
    assert in_place(ordinary, SEARCH).stdout == ""


def test_a_bare_repository_that_is_the_workspace_shows_no_credentials(user):
    user.sh("git clone -q --bare . ../x.git; git -C ../x.git config http.extraheader TOKEN-header")
    assert in_place(user, SEARCH + "git log --format=%s", cwd=user.folder / "x.git").stdout == "start\n"


def test_a_stand_in_opens_nothing_of_another_users_to_roots_task(root):
    root.sh(PLANT + "git clone -q . a/x; git clone -q . y; plant a/x; plant y; "
            "chown -R 4242 a y; chmod 700 a y/.git")
    assert in_place(root, SEARCH + "ls -A y/.git").stdout == ""
