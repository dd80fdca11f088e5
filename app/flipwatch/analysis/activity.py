"""Follow what the agent is doing and what it was told, and notice when it is stuck."""

import re
from collections.abc import Iterator

from msgspec import Struct

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.model.events import Prompt, ToolCall, ToolResult
from flipwatch.model.text import one_line
from flipwatch.model.units import format_size

REPEATED_FAILURES = 4
TOKENS_WITHOUT_AN_EDIT = 1_000_000
_TEST_COMMAND = re.compile(
    r"(?:^|[\s;&|(/])(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|nextest"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|make|just|mise|mix|mvn|gradlew?|dotnet|swift)(?: run)? test)\b"
)


class ToolRun(Struct, frozen=True, gc=False):
    call: ToolCall
    result: ToolResult


class Activity(Copyable):
    def __init__(self) -> None:
        self.running: dict[str, ToolCall] = {}
        self.prompts: list[Prompt] = []
        """The user's instructions, without the prompts that flipwatch sent."""
        self.last_test: ToolRun | None = None
        self._failures: dict[int, tuple[int, int]] = {}
        self._spent_at_last_edit = 0.0
        self._idle_spend_told = False

    @property
    def instruction(self) -> int:
        """Goes up with each instruction that differs from the one before it."""
        return len(self.prompts)

    def instruct(self, prompt: Prompt) -> None:
        if not self.prompts or prompt.digest != self.prompts[-1].digest:
            self.prompts.append(prompt)

    def end_tools(self, lane: int) -> None:
        for id in [id for id, call in self.running.items() if call.lane == lane]:
            del self.running[id]

    def finish(self, call: ToolCall, result: ToolResult) -> Alert | None:
        if call.kind == "shell" and _TEST_COMMAND.search(call.target):
            self.last_test = ToolRun(call, result)
        failure, count = self._failures.pop(call.digest, (0, 0))
        if not result.failure:
            return None
        count = count + 1 if failure == result.failure else 1
        self._failures[call.digest] = result.failure, count
        if count != REPEATED_FAILURES:
            return None
        # The command is left out: it may hold a secret, and alerts reach shared reports.
        text = f"One {one_line(call.name)} call has failed the same way {count} times, with no edit between."
        return Alert("repeated-failure", text)

    def note_edit(self, spent: float) -> None:
        self._failures = {}
        self._spent_at_last_edit, self._idle_spend_told = spent, False

    def check_spend(self, spent: float) -> Iterator[Alert]:
        idle_spend = spent - self._spent_at_last_edit
        if idle_spend >= TOKENS_WITHOUT_AN_EDIT and not self._idle_spend_told:
            self._idle_spend_told = True
            yield Alert("no-edits", f"{format_size(idle_spend)} tokens have been spent without an edit.")
