"""Read an agent's rows, take its commands apart, and stand in for its process."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.launchers import recognise_command
from flipwatch.analysis.state import RunState
from flipwatch.runs.feed import open_replay

DATA = Path(__file__).parents[1] / "data"
ODD_VALUES = (
    None,
    True,
    -1,
    10**30,
    1.5,
    "",
    "x",
    "0001-01-01T00:00:00+23:00",
    [],
    [None],
    ["x"],
    {},
    {"a": 1},
)


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def events_in(path, kind=object):
    return [event for event in recognise_file(path).open().read(final=True) if isinstance(event, kind)]


def state_of(path):
    return RunState().apply_all(events_in(path))


def priced_state_of(source):
    """Of a file or an id, as a report has it."""
    return RunState().apply_all(open_replay(str(source)).read(final=True))


def edit_counts(state):
    return {path: history.edits for path, history in state.files.by_path.items()}


def command(text):
    return recognise_command(shlex.split(text))[1]


def _variants(value):
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: variant} for variant in _variants(inner))
    elif isinstance(value, list) and value:
        yield from ([variant, *value[1:]] for variant in _variants(value[0]))


def fold_with_each_field_spoilt(decoder, path):
    """Every row, and after the first of each shape, that row with each field missing or odd."""
    lines, shapes = [], set()
    for line in path.read_text().splitlines():
        keys = []
        row = json.loads(line, object_hook=lambda found, keys=keys: keys.extend(found) or found)
        lines.append(line)
        if (shape := frozenset(keys)) not in shapes:
            shapes.add(shape)
            lines += map(json.dumps, _variants(row))
    return RunState().apply_all(decoder.decode_lines(line.encode() for line in lines))


@contextmanager
def process_with(*arguments, holding=(), **options):
    """A live process with these arguments, which holds those files open for writing."""
    script = f"files = [open(path, 'a') for path in {list(map(str, holding))}]; print(flush=True); input()"
    argv = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as child:
        child.stdout.readline()
        try:
            yield psutil.Process(child.pid)
        finally:
            child.kill()
