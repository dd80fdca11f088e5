import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.histories import SHAPES, Project
from support.histories_by_kind import FLIPPING, HEALTHY, MAY_WOBBLE, alternate

seeds = st.integers(0, 2**32)


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def play(kind, seed):
    """The project, and for each shape of edit the main file's history and the alerts."""
    project = Project(seed)
    kind(project)
    folds = [project.fold(shape) for shape in SHAPES]
    return project, [(files.by_path[project.path], alerts) for files, alerts in folds]


@each(FLIPPING)
@settings(max_examples=8)
@given(seed=seeds)
def test_flipping_is_caught_by_its_third_reversal(kind, seed):
    project, outcomes = play(kind, seed)
    for file, alerts in outcomes:
        assert file.worst == "oscillating"
        assert file.flagged_at_edit <= project.deadline
        assert project.path in [alert.path for alert in alerts]


@each(HEALTHY)
@settings(max_examples=6)
@given(seed=seeds)
def test_healthy_work_stays_calm(kind, seed):
    for file, alerts in play(kind, seed)[1]:
        assert (file.worst, alerts) == ("calm", [])


@each(MAY_WOBBLE)
@settings(max_examples=8)
@given(seed=seeds)
def test_one_change_of_mind_raises_no_alert(kind, seed):
    for file, alerts in play(kind, seed)[1]:
        assert (file.flagged_at_edit, alerts) == (None, [])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "designs",
    [
        (['  "retries": 3,'], ['  "retries": 5,']),
        (["seen = []"], ["seen = {}"]),
        (["limit = 1"], ["limit = '1'"]),
        (["total = (a + b) * c"], ["total = a + b * c"]),
        (["    return True"], ["    return False"]),
        (
            ["# Callers hold the lock,", "# so this is safe."],
            ["# Takes the lock itself.", "# Never nest it."],
        ),
        (["flush(queue)"], ["# flush(queue)"]),
        (["待機時間は短い"], ["待機時間は長い"]),
    ],
    ids=lambda designs: designs[0][0].strip(),
)
def test_the_smallest_differences_are_designs(designs, shape):
    project = Project(0)
    alternate(project, designs)
    assert project.fold(shape)[0].by_path[project.path].flagged_at_edit == 4
