"""merge asks first when a secret was found in the work, or could not be searched for."""

import pytest

from harness import WAIT

VALUE = "made-up-value-0123456789abcdef"
FOUND = "the value of the secret TOKEN was found in"
UNSEARCHED = "not all of the work was searched for the secret TOKEN"


@pytest.fixture
def holder(ordinary):
    ordinary.write(ordinary.home / ".config/cordon/policy.ini", "[secret TOKEN]\ndeliver = env\n")
    ordinary.env["TOKEN"] = VALUE
    return ordinary


def assert_asks(user, reason):
    head = user.git("rev-parse", "HEAD")
    told = user.cordon("merge", "t", status=125).stderr
    assert told.count(reason) == 1 and "--yes" in told and VALUE not in told, told
    assert user.git("rev-parse", "HEAD") == head and VALUE not in str(user.audit("work"))


def test_a_find_stays_known_over_a_resume_and_a_removal(holder):
    holder.task("echo $TOKEN >leak", "--secret", "TOKEN", "--name", "t")
    assert_asks(holder, f"{FOUND} leak")
    holder.task("echo more >>file", "--secret", "TOKEN", "--resume", "t")
    assert_asks(holder, f"{FOUND} leak")
    holder.cordon("rm", "t")
    assert_asks(holder, f"{FOUND} leak")
    assert FOUND in holder.cordon("diff", "t").stderr
    assert FOUND in holder.cordon("merge", "t", "--yes").stderr


@pytest.mark.parametrize("script, flags", [("echo more >>file", ["--from", "cordon/first"]),
                                           ("echo $TOKEN >leak; echo more >>file", ["--secret", "TOKEN"])])
def test_a_find_counts_for_another_task_that_has_the_same_file(holder, script, flags):
    holder.task("echo $TOKEN >leak", "--secret", "TOKEN", "--name", "first")
    holder.task(script, "--name", "t", *flags)
    assert_asks(holder, f"{FOUND} leak")


def test_the_journal_and_the_branch_are_enough(holder):
    holder.task("echo $TOKEN >leak", "--secret", "TOKEN", "--name", "t")
    holder.sh(f"cd {holder.state}; rm -rf tasks/t/worktree tasks/t/git tasks/t/origin; "
              "gzip $(cordon audit rotate)")
    holder.log_is_damaged = True
    assert_asks(holder, FOUND)
    assert FOUND in holder.cordon("checkout", "t").stderr and "+" in holder.cordon("diff", "t").stdout


def test_work_that_was_searched_in_vain_is_merged_whatever_a_namesake_did(holder):
    holder.task("echo $TOKEN >leak", "--secret", "TOKEN", "--name", "t", "--rm")
    holder.git("branch", "-D", "cordon/t")
    holder.task("echo harmless >new", "--secret", "TOKEN", "--name", "t", "--rm")
    holder.sh("git init -q ../other")
    holder.task("echo $TOKEN >leak", "--secret", "TOKEN", "--name", "t", "--rm", cwd=holder.folder / "other")
    assert "secret" not in holder.cordon("merge", "t").stderr


@pytest.mark.parametrize("flags", [[], ["--rm"]])
def test_work_that_the_reaper_saved_was_not_searched(holder, flags):
    process = holder.start("echo new >new; echo ready; read line", "--secret", "TOKEN", "--name", "t", *flags)
    process.kill()
    process.wait(WAIT)
    assert UNSEARCHED in holder.cordon("reap").stderr
    assert_asks(holder, UNSEARCHED)


def test_a_later_run_without_the_value_cannot_search_for_it(holder):
    holder.task("echo later >.gitignore; echo $TOKEN >later", "--secret", "TOKEN", "--name", "t")
    assert UNSEARCHED in holder.task("rm .gitignore", "--resume", "t").stderr
    assert_asks(holder, UNSEARCHED)


def test_a_file_past_the_limit_was_not_searched(holder):
    holder.task("truncate -s 65M large", "--secret", "TOKEN", "--name", "t")
    assert_asks(holder, f"{UNSEARCHED}: large is over 64 MiB")


def test_an_lfs_file_is_searched(holder):
    holder.sh("git lfs install; git lfs track '*.bin'; git add .; git commit -qm lfs")
    holder.task("echo $TOKEN >dump.bin", "--secret", "TOKEN", "--name", "t")
    assert_asks(holder, f"{FOUND} dump.bin")


def test_a_key_that_is_handed_in_is_searched_for_and_its_other_variables_are_not(ordinary):
    ordinary.env.update(ANTHROPIC_API_KEY=VALUE, ANTHROPIC_MODEL="a-model-with-a-long-name-1")
    told = ordinary.task("env >debug", "--profile", "claude", "-e", "ANTHROPIC_API_KEY",
                         "--name", "t").stderr
    assert "ANTHROPIC_API_KEY is in the task's work" in told and "MODEL" not in told
    assert_asks(ordinary, "ANTHROPIC_API_KEY was found in debug")
