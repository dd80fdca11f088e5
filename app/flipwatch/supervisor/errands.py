"""Carry out the commands that work on files: draft or hand over a handoff, and restore a version."""

import asyncio
import difflib
import time
from collections.abc import Sequence
from contextlib import suppress

from flipwatch.analysis.state import RunState
from flipwatch.model import commands
from flipwatch.model.commands import Command, Reply
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, VersionKept
from flipwatch.model.text import encodable
from flipwatch.supervisor.agent.supervised import Handover, SupervisedAgent
from flipwatch.supervisor.debug_log import report_failure
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.rotation.handoff import HandoffWriter
from flipwatch.supervisor.steering import Steering

_VERSIONS_TO_COMPARE = 30


class Errands:
    def __init__(
        self,
        agent: SupervisedAgent,
        observer: Observer,
        recorder: Recorder,
        handoffs: HandoffWriter,
        steering: Steering,
    ) -> None:
        self._agent, self._observer, self._recorder, self._handoffs = agent, observer, recorder, handoffs
        self._tree, self._steering = observer.tree, steering
        self._edits: dict[int, tuple[str, str, str]] = {}
        self._previewed: tuple[str, int, bytes | None] | None = None
        recorder.listeners.append(self._remember)

    def refusal(self, cause: object) -> Reply | None:
        """A version that cannot be restored should pause nothing."""
        try:
            if isinstance(cause, commands.PreviewKeep):
                self._version(cause.path, cause.version)
        except UserError as error:
            return Reply(False, encodable(str(error)))
        return None

    async def run(self, command: Command, reply: asyncio.Future[Reply]) -> None:
        try:
            reply.set_result(await self._carry_out(command))
        except UserError as error:
            reply.set_result(Reply(False, encodable(str(error))))
        except Exception:
            reply.set_result(Reply(False, f"That failed: {report_failure('answering a command')}"))

    async def _carry_out(self, command: Command) -> Reply:
        match command, self._agent.continuation:
            case commands.Rotate(edited), Handover() as handover:
                path = await self._handoffs.save(edited=edited)
                text = "Quit the agent, and paste the handoff into a fresh one. Or run:\n"
                return Reply(True, text + encodable(handover.command(path)), copy=path.read_text("utf-8"))
            case commands.PreviewKeep(name, version), _:
                return Reply(True, await self._preview(name, version))
            case commands.Keep(name, version), _:
                await self._keep(name, version)
                return Reply(True, f"Restored version {version} of {name}. What it held is in the journal.")
        return Reply(True, await self._handoffs.show_draft())

    async def _preview(self, path: str, version: int) -> str:
        await self._observer.catch_up_with_tree()
        wanted, current = self._version(path, version), await self._observer.ask_tree(self._tree.read, path)
        self._previewed = path, version, current
        old, new = ((content or b"").decode(errors="replace").splitlines() for content in (current, wanted))
        lines = difflib.unified_diff(old, new, "now", f"version {version}", lineterm="")
        return await asyncio.to_thread("\n".join, lines)

    async def _keep(self, path: str, version: int) -> None:
        wanted, current = self._version(path, version), await self._observer.ask_tree(self._tree.read, path)
        if self._previewed != (path, version, current):
            raise UserError(f"{path} has changed since the preview. Look at it again.")
        self._recorder.record(VersionKept(time.time(), path, version, current or b""))
        if not await asyncio.to_thread(self._recorder.journals[0].is_on_disk):
            raise UserError(f"{path} is unchanged: its content could not be saved in the journal first.")
        history = await asyncio.to_thread(self._latest_versions, path)
        await self._observer.ask_tree(self._tree.restore, path, wanted)
        self._steering.guard(path, [*history, current or b"", wanted or b""])
        await self._observer.catch_up_with_tree()

    def _latest_versions(self, path: str) -> list[bytes]:
        versions = []
        for number in range(len(self._recorder.state.files.by_path[path].marks) + 1)[-_VERSIONS_TO_COMPARE:]:
            with suppress(UserError):
                versions.append(self._version(path, number) or b"")
        return versions

    def _version(self, path: str, version: int) -> bytes | None:
        """None is a version in which the file does not exist."""
        file = self._recorder.state.files.by_path.get(path)
        if file and 0 <= version <= len(file.marks):
            position = file.marks[max(version, 1) - 1].moment.position
            kind, before, after = self._edits[position]
            if kind == ("delete" if version else "create") and (before or after):
                return None
            if (content := self._tree.version(after if version else before)) is not None:
                return content
        raise UserError(f"That version of {path} was not seen in the working tree, so it cannot be restored.")

    def _remember(self, batch: Sequence[Event], state: RunState) -> None:
        for position, event in enumerate(batch, state.position - len(batch)):
            if isinstance(event, Edit):
                self._edits[position] = event.kind, event.before, event.after
