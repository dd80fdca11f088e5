"""Decode a long log in a child process, so that one core decodes while another folds."""

import os
import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from queue import Queue
from typing import NoReturn

from flipwatch.model.events import Event

_BATCH = 500
_BATCHES_AHEAD = 32
"""Enough for the child to go on while its parent loads the prices."""


def can_read_ahead() -> bool:
    return threading.active_count() == 1  # a fork would copy the locks that other threads hold


def read_ahead(events: Iterator[Event]) -> Iterator[Event]:
    """The same events, or the same error. Whatever `events` changes, it changes only in the child."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(reading)
        _produce(events, writing)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            while batch := pickle.load(pipe):
                if isinstance(batch, Exception):
                    raise batch
                yield from batch
    finally:
        with suppress(ChildProcessError):  # whoever started us may have set SIGCHLD to be ignored
            os.waitpid(child, 0)


def _produce(events: Iterator[Event], writing: int) -> NoReturn:
    """A pipe holds too little to run ahead, so the batches wait in a queue that a thread sends on."""
    try:
        waiting: Queue[bytes] = Queue(_BATCHES_AHEAD)
        sender = threading.Thread(target=_send, args=(waiting, writing))
        sender.start()
        for message in _messages(events):
            waiting.put(pickle.dumps(message))
        waiting.put(b"")
        sender.join()
    finally:
        os._exit(0)  # never return into the parent's code


def _messages(events: Iterator[Event]) -> Iterator[list[Event] | Exception | None]:
    try:
        while batch := list(islice(events, _BATCH)):
            yield batch
        yield None
    except Exception as error:
        yield error


def _send(waiting: Queue[bytes], writing: int) -> NoReturn:
    try:
        with os.fdopen(writing, "wb") as pipe:
            pipe.writelines(iter(waiting.get, b""))
    finally:
        os._exit(0)  # all is sent, or the parent has gone
