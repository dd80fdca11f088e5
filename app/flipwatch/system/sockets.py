"""Ask a local socket who is at its other end."""

import socket
import sys

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS


def peer_pid(connection: socket.socket) -> int:
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int.from_bytes(credentials[:4], sys.byteorder)
    return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
