"""A scripted agent in a throwaway repository, supervised like any other."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from flipwatch.demo.agent import FILES

COMMAND = (sys.executable, "-P", "-m", "flipwatch.demo.agent", "{task}")
FLAGS: dict[str, Any] = {
    "task": "Make the rate limiter safe under concurrent requests.",
    "budget_tokens": 600_000,
    "rotate_at": 90_000,
}


@contextmanager
def repository() -> Iterator[Path]:
    """The agent ends when this is gone."""
    with tempfile.TemporaryDirectory(prefix="flipwatch-demo-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve() / "limiter"
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        with suppress(FileNotFoundError):  # a folder without git works too
            subprocess.run(["git", "init", "--quiet"], cwd=folder, capture_output=True)
        yield folder
