"""An HTTPS front for an S3 store that throttles and drops calls, and a proxy in front of that."""

import contextlib
import http.client
import http.server
import itertools
import select
import socket
import ssl
import threading
from collections import Counter


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class Front(Handler):
    """Throttles every 7th request, and breaks off its answer to every 11th."""

    def do_GET(self):
        number = next(self.server.numbers)
        if number % 7 == 0:
            self.server.counts["throttled"] += 1
            body = b"<Error><Code>SlowDown</Code><Message>Slow down.</Message></Error>"
            return self.answer(503, [("Content-Length", len(body))], body)
        with contextlib.closing(http.client.HTTPConnection(*self.server.store)) as store:
            store.request(self.command, self.path, headers=dict(self.headers))
            response = store.getresponse()
            body = response.read()
        headers = [each for each in response.getheaders() if each[0] != "Transfer-Encoding"]
        if not response.getheader("Content-Length"):
            headers.append(("Content-Length", len(body)))
        if number % 11 == 0 and body:
            self.server.counts["dropped"] += 1
            body, self.close_connection = body[: len(body) // 2], True
        self.answer(response.status, headers, body)

    do_HEAD = do_GET

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class Proxy(Handler):
    """Tunnels to the front, whatever it is asked for."""

    def do_CONNECT(self):
        self.server.counts[self.path] += 1
        self.close_connection = True
        with socket.create_connection(self.server.front) as front, contextlib.suppress(OSError):
            front.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.send_response_only(200)
            self.end_headers()
            other = {front: self.connection, self.connection: front}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@contextlib.contextmanager
def serving(handler, secrets=None, **attributes):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes, counts=Counter(), numbers=itertools.count(1))
        if secrets:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(secrets / "server.pem", secrets / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
