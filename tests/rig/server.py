"""Serves the scripted model, and holds the rig's network namespace open until its owner ends."""

import fcntl
import json
import os
import re
import select
import socket
import struct
import sys
import threading
import time
import uuid
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import ledger
from .agents import AGENTS, Agent
from .model import Model
from .project import Project
from .scenarios import SCENARIOS, Scenario
from .script import Action, Answer, ToolCall
from .setups import PORT

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
FROM_FLIPWATCH = re.compile("Note from flipwatch|through flipwatch|flipwatch refused")
API_ERROR = json.dumps({"type": "error", "error": {"type": "api_error", "message": "A scripted fault."}})


class ModelServer(ThreadingHTTPServer):
    def __init__(self, agent: Agent, scenario: Scenario, folder: Path, delay: float) -> None:
        super().__init__(("127.0.0.1", PORT), Handler)
        self.agent, self.delay, self.ledger = agent, delay, folder / "ledger.jsonl"
        self.project = Project(folder / "project", agent.has_shell)
        self.model = Model(agent, scenario, self.project)
        self.lock = threading.Lock()

    def spell(self, action: Action) -> ToolCall:
        if self.agent.absolute_paths and hasattr(action, "path"):
            action = replace(action, path=str(self.project.root / action.path))
        return ToolCall(*self.agent.tools[type(action)](action))


class Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        server, protocol = self.server, self.server.agent.protocol
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.partition("?")[0].endswith(protocol.ROUTE):
            self.send_error(404)
            return
        request = protocol.parse(self.path, self.headers, json.loads(body))
        with server.lock:
            kind, reply, usage = server.model.respond(request)
        if reply.status == 200:
            answer = Answer(uuid.uuid4().hex[:24], reply.text, list(map(server.spell, reply.actions)), usage)
            delivered = self.send(200, protocol.render(request, answer), request.stream)
        else:
            self.send(reply.status, [API_ERROR], stream=False)
            delivered = False
        actions = [type(action).__name__.lower() for action in reply.actions]
        heard = FROM_FLIPWATCH.findall(body.decode())
        call = ledger.Call(kind, request.turns, "\n".join(request.opening), actions, usage, delivered, heard)
        with server.lock:
            ledger.append(server.ledger, call)

    def send(self, status: int, parts: list[str], stream: bool) -> bool:
        """Spread the parts over the delay. True if the agent was still there for the last one."""
        try:
            self.send_response(status)
            self.send_header("content-type", "text/event-stream" if stream else "application/json")
            self.send_header("request-id", f"req_{uuid.uuid4().hex}")
            self.end_headers()
            for part in parts:
                time.sleep(self.server.delay / len(parts))
                if self.hung_up():
                    return False
                self.wfile.write(part.encode())
        except OSError:
            return False
        return True

    def hung_up(self) -> bool:
        """The first write to a closed connection succeeds, so ask before writing."""
        readable = select.select([self.connection], [], [], 0)[0]
        return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)


def serve(agent: str, scenario: str, folder: str, delay: str, owner: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The rig's network has more than loopback.")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    owner_ended = os.pidfd_open(int(owner))
    server = ModelServer(AGENTS[agent], SCENARIOS[scenario], Path(folder), float(delay))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(os.getpid(), flush=True)
    select.select([owner_ended], [], [])


if __name__ == "__main__":
    serve(*sys.argv[1:])
