"""What flipwatch must know to read an agent's logs. A format needs no launcher."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from flipwatch.agents.stored import modified_time
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import JsonLinesLog, Log

Environment = Mapping[str, str]
FileKind = Literal["log", "stream"]
"""A session log, or a saved stdout."""


@dataclass(frozen=True, eq=False)
class Session:
    """A main session that an agent has stored."""

    format: LogFormat
    id: str
    path: Path
    modified: float = 0.0
    kind: FileKind = "log"
    second_file: Path | None = None
    """More of the session, in a place that only its process tells."""
    files: tuple[Path, ...] = ()
    """The logs of its main thread in order, if they have been looked for."""

    @property
    def _identity(self) -> tuple[object, ...]:
        return (
            (self.id, self.kind) if self.id and self.format.spans_files else (self.id, self.kind, self.path)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Session) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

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
    spans_files: ClassVar[bool] = False
    """All logs with one id are one session, wherever they lie. `files_of` finds them."""
    log_type: ClassVar[type[JsonLinesLog]] = JsonLinesLog

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        """Whether this row, from near the start of a file, proves it this agent's log or saved stdout."""
        return None

    def open(self, session: Session) -> Log:
        first, *sequels = session.files or self.files_of(session.path)
        return self.log_type(first, partial(self.log_decoder, first), sequels, partial(self.files_of, first))

    def files_of(self, log: Path) -> list[Path]:
        """In order, all logs of the main thread that this one is a part of."""
        return [log]

    def session_in(self, path: Path) -> Session | None:
        """The session that a path stands for, where that is not simply a JSON Lines file."""
        return None

    def session(self, id: str, path: Path, files: Sequence[Path] = ()) -> Session:
        return Session(self, id, path, max(map(modified_time, files or [path])), files=tuple(files))

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        """Every stored main session, as cheaply as possible. With a `wanted` id, others may be left out."""
        return iter(())

    def subagents(self, environment: Environment) -> Iterator[Session]:
        """Every stored subagent as a session of its own, under an id that holds the one in its label."""
        return iter(())

    def unread_stores(self, environment: Environment) -> Iterator[str]:
        """A sentence for each place where the agent keeps sessions that `sessions` cannot give."""
        return iter(())

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return next((each for each in self.sessions(environment, session_id) if each.id == session_id), None)


def home_in(environment: Environment) -> Path:
    return Path(environment.get("HOME") or Path.home())


def newest(sessions: Iterable[Session]) -> Session | None:
    return max(sessions, key=lambda session: session.modified, default=None)
