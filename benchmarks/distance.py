"""Puts a loopback server a few milliseconds away: a proxy process that delays its bytes."""

import queue
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def away(url, round_trip):
    """The URL of the same server, with `round_trip` seconds added to each exchange."""
    port = urlsplit(url).port
    command = [sys.executable, __file__, str(port), str(round_trip / 2)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            yield url.replace(f":{port}", f":{int(proxy.stdout.readline())}")
        finally:
            proxy.kill()


def _receive(source, in_flight, delay):
    with suppress(OSError):
        while data := source.recv(65536):
            in_flight.put((time.monotonic() + delay, data))
    in_flight.put((0, b""))


def _deliver(in_flight, sink):
    """Bytes are late but not slow: what was sent together arrives together, as on a real link."""
    with suppress(OSError):
        for due, data in iter(in_flight.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _serve(target, delay):
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    print(listener.getsockname()[1], flush=True)
    while True:
        ends = listener.accept()[0], socket.create_connection(("127.0.0.1", target))
        for source, sink in (ends, ends[::-1]):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_flight = queue.SimpleQueue()
            threading.Thread(target=_receive, args=(source, in_flight, delay), daemon=True).start()
            threading.Thread(target=_deliver, args=(in_flight, sink), daemon=True).start()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]))
