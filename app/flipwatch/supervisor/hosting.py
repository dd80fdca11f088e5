"""Run a supervisor with a journal and a control socket, in this process or in a detached one."""

import os
import shutil
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from flipwatch.analysis.state import RunState
from flipwatch.runs.journal_writer import JournalWriter
from flipwatch.runs.store import StoredRun, state_folder
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.announcers import ActiveSession, Announcer, Console, EventHook
from flipwatch.supervisor.command_handler import Interrupt
from flipwatch.supervisor.control import ControlSocket, Mailbox
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.supervision import Supervision

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)

AgentFactory = Callable[[Path, Callable[[], None]], SupervisedAgent]
"""Takes a scratch folder, and a way to wake the supervisor."""


class StoredSupervision:
    """The run can be followed and sent commands as soon as this is made."""

    def __init__(self, make_subject: AgentFactory, settings: Settings) -> None:
        shared = [JournalWriter(settings.journal, bool(settings.with_content))] if settings.journal else []
        self.run = run = StoredRun.create()
        self._lock = run.claim()
        self._settings = settings
        self._socket = ControlSocket(run)
        self._mailbox = Mailbox()
        self._recorder = Recorder(
            [JournalWriter(run.journal), *shared], [ActiveSession(run)], settings.models
        )
        self._scratch = run.folder / "scratch"
        self._scratch.mkdir(0o700)
        self._subject = make_subject(self._scratch, self._mailbox.wake.set)

    def run_here(self, console: Console | None) -> RunState:
        settings, recorder = self._settings, self._recorder
        announcers: list[Announcer] = [console] if console else []
        if settings.on_event:
            announcers.append(EventHook(settings.on_event, self.run, self._subject.cwd))
        recorder.listeners += announcers
        self._take_signals(bool(settings.interactive))
        self._socket.serve(self._mailbox)
        own_files = [
            state_folder(),
            *filter(None, (settings.report, settings.journal)),
            *_redirected_output(),
        ]
        try:
            Supervision(
                self.run.id,
                self._subject,
                recorder,
                self._mailbox,
                settings.limits,
                self._scratch,
                self.run.folder,
                own_files,
                settings.warnings,
            ).run()
            self._write_report()
        finally:
            self._socket.close()
            shutil.rmtree(self._scratch, ignore_errors=True)
            os.close(self._lock)
        for number in _ENDING_SIGNALS:  # all that is left is to wait for slow readers of our output
            signal.signal(number, signal.SIG_DFL)
        for announcer in announcers:
            announcer.close()
        return recorder.state

    def detach(self) -> None:
        """Go on in a process that has no terminal and no parent, and return in this one."""
        if child := os.fork():
            os.waitpid(child, 0)
            os.close(self._lock)
            self._socket.let_go()
            self._recorder.close()
            return
        os.setsid()
        if os.fork():
            os._exit(0)
        self._run_detached()

    def _run_detached(self) -> NoReturn:
        try:
            log = os.open(self.run.folder / "supervisor.log", os.O_WRONLY | os.O_CREAT, 0o600)
            os.dup2(log, 1)
            os.dup2(log, 2)
            if os.isatty(0):  # the keys are the viewer's; a piped prompt is the agent's
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            self.run_here(console=None)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)  # never return into the viewer's code

    def _take_signals(self, interactive: bool) -> None:
        def interrupt(number: int, _frame: object) -> None:
            self._mailbox.post(Interrupt(f"Stopped by {signal.Signals(number).name}."))

        for number in _ENDING_SIGNALS:
            if interactive and number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, lambda *_: None)  # those keys are meant for the agent
            elif signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                signal.signal(number, interrupt)
        if not interactive:
            signal.signal(signal.SIGTSTP, lambda *_: None)  # a suspended supervisor would enforce nothing

    def _write_report(self) -> None:
        from flipwatch import reports

        if path := self._settings.report:
            try:
                path.write_text(
                    reports.render(
                        self._recorder.state, "json", with_content=bool(self._settings.with_content)
                    ),
                    "utf-8",
                )
            except OSError as error:
                print(f"flipwatch: cannot write {path}: {error.strerror}", file=sys.stderr)


def _redirected_output() -> list[Path]:
    """Our stdout and stderr may be files in the working tree."""
    return [path for number in (1, 2) if (path := Path(f"/dev/fd/{number}").resolve()).is_file()]
