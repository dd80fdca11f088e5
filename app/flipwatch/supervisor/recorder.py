"""The one queue of events. Each is folded, stored and announced, and then whoever waits on the run wakes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event, PhaseChanged, Trouble, Unmetered
from flipwatch.model.text import encodable
from flipwatch.pricing.prices import PriceList
from flipwatch.runs.journal import JournalWriter

Listener = Callable[[Sequence[Event], RunState], None]


class Recorder:
    def __init__(
        self, journals: Sequence[JournalWriter], listeners: Sequence[Listener], prices: PriceList
    ) -> None:
        self.state = RunState()
        self.journals, self.listeners, self.prices = journals, list(listeners), prices
        self._queue: asyncio.Queue[Sequence[Event]] = asyncio.Queue()
        self._news = asyncio.Event()
        self._failing: set[JournalWriter] = set()

    async def post(self, batch: Sequence[Event]) -> None:
        """For the sources. It returns once the batch is recorded, so no source runs ahead of the fold."""
        self._queue.put_nowait(batch)
        await self._queue.join()

    async def take_posts(self) -> None:
        while True:
            batch = await self._queue.get()
            if self.state.phase not in ("running", "waiting"):  # we have stepped in, and the phase is ours
                batch = [event for event in batch if not isinstance(event, PhaseChanged)]
            batch = [event for event in batch if not (isinstance(event, Unmetered) and self._is_known(event))]
            self.record(*batch)
            self._queue.task_done()

    def record(self, *events: Event) -> None:
        """For what the supervisor itself does, which must be in the fold before its next decision."""
        if batch := list(self.prices.annotate(events)):
            self.state.apply_all(batch)
            for journal in self.journals:
                journal.write(batch)
            for listener in self.listeners:
                listener(batch, self.state)
            self._report_failing_journals()
        self.wake()

    def wake(self) -> None:
        self._news.set()
        self._news.clear()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Sleep until the condition holds, or for that long. It is tested after each batch and `wake`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._news.wait()
                return True
        return False

    def _is_known(self, gap: Unmetered) -> bool:
        """It is news again once the user has changed the limit that it used up."""
        budget = self.state.budget
        if gap.is_certain and budget.limits_spend:
            return "unmetered" in budget.exceeded
        return any(alert.message == gap.message for alert in self.state.alerts)

    def _report_failing_journals(self) -> None:
        for journal in self.journals:
            if journal.error and journal not in self._failing:
                self._failing.add(journal)
                message = f"Cannot write {journal.path} ({journal.error}). Limits still hold."
                self.record(Trouble(self.state.now, encodable(message)))
