"""Tasks whose root is an image."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from harness import snapshot
from images import BUSYBOX, Image, busybox, encode, file, folder, symlink

PASSWD = "root:x:0:0::/root:/bin/sh\ntoor:x:0:0::/root:/bin/sh\napp:x:1234:99::/home/app:/bin/sh\n"
ACCOUNTS = [file("etc/passwd", PASSWD), file("etc/group", "root:x:0:\nstaff:x:50:\napps:x:99:\n"),
            folder("home/app"), file("home/app/.profile", "from the image\n")]


def stored(user, image, name="image"):
    return ["--image", image.layout(user.folder / name)]


def lines(result):
    return result.stdout.splitlines()


def test_a_task_in_an_image_sees_nothing_of_the_host_and_its_changes_come_home(user):
    image = busybox(files=[file("etc/motd", "hello\n")])
    result = user.task("cat /etc/motd >>file; pwd; test ! -e /usr/bin; ! touch /bin/new || exit; "
                       "! chmod 777 /etc || exit; touch /tmp/a /var/tmp/a ~/a; "
                       "ls -a /.. >/tmp/above; ls -a / | cmp - /tmp/above",
                       "--name", "t", *stored(user, image))
    assert lines(result) == [str(user.repo)] and result.stderr.count("Read-only file system") == 2
    assert user.git("show", "cordon/t:file") == "one\nhello"
    [record] = user.audit("sandbox_probe")
    assert record["image"] == image.digest == user.ps("--all")["t"]["image_digest"]


def test_an_image_with_one_file_and_no_shell_runs(user):
    flags = stored(user, Image([file("echo", Path(BUSYBOX).read_bytes(), 0o755)], Entrypoint=["/echo"]))
    assert user.cordon("run", *flags, "hello").stdout == "hello\n"
    # Then a copy of cordon starts the command, and finds no C library here.
    result = user.call(["cordon-sabotaged", "run", *flags, "hello"], env={"SABOTAGE": "landlock"})
    assert result.stdout == "hello\n"
    assert "not found inside" in user.cordon("run", *flags, "--entrypoint", "sh", status=127).stderr


def test_the_images_settings_apply_and_flags_outweigh_them(ordinary):
    flags = ["--no-workspace", *stored(ordinary, busybox(
        Entrypoint=["sh", "-c", 'echo "$A $B $LANG $https_proxy $PWD $*"', "-"], Cmd=["own", "words"],
        WorkingDir="/made/here", Env=["PATH=/bin", "A=1", "B=2", "https_proxy=x", "CORDON_CANARY_SECRET=1"]))]
    proxy = "http://127.0.0.1:61080"
    assert ordinary.cordon("run", *flags).stdout == f"1 2  {proxy} /made/here own words\n"
    result = ordinary.cordon("run", "-e", "B=3", "--chdir", "/bin", *flags, "mine")
    assert result.stdout == f"1 3  {proxy} /bin mine\n"
    assert ordinary.cordon("run", *flags, "--entrypoint", "echo").stdout == "\n"
    assert ordinary.cordon("run", *flags, "--entrypoint", "", "echo", "x").stdout == "x\n"
    assert "names no command" in ordinary.cordon("run", *flags, "--entrypoint", "", status=125).stderr
    assert "own words" in ordinary.cordon("run", "--dry-run", *flags).stdout


@pytest.mark.parametrize("default", ["root", "0:0", "toor"])
def test_an_image_that_asks_for_root_does_not_get_it(user, default):
    flags = stored(user, busybox(files=ACCOUNTS, User=default))
    assert int(user.task("id -u", "--no-workspace", *flags).stdout) == (user.uid or 1000)


def test_users_and_groups_are_those_of_the_image(ordinary):
    flags = ["--no-workspace", *stored(ordinary, busybox(files=ACCOUNTS, User="app"))]
    assert lines(ordinary.task("id -un; id -u; id -gn; cat ~/.profile", *flags)) == [
        "app", "1234", "apps", "from the image"]
    assert lines(ordinary.task("id -u; id -g", "-u", "app:staff", *flags)) == ["1234", "50"]
    assert lines(ordinary.task("id -u; id -g; touch ~/a; id -un app", "-u", "77", *flags)) == [
        "77", "77", "app"]
    assert "no user 'bob'" in ordinary.task("true", "-u", "bob", *flags, status=125).stderr
    assert "no group 'bob'" in ordinary.task("true", "-u", "0:bob", *flags, status=125).stderr


def test_uid_0_inside_has_no_capability_and_is_not_root_on_the_host(user):
    shared = user.mkdir(user.folder / "shared")
    result = user.task("id -un; grep Cap /proc/self/status | cut -f2 | uniq; touch /out/a; chown 5:5 /out/a; "
                       "! cat /proc/sys/kernel/usermodehelper/bset || exit; "
                       "! mount -t tmpfs none /tmp || exit; ! mknod /out/b c 1 3 || exit; chmod 6755 /out/a",
                       "-u", "0", "--rw", f"{shared}:/out", "--no-workspace", *stored(user, busybox()))
    assert lines(result) == ["root", "0000000000000000"]
    assert (shared / "a").stat().st_uid == user.uid
    assert not (user.is_root and (shared / "a").stat().st_mode & 0o6000)


def test_a_setuid_mode_reaches_the_file_that_a_descriptors_path_names(root):
    result = root.task("cd /tmp; touch a b c d; chmod 4711 /dev/fd/7 7<a; chmod 4711 /dev/stdin <b; "
                       "chmod 4711 /proc/thread-self/fd/7 7<c; chmod 4711 /proc/self/fd/7 7<d; "
                       "stat -c %a a b c d", "-u", "0", "--no-workspace")
    assert lines(result) == ["711"] * 4


def test_a_writable_root_is_thrown_away_and_the_image_stays_as_it_was(user):
    flags = ["--writable-root", *stored(user, busybox(files=[file("var/old/a", "a")]))]
    user.task("true", *flags)
    before = snapshot(user.state / "images")
    user.task("echo b >>/var/old/a; rm -r /var/old; mkdir /var/old /new; test ! -e /var/old/a; rm /bin/ls; "
              "echo x >/etc/new; mv /etc/new /etc/passwd; chmod 0 /new; ! touch /run/cordon/canary/a",
              "--name", "t", *flags)
    assert snapshot(user.state / "images") == before and not (user.state / "tasks/t/root").exists()
    user.task("ls /var/old/a; test ! -e /new", "--resume", "t", *flags)


def test_the_reaper_throws_a_killed_tasks_root_away_and_saves_its_work(user):
    task = user.start("echo a >/a; echo new >new; echo ready; sleep 60", "--name", "t", "--writable-root",
                      *stored(user, busybox()))
    assert "is using it" in user.cordon("image", "rm", user.folder / "image", status=125).stderr
    task.kill()
    task.wait()
    user.cordon("reap")
    assert user.git("show", "cordon/t:new") == "new" and not (user.state / "tasks/t/root").exists()


def test_places_inside_follow_the_images_links_and_not_the_hosts(ordinary):
    links = [folder("usr/lib"), file("usr/lib/kept"), symlink("lib", "usr/lib"), symlink("up", "../../lib"),
             symlink("loop", "loop"), symlink("kernel", "/proc/sys"), symlink("top", "/")]
    flags = ["--no-workspace", *stored(ordinary, busybox(files=links))]
    ordinary.task("ls /lib/kept /usr/lib/a/file /usr/lib/b /usr/share/misc; touch /sbin/a; "
                  "test ! -e /usr/sbin",
                  "--ro", "sub:/lib/a", "--ro", "file:/up/b", "--tmpfs", "/sbin",
                  "--ro-bind", "/usr/share/misc", "/usr/share/misc", *flags)
    for place, reason in [("/loop", "circle"), ("/kernel/a", "cordon itself needs"), ("/top", "leads to /")]:
        assert reason in ordinary.task("true", "--ro", f"sub:{place}", *flags, status=125).stderr


def test_links_of_an_image_redirect_nothing_of_cordons(user):
    outside = user.mkdir(user.folder / "outside")
    user.write(outside / "passwd", "leak:x:7:7::/:/bin/sh\n")
    links = [symlink(name, str(outside)) for name in "proc dev sys run tmp var etc srv".split()]
    user.task("test -e /proc/self -a -c /dev/null; ! grep leak /etc/passwd || exit; echo new >new",
              "--writable-root", *stored(user, busybox(files=links)))
    assert [path.name for path in outside.iterdir()] == ["passwd"]


def test_an_images_links_lead_no_cover_off_what_it_covers(ordinary):
    links = [symlink("work", "app"), symlink("app/sub", "/a"), symlink("app/.git", "/b"),
             symlink("data", "/app/c"), symlink("back", str(ordinary.repo / "sub"))]
    flags = ["--rw", f"{ordinary.home}:/work", *stored(ordinary, busybox(files=links))]
    for name in ("sub", ".git"):
        ordinary.write(ordinary.home / name / "a", "a")
    ordinary.task("! touch /work/sub/a || exit; test ! -e /work/.git/a",
                  "--ro", "../home/sub:/work/sub", "--tmpfs", "/work/.git", *flags)
    for place in ("/data", "/back"):
        assert "what covers what" in ordinary.task("true", "--tmpfs", place, *flags, status=125).stderr


def test_an_images_links_fail_no_probe(user):
    shared = user.mkdir(user.folder / "shared")
    os.mknod(shared / "stale", stat.S_IFSOCK)
    user.own(shared / "stale")
    top = user.folder.parts[1]
    links = [symlink(top, top), symlink("run/nscd/socket", "/out/stale")]
    user.task("true", "--no-workspace", "--rw", f"{shared}:/out",
              *stored(user, busybox(files=ACCOUNTS + links, User="app")))


def test_an_image_that_would_cost_the_host_dear_is_refused(ordinary):
    maze = [symlink(f"l{n}", "a/../" * 800 + f"/l{n + 1}") for n in range(3)]
    flags = stored(ordinary, busybox(files=maze))
    assert "too far" in ordinary.task("true", "--tmpfs", "/l0", *flags, status=125).stderr
    flags = stored(ordinary, busybox(Env=[f"A{n}=" for n in range(4097)]), "other")
    assert "its Env is" in ordinary.task("true", *flags, status=125).stderr


def test_a_saved_image_cannot_take_the_digest_of_anothers_manifest(ordinary):
    image = busybox()
    image.config = encode({**json.loads(image.config), **json.loads(image.manifest)})
    archive = image.docker_archive(ordinary.folder / "saved.tar")
    assert "pass for another" in ordinary.cordon("image", "pull", archive, status=125).stderr


def test_a_killed_task_is_resumed_with_a_new_root(ordinary):
    flags = ["--writable-root", *stored(ordinary, busybox())]
    task = ordinary.start("echo a >/a; echo new >new; echo ready; sleep 60", "--name", "t", *flags)
    task.kill()
    task.wait()
    ordinary.task("test -e new -a ! -e /a", "--resume", "t", *flags)


def test_a_plain_folder_is_a_root_in_which_hides_count(user):
    root = user.mkdir(user.folder / "root")
    shutil.copy(BUSYBOX, user.own(user.write(root / "sh", "", 0o755)))
    user.write(root / "private/key", "key")
    before = snapshot(root)
    user.cordon("run", "--image", "../root", "--hide", root / "private", "--writable-root", "/sh", "-ec",
                "test ! -e /private/key; echo a >/a")
    assert snapshot(root) == before and user.audit("sandbox_probe")[0]["image"] == f"folder:{root}"
    assert "state folder" in user.cordon("run", "--image", user.state / "tasks", "x", status=125).stderr


def test_a_task_in_an_image_reaches_what_is_allowed_and_nothing_else(ordinary, local_site):
    port = local_site.port
    flags = ["--no-workspace", "--add-host", "site.test:127.0.0.1", "--add-host", "other.test:127.0.0.1",
             "--allow", f"site.test:{port}", *stored(ordinary, busybox())]
    ordinary.task(f"wget -qO- http://site.test:{port}/; ! wget -qO- http://other.test:{port}/", *flags)
    assert [decision for _, _, decision, _ in ordinary.decisions()] == ["allow", "deny"]


def test_a_detached_task_takes_execs_and_stops_in_its_images_way(ordinary):
    flags = stored(ordinary, busybox(StopSignal="SIGUSR1", WorkingDir="/etc"))
    ordinary.task("trap 'exit 7' USR1; mkfifo /tmp/up; sleep 60 & wait", "-d", "--name", "t", *flags)
    wait = "until test -e /tmp/up; do sleep 0.01; done; pwd"
    assert ordinary.cordon("exec", "t", "sh", "-c", wait).stdout == "/etc\n"
    assert json.loads(ordinary.cordon("stop", "--json", "t").stdout)[0]["status"] == 7


def test_root_on_an_older_kernel_reads_an_image_as_anybody_would(root):
    flags = ["--no-workspace", *stored(root, busybox(files=[file("etc/shadow", "x", 0o600)]))]
    old = ["setarch", "--uname-2.6", "cordon", "run", *flags]
    root.call([*old, "sh", "-ec", "cat /etc/passwd; ! cat /etc/shadow"])
    assert "Linux 5.19" in root.call([*old, "--writable-root", "true"], status=125).stderr
    root.task("cat /etc/shadow", *flags)


def test_a_drill_in_an_image_reports_its_digest(user):
    image = busybox()
    user.cordon("drill", "--report", user.folder / "report", *stored(user, image))
    assert json.loads((user.folder / "report.json").read_text())["image"] == image.digest


def test_a_drain_in_an_image_is_resumed_in_that_image(ordinary):
    flags = ["--writable-root", "--ro", "sub:/data", *stored(ordinary, busybox())]
    result = ordinary.call(["cordon-sabotaged", "run", *flags, "true"], env={"SABOTAGE": "plan_of_grant"},
                           status=123)
    assert "/data was shared read-only" in result.stderr
    ordinary.cordon("resume")
    assert ordinary.audit("resume")[0]["policy_rev"] == ordinary.audit("start")[0]["policy_rev"]
