"""The manual's commands, settings, links and names, held against the product."""

import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from flipwatch.cli.commands import flipwatch
from flipwatch.model.events import AnyEvent
from flipwatch.settings.files import settings_for
from flipwatch.settings.schema import Settings
from support.agent_trials import DATA, state_of, write_rows

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, pages=PAGES):
    return [
        block
        for page in pages
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


COMMANDS = sorted(
    {
        tuple(shlex.split(line, comments=True)[1:])
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("flipwatch ")
    }
)


@pytest.mark.parametrize("words", COMMANDS, ids=shlex.join)
def test_every_command_is_understood(words):
    name, *arguments = words

    assert flipwatch.commands[name].make_context(name, arguments).params


def test_the_commands_that_need_no_terminal_run(bench, monkeypatch):
    monkeypatch.setenv("PATH", str(bench.home), prepend=":")
    bench.agent("begin('go'); [use_tool(30_000 + 9000 * n) for n in range(3)]", "claude")
    bench.agent("call()", "codex")
    bench.agent("call()", "agent.sh").rename(bench.project / "agent.sh")
    (bench.project / "loop.sh").write_text("./agent.sh")
    (bench.project / "session.jsonl").write_bytes((DATA / "claude-code/captures/pendulum.jsonl").read_bytes())
    runs = [words for words in COMMANDS if words[0] == "run" and "--interactive" not in words]

    for words in sorted(runs, key=lambda words: "claude" in words):
        assert "FINISHED" in bench.flipwatch(*words).stderr
    for words in COMMANDS:
        if words[0] in ("report", "simulate"):
            assert bench.flipwatch(*words).stdout or (bench.project / words[-1]).read_text()


def test_the_settings_are_accepted(tmp_path):
    for block in blocks("toml"):
        (tmp_path / "flipwatch.toml").write_text(block)
        assert settings_for("run", Settings(), tmp_path) != settings_for("run", Settings(), tmp_path.parent)


def test_the_usage_line_is_metered(tmp_path):
    (line,) = blocks("json", [ROOT / "docs/agents.md"])

    assert state_of(write_rows(tmp_path / "out.jsonl", [json.loads(line)])).spend.usage.context == 20_492


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]


def test_each_promise_names_a_test_that_exists():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))

    for name in re.findall(r"`(test_\w+)`", (ROOT / "docs/budgets.md").read_text()):
        assert f"def {name}(" in tests


def test_the_journals_page_has_every_event_and_field():
    page = (ROOT / "docs/journal.md").read_text()

    for event in get_args(AnyEvent):
        (row,) = re.findall(rf"^\|[^|]*`{event.__name__}`.*", page, re.MULTILINE)
        assert all(f"`{field}`" in row for field in event.__struct_fields__[1:]), row


def test_the_architecture_names_files_that_exist_and_the_layers_that_are_checked():
    page = (ROOT / "docs/architecture.md").read_text()
    for path in re.findall(r"`(\w+/[\w/]+\.py)`", page):
        assert (ROOT / "app/flipwatch" / path).exists()
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = [contract["layers"] for contract in contracts if contract["type"] == "layers"]
    rows = re.findall(r"^\| \d \|(.*)", page, re.MULTILINE)
    for layer, row in zip(layers, rows, strict=True):
        assert all(f"`{package}`" in row for package in layer.split(" | "))
