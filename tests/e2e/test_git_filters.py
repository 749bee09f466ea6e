"""A file whose clean filter needs a key is never committed unfiltered."""

import shutil

import pytest

ROT13 = "'tr a-z $(cat ~/key)'"
FILTERS = {
    "git-crypt": ("git-crypt", "git-crypt init"),
    "optional": ("rot", f"git config filter.rot.clean {ROT13}; git config filter.rot.smudge {ROT13}"),
    "oddly-named": ("a.b=c", f"git config --global filter.a.b=c.clean {ROT13}"),
}


def set_up(user, kind="optional", attributes=".gitattributes"):
    name, command = FILTERS[kind]
    if kind == "git-crypt" and not shutil.which("git-crypt"):
        pytest.skip("needs git-crypt")
    user.sh("echo n-za-m >~/key")
    user.sh(f"{command}; mkdir -p $(dirname {attributes}); echo '*.key filter={name}' >{attributes}; "
            "echo plaintext >old.key; git add -A; git commit -qm key")


def assert_nothing_in_the_clear(user):
    assert "plaintext" not in user.git("cat-file", "--batch-all-objects", "--batch")


def changes(user):
    return user.git("diff", "--name-status", "--no-renames", "main", "cordon/t").split()


@pytest.mark.parametrize("kind", FILTERS)
def test_a_filtered_file_is_held_back_and_kept(user, kind):
    set_up(user, kind)
    result = user.task("echo plaintext 1 >new.key; echo plaintext 2 >old.key; echo more >>file; "
                       "git add new.key || git add -A || git commit -am all || git stash || echo refused",
                       "--name", "t", "--rm")
    assert result.stdout == "refused\n" and "new.key, old.key (it needs a git filter" in result.stderr
    assert changes(user) == ["M", "file"]
    assert_nothing_in_the_clear(user)
    user.cordon("reap")
    user.cordon("cp", "t:new.key", "fetched")
    assert (user.repo / "fetched").read_text() == "plaintext 1\n"


@pytest.mark.parametrize("attributes", [".git/info/attributes", "~/.config/git/attributes"])
def test_a_filter_counts_wherever_its_attribute_is(user, attributes):
    set_up(user, attributes=attributes)
    result = user.task("echo plaintext >new.key; git add -A || echo refused; "
                       "cd /run/cordon/git; rm -f info/attributes user-attributes")
    assert result.stdout == "refused\n" and "new.key (it needs" in result.stderr
    assert_nothing_in_the_clear(user)


@pytest.mark.parametrize("kind", FILTERS)
def test_git_works_around_filtered_files_that_are_unchanged(user, kind):
    set_up(user, kind)
    user.sh("git switch -qc other; echo plaintext 2 | tee old.key >'it is.key'; git add -A; "
            "git commit -qm other; git switch -q main")
    result = user.task("touch -d yesterday old.key; git status --short; echo more >>file; git add -A; "
                       "git commit -qm own; git merge -q --no-commit other 2>/dev/null; "
                       "touch -d yesterday *.key; git diff; git mv old.key between.key; "
                       "mv between.key moved.key", "--name", "t", "--rm")
    assert result.stdout == "" and user.folders() == []
    assert changes(user) == ["M", "file", "A", "it", "is.key", "A", "moved.key", "D", "old.key"]
    assert_nothing_in_the_clear(user)


def test_a_version_that_was_staged_past_the_filter_is_held_back(user):
    set_up(user)
    result = user.task("echo plaintext >new; "
                       "git update-index --add --cacheinfo 100644 $(git hash-object -w new) new.key; "
                       "rm new; echo plaintext 2 >new.key")
    assert "new.key (it needs" in result.stderr
    assert_nothing_in_the_clear(user)


@pytest.mark.parametrize("flags", [["--dirty"], ["--copy", "old.key", "--copy", "sub"],
                                   ["--from", "HEAD~", "--copy", "old.key", "--copy", "sub"]])
@pytest.mark.parametrize("kind", FILTERS)
def test_the_users_own_plaintext_does_not_come_home(user, kind, flags):
    set_up(user, kind)
    user.sh("echo plaintext 2 | tee old.key >'sub/a [new].key'; echo more >>sub/file")
    result = user.task("git add -A && git commit -qm all || true", "--name", "t", "--rm", *flags)
    assert ("such as old.key" in result.stderr) == ("--dirty" in flags) and user.folders() == []
    assert user.git("show", "cordon/t:sub/file") == "two\nmore"
    assert_nothing_in_the_clear(user)


def test_a_copy_in_the_clear_is_in_the_way_only_once_it_is_edited(user):
    set_up(user)
    result = user.task("grep -q plaintext old.key; echo more >>file; git add -A; git commit -qm own; "
                       "echo more >>old.key", "--copy", "old.key", "--name", "t", "--rm")
    assert "old.key (it needs" in result.stderr and user.folders() == ["t"] and changes(user) == ["M", "file"]
    assert_nothing_in_the_clear(user)


def test_a_submodules_filtered_file_is_held_back(ordinary):
    ordinary.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; "
                f"git commit -qm lib; cd lib; git config filter.rot.clean {ROT13}")
    result = ordinary.task("cd lib; echo '*.key filter=rot' >.gitattributes; echo plaintext >a.key; "
                           "! git add -A")
    assert "a.key needs a filter" in result.stderr
    assert "lib/a.key (it needs" in result.stderr
    assert "plaintext" not in ordinary.git("-C", "lib", "cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("kind", FILTERS)
def test_in_place_a_filtered_file_is_left_to_the_user(user, kind):
    set_up(user, kind)
    user.task("echo plaintext 2 | tee old.key >new.key; echo more >>file; git commit -qam all; "
              "! git add new.key", "--in-place")
    assert user.git("show", "--format=", "--name-only") == "file"
    assert_nothing_in_the_clear(user)


def test_a_held_back_file_is_there_for_the_next_run_and_held_again(user):
    set_up(user)
    user.task("echo plaintext >new.key; echo more >>file", "--name", "t")
    result = user.task("cat new.key", "--resume", "t", "--rm")
    assert result.stdout == "plaintext\n" and "new.key (it needs" in result.stderr
    assert changes(user) == ["M", "file"]
    assert_nothing_in_the_clear(user)
