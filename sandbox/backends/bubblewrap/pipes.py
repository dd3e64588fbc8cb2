"""The line to a harness that is a child process."""

import selectors
import socket

from sandbox.backends.channel import Channel


class Pipes(Channel):
    def __init__(self) -> None:
        super().__init__()
        # Sockets and not pipes: they take a timeout, and cannot be opened again through /proc.
        self._line, self.far_line = socket.socketpair()
        self._errors, self.far_errors = socket.socketpair()
        self._open = selectors.DefaultSelector()
        for end in (self._line, self._errors):
            self._open.register(end, selectors.EVENT_READ, end)

    def write(self, data: bytes, seconds: float) -> None:
        self._line.settimeout(seconds)
        self._line.sendall(data)

    def read(self, seconds: float) -> tuple[bytes, bytes] | None:
        if not self._open.get_map():
            return None
        pieces = {key.data: self._receive_from(key.data) for key, _ in self._open.select(seconds)}
        return pieces.get(self._line, b""), pieces.get(self._errors, b"")

    def _receive_from(self, end: socket.socket) -> bytes:
        try:
            piece = end.recv(65536)
        except ConnectionResetError:  # It ended without reading its input; the other stream says why.
            piece = b""
        if not piece:
            self._open.unregister(end)
        return piece

    def hang_up(self) -> None:
        self._line.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        for end in (self._open, self._line, self._errors, self.far_line, self.far_errors):
            end.close()
