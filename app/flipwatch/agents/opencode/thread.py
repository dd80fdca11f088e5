"""Decode the parts of one OpenCode session, whether the database or stdout holds them."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct, field

from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder, parser_with_defaults
from flipwatch.logs.transcript import EventBuilder
from flipwatch.model.events import Accuracy, CallKind, Compaction, Edit, Event, Phase, SessionStarted
from flipwatch.model.usage import Count, Usage, logged_dollars

_QUOTED = re.compile(r'\A"((?:\\"|[^"])*+)"$', re.MULTILINE)
"""`opencode run` quotes an operand that has spaces. Its stdin may follow on the next line."""
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.+)", re.MULTILINE)
_FILE_KINDS = {"add": "create", "added": "create", "delete": "delete", "deleted": "delete"}
_OWN_PROVIDER = "opencode"


class Cache(Struct, frozen=True, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = Cache()

    def classes(self) -> Usage:
        usage = Usage(self.input, self.cache.read, self.cache.write, self.output)
        holds_reasoning = self.total == usage.context + self.output  # the total leaves no room for more
        return usage if holds_reasoning else usage + Usage(output=self.reasoning)


class Span(Struct, frozen=True, gc=False):
    start: Count = 0
    end: Count | None = None


class ToolState(Struct, gc=False):
    status: str = ""
    input: Raw = Raw(b"{}")
    output: str = ""
    error: str = ""
    title: str = ""
    metadata: Raw = Raw(b"{}")
    time: Span = Span()


class Marks(Struct, gc=False):
    compaction_continue: bool = False


class Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    part_id: str = field(default="", name="partID")
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    metadata: Marks | None = None
    time: Span | None = None
    tool: str = ""
    state: ToolState | None = None
    reason: str = ""
    tokens: Tokens | None = None
    cost: object = None


class Cause(Struct, frozen=True, gc=False):
    message: str = ""


class Failure(Struct, gc=False):
    name: str = ""
    data: Cause = Cause()
    message: str = ""


class Message(Struct, gc=False):
    role: str = "assistant"
    model: str = field(default="", name="modelID")
    provider: str = field(default="", name="providerID")
    summary: Raw = Raw()
    """`true` on a compaction's reply; on a user's message, the diffs of the whole turn."""
    error: Failure | None = None

    @property
    def is_summary(self) -> bool:
        return self.summary == Raw(b"true")


class Line(Struct, gc=False):
    type: str = ""
    timestamp: Count = 0
    session: str = field(default="", name="sessionID")
    part: Part | None = None
    error: Failure | None = None


class PatchedFile(Struct, rename="camel", gc=False):
    file: str = ""
    file_path: str = ""
    move_path: str | None = None
    type: str = ""
    status: str = ""
    patch: str = ""
    diff: str = ""


class ToolMetadata(Struct, gc=False):
    exit: int | None = 0
    diff: str = ""
    filediff: PatchedFile | None = None
    files: list[PatchedFile] = []
    filepath: str = ""
    exists: bool = True
    metadata: "ToolMetadata | None" = None
    """OpenCode 2 wraps it once more on stdout."""


_wrapped_metadata = parser_with_defaults(ToolMetadata)


def _metadata(raw: Raw) -> ToolMetadata:
    outer = _wrapped_metadata(raw)
    return outer.metadata or outer


class Tools(ToolTracker[ToolState]):
    table = ToolTable(
        kinds={
            "edit": ("edit", "multiedit", "write", "apply_patch", "patch"),
            "shell": ("bash", "shell"),
            "read": ("read", "grep", "glob", "list"),
            "delegate": ("task", "subagent"),
        },
        target=("filePath", "command", "pattern", "path", "url", "query", "description", "patchText"),
        path=("filePath", "path"),
        old=("oldString",),
        new=("newString",),
        write_tool="write",
        has_edits=True,
    )

    def describe(self, id: str, name: str, input: Raw) -> Call:
        call = super().describe(id, name, input)
        if call.kind == "delegate":  # its `command` is the slash command that started it
            call.target = call.given.description or ""
        elif call.target == call.given.patchText:
            call.target = ", ".join(_PATCHED_FILE.findall(call.target))
        return call

    def edits(self, at: float, id: str, call: Call, details: ToolState) -> Iterator[Edit]:
        outcome = _metadata(details.metadata)
        named, filediff = self.table.path(call.given), outcome.filediff or PatchedFile()
        for number, file in enumerate(outcome.files):
            self.learn_folder(named, file.file)
            yield _patched(at, f"{id}:{number}", id, file, file.file_path or named or file.file)
        if not outcome.files and (path := filediff.file or outcome.filepath or named):
            self.learn_folder(path, details.title)
            reported = [] if call.is_write else changes_in_patch(filediff.patch or outcome.diff)
            changes = reported or self.requested_changes(call, path)
            yield edit_of(at, id, path, changes, tool=id, kind="modify" if outcome.exists else "create")

    def shell_result(self, text: str, failed: bool, details: ToolState) -> tuple[str, bool]:
        return text, failed or _metadata(details.metadata).exit != 0


def _patched(at: float, id: str, tool: str, file: PatchedFile, path: str) -> Edit:
    changes = changes_in_patch(file.patch or file.diff)
    if file.move_path:
        return edit_of(at, id, file.move_path, changes, tool=tool, kind="rename", renamed_from=path)
    return edit_of(at, id, path, changes, tool=tool, kind=_FILE_KINDS.get(file.type or file.status, "modify"))


class Thread(EventBuilder):
    """A main session, or with `subagent` one of that session's subagents."""

    def __init__(self, session: str, subagent: str = "") -> None:
        self.session, self.subagent = session, subagent
        self.tools = Tools()
        self.accuracy: Accuracy = "exact"
        self._phase: Phase | None = None

    def decode(self, at: float, id: str, part: Part, message: Message) -> Iterator[Event]:
        self.at = at
        if part.state:
            yield from self._tool(id, part.tool, part.state)
        elif part.type == "step-start":
            yield from self.tools.abandon(at)
            yield from self.enter("running")
        elif part.type == "step-finish":
            yield from self._step_finish(id, part, message)
        elif part.type in ("text", "reasoning") and not (part.synthetic or part.ignored):
            yield from self._text(part, message)

    def fail(self, at: float, failure: Failure) -> Iterator[Event]:
        self.at = at
        yield self.output("notice", failure.data.message or failure.message or failure.name)
        yield from self.enter("waiting")

    def enter(self, phase: Phase) -> Iterator[Event]:
        if phase != self._phase:
            self._phase = phase
            yield from self.phase(phase)

    def _tool(self, id: str, name: str, state: ToolState) -> Iterator[Event]:
        """A call is one part, updated in place. Its id is the part's, as a provider's need not be unique."""
        if state.status == "pending":  # the model is still writing its input
            return
        is_new = id not in self.tools.running
        call = self.tools.start(state.time.start / 1000 or self.at, id, name, state.input, self.subagent)
        if is_new:  # a later update only refreshes the input
            yield call
        if state.status != "running":
            end, failed = (state.time.end or 0) / 1000 or self.at, state.status != "completed"
            yield from self.tools.finish(end, id, state.output or state.error, failed, state)

    def _text(self, part: Part, message: Message) -> Iterator[Event]:
        if not part.text.strip():
            return
        if message.role == "user" and not self.subagent:
            yield from self.enter("running")
            yield transcript.prompt(self.at, _QUOTED.sub(lambda text: text[1].replace('\\"', '"'), part.text))
        elif message.role == "assistant" and not message.is_summary:
            yield self.output("reply" if part.type == "text" else "thinking", part.text)

    def _step_finish(self, id: str, part: Part, message: Message) -> Iterator[Event]:
        kind: CallKind = "compaction" if message.is_summary else "main"
        self.provider = message.provider
        if part.tokens and (usage := part.tokens.classes()):
            # It logs 0 for any model whose price it does not know, but it does know its own.
            dollars = logged_dollars(part.cost) if part.cost or message.provider == _OWN_PROVIDER else None
            yield from self.model_call(id, message.model, usage, kind, self.accuracy, dollars)
        elif part.tokens and not message.error and part.reason != "error":
            yield from self.unmeasured_call(id, message.model, kind)
        if message.is_summary and not message.error:
            yield from self.compaction()
        if part.reason not in ("tool-calls", "unknown"):
            yield from self.enter("waiting")


class Stream(Decoder[Line]):
    """The output of `opencode run --format json`. It names no model and leaves out subagents."""

    rows = msgspec.json.Decoder(Line)
    row_types = frozenset({"step_start", "step_finish", "text", "reasoning", "tool_use", "error"})
    times_calls_at_end = True

    def __init__(self) -> None:
        self._thread = Thread("")

    def decode(self, row: Line) -> Iterator[Event]:
        if row.type not in self.row_types or not row.session:
            return
        self.at = row.timestamp / 1000 or self.at
        if row.session != self._thread.session:
            self._thread = Thread(row.session)
            yield SessionStarted(self.at, row.session, "opencode")
        if row.error:
            yield from self._thread.fail(self.at, row.error)
        elif row.part:
            yield from self._part(self._thread, row.part)

    def _part(self, thread: Thread, part: Part) -> Iterator[Event]:
        if thread.tools.table.kinds.get(part.tool) == "delegate":
            thread.accuracy = "lower-bound"
        if part.metadata and part.metadata.compaction_continue:
            yield Compaction(self.at)
        folder = thread.tools.folder
        events = list(thread.decode(self.at, part.part_id or part.id, part, Message()))
        if thread.tools.folder and not folder:
            yield SessionStarted(self.at, thread.session, "opencode", thread.tools.folder)
        yield from events
