"""Real servers for the tests, each in a thread."""

import contextlib
import http.server
import socket
import ssl
import threading

import isolation


class NameServer:
    """Answers A and AAAA queries from `addresses`, but none under silent.test. Notes all names."""

    def __init__(self):
        self.addresses, self.asked = {}, []
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((isolation.NAME_SERVER, 53))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            query, client = self.socket.recvfrom(4096)
            labels, at = [], 12
            if len(query) <= at:
                continue
            while query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
                at += 1 + query[at]
            name = ".".join(labels)
            self.asked.append(name)
            if name.endswith(".silent.test"):
                continue
            kind = query[at + 1:at + 3]
            family = {b"\0\1": socket.AF_INET, b"\0\x1c": socket.AF_INET6}.get(kind)
            found = [socket.inet_pton(family, one) for one in self.addresses.get(name, [])
                     if family == (socket.AF_INET6 if ":" in one else socket.AF_INET)]
            code = 0x80 if name in self.addresses else 0x83
            header = query[:2] + bytes([0x81, code, 0, 1, 0, len(found), 0, 0, 0, 0])
            records = [b"\xc0\x0c" + kind + b"\0\1\0\0\0\0\0" + bytes([len(one)]) + one for one in found]
            self.socket.sendto(header + query[12:at + 5] + b"".join(records), client)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def do_GET(self):
        body = self.read_body()
        self.server.requests.append((self.command, self.path, self.headers))
        reply = self.server.pages.get(self.path.partition("?")[0], body or b"hello\n")
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_server(listener, tls=None):
    """Serves `pages`, echoes a body, or says hello; `requests` has what arrived."""
    server = http.server.ThreadingHTTPServer(listener.getsockname(), Handler, False)
    server.handle_error = lambda *_: None
    server.socket.close()
    listener.listen(512)
    server.socket = tls.wrap_socket(listener, server_side=True) if tls else listener
    server.requests, server.pages, server.port = [], {}, server.server_address[1]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.socket.close()


@contextlib.contextmanager
def stream_server(listener, serve):
    """Calls `serve` with each connection, in a thread of its own. Yields the port."""
    def attend(connection):
        with connection, contextlib.suppress(OSError):
            serve(connection)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=attend, args=(listener.accept()[0],), daemon=True).start()

    listener.listen(4096)
    acceptor = threading.Thread(target=accept, daemon=True)
    acceptor.start()
    try:
        yield listener.getsockname()[1]
    finally:
        listener.shutdown(socket.SHUT_RDWR)
        acceptor.join()
        listener.close()


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def make_certificate(user, *names):
    """Leaves a self-signed `certificate` in the repository. Returns a server's context for it."""
    user.sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            f"-addext subjectAltName=DNS:{',DNS:'.join(names)} -keyout ~/key -out certificate")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(user.repo / "certificate", user.home / "key")
    return tls


def was_visited(listener):
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
