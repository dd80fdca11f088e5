"""Follow aider's chat line by line, to tell which model made each reply and what it used."""

import re
from typing import NamedTuple

from flipwatch.model.usage import Usage
from flipwatch.pricing.tokens import count_tokens

VERSION = re.compile(r"Aider v\d")
USER = "#### "
_NEW_CHAT = "# aider chat started at "
_ROUNDED_FROM = 1000
_NUMBER = r"(\d{1,9}(?:\.\d)?k?)"
_TOKENS = re.compile(
    rf"Tokens: {_NUMBER} sent(?:, {_NUMBER} cache write)?(?:, {_NUMBER} cache hit)?, {_NUMBER} received"
)
_COST = re.compile(r"\$(\d{1,6}\.\d+)(?: message|$)")
_MODEL = re.compile(r"(?:Main model|Model): (\S+) with ?(architect)?")
_EDITOR = re.compile(r"(?:^Editor model: |\s--editor-model[ =])(\S+)")
_FILE_ADDED = re.compile(r"Add file to the chat\?.*: [ya]\w*$", re.IGNORECASE)


class Reply(NamedTuple):
    """One `Tokens:` line. Counts of 1,000 and more are rounded."""

    sent: int
    cache_write: int
    cache_hit: int
    received: int
    line_number: int
    model: str
    was_streamed: bool
    chat: list[str]
    text: slice
    """Where it stands in `chat`."""
    dollars: float | None = None

    @property
    def is_exact(self) -> bool:
        """Not so if it was streamed, which aider only estimates, or if the cache's share is rounded."""
        return (
            bool(self.sent)
            and not self.was_streamed
            and max(self.cache_hit, self.cache_write) < _ROUNDED_FROM
        )

    def split(self, sent: int, received: int) -> Usage:
        if not (sent or received):  # the backend reported zero usage
            before, text = "\n".join(self.chat[: self.text.start]), "\n".join(self.chat[self.text])
            return Usage(count_tokens(before), output=count_tokens(text))
        read = min(self.cache_hit, sent)
        write = min(self.cache_write, sent - read)
        return Usage(sent - read - write, read, write, received)


class Dialogue:
    """In an architect's turn the main model plans, and every call after the plan is the editor model's."""

    def __init__(self) -> None:
        self._line_number = 0
        self._just_told: Reply | None = None
        self._begin_chat()

    def _begin_chat(self) -> None:
        self._model = self._editor = ""
        self._streams = True
        self._in_architect_mode = self._is_architects_turn = self._in_prompt = False
        self._replies_in_turn = 0
        self._chat: list[str] = []
        self._reply_start = 0

    def read(self, line: str) -> Reply | None:
        """The reply that this line reports. It comes again if its cost stands on the next line."""
        self._line_number += 1
        notice, told, self._just_told = line.removeprefix("> "), self._just_told, None
        was_in_prompt, self._in_prompt = self._in_prompt, line.startswith(USER)
        if self._in_prompt:
            self._prompt(line.removeprefix(USER), is_first_line=not was_in_prompt)
        elif counts := _TOKENS.match(notice):
            self._just_told = self._reply(counts)._replace(dollars=_cost_in(notice))
            return self._just_told
        elif told and told.dollars is None and notice.startswith(("Cost: $", "$")):
            return told._replace(dollars=_cost_in(notice))
        elif line.startswith(_NEW_CHAT):
            self._begin_chat()
        elif not self._note(notice) and line and notice == line:
            self._chat.append(line)
        return None

    def _prompt(self, text: str, is_first_line: bool) -> None:
        if is_first_line:
            is_command = text.startswith("/")
            self._is_architects_turn = (
                text.startswith("/architect") if is_command else self._in_architect_mode
            )
            self._replies_in_turn = 0
        self._chat.append(text)
        self._reply_start = len(self._chat)

    def _note(self, notice: str) -> bool:
        if not self._model and "--no-stream" in notice.split():  # a chat opens with the command line
            self._streams = False
        if model := _MODEL.match(notice):
            self._editor = "" if self._model not in ("", model[1]) else self._editor
            self._model, self._in_architect_mode = model[1], bool(model[2])
            self._is_architects_turn = self._in_architect_mode
        elif editor := _EDITOR.search(notice):
            self._editor = editor[1]
        elif self._replies_in_turn == 1 and _FILE_ADDED.search(notice):
            self._replies_in_turn = 0  # the architect plans again, with that file
        return bool(model)

    def _reply(self, counts: re.Match[str]) -> Reply:
        is_edit = self._is_architects_turn and self._replies_in_turn
        model = self._editor if is_edit and self._editor else self._model
        self._replies_in_turn += 1
        text, self._reply_start = slice(self._reply_start, len(self._chat)), len(self._chat)
        sent, cache_write, cache_hit, received = map(_number, counts.groups("0"))
        return Reply(
            sent, cache_write, cache_hit, received, self._line_number, model, self._streams, self._chat, text
        )


def _cost_in(notice: str) -> float | None:
    match = _COST.search(notice)
    return float(match[1]) or None if match else None


def _number(text: str) -> int:
    return round(float(text[:-1]) * 1000) if text.endswith("k") else round(float(text))


def as_printed(count: int) -> int:
    if count < _ROUNDED_FROM:
        return count
    return _number(f"{count / 1000:.1f}k" if count < 10_000 else f"{round(count / 1000)}k")
