"""Drive the screen from a scripted feed."""

import asyncio
from collections import deque
from contextlib import asynccontextmanager
from itertools import count

from flipwatch.diffs.edits import changes_between, edit_of
from flipwatch.logs import transcript
from flipwatch.model import events
from flipwatch.model.commands import Reply
from flipwatch.model.limits import Limits
from flipwatch.model.usage import Rates, Usage
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.screens.run import RunScreen

START = 1_780_000_000.0
FLIPPER = "src/limiter.py"
_FRAME = "import threading\n\n\nclass Limiter:\n    def acquire(self, cost: int = 1) -> bool:\n{}\n"
DESIGNS = (
    _FRAME.format(
        "        with self._lock:\n            self._refill()\n            return self._take(cost)"
    ),
    _FRAME.format(
        '        ticket = self._queue.put(("take", cost))\n        return ticket.wait(timeout=0.5)'
    ),
)


class ScriptedFeed:
    """Hands over whatever is added to it. An exception among the events is raised in its turn."""

    progress = 0.5

    def __init__(self, script=(), *, live=True, outlives_viewer=True, replies=None):
        self.live, self.outlives_viewer = live, live and outlives_viewer
        self.replies, self.sent = replies or {}, []
        self.reads = 0
        self._waiting, self._added = deque(script), asyncio.Event()

    def add(self, *script):
        self._waiting.extend(script)
        self._added.set()

    async def wait(self):
        await self._added.wait()
        self._added.clear()

    def read(self, final=False):
        self.reads += 1
        while self._waiting:
            item = self._waiting.popleft()
            if isinstance(item, Exception):
                raise item
            if isinstance(item, events.Event):
                yield item
            else:
                item.wait(10)  # a threading.Event holds the load here

    def send(self, command):
        self.sent.append(command)
        return self.replies.get(type(command), Reply(True))


class Story:
    """Writes a run's events, a step at a time."""

    def __init__(self, task="Fix the race in the rate limiter, and keep the tests green.", **limits):
        self.at, self.context = START, 20_000
        self._ids, self._files, self._session = count(), {FLIPPER: DESIGNS[1]}, "first"
        self.events = [
            events.RunStarted(START, "run", "claude-code", "/srv/limiter"),
            events.LimitsSet(START, Limits(**{"budget_tokens": 400_000, "on_budget": "pause", **limits})),
            events.ModelDescribed(START, "sonnet", (Rates(3, 0.3, 3.75, 6, 15),), 200_000),
            events.SessionStarted(START, self._session, "claude-code"),
            transcript.prompt(START, task),
        ]

    def take(self):
        taken, self.events = self.events, []
        return taken

    def call(self, reply="", growth=2_400):
        self.at += 21
        usage = Usage(12, self.context, growth, 620)
        self.context += growth
        self.events.append(
            events.ModelCall(self.at, f"call-{next(self._ids)}", self._session, "sonnet", usage)
        )
        if reply:
            self.events.append(transcript.output(self.at, "reply", reply))

    def tool(self, name, kind, target, result="", failed=False):
        id = f"tool-{next(self._ids)}"
        self.events.append(transcript.tool_call(self.at, id, name, kind, target, target.encode()))
        self.events.append(transcript.tool_result(self.at + 2, id, result, failed))
        return id

    def edit(self, path, content, author="agent"):
        id = self.tool("Edit", "edit", path) if author == "agent" else ""
        changes = changes_between(self._files.get(path, ""), content)
        self._files[path] = content
        self.events.append(
            edit_of(self.at + 2, f"edit-{next(self._ids)}", path, changes, tool=id, author=author)
        )

    def flip(self, times, path=FLIPPER):
        for _ in range(times):
            design = int(self._files.get(path) == DESIGNS[0])
            self.call(("A lock is simpler to reason about.", "A queue avoids the contention.")[design])
            self.edit(path, DESIGNS[design])
            self.call()
            self.tool("Bash", "shell", "pytest -q", "....\n31 passed in 0.42s")

    def rotate(self):
        self.context, self._session = 19_000, f"session-{next(self._ids)}"
        self.events.append(events.Rotation(self.at, "the user asked", "Go on."))
        self.events.append(events.SessionStarted(self.at, self._session, "claude-code"))


def pendulum(path=FLIPPER, **options):
    """Some sound work, a rotation, and then a file that flips."""
    story = Story(rotate_at=90_000, **options)
    story.call("I will start with the limiter and its tests.")
    story.tool("Read", "read", path, DESIGNS[1])
    story.call(growth=14_000)
    story.tool("Bash", "shell", "pytest -q", "F...\n1 failed, 30 passed", failed=True)
    for number in range(1, 9):
        story.call()
        name = "app/[id]/page.tsx" if number % 4 == 0 else "tests/test_limiter.py"
        story.edit(name, "".join(f"check({line})\n" for line in range(number * 3)))
    story.edit("README.md", "# Limiter\n", author="outside")
    story.rotate()
    story.flip(7, path)
    story.events.append(events.NetDiff(story.at, 4, 48, 18))
    return story


def app_for(feed, what_if=None, clock=lambda: START):
    return FlipwatchApp(RunScreen(feed, what_if, clock))


class Viewer:
    """A user in front of the screen."""

    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        for _ in range(1000):
            if condition():
                return
            await asyncio.sleep(0.01)
        raise AssertionError(f"the condition never held; the screen shows:\n{self.text}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.text)

    async def click_on(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y))

    async def loaded(self):
        await self.until(lambda: self.app.screen.playhead.snapshot.loaded)
        await self.stops_seeing("LOADING")
        await self.stops_seeing("Loading…")


@asynccontextmanager
async def viewing(feed, size=(80, 24), **options):
    async with app_for(feed, **options).run_test(size=size, notifications=True) as pilot:
        yield Viewer(pilot)
