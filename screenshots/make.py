"""Make the pictures: `python screenshots/make.py`.

It runs the demo, and then feeds that run's journal to the real screen, a moment at a time.
It needs the fonts Fira Code and DejaVu.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from picture import picture_of
from PIL import Image
from textual.pilot import Pilot

from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import Edit, Event, Rotation, RunStarted
from flipwatch.model.limits import LimitChanges
from flipwatch.runs.feed import open_replay
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.screens.run import RunScreen

HERE = Path(__file__).parent
SMALL, MEDIUM, LARGE = (80, 24), (104, 30), (160, 48)
FILM_FRAMES = 26


class Rerun:
    """A feed of recorded events, let out as far as `run_to` says."""

    progress, outlives_viewer = 1.0, True

    def __init__(self, events: list[Event], live: bool) -> None:
        self.live, self._events, self._released = live, events, 0
        self._waiting: deque[Event] = deque()
        self._let_out = asyncio.Event()

    def run_to(self, position: int) -> None:
        self._waiting.extend(self._events[self._released : position])
        self._released = position
        self._let_out.set()

    async def wait(self) -> None:
        await self._let_out.wait()
        self._let_out.clear()

    def read(self, final: bool = False) -> Iterator[Event]:
        while self._waiting:
            yield self._waiting.popleft()

    def send(self, command: Command) -> Reply:
        return Reply(False, "This run is a recording.")

    def close(self) -> None:
        """Nothing is open."""


def record_demo(home: Path) -> list[Event]:
    """The demo's events, with its scratch folders renamed."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    subprocess.run(
        [sys.executable, "-m", "flipwatch", "demo", "--headless"], env=environment, capture_output=True
    )
    [journal] = home.rglob("journal.jsonl")
    start = next(e for e in open_replay(str(journal)).read(final=True) if isinstance(e, RunStarted))
    journal.write_text(journal.read_text().replace(start.cwd, "~/src/limiter").replace(str(home), "~"))
    return list(open_replay(str(journal)).read(final=True))


@asynccontextmanager
async def screen(
    feed: Rerun, size: tuple[int, int], what_if: LimitChanges | None = None
) -> AsyncIterator[Pilot[Any]]:
    app = FlipwatchApp[None](RunScreen(feed, what_if, clock=lambda: 0))
    async with app.run_test(size=size) as pilot:
        await pilot.pause(0.5)
        yield pilot


async def take_stills(events: list[Event]) -> None:
    rotation = next(at for at, event in enumerate(events) if isinstance(event, Rotation))
    flipping = [at for at, event in enumerate(events) if at > rotation and isinstance(event, Edit)][1] + 1
    stills = {
        "live": (LARGE, flipping, []),
        "live-80x24": (SMALL, flipping, []),
        "live-light": (MEDIUM, flipping, ["t"]),
        "file": (MEDIUM, flipping, ["enter"]),
        "spend": (MEDIUM, flipping, ["s"]),
        "replay": (LARGE, len(events), ["N", "N"]),
    }
    for name, (size, position, keys) in stills.items():
        feed = Rerun(events, live=position < len(events))
        feed.run_to(position)
        async with screen(
            feed, size, None if feed.live else LimitChanges({"on_oscillation": "kill"})
        ) as pilot:
            await pilot.press(*keys)
            await pilot.pause(0.3)
            picture_of(pilot.app).save(HERE / f"{name}.png", optimize=True)


async def film(events: list[Event]) -> None:
    feed, frames = Rerun(events, live=True), []
    async with screen(feed, MEDIUM) as pilot:
        for frame in range(2, FILM_FRAMES):
            feed.run_to(len(events) * frame // FILM_FRAMES)
            await pilot.pause(0.2)
            frames.append(picture_of(pilot.app))
        await pilot.press("enter")
        await pilot.pause(0.3)
        frames.append(picture_of(pilot.app))
    # With one palette, a frame need hold only what has changed.
    sample = Image.new("RGB", (frames[0].width, 2 * frames[0].height))
    sample.paste(frames[-1])
    sample.paste(frames[len(frames) * 2 // 3], (0, frames[0].height))
    palette = sample.quantize(128)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [500] * (len(frames) - 2) + [1500, 3000]
    first.save(
        HERE / "demo.gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True
    )


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as scratch:
        demo = record_demo(Path(scratch))
    asyncio.run(take_stills(demo))
    asyncio.run(film(demo))
