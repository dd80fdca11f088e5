import subprocess
import sys

import psutil
import pytest

from benchmarks.logs.generate import generate
from flipwatch.agents.formats import recognise_file
from flipwatch.logs import log
from flipwatch.logs.read_ahead import read_ahead
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Output, Tick
from flipwatch.processes.process_tree import is_alive
from support.agent_trials import DATA
from support.workbench import wait_until

# The test runner may have threads of its own, which hold no lock that a child here needs.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

ENDLESS = """
import itertools, sys
from flipwatch.model.events import Tick
from flipwatch.logs.read_ahead import read_ahead
events = read_ahead(map(Tick, itertools.count()))
print(next(events), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("agent", ["claude", "codex", "with subagents"])
def test_a_log_read_ahead_gives_the_same_events_once(agent, tmp_path, monkeypatch):
    path = next((DATA / "claude-code/subagent-files").glob("*.jsonl"))
    if agent != "with subagents":
        path = tmp_path / generate(agent, tmp_path, 4).logs[0]
    expected = list(recognise_file(path).open().read(final=True))
    monkeypatch.setattr(log, "_READ_AHEAD_BYTES", 0)
    monkeypatch.setattr(log, "can_read_ahead", lambda: True)

    ahead = recognise_file(path).open()

    assert list(ahead.read(final=True)) == expected
    assert (list(ahead.read(final=True)), ahead.progress) == ([], 1)


def test_odd_events_do_not_cost_their_neighbours():
    odd_text = [Output(1, "reply", "\ud800")]

    assert list(read_ahead(iter([Tick(1), Tick(-1), Tick(2)]))) == [Tick(1), Damage(0), Tick(2)]
    assert list(read_ahead(iter(odd_text))) == odd_text


def test_an_error_in_the_child_is_raised_in_the_parent():
    def failing():
        yield Tick(1)
        raise UserError("a line is too long")

    with pytest.raises(UserError, match="a line is too long"):
        list(read_ahead(failing()))


def test_the_child_ends_when_its_reader_stops_early():
    before = set(psutil.Process().children())
    events = read_ahead(map(Tick, range(10**12)))
    assert next(events) == Tick(0)

    events.close()

    assert set(psutil.Process().children()) <= before


def test_the_child_ends_when_its_parent_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()

    wait_until(lambda: not is_alive(child))
