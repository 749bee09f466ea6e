"""cordon docker: the flags for ports, users, GPUs and results."""

import json
import socket

import images
from docker import WAITING, docker, image_fixture, lines, run_fixture, start  # noqa: F401
from harness import WAIT
from test_opt_ins import dev, run_folder  # noqa: F401


def test_free_ports_are_picked_for_what_is_exposed_or_published(ordinary):
    exposed = dict.fromkeys(["80/tcp", "81/tcp", "82/udp", "53/tcp"], {})
    image = images.busybox(ExposedPorts=exposed).layout(ordinary.folder / "image")
    docker(ordinary, "run", "-d", "--name", "t", "-P", "--expose", "90", "-p", "127.0.0.1::81", image,
           "sh", "-c", f"echo hello >/tmp/index.html; httpd -h /tmp; {WAITING}")
    ports = dict(reversed(port.split("->")) for port in ordinary.ps()["t"]["ports"])
    assert sorted(ports) == ["80", "81", "90"] and len(ordinary.ps()["t"]["ports"]) == 3
    docker(ordinary, "exec", "t", "sh", "-c", "until wget -qO /dev/null localhost; do sleep 0.01; done")
    host, port = ports["80"].split(":")
    with socket.create_connection((host, int(port)), WAIT) as visitor:
        visitor.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert host == "127.0.0.1" and visitor.makefile().read().endswith("hello\n")


def test_exec_takes_the_tasks_own_user_and_root_and_no_other(user, run):
    name = start(user, run, "-u nobody")
    for who in ("nobody", "65534:65534", "root", "0:0"):
        assert lines(user, "exec", "-u", who, name, "id", "-u") == ["65534"]
    for who in ("daemon", "1234", "nobody:5"):
        result = docker(user, "exec", "-u", who, name, "echo", "ran", status=1)
        assert "one user" in result.stderr and "nobody (65534:65534)" in result.stderr and not result.stdout


def test_gpus_shares_the_devices_that_were_asked_for(ordinary, run, dev):  # noqa: F811
    found = "ls /dev /dev/dri 2>/dev/null | grep -E 'nvidia|kfd|render' || true"
    assert run(ordinary, "--rm --gpus all", found).stdout.split() == ["kfd", "nvidiactl", "renderD128"]
    result = run(ordinary, '--rm --gpus "device=0,1"', found)
    assert result.stdout == "" and "no such GPU" in result.stderr


def test_the_gateways_name_reaches_only_a_port_that_is_allowed(ordinary, run, local_site):
    flags, name = "--rm --add-host host.docker.internal:host-gateway", "host.docker.internal"
    fetch = f"wget -qO /dev/null http://{name}:{local_site.port}/"
    run(ordinary, flags, fetch, status=1)
    run(ordinary, f"{flags} --allow {name}:{local_site.port}", fetch)


def test_result_tells_of_a_run_and_of_a_line_that_is_refused(ordinary, run):
    def result(flags, status):
        run(ordinary, f"--rm {flags} --result ../result", "exit 3", status=status)
        found = json.loads((ordinary.folder / "result").read_text())
        assert found["status"] == status
        return found["cause"], found["error"]

    assert result("-v .:/work", 3) == ("exited", None)
    for flags, named in (("--privileged", "--privileged"), ("--mount type=bind,src=./none,dst=/a", "none")):
        cause, error = result(flags, 125)
        assert cause == "misuse" and named in error
