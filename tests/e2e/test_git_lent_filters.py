"""The user's filters that need no key run inside, and no file gets past one that fails there."""

import json

import pytest

from gits import INSTALLED
from harness import WIDE
from isolation import MS_BIND

PROCESS = '''#!/usr/bin/python3
import codecs, sys
def take():
    packets = []
    while size := int(sys.stdin.buffer.read(4) or sys.exit(), 16):
        packets.append(sys.stdin.buffer.read(size - 4))
    return packets
def give(*packets):
    sys.stdout.buffer.write(b"".join(b"%04x%s" % (len(each) + 4, each) for each in packets) + b"0000")
    sys.stdout.flush()
take(), give(b"git-filter-server", b"version=2"), take(), give(b"capability=clean", b"capability=smudge")
while take():
    text = codecs.encode(b"".join(take()).decode(), "rot13")
    give(b"status=success"), give(text.encode()), give()
'''
ROT13 = "tr a-z n-za-m"
LENT = {
    "program": {"clean": ROT13, "smudge": ROT13},
    "pipeline": {"clean": "sed 's/%/%%/' | gzip -n", "smudge": "gzip -d", "required": "1"},
    "script": {"clean": "sh zz/rot %f", "smudge": "./zz/rot"},
    "process": {"process": "zz/process"},
}


def set_up(user, settings, name="a.b=c"):
    user.write(user.repo / "zz/rot", f"#!/bin/sh\n{ROT13}\n", 0o755)
    user.write(user.repo / "zz/process", PROCESS, 0o755)
    for key, value in settings.items():
        user.git("config", f"filter.{name}.{key}", value)
    user.sh(f"echo '*.x filter={name}' >.gitattributes; echo plaintext | tee old.x >\"it's.x\"; "
            "git add -A; git commit -qm filtered")


def is_in_the_clear(user):
    return "plaintext" in user.git("cat-file", "--batch-all-objects", "--batch")


def assert_stored_as_git_would(user, ref, path, text):
    expected = user.git("hash-object", "--stdin", f"--path={path}", feed=text)
    assert user.git("rev-parse", f"{ref}:{path}") == expected


@pytest.mark.parametrize("kind", LENT)
def test_a_keyless_filter_runs_at_checkout_in_the_tasks_git_and_for_the_saving_commit(ordinary, kind):
    set_up(ordinary, LENT[kind])
    result = ordinary.task("cat *.x; touch -d yesterday *.x; git status --short; "
                           "echo plaintext 1 >own.x; git add -A; git commit -qm own; "
                           "echo plaintext 2 | tee staged.x >twice.x; git add -A; "
                           "echo plaintext 3 | tee new.x twice.x >old.x; touch it*", "--name", "t", "--rm")
    assert result.stdout == "plaintext\n" * 2 and ordinary.folders() == []
    ends = {"it's": "", "own": " 1", "staged": " 2", "new": " 3", "twice": " 3", "old": " 3"}
    for path, end in ends.items():
        assert_stored_as_git_would(ordinary, "cordon/t", f"{path}.x", f"plaintext{end}\n")
    assert not is_in_the_clear(ordinary)


def test_the_real_nbstripout_strips_what_a_task_commits_and_leaves(ordinary, mount):
    conda = ordinary.mkdir(ordinary.home / "conda")
    mount(INSTALLED / "nbstripout", conda, flags=MS_BIND)
    ordinary.env["PATH"] += f":{conda}/bin"
    ordinary.sh(f"{conda}/bin/python -m nbstripout --install; "
                "git config filter.nbstripout.extrakeys metadata.kernelspec")
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "source": ["kept"],
            "outputs": [{"output_type": "stream", "name": "stdout", "text": ["plaintext"]}]}
    notebook = {"cells": [cell], "nbformat": 4, "nbformat_minor": 4,
                "metadata": {"kernelspec": {"name": "plaintext", "display_name": ""}}}
    ordinary.task("echo 'import sys; print(sys.stdin.read())' >nbstripout.py; "
                  "tee own.ipynb >left.ipynb; git add own.ipynb; git commit -qm own", "--name", "t",
                  feed=json.dumps(notebook))
    assert ordinary.git("show", "cordon/t:own.ipynb", "cordon/t:left.ipynb").count("kept") == 2
    assert not is_in_the_clear(ordinary)


def test_what_a_filter_strips_for_good_is_kept_as_output(ordinary):
    set_up(ordinary, {"clean": "sed /^result/d"})
    result = ordinary.task("echo result >>old.x; echo more >new.x", "--name", "t")
    assert ordinary.git("diff", "--name-only", "main", "cordon/t") == "new.x"
    assert "old.x" in result.stderr and "new.x" not in result.stderr and "not on the" not in result.stderr


def test_a_lent_filter_runs_in_place_and_for_dirty(user):
    set_up(user, LENT["program"])
    user.sh("echo plaintext 1 | tee old.x >new.x")
    assert user.task("cat old.x new.x", "--dirty", "--name", "t").stdout == "plaintext 1\n" * 2
    user.task("git add -A; git commit -qm own; rm it*; git checkout -q .", "--in-place")
    assert user.git("rev-parse", "main^{tree}") == user.git("rev-parse", "cordon/t^{tree}")
    assert (user.repo / "it's.x").read_text() == "plaintext\n" and not is_in_the_clear(user)


def test_a_further_worktree_and_a_submodule_are_saved_through_the_filter(ordinary):
    ordinary.git("config", "--global", "filter.f.clean", ROT13)
    ordinary.git("config", "--global", "filter.f.smudge", ROT13)
    set_up(ordinary, {}, name="f")
    ordinary.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; "
                "git commit -qm lib")
    result = ordinary.task("git worktree add -q second; cat lib/old.x second/old.x; "
                           "echo plaintext 1 >lib/own.x; git -C lib add .; "
                           "echo plaintext 2 | tee lib/new.x >second/new.x", "--rm")
    assert result.stdout == "plaintext\n" * 2 and ordinary.folders() == []
    for folder in (".", "lib"):
        objects = ordinary.git("-C", folder, "cat-file", "--batch-all-objects", "--batch")
        assert "cynvagrkg 2" in objects and "plaintext" not in objects


def test_the_saving_commit_takes_no_filter_from_the_task(ordinary):
    set_up(ordinary, LENT["program"], name="f")
    result = ordinary.task("git config filter.f.clean 'sed s/1/2/'; "
                           "echo 'cat; exit' >/run/cordon/git/cordon/filter.sh; "
                           "echo plaintext 1 | tee new.x >staged.x; git add staged.x", "--name", "t")
    assert_stored_as_git_would(ordinary, "cordon/t", "new.x", "plaintext 1\n")
    assert "staged.x" in result.stderr and not is_in_the_clear(ordinary)


def test_a_filters_script_that_the_task_changed_saves_nothing(ordinary):
    set_up(ordinary, LENT["script"])
    result = ordinary.task("echo 'sed s/1/2/' >zz/rot; echo plaintext 1 >new.x")
    assert "new.x (it needs" in result.stderr and not is_in_the_clear(ordinary)


@pytest.mark.parametrize("script", [
    "test -r ../key && tr a-z n-za-m || cat",
    "tr a-z $(cat ../key || echo a-x0)",
    "../tool",
])
def test_a_filter_that_misses_something_inside_lets_nothing_through(ordinary, script):
    ordinary.write(ordinary.folder / "key", "n-za-m")
    ordinary.write(ordinary.folder / "tool", f"#!/bin/sh\n{ROT13}\n", 0o755)
    ordinary.write(ordinary.repo / "wrap", f"#!/bin/sh\n{script}\n", 0o755)
    set_up(ordinary, {"clean": "./wrap", "smudge": "./wrap"})
    ordinary.sh("echo plaintext 1 | tee old.x >mine.x")
    result = ordinary.task("grep -rs plaintext . || touch -d yesterday *.x; git status --short; "
                           "echo plaintext 2 >new.x; ! git add new.x", "--dirty")
    assert result.stdout == "" and "new.x (it needs" in result.stderr and "--dirty leaves" in result.stderr
    assert not is_in_the_clear(ordinary)


def test_a_filter_sees_no_more_in_cordons_git_than_the_task_does(ordinary):
    tool = ordinary.write(ordinary.home / "bin/hidden", "secret\n", 0o755)
    beside = ordinary.write(ordinary.folder / "beside", "secret\n")
    ordinary.env["PATH"] += f":{tool.parent}"
    ordinary.write(ordinary.repo / "wrap", "#!/bin/sh\nrev; . ./more\n", 0o755)
    ordinary.write(ordinary.repo / "more", ":\n")
    set_up(ordinary, {"clean": "./wrap"})
    ordinary.task(f"echo 'cat {tool} {beside} 2>/dev/null; true' >more; echo one >new.x",
                  "--name", "t", "--hide", tool, WIDE)
    assert ordinary.git("show", "cordon/t:new.x") == "eno"


def test_a_secret_in_a_filters_text_is_lent_only_if_the_user_says_so(ordinary):
    set_up(ordinary, {"clean": "sed s/swordfish/@DB@/", "smudge": "sed s/@DB@/swordfish/"}, name="f")
    look = "echo >new.x; git add new.x 2>/dev/null || echo refused; grep -rls swordfis[h] /run/cordon || :"
    assert ordinary.task(look).stdout == "refused\n"
    ordinary.git("config", "filter.f.cordon", "true")
    assert ordinary.task(look).stdout == "/run/cordon/git/config\n"
