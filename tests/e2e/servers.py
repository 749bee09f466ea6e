"""Real servers for the tests, each in a thread."""

import contextlib
import http.server
import socket
import threading

import isolation


class NameServer:
    """Answers A queries from `addresses`, and notes every name that it is asked for."""

    def __init__(self):
        self.addresses, self.asked = {}, []
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((isolation.NAME_SERVER, 53))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            query, client = self.socket.recvfrom(4096)
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
                at += 1 + query[at]
            name = ".".join(labels)
            self.asked.append(name)
            found = self.addresses.get(name, []) if query[at + 1:at + 3] == b"\0\1" else []
            code = 0x80 if name in self.addresses else 0x83
            header = query[:2] + bytes([0x81, code, 0, 1, 0, len(found), 0, 0, 0, 0])
            records = [b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(one) for one in found]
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
        reply = self.server.pages.get(self.path, body or b"hello\n")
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


def was_visited(listener):
    listener.setblocking(False)
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
