"""Drives the real flipwatch command against scripted agents, in a scratch repository."""

import json
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil

from flipwatch.analysis.state import RunState
from flipwatch.processes.process_tree import is_alive
from flipwatch.runs.journal import read_journal
from flipwatch.runs.store import stored_runs

FLIPWATCH = (sys.executable, "-m", "flipwatch")
PATIENCE = 60  # seconds after which a wait counts as hung
_PRELUDE = f"""#!{sys.executable}
import os, signal, subprocess, sys, time
from pathlib import Path
sys.path.insert(0, {str(Path(__file__).parent)!r})
from stand_in import *
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def is_gone(pid):
    try:
        return not is_alive(psutil.Process(pid))
    except psutil.NoSuchProcess:
        return True


def is_frozen(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


class Workbench:
    def __init__(self, home, project):
        self.home, self.project = home, project
        self.report_file, self._stderr = home / "report.json", home / "stderr.txt"
        self._started = []
        project.mkdir()
        (project / "cache.py").write_text("import cache\nprint('done')\n")
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *words], cwd=project, check=True)

    def agent(self, script, name="agent"):
        """An executable that runs `script` with everything in stand_in at hand."""
        path = self.home / name
        path.write_text(_PRELUDE + textwrap.dedent(script))
        path.chmod(0o755)
        return path

    def spawn(self, *words, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "cwd": self.project} | options
        self._started.append(subprocess.Popen([str(word) for word in words], **options))
        return self._started[-1]

    def start(self, *arguments, command="run", **options):
        with self._stderr.open("w") as stderr:
            options = {"stderr": stderr} | options
            return self.spawn(*FLIPWATCH, command, "--report", self.report_file, *arguments, **options)

    def finish(self, process, status):
        """Wait for a run to end with that exit status, and return its report."""
        assert process.wait(PATIENCE) == status, self.stderr
        return json.loads(self.report_file.read_text())

    def run(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def flipwatch(self, *arguments, status=0, input=""):
        words = [*FLIPWATCH, *map(str, arguments)]
        done = subprocess.run(
            words, cwd=self.project, capture_output=True, text=True, input=input, timeout=PATIENCE
        )
        assert done.returncode == status, done.stderr
        return done

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    @property
    def stored(self):
        return wait_until(lambda: max(stored_runs(), key=lambda run: run.created, default=None))

    def state(self):
        return RunState().apply_all(read_journal(self.stored.journal).read())

    def notes(self, name):
        path = self.home / f"{name}.notes"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def await_note(self, name, count=1):
        return wait_until(lambda: self.notes(name)[count - 1 :])[0]

    def signal(self, name):
        (self.home / name).touch()

    def clean_up(self):
        """End whatever a failed test has left: everything that it started has its scratch HOME."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process != psutil.Process() and process.environ().get("HOME") == str(self.home):
                    process.kill()
        for process in self._started:
            process.wait()
