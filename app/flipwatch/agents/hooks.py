"""What an agent's hook tells the supervisor, and the shims that relay it."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar
from zlib import crc32

from msgspec import Struct

from flipwatch.model.events import CallKind
from flipwatch.model.usage import Usage


class Counts(Protocol):
    def classes(self) -> Usage: ...


OwnCounts = TypeVar("OwnCounts", bound=Counts, covariant=True)


class HookMessage(Struct, Generic[OwnCounts], frozen=True):
    event: Literal["hello", "before", "after", "tool"]
    """`before` and `after` a model call, or around a tool."""
    session: str
    """The main session, even for a subagent's call."""
    subagent: str = ""
    cwd: str = ""
    model: str = ""
    provider: str = ""
    tier: str = ""
    kind: CallKind = "main"
    id: str = ""
    """The id that the call has in the log, where the hook knows it."""
    usage: OwnCounts | None = None
    """In the agent's own shape."""
    tool: str = ""
    """A tool that is about to run with `input`, and that can be denied."""
    input: object = None
    ends_reply: bool = False
    """A tool runs, so the reply is all but in. For an agent whose `after` waits for the tools."""
    listens: bool = False
    """What is said in the answer will be put before the model."""


class Answer(Struct, frozen=True, omit_defaults=True):
    """With none of these, the agent goes on. A call is held by giving no answer yet."""

    stop: str = ""
    say: str = ""
    deny: str = ""


SHIMS, STEERING_FLAG = "shims", "steering"
"""A folder in the run's scratch, and a file in it that exists while tools' hooks have work."""


def write_shims(folder: Path, socket: Path) -> None:
    """Each run has its own copies, with its socket written into them."""
    plugin = {"name": f"flipwatch-{crc32(bytes(socket)):08x}", "description": "Holds your limits"}
    contents = {
        "claude-code/.claude-plugin/plugin.json": json.dumps(plugin),
        "claude-code/hooks/hooks.json": json.dumps({"modules": ["./claude-code.js"]}),
        "dsh.json": json.dumps([{"insert": [{"id": "flipwatch", "name": str(folder / "dsh.mjs")}]}]),
    }
    for shim in files(__package__).joinpath("shims").iterdir():
        if shim.is_file():
            name = f"claude-code/hooks/{shim.name}" if shim.name == "claude-code.js" else shim.name
            contents[name] = shim.read_text("utf-8").replace('"@SOCKET@"', json.dumps(str(socket)))
    for name, text in contents.items():
        (folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
