"""The screen: the only part of the application that knows Textual."""

from flipwatch import catalog
from flipwatch.analysis.state import RunState
from flipwatch.feed import Feed
from flipwatch.limits import Limits
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.screens.picker import PickerScreen
from flipwatch.tui.screens.run import RunScreen
from flipwatch.tui.tape import Tape


def view(feed: Feed, what_if: Limits | None = None) -> RunState:
    """Show a run until the user leaves, and return its latest state. The caller closes the feed."""
    tape = Tape(feed, what_if)
    FlipwatchApp[None](RunScreen(tape)).run_to_end()
    return tape.timeline.latest


def pick() -> catalog.Entry | None:
    """Let the user choose a run or a session."""
    return FlipwatchApp[catalog.Entry](PickerScreen(catalog.entries(), catalog.summarise)).run_to_end()
