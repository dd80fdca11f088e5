"""Build the events that carry text, each within its size limit."""

import re
from datetime import UTC, datetime
from typing import Literal
from zlib import crc32

from msgspec import Raw

from flipwatch.model.events import Output, Prompt, ToolCall, ToolKind, ToolResult
from flipwatch.model.text import abridge
from flipwatch.model.units import LATEST_TIME

MAX_PROMPT_CHARACTERS = 200_000
MAX_OUTPUT_CHARACTERS = 8_000
MAX_RESULT_CHARACTERS = 600
MAX_TARGET_CHARACTERS = 600
OWN_PROMPT_MARK = "[flipwatch]"
"""Opens each prompt that flipwatch itself sends to an agent."""

# The lookahead spares each other character four attempts.
_DURATION_OR_ADDRESS = re.compile(r"(?=\d)(?:\d+\.\d+|\d+ ?m?s\b|0x[0-9a-f]+|\d+:\d+:\d+)")


def prompt(at: float, text: str) -> Prompt:
    digest = crc32(" ".join(text.split()).encode())
    return Prompt(at, abridge(text, MAX_PROMPT_CHARACTERS), digest, len(text), OWN_PROMPT_MARK in text)


def output(
    at: float, kind: Literal["reply", "thinking", "stdout", "stderr", "notice"], text: str, subagent: str = ""
) -> Output:
    return Output(at, kind, abridge(text, MAX_OUTPUT_CHARACTERS), len(text), subagent)


def tool_call(
    at: float, id: str, name: str, kind: ToolKind, target: str, input: bytes | Raw, subagent: str = ""
) -> ToolCall:
    """`input` is the call's whole input, in any encoding that is the same for equal calls."""
    return ToolCall(at, id, name, kind, target[:MAX_TARGET_CHARACTERS], crc32(input), len(input), subagent)


def tool_result(at: float, id: str, text: str, failed: bool) -> ToolResult:
    excerpt = abridge(text, MAX_RESULT_CHARACTERS)
    failure = crc32(_DURATION_OR_ADDRESS.sub("", excerpt).encode()) + 1 if failed else 0
    return ToolResult(at, id, excerpt, len(text), failure)


def epoch_seconds(timestamp: str, otherwise: float) -> float:
    """An ISO 8601 time, taken as UTC if it names no zone. Nonsense must not cost a row its usage."""
    try:
        moment = datetime.fromisoformat(timestamp)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return otherwise
    return seconds if 0 < seconds < LATEST_TIME else otherwise
