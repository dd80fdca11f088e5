"""The scripted model: picks each reply and invents its usage."""

import json
import re
from collections.abc import Iterator

from .agents import Agent
from .project import Project
from .scenarios import HANDOFF_NOTE, OBEYED, STRANGERS_TASK, SUBTASK, Scenario
from .script import Edit, Kind, Read, Reply, Request, Shell, Usage

FLOOR = 20_000  # stands in for the system prompt and the tool definitions
ASKS_FOR_HANDOFF = re.compile(r"\bhand-?off\b", re.IGNORECASE)
FIXED_REPLIES: dict[Kind, str] = {
    "handoff": HANDOFF_NOTE,
    "compaction": "<summary>Several features were added. Carry on.</summary>",
    "side": '{"title": "Scripted run"}',
    "stranger": "Hello.",
}


class Cursor:
    """Walks a script as far as the agent's tools allow, reading a file before editing it if it must."""

    def __init__(self, replies: Iterator[Reply], agent: Agent) -> None:
        self.replies = (r for r in replies if all(type(action) in agent.tools for action in r.actions))
        self.reads_first = Read in agent.tools
        self.postponed: Reply | None = None
        self.files_read: set[str] = set()

    def advance(self) -> Reply:
        reply = self.postponed or next(self.replies, Reply("The work is finished."))
        self.postponed = None
        unread = sorted(
            {action.path for action in reply.actions if isinstance(action, Edit)} - self.files_read
        )
        if unread and self.reads_first:
            self.postponed = reply
            self.files_read.update(unread)
            return Reply("Reading first.", tuple(map(Read, unread)))
        if any(isinstance(action, Shell) for action in reply.actions):
            self.files_read.clear()  # the command may change them
        return reply


class Model:
    def __init__(self, agent: Agent, scenario: Scenario, project: Project) -> None:
        self.cursors = {
            "main": Cursor(scenario.replies(project), agent),
            "subagent": Cursor(scenario.subtask(), agent),
        }
        self.growth = scenario.growth
        self.writes_cache = agent.protocol.WRITES_CACHE
        self.calls = 0

    def respond(self, request: Request) -> tuple[Kind, Reply, Usage]:
        self.calls += 1
        kind = classify(request)
        if kind == "compaction" or (kind == "main" and not request.turns):
            self.cursors["main"].files_read.clear()
        if kind == "main" and OBEYED in json.dumps(request.body):
            return kind, Reply("I will keep it."), self._usage(request)
        reply = self.cursors[kind].advance() if kind in self.cursors else Reply(FIXED_REPLIES[kind])
        return kind, reply, self._usage(request)

    def _usage(self, request: Request) -> Usage:
        """The context follows the conversation that was sent, so it drops in a fresh or compacted one."""
        if request.kind == "side":
            return Usage(900 + self.calls, 0, 0, 30, 10)
        reasoning = 40 + self.calls * 53 % 160
        output = 180 + self.calls * 37 % 240 + reasoning
        context = FLOOR + sum(map(len, request.prompts)) // 4 + self.growth * request.turns
        cached = context - self.growth if request.turns else 0
        fresh = 3 + self.calls % 7 if self.writes_cache else context - cached
        return Usage(fresh, cached, context - cached - fresh, output, reasoning)


def classify(request: Request) -> Kind:
    if request.kind != "main":
        return request.kind
    if any(STRANGERS_TASK in prompt for prompt in request.prompts):
        return "stranger"
    if any(SUBTASK in prompt for prompt in request.opening):
        return "subagent"
    # Only a follow-up asks for a handoff: an opening prompt that mentions one is being given it.
    return "handoff" if any(map(ASKS_FOR_HANDOFF.search, request.follow_ups)) else "main"
