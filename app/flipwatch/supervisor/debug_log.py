"""A log of what the supervisor did and what went wrong in it. It holds no prompt, command or file content."""

import logging
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

from flipwatch.model.text import encodable

log = logging.getLogger("flipwatch")
log.propagate = False


def keep_debug_log(path: Path, level: int) -> None:
    """The file is made with its first line."""
    logging.raiseExceptions = False  # a full disk is the journal's to report
    handler = _File(path, encoding="utf-8", errors="backslashreplace", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.handlers = [handler]
    log.setLevel(level)


def report_failure(doing: str, error: BaseException | None = None) -> str:
    """Log an error, by default the one that is being handled, and return a sentence for the user."""
    errors = list(_with_causes(error or sys.exception() or RuntimeError()))
    for each in errors:  # without its message, which could quote a prompt or a file
        frames = "".join(traceback.format_tb(each.__traceback__))
        log.error("%s while %s, errno %s\n%s", type(each), doing, getattr(each, "errno", None), frames)
    places = "".join(f" See {handler.baseFilename}" for handler in log.handlers if isinstance(handler, _File))
    return encodable(f"an unexpected {type(errors[0]).__name__} while {doing}.{places}")


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _with_causes(inner)
    elif error:
        yield error
        yield from _with_causes(error.__cause__)


class _File(logging.FileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            if not self.stream:
                Path(self.baseFilename).parent.mkdir(0o700, parents=True, exist_ok=True)
                Path(self.baseFilename).touch(0o600)
            super().emit(record)
        except OSError:
            self.handleError(record)
