"""The home that is kept with a task, and the credential stores in it that are not."""

import os

import pytest

from harness import WAIT, snapshot, wait_until
from images import busybox

# In two pieces, as the journal has the command.
TOKEN = "$(printf %s-%s DUMMY login)"


def home_of(user, name="t"):
    return user.state / "tasks" / name / "home"


def files_with_token(user):
    return [os.path.join(folder, name) for folder, _, names in os.walk(user.state / "tasks") for name in names
            if os.path.isfile(path := os.path.join(folder, name)) and not os.path.islink(path)
            and b"DUMMY-login" in read_if_there(path)]


def read_if_there(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def tell(task, line="\n"):
    task.stdin.write(line)
    task.stdin.flush()


@pytest.mark.parametrize("flags", [[], ["--in-place"], ["--no-workspace"]])
def test_what_a_task_writes_to_its_home_is_kept_with_it(user, flags):
    user.task("echo kept >~/result", "--name", "t", *flags)
    assert snapshot(home_of(user)) == {"result": b"kept\n"}
    assert (home_of(user) / "result").stat().st_uid == user.uid
    assert not (user.home / "result").exists()


def test_the_home_is_there_on_resume(user):
    user.task("echo one >~/.history; chmod 0 ~", "--name", "t")
    assert user.task("echo two >>~/.history; cat ~/.history", "--resume", "t").stdout == "one\ntwo\n"


@pytest.mark.parametrize("flags", [[], ["--writable-root"]])
def test_the_private_home_in_an_image_is_kept_too(user, flags):
    user.task("echo kept >~/result", "--name", "t", "--image", busybox().layout(user.folder / "image"),
              *flags)
    assert snapshot(home_of(user)) == {"result": b"kept\n"}


def test_a_tmpfs_on_the_home_is_in_memory(ordinary):
    assert ordinary.task("stat -fc %T ~; touch ~/file", "--name", "t", "--tmpfs", "~").stdout == "tmpfs\n"
    assert not home_of(ordinary).exists()


def test_the_home_is_nosuid_and_nodev(user):
    [line] = user.task('grep " $HOME " /proc/self/mounts', "--in-place").stdout.splitlines()
    assert {"nosuid", "nodev"} <= set(line.split()[3].split(","))


def test_mount_points_do_not_stay_in_the_home(user):
    user.write(user.home / "notes/deep/file", "text")
    user.mkdir(user.home / "data/set")
    user.own(user.home / "data").joinpath("alias").symlink_to("set")
    user.task("cat ~/notes/deep/file; ls ~/data/alias/; touch ~/notes/own", "--name", "t",
              "--ro", "~/notes/deep/file", "--ro", "~/data/alias", "--cache", "cargo")
    assert snapshot(home_of(user)) == {"notes": None, "notes/own": b""}


def test_what_is_in_the_way_of_a_mount_is_moved_aside_and_never_followed(user):
    outside = user.mkdir(user.folder / "outside")
    user.write(user.home / "shared/file", "host\n")
    user.write(user.home / "single", "host\n")
    user.task(f"cd; ln -s {outside} .cache; echo a >shared; mkdir single .cargo; echo b >single/b; "
              "mkdir .cargo/git; echo c >.cargo/git/c; chmod 0 .cargo", "--name", "t")
    result = user.task("cd; touch .cache/pip/new; cat shared/file single shared.moved-* single.moved-*/b",
                       "--resume", "t", "--cache", "pip", "--cache", "cargo",
                       "--ro", "~/shared", "--ro", "~/single")
    assert result.stdout == "host\nhost\na\nb\n"
    assert result.stderr.count("was in the way of a mount") == 3
    assert snapshot(outside) == {}
    result = user.task("cat ~/.cargo/git/c; readlink ~/.cache.moved-*", "--resume", "t")
    assert result.stdout == f"c\n{outside}\n"


def test_the_end_of_a_run_follows_no_link_in_the_home(ordinary):
    outside = ordinary.mkdir(ordinary.folder / "outside")
    ordinary.write(outside / "gh/hosts.yml", "the user's")
    ordinary.mkdir(outside / "point")
    before = snapshot(outside)
    ordinary.task(f"cd; ln -s {outside} .config; ln -s {outside} .ssh; mv way gone; ln -s {outside} way",
                  "--tmpfs", "~/way/point")
    assert snapshot(outside) == before


def test_root_has_a_kept_home_where_nothing_can_be_idmapped(root, mount):
    mount("ramfs", root.mkdir(root.state), "ramfs", options="mode=700")
    root.task(f"echo kept >~/result; echo {TOKEN} >~/.netrc", "--no-workspace", "--name", "t")
    assert snapshot(home_of(root)) == {"result": b"kept\n"}


def test_credential_stores_are_in_memory_while_the_task_runs(user):
    task = user.start(f"""set -e; cd; echo {TOKEN} >/tmp/login
        mkdir .ssh; install -d -m 700 .aws; mkdir -p .config/gh .codex
        for file in .ssh/key .aws/credentials .config/gh/hosts.yml .codex/auth.json .netrc; do
            cp /tmp/login $file
        done
        chmod 600 .netrc; echo own >.config/setting
        echo ready; read word
        echo {TOKEN}-2 >new; mv new .netrc; chmod 600 .netrc; echo replaced; read word
        cat .ssh/key .config/gh/hosts.yml .netrc; stat -Lc %a .aws .netrc; rm -r .aws""", "--name", "t")
    wait_until(lambda: not files_with_token(user), "the stores are in memory")
    tell(task)
    assert task.stdout.readline() == "replaced\n"
    wait_until(lambda: not files_with_token(user), "the replaced store is in memory")
    output, errors = task.communicate("\n", timeout=WAIT)
    assert task.returncode == 0, errors
    assert output.split() == ["DUMMY-login", "DUMMY-login", "DUMMY-login-2", "700", "600"]
    assert snapshot(home_of(user)) == {".codex": None, ".config": None, ".config/setting": b"own\n"}


def test_a_store_that_is_open_loses_no_write_and_is_moved_once_it_is_closed(ordinary):
    task = ordinary.start(f"exec 3>~/.netrc; echo {TOKEN} >&3; echo x >~/.pgpass; echo ready; read word; "
                          "echo more >&3; exec 3>&-; read word; cat ~/.netrc", "--name", "t")
    wait_until((home_of(ordinary) / ".pgpass").is_symlink, "the closed store is in memory")
    assert files_with_token(ordinary)
    tell(task)
    wait_until(lambda: not files_with_token(ordinary), "the other is too")
    assert task.communicate("\n", timeout=WAIT)[0] == "DUMMY-login\nmore\n"


def test_a_store_with_a_share_in_it_is_in_memory_from_the_start(user):
    user.write(user.home / ".ssh/known_hosts", "known\n")
    assert user.task("stat -fc %T ~/.ssh; cat ~/.ssh/known_hosts; touch ~/.ssh/key", "--in-place",
                     "--ro", "~/.ssh/known_hosts").stdout == "tmpfs\nknown\n"


def test_a_shared_store_is_left_alone(user):
    user.write(user.home / ".aws/config", "the user's")
    task = user.start(f"echo {TOKEN} >~/.aws/new; echo x >~/.netrc; echo ready; read word; cat ~/.aws/config",
                      "--name", "t", "--rw", "~/.aws")
    wait_until((home_of(user) / ".netrc").is_symlink, "the other store is in memory")
    assert task.communicate("\n", timeout=WAIT)[0] == "the user's"
    assert snapshot(user.home / ".aws") == {"config": b"the user's", "new": b"DUMMY-login\n"}


@pytest.mark.parametrize("afterwards", [["reap"], ["run", "--resume", "t", "sh", "-c", "test ! -e ~/.netrc"]])
def test_a_store_that_a_crash_left_on_the_disk_is_removed(ordinary, afterwards):
    task = ordinary.start(f"echo kept >~/result; exec 3>~/.netrc; echo {TOKEN} | tee ~/.npmrc.tmp >&3; "
                          "echo ready; read word", "--name", "t", "--cache", "pip")
    task.kill()
    task.wait()
    ordinary.cordon(*afterwards)
    assert snapshot(home_of(ordinary)) == {"result": b"kept\n"}


def test_of_a_store_with_an_agents_socket_the_folders_are_moved(ordinary):
    task = ordinary.start(f"""cd; mkdir -p new/keys; echo {TOKEN} >new/keys/key
        python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("new/agent")'; mv new .gnupg
        echo ready; read word; test -S .gnupg/agent && cat .gnupg/keys/key""", "--name", "t")
    wait_until(lambda: not files_with_token(ordinary), "the key is in memory")
    assert task.communicate("\n", timeout=WAIT)[0] == "DUMMY-login\n"


def test_a_worktree_in_memory_moves_to_the_home_with_its_changes(user):
    secret = user.write(user.folder / "secret", "the user's")
    result = user.task(f"git worktree add -q -b fix /tmp/fix; cd /tmp/fix; echo edit >file; "
                       f"touch -d @1000 file; ln -s {secret} link", "--name", "t")
    assert "the worktree /tmp/fix would have ended with the task" in result.stderr
    [kept] = home_of(user).iterdir()
    assert (kept / "file").read_text() == "edit\n" and (kept / "link").is_symlink()
    assert (kept / "file").stat().st_mtime == 1000
    assert "edit" in [user.git("show", f"{ref}:file") for ref in user.refs()]
    assert user.task("git worktree prune; cd ~/worktree-fix-*; git branch --show-current; cat file",
                     "--resume", "t").stdout == "fix\nedit\n"


@pytest.mark.parametrize("flags", [["--in-place"], ["--tmpfs", "~"]])
def test_a_worktree_in_memory_is_kept_in_place_and_without_a_kept_home(ordinary, flags):
    ordinary.task("git worktree add -q /dev/shm/fix; echo edit >/dev/shm/fix/file", "--name", "t", *flags)
    assert [path.read_text() for path in home_of(ordinary).glob("worktree-fix-*/file")] == ["edit\n"]


def test_a_note_of_a_worktree_brings_nothing_else_to_the_home(ordinary):
    outside = ordinary.write(ordinary.folder / "outside/.git", "the user's").parent
    ordinary.task(f"""cd $(git rev-parse --git-common-dir); ln -s {outside} /tmp/link
        touch /run/cordon/credentials/.git
        for place in /tmp/link {outside} /tmp/..{outside} /run/cordon/credentials; do
            mkdir -p worktrees; echo $place/.git >$(mktemp -d worktrees/XXXXXX)/gitdir
        done; mkdir worktrees/pipe; mkfifo worktrees/pipe/gitdir""", "--name", "t", status=None)
    assert not list(home_of(ordinary).glob("*"))


def test_what_is_deleted_for_a_credential_store_is_named_and_nothing_else_goes(ordinary):
    task = ordinary.start("cd; echo a | tee .netrc .npmrc.bak .aws.tmpl >.pgpass; ln -s .aws.tmpl .pypirc; "
                          "mkdir .config; echo ready; read word; mv .pgpass moved", "--name", "t")
    wait_until((home_of(ordinary) / ".pgpass").is_symlink, "the store is in memory")
    errors = task.communicate("\n", timeout=WAIT)[1]
    assert "~/.netrc, ~/.npmrc.bak, ~/moved\n" in errors
    assert snapshot(home_of(ordinary)) == {".aws.tmpl": b"a\n", ".pypirc": b"a\n", ".config": None}


def test_a_delivered_secret_does_not_stay_in_a_tools_settings_or_logs(user):
    user.write(user.home / "token", "DUMMY-login-of-a-registry")
    user.write(user.home / ".config/cordon/policy.ini", "[secret KEY]\nfrom-file = ~/token\n")
    outside = user.write(user.folder / "outside/file", "DUMMY-login-of-a-registry")
    errors = user.task(f"""cd; git config --global url.https://$KEY@localhost/.insteadOf https://localhost/
        mkdir -p .npm/_logs; echo $KEY | tee .npm/_logs/debug >result; echo own >.vimrc
        ln -s {outside.parent} .folder; ln -s {outside} .file; mkfifo .pipe""",
                       "--secret", "KEY", "--name", "t").stderr
    assert files_with_token(user) == [str(home_of(user) / "result")]
    assert all(f"~/{path}" in errors for path in (".gitconfig", ".npm/_logs/debug", "result"))
    assert outside.exists() and (home_of(user) / ".vimrc").exists()
