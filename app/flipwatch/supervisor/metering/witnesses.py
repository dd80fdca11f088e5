"""Count each model call once, whichever saw it: the agent's log, its hook or its stdout.

The log says the most about a call, so what the others saw is held back briefly for the log to confirm. They
do not all know a call's id, but all know the size of its prompt.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from flipwatch.model.events import ModelCall

Witness = Literal["log", "hook", "stdout"]

_LOG_LAG_SECONDS = 0.5
_MISSES_OF_A_SILENT_LOG = 2


@dataclass(eq=False)
class _Sighting:
    call: ModelCall
    witnesses: set[Witness] = field(default_factory=set)
    seen_at: float = field(default_factory=time.monotonic)
    is_counted: bool = False


class Witnesses:
    def __init__(self) -> None:
        self._by_id: dict[str, _Sighting] = {}
        self._by_size: defaultdict[tuple[str, int], list[_Sighting]] = defaultdict(list)
        self._held: list[_Sighting] = []
        self._latest_logged: dict[str, _Sighting] = {}
        self._misses: dict[str, int] = {}
        """For each session, how many calls in a row its log has left out."""
        self.heirs: set[str] = set()
        """Sessions that begin with a copy of another's calls. Their own totals hold those again."""

    @property
    def unconfirmed(self) -> list[ModelCall]:
        """Calls that a hook saw end, and that will be counted soon."""
        return [each.call for each in self._held if "hook" in each.witnesses]

    def is_log_silent(self, session: str) -> bool:
        return self._misses.get(session, 0) >= _MISSES_OF_A_SILENT_LOG

    def confirm(self, witness: Witness, call: ModelCall) -> ModelCall:
        """Take a call that counts at once. If it was counted before, it gets the id that it had then."""
        sighting = self._sighting_of(witness, call)
        if sighting.is_counted and sighting.call.session != call.session:
            self.heirs.add(call.session)
        if sighting in self._held:
            self._held.remove(sighting)
        self._latest_logged[call.session], self._misses[call.session] = sighting, 0
        id = sighting.call.id if sighting.is_counted else call.id
        sighting.call, sighting.is_counted = replace(call, id=id), True
        return sighting.call

    def offer(self, witness: Witness, call: ModelCall) -> Iterator[ModelCall]:
        """Hold a call back. If it has been counted already, and with less, it comes out again."""
        if (logged := self._latest_logged.get(call.session)) and logged.call.model == call.model:
            call = replace(
                call, provider=call.provider or logged.call.provider, tier=call.tier or logged.call.tier
            )
        sighting = self._sighting_of(witness, call)
        known = sighting.call
        accuracy = "exact" if call.accuracy == "exact" else known.accuracy
        sighting.call = replace(known, usage=known.usage | call.usage, accuracy=accuracy)
        if sighting.is_counted and sighting.call.usage != known.usage:
            yield sighting.call
        elif not sighting.is_counted and sighting not in self._held:
            self._held.append(sighting)

    def release(self, final: bool) -> Iterator[ModelCall]:
        """The calls for which the log has had time enough."""
        for sighting in [each for each in self._held if final or self._is_overdue(each)]:
            self._held.remove(sighting)
            session, logged = sighting.call.session, self._latest_logged.get(sighting.call.session)
            if (
                logged
                and logged.witnesses == {"log"}
                and abs(logged.seen_at - sighting.seen_at) < _LOG_LAG_SECONDS
            ):
                logged.witnesses |= sighting.witnesses  # the same reply, which the log has split into parts
            else:
                sighting.is_counted = True
                self._misses[session] = self._misses.get(session, 0) + 1
                yield sighting.call

    def _is_overdue(self, sighting: _Sighting) -> bool:
        """stdout shows a reply from its first words, long before the log does. So it awaits the next."""
        has_ended = "hook" in sighting.witnesses or sighting is not self._held[-1]
        is_late = has_ended and time.monotonic() - sighting.seen_at > _LOG_LAG_SECONDS
        return is_late or self.is_log_silent(sighting.call.session)

    def _sighting_of(self, witness: Witness, call: ModelCall) -> _Sighting:
        if not (sighting := self._by_id.get(call.id)):
            alike = self._by_size[call.session, call.usage.context]
            if not (sighting := next((each for each in alike if witness not in each.witnesses), None)):
                alike.append(sighting := _Sighting(call))
            self._by_id[call.id] = sighting
        if witness == "hook":
            sighting.seen_at = time.monotonic()
        sighting.witnesses.add(witness)
        return sighting
