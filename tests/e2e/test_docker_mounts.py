"""A container's mount is the folder that it names, and the user's checkouts in it stay guarded."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import images
from docker import docker, image_fixture, run_fixture  # noqa: F401
from harness import WAIT, snapshot, wait_until

GIT = "/usr/bin/git"
# Prints each path that can be written.
TRY = "for f in {}; do (echo x >>$f) 2>/dev/null && echo $f; done; true"


@pytest.fixture(scope="session", name="git_image")
def git_image_fixture(scratch):
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", GIT], text=True))
    files = [images.file(path[1:], Path(path).read_bytes(), 0o755) for path in (GIT, *libraries)]
    files += [images.symlink("bin/git", GIT), images.symlink("bin/git-upload-pack", GIT),
              images.folder("usr/share/git-core/templates")]
    return images.busybox(files=files).layout(scratch / "git-image")


@pytest.fixture(name="git_run")
def git_run_fixture(git_image):
    def run(user, flags, script, **options):
        return docker(user, "run", *flags.split(), git_image, "sh", "-ec", script, **options)
    return run


def new_checkout(user, path):
    user.sh("git init -q && echo one >file && git add . && git commit -qm start", cwd=user.mkdir(path))
    return path


def holder_in(result):
    return re.search("'cordon restore (.*?)'", result.stderr)[1]


def test_a_linter_sees_what_is_staged_and_a_build_stays_in_the_checkout(user, run):
    user.sh("echo dist >.gitignore; echo BAD >file; git add .; echo kept >.envrc")
    before = snapshot(user.repo / ".git")
    assert run(user, f"--rm -v {user.repo}:/src -w /src", "! grep BAD file", status=1).stdout == "BAD\n"
    script = (f"pwd; ! ls {user.repo} 2>/dev/null; mkdir /w/dist; echo built >/w/dist/app; "
              "sed -i s/BAD/good/ /w/file; " + TRY.format("/w/.envrc /w/.git/config"))
    result = run(user, f"--rm -v {user.repo}:/w", script, cwd=user.home)
    assert (result.stdout, result.stderr) == ("/\n/w/.git/config\n", "")
    assert (user.repo / "dist/app").read_text() == "built\n"
    assert (user.repo / "dist").stat().st_uid == user.uid
    assert (user.repo / "file").read_text() == "good\n" and snapshot(user.repo / ".git") == before
    assert user.folders() == []


def test_hooks_run_containers_side_by_side_within_a_commit_of_a_shallow_detached_clone(ordinary, image):
    clone = ordinary.home / "clone"
    ordinary.sh(f"git commit -qm more --allow-empty; git clone -q --depth 1 file://$PWD {clone}")
    line = ('cordon docker run --rm -u $(id -u):$(id -g) -v "$PWD:/src:rw,Z" --workdir /src '
            f"{image} grep -c new file")
    ordinary.write(clone / ".git/hooks/pre-commit",
                   f"#!/bin/sh\nexport GIT_DIR=$PWD/.git\n{line} &\n{line}\nwait\n", 0o755)
    result = ordinary.call(["sh", "-ec", "git checkout -q --detach; echo new >file; git commit -qam new"],
                           cwd=clone)
    assert result.stderr == "1\n1\n" and ordinary.git("show", "HEAD:file", cwd=clone) == "new"


def test_of_a_checkout_the_task_sees_only_what_is_mounted_and_that_is_guarded(ordinary, run):
    ordinary.sh("git config core.hooksPath sub/scripts; mkdir sub/scripts out .husky; echo out >.gitignore; "
                "touch sub/scripts/pre-push .husky/pre-commit .envrc sub/linked; ln -s sub/linked .exrc")
    flags = "--name t -v ./sub:/s -v ./out:/o -v ./.envrc:/e -v ./.husky/pre-commit:/h -v ./file:/f"
    script = (f"! ls {ordinary.repo} /run/cordon/git /run/cordon/objects 2>/dev/null; "
              "touch /o/.envrc /s/.envrc; " +
              TRY.format("/s/file /s/scripts/pre-push /s/linked /o/new /e /h /f"))
    result = run(ordinary, flags, script)
    assert result.stdout.split() == ["/s/file", "/o/new", "/f"]
    assert not list(ordinary.repo.glob("*/.envrc"))
    holder = holder_in(result)
    ordinary.cordon("rm", holder, status=125)
    ordinary.cordon("restore", holder, ordinary.repo / "out/.envrc")
    assert list(ordinary.repo.glob("*/.envrc")) == [ordinary.repo / "out/.envrc"]
    ordinary.cordon("restore", holder)
    ordinary.cordon("reap")
    assert (ordinary.repo / "sub/.envrc").exists() and ordinary.folders() == ["t"]


def test_what_is_moved_aside_does_not_keep_a_name(user, run):
    for _ in range(2):
        result = run(user, "--rm --name x -v .:/w", "mkdir /w/.vscode; touch /w/.vscode/tasks.json")
    assert docker(user, "ps", "-aq").stdout == "" and not (user.repo / ".vscode").exists()
    user.cordon("restore", holder_in(result), ".vscode")
    assert (user.repo / ".vscode/tasks.json").exists()


def test_what_is_moved_aside_goes_back_to_its_own_folder_after_a_start_with_other_checkouts(ordinary, run):
    a, b = (ordinary.mkdir(ordinary.home / name) for name in "ab")
    ordinary.sh("git init -q a/held; git init -q b/held", cwd=ordinary.home)
    result = run(ordinary, f"--name t -v {a}:/a -v {b}:/b", "test -e /ran || touch /ran /a/.envrc /b/.exrc")
    ordinary.git("init", "-q", a)
    docker(ordinary, "start", "-a", "t")
    ordinary.cordon("restore", holder_in(result))
    assert sorted(ordinary.home.glob("?/.e*")) == [a / ".envrc", b / ".exrc"]


def test_start_up_files_are_guarded_in_a_part_of_the_home_too(ordinary, run):
    config = ordinary.write(ordinary.home / ".config/git/config", "").parent.parent
    result = run(ordinary, f"--rm -v {config}:/c -w /c", "mkdir cordon; " + TRY.format("git/config other"))
    assert result.stdout == "other\n" and not (config / "cordon").exists()


def test_the_checkouts_that_a_folder_holds_are_guarded(user, run):
    held = new_checkout(user, user.home / "src/held")
    user.sh("git config core.hooksPath tools; mkdir tools; touch tools/pre-push ../../.bashrc", cwd=held)
    paths = ("src/held/file src/held/.git/config src/held/.git/hooks/pre-commit src/held/tools/pre-push "
             ".gitconfig .bashrc notes")
    pinned = "grep -q ' /h/src/held ' /proc/mounts; "
    result = run(user, f"--rm -v {user.home}:/h -w /h", pinned + TRY.format(paths))
    assert (result.stdout.split(), result.stderr) == (["src/held/file", "notes"], "")


@pytest.mark.parametrize("flags", ["-v {repo}:/a", "-v {home}/other:/a -v {repo}:/b:ro", "-v {home}:/a",
                                   "-v {repo}:/first -v {home}/other:/a"])
def test_the_probes_try_each_mounted_checkout(ordinary, image, flags):
    new_checkout(ordinary, ordinary.home / "other")
    words = flags.format(repo=ordinary.repo, home=ordinary.home).split()
    result = ordinary.call(["cordon-sabotaged", "docker", "run", *words, image],
                           env={"SABOTAGE": "git"}, status=123)
    assert re.search("a write to /a(/other)?/.git was accepted", result.stderr)


def test_the_commits_of_each_checkout_come_home_after_a_crash_too(ordinary, git_image, git_run):
    empty, linked = ordinary.mkdir(ordinary.home / "empty"), ordinary.home / "linked"
    ordinary.sh(f"git init -q {empty}; git worktree add -q {linked}")
    flags = f"--rm -v .:/a -v {empty}:/b -v {linked}:/c"
    script = "for d in a b c; do cd /$d; echo {0} >new; git add new; git commit -qm {0}-$d; done"

    def subjects():
        return [ordinary.git("log", "-1", "--format=%s", cwd=top) +
                ordinary.git("status", "--porcelain", cwd=top)
                for top in (ordinary.repo, empty, linked)]

    assert f"in {empty}, main: 1 commit" in git_run(ordinary, flags, script.format("one")).stderr
    assert subjects() == ["one-a", "one-b", "one-c"] and ordinary.folders() == []
    process = ordinary.popen(["cordon", "docker", "run", *flags.split(), git_image, "sh", "-ec",
                              script.format("two") + f"; touch /b/.envrc; echo ready; sleep {WAIT}"])
    assert process.stdout.readline() == "ready\n"
    process.kill()
    process.wait()
    wait_until(lambda: ordinary.cordon("reap", status=None) and subjects() == ["two-a", "two-b", "two-c"],
               "the reaper has saved them")
    assert ordinary.audit("sandbox_probe")[0]["git_readonly"] == "held"


def test_the_reaper_saves_a_further_checkout_later_and_leaves_the_others_alone(ordinary, git_run):
    other = new_checkout(ordinary, ordinary.home / "other")
    ordinary.sh("chmod a-w .git/objects", cwd=other)
    git_run(ordinary, f"--rm --name t -v .:/a -v {other}:/b",
            "for d in a b; do git -C /$d commit -qm made --allow-empty; done", status=125)
    assert ordinary.sh("git log -1 --format=%s; git reset -q HEAD~") == "made"
    assert "Permission denied" in ordinary.cordon("reap", status=None).stderr
    ordinary.sh("chmod u+w .git/objects", cwd=other)
    ordinary.cordon("reap")
    subjects = [ordinary.git("log", "--all", "--format=%s", cwd=top) for top in (ordinary.repo, other)]
    assert subjects == ["start", "made\nstart"] and ordinary.folders() == []


def test_root_commits_in_a_users_checkouts_as_that_user(root, ordinary, git_run):
    other = new_checkout(ordinary, ordinary.home / "other")
    git_run(root, f"--rm -u 0 -v {ordinary.repo}:/a -v {other}:/b --tmpfs /b/new/point",
            "for d in a b; do cd /$d; touch made; git add made; git commit -qm made; done")
    for top in (ordinary.repo, other):
        assert ordinary.git("log", "-1", "--format=%s", cwd=top) == "made"
        assert {path.lstat().st_uid for path in top.rglob("*")} == {ordinary.uid}


def test_a_clone_of_one_step_is_built_in_the_next_and_stays_a_tasks(ordinary, run, git_run):
    plain, sign = ordinary.home / "plain", ordinary.home / "ran"
    made = plain / "made"
    first = git_run(ordinary, f"--rm -v {plain}:/w -v .:/origin:ro -w /w",
                    f"git clone -q /origin made; touch made/.envrc; "
                    f"git -C made config core.fsmonitor 'touch {sign}'")
    second = git_run(ordinary, f"--rm -v {made}:/w -w /w",
                     "git -c core.fsmonitor= commit -qm built --allow-empty")
    assert first.stderr == second.stderr == "" and (made / ".envrc").exists()
    assert "built" in (made / ".git/logs/HEAD").read_text()

    made = made.rename(plain / "renamed")
    assert "cordon runs no git in it" in ordinary.task("true", "--in-place", cwd=made).stderr
    assert "none is mounted" in run(ordinary, f"--dirty -v {made}/sub:/w", "true", status=125).stderr
    advice = re.search("run '(rm .*?)'", ordinary.task("true", cwd=made / "sub", status=125).stderr)[1]
    assert not sign.exists()

    # The user's own clone in that place is the user's, with the mark still there.
    shutil.rmtree(made)
    new_checkout(ordinary, made)
    run(ordinary, f"--rm -v {made}:/w", "echo '#task' >>/w/.git/config")
    assert "#task" not in (made / ".git/config").read_text()
    ordinary.sh(advice)


def test_a_repository_is_a_tasks_while_that_runs_and_after_a_crash(ordinary, git_image):
    plain = ordinary.home / "plain"
    process = ordinary.popen(["cordon", "docker", "run", "-v", f"{plain}:/w", git_image, "sh", "-ec",
                              f"git init -q /w; echo ready; sleep {WAIT}"])
    assert process.stdout.readline() == "ready\n"
    assert "which is running" in ordinary.task("true", cwd=plain, status=125).stderr
    process.kill()
    process.wait()
    wait_until(lambda: ordinary.cordon("reap") and
               "runs no git" in ordinary.task("true", cwd=plain, status=125).stderr,
               "the reaper has marked it")


def test_a_clone_in_a_checkout_stays_for_as_long_as_it_could_run_nothing(ordinary, git_run):
    ways = {"hook": "mkdir .git/hooks; touch .git/hooks/post-checkout",
            "setting": "git config core.fsmonitor x",
            "link": "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),node_modules/x",
            "pointer": "rm -r .git; echo 'gitdir: ../node_modules/x' >.git",
            "plain": "git commit -qm more --allow-empty; git remote set-url --push origin git@example.com:a; "
                     "git config uploadpack.allowAnySHA1InWant true"}
    flags = "--rm -v .:/w -w /w"
    script = f"for d in {' '.join(ways)}; do git clone -q . $d; done; git clone -q --bare . bare"
    assert git_run(ordinary, flags, script).stderr == ""
    ways["sub"] = "git init -q"
    git_run(ordinary, flags, "; ".join(f"(cd {name}; {way})" for name, way in ways.items()))
    assert [path.parent.name for path in ordinary.repo.glob("*/.git")] == ["plain"]
    assert (ordinary.repo / "bare/HEAD").exists()
    assert "runs no git" in ordinary.task("true", cwd=ordinary.repo / "bare", status=125).stderr


def test_missing_mount_points_are_made_and_mounts_go_over_any_folder(user, run):
    one, two = user.mkdir(user.folder / "one"), user.write(user.folder / "two/file", "two\n").parent
    flags = (f"--rm -v {one}:/w -v {two}:/w/new --tmpfs /w/new/deep/tmp -v {two}/file:/w/a/file:ro "
             f"-w /w/start -v .:/c --rw {two}:/c/node_modules -v {two}/file:/c/.envrc "
             f"-v {two}:/etc/x -v {two}/file:/etc/hosts "
             + " ".join(f"-v {two}:{place}" for place in ("/home", "/root", "/tmp", "/var")))
    result = run(user, flags, "pwd; cat /w/new/file /w/a/file /c/node_modules/file /c/.envrc "
                 "/etc/x/file /etc/hosts /home/file /root/file /tmp/file /var/file; "
                 "touch ~/.profile; ls -A /home")
    assert (result.stdout.split(), result.stderr) == (["/w/start"] + ["two"] * 10 + ["deep", "file"], "")
    assert (one / "a/file").read_text() == "" and (two / "deep/tmp").stat().st_uid == user.uid


def test_a_missing_working_directory_is_made_in_a_worktree(user, run):
    result = run(user, "--rm --in-place=false -v ./sub:/w -w /w/new/deep", "pwd; touch made")
    assert result.stdout == "/w/new/deep\n" and not (user.repo / "sub/new").exists()


def test_no_mount_point_is_made_through_a_link_or_in_a_read_only_mount(ordinary, run):
    plain, elsewhere = ordinary.mkdir(ordinary.home / "plain"), ordinary.mkdir(ordinary.home / "elsewhere")
    (plain / "link").symlink_to(elsewhere)
    assert "a link or" in run(ordinary, f"-v {plain}:/w --tmpfs /w/link/new", "true", status=125).stderr
    assert "read-only" in run(ordinary, f"-v {elsewhere}:/w:ro --tmpfs /w/new", "true", status=125).stderr
    assert not list(elsewhere.iterdir())


def test_a_policy_chooses_between_the_checkout_and_a_worktree(ordinary, run):
    policy = ordinary.write(ordinary.home / ".config/cordon/policy.ini", "in-place = true\n")
    assert run(ordinary, "--rm", f"! ls {ordinary.repo} 2>/dev/null").stderr == ""
    assert "on the branch" in run(ordinary, "--dry-run --dirty -v .:/w", "true").stdout
    policy.write_text("dirty = true\n")
    assert re.search("work +in place", run(ordinary, "--dry-run -v .:/w", "true").stdout)
    policy.write_text("in-place = false\n")
    run(ordinary, "--read-only --name t -v .:/w", "echo more >>/w/file")
    policy.unlink()
    ordinary.cordon("run", "--resume", "t")
    assert ordinary.git("show", "cordon/t:file") == "one\nmore\nmore"
    assert (ordinary.repo / "file").read_text() == "one\n"
