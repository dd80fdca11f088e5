"""The screen: the only part of the application that knows Textual."""

from collections.abc import Callable

from flipwatch.analysis.state import RunState
from flipwatch.model.limits import LimitChanges
from flipwatch.runs import catalog
from flipwatch.runs.feed import Feed
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.screens.picker import PickerScreen
from flipwatch.tui.screens.run import RunScreen


def view(feed: Feed, what_if: LimitChanges | None = None) -> RunState:
    """Show a run until the user leaves, and return its latest state. The caller closes the feed."""
    screen = RunScreen(feed, what_if)
    FlipwatchApp[None](screen).run_to_end()
    return screen.playhead.snapshot.latest


def pick(summarise: Callable[[catalog.Entry], catalog.Entry]) -> catalog.Entry | None:
    """Let the user choose a run or a session."""
    return FlipwatchApp[catalog.Entry](PickerScreen(catalog.entries(), summarise)).run_to_end()
