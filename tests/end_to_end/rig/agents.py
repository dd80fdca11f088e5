"""The real agents that the rig runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from . import setups, tools
from .protocols import chat, gemini, messages, responses
from .script import Kind, Shell

TASK = "{task}"


@dataclass(frozen=True)
class Agent:
    command: str  # headless; one with no place for the task reads its prompts from stdin
    protocol: ModuleType
    tools: tools.Tools
    setup: Callable[[Path, Path, bool], setups.Setup]
    unrecorded: tuple[Kind, ...] = ("side",)  # calls that its log leaves out
    absolute_paths: bool = False  # whether its tools ask for them

    @property
    def has_shell(self) -> bool:
        return Shell in self.tools


AGENTS = {
    "claude": Agent(
        f"claude --output-format stream-json --verbose -p {TASK}",
        messages,
        tools.CLAUDE,
        setups.claude,
        absolute_paths=True,
    ),
    "codex": Agent(f"codex exec --json {TASK}", responses, tools.CODEX, setups.codex),
    "gemini": Agent(
        f"gemini --yolo -o stream-json -p {TASK}", gemini, tools.GEMINI, setups.gemini, ("side", "compaction")
    ),
    "dsh": Agent(f"dsh --profile headless --json {TASK}", messages, tools.DSH, setups.dsh),
    "opencode": Agent(
        f"opencode run --format json {TASK}", chat, tools.OPENCODE, setups.opencode, absolute_paths=True
    ),
    "pi": Agent(f"pi --mode json -p {TASK}", chat, tools.PI, setups.pi),
    "aider": Agent(
        "aider --yes-always --no-pretty --no-fancy-input --no-stream"
        " src/cache.py src/api.py src/models.py src/util.py",
        chat,
        tools.AIDER,
        setups.aider,
    ),
}
