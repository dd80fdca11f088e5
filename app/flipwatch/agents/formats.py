"""The log formats that flipwatch reads, and which of them a file is in."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from flipwatch.agents.aider.format import AiderFormat
from flipwatch.agents.claude_code.format import ClaudeCodeFormat
from flipwatch.agents.codex.format import CodexFormat
from flipwatch.agents.dsh.format import DeepSeekHarnessFormat
from flipwatch.agents.foreign import why_unread
from flipwatch.agents.gemini_cli.format import GeminiCliFormat
from flipwatch.agents.generic import GenericFormat
from flipwatch.agents.log_format import LogFormat, Session
from flipwatch.agents.opencode.format import OpenCodeFormat
from flipwatch.agents.pi.format import PiFormat
from flipwatch.logs.decoder import MALFORMED, recover
from flipwatch.logs.growing_file import GrowingFile, Line, LineSplitter
from flipwatch.model.errors import UserError

FORMATS: tuple[LogFormat, ...] = (
    ClaudeCodeFormat(),
    CodexFormat(),
    GeminiCliFormat(),
    DeepSeekHarnessFormat(),
    OpenCodeFormat(),
    PiFormat(),
    AiderFormat(),
)
USAGE_LINES = GenericFormat()
_LINES_TO_SNIFF = 2000


def session_at(path: Path) -> Session | None:
    """The session in a database or a folder."""
    return next((session for format in FORMATS if (session := format.session_in(path))), None)


def recognise_file(path: Path) -> Session:
    """An agent's session log or saved stdout, whatever the file is called."""
    if session := session_at(path):
        return session
    has_usage = has_rows = False
    for row in first_rows(path):
        for format in FORMATS:
            if kind := format.kind_of(row):
                return Session(format, "", path, kind=kind)
        has_rows, has_usage = True, has_usage or USAGE_LINES.kind_of(row) is not None
    if has_usage:
        return Session(USAGE_LINES, "", path, kind="stream")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty")
    raise UserError(f"{path} {why_unread(path, has_rows)}")


def first_rows(path: Path) -> Iterator[dict[str, Any]]:
    try:
        for line in islice(_lines(path), _LINES_TO_SNIFF):
            for record in recover(line)[0]:
                with suppress(*MALFORMED):
                    yield msgspec.json.decode(record)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def _lines(path: Path) -> Iterator[Line]:
    lines = LineSplitter()
    for chunk in GrowingFile(path).read():
        yield from lines.feed(chunk)
        lines.refuse_overflow(path)
    yield lines.take_rest()
