"""What flipwatch must know to read an agent's logs. A format needs no launcher."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from flipwatch.agents.stored import modified_time
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import JsonLinesLog, Log

Environment = Mapping[str, str]
FileKind = Literal["log", "stream"]
"""A session log, or a saved stdout."""


@dataclass(frozen=True)
class Session:
    """A main session that an agent has stored."""

    format: LogFormat = field(compare=False)
    id: str
    path: Path
    modified: float = field(default=0.0, compare=False)
    kind: FileKind = "log"
    second_file: Path | None = field(default=None, compare=False)
    """More of the session, in a place that only its process tells."""

    def open(self) -> Log:
        if self.kind == "stream":
            return JsonLinesLog(self.path, self.format.stream_decoder)
        return self.format.open(self)


class LogFormat:
    name: ClassVar[str]
    log_decoder: Callable[[Path], Decoder[Any]]
    stream_decoder: Callable[[], Decoder[Any]]
    """Decodes its machine-readable stdout."""
    logs_tools: ClassVar[bool] = True
    """Its log shows each tool call, so that other people's edits can be told from its own."""
    logs_call_after_tools: ClassVar[bool] = False
    """A call's usage reaches the log only once its tools have finished."""
    stream_totals_are_per_launch: ClassVar[bool] = False
    """The sums on its stdout leave out earlier launches, so they can be added to what its log lists."""

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        """Whether this row, from near the start of a file, proves it this agent's log or saved stdout."""
        return None

    def open(self, session: Session) -> Log:
        return JsonLinesLog(session.path, lambda: self.log_decoder(session.path))

    def session_in(self, path: Path) -> Session | None:
        """The session that a path stands for, where that is not simply a JSON Lines file."""
        return None

    def session(self, id: str, path: Path) -> Session:
        return Session(self, id, path, modified_time(path))

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        """Every stored main session, as cheaply as possible. With a `wanted` id, others may be left out."""
        return iter(())

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return next((each for each in self.sessions(environment, session_id) if each.id == session_id), None)


def home_in(environment: Environment) -> Path:
    return Path(environment.get("HOME") or Path.home())


def newest(sessions: Iterable[Session]) -> Session | None:
    return max(sessions, key=lambda session: session.modified, default=None)
