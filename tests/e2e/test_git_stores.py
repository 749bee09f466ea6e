"""In place, the store of another tool that points into .git works afterwards. With the real tools."""

import pytest

from gits import INSTALLED
from harness import snapshot
from isolation import MS_BIND

TRY_JJ = "jj --version >&2; jj status || true; jj commit -m inside || true; "


@pytest.fixture
def jj(ordinary, mount):
    """A user who has jj, as the user's tasks do."""
    if not (INSTALLED / "jj/conda-meta/complete").exists():
        pytest.skip("this needs jj; 'make test' installs it if micromamba is on PATH")
    shown = ordinary.mkdir(ordinary.folder / "jj")
    mount(INSTALLED / "jj", shown, flags=MS_BIND)
    ordinary.env.update(PATH=f"{shown}/bin:{ordinary.env['PATH']}", JJ_USER="Test", JJ_EMAIL="t@example.com")
    return ordinary


def in_place(user, script, *flags):
    return user.task(script, "--in-place", "--ro", user.folder / "jj", *flags)


@pytest.mark.parametrize("flags", [[], ["--unprotect", "*"]], ids=["default", "unprotected"])
@pytest.mark.parametrize("script", ["", "git commit -qam inside", "git switch -qc new; git commit -qam new"])
def test_jj_works_after_a_task_in_a_colocated_repository(jj, script, flags):
    jj.sh("jj git init --colocate; echo outside >>file; jj commit -m outside; echo more >>file; jj status")
    before = snapshot(jj.repo / ".jj")
    in_place(jj, "echo inside >>file; " + TRY_JJ + script, *flags)
    assert snapshot(jj.repo / ".jj") == before
    assert jj.sh("jj file show file").split() == ["one", "outside", "more", "inside"]
    jj.sh("jj log -r 'all()' -p; jj op log; jj commit -m after; git fsck")


@pytest.mark.parametrize("flags", [[], ["--unprotect", "*"]], ids=["default", "unprotected"])
def test_jj_works_after_a_task_in_a_repository_of_its_own(jj, flags):
    jj.sh("rm -rf .git; jj git init --no-colocate; jj commit -m start")
    in_place(jj, "echo inside >>file; " + TRY_JJ, *flags)
    assert jj.sh("jj file show file").split() == ["one", "inside"]
    jj.sh("jj log -r 'all()' -p; jj commit -m after")


def test_a_task_can_read_jjs_history_but_name_no_program_for_it(jj):
    jj.sh("rm -rf .git; jj git init --no-colocate; jj commit -m start")
    result = in_place(jj, "! touch .jj/repo/config.toml; jj --ignore-working-copy log; jj git init sub",
                      "--name", "t")
    assert "start" in result.stdout and "sub/.jj" in jj.ps()["t"]["aside"]


@pytest.mark.parametrize("branch", ["branch", "switch -qc"])
def test_git_annex_loses_no_file_and_merges_nothing_of_a_tasks(ordinary, branch):
    ordinary.sh("git annex init; echo big >big; git annex add big; git commit -qm big")
    before = ordinary.git("rev-parse", "git-annex")
    ordinary.task(f"echo new >new; git annex add new || true; git {branch} synced/git-annex "
                  "$(git commit-tree -p git-annex -m planted 'HEAD^{tree}')", "--in-place")
    ordinary.sh("git annex merge")
    assert ordinary.sh("cat big new").split() == ["big", "new"]
    assert ordinary.git("rev-parse", "git-annex") == before and "planted" in ordinary.git("log", "--all")


def test_the_stores_of_other_tools_are_read_only_too(ordinary):
    ordinary.sh("mkdir .sl .hg .repo .dvc")
    script = "for store in .sl .hg .repo .dvc; do if touch $store/config 2>&-; then echo $store; fi; done"
    assert ordinary.task(script, "--in-place").stdout == ".dvc\n"
