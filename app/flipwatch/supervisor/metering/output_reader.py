"""Read a launched command's stdout and stderr."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from flipwatch.agents.generic import UsageLines
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import AGENTS, GENERIC
from flipwatch.logs.decoder import MALFORMED, Decoder
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Event, SessionStarted, Trouble
from flipwatch.processes.pipe import Pipe
from flipwatch.supervisor.metering.printed import ShownText, WholeLines, split_rows

Printed = tuple[Launcher, Event]
"""An event, with the agent in whose stream it stood; GENERIC for all other output."""


class OutputReader:
    """Gives rows to the decoder of whichever agent printed them, and the rest to the transcript."""

    def __init__(self, pipes: Sequence[Pipe], agent: Launcher, name: str) -> None:
        stdout, stderr = pipes
        self.text = b""
        """What was printed as text in the latest read."""
        self.printed_to_stdout = False
        self.shows_stdout = True
        self._stdout, self._stdout_lines, self._shown_stdout = stdout, WholeLines(), ShownText("stdout")
        self._stderr, self._stderr_lines, self._shown_stderr = stderr, WholeLines(), ShownText("stderr")
        self._launched = agent
        self._usage_lines = UsageLines(name)
        self._stream = None if agent is GENERIC else (agent, agent.format.stream_decoder())

    def read(self, now: float, final: bool) -> list[Printed]:
        rows, stdout = self._take_rows(self._stdout_lines.feed(self._stdout.take(), now, final), now)
        stderr = self._stderr_lines.feed(self._stderr.take(), now, final)
        self.text = stdout + stderr
        self.printed_to_stdout |= bool(stdout.strip())
        shown = [
            *self._shown_stdout.events(stdout if self.shows_stdout else b"", now, final),
            *self._shown_stderr.events(stderr, now, final),
        ]
        return [*rows, *((GENERIC, output) for output in shown)]

    def _take_rows(self, stdout: bytes, now: float) -> tuple[list[Printed], bytes]:
        """Also returns what is left as text."""
        printed: list[Printed] = []
        texts = []
        for text, row in split_rows(stdout):
            texts.append(text)
            if (events := self._decode(row, now)) is not None:
                printed += events
            elif row:
                texts.append(row + b"\n")
        return printed, b"".join(texts)

    def _decode(self, row: bytes, now: float) -> list[Printed] | None:
        """None for a row that is merely text."""
        if b'"type"' in row:
            if self._launched is GENERIC:
                self._notice_new_stream(row)
            if self._stream:
                return [(self._stream[0], event) for event in _events(self._stream[1], row, now)]
        events = _events(self._usage_lines, row, now) if b'"usage"' in row else ()
        return [(self._launched, event) for event in events] or None

    def _notice_new_stream(self, row: bytes) -> None:
        """A script may pass on the streams of the agents that it starts. Each opens by naming its session."""
        with suppress(*MALFORMED):
            fields = msgspec.json.decode(row, type=dict)
            agent = next((agent for agent in AGENTS if agent.format.kind_of(fields)), None)
            if not agent or (self._stream and self._stream[0] is agent):
                return
            if any(
                isinstance(event, SessionStarted) for event in _events(agent.format.stream_decoder(), row, 0)
            ):
                self._stream = agent, agent.format.stream_decoder()


def _events(decoder: Decoder[Any], row: bytes, now: float) -> Iterator[Event]:
    try:
        yield from (
            replace(event, at=now) for event in decoder.decode_lines([row]) if not isinstance(event, Damage)
        )
    except UserError as error:
        yield Trouble(now, f"Cannot read the agent's output: {error}")
