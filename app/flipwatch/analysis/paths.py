"""Give each file one name, however a log spells its path."""

import ntpath
import re

from flipwatch.analysis.checkpoint import Copyable

_LONG_PATH_MARK = "\\\\?\\"
_SHELL_DRIVE = re.compile(r"^/([A-Za-z])/")  # Git Bash writes C:\ as /c/


class Paths(Copyable):
    """On Windows, case and the kind of slash do not matter, so a file is named as in its first edit."""

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}

    def relative(self, path: str, root: str) -> str:
        if not _is_windows(root):
            return path.removeprefix(root.rstrip("/") + "/" if root else "").removeprefix("./")
        path, root = _plain(path), _plain(root).rstrip("/") + "/"
        if path[: len(root)].lower() == root.lower():
            path = path[len(root) :]
        return self._spellings.get(path.lower(), path)

    def learn(self, path: str, root: str) -> str:
        path = self.relative(path, root)
        if _is_windows(root):
            self._spellings[path.lower()] = path
        return path


def _is_windows(folder: str) -> bool:
    return folder[1:2] == ":" or "\\" in folder[:1]


def _plain(path: str) -> str:
    path = _SHELL_DRIVE.sub(r"\1:/", path.removeprefix(_LONG_PATH_MARK))
    return path and ntpath.normpath(path).replace("\\", "/")
