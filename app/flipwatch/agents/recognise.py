"""Tell which agent a command runs, or which one wrote a file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from flipwatch.agents import AGENTS, GENERIC
from flipwatch.agents.agent import Agent, Session
from flipwatch.agents.command_line import CommandLine, program_name
from flipwatch.logs.decoder import MALFORMED
from flipwatch.logs.growing_file import GrowingFile
from flipwatch.logs.log import Log
from flipwatch.logs.records import Line, LineSplitter, recover
from flipwatch.model.errors import UserError

_LINES_TO_SNIFF = 2000
_LAUNCHER = re.compile(
    r"env|nice|nohup|time|timeout|stdbuf|caffeinate|exec|run|tool|dlx|npx|npm|pnpm|bunx?|uvx?|pipx|node"
    r"|python[\d.]*|-.*|\w+=.*|[\d.]+[smhd]?"
)


def agent_named(name: str) -> Agent:
    for agent in (*AGENTS, GENERIC):
        if name == agent.name or name in agent.programs:
            return agent
    known = ", ".join(agent.name for agent in (*AGENTS, GENERIC))
    raise UserError(f"no agent is called {name!r}; choose from {known}")


def recognise_command(argv: Sequence[str], agent: Agent | None = None) -> tuple[Agent, CommandLine]:
    """Look past launchers such as `env`, `npx` and `node`. `agent` is the user's word for what it is."""
    for index, word in enumerate(argv):
        name = program_name(word)
        known = next((a for a in ((agent,) if agent else AGENTS) if name in a.programs), None)
        if known:
            return known, CommandLine.parse(argv[: index + 1], argv[index + 1 :], known.syntax)
        if not (_LAUNCHER.fullmatch(name) or _LAUNCHER.fullmatch(word)):
            break
    agent = agent or GENERIC
    return agent, CommandLine.parse(argv[:1], argv[1:], agent.syntax)


def session_at(path: Path) -> Session | None:
    """The session in a database or a folder."""
    return next((session for agent in AGENTS if (session := agent.session_in(path))), None)


def open_log(path: Path) -> Log:
    """Open an agent's session log or saved stdout, whatever the file is called."""
    return recognise_file(path).open()


def recognise_file(path: Path) -> Session:
    if session := session_at(path):
        return session
    has_usage = has_rows = False
    for row in first_rows(path):
        for agent in AGENTS:
            if format := agent.format_of(row):
                return Session(agent, "", path, format=format)
        has_rows, has_usage = True, has_usage or GENERIC.format_of(row) is not None
    if has_usage:
        return Session(GENERIC, "", path, format="stream")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty")
    cause = "its JSON rows are not those of any known agent" if has_rows else "it holds no UTF-8 JSON lines"
    raise UserError(f"{path} is not a journal or an agent's log: {cause}")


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
