"""One agent, one scenario: a scratch HOME, a repository, and a network that holds only the model."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from . import install, ledger
from .agents import AGENTS
from .project import Project, write_files
from .scenarios import SCENARIOS

TESTS = Path(__file__).parents[1]
GIT_IDENTITY = {".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n"}
DELAY = 0.3  # seconds that a reply takes
# Anyone but root needs a user namespace in order to own a network.
CREATE_AS, ENTER_AS = (
    (["--map-current-user", "--keep-caps"], ["--user", "--preserve-credentials"])
    if os.geteuid()
    else ([], [])
)


class RigError(Exception):
    pass


class Rig:
    def __init__(self, agent: str, scenario: str, folder: Path, delay: float = DELAY) -> None:
        self.agent, self.scenario = AGENTS[agent], SCENARIOS[scenario]
        self.folder = folder.resolve()
        self.home, self.ledger = self.folder / "home", self.folder / "ledger.jsonl"
        self.project = Project(self.folder / "project", self.agent.has_shell)
        if not shutil.which(agent, path=install.PROGRAMS):
            raise RigError(f"No {agent} in {install.FOLDER}. Run: python -m tests.rig.install")
        if self.home.exists():
            raise RigError(f"{self.folder} already holds a rig. Name a new folder.")
        self._setup = self.agent.setup(self.home, self.project.root, self.scenario.compacts)
        program, *options = self.agent.command.split()
        self._program = [program, *self._setup.flags, *options]
        self.command = self._program if self.agent.edits_once else self.command_for(self.scenario.task)
        self.stdin = self.folder / "stdin.txt"
        self.env = self._environment()
        self._create_files()
        self._server = self._start_server(agent, scenario, str(self.folder), str(delay))

    def command_for(self, task: str) -> list[str]:
        """A whole session on one prompt."""
        return [*self._program, *self.agent.task_flag.split(), task]

    def inside(self, command: list[str]) -> list[str]:
        """The command, in the rig's network. It keeps the PID that it is started with."""
        return ["nsenter", f"--target={self._server.pid}", "--net", *ENTER_AS, "--", *command]

    def calls(self) -> list[ledger.Call]:
        return ledger.read(self.ledger)

    def recorded_calls(self) -> list[ledger.Call]:
        """The scenario's completed calls, without those that the agent keeps no record of."""
        left_out = ("stranger", *self.agent.unrecorded)
        return [call for call in self.calls() if call.delivered and call.kind not in left_out]

    def processes(self) -> list[psutil.Process]:
        """Whatever was started in the rig and is still alive, however it detached itself."""
        everyone = psutil.process_iter(["environ", "cmdline"])
        return [p for p in everyone if (p.info["environ"] or {}).get("HOME") == str(self.home)]

    def is_running(self, command: str) -> bool:
        return any(process.info["cmdline"] == command.split() for process in self.processes())

    def close(self) -> None:
        for process in [*self.processes(), self._server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _environment(self) -> dict[str, str]:
        """Built from nothing, so that no key or setting of the user's reaches an agent."""
        return {
            "HOME": str(self.home),
            "PWD": str(self.project.root),
            "TMPDIR": str(self.home / "tmp"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), install.PROGRAMS, os.environ["PATH"]]),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
            "RIG_TASK": self.scenario.task,
            "RIG_COMMAND": f"{shlex.join(self.command)} <{shlex.quote(str(self.stdin))}",
            **{name: os.environ[name] for name in ("TERM", "COLORTERM") if name in os.environ},
            **self._setup.env,
        }

    def _create_files(self) -> None:
        write_files(self.home, GIT_IDENTITY | self._setup.files)
        (self.home / "tmp").mkdir()
        self.ledger.touch()
        prompts = self.scenario.messages if self.agent.edits_once else 0
        self.stdin.write_text(f"{self.scenario.task}\n" * prompts)
        self.project.create(self.env)

    def _start_server(self, *arguments: str) -> psutil.Process:
        """Detached, so that it is in the process tree of nothing that is being tested."""
        isolate = ["setsid", "--fork", "unshare", "--net", *CREATE_AS]
        serve = [sys.executable, "-m", "rig.server", *arguments, str(os.getpid())]
        log = self.folder / "server.log"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with (
            log.open("w") as errors,
            subprocess.Popen(isolate + serve, cwd=TESTS, stderr=errors, **streams) as p,
        ):
            pid = p.stdout.readline()
        if not pid:
            raise RigError(f"The model server did not start: {log.read_text()}")
        return psutil.Process(int(pid))
