"""A simulated agent at work, apart from how its log spells that."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

from .filler import Filler
from .truth import Truth, Usage

Row = dict[str, Any]

MB = 1_000_000
CWD = "/home/dev/project"
BASE_CONTEXT = 18_000  # system prompt and tool definitions, in tokens
CHARS_PER_TOKEN = 4
IMAGE_TOKENS = 1_500
HUGE_LINE_EVERY = 10 * MB  # mean distance between 1 MB lines
FLIP_PATH = f"{CWD}/src/flip_flop.py"
ACTION_WEIGHTS = {"shell": 40, "read": 27, "edit": 24, "flip": 3, "write": 6}


def join(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Edit:
    path: str
    original: str
    start: int
    old: list[str]
    new: list[str]

    @property
    def diff(self) -> list[str]:
        return [f"-{line}" for line in self.old] + [f"+{line}" for line in self.new]


@dataclass(frozen=True)
class Plan:
    """How large a session is and which stretch of time it covers."""

    size: int
    start: datetime
    duration: timedelta


class Session(ABC):
    """One simulated agent run. Subclasses spell its events in a log format."""

    compact_at: int

    def __init__(self, fill: Filler, truth: Truth, plan: Plan) -> None:
        self.fill, self.rng, self.truth, self.plan = fill, fill.rng, truth, plan
        self.id = fill.uuid()
        self.written = 0
        self.cached = 0  # tokens of context that the last call saw
        self.pending = BASE_CONTEXT  # tokens added since
        self.files: dict[str, list[str]] = {}
        self.out: BinaryIO

    @abstractmethod
    def home_path(self) -> Path: ...
    @abstractmethod
    def log_start(self) -> None: ...
    @abstractmethod
    def log_prompt(self, text: str) -> None: ...
    @abstractmethod
    def log_answer(self, text: str) -> None: ...
    @abstractmethod
    def log_shell(self, command: str, output: str, failed: bool) -> None: ...
    @abstractmethod
    def log_read(self, path: str, lines: list[str]) -> None: ...
    @abstractmethod
    def log_edit(self, edit: Edit) -> None: ...
    @abstractmethod
    def log_write(self, path: str, lines: list[str]) -> None: ...
    @abstractmethod
    def log_image(self, path: str) -> None: ...
    @abstractmethod
    def log_compaction(self, before: int, summary: str) -> None: ...

    def write_to(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.truth.logs.append(str(path))
        self.files[FLIP_PATH] = ["TIMEOUT = 30", *self.fill.code(60)]
        for word in self.fill.words[:40]:
            lines = self.fill.code(10 + self.fill.size(110, 1500))
            self.files[f"{CWD}/src/{word}.py"] = lines
        with path.open("wb") as self.out:
            self.log_start()
            while self.written < self.plan.size:
                self.turn()

    def turn(self) -> None:
        self.log_prompt(self.fill.prose(40))
        for _ in range(self.rng.randint(10, 80)):
            if self.written >= self.plan.size:
                break
            before = self.written
            self.act()
            if self.rng.random() < (self.written - before) / HUGE_LINE_EVERY:
                self.log_image(f"{CWD}/screenshot.png")
                self.pending += IMAGE_TOKENS
            if self.cached + self.pending > self.compact_at:
                self.compact()
        self.log_answer(self.fill.prose(120))

    def act(self) -> None:
        action = self.rng.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))[0]
        others = list(self.files)[1:]
        path = others[int(len(others) * self.rng.random() ** 3)]  # a few files run hot
        lines = self.files[path]
        if action == "shell":
            output = "\n".join(self.fill.code(self.fill.size(20, 800)))
            command = f"pytest -q -k {self.rng.choice(self.fill.words)}"
            self.log_shell(command, output, failed=self.rng.random() < 0.1)
            self.pending += len(output) // CHARS_PER_TOKEN
        elif action == "read":
            self.log_read(path, lines)
            self.pending += sum(map(len, lines)) // CHARS_PER_TOKEN
        elif action == "edit":
            start = self.rng.randrange(len(lines) - 3)
            self.edit(path, start, 3, [*self.fill.code(3), f"    # {self.fill.ident('')}"])
        elif action == "flip":
            was_30 = self.files[FLIP_PATH][0] == "TIMEOUT = 30"
            self.edit(FLIP_PATH, 0, 1, ["TIMEOUT = 60" if was_30 else "TIMEOUT = 30"])
        else:
            path = f"{CWD}/tests/test_{self.rng.choice(self.fill.words[:60])}.py"
            self.files[path] = self.fill.code(10 + self.fill.size(60, 600))
            self.log_write(path, self.files[path])
            self.truth.edits[path] += 1

    def edit(self, path: str, start: int, length: int, new: list[str]) -> None:
        lines = self.files[path]
        self.log_edit(Edit(path, join(lines), start, lines[start : start + length], new))
        lines[start : start + length] = new
        self.truth.edits[path] += 1

    def compact(self) -> None:
        summary = " ".join(self.fill.prose(80) for _ in range(10))
        self.log_compaction(self.cached + self.pending, summary)
        self.truth.compactions += 1
        self.cached, self.pending = BASE_CONTEXT, len(summary) // CHARS_PER_TOKEN

    def bill(self, output_chars: int) -> Usage:
        """Account for one model request: the old context is read from cache."""
        usage = Usage(
            input=self.rng.randint(1, 9),
            cache_read=self.cached,
            cache_write=self.pending,
            output=20 + output_chars // CHARS_PER_TOKEN,
        )
        self.cached, self.pending = usage.context, usage.output
        self.truth.add_call(usage)
        return usage

    def now(self) -> datetime:
        """Time advances with bytes written, so any size fills the planned duration."""
        return self.plan.start + self.plan.duration * min(1, self.written / self.plan.size)

    def stamp(self) -> str:
        return self.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def emit(self, row: Row) -> None:
        line = json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        self.out.write(line)
        self.written += len(line)
        self.truth.bytes += len(line)
