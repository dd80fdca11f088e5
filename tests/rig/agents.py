"""The real agents that the rig runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from . import setups, tools
from .protocols import chat, gemini, messages, responses
from .script import Kind, Shell


@dataclass(frozen=True)
class Agent:
    command: str  # headless, and without the task
    protocol: ModuleType
    tools: tools.Tools
    setup: Callable[[Path, Path, bool], setups.Setup]
    task_flag: str = ""  # what stands before the task, if anything
    edits_once: bool = False  # one edit for each prompt, so a scenario's prompts come from stdin
    unrecorded: tuple[Kind, ...] = ("side",)  # calls that its log leaves out
    absolute_paths: bool = False  # whether its tools ask for them

    @property
    def has_shell(self) -> bool:
        return Shell in self.tools


AGENTS = {
    "claude": Agent(
        "claude --output-format stream-json --verbose",
        messages,
        tools.CLAUDE,
        setups.claude,
        task_flag="-p",
        absolute_paths=True,
    ),
    "codex": Agent("codex exec --json", responses, tools.CODEX, setups.codex),
    "gemini": Agent(
        "gemini --yolo -o stream-json",
        gemini,
        tools.GEMINI,
        setups.gemini,
        task_flag="-p",
        unrecorded=("side", "compaction"),
    ),
    "dsh": Agent("dsh --profile headless --json", messages, tools.DSH, setups.dsh),
    "opencode": Agent(
        "opencode run --format json", chat, tools.OPENCODE, setups.opencode, absolute_paths=True
    ),
    "pi": Agent("pi --mode json", chat, tools.PI, setups.pi, task_flag="-p"),
    "aider": Agent(
        "aider --yes-always --no-pretty --no-fancy-input --no-stream"
        " src/cache.py src/api.py src/models.py src/util.py",
        chat,
        tools.AIDER,
        setups.aider,
        task_flag="--message",
        edits_once=True,
    ),
}
