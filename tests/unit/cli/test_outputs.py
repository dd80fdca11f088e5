import os
import shutil

import pytest

from support.agent_trials import DATA

WRITERS = [
    "watch {log} --headless --journal {output}",
    "watch {log} --headless --report {output}",
    "report {log} -o {output}",
    "simulate {log} --csv {output}",
    "run --journal {output} -- true",
]


def refused(bench, command, file):
    before = file.read_bytes()
    error = bench.flipwatch(*command.split(), status=2).stderr
    assert file.read_bytes() == before
    return error


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_agents_log_is_never_written_over_under_any_name(bench, command, link):
    output = log = bench.home / "log.jsonl"
    shutil.copy(DATA / "claude-code/captures/pendulum.jsonl", log)
    if link:
        link(log, output := bench.home / "other-name")

    assert "write to another file" in refused(bench, command.format(log=log, output=output), log)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run --task-file task.md --report ./task.md -- echo {task}", "task.md"),
        ("run --journal loop.sh -- sh loop.sh", "loop.sh"),
        ("run --report flipwatch.toml -- true", "flipwatch.toml"),
    ],
)
def test_what_a_run_reads_is_never_written_over(bench, command, name):
    (file := bench.project / name).write_text("# mine\n")

    assert "is an input" in refused(bench, command, file)


def test_a_stored_journal_is_never_written_over_but_an_earlier_output_is(bench):
    for _ in range(2):
        bench.run("--journal", "../copy.jsonl", "--", bench.agent("call()"))
    journal = bench.stored.journal

    assert "stored run's journal" in refused(bench, f"report last -o {journal}", journal)
    assert "stored run's journal" in refused(bench, f"run --journal {journal} -- true", journal)
