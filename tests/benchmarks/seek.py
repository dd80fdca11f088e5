"""A seek in a replay, against loading it."""

import asyncio
import gc
import random
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from statistics import median

from flipwatch.runs.feed import open_replay
from flipwatch.runs.journal import HEADER_LINE, encode
from flipwatch.tui.playhead import Playhead
from flipwatch.tui.reader import Reader, Snapshot

from .bench import Bench, Table, milliseconds

EVENTS = 100_000
LOG_MEGABYTES = 600  # holds more events than that
SEEKS = 200


def measure(bench: Bench) -> Table:
    """From a journal, which loads sooner than the agent's own log and so is the harder case."""
    yield "Events", "Load", "Median seek", "Slowest seek", "Load to median", "To slowest"
    home = bench.home("claude", LOG_MEGABYTES)
    journal = home.folder / "run.jsonl"
    journal.write_bytes(HEADER_LINE + encode(islice(open_replay(home.log).read(final=True), EVENTS)))
    gc.collect()
    gc.set_threshold(50_000)  # as the command does
    started = time.perf_counter()
    playhead = Playhead(asyncio.run(_load(Reader(open_replay(str(journal))))))
    load = time.perf_counter() - started
    assert playhead.end >= EVENTS
    positions = random.Random(bench.seed).sample(range(EVENTS), SEEKS)
    seeks = [_seconds(partial(playhead.seek, position)) for position in positions]
    figures = median(seeks), max(seeks)
    yield f"{EVENTS:,}", *map(milliseconds, (load, *figures)), *(f"{load / seek:.0f}×" for seek in figures)


async def _load(reader: Reader) -> Snapshot:
    return await anext(snapshot async for snapshot in reader.snapshots() if snapshot.loaded)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
