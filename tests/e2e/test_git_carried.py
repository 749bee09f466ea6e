"""The task's git has the user's settings as git reads them, less credentials and programs."""

import pytest

from gits import INSTALLED
from isolation import MS_BIND

MODES = [[], ["--in-place"]]


@pytest.fixture
def current(ordinary, mount):
    """A user who has the current git."""
    shown = ordinary.mkdir(ordinary.home / "conda")
    mount(INSTALLED / "current", shown, flags=MS_BIND)
    ordinary.env.update(PATH=f"{shown}/bin:{ordinary.env['PATH']}", GIT_EXEC_PATH=f"{shown}/libexec/git-core")
    return ordinary


def inside(user, script, *flags, **options):
    return user.task(script, "--env", "GIT_EXEC_PATH", *flags, **options).stdout.strip()


@pytest.mark.parametrize("mode", MODES)
def test_settings_are_carried_without_credentials_or_programs(current, mode):
    current.write(current.home / ".gitconfig", """
[user]
    name = Long \\
Name
    email = a@b.test
[alias]
    last = log -1 --format=%s
    shell = !echo SECRET
    header = -c http.extraHeader=SECRET fetch
    token = push https://SECRET@h.test/r
[url "https://me:SECRET@mirror.test/"]
    insteadOf = short:
    insteadOf = https://slow.test/
[url "git@h.test:"]
    insteadOf = https://h.test/
    pushInsteadOf = https://h.test/
[pull]
    rebase
[merge]
    conflictStyle = diff3
    tool = SECRET
[diff]
    algorithm = patience
    external = SECRET
[color]
    ui = always
[submodule]
    recurse = true
""")
    current.sh("git remote add a short:r; git remote add b https://slow.test/r; "
               "git remote add c https://h.test/r")
    told = inside(current, "git last; for r in a b c '--push c'; do git remote get-url $r; done; "
                  "for key in pull.rebase merge.conflictStyle diff.algorithm; do git config $key; done; "
                  "grep -rs SECRET /run/cordon || :; echo >new; "
                  "git init -q /tmp/own; cd /tmp/own; git commit -q --allow-empty -m own; git last; "
                  "git log --format=%an", *mode)
    assert told.split("\n") == ["start", "https://mirror.test/r", "https://mirror.test/r", "https://h.test/r",
                                "git@h.test:r", "true", "diff3", "patience", "own", "Long Name"]


@pytest.mark.parametrize("storage", ["files", "reftable"])
def test_a_push_goes_where_it_would_on_the_host(current, storage):
    clone = current.folder / "clone"
    current.git("clone", "-q", f"--ref-format={storage}", ".", clone)
    current.sh("git remote add fork https://h.test/fork; git remote set-url --push fork https://h.test/push; "
               "git config remote.pushDefault fork; git branch side; "
               "git config branch.side.pushRemote origin; git config push.default current", cwd=clone)
    look = ("git symbolic-ref refs/remotes/origin/HEAD; git remote get-url --push fork; "
            "git for-each-ref --format='%(push)' refs/heads/main refs/heads/side")
    assert inside(current, look, cwd=clone) == current.sh(look, cwd=clone)


@pytest.mark.parametrize("mode", MODES)
def test_a_conditional_include_is_met_through_a_link(current, mode):
    current.sh("ln -s $(dirname $PWD) ~/work; git config -f ~/at-work user.email work@example.com; "
               "git config --global 'includeIf.gitdir:~/work/.path' at-work")
    spelled = current.home / "work/repo"
    options = dict(cwd=spelled, env={"PWD": str(spelled)})
    assert current.git("config", "user.email", **options) == "work@example.com"
    assert inside(current, "git config user.email", *mode, **options) == "work@example.com"
    assert inside(current, "git config user.email", *mode) == current.git("config", "user.email")


def test_a_sparse_checkout_is_one_however_true_is_spelled(current):
    current.sh("git config core.sparseCheckout 1; echo /file >.git/info/sparse-checkout; "
               "git read-tree -mu HEAD; git switch -qc side; echo more >new; git add --sparse new; "
               "git commit -qm new; git switch -q main")
    assert inside(current, "ls") == "file"
    inside(current, "git merge -q side", "--in-place")
    assert current.git("status", "--short") == "" and current.git("ls-files", "-t", "new") == "S new"


@pytest.mark.parametrize("mode", MODES)
def test_a_submodule_is_found_where_the_settings_put_its_git_directory(current, mode):
    current.sh("git clone -q . ../lib; git config core.repositoryFormatVersion 1; "
               "git config extensions.submodulePathConfig true; "
               "for place in one two; do git -c protocol.file.allow=always submodule -q add "
               "--name lib$(test $place = one || echo /hooks) ../lib $place; done; git commit -qm libs")
    assert current.git("config", "submodule.lib/hooks.gitdir") != ".git/modules/lib/hooks"
    inside(current, "git submodule update; cd two; echo more >>file; git commit -qam more",
           "--name", "t", *mode)
    assert current.git("-C", "two", "log", "-1", "--format=%s", "HEAD" if mode else "cordon/t") == "more"
