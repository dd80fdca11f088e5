"""Open a SOURCE as a feed: a run's id, a journal or an agent's own log."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from flipwatch.agents.formats import first_rows, recognise_file, session_at
from flipwatch.agents.log_format import Session
from flipwatch.logs.log import Log
from flipwatch.model.commands import Command, Reply
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event, RunEnded
from flipwatch.pricing.prices import ModelSettings, PriceList
from flipwatch.runs.journal import is_header, read_journal
from flipwatch.runs.names import named
from flipwatch.runs.store import StoredRun, find_run


class Feed(Protocol):
    """What a viewer needs: events to fold, and somewhere to send commands.

    A replay is read once, as `final`. A live feed is read after each `wait`, and ends with `RunEnded`.
    """

    @property
    def live(self) -> bool: ...

    @property
    def outlives_viewer(self) -> bool:
        """A supervisor in another process goes on enforcing the limits when the viewer quits."""

    @property
    def progress(self) -> float:
        """How much of what exists has been read, from 0 to 1."""

    def read(self, final: bool = False) -> Iterator[Event]:
        """The events that are new. It may be slow, and any thread may call it, one at a time."""

    async def wait(self) -> None:
        """Sleep until there may be new events."""

    def send(self, command: Command) -> Reply:
        """Blocks until the supervisor answers. A failure is a reply that is not `ok`, never an exception."""

    def close(self) -> None: ...


def resolve(source: str) -> StoredRun | Session | Path:
    path = Path(source)
    if not path.is_file() and (run := find_run(source)):
        return run
    if (run := StoredRun(path.absolute())).journal.is_file():
        return run
    if session := session_at(path):
        return session
    if not path.exists():
        return named(source)
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise UserError(f"{source} is {kind}; name a log file")
    return StoredRun(path.absolute().parent) if path.name == "journal.jsonl" and is_journal(path) else path


def is_journal(path: Path) -> bool:
    return is_header(next(first_rows(path), {}))


def open_replay(source: str | StoredRun | Session, models: Mapping[str, ModelSettings] | None = None) -> Feed:
    found = resolve(source) if isinstance(source, str) else source
    if isinstance(found, StoredRun):
        return Recording(read_journal(found.journal), still_running=found.is_live())
    if isinstance(found, Path) and is_journal(found):
        return Recording(read_journal(found))
    session = recognise_file(found) if isinstance(found, Path) else found
    return Recording(session.open(), PriceList(models or {}))


class Recording:
    """A journal has its own prices; an agent's log is given today's."""

    live = outlives_viewer = False

    def __init__(self, log: Log, prices: PriceList | None = None, still_running: bool = False) -> None:
        self._log, self._prices, self._still_running = log, prices, still_running

    @property
    def progress(self) -> float:
        return self._log.progress

    def read(self, final: bool = False) -> Iterator[Event]:
        events = self._log.read(final and not self._still_running)
        if self._prices:
            return self._prices.annotate(events)
        return events if self._still_running else with_an_end(events)

    async def wait(self) -> None:
        """Nothing more will come."""

    def send(self, command: Command) -> Reply:
        return Reply(False, "This is a replay.")

    def close(self) -> None:
        """No file is held open."""


def with_an_end(events: Iterator[Event]) -> Iterator[Event]:
    at, ended = 0.0, False
    for event in events:
        at, ended = event.at, ended or type(event) is RunEnded
        yield event
    if not ended:
        reason = "The journal stops here: its supervisor died, or it was copied mid-run."
        yield RunEnded(at, "unknown", reason)
