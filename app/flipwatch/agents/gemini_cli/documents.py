"""Follow a session some of whose chats are JSON documents, which are written anew at each change."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.gemini_cli.store import header_of
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import FollowedFile, JsonLinesLog
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event


class ChatLog(JsonLinesLog):
    def _follow(self, path: Path, new_decoder: Callable[[], Decoder[Any]]) -> FollowedFile:
        header = header_of(path)
        is_document = header.is_document if header else path.match("session-*.json")  # or caught half written
        return (_Document if is_document else FollowedFile)(path, new_decoder)


class _Document(FollowedFile):
    """It is read whole each time, and its decoder passes over what it has seen."""

    def read(self, final: bool) -> Iterator[Event]:
        try:
            text = self.source.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        except FileNotFoundError:
            return  # Gemini deletes its logs; what was read stands
        except OSError as error:
            raise UserError(f"cannot read {self.source.path}: {error.strerror}") from error
        self.source.offset = len(text)
        if final or text.rstrip(b"\r\n").endswith((b"\n}", b'"}', b"]}")):
            yield from self.decoder.decode_lines([text])
