"""Measures cordon's way out beside a direct connection, tinyproxy and squid.

The rows take turns, so that a drift in the machine's load meets all of them. Everything runs in
namespaces of its own: the network is loopback alone, and no process outlives the first one.
"""

import argparse
import ctypes
import fcntl
import multiprocessing
import os
import resource
import shutil
import signal
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import copy_programs

CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUSER = 0x20000, 0x8000000, 0x10000000
CLONE_NEWPID, CLONE_NEWNET = 0x20000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PR_SET_PDEATHSIG, SIOCSIFFLAGS, IFF_UP = 1, 0x8914, 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

ROUNDS = 13
WAVES, HELD, SETTLING_SECONDS = 3, 2000, 2
PATIENCE_SECONDS = 30
DESCRIPTORS = 8192
ORDINARY_ID = 54321
HOST, PORT, TINYPROXY_PORT, SQUID_PORT = "bench.test", 8000, 8888, 3128
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
CORDON = f"../cordon run --quiet --in-place --allow {HOST}:{PORT} --allow 127.0.0.1:{PORT} --"

# In memory, so that no peer is held up by the disk.
PEERS = Path("/run/peers")
PEER_FILES = {
    "allowed": f"^{HOST.replace('.', '[.]')}$\n",
    "tinyproxy.conf": f"""
Listen 127.0.0.1
Port {TINYPROXY_PORT}
MaxClients 4096
ConnectPort {PORT}
Filter "{PEERS}/allowed"
FilterDefaultDeny Yes
LogFile "{PEERS}/tinyproxy.log"
LogLevel Connect
""",
    "squid.conf": f"""
http_port 127.0.0.1:{SQUID_PORT}
acl allowed_host dstdomain -n {HOST}
acl allowed_port port {PORT}
http_access allow allowed_host allowed_port
http_access deny all
cache deny all
cache_mem 0
access_log stdio:{PEERS}/squid.log
cache_log /dev/null
hosts_file /etc/hosts
dns_nameservers 127.0.0.1
visible_hostname localhost
pid_filename none
pinger_enable off
""",
}


class Row(NamedTuple):
    title: str
    route: str
    launcher: str = ""
    peer: str = ""
    peer_port: int = 0


ROWS = {
    "direct": Row("direct", "direct"),
    "connect": Row("cordon, CONNECT", "tunnel", launcher=CORDON),
    "transparent": Row("cordon, transparent", "direct", launcher=CORDON),
    "tinyproxy": Row("tinyproxy", "tunnel", "", f"tinyproxy -d -c {PEERS}/tinyproxy.conf", TINYPROXY_PORT),
    "squid": Row("squid", "tunnel", "", f"squid -N -f {PEERS}/squid.conf", SQUID_PORT),
}

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, action: str) -> None:
    if result != 0:
        sys.exit(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    checked(libc.mount(source.encode(), target.encode(), kind.encode(), flags, options.encode()),
            f"mount {target}")


def unshare() -> None:
    """The next child is the first process of the new PID namespace."""
    uid, gid = os.geteuid(), os.getegid()
    kinds = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWPID | (CLONE_NEWUSER if uid else 0)
    checked(libc.unshare(kinds), "make namespaces")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")


def furnish_namespaces() -> None:
    mount("none", "/", flags=MS_REC | MS_PRIVATE)
    mount("proc", "/proc", "proc")
    mount("tmpfs", "/dev/shm", "tmpfs")  # for squid's segments
    mount("tmpfs", "/run", "tmpfs", options="mode=755")  # hides the machine's name service daemons
    for name, text in (("hosts", f"127.0.0.1 localhost {HOST}\n"),
                       ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"),
                       ("resolv.conf", "nameserver 127.0.0.1\n")):
        stand_in, real = Path("/run", name), Path("/etc", name).resolve()
        stand_in.write_text(text)
        if real.is_relative_to("/run"):
            real.parent.mkdir(parents=True, exist_ok=True)
            real.touch()
        mount(str(stand_in), str(real), flags=MS_BIND)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # No TIME_WAIT, so that no row runs out of ports or inherits another's sockets.
    Path("/proc/sys/net/ipv4/tcp_max_tw_buckets").write_text("0")
    PEERS.mkdir()
    for name, text in PEER_FILES.items():
        (PEERS / name).write_text(text)
    if os.geteuid() == 0:
        os.chown(PEERS, ORDINARY_ID, ORDINARY_ID)


def start_server(command: str, port: int) -> None:
    """Returns once it listens. It ends with the PID namespace."""
    other = ORDINARY_ID if os.geteuid() == 0 else None
    server = subprocess.Popen(command.split(), env={"PATH": PATH}, user=other, group=other,
                              extra_groups=[] if other else None, stdin=subprocess.DEVNULL,
                              start_new_session=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as caller:
            if caller.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    sys.exit(f"{command} did not start")


def start_client(row: Row, mode: str, *more: str) -> subprocess.Popen[str]:
    """From now on, the client has PATIENCE_SECONDS to finish."""
    def give_up(*_: object) -> None:
        sys.exit(f"{row.title}: the client did not finish in {PATIENCE_SECONDS} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    environment = {"PATH": PATH, "HOME": str(Path.cwd().with_name("home"))}
    if row.peer:
        environment["https_proxy"] = f"http://127.0.0.1:{row.peer_port}"
    return subprocess.Popen([*row.launcher.split(), "./load", mode, row.route, HOST, str(PORT), *more],
                            env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                            bufsize=1, start_new_session=True)


def finish_client(row: Row, client: subprocess.Popen[str]) -> str:
    output, _ = client.communicate()
    signal.alarm(0)
    if client.returncode != 0:
        sys.exit(f"{row.title}: the client failed with status {client.returncode}")
    return output


def cell(samples: tuple[float, ...], direct: float) -> str:
    """Not the median: a round is fast or slow by where the scheduler puts it, and that would jump."""
    mean = statistics.mean(samples)
    spread = statistics.stdev(samples) / mean
    return f"{mean:>11,.0f}{f'({spread:.0%})':>7}{mean / direct:>5.2f}x"


def print_speeds(rows: list[Row]) -> None:
    samples: dict[Row, list[list[float]]] = {row: [] for row in rows}
    for _ in range(ROUNDS):
        for row in rows:
            down, up, rate = map(float, finish_client(row, start_client(row, "measure")).split())
            samples[row].append([down / 2**20, up / 2**20, rate])
    columns = {row: list(zip(*samples[row])) for row in rows}
    direct = [statistics.mean(column) for column in columns[ROWS["direct"]]]
    titles = ("download, MiB/s", "upload, MiB/s", "connections/s")
    print(f"{'route':<20}" + "".join(f"{title:>24}" for title in titles))
    for row in rows:
        print(f"{row.title:<20}" + "".join(map(cell, columns[row], direct)))


def status_of(pid: int | str) -> dict[str, list[str]]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: values for name, *values in map(str.split, lines)}


def find_proxy(supervisor: int) -> str:
    """Of the supervisor's children, the one in our PID namespace with a filter that we do not have."""
    ours = status_of("self")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            status = status_of(pid)
        except (FileNotFoundError, ProcessLookupError):
            continue
        if (status["PPid:"] == [str(supervisor)] and status["NSpid:"] == [pid]
                and status["Seccomp_filters:"] != ours["Seccomp_filters:"]):
            return pid
    sys.exit("cannot find cordon's proxy")


def memory_in_waves(row: Row) -> list[int]:
    """The proxy's anonymous memory in KiB: at first, then during and after each wave."""
    client = start_client(row, "hold", str(HELD))
    assert client.stdin and client.stdout
    sizes: list[int] = []
    for state in ["closed"] + WAVES * ["open", "closed"]:
        if sizes:
            client.stdin.write("\n")
        if client.stdout.readline().strip() != state:
            sys.exit(f"{row.title}: the client failed to hold {HELD:,} connections")
        if sizes and state == "closed":
            time.sleep(SETTLING_SECONDS)
        sizes.append(int(status_of(find_proxy(client.pid))["RssAnon:"][0]))
    finish_client(row, client)
    return sizes


def print_memory(rows: list[Row]) -> None:
    print(f"\nThe proxy's anonymous memory in KiB, over {WAVES} waves of {HELD:,} connections in one task")
    print(f"{'route':<20}" + "".join(f"{title:>8}" for title in ["before"] + WAVES * ["open", "after"]))
    for row in rows:
        print(f"{row.title:<20}" + "".join(f"{size:>8,}" for size in memory_in_waves(row)))


def benchmark(workspace: Path, rows: list[Row]) -> None:
    """The first process of the PID namespace: when it ends, the kernel ends all the others."""
    checked(libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0), "tie the benchmark to its parent")
    furnish_namespaces()
    os.chdir(workspace)
    start_server(f"./load serve {PORT}", PORT)
    for row in rows:
        if row.peer:
            start_server(row.peer, row.peer_port)
    print(f"Means of {ROUNDS} rounds (their standard deviation) and ratios to direct, "
          f"on Linux {os.uname().release} with {os.cpu_count()} cores", flush=True)
    print_speeds(rows)
    if tasks := [row for row in rows if row.launcher]:
        print_memory(tasks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("load", type=Path, help="the program built from load.c")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="only these, beside direct")
    arguments = parser.parse_args()
    rows = [row for name, row in ROWS.items() if name == "direct" or name in arguments.rows]
    programs = [str(arguments.cordon.absolute()), str(arguments.load.absolute())]
    for program in programs + [row.peer.split()[0] for row in rows if row.peer]:
        if not shutil.which(program, path=PATH):
            sys.exit(f"cannot find the program {program}")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(DESCRIPTORS, most), most))
    os.umask(0o022)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    unshare()
    # Not /tmp, which may be in memory: cordon's audit log is written as it is in real use.
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="cordon-bench-") as name:
        scratch = Path(name)
        for folder in ("home", "workspace"):
            (scratch / folder).mkdir()
        copy_programs(arguments.cordon, scratch)
        Path(shutil.copy(arguments.load, scratch / "workspace/load")).chmod(0o755)
        first = multiprocessing.get_context("fork").Process(target=benchmark,
                                                            args=(scratch / "workspace", rows))
        first.start()
        try:
            first.join()
        finally:
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)
            first.kill()
            first.join()
    sys.exit(first.exitcode)


if __name__ == "__main__":
    main()
