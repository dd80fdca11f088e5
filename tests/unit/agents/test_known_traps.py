"""Small logs, each with one trap, beside the figures that are right for it."""

import json

import pytest

from flipwatch.reports.json_report import report
from support.agent_trials import DATA, priced_state_of

TRAPS = sorted(DATA.glob("*/*/expect.json"))


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: "/".join(trap.parts[-3:-1]))
def test_each_gives_the_right_figures(trap):
    expected = json.loads(trap.read_text())

    found = report(priced_state_of(trap.parent / expected.pop("log")), with_content=True)

    context = found["context"]
    found |= found["tokens"] | {"context_last": context["last"], "context_peak": context["peak"]}
    found |= {"window": context["window"], "prompts": len(found["prompts"])}
    found["files"] = {file["path"]: file["edits"] for file in found["files"]}
    assert {name: found[name] for name in expected} == expected
