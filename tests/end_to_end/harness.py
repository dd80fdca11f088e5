"""Drives the flipwatch command inside a rig.

flipwatch's stderr is left to pytest, which shows it with every failure.
"""

import json
import subprocess
import time
from itertools import accumulate, chain, combinations

import psutil
import pytest

from rig import ledger
from rig.agents import AGENTS

GATED = ("claude", "codex", "dsh", "opencode", "pi")
PATIENCE = 240  # seconds after which a run counts as hung


def for_agents(*only, without=()):
    """Opts a test into the real-agent suite, once for each agent."""
    names = [name for name in only or AGENTS if name not in without]
    each = [pytest.param(name, marks=pytest.mark.real_agents) for name in names]
    return pytest.mark.parametrize("agent", each)


def start(rig, *command, stdout=subprocess.DEVNULL):
    with rig.stdin.open() as stdin:
        words = rig.inside([str(word) for word in command])
        return subprocess.Popen(words, cwd=rig.project.root, env=rig.env, stdin=stdin, stdout=stdout)


def output_of(rig, *command):
    process = start(rig, *command, stdout=subprocess.PIPE)
    output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    return output.decode()


def wait_until(condition, while_running):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert while_running.poll() is None, "the run ended too soon"
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def assert_nothing_runs(rig):
    # The supervisor's guard ends only once the supervisor has.
    _, survivors = psutil.wait_procs(rig.processes(), timeout=5)
    assert [process.info["cmdline"] for process in survivors if process in rig.processes()] == []


class Run:
    """`flipwatch run --headless`, on the rig's agent unless another command is given."""

    def __init__(self, rig, *options, command=None, under=()):
        self.report_file = rig.folder / "report.json"
        words = ["run", "--headless", "--report", self.report_file, *options, "--", *(command or rig.command)]
        self.process = start(rig, *under, "flipwatch", *words)

    def report(self, *, status=0):
        """Waits for the run to end with that exit status."""
        assert self.process.wait(PATIENCE) == status
        return json.loads(self.report_file.read_text())


def calls_past(rig, budget):
    """How many calls started after the one that crossed the budget."""
    calls = [call for call in rig.calls() if call.kind != "side"]
    return sum(total >= budget for total in accumulate(map(ledger.equivalent, calls))) - 1


def metered(report):
    return {"calls": report["calls"], **{name: report["tokens"][name] for name in ledger.TOKEN_CLASSES}}


def assert_totals(rig, report):
    found, expected = metered(report), ledger.totals(rig.recorded_calls())
    if rig.agent is AGENTS["aider"]:
        # It prints cache hits rounded to a thousand tokens, and its analytics log has none.
        assert (found["calls"], found["output"]) == (expected["calls"], expected["output"])
        assert _prompt_tokens(found) == pytest.approx(_prompt_tokens(expected), abs=500 * found["calls"])
    elif rig.agent is AGENTS["gemini"]:
        # Its routing calls are only in the sums that a launch prints when it ends by itself.
        routing = [call for call in rig.calls() if call.kind == "side" and call.delivered]
        possible = (combinations(routing, count) for count in range(len(routing) + 1))
        sums = (ledger.totals([*rig.recorded_calls(), *some]) for some in chain.from_iterable(possible))
        assert any(found == {**tokens, "calls": expected["calls"]} for tokens in sums), (found, expected)
    else:
        assert found == expected
        assert report["tokens"]["accuracy"] == "exact"


def _prompt_tokens(totals):
    return sum(totals[name] or 0 for name in ("input", "cache_read", "cache_write"))


def edits(report):
    return {file["path"]: file["edits"] for file in report["files"]}
