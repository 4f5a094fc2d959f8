"""A relay on loopback in front of one server, which loses or holds back what it is told to."""

from __future__ import annotations

import contextlib
import socket
import threading
from collections.abc import Callable

from servers import HOST, free_port

# Gets bytes on their way, and returns whether they go on. If not, the connection is cut.
Gate = Callable[[bytes], bool]


class Proxy:
    def __init__(self, server_port: int = 0) -> None:
        self.server_port = server_port
        self.port = free_port()
        self.on_request: Gate = bool
        self.on_reply: Gate = bool
        self._listener = socket.create_server((HOST, self.port))
        self._ends: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_all(self) -> None:
        for end in list(self._ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Proxy:
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut_all()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with (
            near,
            contextlib.suppress(OSError),
            socket.create_connection((HOST, self.server_port)) as far,
        ):
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._ends |= {near, far}
            back = threading.Thread(
                target=_relay, args=[far, near, lambda data: self.on_reply(data)], daemon=True
            )
            back.start()
            _relay(near, far, lambda data: self.on_request(data))
            back.join()
            self._ends -= {near, far}


def _relay(source: socket.socket, sink: socket.socket, gate: Gate) -> None:
    with contextlib.suppress(OSError):
        while (data := source.recv(1 << 16)) and gate(data):
            sink.sendall(data)
    for end in source, sink:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
