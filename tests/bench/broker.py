"""Measures what a brokered secret adds to a launch and to a request.

It runs in a network namespace of its own, against a server on that loopback.
"""

import fcntl
import http.server
import os
import shutil
import socket
import ssl
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from timing import ORDINARY_ID, Bench, copy_programs

ROUNDS, REQUESTS, MEBIBYTES = 9, 200, 256
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PORT = 8443
URL = f"https://bench.test:{PORT}"
POLICY = f"""
add-host = bench.test:127.0.0.1
allow = bench.test:{PORT}
quiet = true
[secret TOKEN]
host = bench.test:{PORT}
"""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        pieces = [os.urandom(1 << 20)] * MEBIBYTES if self.path == "/large" else [b"hello\n"]
        self.send_response(200)
        self.send_header("Content-Length", str(sum(map(len, pieces))))
        self.end_headers()
        self.wfile.writelines(pieces)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def serve(bench: Bench) -> None:
    """Its certificate goes behind the system's, as the broker has to read all of those."""
    bench.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", "/CN=bench", "-addext", "subjectAltName=DNS:bench.test", "-keyout", "../key",
               "-out", "../own.pem"])
    bench.run(["sh", "-c", "cat /etc/ssl/certs/ca-certificates.crt ../own.pem >../all.pem"])
    bench.environment.update(SSL_CERT_FILE=str(bench.folder / "all.pem"), TOKEN=os.urandom(20).hex())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(bench.folder / "own.pem", bench.folder / "key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def request_times(bench: Bench, run: list[str], arguments: str) -> list[float]:
    """Of each request of one curl, in milliseconds. It reads one authority, so that this takes no time."""
    bench.run([*run, "sh", "-c", "cat /run/cordon/certificates/broker.pem own.pem >/tmp/ca; curl -fsS "
               "--cacert /tmp/ca -H \"x-api-key: $TOKEN\" -w '%{stderr}%{time_total}\\n' "
               f"{arguments} 2>times >/dev/null"])
    return [1000 * float(line) for line in (bench.checkout / "times").read_text().split()]


def measure(bench: Bench, cordon: Path) -> None:
    (bench.folder / "policy").write_text(POLICY)
    shutil.copy(bench.folder / "own.pem", bench.checkout)
    plain = [str(cordon), "run", "--in-place", "--policy", "../policy"]
    runs = [plain, [*plain, "--secret", "TOKEN"]]
    rows = {"a launch": bench.medians([" ".join([*run, "true"]) for run in runs])}
    for title, arguments in {
        "a task's first request": f"{URL}/",
        "a request on an open connection": f"'{URL}/[1-{REQUESTS}]'",
        "a request on a new connection": f"-H 'Connection: close' '{URL}/[1-{REQUESTS}]'",
        f"a download of {MEBIBYTES} MiB": f"{URL}/large",
    }.items():
        rounds = [[statistics.median(request_times(bench, run, arguments)) for run in runs]
                  for _ in range(ROUNDS)]
        rows[title] = [statistics.median(times) for times in zip(*rounds)]
    print(f"{'medians, in ms':<34}{'proxy alone':>12}{'brokered':>12}{'added':>10}")
    for title, (alone, brokered) in rows.items():
        print(f"{title:<34}{alone:>12.2f}{brokered:>12.2f}{brokered - alone:>10.2f}")


def main() -> None:
    if len(sys.argv) == 2:
        own_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
        sys.exit(subprocess.run(["unshare", "--net", *own_user, sys.executable, "-B", *sys.argv, "inside"],
                                check=False).returncode)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="cordon-bench-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        cordon = copy_programs(sys.argv[1], scratch)
        bench = Bench(scratch / "user", os.geteuid() or ORDINARY_ID)
        serve(bench)
        measure(bench, cordon)


if __name__ == "__main__":
    main()
