"""pi's subagents come from extensions, which sum up each child in the tool's result and may keep its log."""

import re
from pathlib import Path

from msgspec import Raw, Struct

from flipwatch.agents.pi.usage import Tokens
from flipwatch.agents.stored import first_bytes
from flipwatch.logs.decoder import parser_with_defaults

_THINKING_LEVEL = re.compile(r":(?:off|minimal|low|medium|x?high|max)$")
_HEADER_BYTES = 1024
_IS_HEADER = re.compile(rb'"type":\s*"session"')
_ID = re.compile(rb'"id":\s*"([\w-]+)"')


class Child(Struct, rename="camel", gc=False):
    usage: Tokens | None = None
    provider: str | None = None
    model: str | None = None
    session_file: str | None = None

    @property
    def model_name(self) -> str:
        return _THINKING_LEVEL.sub("", self.model or "")

    def is_logged(self, parent_log: Path) -> bool:
        """By the end of its path, as the session may have moved. If it names no log, any may be its own."""
        named = (self.session_file or "").replace("\\", "/")
        ends = ("/".join(log.relative_to(parent_log.parent).parts[1:]) for log in logs_of(parent_log))
        return any(not named or named.endswith(f"/{end}") for end in ends)


class _Details(Struct, gc=False):
    results: list[Child] = []


_details = parser_with_defaults(_Details)


def summed_in(details: Raw) -> list[Child]:
    return [child for child in _details(details).results if child.usage]


def logs_of(log: Path) -> list[Path]:
    """They lie at any depth in a folder that is named after the parent's log, among other files."""
    folder = log.with_name(log.name.partition(".jsonl")[0])
    return sorted(filter(id_in, folder.rglob("*.jsonl"))) if folder.is_dir() else []


def id_in(log: Path) -> str:
    header = first_bytes(log, _HEADER_BYTES).partition(b"\n")[0]
    match = _IS_HEADER.search(header) and _ID.search(header)
    return match[1].decode() if match else ""
