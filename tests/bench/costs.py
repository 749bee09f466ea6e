"""Times what must stay level as it grows: each row sets the costly case beside its yardstick."""

import json
import os
import socket
import statistics
import subprocess
import sys
import threading
import time

from timing import Bench, each_caller

ROUNDS = 5
BATCH_LINES = 100_000
LOG_LINES = 1_000_000
CONNECTIONS = 20_000
GROUP = 1_000
SAVED_TASKS = 3_000
SAVED_GROUP = 100
CLIENT = """
import socket, sys, time
port, groups, group = map(int, sys.argv[1:])
address = socket.gethostbyname("server.test"), port
for _ in range(groups):
    began = time.perf_counter()
    for _ in range(group):
        with socket.socket() as connection:
            connection.connect(address)
            connection.sendall(b"ping\\n")
            assert connection.recv(8)
    print(1000 * (time.perf_counter() - began))
"""


def show(bench: Bench, what: str, ours: float, yardstick: float) -> None:
    print(f"{bench.caller:<10}{what:<60}{ours:>7.0f} ms{yardstick:>7.0f} ms{ours / yardstick:>7.2f}x",
          flush=True)


def check_batch(bench: Bench, cordon: str, lines: int) -> float:
    """The last line is refused, so all are checked and none runs."""
    file = bench.folder / "tasks.jsonl"
    file.write_text("".join(json.dumps({"command": f"echo {number}"}) + "\n" for number in range(1, lines))
                    + '{"command": "true", "unknown": 1}\n')
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        errors = bench.start([cordon, "batch", str(file)], subprocess.PIPE).communicate()[1]
        times.append(1000 * (time.perf_counter() - began))
        if f":{lines}: unknown" not in errors:
            sys.exit(f"the batch was not refused at its last line:\n{errors}")
    return statistics.median(times)


def time_batch(bench: Bench, cordon: str) -> None:
    show(bench, f"checking {BATCH_LINES:,} batch lines; ten times a tenth of them",
         check_batch(bench, cordon, BATCH_LINES), 10 * check_batch(bench, cordon, BATCH_LINES // 10))


def time_logs(bench: Bench, cordon: str) -> None:
    bench.run([cordon, "run", "-d", "--name", "lines", "--in-place", "seq", str(LOG_LINES)])
    bench.run([cordon, "wait", "lines"])
    show(bench, f"logs -t of {LOG_LINES:,} lines; logs with a prefix from sed", *bench.medians(
        [f"sh -c '{cordon} logs -t lines | cat'",
         f"sh -c '{cordon} logs lines | sed s/^/2000-01-01T00:00:00.000Z_/ | cat'"], ROUNDS, 1))


def time_input(bench: Bench, cordon: str) -> None:
    show(bench, "1 GiB of piped input; the same through cat", *bench.medians(
        [f"sh -c 'dd if=/dev/zero bs=1M count=1K | {relay} dd bs=1M of=/dev/null'"
         for relay in (f"{cordon} run --in-place", "cat |")], ROUNDS, 1))


def answer(listener: socket.socket) -> None:
    """The client closes first, so that it is the task's side that has to remember the connection."""
    for _ in range(CONNECTIONS):
        with listener.accept()[0] as connection:
            while data := connection.recv(8):
                connection.sendall(data)


def time_connections(bench: Bench, cordon: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=answer, args=[listener], daemon=True).start()
        times = [float(line) for line in bench.run([
            cordon, "run", "--in-place", "--allow", f"server.test:{port}", "--add-host",
            "server.test:127.0.0.1", "/usr/bin/python3", "-c", CLIENT,
            str(port), str(CONNECTIONS // GROUP), str(GROUP)]).split()]
    show(bench, f"the slowest {GROUP:,} of {CONNECTIONS:,} connections in a row; the first",
         max(times), times[0])


def time_saved_tasks(bench: Bench, cordon: str) -> None:
    """By the mean, so that the few tasks count which merge packs for the others."""
    bench.fill(bench.checkout, 100)
    bench.commit(bench.checkout)
    times = []
    for number in range(SAVED_TASKS):
        began = time.perf_counter()
        bench.run([cordon, "run", "--rm", "sh", "-c", f"echo {number} >work"])
        times.append(1000 * (time.perf_counter() - began))
    show(bench, f"a task among the last {SAVED_GROUP} of {SAVED_TASKS:,} saved; among the first",
         statistics.mean(times[-SAVED_GROUP:]), statistics.mean(times[:SAVED_GROUP]))


def main() -> None:
    if sys.argv[2:] != ["inside"]:
        own_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        sys.exit(subprocess.run(["unshare", "--net", *own_user, sys.executable, "-B", *sys.argv, "inside"],
                                check=False).returncode)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print(f"{'Level costs':<70}{'case':>10}{'yardstick':>10}{'ratio':>8}")
    for bench, cordon in each_caller(sys.argv[1]):
        for measure in (time_batch, time_logs, time_input, time_connections, time_saved_tasks):
            measure(bench, cordon)


if __name__ == "__main__":
    main()
