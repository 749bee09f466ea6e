"""What a task can see and write."""

import os
import shutil
import socket
import stat
from pathlib import Path

import pytest

import isolation
from harness import LANDLOCK, PROJECT, WAIT, WIDE, snapshot
from isolation import MS_BIND, MS_PRIVATE, MS_REC
from servers import was_visited


def unix_server(user, path):
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(path))
    server.listen()
    user.own(path).chmod(0o777)
    return server


def connect_to(path):
    return f"import socket; socket.socket(socket.AF_UNIX).connect({str(path)!r})"


def test_in_the_wide_view_the_host_is_readable_and_not_writable(user, mount):
    data = user.mkdir(user.folder / "data")
    mount("tmpfs", user.mkdir(data / "mounted"), "tmpfs", options="mode=777")
    user.write(data / "file", "text\n", 0o666)
    result = user.task(f"cat {data}/file; for path in {data}/file {data}/mounted/new /new /dev/new "
                       "/run/new /etc/passwd; do touch $path && exit 1; "
                       "done; true", WIDE)
    assert result.stdout == "text\n"
    assert result.stderr.count("Read-only file system") == 6


def test_homes_temporary_folders_and_the_state_are_out_of_sight(user):
    user.write(user.home / ".ssh/key", "secret")
    user.write(user.repo / ".env", "secret")
    Path("/run/secret").write_text("secret")
    result = user.task(f"find ~ /home /root /tmp /var/tmp {user.state} -mindepth 1; ls -A /run .", WIDE)
    shown = result.stdout.removesuffix("postgresql\n")
    assert shown.split() == [".:", ".git", "file", "sub", "/run:", "cordon"]


def test_scratch_folders_are_writable_and_private(user):
    script = ("for folder in ~ /tmp /var/tmp /dev/shm; do test ! -e $folder/$0; touch $folder/$0; "
              "done; echo >/dev/null; head -c1 /dev/urandom >/dev/zero")
    for _ in range(2):
        user.task(script)
    assert not (user.home / "sh").exists()


def test_dev_is_minimal(user):
    assert user.task("ls /dev").stdout.split() == [
        "fd", "full", "null", "ptmx", "pts", "random", "shm", "stderr", "stdin", "stdout", "tty",
        "urandom", "zero"]


def test_grants_share_folders_and_files_with_their_owner_kept(user):
    user.write(user.home / "data/in", "input\n", 0o600).parent.chmod(0o700)
    out = user.mkdir(user.home / "out")
    log = user.write(user.home / "log", "")
    result = user.task("cp ~/data/in /results/copy; echo line >>/tmp/log; ! touch ~/data/new",
                       "--ro", "~/data", "--rw", f"{out}:/results", "--rw", "../home/log:/tmp/log")
    assert "Read-only file system" in result.stderr
    assert ((out / "copy").read_text(), log.read_text()) == ("input\n", "line\n")
    assert (out / "copy").stat().st_uid == user.uid


def test_a_grant_through_a_link_works_under_both_names(user):
    user.write(user.home / "real/file", "text\n")
    (user.home / "link").symlink_to("real")
    assert user.task("cat ~/link/file ~/real/file", "--ro", "~/link").stdout == "text\ntext\n"


def test_a_link_that_a_task_planted_does_not_widen_the_next_grant(user):
    user.write(user.home / ".ssh/key", "secret")
    user.task("ln -s ~/.ssh cache", "--in-place")
    assert "leads it out" in user.task("true", "--in-place", "--rw", "cache", status=125).stderr
    user.task("ln -s ~/.ssh /c/x", "--rw", f"{user.mkdir(user.folder / 'cache')}:/c")
    assert "leads it out" in user.task("true", "--ro", "../cache/x", status=125).stderr


def test_a_link_in_a_toolchain_does_not_bring_a_secret_back(user):
    user.write(user.home / ".ssh/key", "secret")
    venv = user.write(user.home / "project/venv/bin/tool", "#!/bin/sh\n", 0o755).parents[1]
    (venv / "include").symlink_to(user.home / ".ssh")
    assert user.task(f"ls {venv}", env={"PATH": f"{venv}/bin:{user.env['PATH']}"}).stdout == "bin\n"


def test_in_place_guards_a_git_directory_that_a_git_file_names(user):
    user.sh("mv .git .bare; echo gitdir: .bare >.git")
    user.task("git config core.fsmonitor x; ! echo x >>.bare/config", "--in-place")
    assert "fsmonitor" not in (user.repo / ".bare/config").read_text()


def test_hidden_paths_are_empty_under_every_name(user):
    data = user.folder / "data"
    user.write(data / "private/key", "secret")
    user.write(data / "private/public/note", "note\n")
    user.write(data / "token", "secret")
    result = user.task(f"cat {data}/token /alias/token {data}/private/public/note; "
                       f"ls {data}/private /alias/private sub; ! touch /alias/private/new",
                       "--hide", data / "private", "--hide", data / "token", "--hide", "sub",
                       "--ro", data / "private/public", "--rw", f"{data}:/alias", "--name", "t", WIDE)
    assert result.stdout.split() == ["note", "/alias/private:", f"{data}/private:", "public", "sub:"]
    assert user.git("diff", "main", "cordon/t") == ""


def test_a_wide_grant_opens_neither_the_state_nor_git_nor_the_home(user):
    user.write(user.home / "key", "secret")
    before = snapshot(user.repo / ".git")
    user.task("touch /all/new; test -z \"$(find /all/state /all/home -mindepth 1)\"; "
              "! touch /all/repo/.git/config || exit; if mv /all/repo /all/moved; then exit 1; fi",
              "--rw", f"{user.folder}:/all", "--in-place")
    assert (user.folder / "new").exists() and snapshot(user.repo / ".git") == before


def test_toolchains_in_the_home_work_without_the_tokens_beside_them(user):
    node = user.home / ".nvm/versions/node/v1"
    user.write(node / "lib/tool.sh", "#!/bin/sh\necho node tool\n", 0o755)
    user.mkdir(node / "bin").joinpath("tool").symlink_to("../lib/tool.sh")
    user.write(user.home / ".cargo/bin/shim", "#!/bin/sh\ncat ~/.rustup/version\n", 0o700)
    user.write(user.home / ".rustup/version", "rust tool\n")
    for secret in (node / "etc/npmrc", user.home / ".cargo/credentials.toml", user.home / ".npmrc"):
        user.write(secret, "secret")
    (user.home / "bin").symlink_to(".")
    path = f"{node}/bin:{user.home}/.cargo/bin:{user.home}:{user.home}/bin:{user.env['PATH']}"
    result = user.task("tool; shim; ! grep -r secret ~ && ! touch ~/.cargo/bin/new",
                       env={"PATH": path})
    assert result.stdout == "node tool\nrust tool\n"


def test_a_home_behind_a_link_is_hidden_under_both_names(user):
    user.write(user.home / "key", "secret")
    (user.folder / "link").symlink_to("home")
    user.task(f"test ! -e ~/key -a ! -e {user.home}/key -a ! -e {user.folder}/link/key; touch ~/new",
              WIDE, env={"HOME": str(user.folder / "link")})


@pytest.fixture
def disk(user, mount):
    """Another mount, in sight of a task."""
    folder = user.mkdir(user.folder / "disk")
    mount(user.mkdir(user.folder / "backing"), folder, flags=MS_BIND)
    return folder


def test_a_home_that_links_into_another_mount_or_nowhere_starts(user, disk):
    user.write(disk / "me/key", "secret")
    link = user.folder / "link"
    link.symlink_to(disk / "me")
    script = f"test ! -e ~/key -a ! -e {link}/key -a ! -e {disk}/me/key; touch ~/new"
    user.task(script, WIDE, env={"HOME": str(link)})
    assert os.listdir(disk / "me") == ["key"]
    shutil.rmtree(disk / "me")
    user.task(script, WIDE, env={"HOME": str(link)})
    assert os.listdir(disk) == []


@pytest.mark.parametrize("flags", [[], ["--ro", "~"]])
def test_dotfiles_that_are_links_are_hidden_under_both_names(user, disk, flags):
    user.write(disk / "ssh/key", "secret")
    user.write(user.folder / "dotfiles/netrc", "secret")
    user.write(disk / "plain", "plain\n")
    for name, target in ((".ssh", disk / "ssh"), (".netrc", "../dotfiles/netrc"), (".aws", "gone"),
                         (".npmrc", ".npmrc"), (".bashrc", "/gone/too")):
        (user.home / name).symlink_to(target)
    result = user.task(f"cat ~/.ssh/key ~/.netrc {disk}/ssh/key {user.folder}/dotfiles/netrc || true; "
                       f"cat {disk}/plain", WIDE, *flags)
    assert result.stdout == "plain\n"


@pytest.mark.parametrize("target", ["../run/resolv.conf", "../run/gone/resolv.conf", "{disk}/resolv.conf"])
def test_a_resolv_conf_that_is_a_link_is_covered(user, disk, mount, target):
    etc = user.mkdir(user.folder / "etc")
    for name in ("passwd", "group", "hosts", "nsswitch.conf", "ld.so.cache"):
        shutil.copy(Path("/etc", name), etc)
    user.write(disk / "resolv.conf", "nameserver 127.0.0.53\n")
    (etc / "resolv.conf").symlink_to(target.format(disk=disk))
    mount(etc, "/etc", flags=MS_BIND)
    result = user.task("head -n1 /etc/resolv.conf; getent ahostsv4 x.a.test", "--allow", "*.a.test")
    assert result.stdout.startswith("nameserver 127.0.0.1\n198.1")


def test_programs_may_be_found_only_through_run_as_on_nixos(user, mount):
    # There is no /nix to mount on, and /usr is as much the system's own.
    store = Path("/usr/local")
    mount(user.mkdir(user.folder / "store"), store, flags=MS_BIND)
    mount("/usr/bin", user.mkdir(store / "path/bin"), flags=MS_BIND)
    isolation.mount("none", store / "path/bin", flags=MS_PRIVATE)
    user.mkdir(store / "system").joinpath("sw").symlink_to(store / "path")
    mount("tmpfs", "/run", "tmpfs", options="mode=755")
    Path("/run/current-system").symlink_to(store / "system")
    bare = user.mkdir(user.folder / "bare")
    for folder in {os.path.realpath("/bin"), "/usr/bin"}:
        mount(bare, folder, flags=MS_BIND)
    result = user.task("test ! -e /bin/true; command -v git; touch new", "--name", "t",
                       env={"PATH": f"{user.programs}:/run/current-system/sw/bin"})
    assert result.stdout == "/run/current-system/sw/bin/git\n" and "1 file changed" in result.stderr


def test_a_thousand_mounts_are_all_read_only(user, mount):
    many = user.mkdir(user.folder / "many")
    mount("tmpfs", many, "tmpfs", options="mode=777")
    isolation.mount("none", many, flags=MS_PRIVATE)
    # Each round doubles them.
    for number in range(10):
        (many / str(number)).mkdir()
        mount(many, many / str(number), flags=MS_BIND | MS_REC)
    flags = [line.split()[5] for line in user.task("cat /proc/self/mountinfo", WIDE).stdout.splitlines()
             if line.split()[4].startswith(str(many))]
    assert len(flags) >= 1000 and all(listed.startswith("ro,") for listed in flags)


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="this user cannot open /dev/fuse")
@pytest.mark.parametrize("place", ["a folder", "the home", "the root"])
def test_a_stalled_mount_does_not_hold_up_a_launch(user, mount, place):
    top_level = next(path for path in map(Path, ("/mnt", "/media", "/opt", "/srv")) if path.is_dir()
                     and not user.folder.is_relative_to(path) and not PROJECT.is_relative_to(path))
    point = {"a folder": user.mkdir(user.folder / "stalled"), "the home": user.mkdir(user.home / "stalled"),
             "the root": top_level}[place]
    # Nobody ever answers, so whoever asks this file system anything waits until it is closed.
    with open("/dev/fuse", "r+b", buffering=0) as server:
        mount("stalled", point, "fuse", options=f"fd={server.fileno()},rootmode=40000,allow_other,"
                                                f"user_id={os.geteuid()},group_id={os.getegid()}")
        result = user.task(f"grep -F ' {point} ' /proc/self/mountinfo || true; touch new", WIDE)
        user.task("true")
    assert "1 file changed" in result.stderr
    assert " ro," in result.stdout or place == "the home"


def test_ssh_takes_the_systems_drop_in_files_though_root_owns_them(user, mount):
    ssh = user.mkdir(user.folder / "ssh")
    (ssh / "ssh_config.d").mkdir()
    for name, text in {
        "ssh_config": "Include /etc/ssh/ssh_config.d/*.conf\n",
        "ssh_config.d/a.conf": 'Port 2200\n  include="nested" missing\n',
        "nested": "User nested\n", "../linked": "ConnectTimeout 7\n",
    }.items():
        (ssh / name).write_text(text)
    (ssh / "ssh_config.d/b.conf").symlink_to(user.folder / "linked")
    mount(ssh, "/etc/ssh", flags=MS_BIND)
    shown = user.task("whoami; ssh -G host.test; ! echo >>/etc/ssh/nested", WIDE).stdout.splitlines()
    assert {"cordon", "port 2200", "user nested", "connecttimeout 7"} <= set(shown)
    hidden = user.task("cat /etc/ssh/ssh_config.d/b.conf; ls /etc/ssh/nested", "--hide", "../linked", WIDE)
    assert hidden.stdout == "/etc/ssh/nested\n"
    assert user.task("ls -A /etc/ssh", "--hide", "/etc/ssh").stdout == ""


def test_a_host_socket_is_reachable_only_when_granted(user):
    path = user.folder / "service.sock"
    with unix_server(user, path) as server:
        user.python(connect_to(path), WIDE, status=1)
        # Covered even without Landlock, and where a grant shows it under another name.
        user.call(["cordon-sabotaged", "run", "--in-place", "--rw", f"{user.folder}:/all", "--",
                   "/usr/bin/python3", "-c", connect_to("/all/service.sock")],
                  env={"SABOTAGE": "landlock"}, status=1)
        assert not was_visited(server)
        user.python(connect_to(path), "--ro", path)
        assert was_visited(server)


def test_sockets_made_inside_work(user):
    user.python("import socket; server = socket.socket(socket.AF_UNIX); server.bind('/tmp/s'); "
                f"server.listen(); {connect_to('/tmp/s')}")


@pytest.mark.skipif(LANDLOCK < 2, reason="this kernel has no usable Landlock")
def test_landlock_refuses_writes_to_a_host_fifo(user):
    fifo = user.folder / "fifo"
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    assert "Permission denied" in user.task(f"exec 3<>{fifo}", WIDE, status=2).stderr


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_no_placeholder_ever_appears_in_the_users_tree(user, flags):
    user.write(user.folder / "data/file", "text")
    user.write(user.repo / ".env", "secret")

    def tree():
        return {name: text for name, text in snapshot(user.folder).items()
                if not name.startswith(("state", "repo/.git/"))}

    before, mounts = tree(), Path("/proc/self/mountinfo").read_text()
    process = user.start("echo ready; sleep 100", *flags, "--hide", ".env", "--ro",
                         "../data:~/new/data", "--rw", "../data/file:/new/file")
    assert tree() == before and Path("/proc/self/mountinfo").read_text() == mounts
    process.kill()
    process.communicate(timeout=WAIT)
    assert tree() == before
    refused = user.task("true", *flags, "--ro", f"../data:{user.folder}/data/new", WIDE, status=125)
    assert "placeholder" in refused.stderr and tree() == before


def test_in_place_writes_the_checkout_but_not_its_git(user):
    result = user.task("pwd; echo changed >../file; git status --short; touch ../.git/hooks/pre-commit; "
                       "! mv ../.git ../gone", "--in-place",
                       cwd=user.repo / "sub")
    assert result.stdout == f"{user.repo}/sub\n M ../file\n"
    assert (user.repo / "file").read_text() == "changed\n"
    assert not (user.repo / ".git/hooks/pre-commit").exists()
    assert (user.repo / "file").stat().st_uid == user.uid


def test_in_place_works_in_a_linked_worktree_and_in_a_plain_folder(user):
    user.sh("git clone -q . ~/main && git -C ~/main worktree add -q ~/linked && mkdir ~/plain")
    result = user.task("git log --format=%s; ! echo >.git && test ! -e ~/main/file", "--in-place",
                       cwd=user.home / "linked")
    assert result.stdout == "start\n"
    user.task("touch new", "--in-place", cwd=user.home / "plain")
    assert (user.home / "plain/new").exists()


def test_a_git_file_that_a_task_wrote_shares_nothing(user):
    user.write(user.home / ".ssh/key", "secret")
    plain = user.mkdir(user.folder / "plain")
    user.task("echo gitdir: ~/.ssh >.git", "--in-place", "--unprotect", ".git", cwd=plain)
    user.task("test ! -e ~/.ssh", "--in-place", cwd=plain)


def test_in_place_refuses_the_home_and_the_root(user):
    for folder in (user.home, user.folder, "/"):
        result = user.task("touch marker", "--in-place", cwd=folder, status=125)
        assert f"write to all of {folder}" in result.stderr
    # In a home that is kept in git, a folder is only itself.
    user.sh("git init -q ~ && mkdir ~/notes")
    user.task("touch new ~/stray", "--in-place", cwd=user.home / "notes")
    assert (user.home / "notes/new").exists() and not (user.home / "stray").exists()


def test_roots_task_has_a_uid_that_the_host_does_not_use(root):
    secret = root.write(root.folder / "secret", "secret", 0o640)
    process = root.start(f"cat {secret} /etc/shadow; id -G >&2; echo ready; read line", WIDE,
                         extra_groups=[0, 42])
    init = (root.state / "tasks" / root.folders()[0] / "task.jsonl").read_text()
    pid = int(init.split('"init":{"pid":')[1].split(",")[0])
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert all(int(number) > 2_000_000_000 for number in (status["Uid"] + status["Gid"]).split())
    assert status["Groups"].split() == []
    assert process.communicate("\n", timeout=WAIT)[1].count("Permission denied") == 2


def test_roots_task_cannot_leave_a_setuid_file(root):
    root.task("cp /bin/true tool; ! chmod u+s tool && ! chmod g+s tool && chmod 700 tool",
              "--in-place")
    assert stat.S_IMODE((root.repo / "tool").stat().st_mode) == 0o700


def test_root_reaches_a_workspace_below_a_closed_folder(root):
    root.write(root.folder / "beside", "secret")
    root.folder.chmod(0o700)
    assert root.task("cat file; ls ..", WIDE).stdout.split() == ["one", "home", "repo"]


def test_root_is_told_which_file_system_refuses_idmapping(root, mount):
    mount("ramfs", root.mkdir(root.folder / "odd"), "ramfs")
    assert "this is ramfs" in root.task("true", "--rw", "../odd", status=125).stderr


def test_a_part_of_the_networks_settings_can_be_hidden(user):
    assert user.task("ls /proc/sys/net/ipv4", "--in-place").stdout != ""
    assert user.task("ls /proc/sys/net/ipv4", "--in-place", "--hide", "/proc/sys/net/ipv4").stdout == ""
