"""Run a supervisor for `run` or `watch`, with or without the screen, and say how it ended."""

from contextlib import closing

from flipwatch.analysis.state import RunState
from flipwatch.cli.terminal import say, show
from flipwatch.reports import narration
from flipwatch.runs.feed import Feed
from flipwatch.runs.live_run import LiveRun
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.announcers import Console
from flipwatch.supervisor.hosting import StoredSupervision


def supervise(agent: SupervisedAgent, settings: Settings) -> int:
    supervision = StoredSupervision(agent, settings)
    opening = f"run {supervision.run.id}: {narration.limits_line(settings.limits, settings.is_backstop)}"
    if settings.display != "screen" or settings.is_backstop:
        say(opening)
    if settings.display == "screen":
        supervision.detach()
        return show_live(LiveRun(supervision.run))
    for warning in settings.warnings if settings.interactive else ():
        say(warning)
    return conclude(supervision.run_here(Console(silent=bool(settings.interactive))))


def show_live(feed: Feed) -> int:
    with closing(feed):
        state = show(feed)
    return conclude(state) if state.end or feed.outlives_viewer else 0


def conclude(state: RunState) -> int:
    for line in narration.last_lines(state):
        say(line)
    return narration.EXIT_STATUS.get(state.outcome, 0)
