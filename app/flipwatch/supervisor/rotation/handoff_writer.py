"""Draft and save a run's handoffs."""

from asyncio import to_thread
from copy import copy
from pathlib import Path

from flipwatch.analysis.state import RunState
from flipwatch.logs.transcript import OWN_PROMPT_MARK
from flipwatch.model.errors import UserError
from flipwatch.model.text import encodable
from flipwatch.runs.store import write_private
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.rotation import handoff


class HandoffWriter:
    """Counting tokens is slow, so the text is written on a thread, from a copy of the state."""

    def __init__(self, state: RunState, observer: Observer, folder: Path, prompt: str) -> None:
        self.latest: Path | None = None
        self._state, self._observer, self._folder, self._prompt = state, observer, folder, encodable(prompt)
        self._summary = self._shown = ""

    async def show_draft(self) -> str:
        self._shown = await self._draft()
        return self._shown

    async def save(self, summary: str = "", edited: str | None = None) -> Path:
        """A draft that the user left as it was is written again, from what is true now."""
        await self._observer.catch_up_with_tree()
        if summary:
            self._summary = summary
        elif self._summary:
            summary = f"This is from an earlier session, and more has been done since.\n{self._summary}"
        draft = edited if edited and edited.strip() != self._shown.strip() else await self._draft()
        text = await to_thread(handoff.with_summary, draft, self._task(), summary)
        if OWN_PROMPT_MARK not in text:
            text = f"{OWN_PROMPT_MARK} {text}"
        path = self._folder / f"handoff-{len(self._state.rotations) + 1}.md"
        try:
            self.latest = write_private(path, text.encode())
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error
        return path

    def _task(self) -> str:
        return handoff.task_of(self._state, self._prompt)

    async def _draft(self) -> str:
        changed = await self._observer.ask_tree(self._observer.tree.changed_files)
        return await to_thread(handoff.draft, copy(self._state), self._task(), changed)
