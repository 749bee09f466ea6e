"""cordon-git-job runs wherever cordon is installed, and a filter gets no hold of it."""

import shutil

import pytest

from harness import LANDLOCK, WAIT


def install(user):
    """A copy of the programs in a folder that no sandbox shows. Returns the job's file."""
    folder = user.mkdir(user.home / "installed")
    for program in user.programs.glob("cordon*"):
        if "sabotaged" not in program.name:
            user.own(shutil.copy(program, folder))
    user.env["PATH"] = f"{folder}:/usr/bin:/bin"
    return folder / "cordon-git-job"


def test_an_upgrade_during_a_task_does_not_stop_its_save(ordinary):
    program = install(ordinary)
    task = ordinary.start("echo ready; read line; echo work >new", "--name", "t")
    program.unlink()
    ordinary.write(program, "#!/bin/sh\nexit 1\n", 0o755)
    task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0 and ordinary.git("show", "cordon/t:new") == "work"


def test_root_needs_no_program_that_others_may_run(root):
    install(root).chmod(0o700)
    root.task("echo work >new", "--name", "t")
    assert root.git("show", "cordon/t:new") == "work"


def test_without_the_program_nothing_starts(ordinary):
    install(ordinary).unlink()
    refused = ordinary.task("touch marker", "--in-place", status=125)
    assert "install all of cordon's programs" in refused.stderr and not (ordinary.repo / "marker").exists()
    assert "not by hand" in ordinary.call([ordinary.programs / "cordon-git-job"], status=125).stderr


@pytest.mark.parametrize("broken", ["", "landlock"])
def test_a_filter_reaches_neither_the_jobs_file_nor_its_descriptors(ordinary, broken):
    ordinary.write(ordinary.repo / "look", "#!/bin/sh\ncat /proc/2/comm; readlink /proc/[12]/exe; "
                   "ls /proc/2/fd 2>/dev/null; ls /proc/self/fd\n", 0o755)
    ordinary.sh("echo '*.x filter=f' >.gitattributes; git add -A; git commit -qm look")
    ordinary.task("echo text >new.x", "--name", "t")
    ordinary.git("config", "filter.f.smudge", "./look")
    ordinary.call(["cordon-sabotaged", "merge", "t"], env={"SABOTAGE": broken})
    assert (ordinary.repo / "new.x").read_text().split() == ["cordon-git-job", "0", "1", "2", "3"]


def test_the_job_cannot_be_led_to_execute_its_own_file_again(ordinary):
    # This link leads nowhere on the host, and nowhere in the job until the task has run.
    folder = ordinary.mkdir(ordinary.home / "bin")
    ordinary.sh(f"ln -s /run/cordon/work/again {folder}/git")
    ordinary.env["PATH"] = f"{folder}:{ordinary.env['PATH']}"
    said = ordinary.task("ln -s /proc/self/exe again", "--name", "t", status=None).stderr
    # Without Landlock it is a sealed copy that runs.
    assert ("Permission denied" if LANDLOCK >= 2 else "not by hand") in said
