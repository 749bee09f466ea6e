"""cordon docker: Docker's command line, with Docker's meanings."""

import json
import os
import re
import socket
import subprocess

import pytest

import images
from docker import WAITING, docker, image_fixture, lines, run_fixture, start  # noqa: F401
from harness import WAIT


def test_a_mounted_checkout_can_become_a_worktree_whose_changes_come_home(user, run):
    user.write(user.repo / "untracked", "secret")
    result = run(user, f"--rm --in-place=false --name t -v {user.repo}:/work -w /work",
                 "pwd; ls; echo changed >file; echo new >sub/new")
    assert result.stdout.split() == ["/work", "file", "sub"]
    assert result.stderr.count("is mounted as a worktree") == 1
    assert (user.git("show", "cordon/t:file"), user.git("show", "cordon/t:sub/new")) == ("changed", "new")
    assert (user.repo / "file").read_text() == "one\n" and user.folders() == []
    assert user.audit("sandbox_probe")[0]["image"].startswith("sha256:")


def test_a_tracked_folder_is_mirrored_from_afar_and_other_paths_start_where_the_user_stands(user, run):
    user.write(user.home / "variables", "A='quoted' # kept\nB=file\nMINE\n")
    user.write(user.home / "notes/n", "note\n")
    flags = ("--from HEAD --name t -v ../repo/sub:/src -v ../repo/out:/out --ro notes:/notes --cidfile id "
             "-eB=flag --env-file variables")
    result = run(user, flags, 'cat /notes/n; echo "$A|$B|$MINE|$FROM"; echo 3 >/src/file; echo 4 >/out/made',
                 cwd=user.home, env={"MINE": "passed"})
    assert result.stdout == "note\n'quoted' # kept|flag|passed|image\n"
    assert user.git("show", "cordon/t:sub/file") == "3" and (user.repo / "sub/file").read_text() == "two\n"
    assert (user.repo / "out/made").stat().st_uid == user.uid
    assert (user.home / "id").read_text().strip() == "t"


def test_without_a_mount_the_task_sees_nothing_of_the_current_folder(user, run):
    assert run(user, "", f"pwd; ! ls {user.repo}/file; touch /new /etc/new").stdout == "/\n"
    assert user.refs() == ["refs/heads/main"]


def test_no_read_only_mount_can_be_written(user, run):
    data = user.write(user.folder / "da,ta/file", "kept\n").parent
    flags = (f"-u 0 -v {data}:/a:ro,z -v {data}/file:/b:ro -v .:/c:ro --read-only --tmpfs /scratch:rw "
             f'--mount type=bind,"source={data}",target=/d,readonly --mount type=tmpfs,dst=/more')
    result = run(user, flags, "cat /a/file /b /c/file /d/file; touch /scratch/x /more/x; set +e; "
                 "for f in /a/file /a/new /b /c/file /d/file /etc/new; do touch $f; done; true")
    assert result.stdout.split() == ["kept", "kept", "one", "kept"]
    assert result.stderr.count("Read-only file system") == 6


@pytest.mark.parametrize("mount", ["-v .:/data:ro", "-v ./file:/data:ro,z -v .:/work",
                                   "--mount type=bind,src=./sub,dst=/data,readonly"])
def test_a_read_only_mount_that_is_writable_after_all_is_caught_by_the_probes(user, image, mount):
    words = ["cordon-sabotaged", "docker", "run", "-v", "./sub:/a:ro", *mount.split(), image]
    result = user.call(words, env={"SABOTAGE": "plan_of_grant"}, status=123)
    assert "/data was shared read-only" in result.stderr and result.stdout == ""
    assert user.audit("sandbox_probe")[0]["fs_confinement"] == "BREACHED"


def test_a_link_that_a_task_could_have_made_neither_picks_a_checkout_nor_places_a_folder(ordinary, run):
    link = ordinary.mkdir(ordinary.home / "work") / "link"
    link.symlink_to(ordinary.repo)
    for source in (link, link / "new"):
        assert "which a task could have made" in run(ordinary, f"-v {source}:/a", "true", status=125).stderr
    assert not (ordinary.repo / "new").exists()


def test_the_images_command_and_user_and_the_flags_that_replace_them(user, image, run):
    assert lines(user, "run", image) == ["default"]
    assert lines(user, "run", "--entrypoint", "echo", image) == [""]
    assert lines(user, "run", "--entrypoint=", image, "sh", "-c", "echo x$VIA") == ["x"]
    uid, via = run(user, "", "id -u; echo $VIA").stdout.split()
    assert uid != "0" and via == "entrypoint"
    flags = ("-u 12:34 -hbox -w /made/here --ulimit nofile=100:200 --shm-size 2m --init --cap-drop ALL "
             "--security-opt no-new-privileges --pull missing --platform linux/" + images.ARCHITECTURE)
    script = ("id -u; id -g; hostname; pwd; ulimit -Sn; ulimit -Hn; df -k /dev/shm | awk 'END {print $2}'; "
              "awk '/CapBnd|NoNewPrivs/ {print $2 + 0}' /proc/self/status")
    assert run(user, flags, script).stdout.split() == "12 34 box /made/here 100 200 2048 0 1".split()


def test_input_and_a_terminal_come_only_by_their_flags(user, run):
    script = "cat; test -t 1 || echo plain"
    assert run(user, "", script, feed="fed\n").stdout == "plain\n"
    assert run(user, "-i", script, feed="fed\n").stdout == "fed\nplain\n"
    assert run(user, "-t", "test -t 1; echo shown >&2; exit 3", feed="fed\n", status=3).stdout == "shown\n"
    assert "not a TTY" in run(user, "-it", "true", status=1).stderr
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal, "rb") as device:
        keys.write(b"4\n")
        run(user, "-it", "test -t 0; read n; exit $n", stdin=device, status=4)


def test_exit_statuses_are_dockers(ordinary, image, run):
    run(ordinary, "", "exit 42", status=42)
    docker(ordinary, "run", "--entrypoint", "/etc", image, status=126)
    docker(ordinary, "run", "--entrypoint", "missing", image, status=127)
    assert "absent" in docker(ordinary, "run", "--pull=never", "localhost/absent", status=125).stderr
    run(ordinary, "--timeout 50ms", "sleep 60", status=124)
    for words in ("logs x", "stop x", "kill x", "wait x", "rm x", "exec x id", "attach x", "inspect x",
                  "rmi x", "stop", "build ."):
        assert docker(ordinary, *words.split(), status=1).stderr
    docker(ordinary, "ps", "--colour", status=125)
    assert lines(ordinary, "rm", "-f", "x") == []


def test_a_seccomp_profile_and_the_limits_reach_the_policy(ordinary, run):
    ordinary.write(ordinary.repo / "p.json", json.dumps({
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}))
    assert "not permitted" in run(ordinary, "--security-opt seccomp=p.json", "mkdir /x", status=1).stderr
    limited = [run(ordinary, f"--dry-run {flags}", "true").stdout.partition("policy_rev")[2].split()[0]
               for flags in ("", "-m 1g", "-m1024M", "--cpus 1.5", "--pids-limit 9")]
    assert limited[1] == limited[2] and len(set(limited)) == 4


def test_the_network_is_the_allowlist_and_ports_are_published_on_loopback(user, run, local_site):
    port = local_site.server_address[1]
    fetch = f"wget -qO /dev/null http://site.test:{port}/"
    pinned = "--add-host site.test:127.0.0.1"
    run(user, f"{pinned} --allow site.test:{port}", fetch)
    run(user, pinned, fetch, status=1)
    run(user, f"{pinned} --allow site.test:{port} --network none", fetch, status=1)
    assert [decision for *_, decision, _ in user.decisions()] == ["allow", "deny"]
    start(user, run, "-p18080:80", "echo hello >/tmp/index.html; httpd -h /tmp; " + WAITING)
    with socket.create_connection(("127.0.0.1", 18080), WAIT) as visitor:
        visitor.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert visitor.makefile().read().endswith("hello\n")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", 18080), WAIT)


def test_flags_that_would_take_a_wall_away_are_refused_with_the_way_to_their_end(ordinary, run):
    ways = {"--privileged": "--device", "--network host": "--host-port", "--net=host": "--allow",
            "--pid host": "cordon exec", "--ipc host": "--shm-size", "--userns host": "--user",
            "--uts host": "--hostname", "--cgroupns host": "cordon inspect", "--cap-add ALL": "--user 0",
            "--security-opt seccomp=unconfined": "--allow-user-namespaces",
            "--security-opt apparmor:unconfined": "--allow-user-namespaces",
            "--security-opt no-new-privileges=false": "--user 0", "--use-api-socket": "from outside",
            "--cap-add NET_ADMIN": "no capability", "--sysctl a=1": "not supported",
            "--x\x1b": "--x\\x1b is not supported"}
    for flags, way in ways.items():
        result = run(ordinary, f"-v ./unmade:/a {flags}", "echo ran", status=125)
        assert way in result.stderr and flags[:3] in result.stderr and result.stdout == ""
    assert not ordinary.state.exists() and not (ordinary.repo / "unmade").exists()


def test_an_engines_socket_cannot_be_mounted_nor_a_folder_that_holds_it(ordinary, run):
    home = ordinary.home
    (home / "alias").symlink_to(ordinary.mkdir(home / "a/b") / "podman.sock")
    env = {"DOCKER_HOST": f"unix://{home}/c/engine", "XDG_RUNTIME_DIR": str(ordinary.mkdir(home / "d"))}
    with socket.socket(socket.AF_UNIX) as ours:
        ours.bind(str(home / "a/b/podman.sock"))
        for source in ("a/b/podman.sock", "a/b", "a", "alias", "c/engine", "c", "d", "e/docker.sock"):
            result = run(ordinary, f"-v {home / source}:/x:ro", "true", env=env, status=125)
            assert "engine's socket" in result.stderr
    assert not (home / "c").exists() and not (home / "e").exists()


def test_the_password_of_a_mixed_in_proxy_stays_out_of_sight(ordinary, run):
    result = run(ordinary, "--upstream-proxy http://me:hunter2@127.0.0.1:9", "cat /proc/1/cmdline")
    assert result.stdout == "cordon-init\0"


def test_a_detached_task_from_its_start_to_its_removal(user, image, run):
    name = start(user, run, "-l team=a -l spare", f"echo first; {WAITING}")
    other = start(user, run, "--name other --rm")
    assert lines(user, "ps", "-q") == [other, name]
    assert lines(user, "container", "ls", "-f", "label=team=a", "--format",
                 r'{{.Names}}\t{{.Label "team"}} {{.State}} {{.Image}}') == [f"{name}\ta running {image}"]
    assert lines(user, "ps", "-qf", "name=^/oth") == lines(user, "ps", "-ql") == [other]
    assert lines(user, "logs", "--tail", "1", name) == ["ready"]
    assert lines(user, "logs", "--tail=all", "--since", "1h", name) == ["first", "ready"]
    assert lines(user, "logs", "--until", "2001-01-01T00:00:00Z", name) == []
    assert re.fullmatch(r"\d{4}-\S+Z ready", lines(user, "logs", "-tn1", name)[0])
    script = 'pwd; echo "$A"; cat; exit 125'
    assert lines(user, "exec", "-iw", "/etc", "-eA=1", name, "sh", "-c", script, feed="fed\n",
                 status=125) == ["/etc", "1", "fed"]
    assert lines(user, "exec", name, "cat", feed="fed\n") == []
    assert lines(user, "exec", "-t", name, "sh", "-c", "test -t 1 && echo shown") == ["shown"]
    assert lines(user, "exec", "-d", name, "sleep", "600") == []
    docker(user, "exec", name, "/etc", status=126)
    docker(user, "exec", name, "missing", status=127)
    assert lines(user, "rm", name, status=1) == []

    follower = user.popen(["cordon", "docker", "logs", "-f", name])
    assert lines(user, "stop", name, other) == [name, other]
    assert follower.communicate(timeout=WAIT)[0] == "first\nready\n"
    assert lines(user, "wait", name) == ["7"]
    assert lines(user, "inspect", "-f", "{{.State.Running}} {{.State.ExitCode}}", name) == ["false 7"]
    [details] = json.loads(docker(user, "inspect", name).stdout)
    assert details["Config"]["Labels"] == {"team": "a", "spare": ""}
    assert lines(user, "ps", "-q") == [] and lines(user, "ps", "-qf", "status=exited") == [name]
    heading, row = lines(user, "ps", "-a")
    assert heading.startswith("CONTAINER ID") and row.index("Exited (7)") == heading.index("STATUS")
    assert lines(user, "rm", name) == [name] and user.folders() == []


def test_kill_stop_attach_and_forced_removal(user, run):
    slow = f"trap 'sleep 9; exit 9' TERM; echo ready; sleep {WAIT} & wait"
    signalled, stubborn = start(user, run, ""), start(user, run, "", slow)
    hurried = start(user, run, "--stop-timeout 0", slow)
    kept = start(user, run, "--in-place=false --name kept -v .:/work", f"echo saved >/work/file; {WAITING}")
    fleeting, reader = start(user, run, "--rm"), start(user, run, "-i", "echo ready; read n; exit $n")
    assert lines(user, "kill", "-s", "USR1", signalled) == [signalled]
    assert lines(user, "stop", stubborn, "-t", "0") == [stubborn]
    assert lines(user, "stop", hurried) == [hurried]
    assert lines(user, "wait", signalled, stubborn, hurried) == ["8", "137", "137"]
    docker(user, "attach", reader, feed="5\n", status=5)
    names = [kept, fleeting, signalled, stubborn, hurried, reader]
    assert lines(user, "rm", "-fv", *names) == names
    assert user.folders() == [] and user.git("show", "cordon/kept:file") == "saved"


def test_images_are_pulled_listed_and_removed(ordinary, image):
    [digest] = lines(ordinary, "pull", "-q", "--platform", f"linux/{images.ARCHITECTURE}", image)
    assert digest[7:19] in docker(ordinary, "images").stdout
    assert lines(ordinary, "run", "--rm", "--pull=never", digest) == ["default"]
    docker(ordinary, "rmi", "-f", digest[7:19])
    assert digest[7:19] not in docker(ordinary, "image", "ls").stdout


def test_a_link_named_docker_behaves_the_same(user, image):
    link = user.mkdir(user.home / "bin") / "docker"
    link.symlink_to(user.programs / "cordon")
    script = f'id=$({link} run -d {image} echo hello) && {link} wait "$id" && {link} logs "$id"'
    assert user.sh(script, stderr=subprocess.DEVNULL).split() == ["0", "hello"]
    assert user.call([link, "--version"]).stdout.startswith("Docker version ")
    assert "--device" in user.call([link, "run", "--privileged", image], status=125).stderr
    assert "--volume" in user.call([link, "run", "--help"]).stdout
