"""The line to a container's first process. The SDK's own readers have no deadline."""

import contextlib
import socket
import struct

from docker import APIClient

from sandbox.backends.channel import Channel

_HEADER = struct.Struct(">BxxxL")
_STDOUT = 1
_GOODBYE_SECONDS = 2


class Attachment(Channel):
    def __init__(self, api: APIClient, container: str) -> None:
        super().__init__()
        self._stream = api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        # The SDK gives a file around the socket, except over TLS.
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        self._frames = bytearray()

    def write(self, data: bytes, seconds: float) -> None:
        self._socket.settimeout(seconds)
        self._socket.sendall(data)

    def read(self, seconds: float) -> tuple[bytes, bytes] | None:
        self._socket.settimeout(seconds)
        received = self._socket.recv(65536)
        if not received:
            return None
        self._frames += received
        out, errors = bytearray(), bytearray()
        while len(self._frames) >= _HEADER.size:
            stream, size = _HEADER.unpack_from(self._frames)
            end = _HEADER.size + size
            if len(self._frames) < end:
                break
            (out if stream == _STDOUT else errors).extend(self._frames[_HEADER.size : end])
            del self._frames[:end]
        return bytes(out), bytes(errors)

    def hang_up(self) -> None:
        """The harness ends at an empty line, which costs the engine less than killing it."""
        with contextlib.suppress(OSError):
            self.write(b"\n", _GOODBYE_SECONDS)
            self.read(_GOODBYE_SECONDS)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            # The response goes first, or it would later try to flush a file that is closed.
            getattr(self._stream, "_response", self._stream).close()
            self._socket.close()
