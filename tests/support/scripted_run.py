"""Write a run's events by hand, with usage that is easy to reckon with."""

from itertools import count

from flipwatch.analysis.state import RunState
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.model import events
from flipwatch.model.limits import LimitChanges
from flipwatch.model.usage import Rates, Usage

START = 1_800_000_000.0  # 2027-01-15 08:00:00 UTC
DESIGNS = (
    "with LOCK:\n    if key not in CACHE:\n        CACHE[key] = fetch(key)\n",
    "value = CACHE.get(key)\nif value is None:\n    value = CACHE.setdefault(key, fetch(key))\n",
)


def changed(**limits):
    return LimitChanges(limits)


class ScriptedRun:
    """Each event takes a second. A call reads the whole of the call before it from the cache."""

    def __init__(self, *, floor=20_000, growth=2_000, output=500, window=0):
        self.floor, self.growth, self.output = floor, growth, output
        self.events, self.context, self._ids, self._sessions = [], 0, count(), count(1)
        self.add(events.ModelDescribed, "model", (Rates(1, 0.1, 1, 1, 1),), window)
        self.start_session()

    @property
    def now(self):
        return START + len(self.events)

    def add(self, make, *fields, **named):
        self.events.append(make(self.now, *fields, **named))
        return self

    def start_session(self):
        self.session, self.context = f"s{next(self._sessions)}", 0
        return self.add(events.SessionStarted, self.session, "claude-code", "/repo")

    def call(self, size=None, *, cached=None, output=None):
        size = size or (self.context + self.growth if self.context else self.floor)
        cached = min(self.context, size) if cached is None else cached
        self.context = size
        return self.spend(Usage(size - cached, cached, 0, output or self.output))

    def spend(self, usage, model="model", **named):
        return self.add(events.ModelCall, f"c{next(self._ids)}", self.session, model, usage, **named)

    def calls(self, number):
        for _ in range(number):
            self.call()
        return self

    def prompt(self, text):
        return self.add(transcript.prompt, text)

    def tool(self, name, kind, target, result="", subagent=""):
        id = f"t{next(self._ids)}"
        self.add(transcript.tool_call, id, name, kind, target, b"", subagent)
        return self.add(transcript.tool_result, id, result, False)

    def edit(self, path, old="", new="x = 1\n"):
        return self.add(edit_of, f"e{next(self._ids)}", path, [events.Change(old, new)])

    def flips(self, path, number):
        for flip in range(number):
            self.call().edit(path, DESIGNS[flip % 2], DESIGNS[1 - flip % 2])
        return self

    def compact(self, cost=0):
        if cost:
            self.spend(Usage(cost), kind="compaction")
        self.context = 0
        return self.add(events.Compaction)

    def rotate(self, handoff=500):
        """As the supervisor does it, up to and including the successor's first call."""
        self.prompt("[flipwatch] Write your summary.").call(output=700)
        self.add(events.Rotation, "the context is large", "the handoff")
        return self.start_session().prompt("[flipwatch] Carry on.").call(self.floor + handoff)

    def fold(self, what_if=None):
        return RunState(what_if).apply_all(self.events)
