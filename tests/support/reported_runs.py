"""Runs that every report format has to cope with."""

from flipwatch.logs import transcript
from flipwatch.model import events
from flipwatch.model.usage import Usage
from support.scripted_run import ScriptedRun

ODD_PATH = "app/[id]/<b>&amp;\x1b[31m'x'.tsx"
SHOWN_ODD_PATH = "app/[id]/<b>&amp;'x'.tsx"


def eventful():
    """Everything that counts as content holds the word PRIVATE."""
    run = ScriptedRun(window=200_000)
    run.add(events.RunStarted, "run1", "claude-code", "/repo", ("claude", "PRIVATE flag"), "PRIVATE task")
    run.prompt("PRIVATE prompt").flips(ODD_PATH, 20).add(transcript.output, "reply", "PRIVATE <i>reply</i>")
    run.tool("Bash", "shell", "echo PRIVATE command", "PRIVATE result " * 9_000).call(run.context + 40_000)
    run.spend(Usage(1_000, 0, 0, 100), kind="subagent", subagent="helper")
    run.rotate().tool("Grep", "read", "PRIVATE pattern", "x" * 900).calls(9).edit(
        "b.py", new="PRIVATE line\n"
    )
    return run.add(events.NetDiff, 2, 4, 3).add(events.RunEnded, "finished", exit_status=0)


def sparse():
    """Event lists from sources that tell little."""
    session = events.SessionStarted(0, "s", "codex")
    return {
        "empty": [],
        "no usage": [session, *ScriptedRun().edit("a.py").events[-1:]],
        "one call without a time": [session, events.ModelCall(0, "c", "s", "unpriced", Usage(5, 0, 0, 1))],
        "only totals": [session, events.Totals(0, "s", 0, {"": Usage(5, 9, 0, 1)})],
        "an estimate": [events.Estimate(0, 9)],
    }
