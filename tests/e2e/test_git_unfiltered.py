"""What a task's own git commits past a filter reaches no ref and no pack of the source."""

import re
from pathlib import Path

import pytest

from debian import output_of
from gits import new_git  # noqa: F401
from images import Image, file
from test_git_filters import assert_nothing_in_the_clear, changes, set_up

OFF = ("off() { git -c filter.$1.clean=cat -c filter.$1.process= -c filter.$1.required=false "
       "-c alias.do=\"$2\" do; }; ")
PAST = "echo plaintext 1 >new.key; echo more >>file; off git-crypt 'add -A'; "
COMMIT = "off git-crypt 'commit -qm past'; "
WAYS = {
    "deleted-later": PAST + COMMIT + "rm new.key; git commit -qam gone",
    "attribute-away-for-a-commit": "git rm -q .gitattributes; git commit -qm away; " + PAST + COMMIT
                                   + "git checkout -q main .gitattributes",
    "attribute-away-uncommitted": "echo '*.key -filter' >sub/.gitattributes; echo plaintext 1 >sub/new.key; "
                                  "echo more >>file",
    "switched-off": "echo '*.new filter=git-crypt' >sub/.gitattributes; echo plaintext 2 >sub/a.new; "
                    + PAST + COMMIT,
}


@pytest.mark.parametrize("way", WAYS)
def test_the_rest_of_the_branch_is_saved_and_the_file_is_named(ordinary, way):
    set_up(ordinary, "git-crypt")
    result = ordinary.task(OFF + "git commit -qm before --allow-empty; " + WAYS[way], "--name", "t", "--rm",
                           status=125)
    assert "new.key" in result.stderr and "git filter" in result.stderr and ordinary.folders() == ["t"]
    assert changes(ordinary)[:2] == ["M", "file"] and "before" in ordinary.git("log", "cordon/t")
    ordinary.cordon("reap", status=None)
    assert_nothing_in_the_clear(ordinary)


@pytest.mark.parametrize("user, new_git", [("ordinary", "current")], indirect=True)
def test_no_side_ref_has_it(user, new_git):  # noqa: F811
    set_up(user, "git-crypt")
    user.task(OFF + PAST + "off git-crypt 'stash -q'; git checkout -qb side; " + PAST + COMMIT
              + "git tag -am tag tag; git tag tree HEAD^{tree}; git clone -q . ~/clone; "
              "git checkout -qf cordon/t; echo work >work; git -C ~/clone commit -qm more --allow-empty; "
              "git init -q ~/own; cp .gitattributes ~/own; cd ~/own; echo plaintext 3 >a.key; git add .; "
              "git commit -qm own", "--name", "t", status=125)
    [side] = [ref for ref in user.refs() if ref.endswith("/heads/side") and "nested" not in ref]
    assert changes(user) == ["A", "work"] and user.git("diff", "--name-only", "main", side) == "file"
    assert_nothing_in_the_clear(user)


@pytest.mark.parametrize("then", [COMMIT, ""], ids=["committed", "staged"])
def test_in_place_it_stays_in_the_checkout(ordinary, then):
    set_up(ordinary, "git-crypt")
    before = ordinary.git("rev-parse", "HEAD")
    result = ordinary.task(OFF + PAST + then, "--in-place", "--name", "t", status=125)
    assert "new.key" in result.stderr and ordinary.git("rev-parse", "HEAD") == before
    assert (ordinary.repo / "new.key").read_text() == "plaintext 1\n"
    assert not then or changes(ordinary) == ["M", "file"]
    assert_nothing_in_the_clear(ordinary)


def test_in_place_an_attribute_counts_before_it_is_committed(ordinary):
    ordinary.sh("git-crypt init; echo '*.key filter=git-crypt' >.gitattributes; echo plaintext >a.key")
    ordinary.task(OFF + "git add a.key || off git-crypt 'add a.key'; " + COMMIT, "--in-place", status=125)
    assert_nothing_in_the_clear(ordinary)


def test_in_place_a_file_that_the_user_has_only_just_added_is_not_in_the_way(ordinary):
    set_up(ordinary)
    ordinary.sh("echo plaintext 1 >new.key; git add new.key; "
                "cordon run --in-place -- sh -c 'echo more >>file; git add file && git commit -qm both'")
    assert ordinary.git("show", "HEAD:new.key") == "cynvagrkg 1"


@pytest.mark.parametrize("name, command", [("f", "git config filter.f.clean 'sed /^plaintext/d'"),
                                           ("lfs", "git lfs install")])
def test_a_filter_that_runs_inside_cannot_be_switched_off_either(ordinary, name, command):
    ordinary.sh(f"{command}; echo '*.x filter={name}' >.gitattributes; git add -A; git commit -qm rule")
    result = ordinary.task(OFF + "printf 'one\\nplaintext' >good.x; git add .; git commit -qm good; "
                           f"echo plaintext >bad.x; off {name} 'add bad.x'; off {name} 'commit -qm bad'; "
                           "rm bad.x", "--name", "t", status=125)
    assert "bad.x" in result.stderr and changes(ordinary) == ["A", "good.x"]
    assert_nothing_in_the_clear(ordinary)


@pytest.mark.parametrize("options", ["", "--filter=blob:none"], ids=["whole", "blobless"])
def test_versions_that_were_stored_fetched_or_merged_come_home(ordinary, options):
    set_up(ordinary)
    remote = ordinary.repo.rename(ordinary.folder / "remote")
    ordinary.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true; "
                "seq -f 'line %g' 9 >old.key; git commit -qam lines; "
                f"git clone -q {options} -c filter.rot.clean='cat ~/key' file://{remote} {ordinary.repo}; "
                "sed -i 1s/l/x/ old.key; git commit -qam first; git checkout -qb other HEAD~; "
                "sed -i 9s/l/x/ old.key; echo theirs >new.key; git add .; git commit -qm last", cwd=remote)
    ordinary.task("git show HEAD~:old.key >/dev/null; git checkout -q HEAD~ old.key; git commit -qm back; "
                  "git revert --no-edit HEAD; git fetch -q; git cherry-pick origin/other; "
                  "git merge --no-edit origin/main; git mv new.key moved.key; git commit -qm moved",
                  "--name", "t", "--rm", "--ro", remote)
    assert ordinary.git("show", "cordon/t:old.key").count("kvar") == 2 and ordinary.folders() == []


@pytest.mark.parametrize("flags", [[], ["--in-place"]], ids=["worktree", "in-place"])
def test_an_image_that_lacks_the_filters_program_lets_nothing_through(ordinary, flags):
    programs = [f"/usr/bin/{name}" for name in "cat git grep mkdir mktemp rm sh touch".split()]
    paths = {*programs, *re.findall(r"(/\S+) \(0x", output_of("ldd", *programs))}
    files = [file(path[1:].replace("usr/bin/sh", "bin/sh"), Path(path).read_bytes(), 0o755) for path in paths]
    image = Image(files, compression=None).layout(ordinary.folder / "image")
    ordinary.sh("git config filter.f.clean rev; git config filter.f.smudge rev; echo plaintext >old.x; "
                "echo '*.x filter=f' >.gitattributes; git add -A; git commit -qm rule")
    result = ordinary.task("cat old.x; touch old.x; echo more >>file; git commit -qam own; "
                           "echo plaintext 1 >new.x; ! git add new.x",
                           "--image", image, "--name", "t", *flags)
    assert result.stdout == "plaintext\n" and "new.x needs a filter" in result.stderr
    assert flags or ordinary.git("show", "cordon/t:new.x") == "1 txetnialp"
    assert_nothing_in_the_clear(ordinary)
