"""Run a supervisor with a journal and a control socket, in this process or in a detached one."""

import asyncio
import logging
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

from flipwatch.analysis.state import RunState
from flipwatch.pricing.prices import PriceList
from flipwatch.reports import json_report
from flipwatch.runs.journal import JournalWriter
from flipwatch.runs.store import StoredRun, state_folder
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.announcers import ActiveSession, Announcer, Console, EventHook
from flipwatch.supervisor.control import Sockets
from flipwatch.supervisor.debug_log import keep_debug_log, report_failure
from flipwatch.supervisor.decisions import Interrupted
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.supervisor import Places, Supervisor

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
_THREAD_SLICE_SECONDS = 0.0005  # how long slow work on a thread can keep the loop from the interpreter


class StoredSupervision:
    """The run can be followed and sent commands as soon as this is made."""

    def __init__(self, agent: SupervisedAgent, settings: Settings) -> None:
        shared = [JournalWriter(settings.journal, bool(settings.with_content))] if settings.journal else []
        self.run = run = StoredRun.create()
        self._agent, self._settings, self._lock = agent, settings, run.claim()
        self._sockets = Sockets(run)
        journals = [JournalWriter(run.journal), *shared]
        self._recorder = Recorder(journals, [ActiveSession(run)], PriceList(settings.models))

    def run_here(self, console: Console | None) -> RunState:
        announcers: list[Announcer] = [console] if console else []
        if self._settings.on_event:
            announcers.append(EventHook(self._settings.on_event, self.run, self._agent.cwd))
        self._recorder.listeners += announcers
        keep_debug_log(self.run.debug_log, logging.INFO)
        sys.setswitchinterval(_THREAD_SLICE_SECONDS)
        asyncio.run(self._host())
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # what is left is to wait for slow readers
        for announcer in announcers:
            announcer.close()
        return self._recorder.state

    def detach(self) -> None:
        """Go on in a process that has no terminal and no parent, and return in this one."""
        if child := os.fork():
            os.waitpid(child, 0)
            os.close(self._lock)
            self._sockets.let_go()
            for journal in self._recorder.journals:
                journal.close()
            return
        os.setsid()
        if os.fork():
            os._exit(0)
        self._run_detached()

    def _run_detached(self) -> NoReturn:
        try:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2) if os.isatty(0) else (1, 2):  # a piped prompt is the agent's
                os.dup2(nowhere, descriptor)
            self.run_here(console=None)
        except Exception:
            report_failure("supervising")
        finally:
            os._exit(0)  # never return into the viewer's code

    async def _host(self) -> None:
        settings, scratch = self._settings, self.run.folder / "scratch"
        outputs = [*filter(None, (settings.report, settings.journal)), *_redirected_output()]
        places = Places(
            scratch, self.run.folder, own_files=[state_folder(), *outputs], gate=self._sockets.gate_path
        )
        supervisor = Supervisor(self._agent, self._recorder, settings, places)
        self._take_signals(supervisor)
        try:
            await self._sockets.serve(supervisor.ask, supervisor.answer_hook)
            await supervisor.run(self.run.id, unavailable={})
            self._write_report()
        finally:
            self._sockets.close()
            shutil.rmtree(scratch, ignore_errors=True)
            os.close(self._lock)

    def _take_signals(self, supervisor: Supervisor) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, about: report_failure("calling back", about.get("exception")))
        # Ctrl-C is meant for an interactive agent. Otherwise Ctrl-Z would leave the agent with no supervisor.
        ignored = (signal.SIGINT, signal.SIGQUIT) if self._settings.interactive else (signal.SIGTSTP,)
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                loop.add_signal_handler(number, supervisor.ask, Interrupted(f"Stopped by {number.name}."))

        def leave_to_agent(number: signal.Signals) -> None:  # unlike SIG_IGN, the agent does not inherit this
            if number in _ENDING_SIGNALS and self._agent.has_exited:  # we only follow what it left behind
                supervisor.ask(Interrupted(f"Stopped by {number.name}."))

        for number in ignored:
            loop.add_signal_handler(number, leave_to_agent, number)

    def _write_report(self) -> None:
        if path := self._settings.report:
            report = json_report.report(self._recorder.state, with_content=bool(self._settings.with_content))
            try:
                path.write_text(json_report.dumps(report), "utf-8")
            except OSError as error:
                report_failure("writing the report")
                print(f"flipwatch: cannot write {path}: {error.strerror}", file=sys.stderr)


def _redirected_output() -> list[Path]:
    """Our stdout and stderr may be files in the working tree."""
    return [path for number in (1, 2) if (path := Path(f"/dev/fd/{number}").resolve()).is_file()]
