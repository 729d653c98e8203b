"""A client of the control protocol, which knows only what docs/control-protocol.md says."""

import json
import socket
import struct

STATUS, STOP, PAUSE, RESUME, SELECT, SNAPSHOT = range(1, 7)
HEADER = struct.Struct("<4I")


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(60)
        self.replies = self.socket.makefile("rb")

    def call(self, command, **request):
        data = json.dumps(request).encode()
        try:
            self.socket.sendall(HEADER.pack(1, command, 0, len(data)) + data)
        except BrokenPipeError:
            pass  # The reply says why.
        return self.receive()

    def receive(self):
        version, command, result, length = HEADER.unpack(self.replies.read(HEADER.size))
        return result, json.loads(self.replies.read(length))
