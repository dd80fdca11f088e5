"""A command hook that relays its input to the supervisor: python -S -I relay.py AGENT.

It starts twice for each model call, so it imports only what is built in. Before a call the agent ignores
what it prints, so the only way to stop one is never to exit.
"""

import _socket
import sys
import time

SOCKET = "@SOCKET@"
_UNTIL_KILLED_SECONDS = 60


def relay(agent: str, message: bytes) -> None:
    link = _socket.socket(_socket.AF_UNIX)
    try:
        link.connect(SOCKET)
        link.sendall(
            b"POST /%b HTTP/1.1\r\ncontent-length: %d\r\n\r\n%b" % (agent.encode(), len(message), message)
        )
        if reply := b"".join(iter(lambda: link.recv(1 << 16), b"")):
            sys.stdout.buffer.write(reply.partition(b"\r\n\r\n")[2])
            return
    except FileNotFoundError:  # a run that ends removes its socket
        return
    except OSError:
        pass
    time.sleep(_UNTIL_KILLED_SECONDS)


if __name__ == "__main__":
    relay(sys.argv[1], sys.stdin.buffer.read())
