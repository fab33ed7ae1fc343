"""A loopback HTTP server that logs its requests and can be told to fail."""

import dataclasses
import http.server
import re
import threading
import time


@dataclasses.dataclass
class Fault:
    """`action` is a status, an answer, or drop, cut (half the body), stall, trickle or corrupt."""

    pattern: str  # Sought in 'METHOD /path?query'.
    action: int | tuple | str
    times: int = 1
    after: int = 0  # Matching requests to let through first.


@dataclasses.dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes


class Server:
    """Subclasses define `answer(request) -> (status, headers, body)`."""

    def __init__(self):
        self.log, self.faults, self.delay, self.sent = [], [], 0, 0
        self._lock = threading.Lock()
        outer = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                outer._serve(self)

            do_HEAD = do_POST = do_PUT = do_DELETE = do_PATCH = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        class Quiet(http.server.ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, request, address):
                import sys

                if not isinstance(sys.exception(), OSError):  # Clients get killed in these tests.
                    super().handle_error(request, address)

        self._http = Quiet(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, *fault, **options):
        self.faults.append(Fault(*fault, **options))

    def requests(self, pattern):
        return [line for line in self.log if re.search(pattern, line)]

    def _fault(self, line):
        with self._lock:
            for fault in self.faults:
                if fault.times and re.search(fault.pattern, line):
                    fault.after -= 1
                    if fault.after < 0:
                        fault.times -= 1
                        return fault.action
        return None

    def _serve(self, handler):
        size = int(handler.headers.get("Content-Length", 0))
        request = Request(handler.command, handler.path, handler.headers, handler.rfile.read(size))
        self.log.append(line := f"{request.method} {request.path}")
        action = self._fault(line)
        time.sleep(3 if action == "stall" else self.delay)
        if action == "drop" or len(request.body) < size:
            handler.close_connection = True
            return
        if action == "corrupt":
            middle = size // 2
            if request.body.startswith(b"--"):  # The service would refuse a part with bad headers.
                middle = max(
                    middle,
                    request.body.find(b"\n\n", middle) + 2,
                    request.body.find(b"\r\n\r\n", middle) + 4,
                )
            request.body = request.body[:middle] + b"~~~~" + request.body[middle + 4 :]
        if request.method == "CONNECT":
            self.tunnel(handler)
            return
        if isinstance(action, tuple):
            status, headers, body = action
        elif isinstance(action, int):
            status, headers, body = action, {"Retry-After": "0"}, b'{"error": {"message": "no"}}'
        else:
            status, headers, body = self.answer(request)
        handler.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            handler.send_header(name, str(value))
        handler.end_headers()
        if action == "cut":
            body, handler.close_connection = body[: len(body) // 2], True
        if action == "trickle":
            for byte in body:
                handler.wfile.write(bytes([byte]))
                time.sleep(0.1)
        elif request.method != "HEAD":
            handler.wfile.write(body)
            self.sent += len(body)
