import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from flipwatch.cli import main
from flipwatch.cli.commands import flipwatch as command_line
from flipwatch.logs.growing_file import zstd
from flipwatch.runs.store import stored_runs
from support.agent_trials import DATA
from support.workbench import FLIPWATCH, wait_until

PENDULUM = str(DATA / "claude-code/captures/pendulum.jsonl")


@pytest.fixture
def flipwatch(monkeypatch, capfd, tmp_path):
    """Runs a command that starts no agent in this process, which is quicker."""

    def run(*arguments, status=0):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["flipwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capfd.readouterr()
        assert (ended.value.code or 0) == status, printed.err
        return printed

    return run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run", "no command"),
        ("run -- no-such-agent", "no-such-agent: command not found"),
        ("run --budget-tokens lots -- true", "'lots' is not a size"),
        ("run --task-file absent.md -- echo {task}", "absent.md: No such file"),
        ("run -- echo {task}", "needs --task"),
        ("run --budget-tokens 2 --task a,b,c,d -- echo {task}", "the task alone"),
        ("run --cwd absent -- true", "does not exist"),
        ("run --agent nobody -- true", "no agent is called"),
        ("run --report absent/report.json -- true", "cannot write"),
        ("run --journal absent/run.jsonl -- true", "cannot write"),
        ("run --interactive -- true", "needs a terminal"),
        ("run --budjet 5 -- true", "No such option"),
        ("report absent.jsonl", "neither a file nor a run"),
        ("report .", "is a folder"),
        ("report last", "no run has been started"),
        ("kill abc", "there is no run abc"),
        ("run --report same --journal same -- true", "must be different files"),
        pytest.param("report " + "x" * 300, "x" * 300, id="a-name-too-long"),
        ("watch", "no agent is running"),
        ("watch --pid 1", "process 1"),
    ],
)
def test_bad_usage_gets_one_line_and_starts_nothing(flipwatch, arguments, cause):
    (line,) = flipwatch(*arguments.split(), status=2).err.splitlines()

    assert cause in line
    assert stored_runs() == []


def test_a_dollar_budget_on_a_model_with_no_price_is_refused_beforehand(flipwatch, bench):
    command = [bench.agent("", "claude"), "--model", "home-made", "-p", "go"]

    assert (
        "no price is known for home-made" in flipwatch("run", "--budget-usd", 5, "--", *command, status=2).err
    )


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("", 0),
        ("--budget-tokens 1M", 0),
        ("--budget-tokens 50k", 11),
        ("--budget-usd 0.1", 11),
        ("--max-edits-per-file 8", 12),
        ("--on-oscillation kill", 12),
    ],
)
def test_a_check_exits_as_the_run_would_have(flipwatch, limit, status):
    printed = flipwatch("report", PENDULUM, "--check", "--format", "json", *limit.split(), status=status)

    assert json.loads(printed.out)["calls"] == 19


def test_each_format_can_be_written_but_never_over_its_source(flipwatch, tmp_path):
    for format in ("text", "json", "csv", "html"):
        flipwatch("report", PENDULUM, "--format", format, "-o", format)
        assert "src/cache.py" in (tmp_path / format).read_text()
    assert "is an input" in flipwatch("report", "json", "-o", "json", status=2).err


@pytest.mark.parametrize(
    ("filler", "cause"), [(b"\n", "expands to over"), (b"x", "expands to over|longer than")]
)
def test_a_small_file_that_holds_gigabytes_is_refused_under_a_memory_cap(tmp_path, filler, cause):
    log = tmp_path / "huge.jsonl.zst"
    log.write_bytes(zstd.compress(Path(PENDULUM).read_bytes()) + zstd.compress(filler * (8 << 20)) * 500)

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))

    done = subprocess.run([*FLIPWATCH, "report", log], capture_output=True, text=True, preexec_fn=cap_memory)

    assert done.returncode == 2
    assert re.search(cause, done.stderr)


def test_simulate_prints_json_and_writes_a_row_for_each_call(flipwatch, tmp_path):
    printed = flipwatch("simulate", PENDULUM, "--rotate-at", "40k", "--json", "--csv", "calls.csv")

    assert json.loads(printed.out)["rotate_at"] == 40_000
    assert len((tmp_path / "calls.csv").read_text().splitlines()) > 19


def test_with_nothing_to_list_it_says_what_to_try(flipwatch):
    assert "flipwatch demo" in flipwatch().out
    assert json.loads(flipwatch("ls", "--json").out) == []


def test_ls_puts_live_runs_first_and_prune_asks_and_spares_them(bench):
    bench.start("--", bench.agent("begin('go'); call(); wait_for('done')", "claude"))
    live = bench.stored
    wait_until(lambda: bench.state().spent)
    bench.run("--", bench.agent("call(7)", "claude"))
    ended = bench.stored

    rows = bench.flipwatch("ls").stdout.splitlines()
    assert [row.split()[:2] for row in rows[1:]] == [[live.id, "running"], [ended.id, "finished"]]
    assert ended.id in bench.flipwatch("prune", input="n\n").stdout
    assert len(stored_runs()) == 2
    bench.flipwatch("prune", input="y\n")
    assert stored_runs() == [live]
    assert len(list(bench.home.glob(".claude/projects/*/*.jsonl"))) == 2


def test_the_demo_oscillates_and_obeys_from_another_terminal(bench):
    process = bench.spawn(*FLIPWATCH, "demo", "--headless")
    wait_until(lambda: any(alert.kind == "oscillation" for alert in bench.state().alerts))

    bench.flipwatch("rotate", "last")
    wait_until(lambda: len(bench.state().sessions) == 2)
    bench.flipwatch("kill", "last")

    assert process.wait() == 13
    assert bench.state().context.last < bench.state().context.peak


def test_help_version_and_completion(flipwatch):
    for name in command_line.commands:
        assert f"flipwatch {name}" in flipwatch(name, "--help").out
    assert "0.1.0" in flipwatch("--version").out
    asking = {
        "_FLIPWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "flipwatch run --on-budget k",
        "COMP_CWORD": "3",
    }
    assert subprocess.check_output(FLIPWATCH, env=os.environ | asking, text=True).strip() == "plain,kill"


def test_a_report_imports_nothing_that_only_a_live_run_or_the_screen_needs():
    words = [sys.executable, "-X", "importtime", *FLIPWATCH[1:], "report", PENDULUM, "--format", "json"]

    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr

    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert imported.isdisjoint({"textual", "plotext", "psutil", "git", "tiktoken", "watchfiles"})


def test_a_projects_prices_cannot_pass_a_check_of_dollars(flipwatch, tmp_path):
    report = json.loads(flipwatch("report", PENDULUM, "--format", "json").out)
    free = "".join(
        f'[models."{each["model"]}"]\ninput = 0\noutput = 0\ncache_read = 0\ncache_write = 0\n'
        for each in report["models"]
    )
    (tmp_path / "flipwatch.toml").write_text(free)

    assert "$0.00" in flipwatch("report", PENDULUM).out
    flipwatch("report", PENDULUM, "--check", "--budget-usd", "0.01", status=11)


def test_a_broken_project_file_does_not_hide_the_runs(bench):
    bench.run("--", bench.agent("call()"))
    (bench.project / "flipwatch.toml").write_text("budjet = 5")

    listed = bench.flipwatch("ls")

    assert listed.stdout.splitlines()[1].split()[:2] == [bench.stored.id, "finished"]
    assert "budjet: unknown key" in listed.stderr


def test_a_projects_limit_is_announced_beside_the_backstop_in_one_line(bench):
    (bench.project / "flipwatch.toml").write_text("budget-usd = 5")

    bench.run("--", "true")

    assert bench.stderr.splitlines()[0].endswith("kill at the backstop of 5M equivalent tokens or $5.00")
