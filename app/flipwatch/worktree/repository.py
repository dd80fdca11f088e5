"""Ask git about one folder, with plumbing commands that take no lock."""

import hashlib
import io
import os
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from flipwatch.worktree.disk import MAX_FILE_BYTES

NO_BLOB = ""
_SUBMODULE = "160000"
_REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_LINE_END_ATTRIBUTES = ("text", "eol")


class Repository:
    """Paths are relative to `folder`, which may lie below the top. A command that fails answers nothing."""

    def __init__(self, folder: str, *options: str) -> None:
        from git import Git

        self._git = Git(folder)
        self._git.update_environment(GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1")
        self._command = ["git", "-c", "core.fsmonitor=false", *options]
        self.git_dir = self.common_dir = ""
        self.is_top = False

    @classmethod
    def around(cls, folder: str) -> Self | None:
        """The repository that `folder` belongs to, unless it ignores the whole folder."""
        if not shutil.which("git"):
            return None
        repository = cls(folder)
        questions = "--is-inside-work-tree", "--show-cdup", "--absolute-git-dir", "--git-common-dir"
        match os.fsdecode(repository._run("rev-parse", *questions)).split("\n"):
            case ["true", up, git_dir, common_dir, ""] if not (up and repository.ignored([""])):
                repository.git_dir, repository.common_dir = git_dir, str(Path(folder, common_dir))
                repository.is_top = not up
                return repository
        return None

    @classmethod
    def stand_in(cls, folder: str, git_dir: Path) -> Self | None:
        """An empty repository elsewhere, so that .gitignore files apply to a folder that has none."""
        if not shutil.which("git"):
            return None
        cls(folder)._run("init", "--bare", "--template=", str(git_dir))
        return cls(folder, f"--git-dir={git_dir}", f"--work-tree={folder}")

    def tracked(self) -> dict[str, str]:
        """The blob of each file in the index; `NO_BLOB` where git does not vouch for it."""
        blobs = {}
        for row in _fields(self._run("ls-files", "-z", "--stage", "-v")):
            head, _, path = row.partition("\t")
            if head[2:8] != _SUBMODULE:
                blobs[path] = head[9:-2] if head[0] == "H" else NO_BLOB
        return blobs

    def start_listing_modified(self) -> Callable[[], list[str]]:
        """It looks at every file, so it runs while the caller does something else."""
        answer = self._start("ls-files", "-z", "--modified")
        return lambda: _fields(answer(b""))

    def ignored(self, paths: Collection[str]) -> set[str]:
        # The leading "./" keeps a name such as ":(top)" from being read as an instruction.
        names = _joined(f"./{path}" for path in paths)
        answer = self._run("check-ignore", "-z", "--stdin", "--no-index", stdin=names)
        return {path[2:] for path in _fields(answer)}

    def blobs_in(self, commit: str) -> dict[str, str]:
        rows = (row.split(maxsplit=3) for row in _fields(self._run("ls-tree", "-rz", commit)))
        return {path: blob for _, _, blob, path in rows}

    def blobs_changed(self, old: str, new: str) -> dict[str, str]:
        """What going from one commit to another writes; `NO_BLOB` for a file that it removes."""
        fields = _fields(self._run("diff-tree", "-r", "-z", "--relative", "--no-renames", old, new))
        pairs = zip(fields[::2], fields[1::2], strict=False)
        return {path: NO_BLOB if head.endswith("D") else head.split()[3] for head, path in pairs}

    def checked_out(self, blobs: Mapping[str, str], with_crlf: Collection[str]) -> dict[str, bytes]:
        """Clean files as they stood on disk. Those that are too large or lost are left out.

        Where git converts line ends, a clean file can have either kind: `with_crlf` decides.
        """
        stored = self._read_blobs(set(blobs.values()))
        contents = {path: stored[blob] for path, blob in blobs.items() if blob in stored}
        attributes = self._attributes(contents)
        for path, content in list(contents.items()):
            given = attributes.get(path, {})
            if content and given.keys() & _REWRITING_ATTRIBUTES:
                del contents[path]
                if given.get("filter") != "lfs" and (filtered := self._filtered(path, blobs[path])):
                    contents[path] = filtered
            elif path in with_crlf and b"\r" not in content and (given or self._converts_line_ends):
                contents[path] = content.replace(b"\n", b"\r\n")
        return contents

    def _filtered(self, path: str, blob: str) -> bytes:
        return self._run("cat-file", "--filters", f"--path={self._prefix}{path}", blob)

    @cached_property
    def _prefix(self) -> str:
        return os.fsdecode(self._run("rev-parse", "--show-prefix")).removesuffix("\n")

    @cached_property
    def _converts_line_ends(self) -> bool:
        return self._run("config", "--type=bool-or-str", "core.autocrlf").strip() in (b"true", b"input")

    def _attributes(self, paths: Iterable[str]) -> dict[str, dict[str, str]]:
        names = *_REWRITING_ATTRIBUTES, *_LINE_END_ATTRIBUTES
        fields = _fields(self._run("check-attr", "-z", "--stdin", *names, stdin=_joined(paths)))
        attributes: dict[str, dict[str, str]] = {}
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            if value not in ("unspecified", "unset"):
                attributes.setdefault(path, {})[name] = value
        return attributes

    def _read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        sizes = self._run("cat-file", "--batch-check", "--buffer", stdin="\n".join(blobs).encode())
        rows = (row.split() for row in sizes.splitlines())
        small = [row[0] for row in rows if row[-1].isdigit() and int(row[-1]) <= MAX_FILE_BYTES]
        stream = io.BytesIO(self._run("cat-file", "--batch", "--buffer", stdin=b"\n".join(small)))
        contents = {}
        while len(header := stream.readline().split()) == 3:
            contents[header[0].decode()] = stream.read(int(header[2]) + 1)[:-1]
        return contents

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._start(*arguments)(stdin)

    def _start(self, *arguments: str) -> Callable[[bytes], bytes]:
        from git import GitCommandNotFound

        try:
            # In a session of its own, it is spared a Ctrl-C that is meant for the agent.
            process = self._git.execute(
                [*self._command, *arguments], istream=subprocess.PIPE, as_process=True, start_new_session=True
            )
        except (GitCommandNotFound, OSError):  # also raised when the folder is gone
            return lambda stdin: b""
        return lambda stdin: process.communicate(stdin)[0]


def is_blob(content: bytes, blob: str) -> bool:
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    stored = b"blob %d\0%b" % (len(content), content)
    return hashlib.new(algorithm, stored, usedforsecurity=False).hexdigest() == blob


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
