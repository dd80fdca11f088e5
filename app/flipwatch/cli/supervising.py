"""Run a supervisor for `run` or `watch`, with or without the screen, and say how it ended."""

from collections.abc import Sequence
from contextlib import closing

from flipwatch.analysis.state import RunState
from flipwatch.cli.terminal import say, show
from flipwatch.model.limits import BACKSTOP_TOKENS, Limits
from flipwatch.model.units import format_size
from flipwatch.reports import narration
from flipwatch.runs.feed import Feed
from flipwatch.runs.opening import RunFeed
from flipwatch.settings.config import Settings, Values
from flipwatch.supervisor.announcers import Console
from flipwatch.supervisor.hosting import AgentFactory, StoredSupervision
from flipwatch.supervisor.job import Mode


def settings_from(values: Values, limits: Limits, warnings: Sequence[str]) -> Settings:
    return Settings(
        limits,
        values["models"],
        values.get("on_event"),
        values.get("report"),
        values.get("journal"),
        values.get("with_content", False),
        tuple(warnings),
    )


def supervise(make_subject: AgentFactory, settings: Settings, mode: Mode, backstop: bool = False) -> int:
    supervision = StoredSupervision(make_subject, settings)
    if backstop:
        say(f"no limit was given, so a backstop of {format_size(BACKSTOP_TOKENS)} equivalent tokens applies")
    if mode == "screen":
        supervision.detach()
        return show_live(RunFeed(supervision.run))
    say(f"run {supervision.run.id}: {narration.limits_line(settings.limits)}")
    interactive = mode == "interactive"
    for warning in settings.warnings if interactive else ():
        say(warning)
    return conclude(supervision.run_here(Console(silent=interactive), interactive))


def show_live(feed: Feed) -> int:
    with closing(feed):
        state = show(feed)
    return conclude(state) if state.end or feed.outlives_viewer else 0


def conclude(state: RunState) -> int:
    for line in narration.last_lines(state):
        say(line)
    return narration.EXIT_STATUS.get(state.outcome, 0)
