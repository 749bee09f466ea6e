"""What Docker's clients ask: inspect, ps, port, top, events, version and info."""

import json
import os
import re
import socket
import subprocess
import time

import pytest

import images
from docker import docker, lines, start, run_fixture  # noqa: F401
from harness import WAIT

SERVING = "echo ready; while :; do echo served | nc -l -p 80; done"


@pytest.fixture(scope="module")
def image(scratch):
    return str(images.busybox(Env=["PATH=/bin", "FROM=image", "OVER=image"], Entrypoint=["env"],
                              User="nobody", Labels={"made": "here", "team": "image"},
                              ExposedPorts={"90/tcp": {}},
                              WorkingDir="/etc").layout(scratch / "queried-image"))


def details(user, *words):
    [found] = json.loads(docker(user, "inspect", *words).stdout)
    return found


def mounts(found):
    return {(mount["Source"], mount["Destination"], mount["RW"]) for mount in found["Mounts"]}


def test_what_is_said_of_a_container_is_what_it_finds_inside(user, image, run):
    data, extra = user.mkdir(user.home / "data"), user.mkdir(user.home / "extra")
    name = start(user, run, f"--name web -h box -l team=a -e OVER=line -p 127.0.0.1::80 -v {data}:/data "
                            f"--ro {extra}:/extra --tmpfs /scratch:size=1m --stop-timeout 0", SERVING)
    found = details(user, name)
    config, host = found["Config"], found["HostConfig"]
    assert lines(user, "exec", name, "sh", "-c", "hostname; pwd; echo $(id -u):$(id -g) $OVER; "
                 "head -c 300000 /dev/zero >/written") == [
        "box", config["WorkingDir"], f"{config['User']} line"]
    assert (found["Id"], found["Name"], config["Hostname"]) == ("web", "/web", "box")
    assert [found["Path"], *found["Args"]] == config["Entrypoint"] + config["Cmd"] == [
        "env", "sh", "-ec", SERVING]
    assert config["Entrypoint"] == ["env"] and config["Env"] == ["PATH=/bin", "FROM=image", "OVER=line"]
    assert config["Labels"] == {"made": "here", "team": "a"}
    assert config["ExposedPorts"] == {"80/tcp": {}, "90/tcp": {}}
    assert mounts(found) == {(str(data), "/data", True), (str(extra), "/extra", False)}
    assert host["Binds"] == [f"{data}:/data", f"{extra}:/extra:ro"]
    assert host["Tmpfs"] == {"/scratch": "size=1048576,noexec"}
    assert host["PortBindings"] == {"80/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    assert not (host["Privileged"] or host["ReadonlyRootfs"] or host["AutoRemove"])
    assert details(user, found["Image"])["Config"]["User"] == "nobody"

    [port] = lines(user, "inspect", "-f", '{{(index (index .NetworkSettings.Ports "80/tcp") 0).HostPort}}'
                   "{{range.NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
                   "{{if .State.Health}}!{{end}}", "/web")
    assert lines(user, "port", name, "80/tcp") == lines(user, "port", name, "80") == [f"127.0.0.1:{port}"]
    assert lines(user, "port", name) == [f"80/tcp -> 127.0.0.1:{port}"]
    assert "No public port '90'" in docker(user, "port", name, "90", status=1).stderr
    with socket.create_connection(("127.0.0.1", int(port)), WAIT) as connection:
        assert connection.recv(100) == b"served\n"

    heading, row = lines(user, "ps", "-s", "-f", f"publish={port}", "-f", "volume=/data", "-f", "label=made")
    assert row.index(f"90/tcp, 127.0.0.1:{port}->80/tcp") == heading.index("PORTS")
    assert re.match(r"3\d\dkB \(virtual \S+MB\)", row[heading.index("SIZE"):])
    assert lines(user, "ps", "-qf", "publish=80") == []
    heading, *rows = lines(user, "top", name)
    assert rows[0][heading.index("CMD"):] == f"sh -ec {SERVING}"
    assert lines(user, "info", "-f", "{{.ContainersRunning}} {{.Images}}") == ["1 1"]

    docker(user, "stop", name)
    assert lines(user, "port", name) == [] and details(user, name)["NetworkSettings"]["Ports"] == {}
    assert "not running" in docker(user, "top", name, status=1).stderr


def test_a_task_of_cordon_run_is_described_too(ordinary):
    ordinary.task("exit 3", "--name", "own", "--network", "none", "-e", "TOKEN=hunter2", status=3)
    result = docker(ordinary, "inspect", "own", "missing", status=1)
    [found] = json.loads(result.stdout)
    assert "No such object: missing" in result.stderr and "hunter2" not in result.stdout
    assert found["Config"]["Env"] == ["TOKEN"] and found["State"]["ExitCode"] == 3
    assert found["HostConfig"]["NetworkMode"] == "none"
    assert list(found["NetworkSettings"]["Networks"]) == ["none"]
    top = found["Config"]["WorkingDir"]
    assert mounts(found) == {(found["Cordon"]["folder"] + "/worktree", top, True)}
    for words in (["inspect", "--type", "container"], ["container", "inspect"]):
        result = docker(ordinary, *words, "missing", status=1)
        assert result.stdout == "[]\n" and "No such container: missing" in result.stderr
    assert "No such image" in docker(ordinary, "inspect", "--type=image", "own", status=1).stderr
    docker(ordinary, "inspect", "-f", "{{if}}", "own", status=64)


def test_ps_chooses_by_age_and_status(ordinary, run):
    for status, name in enumerate("abc"):
        run(ordinary, f"--name {name} -l note=\033[2J", f"exit {status}", status=status)
    for flags, names in {"-n2": "cb", "-af before=c": "ba", "-af since=a -f before=c": "b", "-f since=a": "",
                         "-af exited=0 -f exited=2": "ca", "-n1 -f exited=1": "b"}.items():
        assert lines(ordinary, "ps", "-q", *flags.split()) == list(names), flags
    assert "No such container: d" in docker(ordinary, "ps", "-f", "since=d", status=1).stderr
    assert lines(ordinary, "ps", "-l", "--format", r'table {{upper .Names}}\t{{.Label "note"}}') == [
        "NAMES  note", r"C      \x1b[2J"]
    row = json.loads(docker(ordinary, "ps", "-l", "--format", "json").stdout)
    assert all(isinstance(value, str) for value in row.values()) and row["Networks"] == "bridge"
    assert "no field Name;" in docker(ordinary, "ps", "--format", "{{.Name}}", status=1).stderr


def test_events_come_as_they_happen_and_across_a_rotation(ordinary, image, run):
    run(ordinary, "--rm --name earlier", "true")
    # The kernel has a process's start in ticks of the clock.
    time.sleep(2 / os.sysconf("SC_CLK_TCK"))
    # A watcher that is slow to load misses nothing.
    watcher = ordinary.popen(["sh", "-c", "read go; exec cordon docker events --format '{{json .}}'"],
                             stdin=subprocess.PIPE)
    docker(ordinary, "create", "--rm", "--name", "job", "-l", "team=a", "-u", "0", "-p", "8080:80",
           "--entrypoint", "sleep", image, str(WAIT))
    assert lines(ordinary, "inspect", "-f", "{{.State.Status}} {{.Config.User}} {{.Config.Entrypoint}} "
                 "{{.HostConfig.PortBindings}}", "job") == [
        "created 0 [sleep] map[80/tcp:[{127.0.0.1 8080}]]"]
    watcher.stdin.close()
    runner = ordinary.popen(["cordon", "docker", "start", "-a", "job"])
    created, started = (json.loads(watcher.stdout.readline()) for _ in range(2))
    assert created["Action"] == "create"
    assert (started["status"], started["id"], started["from"]) == ("start", "job", image)
    assert started["Actor"] == {
        "ID": "job", "Attributes": {"image": image, "made": "here", "name": "job", "team": "a"}}
    assert started["time"] == started["timeNano"] // 10**9
    assert lines(ordinary, "exec", "job", "echo", "there") == ["there"]
    ordinary.cordon("audit", "rotate")
    docker(ordinary, "pause", "job")
    assert lines(ordinary, "ps", "--format", "{{.State}}") == ["paused"]
    docker(ordinary, "unpause", "job")
    docker(ordinary, "stop", "job")
    events = [json.loads(watcher.stdout.readline()) for _ in range(6)]
    assert [event["Action"] for event in events] == ["pause", "unpause", "kill", "die", "stop", "destroy"]
    assert events[2]["Actor"]["Attributes"]["signal"] == "15"
    assert events[3]["Actor"]["Attributes"]["exitCode"] == "143" == str(runner.wait(WAIT))
    watcher.stdout.close()
    assert watcher.wait(WAIT) == 0

    def past(flags):
        return lines(ordinary, "events", "--until", "0s", "--format", "{{.ID}} {{.Status}}", *flags.split())

    assert past("-f event=start -f type=container") == ["earlier start", "job start"]
    assert past("-f event=destroy -f label=team=a -f label=made") == ["job destroy"]
    assert past(f"-f container=earlier -f image={image} -f event=die -f event=stop") == ["earlier die"]
    assert past(f"--since {started['timeNano'] // 10**6 / 1000:.3f}")[0] == "job start"
    assert past("-f type=image") == []
    [line] = lines(ordinary, "system", "events", "--until=0s", "-f", "event=stop", env={"TZ": "UTC"})
    assert re.fullmatch(rf"\S+\.\d{{9}}Z container stop job \(image={image}, made=here, name=job, team=a\)",
                        line)
    docker(ordinary, "events", "--format", "{{.Name}}", status=64)
    docker(ordinary, "events", "--since", "noon", status=1)


def test_version_and_info_have_dockers_shape_and_name_cordon(user):
    own = user.cordon("--version").stdout.split()[1]
    [number] = re.fullmatch(rf"Docker version (\d+\.\d+\.\d+), build cordon-{re.escape(own)}\n",
                            docker(user, "-v").stdout).groups()
    assert all(own in lines(user, command)[0] for command in ("version", "info"))
    assert lines(user, "version", "-f", "{{.Server.Version}} {{.Client.Version}} {{.Server.APIVersion}}") == [
        f"{number} {number} 1.48"]
    info = json.loads(docker(user, "system", "info", "--format", "{{json .}}").stdout)
    assert (info["OSType"], info["Architecture"]) == ("linux", os.uname().machine)
    assert info["NCPU"] == os.cpu_count()
    assert info["MemTotal"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert ("name=rootless" in info["SecurityOptions"]) == (user.uid != 0)
    assert lines(user, "info", "-f", "{{.Runtimes.nvidia}}") == ["<no value>"]
    assert lines(user, "context", "show") == lines(user, "context", "ls", "-q") == ["default"]
    assert lines(user, "context", "inspect", "-f", "{{.Endpoints.docker.Host}}") == [""]
