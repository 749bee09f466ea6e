"""Files that run on the host later: read-only in place if they exist, and moved aside if they are new."""

import fcntl
import os
import struct
import time

import pytest

from harness import WAIT, snapshot

FILES = [".mcp.json", ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json",
         ".cursor/mcp.json", ".vscode/tasks.json", ".idea/workspace.xml", ".envrc", ".husky/pre-commit",
         ".githooks/pre-push", "cordon.ini", "sub/.envrc", "sub/.VSCode/tasks.json"]
MAKE = "for file in " + " ".join(FILES) + "; do mkdir -p $(dirname $file); echo '# new' >$file; done; "


def in_place(user, script, *flags, **options):
    return user.task(script, "--in-place", "--name", "t", *flags, **options)


def aside(user):
    return user.state / "tasks/t/aside"


def test_those_that_exist_are_read_only(user):
    user.sh(MAKE + "git init -q vendor/nested; git init -q --bare vendor/bare")
    before = snapshot(user.repo)
    paths = FILES + ["vendor/nested/.git/config", "vendor/bare/config", "vendor/bare/hooks/update"]
    result = in_place(user, f"exec 2>&-; for path in {' '.join(paths)}; do (echo x >$path) && echo $path; "
                      "rm $path && echo $path; done; mv .claude c && echo moved; cat .envrc")
    assert result.stdout == "# new\n" and "aside" not in result.stderr and snapshot(user.repo) == before


def test_new_ones_are_moved_aside_and_reported_and_kept(user):
    before = snapshot(user.repo)
    result = in_place(user, MAKE + "git init -q sub/nested; touch sub/nested/work .config", "--rm", "--quiet")
    assert snapshot(user.repo) == {**before, "sub/nested": None, "sub/nested/work": b"", ".config": b""}
    assert str(aside(user)) in result.stderr and ".claude, " in result.stderr
    assert all((aside(user) / name).read_text() == "# new\n" for name in FILES)
    assert "sub/nested/.git" in user.audit("work")[0]["aside"]
    assert (aside(user) / "sub/nested/.git/HEAD").exists()
    user.cordon("reap")
    assert "--force" in user.cordon("rm", "t", status=125).stderr


def test_there_is_no_placeholder_and_the_reaper_moves_aside_too(user):
    names = sorted(os.listdir(user.repo))
    process = user.start("touch sub/.envrc; echo ready; read line", "--in-place", "--name", "t")
    assert sorted(os.listdir(user.repo)) == names
    process.kill()
    process.communicate(timeout=WAIT)
    assert "sub/.envrc" in user.cordon("reap").stderr and (aside(user) / "sub/.envrc").exists()
    assert sorted(os.listdir(user.repo)) == names and os.listdir(user.repo / "sub") == ["file"]


@pytest.mark.parametrize("prepare, script, path", [
    ("", "git init -q a/b; chmod 111 a/b a .", "a/b/.git"),
    ("", "touch sub/.envrc; chmod 555 sub", "sub/.envrc"),
    ("", "ln -s sub .config", ".config"),
    ("", "git init -q --bare sub", "sub/HEAD"),
    ("", "mkdir -p node_modules/x; ln -s node_modules/x docs", "docs"),
    ("touch sub/.envrc", "mv sub old; mkdir sub; touch sub/.envrc", "sub/.envrc"),
    ("mkdir -p node_modules/x/y; touch node_modules/x/y/.envrc", "mv node_modules/x x", "x/y/.envrc"),
    ("git config core.hooksPath tools/hooks", "mkdir -p tools/hooks; touch tools/hooks/pre-commit",
     "tools/hooks"),
    ("git config core.hooksPath tools/hooks", "ln -s sub tools", "tools"),
    ("ln -s sub/env.sh .envrc", "touch sub/env.sh", "sub/env.sh"),
    ("rm -rf .git", "git init -q", ".git"),
])
def test_no_way_of_making_one_leaves_it_in_place(ordinary, prepare, script, path):
    ordinary.sh(prepare)
    in_place(ordinary, script)
    ordinary.repo.chmod(0o755)
    assert not os.path.lexists(ordinary.repo / path) and os.path.lexists(aside(ordinary) / path)
    assert ordinary.audit("work")[0]["aside"] == [path]


def test_what_links_and_git_settings_lead_to_is_read_only(user):
    user.sh("mkdir tools hooks sub/hooks; touch tools/env tools/check tools/other; ln -s tools/env .envrc; "
            "ln -s ../../tools/check .git/hooks/pre-commit; git config core.hooksPath hooks")
    result = in_place(user,
                      "exec 2>&-; for path in tools/* hooks/x sub/hooks/x; do touch $path && echo $path; "
                      "done; ln -sf file .envrc || mv tools/other sub")
    assert result.stdout.split() == ["tools/other", "sub/hooks/x"] and (user.repo / "sub/other").exists()


def test_they_go_aside_to_another_file_system(ordinary, mount):
    mount("tmpfs", ordinary.mkdir(ordinary.state), "tmpfs")
    ordinary.own(ordinary.state).chmod(0o700)
    in_place(ordinary, "git init -q nested; mkdir .claude; ln -s /etc/passwd .claude/link")
    assert sorted(os.listdir(ordinary.repo)) == [".git", "file", "nested", "sub"]
    assert (aside(ordinary) / "nested/.git/config").exists()
    assert (aside(ordinary) / ".claude/link").is_symlink()
    ordinary.check_log()


def test_packages_can_be_installed_but_not_made_submodules(ordinary):
    result = in_place(ordinary, "git clone -q . node_modules/x; touch node_modules/x/.envrc; "
                      "git add node_modules/x 2>&-; git commit -qm link")
    assert (ordinary.repo / "node_modules/x/.envrc").exists() and "made a submodule" in result.stderr
    assert ordinary.git("ls-files").split() == ["file", "sub/file"]
    assert ordinary.git("log", "--format=%s") == "start"


def test_the_policy_changes_the_table(ordinary):
    ordinary.sh("mkdir .vscode .idea; touch Makefile")
    policy = ordinary.write(ordinary.home / "p.ini",
                            "protect = Makefile\nprotect = ./deploy/\nunprotect = .vscode\n")
    result = in_place(ordinary, "touch .vscode/a .idea/a deploy; touch Makefile 2>&- || echo refused",
                      "--policy", policy, "--rw", ".idea")
    assert result.stdout == "refused\n" and ordinary.audit("work")[0]["aside"] == ["deploy"]
    assert "unprotect = .vscode" in ordinary.audit("start")[0]["policy"]

    result = ordinary.task("mkdir .vscode; touch .vscode/a Makefile", "--name", "w", "--policy", policy)
    assert "1 flagged path to review: Makefile" in result.stderr
    assert "Makefile" in ordinary.cordon("merge", "w", status=125).stderr
    for pattern in ("", "/etc", "../x", "*.sh", "x" * 300):
        assert "relative path" in ordinary.task("true", "--protect", pattern, status=125).stderr


def test_what_a_link_in_a_protected_folder_leads_to_is_read_only(ordinary):
    ordinary.sh("mkdir .claude conf; touch conf/a conf/b conf/c; ln -s ../conf/a .claude/settings.json; "
                "git init -q nested; ln -s ../../../conf/b nested/.git/hooks/pre-commit")
    assert in_place(ordinary, "for f in conf/*; do touch $f 2>&- && echo $f; done").stdout == "conf/c\n"


def test_a_task_cannot_launder_a_file_through_another(ordinary):
    first = ordinary.start("mkdir d node_modules; touch d/.envrc; echo ready; read line; mv d node_modules",
                           "--in-place")
    second = ordinary.start("echo ready; read line; mv node_modules/d .", "--in-place", "--name", "t")
    for process in first, second:
        process.communicate("\n", timeout=WAIT)
    assert (aside(ordinary) / "d/.envrc").exists() and not os.listdir(ordinary.state / "in-place")


def test_a_repository_that_a_running_task_has_made_is_not_believed(ordinary):
    ordinary.sh("mv .git ~/private")
    first = ordinary.start("git init -q; echo ~/private/objects >.git/objects/info/alternates; "
                           "echo ready; read line", "--in-place")
    assert "another task" in in_place(ordinary, "test ! -e /run/cordon/objects").stderr
    first.communicate("\n", timeout=WAIT)
    assert not (ordinary.repo / ".git").exists()


def test_what_a_running_task_may_write_is_left_to_it(ordinary):
    first = ordinary.start("echo ready; read line", "--in-place")
    second = ordinary.start("mkdir .vscode; echo ready; read line", "--in-place", "--unprotect", ".vscode")
    for process in first, second:
        process.communicate("\n", timeout=WAIT)
    assert (ordinary.repo / ".vscode").exists()


def test_after_a_crash_a_new_checkout_is_left_alone_and_rm_sweeps_the_old(ordinary):
    other = ordinary.mkdir(ordinary.folder / "other")
    for name, folder in ("a", ordinary.repo), ("b", other):
        process = ordinary.start("touch .envrc; echo ready; read line", "--in-place", "--name", name,
                                 cwd=folder)
        process.kill()
        process.communicate(timeout=WAIT)
    assert "cordon restore a" in ordinary.cordon("rm", "--force", "a", status=125).stderr
    assert (ordinary.state / "tasks/a/aside/.envrc").exists()
    ordinary.cordon("rm", "--force", "a")
    ordinary.sh("mv ../other ../old; git clone -q . ../other")
    assert "no longer the folder" in ordinary.cordon("reap").stderr
    assert (other / ".git").exists() and not (ordinary.repo / ".envrc").exists()


def writable(user, paths, *flags):
    script = f"exec 2>&-; for path in {paths}; do if (true >>$path); then echo $path; fi; done"
    return user.task(script, "--in-place", *flags).stdout.split()


def test_a_large_workspace_is_listed_once_and_stays_protected(user):
    if user.sh("stat -f -c %T .") not in ("ext2/ext3", "xfs", "btrfs", "tmpfs"):
        pytest.skip("no listings are kept for this file system")
    user.sh("mkdir -p a/dull a/old a/later a/made a/mine kept; git init -q --bare a/bare; "
            "(cd a/dull; seq 1100 | xargs touch); touch a/old/.envrc a/mine/run.sh")
    guarded = "a/old/.envrc a/bare/config"
    assert writable(user, guarded) == []
    # A folder that has just changed could change again without a new time.
    assert not (user.state / "listings").exists() or time.time() - (user.repo / "a/dull").stat().st_ctime > 2
    time.sleep(3.1)
    assert writable(user, guarded + " a/mine/run.sh") == ["a/mine/run.sh"]

    trace = user.call(["strace", "-y", "-e", "getdents64", "cordon", "run", "--in-place",
                       "--allow-hard-links", "true"], env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert "getdents64" in trace and f"{user.repo}/a/dull" not in trace
    assert writable(user, guarded) == []

    user.sh("touch -r a/later kept/time; touch a/later/.envrc; touch -r kept/time a/later")
    assert writable(user, "a/later/.envrc") == []
    in_place(user, "touch a/made/.envrc; touch -r kept/time a/made")
    assert user.audit("work")[0]["aside"] == ["a/made/.envrc"]
    assert writable(user, "a/mine/run.sh", "--protect", "run.sh") == []

    assert writable(user, guarded) == []
    [kept] = (user.state / "listings").iterdir()
    kept.write_bytes(kept.read_bytes()[:-20])
    assert writable(user, guarded) == []


def test_a_folder_that_was_locked_is_listed_anew(root):
    """The key of an encrypted folder changes the names in it, and not its ctime."""
    add_key, remove_key, set_policy = 0xc0506617, 0xc0406618, 0x800c6613
    disk = root.mkdir(root.folder / "disk")
    root.sh("truncate -s 32M ../image; /sbin/mkfs.ext4 -q -O encrypt ../image")
    if root.call(["mount", "-o", "loop", "../image", disk], status=None).returncode != 0:
        pytest.skip("no loop device can be mounted here")

    def control(folder, request, argument):
        argument = bytearray(argument)
        fd = os.open(folder, os.O_RDONLY)
        try:
            fcntl.ioctl(fd, request, argument)
        finally:
            os.close(fd)
        return argument

    try:
        root.repo = root.mkdir(disk / "work")
        key = struct.pack("I36xI36x", 2, 64) + os.urandom(64)
        try:
            specifier = control(disk, add_key, key)[:40]
        except OSError:
            pytest.skip("this kernel cannot encrypt folders")
        control(root.mkdir(root.repo / "safe"), set_policy, struct.pack("4B4x", 2, 1, 4, 0) + specifier[8:24])
        root.sh("seq 1100 | xargs touch safe/.envrc; sync -f .")
        control(disk, remove_key, specifier + bytes(24))
        time.sleep(3.1)
        assert ".envrc" not in root.task("ls -A safe", "--in-place").stdout
        assert (root.state / "listings").exists()
        control(disk, add_key, key)
        assert writable(root, "safe/.envrc safe/plain") == ["safe/plain"]
    finally:
        root.call(["umount", "--lazy", disk], cwd="/")
