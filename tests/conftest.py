import os
import shutil
import time

import pytest
from hypothesis import HealthCheck, settings

from support.tmux import Tmux
from support.workbench import Workbench

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

FOREIGN_VARIABLES = (
    "CLAUDE",
    "CODEX",
    "GEMINI",
    "DSH",
    "PI_",
    "OPENCODE",
    "XDG_",
    "FLIPWATCH",
    "GIT_",
    "NO_COLOR",
)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch HOME, so that no test reads or writes the user's own logs, runs or settings."""
    home = tmp_path_factory.mktemp("home")
    for name in os.environ:
        if name.startswith(FOREIGN_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
    return home


@pytest.fixture
def bench(home, tmp_path):
    bench = Workbench(home, tmp_path / "project")
    yield bench
    bench.clean_up()


@pytest.fixture
def terminal(bench):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    terminal = Tmux(bench.project)
    yield terminal
    terminal.close()
