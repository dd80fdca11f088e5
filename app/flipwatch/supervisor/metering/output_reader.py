"""Read a launched command's stdout and stderr."""

from collections.abc import Generator, Iterator

import msgspec
from msgspec.structs import replace

from flipwatch.agents import AGENTS, GENERIC
from flipwatch.agents.agent import Agent
from flipwatch.agents.generic import UsageLines
from flipwatch.errors import UserError
from flipwatch.events import Damage, Event, Trouble
from flipwatch.sources.decoder import MALFORMED
from flipwatch.sources.pipe import Pipe
from flipwatch.sources.printed import JSON_LINE, ShownText, WholeLines


class OutputReader:
    """Gives rows to the decoder of whichever agent printed them, and the rest to the transcript."""

    def __init__(self, stdout: Pipe, stderr: Pipe, agent: Agent, name: str) -> None:
        self.text = bytearray()
        """What was printed as text in the latest read."""
        self.printed_to_stdout = False
        self.shows_stdout = True
        self._pipes = stdout, stderr
        self._lines = WholeLines(), WholeLines()
        self._shown = ShownText("stdout"), ShownText("stderr")
        self._sniffs = agent is GENERIC
        self._agent = agent
        self._usage_lines = UsageLines(name)
        self._decoder = self._usage_lines if agent is GENERIC else agent.stream_decoder()

    def read(self, now: float, final: bool) -> Iterator[tuple[Agent, Event]]:
        """Each event comes with the agent whose format it was in."""
        self.text.clear()
        stdout, stderr = (
            lines.feed(pipe.take(), now, final) for lines, pipe in zip(self._lines, self._pipes, strict=True)
        )
        if b"{" in stdout:
            stdout = yield from self._take_rows(stdout, now)
        self.text += stdout + stderr
        self.printed_to_stdout |= bool(stdout.strip())
        for shown, text in zip(self._shown, (stdout if self.shows_stdout else b"", stderr), strict=True):
            for output in shown.events(text, now, final):
                yield GENERIC, output
        for pipe, name in zip(self._pipes, ("stdout", "stderr"), strict=True):
            if error := pipe.copy_error:
                pipe.copy_error = None
                yield (
                    GENERIC,
                    Trouble(now, f"Cannot pass on the agent's {name} ({error}). Limits still hold."),
                )

    def _take_rows(self, stdout: bytes, now: float) -> Generator[tuple[Agent, Event], None, bytes]:
        """Returns what is left as text."""
        text, *rest = JSON_LINE.split(stdout)
        texts = [text]
        for row, text in zip(rest[::2], rest[1::2], strict=True):
            agent = self._printer_of(row) if self._sniffs else self._agent
            events = list(self._decode(agent, row, now)) if agent else []
            yield from events
            if not events and agent in (GENERIC, None):
                texts.append(row + b"\n")
            texts.append(text)
        return b"".join(texts)

    def _printer_of(self, row: bytes) -> Agent | None:
        """A script may print its own usage lines, or pass on the streams of the agents that it starts."""
        if b'"type"' not in row:
            return GENERIC if b'"usage"' in row else None
        try:
            fields = msgspec.json.decode(row, type=dict)
        except MALFORMED:
            return self._agent
        agent = next((agent for agent in AGENTS if agent.format_of(fields)), self._agent)
        if agent is not self._agent:
            self._agent, self._decoder = agent, agent.stream_decoder()
        return agent

    def _decode(self, agent: Agent, row: bytes, now: float) -> Iterator[tuple[Agent, Event]]:
        decoder = self._usage_lines if agent is GENERIC else self._decoder
        try:
            for event in decoder.decode_lines([row]):
                if not isinstance(event, Damage):
                    yield agent, replace(event, at=now)
        except UserError as error:
            yield GENERIC, Trouble(now, f"Cannot read the agent's output: {error}")
