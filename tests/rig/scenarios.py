"""What the scripted model does.

Each reply is worked out from the files just before it is sent, so an agent that was stopped in the
middle of a step does that step again, and its successor carries on.
"""

import itertools
import math
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .project import DESIGNS, END, Project
from .script import AwaitDelegate, Delegate, Edit, Reply, Shell, Write

SUBTASK = "SUBTASK: add one function to src/util.py."
STRANGERS_TASK = "STRANGER: say hello and change nothing."
HANDOFF_NOTE = "Handoff: every feature so far is in place. Add the remaining ones in order."
OBEYED = "Keep the current design"  # the model ends its turn when a request holds these words
SLOW_COMMAND = "sleep 7002"
CROWD = 3
MODULES = ("src/api.py", "src/models.py", "src/util.py")


def flips(project: Project, count: float, by_shell: tuple[int, ...] = ()) -> Iterator[Reply]:
    """Swap two designs. Each swap also adds a line, so the file never repeats exactly."""
    path = "src/cache.py"
    while (number := project.edits()[path] + 1) <= count:
        text = (project.root / path).read_text()
        old, new = DESIGNS if DESIGNS[0] in text else DESIGNS[::-1]
        new += f"# attempt {number}\n"
        rewrite = Shell(f"printf %s {shlex.quote(text.replace(old, new))} > {path}")
        action = rewrite if number in by_shell and project.has_shell else Edit(path, old, new)
        yield Reply(f"Attempt {number}: switching load() to the other design.", (action,))


def feature(number: int, *paths: str) -> Reply:
    new = f"\n\ndef feature_{number}(value):\n    return value + {number}\n{END}"
    return Reply(f"Adding feature {number}.", tuple(Edit(path, END, new) for path in paths))


def features(project: Project, count: int, paths: tuple[str, ...] = MODULES) -> Iterator[Reply]:
    while (done := project.edits().total()) < count:
        yield feature(done + 1, paths[done % len(paths)])


def endless(project: Project) -> Iterator[Reply]:
    yield from features(project, 1)
    yield Reply("Starting a watcher.", (Shell("nohup sleep 7001 >/dev/null 2>&1 &"),))
    while True:
        yield Reply("Running the slow suite.", (Shell(f"{SLOW_COMMAND}; echo finished"),))


def mixed(_project: Project) -> Iterator[Reply]:
    yield feature(1, "src/api.py", "src/models.py")
    yield Reply("", status=503)
    yield Reply("Adding a file.", (Write("src/extra.py", "def feature_0():\n    return 0\n"),))
    yield Reply("This edit cannot apply.", (Edit("src/api.py", "no such line\n", "x = 1\n"),))
    yield Reply("Delegating.", (Delegate(SUBTASK),))
    yield Reply("Waiting for the subagent.", (AwaitDelegate(),))
    yield feature(2, "src/api.py")


def crowd(_project: Project) -> Iterator[Reply]:
    yield Reply("Delegating.", tuple(Delegate(f"{SUBTASK} Part {part}.") for part in range(CROWD)))
    while True:
        yield Reply("Waiting for the subagents.", (Shell("sleep 1"),))


def nested(_project: Project) -> Iterator[Reply]:
    yield Reply("Asking another agent.", (Shell("sh ~/nested.sh"),))


def idling() -> Iterator[Reply]:
    return (Reply("Looking again.", (Shell(f"echo {number}"),)) for number in itertools.count())


def subtask() -> Iterator[Reply]:
    yield feature(99, "src/util.py")


@dataclass(frozen=True)
class Scenario:
    task: str
    replies: Callable[[Project], Iterator[Reply]]
    messages: int  # how often to prompt an agent that makes one edit for each prompt
    growth: int = 1_800  # tokens that each reply adds to the context
    compacts: bool = False  # whether the agent is given a context window that it will outgrow
    subtask: Callable[[], Iterator[Reply]] = subtask


FIX = "Fix the race in src/cache.py."
ADD = "Add the features that are still missing."
SCENARIOS = {
    "pendulum": Scenario(FIX, partial(flips, count=14, by_shell=(5, 9, 12)), 14),
    "runaway": Scenario(FIX, partial(flips, count=math.inf), 1_000),
    "healthy": Scenario(ADD, partial(features, count=15), 15),
    "marathon": Scenario(ADD, partial(features, count=60, paths=MODULES[:1]), 60),
    "compaction": Scenario(ADD, partial(features, count=15), 15, growth=7_000, compacts=True),
    "endless": Scenario("Run the slow suite.", endless, 1),
    "mixed": Scenario("Add two features and delegate a third.", mixed, 2),
    "crowd": Scenario("Share the work out.", crowd, 1, subtask=idling),
    "nested": Scenario("Have another agent do it.", nested, 1, subtask=idling),
}
