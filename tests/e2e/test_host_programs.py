"""No program that cordon starts on the host, nor one that such a program looks up, is a task's."""

import shutil

import pytest

from harness import WAIT, wait_until
from images import busybox


def planting(user, folder, *names):
    """A script that leaves programs in `folder`. Each leaves a marker, if it runs on the host."""
    program = f'#!/bin/sh\\necho $0 >>{user.home}/marker\\nexec /usr/bin/${{0##*/}} "$@"\\n'
    return f"mkdir -p {folder}; for name in {' '.join(names)}; do " \
           f"printf '{program}' >{folder}/$name; chmod +x {folder}/$name; done"


def ran(user):
    marker = user.home / "marker"
    return marker.read_text().split() if marker.exists() else []


def first_on_path(user, *folders):
    user.env["PATH"] = ":".join([*map(str, folders), user.env["PATH"]])


def in_place(user):
    user.task(planting(user, ".venv/bin", "git"), "--in-place")
    return user.repo / ".venv/bin"


def in_a_plain_folder(user):
    user.task(planting(user, "bin", "git"), "--in-place", cwd=user.mkdir(user.folder / "plain"))
    return user.folder / "plain/bin"


def in_a_share(user):
    share = user.mkdir(user.home / "share")
    user.task(planting(user, "/elsewhere/bin", "git"), "--rm", "--rw", f"{share}:/elsewhere")
    return share / "bin"


def in_a_shared_file(user):
    file = user.write(user.home / "bin/git", "", 0o755)
    user.task(planting(user, "/tmp", "git") + "; cat /tmp/git >/file", "--rw", f"{file}:/file")
    return file.parent


def in_a_worktree(user):
    user.task(planting(user, "bin", "git"), "--name", "planter")
    return user.state / "tasks/planter/worktree/bin"


def in_a_cache(user):
    user.task(planting(user, "~/.npm/_cacache/bin", "git"), "--cache", "npm")
    return next(user.state.glob("caches/**/bin"))


def in_another_checkout(user):
    user.task(planting(user, "bin", "git"), "--name", "planter")
    user.sh("git clone -q -b cordon/planter . ../other")
    return user.folder / "other/bin"


def in_a_checkout_that_poses_as_homebrew(user):
    user.sh("git clone -q . ../other")
    user.task(planting(user, "bin", "git", "brew"), "--name", "planter", cwd=user.folder / "other")
    user.cordon("merge", "planter")
    return user.folder / "other/bin"


def behind_a_linked_folder(user):
    user.sh(f"ln -s {in_a_share(user)} ~/bin")
    return user.home / "bin"


def behind_a_linked_program(user):
    user.sh(f"mkdir ~/bin; ln -s {in_place(user)}/git ~/middle; ln -s ../middle ~/bin/git")
    return user.home / "bin"


def by_a_link_of_the_tasks(user):
    user.sh(planting(user, "~/unrelated", "git"))
    user.task(f"ln -s {user.home}/unrelated bin", "--in-place")
    return user.repo / "bin"


def by_way_of_proc(user):
    in_place(user)
    return "/proc/self/cwd/.venv/bin"


@pytest.mark.parametrize("plant", [
    in_place, in_a_plain_folder, in_a_share, in_a_shared_file, in_a_worktree, in_a_cache,
    in_another_checkout, in_a_checkout_that_poses_as_homebrew, behind_a_linked_folder,
    behind_a_linked_program, by_a_link_of_the_tasks, by_way_of_proc])
def test_no_later_command_runs_a_git_of_a_tasks(user, plant):
    first_on_path(user, plant(user))
    user.task("echo new >new", "--name", "t")
    for words in ("diff t", "checkout t", "merge t", "reap", "run --in-place true"):
        user.cordon(*words.split())
    user.cordon("doctor", cwd="/", status=None)
    assert not ran(user) and (user.repo / "new").exists()
    assert user.call(["sh", "-c", "git version"]) and ran(user), "a shell would not have run it either"


def test_a_command_with_its_own_state_folder_knows_of_everyday_tasks(user):
    own = user.env.pop("CORDON_STATE_DIR")
    first_on_path(user, in_a_share(user))
    user.task("true", env={"CORDON_STATE_DIR": own})
    assert not ran(user)


@pytest.mark.parametrize("prefix, setup", [
    ("", "true"), ("conda", "mkdir conda-meta"), ("brew", "git init -q; mkdir Cellar"),
    (".pyenv", "git init -q"), ("", "git init -q"), ("", "git init -q bin"),
    ("", "mkdir bin; ln -s ../../repo/file bin/linked")])
def test_a_git_of_the_users_own_is_used(user, prefix, setup):
    folder = user.mkdir(user.home / prefix)
    user.sh(setup, cwd=folder)
    # It needs a neighbour, as the shims of version managers do.
    user.write(folder / "bin/helper", '#!/bin/sh\necho helper >>~/marker\nexec /usr/bin/git "$@"\n', 0o755)
    user.write(folder / "bin/git", '#!/bin/sh\nexec helper "$@"\n', 0o755)
    user.task("echo new >new", "--name", "t")
    first_on_path(user, folder / "bin")
    user.cordon("merge", "t")
    assert ran(user) and (user.repo / "new").exists()


def test_a_refusal_names_the_folder_and_the_way_out(user):
    path = {"PATH": f"{user.programs}:{in_a_share(user)}"}
    refusal = user.cordon("run", "true", env=path, status=125).stderr
    assert f"a task could write to {user.home}/share;" in refusal and not ran(user)
    user.sh(f"rm {refusal.split('remove ')[1]}")
    user.cordon("doctor", env=path, status=None)
    assert ran(user)


def test_a_pull_runs_no_skopeo_of_a_tasks(user):
    user.task(planting(user, "node_modules/.bin", "skopeo"), "--in-place")
    result = user.cordon("image", "pull", "localhost:1/none", cwd="/", status=125,
                         env={"PATH": f"{user.programs}:{user.repo}/node_modules/.bin"})
    assert "will not run" in result.stderr and not ran(user)


@pytest.mark.parametrize("entry", ["{share}", "{home}/bin", "", ".", "{here}"])
def test_the_commands_of_a_policy_look_up_nothing_of_a_tasks(user, entry):
    share = user.mkdir(user.folder / "share")
    user.task(planting(user, share, "cat"), "--rw", share)
    user.write(user.home / "bin/token", "#!/bin/sh\necho from-the-users-bin\n", 0o755)
    user.sh(f"ln -s {share}/cat ~/bin/cat")
    first_on_path(user, entry.format(share=share, home=user.home, here=str(share)[1:]), user.home / "bin")
    policy = user.write(user.home / "policy.ini", f"""on-drain = cd {share}; cat >~/drained
[secret TOKEN]
mint = token | cat
revoke = cat >~/revoked
""")
    flags = ("--policy", policy, "--secret", "TOKEN")
    assert user.task("echo $TOKEN", *flags).stdout == "from-the-users-bin\n"
    user.task("true", *flags, "--in-place", "--probe-path", user.repo, status=123)
    assert (user.home / "drained").read_text() and (user.home / "revoked").read_text() and not ran(user)


def test_a_folder_that_is_shared_during_a_run_counts_at_its_end(user):
    share = user.mkdir(user.folder / "share")
    first_on_path(user, share)
    policy = user.write(user.home / "policy.ini", "[secret TOKEN]\nmint = echo a-token-value\n"
                        "revoke = cat >~/revoked\n")
    process = user.start("echo ready; read line", "--policy", policy, "--secret", "TOKEN")
    user.task(planting(user, share, "cat"), "--rw", share)
    process.communicate("\n", timeout=WAIT)
    assert (user.home / "revoked").read_text() and not ran(user)


def test_no_other_search_path_leads_a_host_program_to_a_tasks_code(user):
    user.task(f"echo 'echo bash >>{user.home}/marker' >rc", "--in-place")
    user.write(user.home / "bin/git", '#!/bin/bash\nenv >~/variables\nexec /usr/bin/git "$@"\n', 0o755)
    first_on_path(user, user.home / "bin")
    user.cordon("doctor", status=None, env={
        "BASH_ENV": f"{user.repo}/rc", "LD_LIBRARY_PATH": f"{user.repo}/lib::/usr/lib",
        "GIT_EXEC_PATH": str(user.repo), "PYTHONPATH": "."})
    variables = dict(line.split("=", 1) for line in (user.home / "variables").read_text().splitlines())
    assert not ran(user) and variables["LD_LIBRARY_PATH"] == "/usr/lib"
    assert not variables.keys() & {"GIT_EXEC_PATH", "PYTHONPATH"}


def test_sbatch_is_no_tasks_and_its_job_still_has_the_callers_path(ordinary):
    user = ordinary
    user.task(planting(user, "bin", "sbatch", "squeue", "cat"), "--in-place")
    user.write(user.home / "bin/squeue", "#!/bin/sh\n", 0o755)
    user.write(user.home / "bin/sbatch",
               "#!/bin/sh\ncat >~/job; sh ~/job /usr/bin/env >~/draft; mv ~/draft ~/variables; echo 1\n",
               0o755)
    first_on_path(user, user.repo / "bin", user.home / "bin")
    user.popen(["cordon", "batch", user.write(user.home / "tasks", '{"command": "true"}'), "--slurm"])
    wait_until((user.home / "variables").exists, "sbatch has run")
    variables = (user.home / "variables").read_text()
    assert f"PATH={user.env['PATH']}" in variables.splitlines() and "KEPT" not in variables and not ran(user)


def test_another_sandbox_is_not_looked_up_among_a_tasks_files(user):
    user.task(planting(user, "bin", "env"), "--in-place")
    first_on_path(user, user.repo / "bin")
    user.cordon("probe", "--through", "env", "true", status=None)
    assert not ran(user)


def test_a_helper_of_cordons_cannot_be_a_link_to_a_tasks_file(user):
    user.task(planting(user, "build", "cordon-unpack"), "--in-place")
    installed = user.mkdir(user.folder / "installed")
    shutil.copy(user.programs / "cordon", installed)
    shutil.copy(user.programs / "cordon-git-job", installed)
    (installed / "cordon-unpack").symlink_to(user.repo / "build/cordon-unpack")
    first_on_path(user, installed)
    image = busybox().layout(user.folder / "image")
    assert "will not run" in user.task("true", "--image", image, status=125).stderr and not ran(user)
