"""Ports that are opened while a task runs, and ports that cordon picks."""

import json
import re

from isolation import OWN_ADDRESS
from test_localhost import fetch, is_closed, serve_inside, stop


def test_a_running_tasks_port_is_opened_listed_and_logged(user, site):
    task = serve_inside(user, "127.0.0.1", 5173, "--name", "t")
    assert user.cordon("port", "t").stdout == "" and user.ps()["t"]["ports"] == []
    address = user.cordon("port", "t", "5173").stdout.strip()
    port = int(address.removeprefix("127.0.0.1:"))
    assert fetch(address) == fetch(f"[::1]:{port}") == b"one\n" and is_closed(OWN_ADDRESS, port)
    assert user.cordon("port", "t", "5173").stdout.strip() == address
    assert user.cordon("port", "t", f"{OWN_ADDRESS}:8081:5173").stdout == f"{OWN_ADDRESS}:8081\n"
    assert fetch(f"{OWN_ADDRESS}:8081") == b"one\n"
    low = ["exec", "t", "/usr/bin/python3", "-c", "import socket; socket.create_server(('', 80))"]
    user.cordon(*low, status=1)
    user.cordon("port", "t", "8080:80")
    user.cordon(*low)
    ports = [f"{address}->5173", f"{OWN_ADDRESS}:8081->5173", "127.0.0.1:8080->80"]
    assert user.cordon("port", "t").stdout.split() == user.ps()["t"]["ports"] == ports
    assert [f"{line['address']}->{line['inner_port']}" for line in user.audit("port")] == ports
    stop(task)
    assert is_closed("127.0.0.1", port) and json.loads(user.cordon("inspect", "t").stdout)[0]["ports"] == []
    assert "not running" in user.cordon("port", "t", status=125).stderr


def test_a_launch_picks_a_free_port_for_each_task_and_says_which(ordinary):
    told = [ordinary.cordon("run", "-d", "--name", name, "-p", "5173", "-p", "127.0.0.1::5174", "--",
                            "sleep", "100").stderr for name in "ab"]
    addresses = [re.search(r"port 5173 is at 127.0.0.1:(\d+)", text)[1] for text in told]
    assert addresses[0] != addresses[1] and not is_closed("127.0.0.1", int(addresses[1]))
    assert ordinary.ps()["a"]["ports"][0] == f"127.0.0.1:{addresses[0]}->5173"
    assert ordinary.cordon("port", "a", "5173").stdout == f"127.0.0.1:{addresses[0]}\n"
    assert len({line["policy_rev"] for line in ordinary.audit("start")}) == 1
    ordinary.cordon("kill", "a", "b")


def test_a_port_of_the_host_is_allowed_while_the_task_runs(user, local_site):
    port, task = local_site.port, user.start("echo ready; read line", "--name", "t", "--in-place")
    ask = f"curl -fs 127.0.0.1:{port}; curl -fs [::1]:{port}; curl -fs --noproxy '' localhost:{port}"
    user.cordon("exec", "t", "sh", "-ec", ask, status=7)
    user.cordon("allow", "t", "--host-port", port)
    user.cordon("allow", "--host-port", port, "--host-port", "443", "t", "a.test")
    assert user.cordon("exec", "t", "sh", "-ec", ask).stdout == "hello\n" * 3
    assert [line.get("host_ports") for line in user.audit("allow")] == [[port], None, [443]]
    assert user.decisions() == [("localhost", port, "allow", "host_port")] * 3
    stop(task)


def test_a_port_that_a_launch_would_refuse_is_refused_later_too(ordinary, local_site):
    task = serve_inside(ordinary, "127.0.0.1", 3000, "--name", "t", "-p", "8080:3001", "--host-port", "5432",
                        "--deny", "localhost:6379")
    witness = re.search(rf":(\d+) .*pid={task.pid},", ordinary.sh("ss -Hltnp"))[1]
    for words, cause in [
            ("port t 5432", "both published and"), ("port t 8080:3000", "published already"),
            (f"port t {local_site.port}:3000", "in use"), ("port t 53", "cordon itself"),
            ("port t 70000", "from 1 to 65535"), ("port t http", "8080:3000"), ("port t 1/udp", "only TCP"),
            ("allow t", "--host-port PORT"), ("allow t --host-port 3001", "both published and"),
            ("allow t --host-port 4000 --host-port 3000", "uses its own port 3000"),
            ("allow t --host-port 6379", "cannot be lifted"), ("allow t --host-port 0", "from 1 to 65535"),
            (f"allow t --host-port {witness}", "cordon itself"),
            ("allow t" + "".join(f" --host-port {7000 + n}" for n in range(100)), "at most 100")]:
        assert cause in ordinary.cordon(*words.split(), status=125).stderr, words
    assert ordinary.audit("allow") == ordinary.audit("port") == []
    ordinary.cordon("allow", "t", "--host-port", "4000")
    stop(task)
    task = ordinary.start("echo ready; read line", "--name", "shut", "--network", "none")
    for words in "port shut 3000", "allow shut --host-port 3000":
        assert "--network none" in ordinary.cordon(*words.split(), status=125).stderr
    stop(task)
