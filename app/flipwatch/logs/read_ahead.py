"""Decode a long log in a child process, so that one core decodes while another folds."""

import os
import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from queue import Queue
from typing import Any, NoReturn, TypeVar

import msgspec

from flipwatch.model.events import AnyEvent, Damage, Event

Item = TypeVar("Item")

_BATCH = 500
_BATCHES_AHEAD = 32
"""Enough for the child to go on while its parent loads the prices."""


def can_read_ahead() -> bool:
    return threading.active_count() == 1  # a fork would copy the locks that other threads hold


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, or the same error. The child starts at once; what `items` changes, it changes there."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(reading)
        _produce(items, writing)
    os.close(writing)
    return _receive(child, reading)


def _receive(child: int, reading: int) -> Iterator[Any]:
    try:
        with os.fdopen(reading, "rb") as pipe:
            while batch := pickle.load(pipe):
                if isinstance(batch, Exception):
                    raise batch
                yield from _unpacked(batch) if isinstance(batch, bytes) else batch
    finally:
        with suppress(ChildProcessError):  # whoever started us may have set SIGCHLD to be ignored
            os.waitpid(child, 0)


def _produce(items: Iterator[object], writing: int) -> NoReturn:
    """A pipe holds too little to run ahead, so the batches wait in a queue that a thread sends on."""
    try:
        waiting: Queue[bytes] = Queue(_BATCHES_AHEAD)
        sender = threading.Thread(target=_send, args=(waiting, writing))
        sender.start()
        for message in _messages(items):
            waiting.put(pickle.dumps(message))
        waiting.put(b"")
        sender.join()
    finally:
        os._exit(0)  # never return into the parent's code


def _messages(items: Iterator[object]) -> Iterator[list[object] | bytes | Exception | None]:
    try:
        while batch := list(islice(items, _BATCH)):
            yield _packed(batch)
        yield None
    except Exception as error:
        yield error


def _packed(batch: list[object]) -> list[object] | bytes:
    """The child sets the pace, and it packs events three times as fast as it pickles them."""
    with suppress(UnicodeError, OverflowError):
        return msgspec.msgpack.encode(batch) if isinstance(batch[0], Event) else batch
    return batch


@cache
def _events_decoder() -> msgspec.msgpack.Decoder[list[Event]]:
    return msgspec.msgpack.Decoder(list[AnyEvent])


def _unpacked(batch: bytes) -> list[Event]:
    try:
        return _events_decoder().decode(batch)
    except msgspec.ValidationError:  # an absurd figure, which a journal could not hold either
        events = msgspec.msgpack.decode(batch, type=list[msgspec.Raw])
        if len(events) == 1:
            return [Damage(0)]
        return [event for each in events for event in _unpacked(msgspec.msgpack.encode([each]))]


def _send(waiting: Queue[bytes], writing: int) -> NoReturn:
    try:
        with os.fdopen(writing, "wb") as pipe:
            pipe.writelines(iter(waiting.get, b""))
    finally:
        os._exit(0)  # all is sent, or the parent has gone
