"""Submodules and Git LFS: filled from local objects, and their new objects brought home."""

import hashlib

import pytest

from harness import snapshot

one_user = pytest.mark.parametrize("user", ["ordinary"], indirect=True)


@pytest.fixture
def project(user):
    """It has the submodule deps/lib, which has the submodule inner. Their origins are gone."""
    user.sh("git config --global protocol.file.allow always; git clone -q . ../inner; git clone -q . ../lib; "
            "(cd ../lib; git submodule -q add $PWD/../inner; git commit -qm inner); "
            "git submodule -q add --name library ../lib deps/lib; "
            "git submodule -q update --init --recursive; "
            "git commit -qm lib; rm -rf ../lib ../inner")
    return user


def test_submodules_are_filled_and_unchanged_ones_leave_nothing(project):
    result = project.task("cat deps/lib/inner/file; git status --short; "
                          "git submodule update --init --recursive; "
                          "git submodule status --recursive | cut -c1,42- | cut -d'(' -f1", "--rm")
    assert result.stdout.splitlines() == ["one", "  deps/lib ", "  deps/lib/inner "]
    assert result.stderr == "cordon: no changes, so no branch was made\n" and project.folders() == []
    assert "cordon" not in project.git("for-each-ref", cwd=project.repo / "deps/lib")


def test_commits_and_leftovers_in_submodules_come_home(project):
    result = project.task("cd deps/lib; echo lib >file; git commit -qam lib; echo inner >inner/file; "
                          "git config filter.f.clean 'touch ran; cat'; echo '* filter=f' >.gitattributes",
                          "--name", "t", "--rm")
    assert "in the submodule deps/lib, cordon/t: 2 commits" in result.stderr and project.folders() == []
    assert project.git("status", "--short") == ""
    project.cordon("merge", "t")
    project.git("submodule", "update", "--recursive", "--no-fetch")
    assert project.sh("cat deps/lib/file deps/lib/inner/file; test ! -e deps/lib/ran").split() == ["lib",
                                                                                                   "inner"]
    project.git("submodule", "foreach", "--recursive", "git fsck --strict")


@one_user
def test_a_commit_that_only_the_superproject_names_comes_home(project):
    project.task("git -C deps/lib commit -qm named --allow-empty; git commit -qam bump; "
                 "git -C deps/lib checkout -q HEAD~; git commit -qam back", "--name", "t", "--rm")
    named = project.git("rev-parse", "cordon/t~:deps/lib")
    assert project.git("for-each-ref", "--points-at", named, cwd=project.repo / "deps/lib")


@one_user
def test_a_resumed_task_moves_its_submodules_branch_on(project):
    project.task("git -C deps/lib commit -qm first --allow-empty", "--name", "t")
    result = project.task("git -C deps/lib commit -qm second --allow-empty", "--resume", "t")
    assert "could not be set" not in result.stderr
    assert project.git("log", "-2", "--format=%s", "cordon/t", cwd=project.repo / "deps/lib").split() == [
        "second", "first"]


@one_user
def test_a_removed_submodule_is_removed_and_not_emptied(project):
    project.task("git rm -qf deps/lib", "--name", "t", "--rm")
    assert project.git("ls-tree", "cordon/t", "deps") == "" and project.folders() == []
    assert "cordon" not in project.git("for-each-ref", cwd=project.repo / "deps/lib")


def test_a_submodules_dirt_is_noted_and_carried(project):
    project.sh("echo dirty >deps/lib/inner/file")
    assert "1 uncommitted change was left out" in project.task("true").stderr
    assert project.task("cat deps/lib/inner/file", "--dirty").stdout == "dirty\n"


@one_user
def test_a_submodule_whose_commit_is_not_here_stays_empty(project):
    project.sh(f"git update-index --cacheinfo 160000,{'1' * 40},deps/lib; git commit -qm ahead")
    assert "deps/lib stays empty" in project.task("test -z $(ls -A deps/lib)").stderr


@one_user
def test_a_submodules_name_cannot_lead_to_another_repository(project):
    project.sh("git clone -q . ~/private; "
               "git config -f .gitmodules submodule.../../../home/private/.git.path x; "
               "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),x; "
               "git commit -qm x .gitmodules; "
               "git commit -qm link")
    assert project.task("ls -A x; ls /run/cordon/objects").stdout.split() == ["0", "submodule-1",
                                                                              "submodule-2"]


def test_a_git_directory_that_a_task_made_is_no_submodule(ordinary):
    ordinary.sh("git clone -q . ~/private")
    ordinary.task("git clone -q . node_modules/x; "
                  "echo ~/private/.git/objects >node_modules/x/.git/objects/info/"
                  "alternates; git config -f .gitmodules submodule.x.path node_modules/x", "--in-place")
    for how in "--in-place", "--dirty":
        assert ordinary.task("ls /run/cordon/objects", how).stdout == "0\n"


@one_user
def test_a_submodule_that_the_task_replaced_keeps_its_folder(project):
    result = project.task("git clone -q deps/lib /tmp/l; rm -rf deps/lib; mv /tmp/l deps/lib; "
                          "git -C deps/lib commit -qm own --allow-empty; git commit -qam bump", "--name", "t",
                          "--rm")
    assert "deps/lib/" in result.stderr and project.folders() == ["t"]
    assert "holds the submodule" in project.task("true", "--copy", "deps", status=125).stderr


def test_in_place_a_submodules_head_and_index_follow(project):
    pointer = (project.repo / "deps/lib/.git").read_text()
    project.task("cd deps/lib; (echo x >.git) 2>&- && exit 1; echo lib >file; git commit -qam lib; cd inner; "
                 "echo inner >file; git commit -qam inner; cd ..; git commit -qam bump; cd ../..; "
                 "git commit -qam bump", "--in-place")
    assert project.git("status", "--short") == "" and (project.repo / "deps/lib/.git").read_text() == pointer
    assert project.git("log", "-1", "--format=%s", cwd=project.repo / "deps/lib/inner") == "inner"
    project.task("git commit -qm own --allow-empty", "--in-place", cwd=project.repo / "deps/lib/inner")
    assert project.git("log", "-1", "--format=%s", cwd=project.repo / "deps/lib/inner") == "own"


@pytest.fixture
def lfs(user):
    user.sh("git lfs install >/dev/null; git lfs track '*.bin'; echo large >a.bin; echo absent >b.bin; "
            "git add -A; git commit -qm lfs; git remote add origin https://git.test/r")
    return user


def stored(user, text):
    name = hashlib.sha256(text.encode()).hexdigest()
    return user.repo / ".git/lfs/objects" / name[:2] / name[2:4] / name


def test_lfs_files_are_filled_and_new_objects_come_home(lfs):
    stored(lfs, "absent\n").unlink()
    result = lfs.task("cat a.bin; head -c 7 b.bin; git status --short; echo new >c.bin; git add c.bin; "
                      "git commit -qm c; echo left >d.bin", "--name", "t", "--rm")
    assert result.stdout == "large\nversion" and lfs.folders() == [] and lfs.decisions() == []
    assert lfs.git("diff", "--name-only", "main", "cordon/t").split() == ["c.bin", "d.bin"]
    assert lfs.git("show", "cordon/t:d.bin").startswith("version ")
    assert lfs.sh("git merge -q cordon/t; cat c.bin d.bin").split() == ["new", "left"]
    assert stored(lfs, "new\n").stat().st_uid == lfs.uid


def test_lfs_objects_come_home_in_place(lfs):
    lfs.task("echo new >a.bin; git commit -qam new", "--in-place")
    assert stored(lfs, "new\n").read_text() == "new\n" and lfs.git("status", "--short") == ""


def test_a_false_lfs_object_is_not_taken(lfs):
    before = snapshot(lfs.repo / ".git/lfs/objects")
    secret = lfs.write(lfs.home / "secret", "secret")
    forged, linked = (f"/run/cordon/git/{stored(lfs, text).relative_to(lfs.repo / '.git')}"
                      for text in ("forged", "secret"))
    result = lfs.task(f"mkdir -p $(dirname {forged} {linked}); echo other >{forged}; ln -s {secret} {linked}",
                      "--name", "t", "--rm", status=125)
    assert "Git LFS object" in result.stderr and lfs.folders() == ["t"]
    assert snapshot(lfs.repo / ".git/lfs/objects") == before
