"""cordon docker: images, logins and volumes."""

import json
import stat

import pytest

import images
from docker import docker, image_fixture, lines, run_fixture  # noqa: F401
from harness import WAIT
from images import Image, file, folder, symlink
from test_image_registry import HOST, Registry

SETTINGS = dict(Env=["A=1"], Cmd=["serve"], Entrypoint=["init"], User="app", WorkingDir="/srv",
                Labels={"tier": "web"}, Volumes={"/data": {}}, ExposedPorts={"80/tcp": {}, "53/udp": {}})
# bcrypt of PASSWORD, at the least cost.
PASSWORD, HASH = "correct horse", "$2b$04$SaXWhrNJDarZk0wWM7lJ8eDagZmra0d/MvRCJ8Pxn4OehGB9V5nXi"


def made(when, image):
    image.config = images.encode({**json.loads(image.config), "created": when})
    return image


def inspected(user, *words):
    [details] = json.loads(docker(user, *words).stdout)
    return details


def test_images_are_loaded_described_filtered_tagged_and_removed(ordinary):
    old = made("2020-01-02T03:04:05.123456789+01:00", Image([file("a")], **SETTINGS))
    new = made("2021-01-01T00:00:00Z", Image([file("b")]))
    archive = images.docker_archive(ordinary.folder / "a.tar", {"app:1": old, "docker.io/team/db:2": new})
    old_id, new_id = images.digest(old.config), images.digest(new.config)
    with open(archive) as stream:
        assert lines(ordinary, "load", stdin=stream) == ["Loaded image: app:1", "Loaded image: team/db:2"]
    assert "no tar file" in docker(ordinary, "load", feed="junk" * 999, status=1).stderr
    assert not any(ordinary.state.glob("images/drafts/*"))

    details = inspected(ordinary, "image", "inspect", "docker.io/library/app:1")
    assert details["Config"] == {**SETTINGS, "StopSignal": ""} and details["Size"] > 0
    assert [details[key] for key in ("Id", "RepoTags", "RepoDigests", "Os", "Architecture", "Variant")] == [
        old_id, ["app:1"], [], "linux", images.ARCHITECTURE, ""]
    assert details == inspected(ordinary, "inspect", old_id[7:19])
    assert details == inspected(ordinary, "inspect", "--type", "image", old_id)
    missing = docker(ordinary, "image", "inspect", "app", status=1)
    assert missing.stdout == "[]\n" and "No such image: app" in missing.stderr

    def listed(*words):
        return lines(ordinary, "images", "--format", "{{.Repository}}:{{.Tag}}", *words)

    assert lines(ordinary, "images", "-aq") == [new_id[7:19], old_id[7:19]]
    heading, row = lines(ordinary, "images", "--digests", "--no-trunc", "app")
    assert heading.split() == "REPOSITORY TAG DIGEST IMAGE ID CREATED SIZE".split()
    assert row.split()[:4] == ["app", "1", "<none>", old_id] and "years ago" in row
    assert lines(ordinary, "images", "--format={{.CreatedAt}}", "app:1") == ["2020-01-02 02:04:05 +0000 UTC"]
    assert listed("-f", "label=tier=web") == listed("-f", "before=team/db:2") == ["app:1"]
    assert listed("-f", "reference=*/d*") == listed("-f", "since=app:1") == ["team/db:2"]
    assert listed("app:2") == listed("-f", "dangling=true") == listed("-f", "label=tie") == []
    assert "No such image" in docker(ordinary, "images", "-f", "since=none", status=1).stderr

    docker(ordinary, "tag", old_id[7:19], "other")
    docker(ordinary, "tag", "other", f"forged@{new_id}", status=1)
    assert "several repositories" in docker(ordinary, "rmi", old_id[7:19], status=1).stderr
    assert lines(ordinary, "rmi", "app:1") == ["Untagged: app:1"]
    docker(ordinary, "tag", "other", "team/db:2")
    assert listed() == ["<none>:<none>", "other:latest", "team/db:2"]
    docker(ordinary, "image", "prune", feed="n\n")
    docker(ordinary, "image", "prune", "-af", "--filter", "until=2019-01-01")
    assert lines(ordinary, "image", "prune", "-f")[:3] == ["Deleted Images:", f"Deleted: {new_id}", ""]
    assert lines(ordinary, "rmi", "-f", "missing", old_id[7:19])[-1] == f"Deleted: {old_id}"
    assert listed() == []


def test_an_id_runs_and_a_stopped_container_keeps_its_image(ordinary):
    image = images.busybox()
    archive = image.oci_archive(ordinary.folder / "a.tar")
    assert lines(ordinary, "load", "-qi", archive) == [f"Loaded image ID: {image.digest}"]
    [short] = lines(ordinary, "images", "-q")
    assert lines(ordinary, "run", "--pull=never", "--name", "kept", short, "echo", "hi") == ["hi"]
    docker(ordinary, "tag", images.digest(image.config), "app")
    [pinned] = inspected(ordinary, "inspect", "app")["RepoDigests"]
    docker(ordinary, "run", "--pull=never", "--rm", pinned, "true")
    assert "kept" in docker(ordinary, "rmi", "app", status=1).stderr
    assert lines(ordinary, "rmi", "-f", "app") == ["Untagged: app:latest"]
    docker(ordinary, "image", "prune", "-af")
    assert lines(ordinary, "images", "-q") == [short]
    docker(ordinary, "rm", "kept")
    assert lines(ordinary, "rmi", short) == [f"Deleted: {image.digest}"]


def test_a_login_serves_later_pulls_which_complete_an_image_of_the_first_release(ordinary):
    users = ordinary.write(ordinary.folder / "users", f"me:{HASH}\n")
    registry = Registry(ordinary, auth={"htpasswd": {"realm": "test", "path": str(users)}})
    digest = registry.push(Image([file("a")], **SETTINGS), "app", "--dest-creds", f"me:{PASSWORD}")
    settings = ordinary.write(ordinary.folder / "docker/config.json", '{"detachKeys": "ctrl-x"}')
    ordinary.env["DOCKER_CONFIG"] = str(settings.parent)
    name = f"{HOST}/app:latest"
    assert "wrong" not in docker(ordinary, "login", "-u", "me", "-p", "wrong", HOST, status=1).stderr
    assert lines(ordinary, "login", "-u", "me", "--password-stdin", f"http://{HOST}/v2/",
                 feed=f"{PASSWORD}\n") == ["Login Succeeded"]
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600 and not any(ordinary.state.glob("images/drafts/*"))
    assert lines(ordinary, "pull", name) == [
        f"Digest: {digest}", f"Status: Downloaded newer image for {name}", name]
    whole = inspected(ordinary, "inspect", name)
    assert whole["RepoDigests"] == [f"{HOST}/app@{digest}"]

    [record] = ordinary.state.glob("images/sha256/*/image.json")
    record.write_text(json.dumps({key: value for key, value in json.loads(record.read_text()).items()
                                  if key not in ("config_digest", "volumes", "exposed_ports", "labels")}))
    assert inspected(ordinary, "inspect", name)["Config"]["Volumes"] is None
    assert "up to date" in docker(ordinary, "pull", name).stdout
    assert inspected(ordinary, "inspect", name) == whole

    docker(ordinary, "logout", HOST)
    assert json.loads(settings.read_text()) == {"detachKeys": "ctrl-x", "auths": {}}
    assert "docker login" in docker(ordinary, "pull", name, status=1).stderr


@pytest.fixture(scope="module")
def with_volumes(scratch):
    files = [folder("data", 0o750), file("data/seed", "seed\n"), file("data/sub/deep", "deep\n"),
             symlink("data/out", "/etc/hostname"), symlink("escape", "../" * 20 + "etc"),
             file("opt/app/file", "moved\n")]
    places = ("/data", "/run", "/proc/x", "/sys/fs/cgroup", "/", "/work/.git/hooks")
    image = images.busybox(files=files, Volumes={place: {} for place in places})
    return image.layout(scratch / "with-volumes")


def volumes(user, *flags):
    return lines(user, "volume", "ls", "-q", *flags)


def test_an_images_volume_is_writable_under_read_only_and_its_folders_can_be_renamed(user, with_volumes):
    script = "echo new >/data/new; cat /data/seed /data/sub/deep; stat -c %a /data; ! touch /etc/x"
    assert lines(user, "run", "--rm", "--read-only", with_volumes, "sh", "-ec", script) == [
        "seed", "deep", "750"]
    # mv would copy after an EXDEV, and the file would be another.
    script = "a=$(stat -c %i /opt/app/file); mv /opt/app /opt/b; [ $a = $(stat -c %i /opt/b/file) ]"
    docker(user, "run", "--rm", with_volumes, "sh", "-ec", script)
    assert volumes(user) == []
    user.cordon("run", "--no-workspace", "--image", with_volumes, "sh", "-c", "! touch /data/new")
    assert "volume = /data" in user.audit("start")[0]["policy"]


def test_a_named_volume_is_filled_once_and_shared(ordinary, with_volumes):
    words = ["cordon", "docker", "run", "--rm", "-v", "shared:/data", with_volumes, "sh", "-ec"]
    docker(ordinary, "pull", with_volumes)
    launches = [ordinary.popen([*words, "cat /data/sub/deep; echo x >>/data/seed"]) for _ in range(6)]
    assert [launch.communicate(timeout=WAIT)[0] for launch in launches] == ["deep\n"] * 6
    data = ordinary.state / "volumes/shared/data"
    assert (data / "seed").read_text() == "seed\n" + "x\n" * 6 and (data / "out").is_symlink()

    given = ordinary.write(ordinary.folder / "given", "given\n")
    script = "cat /ro/sub/deep /escape/new/file; ! touch /ro/x; ls -A /opt; pwd"
    assert lines(ordinary, "run", "--rm", "-v", "shared:/ro:ro", "-v", "empty:/opt:nocopy",
                 "--mount", "src=etc,dst=/escape", "-v", f"{given}:/escape/new/file:ro", "-w", "/data/made",
                 with_volumes, "sh", "-ec", script) == ["deep", "given", "/data/made"]
    assert not (ordinary.state / "volumes/etc/data/os-release").exists()


def test_the_host_follows_no_link_in_a_volume_and_runs_no_git_there(user, run):
    outside = user.mkdir(user.folder / "outside")
    user.write(outside / "kept", "kept")
    run(user, "--rm -v vol:/v", f"ln -s {outside} /v/link; mkdir /v/shut; touch /v/shut/a; chmod 0 /v/shut")
    assert "link" in run(user, "--rm -v vol:/v -v /v/link/new", "true", status=125).stderr
    assert volumes(user) == ["vol"]
    data = user.state / "volumes/vol/data"
    user.sh(f"cp -r .git sub {data}")
    trace = dict(env={"GIT_TRACE": str(outside / "trace")})
    assert "volume" in user.cordon("run", "true", cwd=data, status=125, **trace).stderr
    run(user, f"--rm -v {data}/sub:/w", "true", status=125, **trace)
    docker(user, "volume", "rm", "vol")
    assert [path.name for path in outside.iterdir()] == ["kept"] and not any(user.state.glob("volumes/*"))


def test_volumes_stay_while_a_container_has_them(ordinary, image, run):
    assert lines(ordinary, "volume", "create", "--label", "a=b", "named") == ["named"]
    docker(ordinary, "create", "--name", "first", "-v", "named:/n", "-v", "/a", image, "sh", "-c",
           "echo x >>/a/count; wc -l </a/count")
    [anonymous] = volumes(ordinary, "-f", "label=com.docker.volume.anonymous")
    assert [lines(ordinary, "start", "-a", "first") for _ in range(2)] == [["1"], ["2"]]
    mounts = inspected(ordinary, "inspect", "first")["Mounts"]
    assert [(mount["Type"], mount["Name"], mount["Destination"], mount["RW"]) for mount in mounts] == [
        ("volume", "named", "/n", True), ("volume", anonymous, "/a", True)]
    details = inspected(ordinary, "inspect", "--type", "volume", "named")
    assert (details["Mountpoint"], details["Labels"]) == (mounts[0]["Source"], {"a": "b"})
    assert "in use" in docker(ordinary, "volume", "rm", "-f", "named", status=1).stderr

    run(ordinary, "--name second --volumes-from first:ro", "grep -q x /a/count; ! touch /n/x")
    docker(ordinary, "rm", "-v", "first")
    ordinary.cordon("prune")
    docker(ordinary, "volume", "prune", "-af")
    docker(ordinary, "start", "-a", "second")
    docker(ordinary, "rm", "-v", "second")
    assert volumes(ordinary) == volumes(ordinary, "-f", "dangling=true") == ["named"]

    run(ordinary, "--name third -v /b", "echo x >/b/x")
    docker(ordinary, "rm", "third")
    usage = json.loads(ordinary.cordon("df", "--json").stdout)["kinds"]["volumes"]
    assert usage["bytes"] > 0 and usage["prunable"] == 0
    ordinary.cordon("prune")
    [left] = volumes(ordinary, "-f", "label=com.docker.volume.anonymous")
    assert run(ordinary, f"--rm -v {left}:/b", "cat /b/x").stdout == "x\n"
    assert lines(ordinary, "volume", "prune", "-f")[:3] == ["Deleted Volumes:", left, ""]
    [unnamed] = lines(ordinary, "volume", "create")
    assert lines(ordinary, "volume", "prune", "-f")[:3] == ["Deleted Volumes:", unnamed, ""]
    assert lines(ordinary, "volume", "ls", "--format", "{{.Driver}} {{.Name}}") == ["local named"]
    docker(ordinary, "volume", "rm", "named", "..", status=1)
    docker(ordinary, "volume", "rm", "-f", "named")
    assert docker(ordinary, "volume", "inspect", "named", status=1).stdout == "[]\n"


def test_a_volume_counts_against_the_disk_limit(ordinary, run):
    assert "--disk-limit" in run(ordinary, "--rm --disk-limit 1m -v /v", "head -c 3000000 /dev/zero >/v/big",
                                 status=137).stderr


def test_an_images_volume_makes_nothing_guarded_in_a_bind_and_copies_reach_the_others(ordinary):
    user = ordinary
    places = (".claude/x", ".mcp.json", "sub/.GIT", "sub/shut/in", "file", "node_modules")
    image = images.busybox(Volumes={f"/app/{place}": {} for place in places}).layout(user.folder / "image")
    user.mkdir(user.repo / "sub/shut")
    docker(user, "create", "--name", "c", "-v", ".:/app", "--hide", "sub/shut", image,
           "cat", "/app/node_modules/file")
    docker(user, "cp", "file", "c:/app/node_modules")
    assert lines(user, "start", "-a", "c") == ["one"]
    assert user.sh("find . -name .git -prune -o -print | sort").split() == [
        ".", "./file", "./node_modules", "./sub", "./sub/file", "./sub/shut"]


def test_a_login_is_not_written_through_a_link_that_a_task_could_have_made(ordinary):
    other = ordinary.write(ordinary.home / "other.json", '{"auths": {"localhost": {}}}')
    ordinary.sh(f"mkdir .docker; ln -s {other} .docker/config.json")
    assert "a task could have made" in docker(ordinary, "--config", ".docker", "logout", "localhost",
                                              status=1).stderr
    assert "localhost" in other.read_text()
