"""Fold each event and hand it to everything that stores or announces it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event, Trouble
from flipwatch.model.text import encodable
from flipwatch.pricing.prices import ModelSettings, PriceList
from flipwatch.runs.journal_writer import JournalWriter

_BATCH = 1000

Listener = Callable[[Sequence[Event], RunState], None]


class Recorder:
    def __init__(
        self,
        journals: Sequence[JournalWriter],
        listeners: Sequence[Listener],
        models: Mapping[str, ModelSettings],
    ) -> None:
        self.state = RunState()
        self.listeners = list(listeners)
        self._journals = journals
        self._prices = PriceList(models)
        self._failing: set[JournalWriter] = set()

    def record(self, *events: Event) -> None:
        self.record_all(events)

    def record_all(self, events: Iterable[Event]) -> None:
        priced = self._prices.annotate(events)
        while batch := list(islice(priced, _BATCH)):
            self.state.apply_all(batch)
            for journal in self._journals:
                journal.write(batch)
            for listener in self.listeners:
                listener(batch, self.state)
            self._report_failing_journals()

    def is_on_disk(self) -> bool:
        return bool(self._journals) and self._journals[0].is_on_disk()

    def close(self) -> None:
        for journal in self._journals:
            journal.close()

    def _report_failing_journals(self) -> None:
        for journal in self._journals:
            if journal.error and journal not in self._failing:
                self._failing.add(journal)
                message = f"Cannot write {journal.path} ({journal.error}). Limits still hold."
                self.record(Trouble(self.state.now, encodable(message)))
