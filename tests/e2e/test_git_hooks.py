"""--hooks runs the source's hooks inside, and a run that committed without them says so."""

import pytest

from gits import new_git  # noqa: F401

REFUSE = '#!/bin/sh\n. "$(dirname "$0")/helper"\n'
HELPER = "! git diff --cached | grep -q BAD\n"
COMMIT = "echo BAD >>bad; git add bad; git commit -qm bad || echo refused"
SKIPPED = "the task committed without your git hooks, such as pre-commit; --hooks"


def install(user, folder=".git/hooks"):
    user.write(user.repo / folder / "pre-commit", REFUSE, 0o755)
    user.write(user.repo / folder / "helper", HELPER)


@pytest.mark.parametrize("mode", [[], ["--in-place"]])
def test_hooks_run_inside_on_request_and_are_missed_aloud(user, mode):
    install(user)
    result = user.task(f'! echo >>"$(git config core.hooksPath)/helper"; {COMMIT}', "--hooks", *mode)
    assert result.stdout == "refused\n" and SKIPPED not in result.stderr
    assert user.task(COMMIT, *mode).stderr.count(SKIPPED) == 1
    assert "hooks" not in user.task("true", *mode).stderr


@pytest.mark.parametrize("folder", ["../home/hooks", ".git/mine", "ignored/_"])
def test_hooks_run_from_wherever_the_settings_say(ordinary, folder):
    install(ordinary, folder)
    ordinary.sh(f"git config core.hooksPath {folder}; echo /ignored >.git/info/exclude")
    assert SKIPPED in ordinary.task(COMMIT).stderr
    result = ordinary.task(COMMIT, "--hooks", "--name", "t")
    assert result.stdout == "refused\n" and "ignored" not in result.stderr
    assert ordinary.git("diff", "--name-only", "main", "cordon/t") == "bad"


@pytest.mark.usefixtures("new_git")
def test_hooks_of_the_configuration_run_inside_on_request(user):
    user.sh("git config hook.check.command false; git config hook.check.event pre-commit")
    assert SKIPPED in user.task(COMMIT).stderr
    assert user.task(COMMIT, "--hooks").stdout == "refused\n"


def test_no_hook_keeps_work_from_being_saved_and_each_run_chooses_anew(ordinary):
    install(ordinary)
    ordinary.task("true", "--name", "t")
    result = ordinary.task(COMMIT, "--resume", "t", "--hooks")
    assert result.stdout == "refused\n" and "uncommitted was saved without your git hooks" in result.stderr
    assert ordinary.git("show", "cordon/t:bad") == "BAD"
    assert SKIPPED in ordinary.task(COMMIT, "--resume", "t").stderr


def test_a_link_among_the_hooks_brings_a_program_and_nothing_else(ordinary):
    ordinary.write(ordinary.home / "check", "#!/bin/sh\nexit 1\n", 0o755)
    ordinary.write(ordinary.home / "diary", "secret")
    ordinary.write(ordinary.home / ".ssh/id", "secret", 0o700)
    ordinary.sh("cd .git/hooks; ln -s ~/check pre-commit; ln -s ~/diary ~/.ssh/id ~ .")
    assert ordinary.task(f"grep -rs secret /run/cordon/hooks || :; {COMMIT}", "--hooks").stdout == "refused\n"


def test_nothing_is_said_of_hooks_that_ran_or_check_no_commit(ordinary):
    ordinary.sh("git lfs install --local")
    assert "your git hooks" not in ordinary.task(COMMIT).stderr
    install(ordinary, "tracked")
    ordinary.sh("git add .; git commit -qm hooks; git config core.hooksPath tracked")
    result = ordinary.task(f"{COMMIT}; git rm -qf bad; git commit -q --allow-empty -m good")
    assert result.stdout == "refused\n" and "your git hooks" not in result.stderr
