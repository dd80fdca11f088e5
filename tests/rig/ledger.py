"""The server's own record of every model call: the truth that flipwatch is compared with."""

from pathlib import Path

import msgspec

from .script import Kind, Usage

TOKEN_CLASSES = ("input", "cache_read", "cache_write", "output")


class Call(msgspec.Struct, frozen=True):
    kind: Kind
    turns: int  # earlier replies in the conversation: 0 opens a session
    opening: str  # the prompt that the conversation began with
    actions: list[str]
    usage: Usage
    delivered: bool  # false if the reply was an API error, or the agent hung up before its end
    heard: list[str] = []  # how each of flipwatch's messages in the request opens


def append(ledger: Path, call: Call) -> None:
    with ledger.open("ab") as file:
        file.write(msgspec.json.encode(call) + b"\n")


def read(ledger: Path) -> list[Call]:
    *whole_lines, _ = ledger.read_bytes().split(b"\n")
    return [msgspec.json.decode(line, type=Call) for line in whole_lines]


def totals(calls: list[Call]) -> dict[str, int]:
    tokens = {name: sum(getattr(call.usage, name) for call in calls) for name in TOKEN_CLASSES}
    return {"calls": len(calls), **tokens}


def equivalent(call: Call) -> float:
    """What a call takes from a budget, at the default cache weight."""
    return call.usage.input + call.usage.cache_write + call.usage.output + 0.1 * call.usage.cache_read
