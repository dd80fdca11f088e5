"""The small repository that the agents work on."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

END = "# end of module\n"
DESIGNS = (
    "def load(key):\n    with LOCK:\n        if key not in CACHE:\n"
    "            CACHE[key] = fetch(key)\n        return CACHE[key]\n",
    "def load(key):\n    value = CACHE.get(key)\n    if value is None:\n"
    "        value = CACHE.setdefault(key, fetch(key))\n    return value\n",
)
FILES = {
    ".gitignore": ".aider*\n.env\n",  # aider would add these lines itself
    "src/cache.py": "import threading\n\nLOCK = threading.Lock()\nCACHE = {}\n\n\n"
    f"def fetch(key):\n    return key.upper()\n\n\n{DESIGNS[0]}{END}",
    "src/api.py": f'"""Request handlers."""\n{END}',
    "src/models.py": f'"""Data models."""\n{END}',
    "src/util.py": f'"""Small helpers."""\n{END}',
}
MARK_OF_AN_EDIT = re.compile(r"^(?:# attempt |def feature_)", re.MULTILINE)


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@dataclass(frozen=True)
class Project:
    root: Path
    has_shell: bool  # whether the agent that works here can run commands

    def create(self, env: dict[str, str]) -> None:
        write_files(self.root, FILES)
        for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *words], cwd=self.root, env=env, check=True)

    def edits(self) -> Counter[str]:
        """The edits that really reached each file: every scripted edit leaves one marked line."""
        marks = {path: MARK_OF_AN_EDIT.findall(path.read_text()) for path in self.root.glob("src/*.py")}
        return Counter({f"src/{path.name}": len(found) for path, found in marks.items() if found})

    def files(self) -> set[str]:
        """Every file outside .git, the ignored ones too."""
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {str(path) for path in paths if path.parts[0] != ".git"}
