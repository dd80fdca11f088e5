"""Read a session's log from where the last read ended."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, Protocol

from flipwatch.logs.decoder import Decoder
from flipwatch.logs.growing_file import GrowingFile, LineSplitter
from flipwatch.logs.read_ahead import can_read_ahead, read_ahead
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, ModelCall, Totals

_READ_AHEAD_BYTES = 8 << 20


class Log(Protocol):
    @property
    def progress(self) -> float:
        """How much of what exists has been read, from 0 to 1."""

    @property
    def paths(self) -> Iterable[Path]:
        """The files that it is known to consist of."""

    def read(self, final: bool = False) -> Iterator[Event]:
        """The events that are new since the last read; cheap when there are none.

        `final` says that nothing more will be written. Exhaust the iterator before the next read.
        """


class JsonLinesLog:
    """A JSON Lines file with its companions, merged by time.

    The main thread may go on in `sequels`, which one decoder reads in turn. `search` finds any later ones.
    """

    def __init__(
        self,
        path: Path,
        new_decoder: Callable[[], Decoder[Any]],
        sequels: Sequence[Path] = (),
        search: Callable[[], Iterable[Path]] = tuple,
    ) -> None:
        self._main = self._follow(path, new_decoder)
        self._files = {path: self._main}
        self._main_paths = [path]
        self._next_sequels = chain([sequels], iter(search, None))
        self._left_to_a_child = False

    @property
    def progress(self) -> float:
        if self._left_to_a_child:
            return 1.0
        sources = [file.source for file in list(self._files.values())]
        return min(1.0, sum(source.offset for source in sources) / (sum(s.size for s in sources) or 1))

    @property
    def paths(self) -> Iterable[Path]:
        return self._files

    def read(self, final: bool = False) -> Iterator[Event]:
        if self._left_to_a_child:
            return iter(())
        events = self._read_files(final)
        unread = sum(file.source.size - file.source.offset for file in self._files.values()) if final else 0
        self._left_to_a_child = unread > _READ_AHEAD_BYTES and can_read_ahead()
        return read_ahead(events) if self._left_to_a_child else events

    def _follow(self, path: Path, new_decoder: Callable[[], Decoder[Any]]) -> "FollowedFile":
        return FollowedFile(path, new_decoder)

    def _read_files(self, final: bool) -> Iterator[Event]:
        self._find_files()
        due = {path: file.read(final) for path, file in self._files.items() if file.source.changed() or final}
        main = chain(*[due.pop(path) for path in self._main_paths if path in due])
        return heapq.merge(main, *due.values(), key=attrgetter("at")) if due else main

    def _find_files(self) -> None:
        for path in next(self._next_sequels):
            if path not in self._files:
                self._files[path] = self._follow(path, lambda: self._main.decoder)
                self._main_paths.append(path)
        decoder = self._main.decoder
        for path in chain.from_iterable(map(decoder.companions, self._main_paths)):
            if path not in self._files:
                self._files[path] = self._follow(path, partial(decoder.for_companion, path))


class FollowedFile:
    def __init__(self, path: Path, new_decoder: Callable[[], Decoder[Any]]) -> None:
        self._new_decoder = new_decoder
        self._told_until = 0.0
        self._start(path)

    def _start(self, path: Path) -> None:
        self.source, self.decoder, self._lines = GrowingFile(path), self._new_decoder(), LineSplitter()

    def read(self, final: bool) -> Iterator[Event]:
        try:
            if self.source.offset and self.source.rewritten():
                self._told_until = max(self._told_until, self.decoder.at)
                self._start(self.source.path)
                self.source.changed()
            events = self._read_on(final)
            yield from filter(self._is_news, events) if self._told_until else events
        except FileNotFoundError:
            pass  # agents delete their logs; what was read stands
        except OSError as error:
            raise UserError(f"cannot read {self.source.path}: {error.strerror}") from error

    def _read_on(self, final: bool) -> Iterator[Event]:
        self._lines.overflowed = False
        for chunk in self.source.read():
            yield from self.decoder.decode_lines(self._lines.feed(chunk))
            if final:  # a live run goes on instead, because its budget depends on the lines that follow
                self._lines.refuse_overflow(self.source.path)
        if final and (rest := self._lines.take_rest()):
            yield from self.decoder.decode_lines((rest,))

    def _is_news(self, event: Event) -> bool:
        """After starting over, repeat only the events that count once however often they come."""
        return event.at > self._told_until or isinstance(event, ModelCall | Totals | Edit)
