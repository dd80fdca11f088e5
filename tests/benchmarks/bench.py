"""What the parts share: scratch homes that hold generated logs, and the shape of a result."""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .logs.generate import generate
from .logs.truth import Truth

FLIPWATCH = str(Path(sys.executable).with_name("flipwatch"))

Table = Iterator[tuple[str, ...]]
"""The headings, and then each row as soon as it is measured."""


@dataclass(frozen=True)
class Home:
    folder: Path
    truth: Truth = field(default_factory=Truth)

    @property
    def log(self) -> str:
        return self.truth.logs[0]

    @property
    def env(self) -> dict[str, str]:
        """Built from nothing, so that no contender reads a real session or downloads prices."""
        return {
            "HOME": str(self.folder),
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TOKSCALE_PRICING_CACHE_ONLY": "1",
        }


@dataclass(frozen=True)
class Bench:
    folder: Path
    seed: int
    rounds: int
    real_logs: tuple[Path, ...]

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def home(self, agent: str, megabytes: float, sessions: int = 1) -> Home:
        folder = self.new_folder()
        truth = generate(agent, folder, megabytes, self.seed, sessions)
        os.sync()  # or writing it out would compete with what is timed
        return Home(folder, truth)


def ratio(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}×"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.01 else 1}f} ms"
